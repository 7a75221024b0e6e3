// Package source owns what a source is, and its transactions: how they are sliced,
// chained to one another and ended. It knows no protocol, and reaches the store
// and the commit turn only through its [Env].
package source

import (
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

// A Source brings one collection's rows from a server. Each value serves one [Run].
type Source interface {
	Start(*Run)
	// Stop is called once, when the run ends for any reason.
	Stop(reason error)
}

// A Subsetter commits the rows that a query asks for, and then calls done with the query
// that it fetched, which may be a wider one. If it is cancelled first, it never does.
type Subsetter func(subset query.Query, done func(fetched query.Query, err error)) (cancel func())

// Limits bounds a transaction.
type Limits struct {
	// Past Slice, a transaction goes to disk in slices. Those of a replacement are smaller, since the
	// store turns them into rows as they come, and a write waits for the one under way.
	Slice, ReplacingSlice Size
	// ReadBytes is how much of a response is read in one step of the tab.
	ReadBytes int
	// Idle is how long a reservation may sit untouched (T9).
	Idle time.Duration
	// HeadStart is how long a progressive load may wait for its first subset, whose rows would
	// otherwise queue behind its own on the network and in the store.
	HeadStart time.Duration
	// PollSpacing is what each source that polls adds to the pause between the polls of an idle one.
	PollSpacing time.Duration
}

// DefaultLimits is what the browser's runtime uses.
var DefaultLimits = Limits{
	Slice:          Size{Ops: 4000, Bytes: 1 << 20},
	ReplacingSlice: Size{Ops: 400, Bytes: 128 << 10},
	ReadBytes:      64 << 10,
	Idle:           30 * time.Second,
	HeadStart:      1500 * time.Millisecond,
	PollSpacing:    500 * time.Millisecond,
}

// A Size measures some ops.
type Size struct{ Ops, Bytes int }

// Reaches reports whether s has as many ops as the limit, or as many bytes.
func (s Size) Reaches(limit Size) bool { return s.Ops >= limit.Ops || s.Bytes >= limit.Bytes }

// Env is what a run has of its tab.
type Env struct {
	Declaration *table.Declaration
	Limits      Limits
	Clock       *wait.Clock
	Waits       *wait.Set
	// Send calls the store. Its commits are judged in the order of the calls.
	Send func(*wire.Commit, func(*wire.Reply, error))
	// Reserve takes the commit turn. ReserveForCommit takes it for a commit that is being sent.
	Reserve, ReserveForCommit func() (release func())
	// Saw is shown each whole row that a transaction is given.
	Saw func(table.Row)
	// Status is the collection's, which the run keeps up to date.
	Status *wire.Status
	// Reset resets the collection, which ends the run.
	Reset func()
	// StopServing gives up the demands that are being served.
	StopServing func()
	// Interrupted asks for a new run, because this one can commit no more.
	Interrupted func(error)
}

// A Run is one life of a source: from what was stored when it began, until it stops
// or one of its commits fails. Its commits form a chain, each built on the one
// before, so none can land after a failed one and move the cursor past lost rows.
type Run struct {
	Env
	// ID names the run as a writer. Stored is the state that it began from.
	ID     string
	Stored wire.State
	// Subsets is nil unless the source is on demand.
	Subsets Subsetter
	// Vouch numbers the last of the writes that the server had when the run began. The
	// source confirms them once it is in step, and then this is 0.
	Vouch uint64

	source Source
	// base is the revision that the collection will have once all that was sent lands.
	base wire.Revision
	// open holds the transactions that have not been committed or abandoned, and
	// stager is the one among them that is using the collection's stage.
	open   []*Tx
	stager *Tx
	// inTurn holds those that [Tx.CommitInTurn] has sent, until they are answered.
	inTurn []*Tx
	// unanswered counts the commits sent, and backlog their bytes.
	unanswered, backlog int
	// ready is true once the source has said that its first load is over.
	ready bool
	// replaced is true once it has committed a replacement. replacements counts those unanswered.
	replaced     bool
	replacements int
	// reason is why the run ended. Once it is not nil, open is empty for good (T7).
	reason error
	// broken is the first failure of a commit.
	broken error
}

// NewRun returns a run that has not started.
func NewRun(env Env, id string, stored wire.State) *Run {
	return &Run{Env: env, ID: id, Stored: stored, base: stored.Revision}
}

// Start gives the run to its source.
func (r *Run) Start(source Source) {
	r.source = source
	source.Start(r)
}

// Reason returns why the run ended, or nil.
func (r *Run) Reason() error { return r.reason }

// Drained reports whether every commit has been answered.
func (r *Run) Drained() bool { return r.unanswered == 0 }

// Unanswered returns how many commits are on their way.
func (r *Run) Unanswered() int { return r.unanswered }

// At reports whether nothing has been committed since a revision.
func (r *Run) At(revision wire.Revision) bool { return r.base == revision }

// Replacing reports whether a replacement is open, or on its way to readers.
func (r *Run) Replacing() bool {
	return r.replacements > 0 || slices.ContainsFunc(r.open, (*Tx).Replacing)
}

// Backlog returns how many bytes of ops are on their way to the store.
func (r *Run) Backlog() int { return r.backlog }

// End stops the source and abandons its open transactions. Every way of stopping
// comes through here (T7, T8). Commits that were sent still get their answers.
func (r *Run) End(reason error) {
	if r.reason != nil {
		return
	}
	r.reason = reason
	r.NoSubsets()
	r.source.Stop(reason)
	for len(r.open) > 0 {
		r.open[0].abandon(reason)
	}
	for _, t := range r.inTurn {
		t.releaseTurn()
	}
}

// Interrupt ends the run, and asks for another.
func (r *Run) Interrupt(reason error) {
	if r.broken == nil {
		r.broken = reason
		r.End(reason)
		r.Interrupted(reason)
	}
}

// commitFailed ends the run. Another would meet rows that do not fit their declaration again.
func (r *Run) commitFailed(err error) {
	if r.broken == nil && fault.Is(err, fault.SchemaMismatch) {
		r.broken = err
		r.Fail(err)
		return
	}
	r.Interrupt(err)
}

func (r *Run) send(m *wire.Commit, done func(*wire.Reply, error)) {
	m.Target, m.Generation, m.Base, m.Writer = r.Stored.Target, r.Stored.Generation, r.base, r.ID
	m.KeepStage = r.stager != nil
	r.base = wire.Revision{Count: r.base.Count + 1, Writer: r.ID}
	r.unanswered++
	r.backlog += len(m.Ops)
	r.Send(m, func(reply *wire.Reply, err error) {
		r.unanswered--
		r.backlog -= len(m.Ops)
		if err != nil {
			r.commitFailed(err)
		}
		if done != nil {
			done(reply, err)
		}
	})
}

// OnDemand makes the source one that fetches subsets. Without a cursor it cannot
// know what changed since the stored rows were fetched, so their coverage is void.
func (r *Run) OnDemand(subsets Subsetter) {
	if r.reason != nil {
		return
	}
	if r.Subsets = subsets; r.Stored.Cursor == "" && r.Stored.Seq > 0 && !r.Stored.Obsolete && r.base == r.Stored.Revision {
		r.send(&wire.Commit{Void: true}, nil)
	}
}

// NoSubsets undoes [Run.OnDemand]. Demands wait, and come again if it is called anew.
func (r *Run) NoSubsets() {
	r.Subsets = nil
	r.StopServing()
}

// Cover records coverage that was gained in an epoch, behind the commits that
// brought its rows.
func (r *Run) Cover(c query.Coverage, epoch uint64, done func(*wire.Reply, error)) {
	r.send(&wire.Commit{Cover: c.Encode(r.Declaration), Epoch: epoch}, done)
}
