package electric

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
)

// maxExpiredAnswers is how many requests in a row may fail before an expired handle is believed
// again. A server also answers 409 while a proxy has the shape's definition changed.
const maxExpiredAnswers = 3

func (r response) logIsGone() bool {
	isPastItsEnd := r.Status == 400 && strings.Contains(r.Body, "out of bounds for this shape")
	return r.Status == 409 || isPastItsEnd
}

// isFromOtherLog reports whether a response names another log than the one that was asked for.
func (r response) isFromOtherLog(handle string) bool {
	named := r.Header["electric-handle"]
	return named != "" && named != handle
}

func (r response) isWebPage() bool { return strings.HasPrefix(strings.TrimSpace(r.Body), "<") }

// reason returns what the body of a refusal says, after a colon, or nothing.
func (r response) reason() string {
	text := strings.TrimSpace(r.Body)
	if text == "" || r.isWebPage() {
		return ""
	}
	return ": " + fault.Excerpt(text)
}

// expired returns the handle that a response shows to be dead, if it does.
func (r response) expired(handle string) string {
	if r.Status != 409 {
		return ""
	}
	return handle
}

// errorOf returns the error for a response that brings no rows, and whether asking
// again may help. It is nil for one that can be read.
func (s *Source) errorOf(r response) (retryable bool, err error) {
	url := s.settings.URL
	switch {
	case r.err != nil:
		return !r.TooLarge, r.err
	case r.Status == 401 || r.Status == 403:
		return false, fault.New(fault.Unauthorized, "%s refused the credentials (status %d)%s; mend or renew them, then call db.retry()", url, r.Status, r.reason())
	case r.Status == 408 || r.Status == 429 || r.Status >= 500:
		return true, fault.New(fault.ServerError, "%s answered %d; trying again: %s", url, r.Status, fault.Excerpt(r.Body))
	case r.Status != 200 && r.Status != 204:
		return false, fault.New(fault.ShapeRefused, "%s refused a request for %s (status %d): %s", url, s.run.Declaration.Name, r.Status, fault.Excerpt(r.Body))
	case r.isWebPage():
		return true, s.badResponse("answered with a web page, not a shape; check the URL, and whether a proxy or captive portal is in the way")
	}
	return false, nil
}

// credentials follows what the server says of them, over a series of requests.
type credentials struct{ wereRefused bool }

// note takes the error of each response, and reports whether to ask once more. After a first
// refusal the app is asked for headers again, and may have a fresh token by now.
func (c *credentials) note(err error, settings Settings) (mayRenew bool) {
	wereRefusedBefore := c.wereRefused
	c.wereRefused = fault.Is(err, fault.Unauthorized)
	return c.wereRefused && !wereRefusedBefore && settings.Headers
}

func (s *Source) badResponse(format string, args ...any) error {
	return fault.New(fault.BadResponse, "%s "+format, append([]any{s.settings.URL}, args...)...)
}

// unreadable gives a code to an error from reading a body. One that has a code already
// is about the rows, and asking again cannot mend it.
func (s *Source) unreadable(err error) (retryable bool, _ error) {
	if !fault.Is(err, fault.Internal) {
		return false, err
	}
	return true, s.badResponse("answered with something that is not a shape log (%v); a proxy may have cut or changed it", err)
}

// onResponse decides what news of a request means, and what to ask next.
func (st *stream) onResponse(r response, took time.Duration) {
	if st.onEvents(r, took) {
		return
	}
	if r.Partial {
		st.prefetch(r)
		return
	}
	st.enter(deciding)
	retryable, err := st.errorOf(r)
	mayRenew := st.credentials.note(err, st.settings)
	switch {
	case r.NoConnection:
		st.pollLater()
	case r.silent && st.live && !st.events.asked:
		// The server's poll timeout may be longer than was thought. The next request tells.
		st.timeouts.pollCut = true
		st.catchUp(0)
	case r.logIsGone():
		// The handle that a 409 offers instead is not sent: it means nothing at the start
		// of a log, and the next response's is the one that counts.
		st.refetch(r.expired(st.at.Handle))
	case mayRenew:
		st.requestAfter(0)
	case st.mayRefuseEnclosing(err):
		st.at.Enclosed = false
		st.requestAfter(0)
	case err != nil:
		st.run.WasForbidden = r.Status == 403 && st.isMain()
		st.run.WasRefused = fault.Is(err, fault.ShapeRefused) && st.isMain()
		st.reject(retryable, err, retryAfter(r.Header["retry-after"], st.run.Clock.Now()))
	default:
		st.accept(r, took)
	}
}

// reject commits nothing of a response. If it was bad, the next request goes past any
// cache that may hold it.
func (st *stream) reject(retryable bool, err error, atLeast time.Duration) {
	st.uncached = st.uncached || fault.Is(err, fault.BadResponse)
	if retryable {
		st.retry(err, atLeast)
	} else {
		st.fail(err)
	}
}

// retryAfter reads the header of that name: seconds or a date, at most an hour away.
func retryAfter(header string, now time.Duration) time.Duration {
	if seconds, err := strconv.Atoi(header); err == nil {
		return time.Duration(min(max(seconds, 0), 3600)) * time.Second
	}
	if date, ok := parseHTTPDate(header); ok {
		return min(date.Sub(time.Unix(0, int64(now))), time.Hour)
	}
	return 0
}

