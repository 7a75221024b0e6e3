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
	polls  []*pendingRequest
}

// pendingRequest is a request on its way past the faults.
type pendingRequest struct {
	record *requestRecord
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
	if !f.isOutage() {
		return
	}
	for _, poll := range s.polls {
		if poll.streaming && f.Kind == "status" {
			// A stream has sent its status, so the fault is saved for the reconnection.
			if f.matches(poll.record) {
				poll.cancel()
			}
		} else if !poll.endedOrHeld() && f.tryHit(poll.record) {
			poll.fault = f
			poll.cancel()
		}
	}
}

// endedOrHeld reports whether the request has been ended already, or is being held.
func (p *pendingRequest) endedOrHeld() bool {
	return p.fault != nil && (p.fault.isOutage() || p.fault.holdsRequests())
}

func (s *faultSet) clear(selected tableSelector) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, poll := range s.polls {
		if poll.fault != nil && poll.fault.holdsRequests() && selected(poll.fault.table) {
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

// onArrival returns the fault that hits a request on arrival, or nil.
func (s *faultSet) onArrival(pending *pendingRequest) *fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	if pending.record.Live {
		s.polls = append(s.polls, pending)
	}
	if i := slices.IndexFunc(s.faults, func(f *fault) bool { return f.tryHit(pending.record) }); i >= 0 {
		pending.fault = s.faults[i]
	}
	return pending.fault
}

// beforeResponse returns the fault that decides the answer, or nil. After it only a
// stream can still be reached by an outage.
func (s *faultSet) beforeResponse(pending *pendingRequest, streaming bool) *fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	if pending.streaming = streaming; !streaming {
		s.removePoll(pending)
	}
	return pending.fault
}

func (s *faultSet) onFinish(pending *pendingRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removePoll(pending)
}

func (s *faultSet) removePoll(pending *pendingRequest) {
	s.polls = slices.DeleteFunc(s.polls, func(poll *pendingRequest) bool { return poll == pending })
}

// withFaults returns what serve answers, or what a fault makes of it.
func (s *Server) withFaults(ctx context.Context, pending *pendingRequest, serve func(context.Context) response, ifNoneMatch string) response {
	var resp response
	switch f := s.faults.onArrival(pending); {
	case f == nil:
		resp = serve(ctx)
	case f.isOutage() || f.Kind == "html":
	case f.Kind == "delay" || f.Kind == "hold":
		if s.waitForFault(ctx, f, pending.record) {
			resp = serve(ctx)
		}
	default:
		// To be held back or damaged, a body must be whole.
		resp = serve(ctx).buffered(ctx)
		if f.holdsRequests() && !s.waitForFault(ctx, f, pending.record) {
			resp = response{}
		}
	}
	switch f := s.faults.beforeResponse(pending, resp.events != nil); {
	case f == nil || f.Kind == "delay" || f.holdsRequests():
		return resp.orNotModified(ifNoneMatch)
	case f.isOutage() || f.Kind == "html":
		return f.fakeResponse()
	default:
		// Never a 304, which would have no body to damage.
		return f.corrupt(resp)
	}
}

// waitForFault lasts as long as the fault asks, and reports whether the request still wants an answer.
func (s *Server) waitForFault(ctx context.Context, f *fault, record *requestRecord) bool {
	var elapsed <-chan time.Time
	var cleared <-chan struct{}
	if f.holdsRequests() {
		cleared = f.cleared
		s.requests.update(func() { record.Held = true })
		defer s.requests.update(func() { record.Held = false })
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
