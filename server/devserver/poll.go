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

// readShape answers a shape request. It waits for a write if the request is live and at the head of the log, or if its
// offset is beyond the head.
func (s *Server) readShape(ctx context.Context, request shapeRequest) response {
	active, err := s.backend.open(ctx, request.table, request.definition)
	if err != nil {
		return errorResponse(err)
	}
	shape, handle := active.shape, active.handle
	if request.handle != "" && request.handle != handle {
		return mustRefetch(handle)
	}
	started := time.Now()
	for {
		written := s.db.nextWrite()
		read, err := s.readLog(shape, request)
		if err != nil {
			return errorResponse(err)
		}
		if read.handle != handle {
			return mustRefetch(read.handle)
		}
		timeLeft := s.config.PollTimeout - time.Since(started)
		switch {
		case request.subset != nil:
			return subsetResponse(ctx, active, *request.subset, read.chunk.End)
		case request.offset.After(read.head):
			// The log gets half of the poll timeout to reach the offset.
			timeLeft -= s.config.PollTimeout / 2
			if timeLeft <= 0 {
				return errorResponse(invalidParam("offset", "out of bounds for this shape"))
			}
		case request.sse:
			return s.eventResponse(active, request, request.fault.distort(read, request.offset))
		case !request.live || !read.chunk.Empty() || timeLeft <= 0:
			return s.logResponse(shape, request, request.fault.distort(read, request.offset))
		}
		select {
		case <-written:
		case <-time.After(timeLeft):
		case <-ctx.Done():
			return response{}
		}
	}
}

// mustRefetch returns the 409 for a handle that has expired. replacement is the handle of the shape's new log, or
// empty if there is none yet.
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

// nextCursor returns the electric-cursor header. It is the same for all who poll in one period, so that a CDN can
// collapse their requests, yet always past the previous one, so that no poll repeats a URL.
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
	// handle is empty if the shape has no log, and then the other fields are zero too.
	handle string
	head   shapes.Offset
	chunk  shapes.Chunk
	// lsn is the whole database's position.
	lsn int64
}

// readLog reads the chunk that follows the request's offset.
func (s *Server) readLog(shape *shapes.Shape, request shapeRequest) (r logRead, err error) {
	err = s.db.file.Transact(func(tx *sqlfile.Tx) error {
		log, err := shape.FindLog(tx)
		if err != nil || log == nil {
			return err
		}
		r.handle = log.Handle
		r.lsn, err = s.backend.lsn(tx)
		if err != nil {
			return err
		}
		r.head, err = log.Head()
		if err != nil {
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
