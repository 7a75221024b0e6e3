package live

import (
	"cmp"
	"slices"
	"time"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/hydration"
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// A rerunQuery is a live query that no window can keep current: SQL, a search or a count. The
// store runs it again after its collections change, once for all changes that came meanwhile.
type rerunQuery struct {
	env          *env.Env
	collections  collection.List
	subscription *subscription
	// One of sql and selection is nil. query goes with the selection.
	sql       *wire.SQL
	selection *wire.Select
	query     query.Query

	// reads has the collections that it depends on, once it is planned.
	reads   collection.List
	planned bool
	// sources is empty unless the query is a selection of a collection that has partitions.
	sources collection.Sources
	// current is true if the present store has run the query as it now is, and seq is when.
	current bool
	seq     uint64
	// answer is that of the last run that succeeded, and err is why a later one failed.
	answer *answer
	err    fault.Error
	// changed is true if the subscription has yet to look at the answer.
	changed bool

	// The query waits for one of these at a time.
	atGates *hydration.Joint
	call    *coordinator.Call
	pause   *wait.Timer
	// failures counts the runs in a row that have failed.
	failures int
}

// An answer is what one run found.
type answer struct {
	result result
	// newestCommit is the seq of the last commit to any collection that the run read.
	newestCommit uint64
	// lacking has the collections that keep the result from being complete.
	lacking collection.List
}

// Close ends the query.
func (q *rerunQuery) Close() {
	q.unload()
	q.sources.Release()
}

// unload has the query run again as soon as it may.
func (q *rerunQuery) unload() {
	q.atGates.Leave()
	q.call.Cancel()
	q.pause.Stop()
	q.current = false
}

func (q *rerunQuery) setLimit(limit int) {
	q.query.Limit = limit
	q.unload()
}

func (q *rerunQuery) retry() {
	if q.err.Code != "" && !q.call.Waiting() {
		q.unload()
	}
}

func (q *rerunQuery) isStale() bool {
	return !q.current || slices.ContainsFunc(q.reads, func(c *collection.Collection) bool { return c.ChangedAt > q.seq })
}

// update starts a stale query's next step: its plan, or a run.
func (q *rerunQuery) update() {
	if !q.isStale() || !q.env.Declared {
		return
	}
	if q.call.Waiting() || q.pause.Pending() || q.atGates.Waiting() {
		return
	}
	if !q.planned {
		request := *q.sql
		request.Plan = true
		q.call = q.env.Link.Call(&request, q.onPlan)
		return
	}
	// The outbox has no source, so its gate only waits for a store.
	gates := []*hydration.Gate{q.collections.Outbox().Gate}
	for _, c := range q.reads {
		gates = append(gates, c.Gate)
	}
	q.atGates = hydration.AdmitAll(gates, q.run)
}

func (q *rerunQuery) onPlan(reply *wire.Reply, err error) {
	if err != nil {
		q.onFailure(reply, err)
		return
	}
	q.planned = true
	q.sql.Targets = nil
	for _, name := range reply.Result.Reads {
		c := q.collections.Named(name)
		q.reads = append(q.reads, c)
		q.sql.Targets = append(q.sql.Targets, c.Target)
	}
}

// run is the query's hydration, and takes a pass from the gates (T1).
func (q *rerunQuery) run(pass hydration.Pass) {
	pass.Check()
	q.call = q.env.Link.Call(q.request(), func(reply *wire.Reply, err error) {
		if err != nil {
			q.onFailure(reply, err)
			return
		}
		q.current, q.seq = true, reply.Seq
		q.err = fault.Error{}
		q.failures = 0
		q.answer = q.readAnswer(reply)
		q.changed = true
		q.coolDown(time.Duration(reply.Result.Cooldown))
	})
}

func (q *rerunQuery) request() wire.Body {
	// A query that is not current has been asked something new, and a user is waiting.
	isRefresh := q.current
	if q.sql != nil {
		q.sql.Refresh = isRefresh
		return q.sql
	}
	// One row past the limit shows whether there are more.
	withExtraRow := q.query
	if withExtraRow.Limit != query.NoLimit {
		withExtraRow.Limit++
	}
	q.selection.Refresh = isRefresh
	q.selection.Query = withExtraRow.Encode(q.reads[0].Declaration)
	return q.selection
}

func (q *rerunQuery) readAnswer(reply *wire.Reply) *answer {
	found := jsonRows(reply.Result.Rows)
	next := result{columns: reply.Result.Columns, store: reply.Store, seq: reply.Seq, rowsEpochs: map[*collection.Collection]epochID{}}
	if limit := q.query.Limit; limit != query.NoLimit && len(found) > limit {
		found = found[:limit]
		next.hasMore = true
	}
	next.rows = query.AsShown(q.query, found)
	a := &answer{}
	for _, state := range reply.States {
		c := q.reads.Named(state.Collection)
		if c == nil {
			continue
		}
		next.evictions += state.Evictions.Asked
		a.newestCommit = max(a.newestCommit, state.Seq)
		next.rowsEpochs[c] = epochID{store: reply.Store, epoch: state.RowsEpoch}
		if !reply.Result.Whole && !state.Whole {
			a.lacking = append(a.lacking, c)
		}
	}
	next.complete = len(a.lacking) == 0
	next.whole = next.complete
	next.worthHolding = next.complete
	a.result = next
	return a
}

func (q *rerunQuery) coolDown(delay time.Duration) {
	if delay >= time.Millisecond {
		q.pause = q.env.Clock.Pause(delay)
	}
}

// onFailure waits for other rows if the statement is at fault, and otherwise only for a pause.
func (q *rerunQuery) onFailure(reply *wire.Reply, err error) {
	if reply == nil {
		// The store is lost, or the database closed.
		return
	}
	q.err = fault.From(err)
	q.failures++
	switch q.err.Code {
	case fault.TooSlow, fault.TooLarge:
		q.current, q.seq = true, reply.Seq
		q.coolDown(restAfterRefusal(reply, q.failures))
	case fault.InvalidQuery, fault.InvalidValue, fault.Outdated:
		q.current, q.seq = true, reply.Seq
		q.coolDown(time.Duration(reply.Result.Cooldown))
	default:
		q.coolDown(q.env.Clock.Backoff(q.failures, 200*time.Millisecond, 10*time.Second))
	}
}

// isBehind reports whether the query has yet to show a commit to one of its collections.
func (q *rerunQuery) isBehind(seq uint64) bool {
	if q.err.Code != "" {
		return false
	}
	ranBefore := !q.current || q.seq < seq
	needsRun := q.isStale() && ranBefore
	return needsRun || q.awaitsNotice()
}

func (q *rerunQuery) latest(result) (result, bool) {
	if q.answer == nil {
		return result{resultState: resultState{err: q.err}}, q.err.Code != ""
	}
	next := q.answer.result
	next.err = cmp.Or(q.err, q.sources.StoppedError(next.complete))
	next.retried = q.sources.RetriedError()
	for _, c := range q.answer.lacking {
		// SQL names no partitions, so no load completes it.
		next.partial = next.partial || c.IsOnDemand() || q.sources.FixesNoPartition || q.sql != nil && c.Declaration.IsPartitioned()
		if q.sources.FixesNoPartition {
			next.err = cmp.Or(next.err, collection.NoPartitionError(c.Declaration))
		}
		next.err = cmp.Or(next.err, c.StoppedError())
		next.retried = cmp.Or(next.retried, c.RetriedError())
	}
	return next, true
}

// TakeChanged implements [feed].
func (q *rerunQuery) TakeChanged() bool {
	changed := q.changed
	q.changed = false
	return changed
}

func (q *rerunQuery) awaitsNotice() bool {
	link := q.env.Link
	return q.answer != nil && q.answer.result.store == link.StoreName() && q.answer.newestCommit > link.Seq()
}

// isReloading is true unless a collection is on demand, so that no load will complete the result.
func (*rerunQuery) isReloading(_, next result) bool { return !next.partial }

func (q *rerunQuery) hasSameServerRows(shown, next result) bool {
	return hasSameRowsEpochs(q.answer.lacking, shown, next)
}
