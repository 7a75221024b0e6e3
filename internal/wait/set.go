// Package wait owns the one kind of waiter that everything awaited is built on,
// and the clock that delays are measured by. It never blocks and never reads the
// time: its owner tells it what has happened.
package wait

import "slices"

// A Set holds everything that one open database waits for.
type Set struct {
	// reason is why the set closed. Once it is not nil, waiters is empty for good (W1).
	reason error
	// waiters is in order of arrival.
	waiters []*Waiter
}

// A Waiter calls its function exactly once, unless it is cancelled.
type Waiter struct {
	set *Set
	// holds is nil for a waiter that only [Waiter.Settle] ends.
	holds func() bool
	// done is nil once the waiter has ended.
	done func(error)
}

// New returns a waiter that ends when it is settled, or when the set closes.
func (s *Set) New(done func(error)) *Waiter { return s.Until(nil, done) }

// Until returns a waiter that also ends once holds is true. The check and the
// registration are this one call, so no wake-up can fall between them (W2).
func (s *Set) Until(holds func() bool, done func(error)) *Waiter {
	w := &Waiter{s, holds, done}
	switch {
	case s.reason != nil:
		w.Settle(s.reason)
	case holds != nil && holds():
		w.Settle(nil)
	default:
		s.waiters = append(s.waiters, w)
	}
	return w
}

// Wake ends the waiters whose conditions now hold.
func (s *Set) Wake() {
	for {
		i := slices.IndexFunc(s.waiters, func(w *Waiter) bool { return w.holds != nil && w.holds() })
		if i < 0 {
			return
		}
		s.waiters[i].Settle(nil)
	}
}

// Close fails every waiter, present and future, with reason. The first reason stands.
func (s *Set) Close(reason error) {
	if s.reason == nil {
		s.reason = reason
	}
	for len(s.waiters) > 0 {
		s.waiters[0].Settle(s.reason)
	}
}

// CloseReason returns why the set closed, or nil while it is open.
func (s *Set) CloseReason() error { return s.reason }

// Waiting reports whether w exists and has yet to end.
func (w *Waiter) Waiting() bool { return w != nil && w.done != nil }

// Settle ends the waiter with err, which is nil for success.
func (w *Waiter) Settle(err error) {
	if w.Waiting() {
		done := w.done
		w.Cancel()
		done(err)
	}
}

// Cancel ends the waiter in silence.
func (w *Waiter) Cancel() {
	if w.Waiting() {
		w.done = nil
		w.set.waiters = slices.DeleteFunc(w.set.waiters, func(other *Waiter) bool { return other == w })
	}
}
