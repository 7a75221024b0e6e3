package devserver

import (
	"context"
	"slices"
	"sync"
	"time"
)

// faultSet holds the faults, and the live polls that a new outage must reach.
// One lock covers both, so a poll meets a fault either on arrival or while it
// waits, and never both or neither.
type faultSet struct {
	mu sync.Mutex
	// faults are tried in the order of their adding. Spent ones stay until they
	// are cleared, because they may still hold requests.
	faults []*fault
	polls  []*visit
}

// visit is a request on its way past the faults.
type visit struct {
	seen   *seenRequest
	cancel context.CancelFunc
	// fault is what hit the request last, or nil. It changes under faultSet.mu.
	fault *fault
	// streaming is set, under faultSet.mu, once the request's status can no longer change.
	streaming bool
}

func (s *faultSet) add(f *fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f.cleared = make(chan struct{})
	s.faults = append(s.faults, f)
	if !f.outage() {
		return
	}
	for _, poll := range s.polls {
		if poll.streaming && f.Kind == "status" {
			// A stream has sent its status, so the fault is saved for the reconnection.
			if f.matches(poll.seen) {
				poll.cancel()
			}
		} else if !poll.beyondOutage() && f.strikes(poll.seen) {
			poll.fault = f
			poll.cancel()
		}
	}
}

// beyondOutage reports whether the request has been ended already, or is being held.
func (v *visit) beyondOutage() bool {
	return v.fault != nil && (v.fault.outage() || v.fault.holds())
}

func (s *faultSet) clear(selected tableSelector) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, poll := range s.polls {
		if poll.fault != nil && poll.fault.holds() && selected(poll.fault.table) {
			poll.fault = nil
		}
	}
	s.faults = slices.DeleteFunc(s.faults, func(f *fault) bool {
		if selected(f.table) {
			close(f.cleared)
		}
		return selected(f.table)
	})
}

// enter returns the fault that hits a request on arrival, or nil.
func (s *faultSet) enter(v *visit) *fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v.seen.Live {
		s.polls = append(s.polls, v)
	}
	if i := slices.IndexFunc(s.faults, func(f *fault) bool { return f.strikes(v.seen) }); i >= 0 {
		v.fault = s.faults[i]
	}
	return v.fault
}

// settle returns the fault that decides the answer, or nil. After it only a
// stream can still be reached by an outage.
func (s *faultSet) settle(v *visit, streaming bool) *fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v.streaming = streaming; !streaming {
		s.remove(v)
	}
	return v.fault
}

func (s *faultSet) forget(v *visit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(v)
}

func (s *faultSet) remove(v *visit) {
	s.polls = slices.DeleteFunc(s.polls, func(poll *visit) bool { return poll == v })
}

// withFaults returns what serve answers, or what a fault makes of it.
func (s *Server) withFaults(ctx context.Context, v *visit, serve func(context.Context) response, ifNoneMatch string) response {
	var answer response
	switch f := s.faults.enter(v); {
	case f == nil:
		answer = serve(ctx)
	case f.outage() || f.Kind == "html":
	case f.Kind == "delay" || f.Kind == "hold":
		if s.wait(ctx, f, v.seen) {
			answer = serve(ctx)
		}
	default:
		// To be held back or damaged, a body must be whole.
		answer = serve(ctx).whole(ctx)
		if f.holds() && !s.wait(ctx, f, v.seen) {
			answer = response{}
		}
	}
	switch f := s.faults.settle(v, answer.events != nil); {
	case f == nil || f.Kind == "delay" || f.holds():
		return answer.revalidated(ifNoneMatch)
	case f.outage() || f.Kind == "html":
		return f.substitute()
	default:
		// Never a 304, which would have no body to damage.
		return f.damage(answer)
	}
}

// wait lasts as long as the fault asks, and reports whether the request still wants an answer.
func (s *Server) wait(ctx context.Context, f *fault, seen *seenRequest) bool {
	var elapsed <-chan time.Time
	var cleared <-chan struct{}
	if f.holds() {
		cleared = f.cleared
		s.requests.update(func() { seen.Held = true })
		defer s.requests.update(func() { seen.Held = false })
	} else {
		elapsed = time.After(time.Duration(f.Ms) * time.Millisecond)
	}
	select {
	case <-elapsed:
	case <-cleared:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
