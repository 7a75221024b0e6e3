package where

import (
	"fmt"
	"slices"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// Sorter keeps the first rows of an order, and holds few more than those.
type Sorter struct {
	table *pg.Table
	order []OrderTerm
	keep  int
	rows  []keyedRow
}

type keyedRow struct {
	pg.Row
	// sortKeys has one entry for each term of the order.
	sortKeys []pg.SortKey
}

// NewSorter returns a sorter that keeps at most keep rows. Ties stay in the order in which they were added.
func NewSorter(table *pg.Table, order []OrderTerm, keep int) (*Sorter, error) {
	for _, term := range order {
		if typ := table.Columns[term.Column].Type; typ.Family() == pg.Opaque {
			return nil, fmt.Errorf("tabstep-dev does not support ordering by values of type %s without --postgres", typ)
		}
	}
	return &Sorter{table: table, order: order, keep: keep}, nil
}

// Add offers a row.
func (s *Sorter) Add(row pg.Row) {
	sortKeys := make([]pg.SortKey, len(s.order))
	for i, term := range s.order {
		if value := row[term.Column]; value.Valid {
			sortKeys[i] = s.table.Columns[term.Column].Type.Family().SortKey(value.Text)
		}
	}
	s.rows = append(s.rows, keyedRow{row, sortKeys})
	if len(s.rows)/2 > s.keep {
		s.trim()
	}
}

// Rows returns the kept rows in order.
func (s *Sorter) Rows() []pg.Row {
	s.trim()
	rows := make([]pg.Row, len(s.rows))
	for i, row := range s.rows {
		rows[i] = row.Row
	}
	return rows
}

func (s *Sorter) trim() {
	slices.SortStableFunc(s.rows, s.compare)
	s.rows = s.rows[:min(len(s.rows), s.keep)]
}

func (s *Sorter) compare(a, b keyedRow) int {
	for i, term := range s.order {
		aNull := !a.Row[term.Column].Valid
		bNull := !b.Row[term.Column].Valid
		if aNull != bNull {
			if aNull == term.NullsFirst {
				return -1
			}
			return 1
		}
		if order := a.sortKeys[i].Compare(b.sortKeys[i]); order != 0 {
			if term.Descending {
				return -order
			}
			return order
		}
	}
	return 0
}
