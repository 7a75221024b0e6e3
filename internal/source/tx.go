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
	// ops and txids are what has not been sent, and count is how many ops that is.
	ops   table.Batch
	count int
	txids []string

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

// Claims is what a commit says of its collection. [wire.Changes] explains each.
type Claims struct {
	Loaded, Whole, Invalidate, FollowsAll bool
	ConfirmThrough, LSN, SubsetLSN        uint64
}

// Begin starts a transaction. On a run that has ended, it is abandoned from the start.
func (r *Run) Begin() *Tx {
	tx := &Tx{run: r, ended: r.endReason}
	if tx.ended == nil {
		r.open = append(r.open, tx)
	}
	return tx
}

// AdoptStage carries on with the stage that an earlier run left, from its cursor.
func (r *Run) AdoptStage() *Tx {
	tx := r.Begin()
	tx.replace, tx.stage = r.Stored.Stage == wire.Replacing, r.Stored.Stage
	r.stageUser = tx
	return tx
}

// Reserved reports whether the run has the commit turn for an open transaction.
func (r *Run) Reserved() bool {
	return slices.ContainsFunc(r.open, func(tx *Tx) bool { return tx.release != nil })
}

// Open reports whether the transaction can still be committed.
func (tx *Tx) Open() bool { return tx.ended == nil }

// Replacing reports whether the transaction's rows will replace all others.
func (tx *Tx) Replacing() bool { return tx.replace }

// Staged reports whether part of the transaction is on disk.
func (tx *Tx) Staged() bool { return tx.stage != wire.NoStage }

// Reserve takes the commit turn, until the transaction is answered or abandoned.
func (tx *Tx) Reserve() {
	if tx.ended == nil && tx.release == nil {
		tx.release = tx.run.Reserve()
	}
	tx.restartIdleTimer()
}

func (tx *Tx) restartIdleTimer() {
	if r := tx.run; tx.ended == nil && tx.release != nil {
		tx.idle.Stop()
		tx.idle = r.Clock.After(r.Limits.Idle, func() {
			r.Interrupt(fault.New(fault.TurnTimeout, "the source of %s held the commit turn for %v without using it; it starts again", r.Declaration.Name, r.Limits.Idle))
		})
	}
}

// Replace makes the transaction's rows replace all others.
func (tx *Tx) Replace() {
	tx.replace = tx.replace || tx.ended == nil
	tx.restartIdleTimer()
}

// BeginLoad is [Tx.Replace] with small slices from the start. Sources in Go use it. An app's does not, because
// its unstaged commits must keep their place among its writes.
func (tx *Tx) BeginLoad() {
	tx.Replace()
	tx.loading = true
}

// Claim adds to what the commit will say of the collection.
func (tx *Tx) Claim(c Claims) {
	tx.claims.Loaded = tx.claims.Loaded || c.Loaded
	tx.claims.Whole = tx.claims.Whole || c.Whole
	tx.claims.Invalidate = tx.claims.Invalidate || c.Invalidate
	tx.claims.FollowsAll = tx.claims.FollowsAll || c.FollowsAll
	tx.claims.ConfirmThrough = max(tx.claims.ConfirmThrough, c.ConfirmThrough)
	tx.claims.LSN = max(tx.claims.LSN, c.LSN)
	tx.claims.SubsetLSN = max(tx.claims.SubsetLSN, c.SubsetLSN)
}

// ConfirmRunWrites has the transaction confirm the writes of [Run.ConfirmThrough].
func (tx *Tx) ConfirmRunWrites() {
	tx.Claim(Claims{ConfirmThrough: tx.run.ConfirmThrough})
	tx.run.ConfirmThrough = 0
}

// AddTxid records a server transaction, or a snapshot, whose changes the transaction has.
func (tx *Tx) AddTxid(entry string) {
	if n := len(tx.txids); n == 0 || tx.txids[n-1] != entry {
		tx.txids = append(tx.txids, strings.Clone(entry))
	}
}

// Add adds an op that has passed [table.Declaration.Check].
func (tx *Tx) Add(op table.Op) {
	if tx.ended == nil && op.Verb == table.Upsert {
		tx.run.OnRow(op.Row)
	}
	tx.AddBatch(table.Batch(nil).Append(op), 1)
}

// AddBatch adds so many checked ops, which the transaction now owns. It is for a log: the rows of a subset
// must go through [Tx.Add], which shows how far that subset reached.
func (tx *Tx) AddBatch(ops table.Batch, count int) {
	if tx.ended != nil {
		return
	}
	tx.restartIdleTimer()
	// A full slice is sent only when more ops come, so a transaction of exactly one slice needs no stage.
	if tx.Full() {
		tx.sendSlice("")
	}
	tx.count += count
	if len(tx.ops) == 0 {
		tx.ops = ops
	} else {
		tx.ops = append(tx.ops, ops...)
	}
}

