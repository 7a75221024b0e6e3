package query

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/tabstep/tabstep/internal/table"
)

// A Coverage states that the store has every server row that matches Filter, from the place of
// From to that of Through in Order, both included. The source's log keeps it true.
type Coverage struct {
	Filter Filter
	// Order is empty if neither end is set.
	Order Order
	// From and Through hold values for Order's columns. One that is nil leaves its end open.
	From, Through table.Row
}

// Whole is the coverage of an eager collection that has loaded.
var Whole = Coverage{Filter: Everything}

// wholeText is [Whole] as JSON. A nested query has it for each of its many windows.
const wholeText = `{"where":{"op":"and"}}`

// coverageSpec is a coverage as JSON, and part of the file format.
type coverageSpec struct {
	Spec
	From    []json.RawMessage `json:"from,omitempty"`
	Through []json.RawMessage `json:"through,omitempty"`
}

// Encode returns c as JSON text.
func (c Coverage) Encode(d *table.Declaration) string {
	if len(c.Order) == 0 && c.Filter.Equal(Everything) {
		return wholeText
	}
	text, _ := json.Marshal(coverageSpec{
		Spec:    Query{Filter: c.Filter, Order: c.Order, Limit: NoLimit}.Spec(d),
		From:    c.encodeEnd(d, c.From),
		Through: c.encodeEnd(d, c.Through),
	})
	return string(text)
}

func (c Coverage) encodeEnd(d *table.Declaration, end table.Row) (cells []json.RawMessage) {
	if end == nil {
		return nil
	}
	for _, term := range c.Order {
		cells = append(cells, d.Columns[term.Column].Type.AppendCell(nil, end[term.Column]))
	}
	return cells
}

var errCoverageOrder = errors.New("a coverage does not fit its order")

// DecodeCoverage reads what [Coverage.Encode] returns.
func DecodeCoverage(d *table.Declaration, text string) (Coverage, error) {
	if text == wholeText {
		return Whole, nil
	}
	var spec coverageSpec
	if err := json.Unmarshal([]byte(text), &spec); err != nil {
		return Coverage{}, err
	}
	if len(spec.OrderBy) > 0 && len(spec.From)+len(spec.Through) == 0 {
		return Coverage{}, errCoverageOrder
	}
	q, err := parse(d, spec.Spec)
	from, fromErr := decodeEnd(d, q.Order, spec.From)
	through, throughErr := decodeEnd(d, q.Order, spec.Through)
	return Coverage{Filter: q.Filter, Order: q.Order, From: from, Through: through}, errors.Join(err, fromErr, throughErr)
}

