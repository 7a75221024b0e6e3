package owner

import (
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

const (
	// echoWait is how long an accepted write is left to its echo.
	echoWait = time.Second
	// maxProbes bounds the probes for one write, at about two minutes. A source on demand has no bound.
	maxProbes = 10
	// logDelay is how long after its acceptance a write is taken to be in the server's log.
	logDelay = 30 * time.Second
)

// A confirmPhase is what the confirmer is waiting for. Only [confirmer.enter] changes it.
type confirmPhase int

const (
	idle         confirmPhase = iota // No write needs confirming, or the source is not up to date.
	awaitingEcho                     // A timer is running, in which echoes may yet come.
	askingStore                      // The store has been asked which writes are still unconfirmed.
	probing                          // The source is reading their rows from the server.
)

// A confirmer ends the wait of the accepted writes whose echo does not come (D7). The store
// confirms the others by itself, in internal/store/writes.
//
// It has a source that is a [source.Prober] read the writes' rows. Failing that, it restarts the
// source after logDelay, and the new run confirms them once it is up to date.
//
// On demand, a source's log may have begun after a write, and a refetch drops every row. Only
// a probe brings such rows back, so there the confirmer probes for as long as the server
// lets it, and starts over after a refetch.
type confirmer struct {
	env        *env.Env
	collection *collection.Collection
	owner      *Owner
	// hasAccepted is false if no accepted write can be waiting for this source.
	hasAccepted func() bool

	phase confirmPhase
	// cancelWait ends what the phase waits for.
	cancelWait func()
	progress   confirmProgress
}

// confirmProgress is all that a confirmer knows of one store's writes, which it names by their numbers.
type confirmProgress struct {
	// lastAccepted and epoch are from when the store was last asked.
	lastAccepted, epoch uint64
	// probes counts those made while oldest has been the first unconfirmed write, and
	// probesRefused is true if the server will answer no more of them.
	oldest        uint64
	probes        int
	probesRefused bool
	// logTimer is not nil from the start of the wait for logDelay, during which lastAccepted stands still.
	logTimer *wait.Timer
	// confirmThrough is the last write that each new run is to confirm, until one has.
	confirmThrough uint64
	// invalidatedAt counts the revision with which this run last made the rows obsolete, or is 0.
	invalidatedAt uint64
	// failedSubsets counts those in a row that an [appConfirmer] has asked for in vain, over all runs.
	failedSubsets int
}

func (p *confirmProgress) stopLogTimer() {
	p.logTimer.Stop()
	p.logTimer = nil
}

func (c *confirmer) enter(next confirmPhase) {
	if c.cancelWait != nil {
		c.cancelWait()
		c.cancelWait = nil
	}
	c.phase = next
}

// stop is called as a run ends. A probe is ended by its source.
func (c *confirmer) stop() {
	if c.phase != probing {
		c.enter(idle)
	}
}

// reset forgets the numbers of a store that is gone.
func (c *confirmer) reset() {
	c.enter(idle)
	c.progress.stopLogTimer()
	c.progress = confirmProgress{}
}

// followsChangesOnly reports whether the source is one in Go that is on demand.
func (c *confirmer) followsChangesOnly() bool {
	return c.collection.Source != nil && c.collection.Source.OnDemand
}

// beginRun returns the number of the last write that a new run is to confirm, or 0.
func (c *confirmer) beginRun(stored wire.State) uint64 {
	c.progress.invalidatedAt = 0
	if c.followsChangesOnly() && stored.Epoch != c.progress.epoch {
		c.progress.confirmThrough = 0
	}
	return c.progress.confirmThrough
}

// noteSent follows each request of the run on its way to the store.
func (c *confirmer) noteSent(request wire.SourceRequest) {
	changes := request.Contents()
	if changes.Invalidates() {
		c.progress.invalidatedAt = request.Header().BuiltOn.Count + 1
	}
	if changes.Invalidate && c.followsChangesOnly() {
		c.progress.confirmThrough = 0 // The source itself clears [source.Run.ConfirmThrough].
	}
}

// noteStored follows each request that the store has taken.
func (c *confirmer) noteStored(request wire.SourceRequest) {
	if request.Contents().ConfirmThrough >= c.progress.confirmThrough {
		c.progress.confirmThrough = 0
		c.progress.failedSubsets = 0
	}
}

// wasInvalidatedSince reports whether the run has given up the rows that were stored at a revision.
func (c *confirmer) wasInvalidatedSince(at wire.Revision) bool {
	return at.Count < c.progress.invalidatedAt
}

// isDue reports whether any write may need confirming, and the source has brought all that it will.
func (c *confirmer) isDue() bool {
	o := c.owner
	if o.phase != started || !c.hasAccepted() || c.progress.confirmThrough != 0 {
		return false
	}
	isUpToDate := o.isRunning() && o.status.Connection == wire.Live && !o.run.Replacing()
	return isUpToDate || o.hasReturned()
}

func (c *confirmer) update() {
	if c.phase != idle || !c.isDue() {
		return
	}
	delay := echoWait
	if c.progress.logTimer == nil {
		delay = max(delay, c.env.Clock.Backoff(c.progress.probes+1, echoWait, 30*time.Second))
	}
	c.enter(awaitingEcho)
	c.cancelWait = c.env.Clock.After(delay, c.askStore).Stop
}

func (c *confirmer) askStore() {
	c.enter(askingStore)
	request := &wire.FindUnconfirmed{Target: c.collection.Target, Through: c.progress.lastAccepted}
	c.cancelWait = c.env.Link.Call(request, func(reply *wire.Reply, err error) {
		c.enter(idle)
		if err == nil && c.isDue() {
			c.onUnconfirmed(reply.Unconfirmed, reply.States[0])
		}
	}).Cancel
}

// onUnconfirmed decides what to do about the writes that the store lists.
func (c *confirmer) onUnconfirmed(unconfirmed wire.UnconfirmedWrites, state wire.State) {
	if c.wasInvalidatedSince(state.Revision) {
		// The list has rows that the store has lost since, so the store is asked again.
		return
	}
	c.noteUnconfirmed(unconfirmed, state.Epoch)
	p := &c.progress
	prober, isProber := c.owner.source.(source.Prober)
	logHasThem := p.logTimer != nil && !p.logTimer.Pending()
	mayProbeAgain := !p.probesRefused && (p.probes < maxProbes || c.followsChangesOnly())
	proberIsNotReady := isProber && !prober.CanProbe()
	switch {
	case unconfirmed.Through == 0:
		// Any that are left were accepted since the store was last asked, and their echoes may yet come.
	case c.owner.hasReturned() || logHasThem:
		c.confirmByRestart()
	case p.logTimer != nil || proberIsNotReady:
		// The timer, or the source, needs longer.
	case isProber && mayProbeAgain:
		c.probe(prober, unconfirmed, state.Revision)
	default:
		c.startLogTimer(unconfirmed)
	}
}

func (c *confirmer) noteUnconfirmed(unconfirmed wire.UnconfirmedWrites, epoch uint64) {
	p := &c.progress
	wasRefetched := c.followsChangesOnly() && epoch != p.epoch
	p.epoch = epoch
	if unconfirmed.Through == 0 || wasRefetched {
		p.stopLogTimer()
	}
	if p.logTimer == nil {
		p.lastAccepted = unconfirmed.Last
	}
	if unconfirmed.First != p.oldest || wasRefetched {
		p.oldest = unconfirmed.First
		p.probes = 0
		p.probesRefused = false
	}
}

func (c *confirmer) confirmByRestart() {
	c.progress.stopLogTimer()
	c.progress.confirmThrough = c.progress.lastAccepted
	c.owner.Restart(fault.New(fault.Aborted, "the source of %s starts again, to confirm writes whose echo has not come", c.collection.Name()))
}

func (c *confirmer) probe(prober source.Prober, unconfirmed wire.UnconfirmedWrites, at wire.Revision) {
	c.progress.probes++
	c.enter(probing)
	prober.Probe(unconfirmed, at, func(err error) {
		c.enter(idle)
		if c.isRefusal(err) {
			c.progress.probesRefused = true
			c.startLogTimer(unconfirmed)
		}
	})
}

// isRefusal reports whether a probe's failure shows that the server answers none.
func (c *confirmer) isRefusal(err error) bool {
	code := fault.From(err).Code
	if code == fault.BadResponse {
		// A proxy that drops a subset's parameters answers with the log. On demand, subsets are known to work, so the
		// failure will pass.
		return !c.followsChangesOnly()
	}
	return code.IsLasting()
}

func (c *confirmer) startLogTimer(unconfirmed wire.UnconfirmedWrites) {
	left := time.Duration(unconfirmed.AcceptedAt)*time.Millisecond + logDelay - c.env.Clock.Now()
	c.progress.logTimer = c.env.Clock.Pause(min(max(left, 0), logDelay))
}
