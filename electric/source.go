// Package electric is Electric's HTTP shape protocol as a source. It owns the
// requests, the reading of responses, and the choice of where to commit. It does
// no I/O: its [Host] fetches for it.
//
// https://electric-sql.com/docs/api/http
package electric

import (
	"encoding/json"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

const (
	// silence is how long a request may bring no bytes. Electric answers a long poll
	// within 20 seconds.
	silence = 45 * time.Second
	// maxBacklog is how far fetching may run ahead of the store.
	maxBacklog = 6 << 20
)

// A Host does the source's I/O. A cancelled call never calls back.
type Host struct {
	// Fetch calls progress whenever bytes arrive, and done with all of them.
	Fetch func(url string, headers map[string]string, progress func(), done func(Response)) (cancel func())
	// Headers asks the app for a request's headers.
	Headers func(done func(map[string]string, error)) (cancel func())
}

// A Response is a whole HTTP response, or the failure to get one.
type Response struct {
	// Failure is the browser's word for why there is no whole response.
	Failure string
	Status  int
	// Header has lower-case names.
	Header map[string]string
	Body   string
}

// A position is a place in a shape's log. As JSON it is the stored cursor.
type position struct {
	Handle string `json:"handle"`
	Offset string `json:"offset"`
	// Expired is the handle before this one, which a cache may still be serving.
	Expired string `json:"expired,omitempty"`
	// Received counts the changes read from this log.
	Received int64 `json:"received"`
}

const beginning = "-1"

func (p position) cursor() string {
	text, _ := json.Marshal(p)
	return string(text)
}

// A Source follows one shape, with one request at a time.
type Source struct {
	settings wire.Electric
	host     Host
	run      *source.Run

	// at is where the next request starts. What lies between the stored cursor and
	// there is in tx, or on its way to the store.
	at position
	tx *source.Tx
	// live is true from an up-to-date until anything goes wrong.
	live bool
	// liveCursor is the last electric-cursor, which keeps successive polls' URLs apart.
	liveCursor string
	// uncached makes the next request one that no cache can have seen.
	uncached bool
	// schema is the last electric-schema that was found to fit.
	schema string

	// failures, expiries and hurried count what went wrong in a row, each for its backoff.
	failures, expiries, hurried int
	// refused is true if the last response refused the credentials.
	refused bool

	// What the source is waiting for: one of cancel, pause and room.
	cancel   func()
	deadline *wait.Timer
	pause    *wait.Timer
	room     *wait.Waiter
}

// New returns the source for a run.
func New(settings wire.Electric, host Host) *Source { return &Source{settings: settings, host: host} }

// Start implements [source.Source]. It carries on from a stage if there is one,
// else from the published cursor, else from the beginning.
func (s *Source) Start(run *source.Run) {
	s.run = run
	switch stored := run.Stored; {
	case stored.Stage != wire.NoStage && s.resume(stored.StageCursor):
		s.tx = run.Adopt()
	case s.resume(stored.Cursor):
	default:
		s.restart("")
	}
	s.showProgress()
	s.request()
}

func (s *Source) showProgress() {
	s.run.Status.Received, s.run.Status.Position = s.at.Received, s.at.Offset
}

func (s *Source) resume(cursor string) bool {
	return json.Unmarshal([]byte(cursor), &s.at) == nil && s.at.Handle != ""
}

// restart begins a log, whose rows will replace the collection's.
func (s *Source) restart(expired string) {
	if s.tx != nil {
		s.tx.Abandon()
	}
	s.at, s.live, s.liveCursor, s.tx = position{Offset: beginning, Expired: expired}, false, "", s.run.Begin()
	s.tx.Replace()
}

// Stop implements [source.Source].
func (s *Source) Stop(error) {
	s.hangUp()
	s.pause.Stop()
	s.room.Cancel()
}

// Wake cuts a backoff short, because the network may be back.
func (s *Source) Wake() {
	if s.pause.Pending() && s.run.Status.Connection == wire.Offline {
		s.pause.Stop()
		s.request()
	}
}

func (s *Source) hangUp() {
	s.deadline.Stop()
	if s.cancel != nil {
		s.cancel()
		s.cancel = nil
	}
}

func (s *Source) extendDeadline() {
	s.deadline.Stop()
	s.deadline = s.run.Clock.After(silence, func() {
		s.hangUp()
		s.retry(fault.New(fault.Network, "%s gave no answer for %v; trying again", s.settings.URL, silence), 0)
	})
}

func (s *Source) request() {
	s.extendDeadline()
	if !s.settings.Headers {
		s.fetch(nil)
		return
	}
	s.cancel = s.host.Headers(func(headers map[string]string, err error) {
		if err != nil {
			s.hangUp()
			s.retry(err, 0)
			return
		}
		s.fetch(headers)
	})
}

func (s *Source) fetch(headers map[string]string) {
	began := s.run.Clock.Now()
	s.cancel = s.host.Fetch(s.url(), headers, s.extendDeadline, func(response Response) {
		s.hangUp()
		s.receive(response, s.run.Clock.Now()-began)
	})
}

// next makes the next request, after a delay and once the store has caught up.
func (s *Source) next(delay time.Duration) {
	switch {
	case s.run.Reason() != nil:
	case delay > 0:
		s.pause = s.run.Clock.After(delay, func() { s.next(0) })
	default:
		s.room = s.run.Waits.Until(func() bool { return s.run.Backlog() <= maxBacklog }, func(err error) {
			if err == nil {
				s.request()
			}
		})
	}
}

// retry reports a failure that may pass, and asks again for the same position.
func (s *Source) retry(err error, atLeast time.Duration) {
	s.failures, s.live = s.failures+1, false
	s.run.Report(wire.Offline, err)
	if atLeast > 0 {
		// The server asked for this pause, so it is not one that Wake may cut short.
		s.run.Report(wire.Connecting, err)
	}
	s.next(max(atLeast, s.run.Clock.Backoff(s.failures, 500*time.Millisecond, 30*time.Second)))
}
