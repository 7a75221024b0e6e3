package devserver_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
)

const sse = "&live=true&live_sse=true"

// listen opens a stream and returns once its headers have come.
func (f *follower) listen() (http.Header, *bufio.Reader) {
	f.Helper()
	response, err := client.Get(f.url + f.path() + sse)
	require.NoError(f, err)
	f.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(f, http.StatusOK, response.StatusCode)
	return response.Header, bufio.NewReader(response.Body)
}

func nextEvent(t *testing.T, stream *bufio.Reader) string {
	t.Helper()
	line, err := stream.ReadString('\n')
	require.NoError(t, err)
	blank, err := stream.ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "\n", blank)
	return strings.TrimSuffix(line, "\n")
}

func upToDateEvent(at receipt) string {
	return fmt.Sprintf(`data: {"headers":{"control":"up-to-date","global_last_seen_lsn":"%s"}}`, at.LSN)
}

func TestStreamCarriesTransactionsUntilItsLogIsGone(t *testing.T) {
	onEachBackend(t, devserver.Config{ChunkBytes: 1}, func(t *testing.T, h *harness) {
		f := h.synced("")
		header, stream := f.listen()
		assert.Equal(t, "text/event-stream", header.Get("Content-Type"))
		assert.Equal(t, "public, max-age=59", header.Get("Cache-Control"))
		assert.Equal(t, "0_inf", header.Get("Electric-Offset"))
		assert.NotEmpty(t, header.Get("Electric-Cursor"))
		for _, title := range []string{"a", "b"} {
			at := h.change(`update {"id":1,"title":"`+title+`\n"}`, `update {"id":2,"title":"`+title+`"}`)
			assert.Contains(t, nextEvent(t, stream), `{"id":"1","title":"`+title+`\u000a"}`)
			assert.Regexp(t, `^data: \{.*"last":true\}\}$`, nextEvent(t, stream))
			assert.Equal(t, upToDateEvent(at), nextEvent(t, stream))
		}
		seen := h.requests()
		assert.True(t, seen[len(seen)-1].SSE && seen[len(seen)-1].Streaming)
		assert.Equal(t, 4, seen[len(seen)-1].Changes)

		h.post("/dev/expire", `{"table":"todos"}`)
		_, err := stream.ReadByte()
		assert.Equal(t, io.EOF, err)
		assert.Equal(t, http.StatusConflict, h.get(f.path()+sse).status)
	})
}

func TestStreamThatIsBehindGetsOneChunk(t *testing.T) {
	h := startTodos(t, devserver.Config{ChunkBytes: 1})
	f := h.synced("")
	at := h.change(`delete {"id":1}`, `delete {"id":2}`)
	first := h.ok(h.get(f.path() + sse))
	assert.Equal(t, 1, strings.Count(first.body, "data: "))
	f.offset = first.header.Get("Electric-Offset")
	assert.Contains(t, h.ok(h.get(f.path()+"&live=true&experimental_live_sse=true")).body, upToDateEvent(at))
}

func TestIdleStreamIsKeptAliveAndThenEnds(t *testing.T) {
	h := startTodos(t, devserver.Config{SSEDuration: 600 * time.Millisecond})
	assert.Regexp(t, `^(: keep-alive\n\n)+$`, h.ok(h.get(h.synced("").path()+sse)).body)
}

func TestFaultsOnStreams(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	f := h.synced("")
	for _, fields := range []string{`"kind":"drop"`, `"kind":"status","status":503`} {
		_, stream := f.listen()
		h.fault(fields + `,"sse":true`)
		_, err := stream.ReadByte()
		assert.Equal(t, io.ErrUnexpectedEOF, err, fields)
	}
	h.ok(h.get(f.path()))
	assert.Equal(t, 503, h.get(f.path()+sse).status, "the status waits for the reconnection")

	h.fault(`"kind":"cut","sse":true`)
	cut := h.begin(f.path()+sse, func(seenRequest) bool { return true })
	h.change(`delete {"id":1}`)
	r := <-cut
	assert.ErrorIs(t, r.err, io.ErrUnexpectedEOF)
	assert.Contains(t, r.body, `data: {"key"`)
	assert.NotContains(t, r.body, "up-to-date")
}
