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
	// A timer for heartbeat that is late by more than that shows that the machine slept.
	heartbeat = 5 * time.Second
)

// A stream follows one log.
type stream struct {
	*Source
	// demand is nil unless the log is one of changes only.
	demand *subsets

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
	// lsn is how far the server's database is known to have been followed.
	lsn uint64
	// Before a progressive load is published, it must reach the subsets that were shown.
	shown   uint64
	overdue int
	// probe is the one under way, and awaited what an earlier one left to the log.
	probe   *probe
	awaited mark

	// failures, expiries and hurried count what went wrong in a row, each for its backoff.
	failures, expiries, hurried int
	// current is when the log was first up to date, or 0.
	current time.Duration
	// refused is true if the last response refused the credentials.
	refused  bool
	patience patience
	polling  polling

	// The stream waits for one of call, reading, pause and room. The others go with a call.
	call    *call
	reading *wait.Timer
	pause   *wait.Timer
	room    *wait.Waiter
	pulse   *wait.Timer
	ahead   *prefetch
	events  events
	stopped bool
	// urged is true during a pause that may be cut short: a backoff that the server did not ask for.
	urged bool
}

// start carries on from a stage if there is one, else from the published cursor, else
// from the start. Its first request comes after a delay, which waking cuts short.
func (st *stream) start(delay time.Duration) {
	stored, changesOnly := st.run.Stored, st.demand != nil
	var ok bool
	if st.at, ok = parseCursor(stored.StageCursor, changesOnly); ok {
		st.tx = st.run.Adopt()
		if st.at.Voiding {
			st.voidRows()
		}
	} else if st.at, ok = parseCursor(stored.Cursor, changesOnly); !ok {
		st.restart("")
	}
	st.uncached = st.uncached || st.vouching()
	st.showProgress()
	if delay == 0 {
		st.request()
		return
	}
	st.next(delay)
	st.urged = true
}

// restart begins a log. The stored rows are from another, so a whole log will replace
// them, and a log of changes makes their coverage void.
func (st *stream) restart(expired string) {
	st.abandon()
	st.dropPrefetch()
	st.probe.end(nil)
	st.lsn, st.awaited = 0, mark{}
	st.at, st.live, st.liveCursor, st.events = position{Offset: beginning, Expired: expired}, false, "", events{}
	st.at.Enclosed = st.demand != nil && st.subsetsLeak()
	st.tx = st.run.Begin()
	if st.demand == nil {
		st.tx.Load()
		return
	}
	st.run.NoSubsets()
	st.at.Offset, st.at.ChangesOnly, st.uncached = now, true, true
	st.voidRows()
}

func (st *stream) abandon() {
	if st.tx != nil {
		st.tx.Abandon()
	}
}

func (st *stream) stop() {
	st.stopped = true
	st.probe.end(nil)
	st.hangUp()
	st.dropPrefetch()
	st.pause.Stop()
	st.room.Cancel()
}

func (st *stream) hangUp() {
	st.call.hangUp()
	st.reading.Stop()
	st.pulse.Stop()
}

// leading reports whether this stream speaks for the source. Of two, the whole one does.
func (st *stream) leading() bool { return st.demand == nil || st.whole == nil }

func (st *stream) report(connection string, err error) {
	if connection == wire.Live && st.run.Replacing() {
		connection = wire.Syncing
	}
	if st.leading() {
		st.run.Report(connection, err)
	}
}

// fail stops the stream for good. A progressive load carries on without its subsets.
func (st *stream) fail(err error) {
	if st.leading() {
		st.run.Fail(err)
	} else {
		st.stopSubsets()
		st.endHeadStart()
	}
}

func (st *stream) showProgress() {
	if st.leading() {
		st.run.Status.Received, st.run.Status.Position = st.at.Received, st.at.Offset
	}
}

func (st *stream) wake() {
	st.hurry()
	if st.pause.Pending() && st.urged {
		st.pause.Stop()
		st.next(0)
	}
}

func (st *stream) request() {
	if st.takePrefetch() {
		return
	}
	params, began := st.params(st.at), st.run.Clock.Now()
	var keepWaiting func(time.Duration) bool
	if st.live {
		st.polling.on = false
		params.Set("live", "true")
		params.Set("cursor", st.liveCursor)
		if st.events.begin(st.settings.SSE && !st.at.Tagged) {
			params.Set("live_sse", "true")
			params.Set("experimental_live_sse", "true")
		} else {
			keepWaiting = st.patience.waitsForPoll
		}
		st.watchForSleep()
	}
	st.call = st.Source.call(Request{URL: st.url(params, st.uncached), Live: st.live}, keepWaiting, func(r Response) {
		st.hear(r, st.run.Clock.Now()-began)
	})
}

// watchForSleep ends a live request that was open while the machine slept, since its
// connection is likely dead and nothing would say so.
func (st *stream) watchForSleep() {
	due := st.run.Clock.Now() + heartbeat
	st.pulse = st.run.Clock.After(heartbeat, func() {
		if st.run.Clock.Now()-due <= heartbeat {
			st.watchForSleep()
			return
		}
		st.patience.disconnected()
		st.hangUp()
		st.catchUp(0)
	})
}

// catchUp asks for what has been missed, without waiting for more.
func (st *stream) catchUp(delay time.Duration) {
	st.live, st.uncached, st.events.open = false, true, false
	st.next(delay)
}

// next makes the next request, after a delay and once the store has caught up.
func (st *stream) next(delay time.Duration) {
	switch st.urged = false; {
	case st.stopped:
	case delay > 0:
		st.pause = st.run.Clock.After(delay, func() { st.next(0) })
	default:
		st.room = st.run.Waits.Until(st.hasRoom, func(err error) {
			if err == nil {
				st.request()
			}
		})
	}
}

// hasRoom also has a live stream wait while its commits queue up. The changes of a burst
// then gather on the server, and share a commit, so that the disk does not fall behind.
// Beside a progressive load the queue is that load's, and may never be short.
func (st *stream) hasRoom() bool {
	return st.run.Backlog() <= maxBacklog && (!st.live || !st.leading() || st.run.Unanswered() <= 1)
}

// retry reports a failure that may pass, and asks again for the same position.
func (st *stream) retry(err error, atLeast time.Duration) {
	st.failures, st.live, st.events.open = st.failures+1, false, false
	if fault.Is(err, fault.Network) {
		st.patience.disconnected()
	}
	st.dropPrefetch()
	st.report(wire.Offline, err)
	st.next(max(atLeast, st.run.Clock.Backoff(st.failures, 500*time.Millisecond, 30*time.Second)))
	st.urged = atLeast <= 0
}
