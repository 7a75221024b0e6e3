package query

import (
	"slices"
	"sort"
	"strings"
	"unicode"

	"github.com/tabstep/tabstep/internal/table"
)

// A Plan extends the coverage of one query by asking a source for a few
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
	// page is the rows that are to be fetched. Its Limit is how many are still missing.
	page Query
	// stretches has the parts of the page that are left, if it is fetched a label at a time. Subset is for the first.
	stretches []Filter
	// seen holds the first of the page's rows that were committed for Subset, in order.
	seen []table.Row
}

// NewPlan plans for q, of which the store holds rows under a coverage.
//
// A server sorts text by its own collation, so only portable columns may bound a
// subset. Where others would, the plan asks for more rows instead.
func NewPlan(d *table.Declaration, q Query, rows []table.ShownRow, coverage CoverageSet) *Plan {
	filter := q.Filter.Keep(func(condition Filter) bool { return condition.portable(d) })
	p := &Plan{d: d, wanted: q.Filter, coverage: Coverage{Filter: filter}}
	order := q.Order.pageable(d)
	p.page = Query{Filter: filter, Limit: NoLimit}
	if q.After != nil && len(order) > 0 {
		p.coverage.Order, p.coverage.From = order, q.After
		p.page.Filter = Join(And, filter, order.from(d, q.After))
	}
	if q.Limit == NoLimit || len(order) == 0 || !filter.Equal(q.Filter) {
		p.Subset = Query{Filter: p.sendable(p.page.Filter), Limit: NoLimit}
		return p
	}
	p.page.Order, p.page.Limit, p.ties = order, q.Limit+Spare, len(order) < len(q.Order)

	var from *Coverage
	for i, c := range coverage {
		if slices.Equal(c.Order, order) && (from == nil || !from.reaches(d, c.Through)) {
			from = &coverage[i]
		}
	}
	if from != nil {
		known := sort.Search(min(len(rows), q.Limit), func(i int) bool { return !from.reaches(d, rows[i].Row) })
		p.page.Filter = Join(And, filter, order.after(d, from.Through))
		p.page.Limit -= known
	}

	p.Subset = Query{Filter: p.sendable(p.page.Filter), Order: order, Limit: p.page.Limit}
	if stretches := stretchesOf(d, order[0]); stretches != nil {
		p.stretches = slices.DeleteFunc(stretches, func(stretch Filter) bool { return !p.page.Filter.mayMeet(d, stretch) })
		p.askForStretch()
	}
	return p
}

// pageable returns the first terms of o, as far as a server can be asked for rows in their order.
func (o Order) pageable(d *table.Declaration) Order {
	for i, term := range o {
		column := d.Columns[term.Column]
		isLeadingEnum := i == 0 && column.Type.Labels() != nil
		if !column.Portable && !isLeadingEnum {
			return o[:i]
		}
	}
	return o
}

// sendable returns a filter that a server can be given, and that has all the rows of f.
func (p *Plan) sendable(f Filter) Filter {
	return f.Keep(func(condition Filter) bool { return condition.portable(p.d) }).withEnumRangesAsLists(p.d)
}

// askForStretch makes Subset the page's rows in the first of the stretches.
func (p *Plan) askForStretch() {
	p.seen = nil
	if len(p.stretches) == 0 {
		p.Subset = Query{Filter: Join(Or), Limit: NoLimit}
		return
	}
	stretch := p.stretches[0]
	p.Subset = Query{Filter: Join(And, stretch, p.sendable(p.page.Filter)), Limit: NoLimit}
	hasOneValue := stretch.Op != In
	if hasOneValue && len(p.page.Order) > 1 {
		p.Subset.Order, p.Subset.Limit = p.page.Order[1:], p.page.Limit
	}
}

// portable reports whether a server judges a condition as tabstep does, whatever its collation.
func (f Filter) portable(d *table.Declaration) bool {
	sortsByBytes := d.Columns[f.Column].Portable
	switch f.Op {
	case Gt, Gte, Lt, Lte:
		return sortsByBytes || f.isEnumRange(d)
	case ILike:
		// Under the C collation, Postgres folds only ASCII letters.
		return !sortsByBytes || !strings.ContainsFunc(f.Values[0].Bytes, func(r rune) bool { return r > unicode.MaxASCII })
	}
	return true
}

// NoteRow tells the plan of a row that the source committed while it was asked. Rows
// that came for another reason can only make the page seem shorter, which is safe.
func (p *Plan) NoteRow(row table.Row) {
	if p.page.Limit == NoLimit || !p.Subset.Filter.Match(p.d, row) || !p.page.Filter.Match(p.d, row) {
		return
	}
	at := sort.Search(len(p.seen), func(i int) bool { return p.page.Order.Compare(p.d, p.seen[i], row) > 0 })
	if at < p.page.Limit {
		p.seen = slices.Insert(p.seen, at, row.Clone())
		p.seen = p.seen[:min(len(p.seen), p.page.Limit)]
	}
}

// Answered tells the plan that the source has committed Subset. A source that could not ask
// for just those rows has fetched a wider query. Answered returns the coverage gained, or
// false if there is another Subset to ask for first.
func (p *Plan) Answered(fetched Query) (Coverage, bool) {
	if fetched.Limit == NoLimit && p.wanted.Implies(p.d, fetched.Filter) {
		return Coverage{Filter: fetched.Filter}, true
	}
	isFull := len(p.seen) == p.page.Limit
	if !isFull && len(p.stretches) > 1 {
		p.page.Limit -= len(p.seen)
		p.stretches = p.stretches[1:]
		p.askForStretch()
		return p.coverage, false
	}
	hasWholePage := fetched.Limit == NoLimit && len(p.stretches) <= 1
	if !isFull || hasWholePage {
		return p.coverage, true
	}
	p.coverage.Order, p.coverage.Through = p.page.Order, p.seen[len(p.seen)-1]
	if !p.ties || fetched.Limit == NoLimit {
		return p.coverage, true
	}
	tied := p.coverage.Order.tiedWith(p.coverage.Through)
	p.Subset = Query{Filter: p.sendable(Join(And, p.coverage.Filter, tied)), Limit: NoLimit}
	p.page.Limit, p.stretches = NoLimit, nil
	return p.coverage, false
}
