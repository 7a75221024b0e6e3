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
	p.accept(";")
	if p.peek().kind != endToken {
		return nil, p.unexpected()
	}
	return root, nil
}

// parser holds the tokens that are still to be read.
type parser struct{ tokens []token }

// newParser returns a parser for text. start is what Electric puts before the text to make a statement of it, which
// counts towards the limit.
func newParser(start, text string) (*parser, error) {
	if most := maxStatementBytes - len(start); len(text) > most {
		return nil, electricRefuses("more than %d bytes here, and this has %d; put long values in params", most, len(text))
	}
	tokens, err := tokenize(text)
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

// nextIs reports whether the given keywords, operators or symbols come next.
func (p *parser) nextIs(texts ...string) bool {
	ahead := p.tokens[:min(len(texts), len(p.tokens))]
	return slices.EqualFunc(ahead, texts, func(t token, text string) bool {
		return t.text == text && (t.kind == wordToken || t.kind == operatorToken || t.kind == symbolToken)
	})
}

// accept consumes the given keywords, operators or symbols if they all come next.
func (p *parser) accept(texts ...string) bool {
	found := p.nextIs(texts...)
	if found {
		p.tokens = p.tokens[len(texts):]
	}
	return found
}

func (p *parser) expect(texts ...string) error {
	if p.accept(texts...) {
		return nil
	}
	return p.unexpected()
}

func (p *parser) unexpected() error {
	next := p.peek()
	switch {
	case next.kind == endToken:
		return errors.New("the filter ends too soon")
	case p.nextIs("select"):
		return electricRefuses("subqueries other than column IN (SELECT …)")
	case next.kind == wordToken && slices.Contains(refusedSyntax, next.text):
		return electricRefuses("%s; a column of that name needs double quotes", strings.ToUpper(next.text))
	case next.kind == wordToken && slices.Contains(reservedWords, next.text):
		return fmt.Errorf("syntax error at %s; a column of that name needs double quotes", strings.ToUpper(next.text))
	}
	return fmt.Errorf("syntax error at %q", next.text)
}

// nextPrecedence returns the precedence of the next token, as an operator after an operand.
func (p *parser) nextPrecedence() precedence {
	next := p.peek()
	level, listed := levels[next.text]
	switch {
	case listed && p.nextIs(next.text):
		return level
	case next.kind == operatorToken:
		return otherLevel
	}
	return noOperator
}

// expression reads an operand, and all operators after it that bind at least as tightly as least.
func (p *parser) expression(least precedence) (Node, error) {
	left, err := p.prefixedOperand()
	for err == nil && p.nextPrecedence() >= least {
		left, err = p.applyInfix(left)
	}
	return left, err
}

// rightOperand reads what follows an operator of the given level.
func (p *parser) rightOperand(level precedence) (Node, error) {
	right, err := p.expression(level + 1)
	associative := level != isLevel && level != comparisonLevel && level != membershipLevel
	if err == nil && !associative && p.nextPrecedence() == level {
		return nil, p.unexpected()
	}
	return right, err
}

func (p *parser) prefixedOperand() (Node, error) {
	if p.accept("not") {
		arg, err := p.expression(notLevel)
		return &Not{arg}, err
	}
	level := p.nextPrecedence()
	isPrefixOperator := p.peek().kind == operatorToken && (level == sumLevel || level == otherLevel)
	if !isPrefixOperator {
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

// applyInfix reads one operator, and what it takes on its right.
func (p *parser) applyInfix(left Node) (Node, error) {
	level := p.nextPrecedence()
	switch level {
	case orLevel, andLevel:
		return p.junction(left, level)
	case isLevel:
		return p.isTest(left)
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
	all := p.accept("all", "(")
	quantified := all || p.accept("any", "(") || p.accept("some", "(")
	if !quantified {
		right, err := p.rightOperand(level)
		return &Operator{name, left, right}, err
	}
	array, err := p.expressionUntil(")")
	return &Quantified{name, all, left, array}, err
}

// expressionUntil reads an expression and the symbol that closes it.
func (p *parser) expressionUntil(closing string) (Node, error) {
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
		if !p.accept(",") {
			return items, p.expect(closing)
		}
	}
}

// isTest reads IS …, ISNULL or NOTNULL.
func (p *parser) isTest(arg Node) (Node, error) {
	keyword := p.next().text
	if keyword != "is" {
		return &Is{arg, "NULL", keyword == "notnull"}, nil
	}
	negated := p.accept("not")
	if p.accept("distinct", "from") {
		right, err := p.rightOperand(isLevel)
		return negatedIf(negated, &Distinct{arg, right}), err
	}
	if !slices.ContainsFunc([]string{"null", "true", "false", "unknown"}, func(test string) bool { return p.nextIs(test) }) {
		return nil, p.unexpected()
	}
	return &Is{arg, strings.ToUpper(p.next().text), negated}, nil
}

// membership reads the predicates that NOT may stand in the middle of.
func (p *parser) membership(left Node) (Node, error) {
	negated := p.accept("not")
	like := "~~"
	if negated {
		like = "!~~"
	}
	switch {
	case p.accept("like"):
		return p.binary(left, like, membershipLevel)
	case p.accept("ilike"):
		return p.binary(left, like+"*", membershipLevel)
	case p.accept("between"):
		between, err := p.between(left)
		return negatedIf(negated, between), err
	case p.accept("in", "(", "select"):
		subquery, err := p.subquery(left)
		return negatedIf(negated, subquery), err
	case p.accept("in", "("):
		list, err := p.list(")")
		return negatedIf(negated, &In{left, list}), err
	}
	return nil, p.unexpected()
}

func (p *parser) between(arg Node) (Node, error) {
	symmetric := false
	if !p.accept("asymmetric") {
		symmetric = p.accept("symmetric")
	}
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
