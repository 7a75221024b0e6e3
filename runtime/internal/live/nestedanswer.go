package live

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/nested"
	"github.com/tabstep/tabstep/runtime/internal/collection"
)

// This file makes a nested query a [feed].

// A nestedAnswer is what a tree showed at one seq.
type nestedAnswer struct {
	result result
	top    *nested.List
	// lacking has the collections that keep the result from being complete.
	lacking collection.List
	// notWhole has those that the store had only a part of. A window names one lack at a time, so these may be more.
	notWhole collection.List
	// isTopUnfetchable is true if the top level lacks rows that no subset can be asked for.
	isTopUnfetchable bool
	// unfixed is a collection that keeps the result from being complete because no partition of it is fixed, or nil.
	unfixed *collection.Collection
}

func (q *nestedQuery) newAnswer(built nested.Result) *nestedAnswer {
	a := &nestedAnswer{top: built.Top}
	for _, w := range built.Incomplete {
		for _, lack := range w.Lacks() {
			a.noteLacking(q.reads.Named(lack.Level.Declaration.Name))
		}
		if len(w.Lacks()) == 0 {
			a.isTopUnfetchable = true
			a.noteLacking(q.reads[0])
		}
		for _, use := range w.Partitions() {
			isLacking := func(lack nested.Lack) bool { return lack.Level.Index == use.Level }
			if use.Partition == "" && (len(w.Lacks()) == 0 || slices.ContainsFunc(w.Lacks(), isLacking)) {
				a.unfixed = q.collectionOf(use)
			}
		}
	}
	complete := len(built.Incomplete) == 0
	a.result = result{
		resultState:  resultState{complete: complete, hasMore: built.HasMore},
		rows:         &nestedRows{list: built.Top},
		store:        q.store,
		seq:          q.seq,
		worthHolding: complete,
		whole:        true,
		limit:        q.plan.Top().Query.Limit,
		readIn:       epochID{store: q.store},
		rowsEpochs:   map[*collection.Collection]epochID{},
	}
	if q.spec.Count {
		a.result.rows = jsonRows{"[" + strconv.Itoa(built.Top.Count) + "]"}
	}
	for _, c := range q.reads {
		state := q.states[c]
		if !state.Whole {
			a.result.whole = false
			a.notWhole = append(a.notWhole, c)
		}
		// Epochs only grow, so their sum changes whenever one of them does.
		a.result.evictions += state.Evictions.Asked
		a.result.readIn.epoch += state.Epoch
		a.result.rowsEpochs[c] = epochID{store: q.store, epoch: state.RowsEpoch}
	}
	return a
}

func (a *nestedAnswer) noteLacking(c *collection.Collection) {
	if !slices.Contains(a.lacking, c) {
		a.lacking = append(a.lacking, c)
	}
}

// isAmidReloadSince reports whether a load has begun since shown, and has not replaced any of its rows yet.
func (a *nestedAnswer) isAmidReloadSince(shown result) bool {
	hasSameRows := a.result.evictions == shown.evictions && hasSameRowsEpochs(a.notWhole, shown, a.result)
	return !a.result.whole && isInLaterEpoch(shown, a.result) && hasSameRows
}

var errTooManyRows = fault.From(fault.New(fault.TooLarge, "a query's result has over %d rows with all that they include; give its lists a limit", nested.MaxResultRows))

func (q *nestedQuery) latest(shown result) (result, bool) {
	a := q.answer
	if a == nil || a.top.Size > nested.MaxResultRows {
		shown.err = q.err
		if a != nil {
			shown.err = errTooManyRows
		}
		return shown, shown.err.Code != ""
	}
	next := a.result
	if next.complete && shown.whole && a.isAmidReloadSince(shown) {
		// This answer needs none of the rows that are being loaded again. The next may, and must then be held (T2).
		next.whole = true
		next.readIn = shown.readIn
	}
	next.err = cmp.Or(q.err, q.fetches.failure())
	for _, c := range a.lacking {
		next.err = cmp.Or(next.err, failureOf(c, c.StoppedError()))
		next.retried = cmp.Or(next.retried, failureOf(c, c.RetriedError()))
	}
	for _, c := range q.partitions.List {
		next.err = cmp.Or(next.err, failureOf(c, c.StoppedError()))
		next.retried = cmp.Or(next.retried, failureOf(c, c.RetriedError()))
	}
	if a.unfixed != nil {
		next.partial = true
		next.err = cmp.Or(next.err, collection.NoPartitionError(a.unfixed.Declaration))
	}
	if top := q.reads[0]; a.isTopUnfetchable && top.IsOnDemand() {
		const message = "%s is on demand, so a search or a count of it has only the rows that queries have loaded, and will not become complete"
		next.partial = true
		next.err = cmp.Or(next.err, fault.From(fault.New(fault.Incomplete, message, top.Name())))
	}
	return next, true
}

// failureOf adds to a source's failure, if there is one, which of the query's collections it is about.
func failureOf(c *collection.Collection, err fault.Error) fault.Error {
	if err.Code != "" {
		err.Message = "the rows of " + c.Name() + " cannot be loaded: " + err.Message
	}
	return err
}

// TakeChanged implements [feed].
func (q *nestedQuery) TakeChanged() bool {
	changed := q.changed
	q.changed = false
	return changed
}

// awaitsNotice is false, because a reply is taken only after its notices.
func (*nestedQuery) awaitsNotice() bool { return false }

func (*nestedQuery) isReloading(shown, next result) bool { return isInLaterEpoch(shown, next) }

func (q *nestedQuery) hasSameServerRows(shown, next result) bool {
	shownRows, isList := shown.rows.(*nestedRows)
	hasWrites := !isList || !shownRows.list.Equal(q.answer.top)
	return hasSameRowsEpochs(q.answer.notWhole, shown, next) && hasWrites
}
