package electric

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
)

// receive decides what a response means, and what to ask next.
func (s *Source) receive(r Response, took time.Duration) {
	refusedBefore := s.refused
	s.refused = r.Status == 401 || r.Status == 403
	switch {
	case r.Failure != "":
		s.retry(fault.New(fault.Network, "%s could not be reached, or its answer was cut short (%s); if it is up, check its CORS headers", s.settings.URL, r.Failure), 0)
	case r.Status == 200 || r.Status == 204:
		s.accept(r, took)
	case r.Status == 409:
		// The handle that the server offers instead is not sent: it means nothing at the
		// beginning, and the next response's is the one that counts.
		s.refetch(s.at.Handle)
	case r.Status == 400 && strings.Contains(r.Body, "out of bounds for this shape"):
		s.refetch("")
	case s.refused && s.settings.Headers && !refusedBefore:
		// The app is asked for headers again, and may have a fresh token by now.
		s.next(0)
	case s.refused:
		s.run.Fail(fault.New(fault.Unauthorized, "%s refused the credentials (status %d); renew them, then call db.retry()", s.settings.URL, r.Status))
	case r.Status == 408 || r.Status == 429 || r.Status >= 500:
		s.retry(fault.New(fault.ServerError, "%s answered %d; trying again: %s", s.settings.URL, r.Status, fault.Excerpt(r.Body)),
			retryAfter(r.Header["retry-after"], s.run.Clock.Now()))
	default:
		s.run.Fail(fault.New(fault.ShapeRefused, "%s refused the shape of %s (status %d): %s", s.settings.URL, s.run.Declaration.Name, r.Status, fault.Excerpt(r.Body)))
	}
}

// retryAfter reads the header of that name: seconds or a date, at most an hour away.
func retryAfter(header string, now time.Duration) time.Duration {
	if seconds, err := strconv.Atoi(header); err == nil {
		return time.Duration(min(seconds, 3600)) * time.Second
	}
	if date, err := time.Parse(time.RFC1123, header); err == nil {
		return min(date.Sub(time.Unix(0, int64(now))), time.Hour)
	}
	return 0
}

// refetch gives up a log that is gone. Readers keep its rows until the next is whole.
func (s *Source) refetch(expired string) {
	s.restart(cmp.Or(expired, s.at.Expired))
	s.uncached = true
	s.showProgress()
	s.run.Report(wire.Syncing, nil)
	if s.expiries++; s.expiries <= 2 {
		s.next(0)
		return
	}
	s.failures = s.expiries - 3
	s.retry(fault.New(fault.ServerError, "%s expired %d logs of %s in a row before any could be read; trying again", s.settings.URL, s.expiries, s.run.Declaration.Name), 0)
}

// reject commits nothing of a response, and asks again past any cache that holds it.
func (s *Source) reject(format string, args ...any) {
	s.uncached = true
	s.retry(fault.New(fault.BadResponse, "%s "+format, append([]any{s.settings.URL}, args...)...), 0)
}

// accept reads a successful response whole before it believes any of it.
func (s *Source) accept(r Response, took time.Duration) {
	handle, offset, schema := r.Header["electric-handle"], r.Header["electric-offset"], r.Header["electric-schema"]
	switch {
	case strings.HasPrefix(strings.TrimSpace(r.Body), "<"):
		s.reject("answered with a web page, not a shape; check the URL, and whether a proxy or captive portal is in the way")
		return
	case handle == "" || offset == "" || schema == "" && s.schema == "" && r.Status == 200:
		s.reject("answered without the electric-handle, electric-offset or electric-schema header; a proxy must pass them on and, across origins, expose them with CORS")
		return
	case handle == s.at.Expired:
		s.reject("answered from a log that has expired; a cache in front of it must key on the whole query string")
		return
	case handle != s.at.Handle && s.at.Offset != beginning:
		s.refetch("")
		return
	}

	log := chunk{upToDate: true}
	err := s.checkSchema(schema)
	if err == nil && r.Status == 200 {
		log, err = readChunk(s.run.Declaration, s.run.Limits, r.Body)
	}
	switch {
	case err != nil && fault.From(err).Code != fault.Internal:
		s.run.Fail(err)
	case err != nil:
		s.reject("answered with something that is not a shape log (%v); a proxy may have cut or changed it", err)
	case log.mustRefetch:
		s.refetch(handle)
	case offset == s.at.Offset && !log.upToDate && !s.live:
		s.reject("answered with the offset that it was asked for, and nothing new; a cache in front of it must key on the whole query string")
	default:
		delay := s.pace(s.live && offset == s.at.Offset, took)
		s.advance(log, handle, offset)
		s.liveCursor = r.Header["electric-cursor"]
		s.next(delay)
	}
}

// pace slows down long polls that come back empty at once, as they do from a cache
// that ignores the cursor or a proxy that will not wait.
func (s *Source) pace(empty bool, took time.Duration) time.Duration {
	if !empty || took > 100*time.Millisecond {
		s.hurried = 0
		return 0
	}
	s.hurried++
	return s.run.Clock.Backoff(s.hurried, 100*time.Millisecond, 5*time.Second)
}
