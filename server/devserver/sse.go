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

// eventResponse answers an SSE request. As with Electric, a client that is behind gets one chunk and the end of the
// stream. The stream stays open only for a client at the head of the log.
func (s *Server) eventResponse(active activeShape, request shapeRequest, r logRead) response {
	resp := s.logResponse(active.shape, request, r)
	resp.header.Set("Content-Type", "text/event-stream")
	resp.header.Set("Cache-Control", fmt.Sprintf("public, max-age=%d", max(0, s.config.SSEDuration/time.Second-1)))
	resp.header.Set("Electric-Has-Data", "true")
	resp.header.Del("Etag")
	resp.body = nil
	if r.chunk.Empty() {
		resp.events = func(ctx context.Context) iter.Seq2[[]byte, int] { return s.followLog(ctx, active, request) }
	} else {
		resp.body = r.events()
	}
	return resp
}

// events returns the chunk as server-sent events. Its up-to-date message has the LSN of the shape's log rather than
// the database's, because clients make an offset of it.
func (r logRead) events() []byte {
	if r.chunk.End == r.head {
		r.chunk.MarkUpToDate(r.head.LSN)
	}
	return r.chunk.Events()
}

// followLog yields what the log gains, until the stream's time is up or the log is gone.
func (s *Server) followLog(ctx context.Context, active activeShape, request shapeRequest) iter.Seq2[[]byte, int] {
	return func(yield func([]byte, int) bool) {
		ctx, cancel := context.WithTimeout(ctx, s.config.SSEDuration)
		defer cancel()
		// Electric waits 21 of a stream's 60 seconds. A shorter stream keeps that proportion, so that it has keep-alives too.
		keepAliveInterval := min(keepAliveAfter, s.config.SSEDuration/60*21+time.Millisecond)
		idle := time.NewTicker(keepAliveInterval)
		defer idle.Stop()
		for ctx.Err() == nil {
			written := s.db.nextWrite()
			r, err := s.readLog(active.shape, request)
			if err != nil || r.handle != active.handle {
				return
			}
			if !r.chunk.Empty() {
				r = request.fault.distort(r, request.offset)
				if !yield(r.events(), r.chunk.Changes) {
					return
				}
				request.offset = r.chunk.End
				idle.Reset(keepAliveInterval)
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

// buffered turns a stream into a plain response, which ends with the stream's first changes.
func (r response) buffered(ctx context.Context) response {
	if r.events != nil {
		for piece, changes := range r.events(ctx) {
			r.body = append(r.body, piece...)
			r.changes = changes
			if changes > 0 {
				break
			}
		}
		r.events = nil
	}
	return r
}

func (s *Server) sendStream(ctx context.Context, w http.ResponseWriter, resp response, record *requestRecord) {
	s.requests.update(func() { record.Streaming = true })
	defer s.requests.update(func() { record.Streaming = false })
	maps.Copy(w.Header(), resp.header)
	// A write fails only when the client has gone, which also ends ctx.
	flush := http.NewResponseController(w).Flush
	_ = flush()
	for piece, changes := range resp.events(ctx) {
		s.requests.update(func() { record.Changes += changes })
		_, _ = w.Write(piece)
		_ = flush()
	}
	if ctx.Err() != nil {
		panic(http.ErrAbortHandler) // An outage must look like a broken connection, not like the stream's end.
	}
}
