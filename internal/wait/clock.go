package wait

import (
	"math/rand/v2"
	"slices"
	"sort"
	"time"
)

// A Clock runs functions after delays. Time moves only when it is told to, and
// its randomness comes from a seed, so a history can be replayed exactly.
type Clock struct {
	now time.Duration
	// timers is sorted by deadline, and equal deadlines by arrival.
	timers []*Timer
	// idlers holds those that wait for [Clock.Idle], oldest first.
	idlers []*Timer
	random *rand.PCG
}

// A Timer is a function that is due to run.
type Timer struct {
	clock *Clock
	at    time.Duration
	run   func()
}

// NewClock returns a clock that stands at the Unix epoch.
func NewClock(seed uint64) *Clock { return &Clock{random: rand.NewPCG(seed, 0)} }

// Now returns the time since the Unix epoch.
func (c *Clock) Now() time.Duration { return c.now }

// Random returns the next number of the clock's seeded sequence.
func (c *Clock) Random() uint64 { return c.random.Uint64() }

// After runs a function once delay has passed.
func (c *Clock) After(delay time.Duration, run func()) *Timer {
	t := &Timer{c, c.now + delay, run}
	at := sort.Search(len(c.timers), func(i int) bool { return c.timers[i].at > t.at })
	c.timers = slices.Insert(c.timers, at, t)
	return t
}

// Pause returns a timer that does nothing but be pending for a while.
func (c *Clock) Pause(delay time.Duration) *Timer { return c.After(delay, func() {}) }

// WhenIdle runs a function once the tab has no event to take. It is for the pieces of long work.
func (c *Clock) WhenIdle(run func()) *Timer {
	t := &Timer{clock: c, run: run}
	c.idlers = append(c.idlers, t)
	return t
}

// Idle runs one of the functions that were given to [Clock.WhenIdle], if any is left.
func (c *Clock) Idle() {
	if len(c.idlers) > 0 {
		t := c.idlers[0]
		t.Stop()
		t.run()
	}
}

// HasIdleWork reports whether [Clock.Idle] has something to run.
func (c *Clock) HasIdleWork() bool { return len(c.idlers) > 0 }

// Backoff returns how long to wait after so many failures in a row: a random
// time in the upper half of a ceiling that doubles from first up to most.
func (c *Clock) Backoff(failures int, first, most time.Duration) time.Duration {
	half := min(first<<min(max(failures-1, 0), 20), most) / 2
	return half + time.Duration(c.Random()%uint64(half+1))
}

// Advance moves the clock to now, and runs the timers that are due. If the
// computer's clock was set back, the timers keep the time that they had left.
func (c *Clock) Advance(now time.Duration) {
	for _, t := range c.timers {
		t.at -= max(0, c.now-now)
	}
	c.now = now
	for len(c.timers) > 0 && c.timers[0].at <= now {
		t := c.timers[0]
		t.Stop()
		t.run()
	}
}

// Next returns the delay until the next timer is due, if there is one.
func (c *Clock) Next() (time.Duration, bool) {
	if len(c.timers) == 0 {
		return 0, false
	}
	return c.timers[0].at - c.now, true
}

// StopAll stops every timer.
func (c *Clock) StopAll() { c.timers, c.idlers = nil, nil }

// Pending reports whether t exists and has yet to run.
func (t *Timer) Pending() bool {
	return t != nil && (slices.Contains(t.clock.timers, t) || slices.Contains(t.clock.idlers, t))
}

// Stop keeps the timer from running. It does nothing to a nil timer.
func (t *Timer) Stop() {
	if t == nil {
		return
	}
	isThis := func(other *Timer) bool { return other == t }
	t.clock.timers = slices.DeleteFunc(t.clock.timers, isThis)
	t.clock.idlers = slices.DeleteFunc(t.clock.idlers, isThis)
}
