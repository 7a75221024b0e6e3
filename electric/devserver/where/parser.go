package where

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/electric/devserver/pg"
)

// parser descends by precedence: OR, AND, NOT, then one predicate.
type parser struct {
	table  *pg.Table
	tokens []token
	params []string
	used   []bool
}

func newParser(table *pg.Table, text string, params []string) (*parser, error) {
	tokens, err := scan(text)
	return &parser{table: table, tokens: tokens, params: params, used: make([]bool, len(params))}, err
}

func (p *parser) checkParamsUsed() error {
	if i := slices.Index(p.used, false); i >= 0 {
		return fmt.Errorf("params[%d] is given but $%[1]d is not used", i+1)
	}
	return nil
}

func (p *parser) peek() token {
	if len(p.tokens) == 0 {
		return token{}
	}
	return p.tokens[0]
}

// take consumes the next token if it is the given keyword or symbol.
func (p *parser) take(text string) bool {
	next := p.peek()
	if next.text != text || (next.kind != word && next.kind != symbol) {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *parser) expect(text string) error {
	if p.take(text) {
		return nil
	}
	return p.unexpected()
}

func (p *parser) unexpected() error {
	next := p.peek()
	switch next.kind {
	case end:
		return errors.New("the filter ends too soon")
	case word:
		return unsupported(strings.ToUpper(next.text) + " here")
	}
	return unsupported(next.text + " here")
}

func unsupported(what string) error {
	return fmt.Errorf("tabstep-dev does not support %s; it knows comparisons, AND, OR, NOT, IS NULL, IN, ANY, LIKE, ILIKE and @>", what)
}

func (p *parser) disjunction() (condition, error) { return p.chain("or", or, p.conjunction) }
func (p *parser) conjunction() (condition, error) { return p.chain("and", and, p.negation) }

func (p *parser) chain(separator string, join func(a, b condition) condition, item func() (condition, error)) (condition, error) {
	all, err := item()
	for err == nil && p.take(separator) {
		var next condition
		next, err = item()
		all = join(all, next)
	}
	return all, err
}

func (p *parser) negation() (condition, error) {
	if p.take("not") {
		inner, err := p.negation()
		return not(inner), err
	}
	if p.take("(") {
		inner, err := p.disjunction()
		if err != nil {
			return nil, err
		}
		return inner, p.expect(")")
	}
	return p.predicate()
}

func (p *parser) predicate() (condition, error) {
	left, err := p.operand()
	if err != nil {
		return nil, err
	}
	for operator := range comparisons {
		if p.take(operator) {
			return p.comparison(left, operator)
		}
	}
	if p.take("@>") {
		right, err := p.operand()
		if err != nil {
			return nil, err
		}
		return contains(left, right)
	}
	if p.take("is") {
		wanted := p.take("not")
		return func(row pg.Row) truth { return truthOf(left.value(row).Valid == wanted) }, p.expect("null")
	}
	if p.take("not") {
		inner, err := p.membership(left)
		return not(inner), err
	}
	switch p.peek() {
	case token{}, token{word, "and"}, token{word, "or"}, token{symbol, ")"}:
		return compare(left, "=", constant("bool", "t"))
	}
	return p.membership(left)
}

func (p *parser) comparison(left operand, operator string) (condition, error) {
	quantified := slices.Equal(p.tokens[:min(2, len(p.tokens))], []token{{word, "any"}, {symbol, "("}})
	if quantified {
		p.tokens = p.tokens[2:]
	}
	right, err := p.operand()
	if err != nil {
		return nil, err
	}
	if !quantified {
		return compare(left, operator, right)
	}
	if err := p.expect(")"); err != nil {
		return nil, err
	}
	return compareAny(left, operator, right)
}

// membership reads the predicates that NOT may stand in the middle of.
func (p *parser) membership(left operand) (condition, error) {
	if p.take("in") {
		if err := p.expect("("); err != nil {
			return nil, err
		}
		list, err := p.chain(",", or, func() (condition, error) { return p.comparison(left, "=") })
		if err != nil {
			return nil, err
		}
		return list, p.expect(")")
	}
	ignoreCase := p.take("ilike")
	if !ignoreCase && !p.take("like") {
		return nil, p.unexpected()
	}
	pattern, err := p.operand()
	if err != nil {
		return nil, err
	}
	return like(left, pattern, ignoreCase)
}
