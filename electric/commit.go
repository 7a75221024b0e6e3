package electric

import (
	"cmp"
	"time"

	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wire"
)

// A progressive load waits for the log to reach the subsets that were shown, so that
// no row goes back. An idle database never reports that it has, so the wait is short.
const (
	overduePause = 200 * time.Millisecond
	maxOverdue   = 5
)

// The run acts on a failed commit, so a stream has nothing to do about one.
func ignore(error) {}

// advance takes in a chunk that ends at offset, and returns how long to wait before
// the next.
//
// A replacement is staged, since its snapshot may be days old, and is published only
// on an up-to-date that no cache served. Anything else is committed where a server
// transaction ends, so readers see only whole ones (Q4).
func (st *stream) advance(log chunk, handle, offset string) (delay time.Duration) {
	st.nudge.stop()
	if st.live {
		st.expiries = 0
	}
	if len(log.parts) > 0 {
		st.polling.idle = 0
	}
	moved := offset != st.at.Offset
	wasUncached := st.uncached
	replacing := st.tx != nil && st.tx.Replacing()
	st.at.Handle = handle
	st.at.Tagged = st.at.Tagged || log.tagged
	st.failures = 0
	st.uncached = false
	st.lsn = max(st.lsn, log.lsn)

	// Only a log's first snapshot speaks for all of its rows. Later ones close a move.
	if replacing && log.snapshot != "" {
		st.tx.AddTxid(log.snapshot)
	}
	leftToSkip := st.at.Skip - log.skipped
	if st.member != nil && !replacing {
		st.holdForGroup(log, offset)
	} else {
		st.add(log, offset, !replacing && !st.at.Tagged)
	}
	st.at.Offset, st.at.Skip = offset, leftToSkip
	st.showProgress()
	if log.upToDate {
		st.retireGuards(wasUncached || st.live)
	}

	needsUncached := replacing || st.awaitsFreshLog()
	st.live = log.upToDate && (wasUncached || !needsUncached)
	if replacing && log.upToDate {
		delay = st.beforePublishing()
	}
	if st.live {
		st.onUpToDate(moved)
	} else {
		// An up-to-date that is not believed is asked for again, past any cache.
		st.uncached = log.upToDate
		if st.tx != nil && moved && (replacing || st.tx.Staged()) {
			st.tx.Checkpoint(st.at.cursor())
		}
		st.report(wire.Syncing, nil)
	}
	st.confirmIfPassed()
	if st.forSubsets != nil {
		st.forSubsets.resume()
	}
	if st.member != nil {
		st.member.Update()
	}
	return delay
}

// onUpToDate commits all that the stream has read.
func (st *stream) onUpToDate(moved bool) {
	// The time is never 0, which stands for not yet.
	st.upToDateSince = cmp.Or(st.upToDateSince, st.run.Clock.Now()+1)
	if st.member != nil {
		st.onUpToDateInGroup()
		return
	}
	if st.awaitsFreshLog() {
		st.beginTx()
		st.tx.ConfirmRunWrites()
	}
	// A partition's copy of a row outranks another's by its lsn, and a log of changes can begin with none (P1).
	lacksLSN := st.run.Partition != nil && st.forSubsets != nil && st.lsn > 0 && !st.hasStoredLSN
	if moved || st.tx != nil || lacksLSN {
		st.commit()
	}
	st.report(wire.Live, nil)
	if st.isMain() {
		st.run.ReportUpToDate()
	}
}

// add gives a chunk's parts to the transaction, and commits where it may and should.
func (st *stream) add(log chunk, offset string, mayCommit bool) {
	// start and taken place the ops so far in the log, for a checkpoint.
	start, taken := st.at.Offset, log.skipped
	for i, part := range log.parts {
		st.beginTx()
		if st.tx.Full() {
			st.at.Offset, st.at.Skip = start, taken
			st.tx.Checkpoint(st.at.cursor())
		}
		taken += part.count
		st.at.Received += int64(part.count)
		for _, id := range part.txids {
			st.tx.AddTxid(id)
		}
		part = st.dropGuarded(part)
		st.tx.AddBatch(part.ops, part.count)

		last := i == len(log.parts)-1
		// The last part before an up-to-date is committed together with that.
		isLeftToUpToDate := last && log.upToDate
		if !mayCommit || part.end == "" || isLeftToUpToDate {
			continue
		}
		// Small transactions that follow one another share a commit.
		if last || st.tx.Full() || st.tx.Staged() || log.parts[i+1].end == "" {
			st.at.Offset, st.at.Skip = part.end, 0
			if last {
				st.at.Offset = offset
			}
			st.commitAt(part.lsn)
		}
	}
}

// beforePublishing ends a progressive load's subsets. What they showed came before the
// up-to-date that is published, so the stream asks for one more.
func (st *stream) beforePublishing() (delay time.Duration) {
	if st.subsets != nil {
		st.subsetsLSN = st.subsets.newest
		st.live = false
		st.stopSubsets()
	} else if st.live && st.lsn < st.subsetsLSN && st.overdue < maxOverdue {
		st.overdue++
		st.live = false
		delay = overduePause
	}
	return delay
}

// awaitsFreshLog reports whether writes wait for an up-to-date that no cache served.
func (st *stream) awaitsFreshLog() bool {
	hasHadOne := st.member != nil && st.member.IsConfirming()
	return st.run.ConfirmThrough != 0 && st.isMain() && !hasHadOne
}

func (st *stream) beginTx() {
	if st.tx == nil {
		st.tx = st.run.Begin()
	}
}

// commit sends the open transaction, which has all that the stream has read.
func (st *stream) commit() { st.commitAt(st.lsn) }

// commitAt sends one that reaches an lsn. For a whole log it claims that the collection is whole, since such a log
// has a published cursor only after a replacement.
func (st *stream) commitAt(lsn uint64) {
	st.hasStoredLSN = st.hasStoredLSN || lsn > 0
	st.beginTx()
	st.tx.Claim(source.Claims{Loaded: st.isMain(), Whole: st.forSubsets == nil, FollowsAll: st.forSubsets != nil, LSN: lsn})
	done := ignore
	if st.tx.Replacing() {
		done = st.published
	}
	st.at.Invalidating = false
	st.tx.CommitInTurn(st.at.cursor(), done)
	st.tx = nil
}

func (st *stream) published(error) {
	if st.live {
		st.report(wire.Live, nil)
	}
}
