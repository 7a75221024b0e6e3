package where

import (
	"fmt"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// OrderTerm is one term of an ORDER BY.
type OrderTerm struct {
	Column                 int
	Descending, NullsFirst bool
}

// ParseOrder reads a subset's order_by. A blank text gives no terms.
func ParseOrder(table *pg.Table, text string) ([]OrderTerm, error) {
	p, err := newParser("SELECT 1 ORDER BY ", text)
	if err != nil || len(p.tokens) == 0 {
		return nil, err
	}
	malformed := fmt.Errorf("%.200q is not a list of columns, each with an optional ASC or DESC and NULLS FIRST or LAST", text)
	var order []OrderTerm
	for more := true; more; more = p.accept(",") {
		key, err := p.expression(orLevel)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", malformed, err)
		}
		column, ok := key.(*Column)
		if !ok {
			return nil, malformed
		}
		index, err := table.ColumnIndex(column.Name)
		if err != nil {
			return nil, err
		}
		descending := false
		if !p.accept("asc") {
			descending = p.accept("desc")
		}
		nullsFirst := descending // Postgres's default.
		if p.accept("nulls", "first") {
			nullsFirst = true
		} else if p.accept("nulls", "last") {
			nullsFirst = false
		}
		order = append(order, OrderTerm{index, descending, nullsFirst})
	}
	if len(p.tokens) > 0 {
		return nil, malformed
	}
	return order, nil
}

// OrderSQL prints an order for Postgres. It qualifies each name, since a bare one would mean the selected column,
// which is cast to text.
func OrderSQL(table *pg.Table, order []OrderTerm) string {
	terms := make([]string, len(order))
	for i, term := range order {
		direction, nulls := "ASC", "LAST"
		if term.Descending {
			direction = "DESC"
		}
		if term.NullsFirst {
			nulls = "FIRST"
		}
		terms[i] = fmt.Sprintf("%s.%s %s NULLS %s", table.Name.SQL(), pg.Quote(table.Columns[term.Column].Name), direction, nulls)
	}
	return strings.Join(terms, ", ")
}
