package devserver_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
)

// harness is a running server.
type harness struct {
	*testing.T
	server *devserver.Server
	url    string
	stop   func()
	// commit, unless nil, makes changes in place of /dev/changes.
	commit func(lines []string) receipt
}

func start(t *testing.T, config devserver.Config) *harness {
	t.Helper()
	config.File = cmp.Or(config.File, filepath.Join(t.TempDir(), "dev.db"))
	config.ChunkBytes = cmp.Or(config.ChunkBytes, devserver.DefaultChunkBytes)
	config.PollTimeout = cmp.Or(config.PollTimeout, devserver.DefaultPollTimeout)
	handler, err := devserver.Open(t.Context(), config)
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	h := &harness{T: t, server: handler, url: server.URL, stop: func() {
		server.CloseClientConnections()
		server.Close()
		require.NoError(t, handler.Close())
	}}
	t.Cleanup(h.stop)
	return h
}

// startTodos starts a server with rows 1 (done) and 2 (not done) in todos.
func startTodos(t *testing.T, config devserver.Config) *harness {
	t.Helper()
	h := start(t, config)
	h.post("/dev/tables", `{"name":"todos","key":["id"],"columns":{"id":"int4","title":"text","done":"bool","note":"text?"}}`)
	h.change(`insert {"id":1,"title":"one","done":true}`, `insert {"id":2,"title":"two","done":false}`)
	return h
}

type reply struct {
	status int
	header http.Header
	body   string
	err    error
}

// Each request has a connection of its own, or net/http would quietly repeat a dropped one.
var client = http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}

// do sends a request. headers alternate names and values.
func (h *harness) do(method, path, body string, headers ...string) reply {
	request, err := http.NewRequest(method, h.url+path, strings.NewReader(body))
	if err != nil {
		return reply{err: err}
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := client.Do(request)
	if err != nil {
		return reply{err: err}
	}
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(read), err}
}

func (h *harness) get(path string, headers ...string) reply {
	return h.do(http.MethodGet, path, "", headers...)
}

func (h *harness) post(path, body string) reply {
	h.Helper()
	return h.ok(h.do(http.MethodPost, path, body))
}

func (h *harness) ok(r reply) reply {
	h.Helper()
	require.NoError(h, r.err)
	require.Equal(h, http.StatusOK, r.status, r.body)
	return r
}

// edits turns lines such as `delete {"id":1}` into changes to todos.
func edits(lines ...string) string {
	items := make([]string, len(lines))
	for i, line := range lines {
		op, row, _ := strings.Cut(line, " ")
		items[i] = fmt.Sprintf(`{"table":"todos","op":%q,"row":%s}`, op, row)
	}
	return "[" + strings.Join(items, ",") + "]"
}

type receipt struct {
	TxID int
	LSN  string
}

func (r receipt) lsn() int64 {
	lsn, _ := strconv.ParseInt(r.LSN, 10, 64)
	return lsn
}

func (h *harness) change(lines ...string) receipt {
	h.Helper()
	if h.commit != nil {
		return h.commit(lines)
	}
	return decode[receipt](h, h.post("/dev/changes", `{"changes":`+edits(lines...)+`}`))
}

func decode[T any](h *harness, r reply) (value T) {
	h.Helper()
	require.NoError(h, json.Unmarshal([]byte(h.ok(r).body), &value))
	return value
}

type seenRequest struct {
	Offset, Handle, Query, Authorization, Method, Body string
	Status, Changes                                    int
	Live, Held, Closed, Subset, SSE, Streaming         bool
}

func (h *harness) requests() []seenRequest {
	return decode[[]seenRequest](h, h.get("/dev/requests?table=todos"))
}

// begin sends a request and returns once the server has it and ready holds.
func (h *harness) begin(path string, ready func(seenRequest) bool) <-chan reply {
	h.Helper()
	before := len(h.requests())
	answer := make(chan reply, 1)
	go func() { answer <- h.get(path) }()
	require.Eventually(h, func() bool {
		seen := h.requests()
		return len(seen) > before && ready(seen[before])
	}, 5*time.Second, time.Millisecond)
	return answer
}

type message struct {
	Key      string
	Value    json.RawMessage
	OldValue json.RawMessage `json:"old_value"`
	Headers  map[string]any
}

// follower reads one shape's log.
type follower struct {
	*harness
	query, offset, handle string
}

func (h *harness) follow(query string) *follower {
	return &follower{harness: h, query: query, offset: "-1"}
}

// synced returns a follower of todos that is up to date.
func (h *harness) synced(query string) *follower {
	f := h.follow("table=todos" + query)
	f.catchUp()
	return f
}

func (f *follower) path() string {
	return fmt.Sprintf("/v1/shape?%s&offset=%s&handle=%s", f.query, f.offset, f.handle)
}

func (f *follower) next() reply {
	f.Helper()
	r := f.ok(f.get(f.path()))
	f.offset, f.handle = r.header.Get("Electric-Offset"), r.header.Get("Electric-Handle")
	return r
}

func upToDate(r reply) bool { return r.header["Electric-Up-To-Date"] != nil }

// catchUp returns the change messages up to the head.
func (f *follower) catchUp() (changes []message) {
	f.Helper()
	for range 1000 {
		r := f.next()
		for _, m := range decode[[]message](f.harness, r) {
			if m.Key != "" {
				changes = append(changes, m)
			}
		}
		if upToDate(r) {
			return changes
		}
	}
	require.Fail(f, "never up to date")
	return nil
}

// poll starts a live request and returns once it has arrived.
func (f *follower) poll() <-chan reply {
	f.Helper()
	return f.begin(f.path()+"&live=true", func(seenRequest) bool { return true })
}

// summary writes messages as lines such as `delete {"id":"1"}`.
func summary(messages []message) (lines []string) {
	for _, m := range messages {
		line := fmt.Sprintf("%s %s", m.Headers["operation"], m.Value)
		if m.OldValue != nil {
			line += " was " + string(m.OldValue)
		}
		lines = append(lines, line)
	}
	return lines
}
