package devserver

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"time"
)

const keepAliveAfter = 21 * time.Second

// eventSource yields the pieces of an SSE body, each with its count of change messages.
type eventSource func(context.Context) iter.Seq2[[]byte, int]

// eventResponse answers an SSE request. As with Electric, a client that is behind
// gets one chunk and the end of the stream, and only one at the head is kept.
func (s *Server) eventResponse(open openShape, request shapeRequest, r reading) response {
	answer := s.logResponse(open.shape, request, r)
	answer.header.Set("Content-Type", "text/event-stream")
	answer.header.Set("Cache-Control", fmt.Sprintf("public, max-age=%d", max(0, s.config.SSEDuration/time.Second-1)))
	answer.header.Set("Electric-Has-Data", "true")
	answer.header.Del("Etag")
	if answer.body = nil; r.page.Empty() {
		answer.events = func(ctx context.Context) iter.Seq2[[]byte, int] { return s.follow(ctx, open, request) }
	} else {
		answer.body = r.events()
	}
	return answer
}

// events gives up-to-date the shape's own position, because clients make an offset of it.
func (r reading) events() []byte {
	if r.page.End == r.head {
		r.page.MarkUpToDate(r.head.LSN)
	}
	return r.page.Events()
}

// follow yields what the log gains, until the stream's time is up or the log is gone.
func (s *Server) follow(ctx context.Context, open openShape, request shapeRequest) iter.Seq2[[]byte, int] {
	return func(yield func([]byte, int) bool) {
		ctx, cancel := context.WithTimeout(ctx, s.config.SSEDuration)
		defer cancel()
		// A shorter stream keeps the proportion, so that it has keep-alives too.
		patience := min(keepAliveAfter, s.config.SSEDuration/60*21+time.Millisecond)
		idle := time.NewTicker(patience)
		defer idle.Stop()
		for ctx.Err() == nil {
			written := s.db.nextWrite()
			r, err := s.read(open.shape, request)
			if err != nil || r.handle != open.handle {
				return
			}
			if !r.page.Empty() {
				if !yield(r.events(), r.page.Changes) {
					return
				}
				request.offset = r.page.End
				idle.Reset(patience)
				continue
			}
			select {
			case <-written:
			case <-ctx.Done():
			case <-idle.C:
				if !yield([]byte(": keep-alive\n\n"), 0) {
					return
				}
			}
		}
	}
}

// whole ends a stream with its first changes, and makes a plain response of it.
func (r response) whole(ctx context.Context) response {
	if r.events != nil {
		for piece, changes := range r.events(ctx) {
			if r.body, r.changes = append(r.body, piece...), changes; changes > 0 {
				break
			}
		}
		r.events = nil
	}
	return r
}

func (s *Server) stream(ctx context.Context, w http.ResponseWriter, answer response, seen *seenRequest) {
	s.requests.update(func() { seen.Streaming = true })
	defer s.requests.update(func() { seen.Streaming = false })
	maps.Copy(w.Header(), answer.header)
	// A write fails only when the client has gone, which also ends ctx.
	flush := http.NewResponseController(w).Flush
	_ = flush()
	for piece, changes := range answer.events(ctx) {
		s.requests.update(func() { seen.Changes += changes })
		_, _ = w.Write(piece)
		_ = flush()
	}
	if ctx.Err() != nil {
		panic(http.ErrAbortHandler) // an outage is no orderly end
	}
}