// Full reports whether the transaction holds as much as it should in memory.
func (tx *Tx) Full() bool {
	held := Size{Ops: tx.count, Bytes: len(tx.ops)}
	if tx.loading || tx.stage == wire.Replacing {
		return held.Reaches(tx.run.Limits.ReplacingSlice)
	}
	return held.Reaches(tx.run.Limits.Slice)
}

// Checkpoint puts the transaction so far in the stage, for another run to carry on
// from cursor. A slice that is sent for lack of room has no cursor, so a source that
// wants its stage adopted makes a checkpoint whenever the transaction is full.
func (tx *Tx) Checkpoint(cursor string) {
	if tx.ended == nil {
		tx.sendSlice(cursor)
	}
}

// sendSlice sends the ops as a slice. A collection has one stage, so if another
// transaction is using it, this one stays in memory.
func (tx *Tx) sendSlice(cursor string) {
	if tx.run.stageUser != nil && tx.run.stageUser != tx {
		return
	}
	m := &wire.StageSlice{First: !tx.Staged(), Replace: tx.replace, Ops: tx.ops, Txids: tx.txids, Cursor: cursor}
	if m.First && m.Replace {
		tx.stage = wire.Replacing
	} else if m.First {
		tx.stage = wire.Appending
	}
	tx.run.stageUser = tx
	tx.ops, tx.count, tx.txids = nil, 0, nil
	tx.run.send(m, nil)
}

// Commit stores the transaction together with cursor, which if empty stays as it
// is. The store's answer releases the turn, whatever it is (T5).
func (tx *Tx) Commit(cursor string, done func(error)) {
	r := tx.run
	if tx.ended != nil {
		done(tx.ended)
		return
	}
	if tx.stage == wire.Replacing && r.Partition == nil {
		// The key's index and each declared one need a step. The last is built by the request that publishes.
		for range r.Declaration.Indexes {
			r.send(&wire.IndexStage{}, nil)
		}
	}
	if r.ready {
		tx.Claim(Claims{Loaded: true, Whole: r.bringsAllRows()})
	}
	m := tx.lastRequest(cursor)
	if tx.replace {
		r.replaced = true
		r.replacements++
	}
	tx.end(fault.New(fault.Aborted, "this transaction has been committed already; begin another"))
	r.send(m, func(_ *wire.Reply, err error) {
		tx.releaseTurn()
		if tx.replace {
			r.replacements--
		}
		if err != nil {
			// The first failure in a chain is the cause of the rest.
			err = r.firstFailure
		}
		done(err)
	})
}

// lastRequest returns the request that ends the transaction.
func (tx *Tx) lastRequest(cursor string) wire.SourceRequest {
	changes := wire.Changes{
		Ops:            tx.ops,
		Replace:        tx.replace,
		Invalidate:     tx.claims.Invalidate,
		Cursor:         cursor,
		Loaded:         tx.claims.Loaded,
		Whole:          tx.claims.Whole,
		FollowsAll:     tx.claims.FollowsAll,
		Txids:          tx.txids,
		ConfirmThrough: tx.claims.ConfirmThrough,
		LSN:            tx.claims.LSN,
		SubsetLSN:      tx.claims.SubsetLSN,
	}
	if changes.Loaded {
		changes.SyncedAt = tx.run.Clock.Now().Milliseconds()
	}
	if tx.Staged() {
		return &wire.PublishStage{Changes: changes}
	}
	return &wire.Commit{Changes: changes}
}

// CommitInTurn is [Tx.Commit] for a source that gathers its transaction without the commit turn.
// It holds the turn from now until the store answers or the run ends, whichever comes first.
func (tx *Tx) CommitInTurn(cursor string, done func(error)) {
	r := tx.run
	if tx.ended == nil {
		if tx.release == nil {
			tx.release = r.ReserveForCommit()
		}
		r.inTurn = append(r.inTurn, tx)
	}
	tx.Commit(cursor, func(err error) {
		r.inTurn = slices.DeleteFunc(slices.Clone(r.inTurn), func(other *Tx) bool { return other == tx })
		done(err)
	})
}

// Abandon discards the transaction.
func (tx *Tx) Abandon() {
	tx.abandon(fault.New(fault.Aborted, "this transaction was abandoned; begin another"))
}

func (tx *Tx) abandon(reason error) {
	if tx.ended == nil {
		tx.end(reason)
		tx.releaseTurn()
	}
}

func (tx *Tx) end(reason error) {
	r := tx.run
	tx.ended, tx.ops = reason, nil
	tx.idle.Stop()
	r.open = slices.DeleteFunc(r.open, func(other *Tx) bool { return other == tx })
	if r.stageUser == tx {
		r.stageUser = nil
	}
}

func (tx *Tx) releaseTurn() {
	if release := tx.release; release != nil {
		tx.release = nil
		release()
	}
}
