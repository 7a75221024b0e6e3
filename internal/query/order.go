package query

import (
	"slices"

	"github.com/tabstep/tabstep/internal/table"
)

// A Term sorts by one column. NULL counts as the greatest value, as in Postgres.
type Term struct {
	Column     int
	Descending bool
}

// An Order sorts by its terms in turn.
type Order []Term

// Compare orders two rows, of which it reads only the terms' columns.
func (o Order) Compare(d *table.Declaration, a, b table.Row) int {
	for _, term := range o {
		if order := d.Columns[term.Column].Type.Compare(a[term.Column], b[term.Column]); order != 0 {
			if term.Descending {
				return -order
			}
			return order
		}
	}
	return 0
}

// Reversed returns the order that lists the same rows from the other end.
func (o Order) Reversed() Order {
	reversed := slices.Clone(o)
	for i := range reversed {
		reversed[i].Descending = !reversed[i].Descending
	}
	return reversed
}

// total returns o without repeats, and ending where the key is complete, so that
// no two rows tie. Key columns that o lacks are added in ascending order.
func (o Order) total(d *table.Declaration) Order {
	terms := slices.Clone(o)
	for _, column := range d.Key {
		terms = append(terms, Term{Column: column})
	}
	var total Order
	for _, term := range terms {
		if !total.has(term.Column) && !every(d.Key, total.has) {
			total = append(total, term)
		}
	}
	return total
}

func (o Order) has(column int) bool {
	return slices.ContainsFunc(o, func(t Term) bool { return t.Column == column })
}

// tiedWith returns the filter for the rows that o cannot tell from row.
func (o Order) tiedWith(row table.Row) Filter {
	var equal []Filter
	for _, term := range o {
		if v := row[term.Column]; v.Class == table.Null {
			equal = append(equal, Filter{Op: IsNull, Column: term.Column})
		} else {
			equal = append(equal, Filter{Op: Eq, Column: term.Column, Values: []table.Value{v}})
		}
	}
	return Join(And, equal...)
}

// after returns the filter for the rows that o puts after row.
func (o Order) after(d *table.Declaration, row table.Row) Filter {
	var ways []Filter
	for i, term := range o {
		v, null := row[term.Column], Filter{Op: IsNull, Column: term.Column}
		beyond := Filter{Op: Gt, Column: term.Column, Values: []table.Value{v}}
		switch {
		case v.Class == table.Null && term.Descending:
			beyond, beyond.Negated = null, true
		case v.Class == table.Null:
			continue
		case term.Descending:
			beyond.Op = Lt
		case d.Columns[term.Column].Type.Nullable:
			beyond = Join(Or, beyond, null)
		}
		ways = append(ways, Join(And, o[:i].tiedWith(row), beyond))
	}
	return Join(Or, ways...)
}

// from returns the filter for the rows that o puts after row, or cannot tell from it.
func (o Order) from(d *table.Declaration, row table.Row) Filter {
	bound := o.notBefore(d, row)
	if len(o) == 1 && !bound.IsGroup() {
		return bound
	}
	return Join(And, bound, Join(Or, o.tiedWith(row), o.after(d, row)))
}

// notBefore returns a filter that [Order.after] implies, and that is simple enough for an index to seek by.
func (o Order) notBefore(d *table.Declaration, row table.Row) Filter {
	first := o[0]
	bound := Filter{Op: Gte, Column: first.Column, Values: []table.Value{row[first.Column]}}
	switch {
	case row[first.Column].Class == table.Null:
		return Everything
	case first.Descending:
		bound.Op = Lte
	case d.Columns[first.Column].Type.Nullable:
		return Everything
	}
	return bound
}
