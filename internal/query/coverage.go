package query

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/tabstep/tabstep/internal/table"
)

// A Coverage states that the store has every server row that matches Filter, up
// to and including the place of Through in Order. The source's log keeps it true.
type Coverage struct {
	Filter Filter
	Order  Order
	// Through holds values for Order's columns. If nil, the whole filter is covered.
	Through table.Row
}

// Whole is the coverage of an eager collection that has loaded.
var Whole = Coverage{Filter: Everything}

// coverageSpec is a coverage as JSON, and part of the file format.
type coverageSpec struct {
	Spec
	Through []json.RawMessage `json:"through,omitempty"`
}

// Encode returns c as JSON text.
func (c Coverage) Encode(d *table.Declaration) string {
	spec := coverageSpec{Spec: Query{c.Filter, c.Order, NoLimit}.Spec(d)}
	for _, term := range c.Order {
		spec.Through = append(spec.Through, d.Columns[term.Column].Type.AppendCell(nil, c.Through[term.Column]))
	}
	text, _ := json.Marshal(spec)
	return string(text)
}

// DecodeCoverage reads what [Coverage.Encode] returns.
func DecodeCoverage(d *table.Declaration, text string) (Coverage, error) {
	var spec coverageSpec
	if err := json.Unmarshal([]byte(text), &spec); err != nil {
		return Coverage{}, err
	}
	if len(spec.Through) != len(spec.OrderBy) {
		return Coverage{}, errors.New("a coverage does not fit its order")
	}
	q, err := parse(d, spec.Spec)
	c := Coverage{Filter: q.Filter, Order: q.Order}
	if len(c.Order) > 0 {
		c.Through = make(table.Row, len(d.Columns))
	}
	for i := 0; i < len(c.Order) && err == nil; i++ {
		column := c.Order[i].Column
		c.Through[column], err = d.ParseCell(column, spec.Through[i])
	}
	return c, err
}

// Serves reports whether c says anything about the rows of q.
func (c Coverage) Serves(d *table.Declaration, q Query) bool {
	return len(c.Order) <= len(q.Order) && slices.Equal(c.Order, q.Order[:len(c.Order)]) && q.Filter.Implies(d, c.Filter)
}

// Includes reports whether c says all that other does.
func (c Coverage) Includes(d *table.Declaration, other Coverage) bool {
	return c.Serves(d, Query{Filter: other.Filter, Order: other.Order}) && c.reaches(d, other.Through)
}

func (c Coverage) reaches(d *table.Declaration, row table.Row) bool {
	return c.Order.Compare(d, row, c.Through) <= 0
}

// Holds reports whether a row lies within c.
func (c Coverage) Holds(d *table.Declaration, row table.Row) bool {
	return c.Filter.Match(d, row) && c.reaches(d, row)
}

// NamesOneRow reports whether q fixes the whole key, so that one row is all of its answer.
func (q Query) NamesOneRow(d *table.Declaration) bool { return q.Key(d) != nil }

// Key returns the key that q fixes, or nil.
func (q Query) Key(d *table.Declaration) table.Row {
	conditions := []Filter{q.Filter}
	if q.Filter.Op == And {
		conditions = q.Filter.Args
	}
	key := make(table.Row, len(d.Columns))
	for _, column := range d.Key {
		i := slices.IndexFunc(conditions, func(f Filter) bool { return f.Op == Eq && !f.Negated && f.Column == column })
		if i < 0 {
			return nil
		}
		key[column] = conditions[i].Values[0]
	}
	return key
}

// A CoverageSet is the coverage that serves one query.
type CoverageSet []Coverage

// With returns set extended by c, if c serves q.
func (set CoverageSet) With(d *table.Declaration, q Query, c Coverage) CoverageSet {
	if !c.Serves(d, q) {
		return set
	}
	return append(slices.DeleteFunc(set, func(old Coverage) bool { return c.Includes(d, old) }), c)
}

// whole reports whether the store has every row that the query matches.
func (set CoverageSet) whole() bool {
	return slices.ContainsFunc(set, func(c Coverage) bool { return c.Through == nil })
}

// Completes reports whether rows, the first stored rows of q, are the server's answer.
func (set CoverageSet) Completes(d *table.Declaration, q Query, rows []table.ShownRow) bool {
	if isOwnWrite(d, q, rows) {
		return true
	}
	if q.Limit == NoLimit || len(rows) < q.Limit {
		return set.whole()
	}
	return slices.ContainsFunc(set, func(c Coverage) bool { return q.Limit == 0 || c.reaches(d, rows[q.Limit-1].Row) })
}

// isOwnWrite reports whether q asks for one row, and has it from an unsettled write. That is
// its answer whatever the server has, so an app can read back offline what it wrote.
func isOwnWrite(d *table.Declaration, q Query, rows []table.ShownRow) bool {
	return len(rows) == 1 && rows[0].Pending && q.NamesOneRow(d)
}
