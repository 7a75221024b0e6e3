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
	// faults are tried in the order in which they were added. Exhausted ones stay until they are cleared, because they
	// may still hold requests.
	faults []*fault
	polls  []*pendingRequest
}

// pendingRequest is a request in progress, as faults see it.
type pendingRequest struct {
	record *requestRecord
	cancel context.CancelFunc
	// fault is what hit the request last, or nil. It changes under faultSet.mu.
	fault *fault
	// streaming is set, under faultSet.mu, once the request's status can no longer change.
	streaming bool
}

// add adds a fault. If it is an outage, it also ends the waiting polls that it matches.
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
			// A stream has sent its status already, so it is only ended. The fault will hit its reconnection.
			if f.matches(poll.record) {
				poll.cancel()
			}
			continue
		}
		if poll.endedOrHeld() {
			continue
		}
		hit := f.tryHit(poll.record)
		if hit {
			poll.fault = f
			poll.cancel()
		}
	}
}

// endedOrHeld reports whether the request has been ended already, or is being held.
func (p *pendingRequest) endedOrHeld() bool {
	return p.fault != nil && (p.fault.isOutage() || p.fault.holdsRequests())
}

// clear removes the selected faults, and releases the requests that they hold.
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

// onArrival registers a live request as a poll, and returns the fault that hits the request, or nil.
func (s *faultSet) onArrival(pending *pendingRequest) *fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	if pending.record.Live {
		s.polls = append(s.polls, pending)
	}
	for _, f := range s.faults {
		if f.Kind == "reject" && pending.record.isBatch {
			// Each write of a batch meets this fault by itself, in nextRejection.
			continue
		}
		hit := f.tryHit(pending.record)
		if hit {
			pending.fault = f
			break
		}
	}
	return pending.fault
}

// nextRejection counts one write of a batch against the reject faults, and returns the one that hits it, or nil.
func (s *faultSet) nextRejection(batch *requestRecord) *fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.faults {
		if f.Kind != "reject" {
			continue
		}
		hit := f.tryHit(batch)
		if hit {
			return f
		}
	}
	return nil
}

// beforeResponse returns the fault that decides the response, or nil. From then on, a new outage can reach the request
// only if it is a stream.
func (s *faultSet) beforeResponse(pending *pendingRequest, streaming bool) *fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	pending.streaming = streaming
	if !streaming {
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

// serveFunc makes the response to a request. It is given the fault that hit the request on arrival, or nil.
type serveFunc func(context.Context, *fault) response

// withFaults returns the response of serve, or what a fault makes of it.
func (s *Server) withFaults(ctx context.Context, pending *pendingRequest, serve serveFunc, ifNoneMatch string) response {
	var resp response
	f := s.faults.onArrival(pending)
	switch {
	case f == nil:
		resp = serve(ctx, nil)
	case f.Kind == "cached":
		resp = f.cache.answer(pending.record.Query, func() response { return serve(ctx, f) })
	case f.misleads():
		resp = serve(ctx, f)
	case f.replacesResponse():
		// The request is not served.
	case f.Kind == "delay" || f.Kind == "hold":
		if s.waitForFault(ctx, f, pending.record) {
			resp = serve(ctx, f)
		}
	default:
		// To be held back or damaged, a body must be whole.
		resp = serve(ctx, f).buffered(ctx)
		if f.holdsRequests() && !s.waitForFault(ctx, f, pending.record) {
			resp = response{}
		}
	}

	// Ask again: in the meantime an outage may have hit the request, or a hold may have been cleared.
	f = s.faults.beforeResponse(pending, resp.events != nil)
	switch {
	case f == nil || f.Kind == "delay" || f.holdsRequests() || f.misleads():
		return resp.orNotModified(ifNoneMatch)
	case f.replacesResponse():
		return f.fakeResponse()
	default:
		// Never a 304, which would have no body to damage.
		return f.corrupt(resp)
	}
}

// waitForFault waits out a delay, or until a hold is cleared. It reports whether the request still wants a response.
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
