package where

import (
	"fmt"
	"strings"

	"github.com/tabstep/tabstep/electric/devserver/pg"
)

// Sort is one term of an ORDER BY.
type Sort struct {
	Column                 int
	Descending, NullsFirst bool
}

// ParseOrder reads a subset's order_by. An empty text gives no terms.
func ParseOrder(table *pg.Table, text string) ([]Sort, error) {
	p, err := newParser(table, text, nil)
	if err != nil || len(p.tokens) == 0 {
		return nil, err
	}
	malformed := fmt.Errorf("%q is not a list of columns, each with an optional ASC or DESC and NULLS FIRST or LAST", text)
	var order []Sort
	for more := true; more; more = p.take(",") {
		name := p.peek()
		if name.kind != word && name.kind != quoted {
			return nil, malformed
		}
		if p.tokens = p.tokens[1:]; p.take("(") {
			return nil, malformed
		}
		var term Sort
		if term.Column, err = table.Index(name.text); err != nil {
			return nil, err
		}
		term.Descending = !p.take("asc") && p.take("desc")
		term.NullsFirst = term.Descending
		if p.take("nulls") {
			if term.NullsFirst = p.take("first"); !term.NullsFirst && !p.take("last") {
				return nil, malformed
			}
		}
		order = append(order, term)
	}
	if len(p.tokens) > 0 {
		return nil, malformed
	}
	return order, nil
}

// OrderSQL spells an order for Postgres.
func OrderSQL(table *pg.Table, order []Sort) string {
	terms := make([]string, len(order))
	for i, term := range order {
		direction, nulls := "ASC", "LAST"
		if term.Descending {
			direction = "DESC"
		}
		if term.NullsFirst {
			nulls = "FIRST"
		}
		terms[i] = fmt.Sprintf("%s %s NULLS %s", pg.Quote(table.Columns[term.Column].Name), direction, nulls)
	}
	return strings.Join(terms, ", ")
}
