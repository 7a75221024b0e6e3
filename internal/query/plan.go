package query

import (
	"slices"
	"sort"
	"strings"
	"unicode"

	"github.com/tabstep/tabstep/internal/table"
)

// A Plan extends the coverage of one query by asking a source for one or two
// subsets. It pages by sort key, never by count. It learns how far a page reached
// from the rows that were committed, because stored rows may have holes between them.
type Plan struct {
	// Subset is what to ask the source for next.
	Subset Query

	d *table.Declaration
	// wanted is the query's own filter.
	wanted   Filter
	coverage Coverage
	// ties is true while rows that tie with a page's last row may remain to be fetched.
	ties bool
	// seen holds the first Subset.Limit rows that were committed for the page, in order.
	seen []table.Row
}

// NewPlan plans for q, of which the store holds rows under a coverage.
//
// A server sorts text by its own collation, so only portable columns may bound a
// subset. Where others would, the plan asks for more rows instead.
func NewPlan(d *table.Declaration, q Query, rows []table.ShownRow, coverage CoverageSet) *Plan {
	filter := q.Filter.Keep(func(condition Filter) bool { return condition.portable(d) })
	order := q.Order
	if i := slices.IndexFunc(order, func(t Term) bool { return !d.Columns[t.Column].Portable }); i >= 0 {
		order = order[:i]
	}
	p := &Plan{d: d, wanted: q.Filter, coverage: Coverage{Filter: filter}, Subset: Query{Filter: filter, Limit: NoLimit}}
	if q.After != nil && len(order) > 0 {
		p.coverage.Order, p.coverage.From = order, q.After
		p.Subset.Filter = Join(And, filter, order.from(d, q.After))
	}
	if q.Limit == NoLimit || len(order) == 0 || !filter.Equal(q.Filter) {
		return p
	}
	p.Subset.Order, p.Subset.Limit, p.ties = order, q.Limit+Spare, len(order) < len(q.Order)

	var from *Coverage
	for i, c := range coverage {
		if slices.Equal(c.Order, order) && (from == nil || !from.reaches(d, c.Through)) {
			from = &coverage[i]
		}
	}
	if from != nil {
		known := sort.Search(min(len(rows), q.Limit), func(i int) bool { return !from.reaches(d, rows[i].Row) })
		p.Subset.Filter = Join(And, filter, order.after(d, from.Through))
		p.Subset.Limit -= known
	}
	return p
}

// portable reports whether a server judges a condition as tabstep does, whatever its collation.
func (f Filter) portable(d *table.Declaration) bool {
	sortsByBytes := d.Columns[f.Column].Portable
	switch f.Op {
	case Gt, Gte, Lt, Lte:
		return sortsByBytes
	case ILike:
		// Under the C collation, Postgres folds only ASCII letters.
		return !sortsByBytes || !strings.ContainsFunc(f.Values[0].Bytes, func(r rune) bool { return r > unicode.MaxASCII })
	}
	return true
}

// NoteRow tells the plan of a row that the source committed while it was asked. Rows
// that came for another reason can only make the page seem shorter, which is safe.
func (p *Plan) NoteRow(row table.Row) {
	if p.Subset.Limit == NoLimit || !p.Subset.Filter.Match(p.d, row) {
		return
	}
	at := sort.Search(len(p.seen), func(i int) bool { return p.Subset.Order.Compare(p.d, p.seen[i], row) > 0 })
	if at < p.Subset.Limit {
		p.seen = slices.Insert(p.seen, at, row.Clone())
		p.seen = p.seen[:min(len(p.seen), p.Subset.Limit)]
	}
}

// Answered tells the plan that the source has committed Subset. A source that could not ask
// for just those rows has fetched a wider query. Answered returns the coverage gained, or
// false if there is another Subset to ask for first.
func (p *Plan) Answered(fetched Query) (Coverage, bool) {
	if fetched.Limit == NoLimit && p.wanted.Implies(p.d, fetched.Filter) {
		return Coverage{Filter: fetched.Filter}, true
	}
	if fetched.Limit == NoLimit || len(p.seen) != p.Subset.Limit {
		return p.coverage, true
	}
	p.coverage.Order, p.coverage.Through = p.Subset.Order, p.seen[len(p.seen)-1]
	if p.ties {
		tied := p.coverage.Order.tiedWith(p.coverage.Through)
		p.Subset = Query{Filter: Join(And, p.coverage.Filter, tied), Limit: NoLimit}
	}
	return p.coverage, !p.ties
}
