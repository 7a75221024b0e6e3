package electric

import (
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

const (
	// maxBacklog is how far fetching may run ahead of the store.
	maxBacklog = 6 << 20
	// A timer for sleepCheckInterval that is late by more than that shows that the machine slept.
	sleepCheckInterval = 5 * time.Second
)

// A streamPhase is what a stream is waiting for. Only [stream.enter] changes it.
type streamPhase int

const (
	deciding      streamPhase = iota // Nothing: it is taking in a response, and will choose its next wait.
	awaitingStore                    // Too many of its commits are unanswered to ask for more.
	requesting                       // A request is open.
	reading                          // A long response is being read, a piece at a time.
	pausing                          // A timer is running that must not be cut short.
	backingOff                       // A timer is running that waking cuts short: after a failure, or as a head start for subsets.
	betweenPolls                     // It has no connection to hold open, and a timer is running.
	stopped                          // Nothing, for good.
)

// A stream follows one log.
type stream struct {
	*Source
	// forSubsets is nil unless the log is one of changes only.
	forSubsets *subsets

	// at is where the next request starts. What lies between the stored cursor and
	// there is in tx, or on its way to the store.
	at position
	tx *source.Tx
	// live is true from an up-to-date until anything goes wrong.
	live bool
	// liveCursor is the last electric-cursor, which keeps successive polls' URLs apart.
	liveCursor string
	// uncached makes the next request one that no cache can have seen.
	uncached bool
	// askedAt is when the last request was made.
	askedAt time.Duration
	// lsn is how far the server's database is known to have been followed.
	lsn uint64
	// hasStoredLSN is true once a commit has named an lsn of this log.
	hasStoredLSN bool
	// subsetsLSN is the lsn that a progressive load must reach before it is published. overdue counts its waits
	// for that.
	subsetsLSN uint64
	overdue    int
	// probe is the one under way, and confirmPoint what an earlier one left to the log.
	probe        *probe
	confirmPoint confirmPoint
	// member is nil unless the shape is in an atomic group. Then tx is only ever a load.
	member *source.Member
	nudge  nudge

	// failures, expiries and emptyPolls count what went wrong in a row, each for its backoff.
	failures, expiries, emptyPolls int
	// upToDateSince is when the log was first up to date, or 0.
	upToDateSince time.Duration
	credentials   credentials
	timeouts      timeouts
	polling       polling

	phase streamPhase
	// cancelWait ends what the phase waits for.
	cancelWait func()
	// sleepCheck and events go with a live request. prefetched is the request after the present one.
	sleepCheck *wait.Timer
	events     events
	prefetched *prefetch
}

// enter ends the present wait. It reports false if the stream has stopped.
func (st *stream) enter(next streamPhase) bool {
	if st.phase == stopped {
		return false
	}
	if st.cancelWait != nil {
		st.cancelWait()
		st.cancelWait = nil
	}
	st.sleepCheck.Stop()
	st.nudge.stop()
	st.phase = next
	return true
}

// start makes the first request after a delay, which waking cuts short.
func (st *stream) start(delay time.Duration) {
	st.findPosition()
	st.uncached = st.uncached || st.awaitsFreshLog()
	st.showProgress()
	if delay == 0 {
		st.request()
		return
	}
	st.pause(backingOff, delay)
}

// findPosition carries on from a stage if there is one, else from the published cursor, else from the start.
func (st *stream) findPosition() {
	stored, changesOnly := st.run.Stored, st.forSubsets != nil
	if at, hasStage := parseCursor(stored.StageCursor, changesOnly); hasStage {
		st.at = at
		st.tx = st.run.AdoptStage()
		// Only a load's slices have a cursor in a group.
		st.beginLoadInGroup()
		if st.at.Invalidating {
			st.invalidateRows()
		}
		return
	}
	if at, hasCursor := parseCursor(stored.Cursor, changesOnly); hasCursor {
		st.at = at
		return
	}
	st.restart("")
}

// restart begins a log. The stored rows are from another, so a whole log will replace
// them, and a log of changes invalidates them.
func (st *stream) restart(expired string) {
	st.abandon()
	st.dropPrefetch()
	st.probe.end(nil)
	st.lsn, st.hasStoredLSN = 0, false
	st.confirmPoint = confirmPoint{}
	st.live = false
	st.liveCursor = ""
	st.events = events{}
	st.at = position{Offset: beginning, Expired: expired}
	st.at.Enclosed = st.forSubsets != nil && st.subsetsLeak()
	st.tx = st.run.Begin()
	if st.forSubsets == nil {
		st.tx.BeginLoad()
		st.beginLoadInGroup()
		return
	}
	st.run.StopSubsets()
	st.at.Offset = now
	st.at.ChangesOnly = true
	st.uncached = true
	st.invalidateRows()
}

func (st *stream) abandon() {
	if st.tx != nil {
		st.tx.Abandon()
	}
}

func (st *stream) stop() {
	st.probe.end(nil)
	st.enter(stopped)
	st.leaveGroup()
	st.dropPrefetch()
}

// isMain reports whether this stream speaks for the source. Of two, the whole one does.
func (st *stream) isMain() bool { return st.forSubsets == nil || st.wholeLog == nil }

func (st *stream) report(connection wire.Connection, err error) {
	if connection == wire.Live && st.run.Replacing() {
		connection = wire.Syncing
	}
	if st.isMain() {
		st.run.Report(connection, err)
	}
}

// fail stops the stream for good. A progressive load carries on without its subsets.
func (st *stream) fail(err error) {
	if st.isMain() {
		st.run.Fail(err)
	} else {
		st.stopSubsets()
		st.endHeadStart()
	}
}

func (st *stream) showProgress() {
	if st.isMain() {
		st.run.Status.Received, st.run.Status.Position = st.at.Received, st.at.Offset
	}
}

func (st *stream) wake() {
	st.hurry()
	if st.phase == backingOff {
		st.requestAfter(0)
	}
}

func (st *stream) request() {
	st.enter(requesting)
	if st.takePrefetch() {
		return
	}
	params := st.params(st.at)
	st.askedAt = st.run.Clock.Now()
	var keepWaiting func(time.Duration) bool
	if st.live {
		st.polling.on = false
		params.set("live", "true")
		params.set("cursor", st.liveCursor)
		if st.events.begin(st.settings.SSE && !st.at.Tagged) {
			params.set("live_sse", "true")
			params.set("experimental_live_sse", "true")
		} else {
			keepWaiting = st.timeouts.waitsForPoll
		}
		st.watchForSleep()
	}
	st.cancelWait = st.call(source.Request{URL: st.url(params, st.uncached), Live: st.live}, keepWaiting, func(r response) {
		st.onResponse(r, st.run.Clock.Now()-st.askedAt)
	}).stop
	st.nudgeIfBehind()
}

// watchForSleep ends a live request that was open while the machine slept, since its
// connection is likely dead and nothing would say so.
func (st *stream) watchForSleep() {
	due := st.run.Clock.Now() + sleepCheckInterval
	st.sleepCheck = st.run.Clock.After(sleepCheckInterval, func() {
		if st.run.Clock.Now()-due <= sleepCheckInterval {
			st.watchForSleep()
			return
		}
		st.timeouts.disconnected()
		st.catchUp(0)
	})
}

// catchUp asks for what has been missed, without waiting for more.
func (st *stream) catchUp(delay time.Duration) {
	st.live = false
	st.uncached = true
	st.events.open = false
	st.requestAfter(delay)
}

// requestAfter makes the next request, after a delay and once the store has caught up.
func (st *stream) requestAfter(delay time.Duration) {
	if delay > 0 {
		st.pause(pausing, delay)
		return
	}
	if !st.enter(awaitingStore) {
		return
	}
	waiter := st.run.Waits.Until(st.hasRoom, func(err error) {
		if err == nil {
			st.request()
		}
	})
	if waiter.Waiting() {
		st.cancelWait = waiter.Cancel
	}
}

func (st *stream) pause(phase streamPhase, delay time.Duration) {
	if st.enter(phase) {
		st.cancelWait = st.run.Clock.After(delay, func() { st.requestAfter(0) }).Stop
		st.nudgeIfBehind()
	}
}

// hasRoom also has a live stream wait while its commits queue up. The changes of a burst
// then gather on the server, and share a commit, so that the disk does not fall behind.
// Beside a progressive load the queue is that load's, and may never be short.
func (st *stream) hasRoom() bool {
	commitsQueueUp := st.live && st.isMain() && st.run.Unanswered() > 1
	return !st.isFarAhead() && !commitsQueueUp
}

// isFarAhead reports whether the stream has read as much as it may ahead of the store.
func (st *stream) isFarAhead() bool {
	return st.run.Backlog() > maxBacklog || st.member != nil && st.member.IsFull()
}

// retry reports a failure that may pass, and asks again for the same position.
func (st *stream) retry(err error, atLeast time.Duration) {
	st.failures++
	st.live = false
	st.events.open = false
	if fault.Is(err, fault.Network) {
		st.timeouts.disconnected()
	}
	st.dropPrefetch()
	st.report(wire.Offline, err)
	delay := st.run.Clock.Backoff(st.failures, 500*time.Millisecond, 30*time.Second)
	if atLeast > 0 {
		// The server has said how long to wait.
		st.pause(pausing, max(atLeast, delay))
	} else {
		st.pause(backingOff, delay)
	}
}
