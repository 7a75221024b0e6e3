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
	// OnDemand is that of the [Definition], if the source has one.
	OnDemand bool
	// Partition has the values of the partition that the run is for, or is nil. PartitionParams is what the app gives for it.
	Partition       table.Row
	PartitionParams map[string]string
	Limits          Limits
	Clock           *wait.Clock
	Waits           *wait.Set
	// Send calls the store. Requests take effect in the order of the calls.
	Send func(wire.SourceRequest, func(*wire.Reply, error))
	// Reserve takes the commit turn. ReserveForCommit takes it for a commit that is being sent.
	Reserve, ReserveForCommit func() (release func())
	// OnRow is shown each whole row that a transaction is given.
	OnRow func(table.Row)
	// Status is the collection's, which the run keeps up to date.
	Status *wire.Status
	// Reset resets the collection, which ends the run.
	Reset func()
	// OnSubsetsStopped gives up the demands that are being served.
	OnSubsetsStopped func()
	// OnInterrupted asks for a new run, because this one can commit no more.
	OnInterrupted func(error)
}

// A Run is one life of a source: from what was stored when it began, until it stops
// or one of its commits fails. Its commits form a chain, each built on the one
// before, so none can land after a failed one and move the cursor past lost rows.
type Run struct {
	Env
	// ID names the run as a writer. Stored is the state that it began from.
	ID     string
	Stored wire.State
	// FetchSubset is nil unless the source is on demand.
	FetchSubset SubsetFetcher
	// ConfirmThrough is 0, unless the run was started to confirm writes whose echo has not come. Then it numbers
	// the last of them. The source confirms them once it is in step, and sets this to 0.
	ConfirmThrough uint64
	// WasForbidden is set by a source that fails because its server forbids this user the rows, and WasRefused if it serves them to nobody.
	WasForbidden, WasRefused bool

	source Source
	// revision is the revision that the collection will have once all that was sent lands.
	revision wire.Revision
	// open holds the transactions that have not been committed or abandoned, and
	// stageUser is the one among them that is using the collection's stage.
	open      []*Tx
	stageUser *Tx
	// inTurn holds those that [Tx.CommitInTurn] has sent, until they are answered.
	inTurn []*Tx
	// unanswered counts the commits sent, and backlog their bytes.
	unanswered, backlog int
	// ready is true once the source has said that its first load is over.
	ready bool
	// replaced is true once it has committed a replacement. replacements counts those unanswered.
	replaced     bool
	replacements int
	// endReason is why the run ended. Once it is not nil, open is empty for good (T7).
	endReason error
	// firstFailure is the first failure of a commit.
	firstFailure error
}

// NewRun returns a run that has not started.
func NewRun(env Env, id string, stored wire.State) *Run {
	return &Run{Env: env, ID: id, Stored: stored, revision: stored.Revision}
}

// Start gives the run to its source.
func (r *Run) Start(source Source) {
	r.source = source
	source.Start(r)
}

// EndReason returns why the run ended, or nil.
func (r *Run) EndReason() error { return r.endReason }

// bringsAllRows is false of a source that is on demand.
func (r *Run) bringsAllRows() bool { return !r.OnDemand && r.FetchSubset == nil }

// Drained reports whether every commit has been answered.
func (r *Run) Drained() bool { return r.unanswered == 0 }

// Unanswered returns how many commits are on their way.
func (r *Run) Unanswered() int { return r.unanswered }

// IsAt reports whether nothing has been committed since a revision.
func (r *Run) IsAt(revision wire.Revision) bool { return r.revision == revision }

// Replacing reports whether a replacement is open, or on its way to readers.
func (r *Run) Replacing() bool {
	return r.replacements > 0 || slices.ContainsFunc(r.open, (*Tx).Replacing)
}

// Backlog returns how many bytes of ops are on their way to the store.
func (r *Run) Backlog() int { return r.backlog }

// End stops the source and abandons its open transactions. Every way of stopping
// comes through here (T7, T8). Commits that were sent still get their answers.
func (r *Run) End(reason error) {
	if r.endReason != nil {
		return
	}
	r.endReason = reason
	r.StopSubsets()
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
	if r.firstFailure == nil {
		r.firstFailure = reason
		r.End(reason)
		r.OnInterrupted(reason)
	}
}

// commitFailed ends the run and asks for another, except after a schema mismatch, which a new run would only
// meet again.
func (r *Run) commitFailed(err error) {
	if r.firstFailure == nil && fault.Is(err, fault.SchemaMismatch) {
		r.firstFailure = err
		r.Fail(err)
		return
	}
	r.Interrupt(err)
}

// send chains a request to the one before it, and hands it to the store.
func (r *Run) send(m wire.SourceRequest, done func(*wire.Reply, error)) {
	*m.Header() = wire.SourceHeader{Target: r.Stored.Target, Generation: r.Stored.Generation, BuiltOn: r.revision, Writer: r.ID}
	if commit, isCommit := m.(*wire.Commit); isCommit {
		commit.KeepStage = r.stageUser != nil
	}
	bytes := len(m.Contents().Ops)
	r.revision = wire.Revision{Count: r.revision.Count + 1, Writer: r.ID}
	r.unanswered++
	r.backlog += bytes
	r.Send(m, func(reply *wire.Reply, err error) {
		r.unanswered--
		r.backlog -= bytes
		if err != nil {
			r.commitFailed(err)
		}
		if done != nil {
			done(reply, err)
		}
	})
}

// ServeSubsets makes the source one that fetches subsets. Without a cursor it cannot
// know what changed since the stored rows were fetched, so their coverage is invalidated.
func (r *Run) ServeSubsets(subsets SubsetFetcher) {
	if r.endReason != nil {
		return
	}
	r.FetchSubset = subsets
	hasRows := r.Stored.Seq > 0 && !r.Stored.Obsolete
	if r.Stored.Cursor == "" && hasRows && r.IsAt(r.Stored.Revision) {
		r.send(&wire.Commit{Changes: wire.Changes{Invalidate: true}}, nil)
	}
}

// StopSubsets undoes [Run.ServeSubsets]. Demands wait, and come again if it is called anew.
func (r *Run) StopSubsets() {
	r.FetchSubset = nil
	r.OnSubsetsStopped()
}

// Touch commits nothing, and so ends the run if the store is no longer as the run left it.
func (r *Run) Touch() { r.send(&wire.Commit{}, nil) }

// AddCoverage records coverage that was gained in an epoch, behind the commits that
// brought its rows.
func (r *Run) AddCoverage(c query.Coverage, epoch uint64, done func(*wire.Reply, error)) {
	r.send(&wire.Commit{Coverage: c.Encode(r.Declaration), Epoch: epoch}, done)
}
