package where

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxStatementBytes is the most that Electric parses. It counts the start of a statement that it puts before a client's text.
const maxStatementBytes = 65_536

// precedence is how tightly an operator binds in Postgres.
type precedence int

const (
	noOperator precedence = iota
	orLevel
	andLevel
	notLevel
	isLevel
	comparisonLevel
	membershipLevel // BETWEEN, IN and LIKE.
	otherLevel      // Any operator that has no level of its own.
	sumLevel
	productLevel
	powerLevel
	zoneLevel
	signLevel
	castLevel
)

var levels = map[string]precedence{
	"or": orLevel, "and": andLevel, "is": isLevel, "isnull": isLevel, "notnull": isLevel,
	"=": comparisonLevel, "<>": comparisonLevel, "<": comparisonLevel, "<=": comparisonLevel, ">": comparisonLevel, ">=": comparisonLevel,
	"not": membershipLevel, "between": membershipLevel, "in": membershipLevel, "like": membershipLevel, "ilike": membershipLevel,
	"+": sumLevel, "-": sumLevel, "*": productLevel, "/": productLevel, "%": productLevel, "^": powerLevel,
	"at": zoneLevel, "::": castLevel,
}

// refusedSyntax begins what Postgres parses and Electric does not take.
var refusedSyntax = strings.Fields(`case collate escape similar overlaps variadic over filter user current_user session_user
	current_role current_schema current_catalog current_date current_time current_timestamp localtime localtimestamp`)

// Parse reads a filter. A blank one gives nil.
func Parse(text string) (Node, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	p, err := newParser("SELECT 1 WHERE ", text)
	if err != nil {
		return nil, err
	}
	root, err := p.expression(orLevel)
	if err != nil {
		return nil, err
	}
	p.take(";")
	if p.peek().kind != end {
		return nil, p.unexpected()
	}
	return root, nil
}

// parser holds the tokens that are still to be read.
type parser struct{ tokens []token }

// newParser is given the start of the statement in which Electric parses text.
func newParser(start, text string) (*parser, error) {
	if most := maxStatementBytes - len(start); len(text) > most {
		return nil, refuses("more than %d bytes here, and this has %d; put long values in params", most, len(text))
	}
	tokens, err := scan(text)
	return &parser{tokens}, err
}

func (p *parser) peek() token {
	if len(p.tokens) == 0 {
		return token{}
	}
	return p.tokens[0]
}

func (p *parser) next() token {
	next := p.peek()
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return next
}

// sees reports whether the given keywords, operators or symbols come next.
func (p *parser) sees(texts ...string) bool {
	ahead := p.tokens[:min(len(texts), len(p.tokens))]
	return slices.EqualFunc(ahead, texts, func(t token, text string) bool {
		return t.text == text && (t.kind == word || t.kind == operator || t.kind == symbol)
	})
}

// take consumes the given keywords, operators or symbols if they all come next.
func (p *parser) take(texts ...string) bool {
	found := p.sees(texts...)
	if found {
		p.tokens = p.tokens[len(texts):]
	}
	return found
}

func (p *parser) expect(texts ...string) error {
	if p.take(texts...) {
		return nil
	}
	return p.unexpected()
}

func (p *parser) unexpected() error {
	next := p.peek()
	switch {
	case next.kind == end:
		return errors.New("the filter ends too soon")
	case p.sees("select"):
		return refuses("subqueries other than column IN (SELECT …)")
	case next.kind == word && slices.Contains(refusedSyntax, next.text):
		return refuses("%s; a column of that name needs double quotes", strings.ToUpper(next.text))
	case next.kind == word && slices.Contains(reservedWords, next.text):
		return fmt.Errorf("syntax error at %s; a column of that name needs double quotes", strings.ToUpper(next.text))
	}
	return fmt.Errorf("syntax error at %q", next.text)
}

// level returns the precedence of the next token, as an operator after an operand.
func (p *parser) level() precedence {
	next := p.peek()
	level, listed := levels[next.text]
	switch {
	case listed && p.sees(next.text):
		return level
	case next.kind == operator:
		return otherLevel
	}
	return noOperator
}

// expression reads an operand, and all operators after it that bind at least as tightly as least.
func (p *parser) expression(least precedence) (Node, error) {
	left, err := p.prefixed()
	for err == nil && p.level() >= least {
		left, err = p.extend(left)
	}
	return left, err
}

// rightOperand reads what follows an operator of the given level.
func (p *parser) rightOperand(level precedence) (Node, error) {
	right, err := p.expression(level + 1)
	chains := level != isLevel && level != comparisonLevel && level != membershipLevel
	if err == nil && !chains && p.level() == level {
		return nil, p.unexpected()
	}
	return right, err
}

