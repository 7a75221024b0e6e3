package electric

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

var todos, _ = table.Declare(table.Spec{Name: "todos", Key: []string{"id"}, Columns: []table.ColumnSpec{
	{Name: "id", Type: "int4"}, {Name: "title", Type: "text"},
}})

// Slices are tiny, so that a few changes are enough to need a stage.
var limits = source.Limits{
	Slice: source.Size{Ops: 3, Bytes: 1 << 30}, ReplacingSlice: source.Size{Ops: 3, Bytes: 1 << 30}, ReadBytes: 1 << 30,
	HeadStart: time.Second, PollSpacing: source.DefaultLimits.PollSpacing,
}

// A rig runs a source against a host and a store that the test plays.
type rig struct {
	*testing.T
	source *Source
	run    *source.Run
	status wire.Status

	// requests await their answers, oldest first. asking awaits the app's headers.
	requests []*request
	asking   func(map[string]string, error)
	// commits describes those that the test has not looked at.
	commits []string
	// While slow is set, the store's answers wait in unanswered.
	slow       bool
	unanswered []func(*wire.Reply, error)
	// last is the latest commit.
	last wire.SourceRequest
	// turns counts the reservations of the commit turn that have not been released.
	turns int
	// polling is how many sources the tab says lack a connection.
	polling int
}

type request struct {
	source.Request
	hear func(canned)
}

const address = "https://shapes.test/v1/shape"

func start(t *testing.T, stored wire.State, options ...func(*Settings)) *rig {
	r := prepare(t, stored, options...)
	r.run.Start(r.source)
	return r
}

// prepare returns a rig whose source has yet to be started.
func prepare(t *testing.T, stored wire.State, options ...func(*Settings)) *rig {
	settings := Settings{URL: address, Params: map[string]string{"table": "todos"}}
	for _, option := range options {
		option(&settings)
	}
	r := &rig{T: t, status: wire.Status{State: wire.Loading, Connection: wire.Connecting}}
	r.source = New(settings, source.Host{Fetch: r.fetch, Headers: r.headers, OnPollPause: func() int { return r.polling }})
	r.run = source.NewRun(source.Env{
		Declaration: todos, Limits: limits, Clock: wait.NewClock(1), Waits: &wait.Set{}, Status: &r.status,
		Send: r.send, OnSubsetsStopped: func() {}, OnInterrupted: func(error) {},
		ReserveForCommit: r.reserve, OnRow: func(table.Row) {},
	}, "run", stored)
	return r
}

func withHeaders(settings *Settings) { settings.Headers = true }

func onDemand(settings *Settings) { settings.Mode = "on-demand" }

// cursorAt is a stored cursor in the log H.
func cursorAt(offset string) string { return position{Handle: "H", Offset: offset}.cursor() }

// resumed starts a source that has published the log H up to 10_0.
func resumed(t *testing.T, options ...func(*Settings)) *rig {
	return start(t, wire.State{Cursor: cursorAt("10_0"), Loaded: true, Whole: true}, options...)
}

func (r *rig) fetch(asked source.Request, onResponse func(source.Response)) func() {
	made := &request{asked, func(response canned) { onResponse(source.Response(response)) }}
	r.requests = append(r.requests, made)
	return func() { r.requests = slices.DeleteFunc(r.requests, func(other *request) bool { return other == made }) }
}

// request returns the one request that awaits an answer.
func (r *rig) request() *request {
	r.Helper()
	require.Len(r, r.requests, 1)
	return r.requests[0]
}

func (r *rig) headers(done func(map[string]string, error)) func() {
	r.asking = done
	return func() { r.asking = nil }
}

func (r *rig) giveHeaders(headers map[string]string, err error) {
	done := r.asking
	require.NotNil(r, done, "the app was not asked for headers")
	r.asking = nil
	done(headers, err)
}

func (r *rig) reserve() (release func()) {
	r.turns++
	return func() { r.turns-- }
}

func (r *rig) send(m wire.SourceRequest, done func(*wire.Reply, error)) {
	r.last = m
	r.commits, r.unanswered = append(r.commits, describe(r.T, m)), append(r.unanswered, done)
}

func kindOf(request wire.SourceRequest) string {
	switch m := request.(type) {
	case *wire.StageSlice:
		if m.First {
			return "stage"
		}
		return "slice"
	case *wire.IndexStage:
		return "index"
	case *wire.PublishStage:
		return "publish"
	}
	return "direct"
}

// describe writes a commit as "slice replace +1 ~2 -3 @H/0_0".
func describe(t *testing.T, request wire.SourceRequest) string {
	words := []string{kindOf(request)}
	m := request.Contents()
	if m.Replace {
		words = append(words, "replace")
	}
	ops, err := m.Ops.Ops(len(todos.Columns))
	require.NoError(t, err)
	for _, op := range ops {
		words = append(words, fmt.Sprintf("%c%d", " +~->"[op.Verb], op.Row[0].Int))
	}
	if at, ok := parseCursor(m.Cursor, false); ok {
		words = append(words, "@"+at.Handle+"/"+at.Offset)
		if at.Skip > 0 {
			words = append(words, fmt.Sprint("skip ", at.Skip))
		}
	}
	if _, changesOnly := parseCursor(m.Cursor, true); !changesOnly {
		require.Equal(t, wire.EndsTransaction(request), m.Whole && m.Loaded, "what readers see is whole")
	}
	return strings.Join(words, " ")
}

// settle lets the store answer, as the tab does after each event.
func (r *rig) settle() {
	for ; !r.slow && len(r.unanswered) > 0; r.unanswered = r.unanswered[1:] {
		r.unanswered[0](&wire.Reply{}, nil)
	}
	r.run.Waits.Wake()
}

// answer answers the request, and requires that exactly these commits follow.
func (r *rig) answer(response canned, commits ...string) {
	r.Helper()
	r.request().hear(response)
	r.settle()
	require.Equal(r, commits, r.commits)
	r.commits = nil
}

// asks requires a request with these parameters beside the table. A cache-buster,
// which is random, is written as "*".
func (r *rig) asks(want string) {
	r.Helper()
	params, err := url.ParseQuery(strings.TrimPrefix(r.request().URL, address+"?"))
	require.NoError(r, err)
	require.Equal(r, "todos", params.Get("table"))
	params.Del("table")
	if params.Has("cache-buster") {
		params.Set("cache-buster", "*")
	}
	require.Equal(r, want, strings.ReplaceAll(params.Encode(), "%2A", "*"))
}

func (r *rig) pass(delay time.Duration) { r.run.Clock.Advance(r.run.Clock.Now() + delay) }

// stayAwake lets time pass in steps too short to be taken for sleep.
func (r *rig) stayAwake(delay time.Duration) {
	for range delay / time.Second {
		r.pass(time.Second)
	}
}

// pause lets the source's pause before its next request pass, and returns its length.
func (r *rig) pause() time.Duration {
	r.Helper()
	require.Empty(r, r.requests, "the source did not pause")
	delay, pending := r.run.Clock.Next()
	require.True(r, pending, "the source has stopped")
	r.pass(delay)
	return delay
}

func (r *rig) requireStopped() {
	r.Helper()
	_, pending := r.run.Clock.Next()
	require.False(r, pending || len(r.requests) > 0 || r.asking != nil, "the source is still at work")
	require.Error(r, r.run.EndReason())
}
