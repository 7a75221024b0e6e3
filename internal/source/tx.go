package source

import (
	"slices"
	"strings"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

// A Tx is a source's transaction. Readers see all of it or none, however large.
type Tx struct {
	run *Run
	// ops and seen are what has not been sent, and count is how many ops that is.
	ops   table.Batch
	count int
	seen  []string

	// claims holds what the commit will say of the collection, apart from its rows.
	claims  Claims
	replace bool
	// loading is true if even the first slice is a small one.
	loading bool
	// stage is the kind of stage that part of the transaction is in, if any.
	stage wire.Stage

	// release is not nil while the transaction has the commit turn.
	release func()
	idle    *wait.Timer
	// ended is what any further use of the transaction fails with.
	ended error
}

// Claims is what a commit says of its collection. [wire.Commit] explains each.
type Claims struct {
	Loaded, Whole, Void bool
	Confirms            uint64
}

// Begin starts a transaction. On a run that has ended, it is abandoned from the start.
func (r *Run) Begin() *Tx {
	t := &Tx{run: r, ended: r.reason}
	if t.ended == nil {
		r.open = append(r.open, t)
	}
	return t
}

// Adopt carries on with the stage that an earlier run left, from its cursor.
func (r *Run) Adopt() *Tx {
	t := r.Begin()
	t.replace, t.stage = r.Stored.Stage == wire.Replacing, r.Stored.Stage
	r.stager = t
	return t
}

// Reserved reports whether the run has the commit turn for an open transaction.
func (r *Run) Reserved() bool {
	return slices.ContainsFunc(r.open, func(t *Tx) bool { return t.release != nil })
}

// Open reports whether the transaction can still be committed.
func (t *Tx) Open() bool { return t.ended == nil }

// Replacing reports whether the transaction's rows will replace all others.
func (t *Tx) Replacing() bool { return t.replace }

// Staged reports whether part of the transaction is on disk.
func (t *Tx) Staged() bool { return t.stage != wire.NoStage }

// Reserve takes the commit turn, until the transaction is answered or abandoned.
func (t *Tx) Reserve() {
	if t.ended == nil && t.release == nil {
		t.release = t.run.Reserve()
	}
	t.touch()
}

func (t *Tx) touch() {
	if r := t.run; t.ended == nil && t.release != nil {
		t.idle.Stop()
		t.idle = r.Clock.After(r.Limits.Idle, func() {
			r.Interrupt(fault.New(fault.TurnTimeout, "the source of %s held the commit turn for %v without using it; it starts again", r.Declaration.Name, r.Limits.Idle))
		})
	}
}

// Replace makes the transaction's rows replace all others.
func (t *Tx) Replace() {
	t.replace = t.replace || t.ended == nil
	t.touch()
}

// Load is [Tx.Replace] for a source that the app does not write. An app may count on a commit that is
// not staged to keep its place among the writes, so only a load is staged sooner than other transactions.
func (t *Tx) Load() {
	t.Replace()
	t.loading = true
}

// Claim adds to what the commit will say of the collection.
func (t *Tx) Claim(c Claims) {
	t.claims = Claims{t.claims.Loaded || c.Loaded, t.claims.Whole || c.Whole, t.claims.Void || c.Void, max(t.claims.Confirms, c.Confirms)}
}

// Vouch has the transaction confirm the writes of [Run.Vouch].
func (t *Tx) Vouch() {
	t.Claim(Claims{Confirms: t.run.Vouch})
	t.run.Vouch = 0
}

// Reflects records a server transaction, or a snapshot, whose changes the transaction has.
func (t *Tx) Reflects(seen string) {
	if n := len(t.seen); n == 0 || t.seen[n-1] != seen {
		t.seen = append(t.seen, strings.Clone(seen))
	}
}

// Add adds an op that has passed [table.Declaration.Check].
func (t *Tx) Add(op table.Op) {
	if t.ended == nil && op.Verb == table.Upsert {
		t.run.Saw(op.Row)
	}
	t.AddBatch(table.Batch(nil).Append(op), 1)
}

// AddBatch adds so many checked ops, which the transaction now owns.
func (t *Tx) AddBatch(ops table.Batch, count int) {
	if t.ended != nil {
		return
	}
	t.touch()
	// Spilling first spares a transaction of exactly one slice the stage.
	if t.Full() {
		t.spill("")
	}
	if t.count += count; len(t.ops) == 0 {
		t.ops = ops
	} else {
		t.ops = append(t.ops, ops...)
	}
}

// Full reports whether the transaction holds as much as it should in memory.
func (t *Tx) Full() bool {
	held := Size{Ops: t.count, Bytes: len(t.ops)}
	if t.loading || t.stage == wire.Replacing {
		return held.Reaches(t.run.Limits.ReplacingSlice)
	}
	return held.Reaches(t.run.Limits.Slice)
}

// Checkpoint puts the transaction so far in the stage, for another run to carry on
// from cursor. A slice that is sent for lack of room has no cursor, so a source that
// wants its stage adopted makes a checkpoint whenever the transaction is full.
func (t *Tx) Checkpoint(cursor string) {
	if t.ended == nil {
		t.spill(cursor)
	}
}

// spill sends the ops as a slice. A collection has one stage, so if another
// transaction is using it, this one stays in memory.
func (t *Tx) spill(cursor string) {
	if t.run.stager != nil && t.run.stager != t {
		return
	}
	m := &wire.Commit{Step: wire.Slice, Ops: t.ops, Replace: t.replace, Cursor: cursor, Seen: t.seen}
	if !t.Staged() {
		m.Step = wire.FirstSlice
		t.stage = m.Stage()
	}
	t.run.stager, t.ops, t.count, t.seen = t, nil, 0, nil
	t.run.send(m, nil)
}

// Commit stores the transaction together with cursor, which if empty stays as it
// is. The store's answer releases the turn, whatever it is (T5).
func (t *Tx) Commit(cursor string, done func(error)) {
	r := t.run
	if t.ended != nil {
		done(t.ended)
		return
	}
	step := wire.Direct
	if t.Staged() {
		step = wire.Publish
	}
	if t.stage == wire.Replacing {
		// With the key's there is one more, which is left to the step that publishes.
		for range r.Declaration.Indexes {
			r.send(&wire.Commit{Step: wire.Index}, nil)
		}
	}
	m := &wire.Commit{Step: step, Ops: t.ops, Replace: t.replace, Cursor: cursor, Seen: t.seen, Confirms: t.claims.Confirms}
	if r.ready {
		t.Claim(Claims{Loaded: true, Whole: r.Subsets == nil})
	}
	if m.Loaded, m.Whole, m.Void = t.claims.Loaded, t.claims.Whole, t.claims.Void; m.Loaded {
		m.At = r.Clock.Now().Milliseconds()
	}
	if t.replace {
		r.replaced, r.replacements = true, r.replacements+1
	}
	t.end(fault.New(fault.Aborted, "this transaction has been committed already; begin another"))
	r.send(m, func(_ *wire.Reply, err error) {
		if t.releaseTurn(); t.replace {
			r.replacements--
		}
		if err != nil {
			// The first failure in a chain is the cause of the rest.
			err = r.broken
		}
		done(err)
	})
}

// CommitInTurn is [Tx.Commit] for a source that gathers its transaction without the commit turn.
// It holds the turn from now until the store answers or the run ends, whichever comes first.
func (t *Tx) CommitInTurn(cursor string, done func(error)) {
	r := t.run
	if t.ended == nil {
		t.release = r.ReserveForCommit()
		r.inTurn = append(r.inTurn, t)
	}
	t.Commit(cursor, func(err error) {
		r.inTurn = slices.DeleteFunc(slices.Clone(r.inTurn), func(other *Tx) bool { return other == t })
		done(err)
	})
}

// Abandon discards the transaction.
func (t *Tx) Abandon() {
	t.abandon(fault.New(fault.Aborted, "this transaction was abandoned; begin another"))
}

func (t *Tx) abandon(reason error) {
	if t.ended == nil {
		t.end(reason)
		t.releaseTurn()
	}
}

func (t *Tx) end(reason error) {
	r := t.run
	t.ended, t.ops = reason, nil
	t.idle.Stop()
	r.open = slices.DeleteFunc(r.open, func(other *Tx) bool { return other == t })
	if r.stager == t {
		r.stager = nil
	}
}

func (t *Tx) releaseTurn() {
	if release := t.release; release != nil {
		t.release = nil
		release()
	}
}