func (p *parser) prefixed() (Node, error) {
	if p.take("not") {
		arg, err := p.expression(notLevel)
		return &Not{arg}, err
	}
	level := p.level()
	if p.peek().kind != operator || (level != sumLevel && level != otherLevel) {
		return p.operand()
	}
	if level == sumLevel {
		level = signLevel
	}
	name := p.next().text
	arg, err := p.rightOperand(level)
	if unsigned, ok := arg.(*Number); ok && name == "-" {
		return &Number{negate(unsigned.Text)}, err
	}
	return &Operator{Name: name, Right: arg}, err
}

// extend reads one operator, and what it takes on its right.
func (p *parser) extend(left Node) (Node, error) {
	level := p.level()
	switch level {
	case orLevel, andLevel:
		return p.junction(left, level)
	case isLevel:
		return p.test(left)
	case membershipLevel:
		return p.membership(left)
	case zoneLevel:
		if err := p.expect("at", "time", "zone"); err != nil {
			return nil, err
		}
		zone, err := p.rightOperand(level)
		return &Call{"timezone", []Node{zone, left}}, err
	case castLevel:
		p.next()
		to, err := p.typeName()
		return &Cast{left, to}, err
	}
	return p.binary(left, p.next().text, level)
}

// junction joins a chain into one node. Like Postgres, it does so on the left only, even through parentheses.
func (p *parser) junction(left Node, level precedence) (Node, error) {
	p.next()
	right, err := p.rightOperand(level)
	if level == orLevel {
		if chain, ok := left.(*Or); ok {
			return &Or{append(chain.Args, right)}, err
		}
		return &Or{[]Node{left, right}}, err
	}
	if chain, ok := left.(*And); ok {
		return &And{append(chain.Args, right)}, err
	}
	return &And{[]Node{left, right}}, err
}

func (p *parser) binary(left Node, name string, level precedence) (Node, error) {
	all := p.take("all", "(")
	if !all && !p.take("any", "(") && !p.take("some", "(") {
		right, err := p.rightOperand(level)
		return &Operator{name, left, right}, err
	}
	array, err := p.enclosed(")")
	return &Quantified{name, all, left, array}, err
}

// enclosed reads an expression and the symbol that closes it.
func (p *parser) enclosed(closing string) (Node, error) {
	inner, err := p.expression(orLevel)
	if err != nil {
		return nil, err
	}
	return inner, p.expect(closing)
}

// list reads one or more expressions, and the symbol that closes them.
func (p *parser) list(closing string) ([]Node, error) {
	var items []Node
	for {
		item, err := p.expression(orLevel)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
		if !p.take(",") {
			return items, p.expect(closing)
		}
	}
}

func (p *parser) test(arg Node) (Node, error) {
	keyword := p.next().text
	if keyword != "is" {
		return &Is{arg, "NULL", keyword == "notnull"}, nil
	}
	negated := p.take("not")
	if p.take("distinct", "from") {
		right, err := p.rightOperand(isLevel)
		return negatedIf(negated, &Distinct{arg, right}), err
	}
	if !slices.ContainsFunc([]string{"null", "true", "false", "unknown"}, func(test string) bool { return p.sees(test) }) {
		return nil, p.unexpected()
	}
	return &Is{arg, strings.ToUpper(p.next().text), negated}, nil
}

// membership reads the predicates that NOT may stand in the middle of.
func (p *parser) membership(left Node) (Node, error) {
	negated := p.take("not")
	like := "~~"
	if negated {
		like = "!~~"
	}
	switch {
	case p.take("like"):
		return p.binary(left, like, membershipLevel)
	case p.take("ilike"):
		return p.binary(left, like+"*", membershipLevel)
	case p.take("between"):
		between, err := p.between(left)
		return negatedIf(negated, between), err
	case p.take("in", "(", "select"):
		subquery, err := p.subquery(left)
		return negatedIf(negated, subquery), err
	case p.take("in", "("):
		list, err := p.list(")")
		return negatedIf(negated, &In{left, list}), err
	}
	return nil, p.unexpected()
}

func (p *parser) between(arg Node) (Node, error) {
	symmetric := !p.take("asymmetric") && p.take("symmetric")
	low, err := p.expression(comparisonLevel)
	if err != nil {
		return nil, err
	}
	if err := p.expect("and"); err != nil {
		return nil, err
	}
	high, err := p.rightOperand(membershipLevel)
	return &Between{arg, low, high, symmetric}, err
}

func negatedIf(negated bool, node Node) Node {
	if negated {
		return &Not{node}
	}
	return node
}
