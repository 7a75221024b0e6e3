package devserver

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/tabstep/tabstep/server/devserver/shapes"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
)

const mustRefetchBody = `[{"headers":{"control":"must-refetch"}}]`

var cursorEpoch = time.Date(2024, time.October, 9, 0, 0, 0, 0, time.UTC)

// readShape answers a request, waiting if it is live at the head or beyond the head.
func (s *Server) readShape(ctx context.Context, request shapeRequest) response {
	active, err := s.backend.open(ctx, request.table, request.definition)
	if err != nil {
		return errorResponse(err)
	}
	shape, handle := active.shape, active.handle
	if request.handle != "" && request.handle != handle {
		return mustRefetch(handle)
	}
	began := time.Now()
	for {
		written := s.db.nextWrite()
		r, err := s.readLog(shape, request)
		if err != nil {
			return errorResponse(err)
		}
		if r.handle != handle {
			return mustRefetch(r.handle)
		}
		left := s.config.PollTimeout - time.Since(began)
		switch {
		case request.subset != nil:
			return subsetResponse(ctx, active, *request.subset, r.chunk.End)
		case request.offset.After(r.head):
			if left -= s.config.PollTimeout / 2; left <= 0 {
				return errorResponse(invalidParam("offset", "out of bounds for this shape"))
			}
		case request.sse:
			return s.eventResponse(active, request, r)
		case !request.live || !r.chunk.Empty() || left <= 0:
			return s.logResponse(shape, request, r)
		}
		select {
		case <-written:
		case <-time.After(left):
		case <-ctx.Done():
			return response{}
		}
	}
}

// mustRefetch names the log that replaces the client's, if there is one yet.
func mustRefetch(replacement string) response {
	resp := response{status: http.StatusConflict, body: []byte(mustRefetchBody), header: cacheableHeader("max-age=1, must-revalidate")}
	if replacement != "" {
		resp.header = cacheableHeader("max-age=60, must-revalidate")
		resp.header.Set("Electric-Handle", replacement)
	}
	return resp
}

func cacheableHeader(policy string) http.Header {
	return http.Header{"Content-Type": {"application/json; charset=utf-8"}, "Cache-Control": {"public, " + policy}}
}

func (s *Server) logResponse(shape *shapes.Shape, request shapeRequest, r logRead) response {
	timedOut := request.live && r.chunk.Empty()
	header := cacheableHeader(cachePolicy(request))
	header.Set("Electric-Handle", r.handle)
	header.Set("Electric-Offset", r.chunk.End.String())
	header.Set("Electric-Has-Data", strconv.FormatBool(!timedOut && !request.now))
	if request.live {
		header.Set("Electric-Cursor", nextCursor(request.cursor, time.Now(), s.config.PollTimeout))
	} else {
		header.Set("Electric-Schema", shape.SchemaHeader())
	}

	from := request.offset.String()
	if request.now {
		from = "now"
	}
	etag := fmt.Sprintf("%s:%s:%s", r.handle, from, r.chunk.End)
	if timedOut {
		etag += fmt.Sprintf(":%d", time.Now().UnixNano())
	}
	header.Set("Etag", `"`+etag+`"`)

	// A snapshot chunk ends before 0_inf, so -1 is never up to date.
	if r.chunk.End == r.head {
		header.Set("Electric-Up-To-Date", "")
		if request.live && !timedOut {
			r.lsn = r.head.LSN
		}
		r.chunk.MarkUpToDate(r.lsn)
	}
	return response{status: http.StatusOK, header: header, body: r.chunk.JSON(), changes: r.chunk.Changes}
}

func cachePolicy(request shapeRequest) string {
	switch {
	case request.live:
		return "max-age=5, stale-while-revalidate=5"
	case request.offset == shapes.Start:
		return "max-age=604800, s-maxage=3600, stale-while-revalidate=2629746"
	}
	return "max-age=60, stale-while-revalidate=300"
}

// nextCursor is the same for all who poll in one period, so that a CDN can join
// their requests, yet always past the previous one, so that no poll repeats a URL.
func nextCursor(previous string, now time.Time, pollTimeout time.Duration) string {
	period := cmp.Or(int64(pollTimeout/time.Second), 1)
	seconds := int64(now.Sub(cursorEpoch) / time.Second)
	next := (seconds + period - 1) / period * period
	if last, err := strconv.ParseInt(previous, 10, 64); err == nil && next <= last {
		next = last + 1 + rand.Int64N(3600)
	}
	return strconv.FormatInt(next, 10)
}

// logRead is what a log held at one moment.
type logRead struct {
	// handle is empty if the shape has no log, and then so is the rest.
	handle string
	head   shapes.Offset
	chunk  shapes.Chunk
	// lsn is the whole database's position.
	lsn int64
}

func (s *Server) readLog(shape *shapes.Shape, request shapeRequest) (r logRead, err error) {
	err = s.db.file.Transact(func(tx *sqlfile.Tx) error {
		log, err := shape.FindLog(tx)
		if err != nil || log == nil {
			return err
		}
		r.handle = log.Handle
		if r.lsn, err = s.backend.lsn(tx); err != nil {
			return err
		}
		if r.head, err = log.Head(); err != nil {
			return err
		}
		if request.now {
			request.offset = r.head
		}
		r.chunk, err = log.Read(request.offset, s.config.ChunkBytes)
		return err
	})
	return r, err
}
