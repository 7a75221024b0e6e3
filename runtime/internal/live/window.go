package live

import (
	"cmp"
	"math"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// A WindowQuery is a live query whose rows a [query.Window] holds.
type WindowQuery struct {
	env        *env.Env
	collection *collection.Collection
	windows    *Windows
	window     *query.Window
	sources    collection.Sources
	demands    demandSet
	// subscription is nil for a query that is the runtime's own.
	subscription *subscription

	// readID names the hydration whose reply the window is waiting for, or is 0.
	readID uint64
	// readErr is why the last hydration failed.
	readErr error
	// tooLarge keeps the window from being read again, until its limit is set or the app retries.
	tooLarge bool
	// newestCommit is the seq of the collection's last commit that the last hydration saw.
	newestCommit uint64
	// readIn is the epoch that the window was last read in, and rowsEpoch the one that its rows came in.
	readIn, rowsEpoch epochID
	// evictions counts those that had been asked for by then.
	evictions uint64
	// rowsChangedSinceRead is true if a notice has brought rows. Only the app's writes change obsolete ones.
	rowsChangedSinceRead bool

	// changed is true if the window may differ from what was last taken of it.
	changed bool
	// shownThrough is the seq up to which commits have had their effect on what the page is shown.
	shownThrough uint64
}

// Rows returns the query's rows, or false while they are being read.
func (q *WindowQuery) Rows() ([]table.ShownRow, bool) {
	if !q.window.Ready() {
		return nil, false
	}
	rows, _, _ := q.window.Result()
	return rows, true
}

// IsTooLarge reports whether the store has refused to read so many rows.
func (q *WindowQuery) IsTooLarge() bool { return q.tooLarge }

// TakeChanged reports whether the rows may have changed since it was last called.
func (q *WindowQuery) TakeChanged() bool {
	changed := q.changed
	q.changed = false
	return changed
}

// Close ends the query.
func (q *WindowQuery) Close() {
	q.shownThrough = math.MaxUint64
	q.unload()
	q.demands.each((*demand).cancel)
	q.sources.Release()
	q.windows.remove(q)
}

func (q *WindowQuery) setLimit(limit int) {
	q.window.SetLimit(limit)
	q.demands.each((*demand).retry)
	q.changed = true
	q.tooLarge = false
	if q.window.Ready() && fault.Is(q.readErr, fault.TooLarge) {
		q.readErr = nil
	}
}

func (q *WindowQuery) needsRead() bool { return !q.tooLarge && q.window.NeedsRead() }

func (q *WindowQuery) isComplete() bool {
	_, complete, _ := q.window.Result()
	return complete
}

// updateDemand makes or cancels the demand, as the window needs.
func (q *WindowQuery) updateDemand() {
	q.demands.each((*demand).followOwner)
	switch {
	case !q.window.Ready():
	case q.isComplete():
		q.demands.each((*demand).cancel)
		q.demands.each((*demand).forgetFailures)
	default:
		q.demands.sendIfDue()
	}
}

// followRow has a query for a key alone sync the partition that its row is in.
func (q *WindowQuery) followRow() {
	d := q.collection.Declaration
	if !q.sources.FixesNoPartition || !q.window.Ready() || q.window.Query().Key(d) == nil {
		return
	}
	var name string
	if rows, _, _ := q.window.Result(); len(rows) > 0 {
		name = d.PartitionOf(rows[0].Row)
	}
	if len(q.sources.List) > 0 && q.sources.List[0].Target.Partition != name {
		q.sources.Release()
	}
	if len(q.sources.List) == 0 && name != "" {
		q.sources.List = collection.List{q.collection.UsePartition(name)}
	}
}

// onDemandArrived has the window read again if it still lacks coverage, which the store can know of
// though no notice showed it. Were the query to demand again without looking, the owner would go
// on answering that all is there.
func (q *WindowQuery) onDemandArrived() {
	if q.window.Ready() && !q.isComplete() {
		q.unload()
	}
}

// unload has the window read again. The reply to a read that is under way will be ignored.
func (q *WindowQuery) unload() {
	q.window.Unload()
	q.readID = 0
}

func (q *WindowQuery) loseStore() {
	q.shownThrough = 0
	q.newestCommit = 0
	q.tooLarge = false
	q.unload()
	q.demands.each((*demand).cancel)
}

// endRead takes the answer to a hydration, in which this query was number i.
func (q *WindowQuery) endRead(reading collection.Reading, i int, err error) {
	if err == nil && reading.TooLarge[i] != nil {
		err = reading.TooLarge[i]
		q.tooLarge = true
	}
	q.readID = 0
	q.readErr = err
	q.changed = true
	if err != nil {
		q.window.CancelRead()
		return
	}
	hasNewRows := q.window.EndRead(reading.Pieces[i])
	if !hasNewRows {
		return
	}
	q.readIn = epochID{store: reading.Position.Store, epoch: reading.State.Epoch}
	q.rowsEpoch = epochID{store: reading.Position.Store, epoch: reading.State.RowsEpoch}
	q.evictions = reading.State.Evictions.Asked
	q.rowsChangedSinceRead = false
	q.newestCommit = reading.State.Seq
}

func (q *WindowQuery) apply(delta query.Delta) {
	q.window.Apply(delta)
	q.changed = true
	if len(delta.Ops) > 0 {
		q.rowsChangedSinceRead = true
	}
	if q.mayHaveOtherCoverage(delta) {
		q.unload()
	}
}

// mayHaveOtherCoverage reports whether a commit may have done what only the store can work out, from the coverage of single partitions.
func (q *WindowQuery) mayHaveOtherCoverage(delta query.Delta) bool {
	if !q.collection.Declaration.IsPartitioned() || !q.window.Ready() || q.window.Seq() > delta.Seq {
		return false
	}
	rows, complete, _ := q.window.Result()
	if q.sources.FixesNoPartition {
		// A query for one key is complete while its row is in a partition that has been loaded.
		hasLostItsRow := complete && len(rows) == 0 && slices.ContainsFunc(delta.Ops, func(op table.Op) bool { return op.Verb == table.Delete })
		return hasLostItsRow || !complete && len(rows) > 0 && q.window.Query().Key(q.collection.Declaration) != nil
	}
	return !complete && len(delta.Covered) > 0
}

func (q *WindowQuery) publish() {
	if q.subscription == nil {
		return
	}
	if q.window.Ready() && !q.awaitsNotice() {
		q.shownThrough = q.window.Seq()
		// The commits since then were to other collections.
		if heard := q.env.Link.Seq(); q.collection.HasReached(heard) {
			q.shownThrough = max(q.shownThrough, heard)
		}
	}
	q.subscription.publish()
}

// hasYetToShow reports whether the page has yet to be shown the commit at seq. That goes for a
// first load too: the page may have a result from a runtime that crashed.
func (q *WindowQuery) hasYetToShow(seq uint64) bool {
	return q.subscription != nil && q.readErr == nil && q.shownThrough < seq
}

// isBehind reports whether the query has yet to show the notices that it has been given.
func (q *WindowQuery) isBehind() bool {
	if q.readErr != nil {
		return false
	}
	isHeld := q.subscription != nil && q.subscription.isHolding()
	return !q.window.Ready() || isHeld || q.awaitsNotice()
}

// latest gives the shown rows again if a read has failed. While the window only waits for
// rows, it has no result, and readers keep those that they have (T2).
func (q *WindowQuery) latest(shown result) (result, bool) {
	next := shown
	if q.window.Ready() {
		next = q.windowResult()
	} else if q.readErr == nil {
		return result{}, false
	}
	next.err = q.failure(next.complete)
	next.retried = q.sources.RetriedError()
	next.partial = q.sources.FixesNoPartition && !next.complete
	return next, true
}

func (q *WindowQuery) windowResult() result {
	rows, complete, hasMore := q.window.Result()
	asked := q.window.Query()
	return result{
		resultState:  resultState{complete: complete, hasMore: hasMore},
		rows:         sortedRows{declaration: q.collection.Declaration, order: asked.ShownOrder(), rows: query.AsShown(asked, rows)},
		store:        q.readIn.store,
		seq:          q.window.Seq(),
		worthHolding: complete,
		whole:        q.window.Whole(),
		limit:        asked.Limit,
		readIn:       q.readIn,
		evictions:    q.evictions,
	}
}

// failure returns why the query cannot be completed, if there is a reason.
func (q *WindowQuery) failure(complete bool) fault.Error {
	switch {
	case q.readErr != nil:
		return fault.From(q.readErr)
	case complete:
		return q.sources.StoppedError(true)
	case q.sources.FixesNoPartition:
		return collection.NoPartitionError(q.collection.Declaration)
	}
	return cmp.Or(q.sources.StoppedError(false), q.demands.failure())
}

func (q *WindowQuery) awaitsNotice() bool { return q.newestCommit > q.env.Link.Seq() }

func (*WindowQuery) isReloading(shown, next result) bool { return isInLaterEpoch(shown, next) }

func (q *WindowQuery) hasSameServerRows(shown, next result) bool {
	// A group's rows are replaced together, so its obsolete ones are those that go with the other collections'.
	if q.collection.IsInGroup() && shown.store == next.store && q.rowsEpoch.epoch > 0 {
		return true
	}
	hasWrites := q.rowsChangedSinceRead || shown.rows.(sortedRows).hasPending() || next.rows.(sortedRows).hasPending()
	return shown.readIn == q.rowsEpoch && hasWrites
}
