package electric

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
)

const (
	// After maxShortStreams streams in a row that brought no change and ended within shortStream, a log goes back
	// to long polls.
	shortStream     = time.Second
	maxShortStreams = 3
	// maxPending bounds what is held while an up-to-date is awaited. More is left to
	// ordinary requests, which come in chunks.
	maxPending = 4 << 20
)

// events is a stream's use of server-sent events.
// https://html.spec.whatwg.org/multipage/server-sent-events.html
type events struct {
	// asked is true if the present request asked for events, and open once they come.
	asked, open bool
	// shortStreams counts the streams in a row that neither lasted nor brought a change.
	shortStreams int
	// progressed is true once the present stream has brought one.
	progressed bool

	// line is the start of a line whose end has yet to come, and data that of an event.
	line, data []byte
	// messages holds the events since the last up-to-date, each with a comma before it.
	messages []byte
}

// begin readies for a live request, and reports whether it should ask for events.
func (e *events) begin(wanted bool) bool {
	*e = events{asked: wanted && e.shortStreams < maxShortStreams, shortStreams: e.shortStreams}
	return e.asked
}

// read takes the next bytes, and returns each run of messages that they bring up to
// date, as a JSON array.
func (e *events) read(text string) (runs []string) {
	for {
		line, rest, ended := strings.Cut(text, "\n")
		e.line, text = append(e.line, line...), rest
		if !ended {
			return runs
		}
		line, e.line = strings.TrimSuffix(string(e.line), "\r"), e.line[:0]
		if data, ok := strings.CutPrefix(line, "data:"); ok {
			e.data = append(append(e.data, data...), '\n')
		} else if line == "" && len(e.data) > 0 {
			e.messages = append(append(e.messages, ','), e.data...)
			if isControl(string(e.data)) {
				runs, e.messages = append(runs, asArray(e.messages)), e.messages[:0]
			}
			e.data = e.data[:0]
		}
	}
}

func (e *events) pending() int { return len(e.line) + len(e.data) + len(e.messages) }

// onEvents takes news of a request for events, unless it is that of an ordinary response.
func (st *stream) onEvents(r response, took time.Duration) (taken bool) {
	e := &st.events
	if !st.live || !e.asked {
		return false
	}
	if r.Status == 200 && strings.HasPrefix(r.Header["content-type"], "text/event-stream") {
		e.open = true
	}
	switch {
	case !e.open && (r.Partial || r.NoConnection || r.logIsGone()):
		return false
	case !e.open:
		retryable, err := st.errorOf(r)
		if !fault.Is(err, fault.ShapeRefused) {
			// A proxy that buffers events lets nothing through, and another may fail on them. An
			// outage counts only once, since an ordinary request must succeed before the next stream.
			if retryable {
				e.shortStreams++
			}
			return false
		}
		// A proxy that takes long polls may refuse events.
		e.shortStreams = maxShortStreams
		st.requestAfter(0)
	case !r.Partial:
		st.eventsEnded(r, took)
	default:
		st.onEventBytes(r)
	}
	return true
}

// onEventBytes takes more of a stream of events that is open.
func (st *stream) onEventBytes(r response) {
	e := &st.events
	isSound := r.Header["electric-handle"] == st.at.Handle
	if isSound {
		isSound = st.takeEvents(e.read(r.Body))
	}
	switch {
	case !isSound || e.pending() > maxPending:
		// Whatever is amiss, an ordinary request will either get past it or name it.
		e.shortStreams++
		st.catchUp(0)
	case st.isFarAhead():
		st.catchUp(0)
	default:
		st.credentials = credentials{}
		st.liveCursor = cmp.Or(r.Header["electric-cursor"], st.liveCursor)
	}
}

// takeEvents commits runs of messages, and reports whether it could. The headers gave
// the offset only as it was at the start, so each run's is that of its last change.
func (st *stream) takeEvents(runs []string) bool {
	for _, run := range runs {
		log, err := st.readChunk(run, 0, st.forSubsets != nil)
		if err != nil || !log.upToDate || log.tagged || st.checkFitsGroup(log) != nil {
			return false
		}
		offset := st.at.Offset
		if len(log.parts) > 0 {
			offset = log.offset
		}
		if offset == "" {
			return false
		}
		if offset != st.at.Offset {
			st.events.progressed = true
			st.events.shortStreams = 0
		}
		st.advance(log, st.at.Handle, offset)
	}
	return true
}

func (st *stream) eventsEnded(r response, took time.Duration) {
	e := &st.events
	var delay time.Duration
	// A server that has changes waiting sends them and closes at once.
	endedEmpty := took < shortStream && !e.progressed && !st.hasPendingChanges()
	if endedEmpty || r.silent {
		e.shortStreams++
		delay = st.run.Clock.Backoff(e.shortStreams, 200*time.Millisecond, 5*time.Second)
	} else {
		e.shortStreams = 0
	}
	// A stream also just ends when its log does, and the next request learns of that.
	if e.pending() > 0 || r.err != nil {
		st.catchUp(delay)
	} else {
		st.requestAfter(delay)
	}
}

// hasPendingChanges reports whether changes have come that no up-to-date has followed.
func (st *stream) hasPendingChanges() bool {
	messages := st.events.messages
	if len(messages) == 0 {
		return false
	}
	log, err := st.readChunk(asArray(messages), 0, st.forSubsets != nil)
	return err == nil && slices.Compare(parseOffset(log.offset), parseOffset(st.at.Offset)) > 0
}

// asArray returns messages that each have a comma before them as a JSON array.
func asArray(messages []byte) string { return "[" + string(messages[1:]) + "]" }