// parseHTTPDate reads a date such as "Sun, 06 Nov 1994 08:49:37 GMT". time.Parse would add 8 KB to every visit's download.
func parseHTTPDate(text string) (date time.Time, ok bool) {
	fields := strings.Split(strings.ReplaceAll(text, ":", " "), " ")
	if len(fields) != 8 {
		return date, false
	}
	month := 1 + slices.Index(strings.Split("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec", " "), fields[2])
	ok = month > 0
	number := func(i int) int {
		n, err := strconv.Atoi(fields[i])
		ok = ok && err == nil
		return n
	}
	date = time.Date(number(3), time.Month(month), number(1), number(4), number(5), number(6), 0, time.UTC)
	return date, ok
}

// freeRefetches is how many logs in a row may be gone before the stream backs off.
const freeRefetches = 2

// refetch gives up a log that is gone. Readers keep its rows until the next has theirs.
func (st *stream) refetch(expired string) {
	st.enter(deciding)
	// A log that is gone as soon as it has been read is no better than one that never was.
	if st.upToDateSince != 0 && st.run.Clock.Now()-st.upToDateSince > time.Second {
		st.expiries = 0
	}
	st.upToDateSince = 0
	st.restart(cmp.Or(expired, st.at.Expired))
	st.uncached = true
	st.showProgress()
	st.report(wire.Syncing, nil)
	st.expiries++
	if st.expiries <= freeRefetches {
		st.requestAfter(0)
		return
	}
	st.failures = st.expiries - freeRefetches - 1
	st.retry(fault.New(fault.ServerError, "%s expired %d logs of %s in a row before any could be followed; trying again", st.settings.URL, st.expiries, st.run.Declaration.Name), 0)
}

// accept reads a successful response whole before it believes any of it.
func (st *stream) accept(r response, took time.Duration) {
	handle, offset, schema := r.Header["electric-handle"], r.Header["electric-offset"], r.Header["electric-schema"]
	lacksSchema := r.Status == 200 && schema == "" && st.schema == ""
	switch {
	case handle == "" || offset == "" || lacksSchema:
		st.reject(true, st.badResponse("answered without the electric-handle, electric-offset or electric-schema header; a proxy must pass them on and, across origins, expose them with CORS"), 0)
		return
	case handle == st.at.Expired:
		if st.failures+1 >= maxExpiredAnswers {
			st.at.Expired = ""
		}
		st.reject(true, st.badResponse("answered from a log that has expired; a cache in front of it must key on the whole query string"), 0)
		return
	case handle != st.at.Handle && st.at.Handle != "":
		st.refetch("")
		return
	case parseOffset(offset) == nil || slices.Compare(parseOffset(offset), parseOffset(st.at.Offset)) < 0:
		// Believing it would put older rows over newer ones (D3).
		st.reject(true, st.badResponse("answered with the offset %q, which does not follow %s; a cache in front of it must key on the whole query string", fault.Excerpt(offset), st.at.Offset), 0)
		return
	}

	if err := st.checkSchema(schema); err != nil {
		st.rejectUnreadable(err)
		return
	}
	if r.Status != 200 {
		st.follow(chunk{upToDate: true}, r.Header, took)
		return
	}
	reader := st.newChunkReader(r.Body, st.at.Skip, st.forSubsets != nil)
	st.readInPieces(reader, func(log chunk) { st.follow(log, r.Header, took) })
}

func (st *stream) rejectUnreadable(err error) {
	retryable, err := st.unreadable(err)
	st.reject(retryable, err, 0)
}

// readInPieces lets the tab take its other events between the pieces of a long body. Until the
// last, the stream is as it was while the response was on its way.
func (st *stream) readInPieces(reader *chunkReader, done func(chunk)) {
	reader.read(st.run.Limits.ReadBytes)
	if reader.unfinished {
		st.enter(reading)
		st.cancelWait = st.run.Clock.WhenIdle(func() { st.readInPieces(reader, done) }).Stop
		return
	}
	st.enter(deciding)
	log, err := reader.finish()
	if err != nil {
		st.rejectUnreadable(err)
		return
	}
	done(log)
}

// follow moves on along the log, unless the chunk that was read shows that something is amiss.
func (st *stream) follow(log chunk, header map[string]string, took time.Duration) {
	handle, offset := header["electric-handle"], header["electric-offset"]
	misfit := st.checkFitsGroup(log)
	switch {
	case log.mustRefetch:
		st.refetch(handle)
	case misfit != nil:
		st.fail(misfit)
	case log.upToDate && log.skipped < st.at.Skip:
		st.reject(true, st.badResponse("answered with less of its log than it had before, as a cache may; trying again past it"), 0)
	case offset == st.at.Offset && !log.upToDate && !st.live:
		st.reject(true, st.badResponse("answered with the offset that it was asked for, and nothing new; a cache in front of it must key on the whole query string"), 0)
	default:
		timedOut := st.live && offset == st.at.Offset
		st.timeouts.answered(len(log.parts) > 0, timedOut, took)
		delay := st.delayAfterEmptyPoll(timedOut, took)
		st.liveCursor = cmp.Or(header["electric-cursor"], st.liveCursor)
		untilPublishing := st.advance(log, handle, offset)
		st.requestAfter(max(delay, untilPublishing))
	}
}

// delayAfterEmptyPoll slows down long polls that come back empty at once, as they do from a cache
// that ignores the cursor or a proxy that will not wait.
func (st *stream) delayAfterEmptyPoll(empty bool, took time.Duration) time.Duration {
	if !empty || took > time.Second {
		st.emptyPolls = 0
		return 0
	}
	st.emptyPolls++
	return st.run.Clock.Backoff(st.emptyPolls, 100*time.Millisecond, 5*time.Second)
}
