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
}

func constant(typeName, text string) operand {
	return operand{column: noColumn, constant: pg.Text(text), typ: pg.Type{Name: typeName}}
}

func (o operand) value(row pg.Row) pg.Value {
	if o.column == noColumn {
		return o.constant
	}
	return row[o.column]
}

func (p *parser) operand() (operand, error) {
	next := p.peek()
	if slices.Contains(p.tokens[:min(2, len(p.tokens))], token{word, "select"}) {
		return operand{}, unsupported("subqueries")
	}
	if next.kind == end || next.kind == symbol {
		return operand{}, p.unexpected()
	}
	p.tokens = p.tokens[1:]
	switch {
	case next.kind == literal:
		return constant("", strings.ReplaceAll(next.text[1:len(next.text)-1], "''", "'")), nil
	case next.kind == number:
		return constant("numeric", next.text), nil
	case next.kind == param:
		n, err := strconv.Atoi(next.text[1:])
		if err != nil || n < 1 || n > len(p.params) {
			return operand{}, fmt.Errorf("%s has no value: add params[%s]", next.text, next.text[1:])
		}
		p.used[n-1] = true
		return constant("", p.params[n-1]), nil
	case next == token{word, "true"}, next == token{word, "false"}:
		return constant("bool", next.text), nil
	case next == token{word, "null"}:
		return operand{column: noColumn}, nil
	case p.take("("):
		return operand{}, unsupported(strings.ToUpper(next.text) + "()")
	}
	column, err := p.table.Index(next.text)
	if err != nil {
		return operand{}, err
	}
	return operand{column: column, typ: p.table.Columns[column].Type}, nil
}
