package live

import (
	"encoding/json"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// A feed is a query that a subscription takes its results from: a window query, a rerun query or a nested one.
type feed interface {
	// latest returns the query's result, given the one that is shown. It is false while there is none to show.
	latest(shown result) (result, bool)
	// TakeChanged reports whether the rows may have changed since it was last called.
	TakeChanged() bool
	// awaitsNotice reports whether the rows have overtaken the notice of a commit that they show.
	awaitsNotice() bool
	// isReloading reports whether next lacks rows only because those under shown are being loaded again.
	isReloading(shown, next result) bool
	// hasSameServerRows reports whether next differs from shown by the app's writes, and not by that load.
	hasSameServerRows(shown, next result) bool

	setLimit(limit int)
	Close()
}

// An epochID names a stretch of time in which a collection's coverage only grows.
type epochID struct {
	store string
	epoch uint64
}

// A resultState is what the page is told of a result, apart from its rows. [page.Result] explains the fields.
type resultState struct {
	complete, hasMore, partial bool
	err, retried               fault.Error
}

// A result is a query's answer at one seq.
type result struct {
	resultState
	// rows is nil if there has been only an error.
	rows    rowList
	columns []table.ColumnSpec
	store   string
	seq     uint64

	// worthHolding is true if the result is complete, or has taken the place of one that was held.
	worthHolding bool
	// whole is true if the store had every server row that bears on the result.
	whole bool
	// A window query or a nested one notes its limit, and the epoch that it was read in.
	limit  int
	readIn epochID
	// evictions counts those of its collections that were asked for.
	evictions uint64
	// A rerun query or a nested one notes, for each collection that it read, the epoch that the rows came in.
	rowsEpochs map[*collection.Collection]epochID
}

// isInLaterEpoch reports whether next is of the same query as shown, and was read after coverage was given up.
func isInLaterEpoch(shown, next result) bool {
	return shown.readIn != next.readIn && shown.limit == next.limit
}

// hasSameRowsEpochs reports whether no load has replaced the rows of some collections between two results.
func hasSameRowsEpochs(collections collection.List, shown, next result) bool {
	hasOtherRows := func(c *collection.Collection) bool { return next.rowsEpochs[c] != shown.rowsEpochs[c] }
	return !slices.ContainsFunc(collections, hasOtherRows)
}

func (r result) rowCount() int {
	if r.rows == nil {
		return 0
	}
	return r.rows.count()
}

// A subscription is what the page is shown of one live query. It is the one place where a result
// is held back, and where it is compared with the last.
type subscription struct {
	id   uint64
	page *env.Page
	feed feed
	// shown is nil until the page has had a result.
	shown *result
}

func (s *subscription) last() result {
	if s.shown == nil {
		return result{}
	}
	return *s.shown
}

// publish sends the page a new result, if there is one.
func (s *subscription) publish() {
	// The rows wait for their notice, so that the tab's other queries show that commit in the same step (M1).
	if s.feed.awaitsNotice() {
		return
	}
	last := s.last()
	next, exists := s.feed.latest(last)
	if !exists {
		return
	}
	if s.holds(last, next) {
		next = s.held(last, next)
	}
	if next.complete {
		next.retried = fault.Error{}
	}
	sameState := s.shown != nil && next.resultState == last.resultState
	mayHaveChanged := s.feed.TakeChanged()
	if sameState && !mayHaveChanged {
		return
	}
	s.shown = &next
	rows, sameRows := s.difference(last, next)
	if sameState && sameRows {
		return
	}
	s.page.Emit(&page.Result{
		ID:       s.id,
		Rows:     rows,
		Columns:  next.columns,
		Complete: next.complete,
		HasMore:  next.hasMore,
		Partial:  next.partial,
		Store:    next.store,
		Seq:      next.seq,
		Error:    next.err,
		Retried:  next.retried,
	})
}

// holds reports whether readers keep a complete result while its rows are loaded again (T2).
// They do unless that fails, or rows were evicted on purpose.
func (s *subscription) holds(last, next result) bool {
	wasEvicted := next.evictions > last.evictions
	return last.worthHolding && !wasEvicted && !next.complete && next.err.Code == "" && s.feed.isReloading(last, next)
}

// isHolding reports whether the page is being kept on an earlier result.
func (s *subscription) isHolding() bool {
	next, exists := s.feed.latest(s.last())
	return exists && s.holds(s.last(), next)
}

// held returns what is shown in place of next. A held result still follows the app's writes,
// since offline the load may be long in coming.
func (s *subscription) held(last, next result) result {
	if !s.feed.hasSameServerRows(last, next) {
		last.err = fault.Error{}
		last.evictions = next.evictions
		return last
	}
	next.worthHolding = true
	next.whole = last.whole
	next.complete = last.whole
	next.readIn = last.readIn
	return next
}

// partBytes is how much JSON of a result goes to the page in one message.
const partBytes = 4 << 20

// difference writes next's rows as JSON, with a [page.Kept] for each stretch that last has too.
// If that is long, it sends the page the first parts, and returns the last.
func (s *subscription) difference(last, next result) (rows json.RawMessage, same bool) {
	var list page.List
	count := next.rowCount()
	if count == 0 {
		return list.Take(), last.rowCount() == 0
	}
	sameAtStart := addDifference(&list, next.rows, last.rows, func() {
		if list.Bytes() >= partBytes {
			s.page.Emit(&page.ResultPart{ID: s.id, Rows: list.Take()})
		}
	})
	same = sameAtStart == count && last.rowCount() == count
	return list.Take(), same
}
