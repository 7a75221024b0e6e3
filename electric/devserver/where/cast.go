package where

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/electric/devserver/pg"
)

// incomparable are the types that Electric's filters know only as NULL or not.
var incomparable = []string{"timetz", "bytea", "json", "jsonb"}

func checkComparable(column pg.Column) error {
	if slices.Contains(incomparable, column.Type.Name) {
		return fmt.Errorf("column %q has type %s, which Electric cannot compare; only IS [NOT] NULL is allowed",
			column.Name, column.Type.Name)
	}
	return nil
}

// castType reads the type that follows "::".
func (p *parser) castType() (pg.Type, error) {
	next := p.peek()
	if next.kind != word && next.kind != quoted {
		return pg.Type{}, p.unexpected()
	}
	p.tokens = p.tokens[1:]
	words := []string{next.text}
	for slices.Contains([]string{"precision", "varying", "with", "without", "time", "zone"}, p.peek().text) {
		words, p.tokens = append(words, p.peek().text), p.tokens[1:]
	}
	typ := pg.Type{Name: pg.CatalogueName(strings.Join(words, " "))}
	for p.take("[") {
		if err := p.expect("]"); err != nil {
			return typ, err
		}
		typ.Dims++
	}
	return typ, nil
}

// cast gives a constant its type, or reads a column as text.
func (o operand) cast(to pg.Type) (operand, error) {
	switch {
	case o.column == noColumn && (o.typ.Name == "" || o.typ.Family() == to.Family()):
	case o.column != noColumn && to.Family() == pg.String:
		o.spellBoolean = o.spellBoolean || o.typ.Family() == pg.Boolean
	default:
		return o, unsupported(fmt.Sprintf("casting %s to %s", o.typ, to))
	}
	o.typ = to
	return o, nil
}
