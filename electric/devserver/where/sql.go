package where

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/electric/devserver/pg"
)

// What a filter may hold beside columns and values. No word here can begin a
// query, and no symbol a comment, a statement or a qualified name.
var (
	sqlKeywords = strings.Fields(`and or not is null true false unknown distinct from in between symmetric
		like ilike any some all array`)
	sqlFunctions = strings.Fields(`lower upper concat coalesce greatest least array_cat array_append array_prepend
		array_ndims timezone justify_days justify_hours justify_interval`)
	sqlSymbols = strings.Fields(`= <> != < <= > >= + - * / % ^ & | # << >> || @> <@ && ~~ ~~* !~~ !~~* , ( ) [ ]`)
	sqlTypes   = strings.Fields(`bool int2 int4 int8 float4 float8 numeric text varchar bpchar uuid
		date time timestamp timestamptz interval`)
)

// SQL collects what the filters of one Postgres statement refer to.
type SQL struct {
	// Args are the values of the statement's parameters.
	Args []string
	// Columns indexes the columns that the filters read.
	Columns []int
}

// Bind adds a value to the statement and returns its placeholder.
func (s *SQL) Bind(value string) string {
	s.Args = append(s.Args, value)
	return fmt.Sprintf("$%d", len(s.Args))
}

// Filter checks a filter token by token and spells it anew, in parentheses, with
// every string as a parameter. Its grammar and types are left for Postgres to judge.
func (s *SQL) Filter(table *pg.Table, text string, params []string) (string, error) {
	p, err := newParser(table, text, params)
	if err != nil {
		return "", err
	}
	if len(p.tokens) == 0 {
		return "true", p.checkParamsUsed()
	}
	if slices.Contains(p.tokens, token{word, "select"}) {
		return "", errors.New("tabstep-dev does not support subqueries")
	}
	if !balanced(p.tokens) {
		return "", errors.New("the filter's parentheses do not match")
	}
	var parts []string
	for len(p.tokens) > 0 {
		part, err := s.spell(p)
		if err != nil {
			return "", err
		}
		parts = append(parts, part)
	}
	return "(" + strings.Join(parts, " ") + ")", p.checkParamsUsed()
}

// balanced keeps a filter inside the parentheses that are put around it.
func balanced(tokens []token) bool {
	depth := 0
	for i := 0; i < len(tokens) && depth >= 0; i++ {
		switch tokens[i] {
		case token{symbol, "("}:
			depth++
		case token{symbol, ")"}:
			depth--
		}
	}
	return depth == 0
}

// spell consumes at least one token.
func (s *SQL) spell(p *parser) (string, error) {
	if p.take("::") {
		return spellCast(p)
	}
	next := p.peek()
	p.tokens = p.tokens[1:]
	switch {
	case next.kind == literal || next.kind == param:
		value, err := p.text(next)
		return s.Bind(value), err
	case next.kind == number, next.kind == word && slices.Contains(sqlKeywords, next.text):
		return next.text, nil
	case next.kind == symbol:
		if !slices.Contains(sqlSymbols, next.text) {
			return "", fmt.Errorf("tabstep-dev does not support %s in a filter", next.text)
		}
		return next.text, nil
	case p.peek() == token{symbol, "("}:
		if next.kind != word || !slices.Contains(sqlFunctions, next.text) {
			return "", fmt.Errorf("tabstep-dev does not support %s(); it knows %s", next.text, strings.Join(sqlFunctions, ", "))
		}
		return next.text, nil
	case next.kind == word && p.peek().kind == literal && slices.Contains(sqlTypes, next.text):
		value, err := p.text(p.peek())
		p.tokens = p.tokens[1:]
		return s.Bind(value) + "::" + next.text, err
	}
	column, err := p.column(next)
	if !slices.Contains(s.Columns, column) {
		s.Columns = append(s.Columns, column)
	}
	return pg.Quote(next.text), err
}

// spellCast allows the types of the table's own columns too, for the sake of enums.
func spellCast(p *parser) (string, error) {
	typ, err := p.castType()
	if err != nil {
		return "", err
	}
	own := slices.ContainsFunc(p.table.Columns, func(c pg.Column) bool { return c.Type.Name == typ.Name })
	if slices.Contains(incomparable, typ.Name) || (!own && !slices.Contains(sqlTypes, typ.Name)) {
		return "", fmt.Errorf("tabstep-dev does not support casting to %s", typ.Name)
	}
	return "::" + pg.Quote(typ.Name) + strings.Repeat("[]", typ.Dims), nil
}
