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
		if !poll.beyondOutage() && f.strikes(poll.seen) {
			poll.fault = f
			poll.cancel()
		}
	}
}

// beyondOutage reports whether the request has been ended already, or is being held.
func (v *visit) beyondOutage() bool {
	return v.fault != nil && (v.fault.outage() || v.fault.Kind == "hold")
}

func (s *faultSet) clear(selected tableSelector) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, poll := range s.polls {
		if poll.fault != nil && poll.fault.Kind == "hold" && selected(poll.fault.table) {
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

// leave returns the fault that decides the answer, or nil.
func (s *faultSet) leave(v *visit) *fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.polls = slices.DeleteFunc(s.polls, func(poll *visit) bool { return poll == v })
	return v.fault
}

// withFaults returns what serve answers, or what a fault makes of it.
func (s *Server) withFaults(ctx context.Context, seen *seenRequest, serve func(context.Context) response, ifNoneMatch string) response {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	v := &visit{seen: seen, cancel: cancel}
	var answer response
	if f := s.faults.enter(v); f == nil || s.letThrough(ctx, f, seen) {
		answer = serve(ctx)
	}
	switch f := s.faults.leave(v); {
	case f == nil || f.Kind == "delay" || f.Kind == "hold":
		return answer.revalidated(ifNoneMatch)
	case f.outage() || f.Kind == "html":
		return f.substitute()
	default:
		// Never a 304, which would have no body to damage.
		return f.damage(answer)
	}
}

// letThrough waits as long as the fault asks, and reports whether a real answer is needed.
func (s *Server) letThrough(ctx context.Context, f *fault, seen *seenRequest) bool {
	var elapsed <-chan time.Time
	var cleared <-chan struct{}
	switch f.Kind {
	case "delay":
		elapsed = time.After(time.Duration(f.Ms) * time.Millisecond)
	case "hold":
		cleared = f.cleared
		s.requests.update(func() { seen.Held = true })
		defer s.requests.update(func() { seen.Held = false })
	default:
		return !f.outage() && f.Kind != "html"
	}
	select {
	case <-elapsed:
	case <-cleared:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
