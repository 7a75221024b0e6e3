package devserver_test

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
)

const snapshotPath = "/v1/shape?table=todos&offset=-1"

func (h *harness) fault(fields string) { h.post("/dev/faults", `{"table":"todos",`+fields+`}`) }
func (h *harness) clearFaults()        { h.ok(h.do(http.MethodDelete, "/dev/faults?table=todos", "")) }

func TestFaultKinds(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	whole := h.get(snapshotPath).body
	half := whole[:len(whole)/2]
	for _, tc := range []struct {
		fields, body, retryAfter string
		status                   int
		electricHeaders          bool
		err                      error
		atLeast                  time.Duration
	}{
		{fields: `"kind":"status","status":503,"retryAfter":2,"body":{"a":1}`, status: 503, body: `{"a":1}`, retryAfter: "2"},
		{fields: `"kind":"status","status":409`, status: 409, body: `[{"headers":{"control":"must-refetch"}}]`},
		{fields: `"kind":"drop"`, err: io.EOF},
		{fields: `"kind":"drop-response"`, err: io.EOF},
		{fields: `"kind":"cut"`, status: 200, body: half, electricHeaders: true, err: io.ErrUnexpectedEOF},
		{fields: `"kind":"truncate"`, status: 200, body: half, electricHeaders: true},
		{fields: `"kind":"html"`, status: 200, body: "<!doctype html>\n<title>Sign in</title>\n<h1>Sign in to use this network</h1>\n"},
		{fields: `"kind":"no-headers"`, status: 200, body: whole},
		{fields: `"kind":"body","body":""`, status: 200, electricHeaders: true},
		{fields: `"kind":"delay","ms":30`, status: 200, body: whole, electricHeaders: true, atLeast: 30 * time.Millisecond},
	} {
		t.Run(tc.fields, func(t *testing.T) {
			h.fault(tc.fields)
			began := time.Now()
			r := h.get(snapshotPath)
			assert.GreaterOrEqual(t, time.Since(began), tc.atLeast)
			assert.ErrorIs(t, r.err, tc.err)
			assert.Equal(t, tc.status, r.status)
			assert.Equal(t, tc.body, r.body)
			assert.Equal(t, tc.retryAfter, r.header.Get("Retry-After"))
			for _, name := range []string{"Electric-Handle", "Electric-Offset", "Electric-Schema"} {
				assert.Equal(t, tc.electricHeaders, r.header.Get(name) != "", name)
			}
			assert.Equal(t, whole, h.get(snapshotPath).body, "a fault hits once by default")
		})
	}
}

func TestWhichRequestsAFaultHits(t *testing.T) {
	for fields, want := range map[string][]int{
		`"skip":1,"times":2`: {200, 500, 500, 200},
		`"times":0`:          {500, 500, 500, 500},
		`"offset":"now"`:     {200, 200, 500, 200},
		`"offset":-1`:        {500, 200, 200, 200},
		`"live":true`:        {200, 200, 200, 200},
		`"table":"other"`:    {200, 200, 200, 200},
	} {
		h := startTodos(t, devserver.Config{})
		h.fault(`"kind":"status","status":500,` + fields)
		var got []int
		for _, offset := range []string{"-1", "-1", "now", "now"} {
			got = append(got, h.get("/v1/shape?table=todos&offset="+offset).status)
		}
		assert.Equal(t, want, got, fields)
		h.clearFaults()
		h.ok(h.get(snapshotPath))
	}
}

func TestHoldLastsUntilCleared(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	h.fault(`"kind":"hold"`)
	held := h.begin(snapshotPath, func(seen seenRequest) bool { return seen.Held })
	h.change(`update {"id":1,"title":"changed meanwhile"}`)
	require.Zero(t, h.requests()[0].Status)
	h.clearFaults()
	assert.Contains(t, h.ok(<-held).body, "changed meanwhile")
	assert.False(t, h.requests()[0].Held)
}

func TestOutageEndsWaitingPolls(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	f := h.synced("")
	first, second := f.poll(), f.poll()
	h.fault(`"kind":"status","status":503,"times":2`)
	assert.Equal(t, http.StatusServiceUnavailable, (<-first).status)
	assert.Equal(t, http.StatusServiceUnavailable, (<-second).status)
	h.ok(h.get(snapshotPath))

	poll := f.poll()
	h.fault(`"kind":"drop"`)
	assert.ErrorIs(t, (<-poll).err, io.EOF)
	seen := h.requests()
	assert.True(t, seen[len(seen)-1].Closed)
}
