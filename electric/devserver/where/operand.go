package where

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tabstep/tabstep/electric/devserver/pg"
)

const noColumn = -1

// operand is a column or a constant.
type operand struct {
	column   int
	constant pg.Value
	// typ has no name for a string, parameter or NULL: the other side decides what those are.
	typ pg.Type
	// spellBoolean marks a boolean column cast to text, which reads true or false instead of t or f.
	spellBoolean bool
}

func constant(typeName, text string) operand {
	return operand{column: noColumn, constant: pg.Text(text), typ: pg.Type{Name: typeName}}
}

func (o operand) value(row pg.Row) pg.Value {
	if o.column == noColumn {
		return o.constant
	}
	if value := row[o.column]; o.spellBoolean && value.Valid {
		return pg.Text(strconv.FormatBool(value.Text == "t"))
	}
	return row[o.column]
}

func (p *parser) operand() (operand, error) {
	o, err := p.bareOperand()
	for err == nil && p.take("::") {
		var to pg.Type
		if to, err = p.castType(); err == nil {
			o, err = o.cast(to)
		}
	}
	return o, err
}

func (p *parser) bareOperand() (operand, error) {
	next := p.peek()
	if slices.Contains(p.tokens[:min(2, len(p.tokens))], token{word, "select"}) {
		return operand{}, unsupported("subqueries")
	}
	if next.kind == end || next.kind == symbol {
		return operand{}, p.unexpected()
	}
	p.tokens = p.tokens[1:]
	switch {
	case next.kind == literal || next.kind == param:
		text, err := p.text(next)
		return constant("", text), err
	case next.kind == number:
		return constant("numeric", next.text), nil
	case next == token{word, "true"}, next == token{word, "false"}:
		return constant("bool", next.text), nil
	case next == token{word, "null"}:
		return operand{column: noColumn}, nil
	case p.take("("):
		return operand{}, unsupported(strings.ToUpper(next.text) + "()")
	}
	column, err := p.column(next)
	if err != nil {
		return operand{}, err
	}
	return operand{column: column, typ: p.table.Columns[column].Type}, nil
}

// text returns the value of a string literal or a parameter.
func (p *parser) text(t token) (string, error) {
	if t.kind == literal {
		return strings.ReplaceAll(t.text[1:len(t.text)-1], "''", "'"), nil
	}
	n, err := strconv.Atoi(t.text[1:])
	if err != nil || n < 1 || n > len(p.params) {
		return "", fmt.Errorf("%s has no value: add params[%s]", t.text, t.text[1:])
	}
	p.used[n-1] = true
	return p.params[n-1], nil
}

// column finds the column named by the token just consumed.
func (p *parser) column(name token) (int, error) {
	column, err := p.table.Index(name.text)
	if err != nil {
		return column, err
	}
	ahead := &parser{tokens: p.tokens}
	if ahead.take("is") && (ahead.take("null") || (ahead.take("not") && ahead.take("null"))) {
		return column, nil
	}
	return column, checkComparable(p.table.Columns[column])
}