// DecodeCoverages reads a list of them.
func DecodeCoverages(d *table.Declaration, texts []string) (all []Coverage, err error) {
	all = make([]Coverage, len(texts))
	for i, text := range texts {
		all[i], err = DecodeCoverage(d, text)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func decodeEnd(d *table.Declaration, order Order, cells []json.RawMessage) (end table.Row, err error) {
	if len(cells) == 0 {
		return nil, nil
	}
	if len(cells) != len(order) {
		return nil, errCoverageOrder
	}
	end = make(table.Row, len(d.Columns))
	for i, term := range order {
		end[term.Column], err = d.ParseCell(term.Column, cells[i])
		if err != nil {
			return nil, err
		}
	}
	return end, nil
}

// along returns c with an order that the given one begins with, if it can have one. A stretch of
// rows is the same from either end.
func (c Coverage) along(order Order) (Coverage, bool) {
	if len(c.Order) > len(order) {
		return c, false
	}
	start := order[:len(c.Order)]
	if slices.Equal(c.Order, start) {
		return c, true
	}
	reversed := Coverage{Filter: c.Filter, Order: c.Order.Reversed(), From: c.Through, Through: c.From}
	return reversed, slices.Equal(reversed.Order, start)
}

// startsBy reports whether c begins no later than a row. A nil row stands for the very start.
func (c Coverage) startsBy(d *table.Declaration, row table.Row) bool {
	return c.From == nil || row != nil && c.Order.Compare(d, c.From, row) <= 0
}

// reaches reports whether c ends no sooner than a row. A nil row stands for the very end.
func (c Coverage) reaches(d *table.Declaration, row table.Row) bool {
	return c.Through == nil || row != nil && c.Order.Compare(d, row, c.Through) <= 0
}

// Includes reports whether c says all that other does.
func (c Coverage) Includes(d *table.Declaration, other Coverage) bool {
	c, fits := c.along(other.Order)
	return fits && c.startsBy(d, other.From) && c.reaches(d, other.Through) && other.Filter.Implies(d, c.Filter)
}

// Union returns the one coverage that says what c and other do, if they are stretches of the same list that meet.
func (c Coverage) Union(d *table.Declaration, other Coverage) (Coverage, bool) {
	other, fits := other.along(c.Order)
	if !fits || len(other.Order) != len(c.Order) || !c.Filter.Equal(other.Filter) {
		return c, false
	}
	endsBefore := func(a, b Coverage) bool { return b.From != nil && !a.reaches(d, b.From) }
	if endsBefore(c, other) || endsBefore(other, c) {
		return c, false
	}
	if !c.startsBy(d, other.From) {
		c.From = other.From
	}
	if !c.reaches(d, other.Through) {
		c.Through = other.Through
	}
	if c.From == nil && c.Through == nil {
		c.Order = nil
	}
	return c, true
}

// Holds reports whether a row lies within c.
func (c Coverage) Holds(d *table.Declaration, row table.Row) bool {
	return c.Filter.Match(d, row) && c.startsBy(d, row) && c.reaches(d, row)
}

// A CoverageSet says how far the rows of one query are stored, from the start of its answer. So
// its entries have no filter and no From.
type CoverageSet []Coverage

// With returns set extended by c, if c says anything about the start of q's answer.
func (set CoverageSet) With(d *table.Declaration, q Query, c Coverage) CoverageSet {
	c, fits := c.along(q.Order)
	holdsStart := fits && c.startsBy(d, q.After) && (q.After == nil || c.reaches(d, q.After))
	if !holdsStart || !q.Filter.Implies(d, c.Filter) {
		return set
	}
	if c.Through == nil {
		return CoverageSet{Whole}
	}
	return set.add(d, Coverage{Filter: Everything, Order: c.Order, Through: c.Through})
}

func (set CoverageSet) add(d *table.Declaration, c Coverage) CoverageSet {
	if set.includes(d, c) {
		return set
	}
	return append(slices.DeleteFunc(set, func(old Coverage) bool { return c.Includes(d, old) }), c)
}

func (set CoverageSet) includes(d *table.Declaration, c Coverage) bool {
	return slices.ContainsFunc(set, func(own Coverage) bool {
		// The orders in a set all begin one query's, so the longer of two can be compared by the shorter.
		endsLater := len(own.Order) > len(c.Order) && c.Through != nil && !c.reaches(d, own.Through)
		return endsLater || own.Includes(d, c)
	})
}

// Intersect returns how far both sets reach.
func (set CoverageSet) Intersect(d *table.Declaration, other CoverageSet) (both CoverageSet) {
	for _, c := range slices.Concat(set, other) {
		if set.includes(d, c) && other.includes(d, c) {
			both = both.add(d, c)
		}
	}
	return both
}

// IsWhole reports whether the store has every row that the query matches.
func (set CoverageSet) IsWhole() bool {
	return slices.ContainsFunc(set, func(c Coverage) bool { return c.Through == nil })
}

// Reaches reports whether the store has the query's rows up to the given one.
func (set CoverageSet) Reaches(d *table.Declaration, row table.Row) bool {
	return slices.ContainsFunc(set, func(c Coverage) bool { return c.reaches(d, row) })
}

// Completes reports whether rows, the first stored rows of q, are the server's answer.
func (set CoverageSet) Completes(d *table.Declaration, q Query, rows []table.ShownRow) bool {
	switch {
	case isOwnWrite(d, q, rows):
		return true
	case q.Limit == NoLimit || len(rows) < q.Limit:
		return set.IsWhole()
	case q.Limit == 0:
		return len(set) > 0
	}
	return set.Reaches(d, rows[q.Limit-1].Row)
}

// isOwnWrite reports whether q asks for one row, and has it from an unsettled write. That is
// its answer whatever the server has, so an app can read back offline what it wrote.
func isOwnWrite(d *table.Declaration, q Query, rows []table.ShownRow) bool {
	return len(rows) == 1 && rows[0].Pending && q.Key(d) != nil
}
