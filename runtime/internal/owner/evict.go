package owner

import (
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

const (
	// firstSweep is how long a new owner lets tabs tell it what they use, and lets the app open its queries.
	firstSweep = wire.UsesRenewal + time.Second
	// A collection is swept sweepsPerKeep times within its keepFor, and at least every longestSweepPause.
	sweepsPerKeep     = 8
	longestSweepPause = 10 * time.Minute
)

// A sweeper has the store record what is in use, and evict what has not been for too long.
type sweeper struct {
	role *Role
	// stopped names the partitions that have been synced since the last sweep, and no longer are.
	stopped []string
	// It waits for its timer, or for the store.
	timer      *wait.Timer
	isSweeping bool
	// term is the one in which the wait for a first sweep began. Each term must learn anew what tabs read.
	term string
}

func (s *sweeper) noteSynced(partition string) {
	if !slices.Contains(s.stopped, partition) {
		s.stopped = append(s.stopped, partition)
	}
}

func (s *sweeper) update() {
	switch {
	case !s.role.isHeld || !s.role.env.Declared:
		s.timer.Stop()
	case s.isSweeping:
	case !s.timer.Pending() || s.term != s.role.env.Link.Term():
		s.timer.Stop()
		s.term = s.role.env.Link.Term()
		warning := &wire.SweepSoon{Target: s.role.collection.Target, Term: s.term}
		s.role.env.Send(wire.All, warning)
		s.role.env.Send(s.role.env.TabID, warning)
		s.sweepAfter(firstSweep)
	}
}

func (s *sweeper) sweepAfter(delay time.Duration) {
	clock := s.role.env.Clock
	due := clock.Now() + delay
	s.timer = clock.After(delay, func() {
		// If the machine has slept, what the tabs have said is out of date. Then the wait for a first sweep begins.
		if clock.Now()-due < wire.UsesRenewal {
			s.sweep()
		}
	})
}

func (s *sweeper) sweep() {
	r := s.role
	synced := slices.Concat(s.stopped, r.uses.partitions())
	request := &wire.Sweep{Target: r.collection.Target, Partitions: synced, ShowsAnyRow: r.uses.showAnyRow(), MadeIn: s.term}
	s.stopped = nil
	s.isSweeping = true
	evictionsBefore := r.collection.Evictions.All
	r.env.Link.Call(request, func(reply *wire.Reply, err error) {
		s.isSweeping = false
		if err != nil {
			return
		}
		pause := longestSweepPause
		if keepFor, ages := r.collection.Declaration.KeepFor(); ages {
			pause = min(pause, keepFor/sweepsPerKeep)
		}
		// A sweep evicts only so much, so one that has evicted any is soon followed by another.
		if reply.States[0].Evictions.All != evictionsBefore {
			pause = min(pause, 100*time.Millisecond)
		}
		s.sweepAfter(pause)
	})
}

// checkNotEvicted follows an eviction. If that took the run's rows, its next commit is stale, and it starts again.
func (o *Owner) checkNotEvicted() {
	if o.isRunning() {
		o.run.Touch()
	}
}

// isForbidden reports whether the server has refused the latest run's log to this user.
func (o *Owner) isForbidden() bool { return o.phase == started && o.run.WasForbidden }

// isRefused reports whether it has refused that log for any reason but the user's credentials.
func (o *Owner) isRefused() bool { return o.isForbidden() || o.phase == started && o.run.WasRefused }

// evictIfForbidden takes the rows away once for each refusal, if the app has asked for that.
func (o *Owner) evictIfForbidden() {
	c := o.collection
	if !o.isForbidden() || !c.Source.EvictsIfForbidden || o.evictedRun == o.run || !o.run.Drained() {
		return
	}
	o.evictedRun = o.run
	o.evictAll(0)
}

// evictAll tries until it has worked, even if the partition has stopped being used meanwhile.
func (o *Owner) evictAll(failures int) {
	c := o.collection
	all := c.Narrow(query.Query{Filter: query.Everything, Limit: query.NoLimit})
	o.env.CallWhenDeclared(&wire.Evict{Target: c.Target.Root(), Query: all.Encode(c.Declaration)}, func(_ *wire.Reply, err error) {
		if fault.Is(err, fault.StorageFull) || fault.Is(err, fault.StorageFailed) {
			o.env.Clock.After(o.env.Clock.Backoff(failures+1, time.Second, 30*time.Second), func() { o.evictAll(failures + 1) })
		}
	})
}
