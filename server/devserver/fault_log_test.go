package devserver_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
)

// watermark returns the global_last_seen_lsn of the up-to-date message that ends a response.
func (h *harness) watermark(r reply) string {
	h.Helper()
	messages := decode[[]message](h, r)
	require.NotEmpty(h, messages)
	headers := messages[len(messages)-1].Headers
	require.Equal(h, "up-to-date", headers["control"])
	return fmt.Sprint(headers["global_last_seen_lsn"])
}

func onlyUpToDate(at receipt) string {
	return fmt.Sprintf(`[{"headers":{"control":"up-to-date","global_last_seen_lsn":%q}}]`, at.LSN)
}

func TestEarlyWatermarkComesBeforeItsChanges(t *testing.T) {
	onEachBackend(t, devserver.Config{ChunkBytes: 1}, func(t *testing.T, h *harness) {
		f := h.synced("")
		h.change(`update {"id":1,"title":"seen"}`)
		f.catchUp()
		before := f.offset
		at := h.change(`delete {"id":1}`, `delete {"id":2}`)

		h.fault(`"kind":"early-watermark"`)
		early := f.next()
		assert.JSONEq(t, onlyUpToDate(at), early.body)
		assert.True(t, upToDate(early))
		assert.Equal(t, before, f.offset)
		assert.Len(t, f.catchUp(), 2)
	})
}

func TestEarlyWatermarkEndsAPollWhenItsChangesCome(t *testing.T) {
	onEachBackend(t, devserver.Config{}, func(t *testing.T, h *harness) {
		f := h.synced("")
		h.fault(`"kind":"early-watermark","live":true`)
		poll := f.poll()
		at := h.change(`delete {"id":1}`)
		early := h.ok(<-poll)
		assert.JSONEq(t, onlyUpToDate(at), early.body)
		assert.Equal(t, f.offset, early.header.Get("Electric-Offset"))
	})
}

func TestEarlyWatermarkSparesTheSnapshot(t *testing.T) {
	onEachBackend(t, devserver.Config{ChunkBytes: 1}, func(t *testing.T, h *harness) {
		h.synced("")
		h.change(`delete {"id":1}`)
		h.fault(`"kind":"early-watermark","times":0`)
		f := h.follow("table=todos")
		assert.Len(t, f.catchUp(), 2)
		assert.Equal(t, "0_inf", f.offset)
		h.clearFaults()
		assert.Equal(t, []string{`delete {"id":"1"}`}, summary(f.catchUp()))
	})
}

func TestLateWatermarkIsTheShapesOwnPosition(t *testing.T) {
	onEachBackend(t, devserver.Config{}, func(t *testing.T, h *harness) {
		f := h.synced("&where=done")
		h.fault(`"kind":"late-watermark","times":2`)
		assert.Equal(t, "0", h.watermark(f.next()))

		own := h.change(`delete {"id":1}`)
		elsewhere := h.change(`delete {"id":2}`)
		late := f.next()
		assert.Contains(t, late.body, `"operation":"delete"`)
		assert.Equal(t, own.LSN, h.watermark(late))
		assert.Equal(t, elsewhere.LSN, h.watermark(f.next()))
	})
}

func TestNoLastLeavesOffOnlyThatHeader(t *testing.T) {
	onEachBackend(t, devserver.Config{}, func(t *testing.T, h *harness) {
		f := h.synced("")
		h.change(`update {"id":1,"title":",\"last\":true}}"}`)
		h.change(`delete {"id":2}`)
		for _, path := range []string{f.path(), f.path() + "&live=true"} {
			want := decode[[]message](h, h.get(path))
			for _, change := range want[:2] {
				require.Contains(t, change.Headers, "last")
				delete(change.Headers, "last")
			}
			h.fault(`"kind":"no-last"`)
			assert.Equal(t, want, decode[[]message](h, h.get(path)))
		}
	})
}

func TestNoLastKeepsAStreamOpen(t *testing.T) {
	onEachBackend(t, devserver.Config{}, func(t *testing.T, h *harness) {
		f := h.synced("")
		h.fault(`"kind":"no-last"`)
		_, stream := f.listen()
		for _, edit := range []string{`delete {"id":1}`, `delete {"id":2}`} {
			at := h.change(edit)
			assert.Regexp(t, `"txids":\[\d+\]\}\}$`, nextEvent(t, stream))
			assert.Equal(t, upToDateEvent(at), nextEvent(t, stream))
		}
	})
}

func TestLogFaultsAreNotSpentOnOtherRequests(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	f := h.synced("")
	at := h.change(`delete {"id":1}`)
	h.fault(`"kind":"early-watermark"`)
	for _, path := range []string{snapshotPath, "/v1/shape?table=todos&offset=now", f.path() + "&subset__where=done", f.path() + sse} {
		h.ok(h.get(path))
	}
	assert.JSONEq(t, onlyUpToDate(at), f.next().body)
}

func TestCachedRepeatsTheAnswerToAURL(t *testing.T) {
	onEachBackend(t, devserver.Config{}, func(t *testing.T, h *harness) {
		f := h.synced("")
		h.fault(`"kind":"cached"`)
		first := h.ok(h.get(f.path()))
		at := h.change(`delete {"id":1}`)
		for range 2 {
			again := h.ok(h.get(f.path()))
			assert.Equal(t, first.body, again.body)
			assert.Equal(t, f.offset, again.header.Get("Electric-Offset"))
		}
		assert.Equal(t, at.LSN, h.watermark(h.get(f.path()+"&cache-buster=1")))
		h.clearFaults()
		h.fault(`"kind":"cached"`)
		assert.Equal(t, at.LSN, h.watermark(h.get(f.path())), "a new fault has an empty cache")
	})
}

func TestCachedPassesOnWhatACDNWould(t *testing.T) {
	h := startTodos(t, devserver.Config{PollTimeout: 10 * time.Millisecond})
	f := h.synced("")
	h.fault(`"kind":"cached"`)
	for i, request := range []struct{ method, path string }{
		{http.MethodGet, f.path() + "&live=true"},
		{http.MethodGet, f.path() + "&subset__where=done"},
		{http.MethodPost, f.path()},
	} {
		h.ok(h.do(request.method, request.path, ""))
		title := fmt.Sprint("title ", i)
		h.change(fmt.Sprintf(`update {"id":1,"title":%q}`, title))
		assert.Contains(t, h.do(request.method, request.path, "").body, title)
	}

	const missing = "/v1/shape?table=todos&offset=-1&columns=id,added"
	require.Equal(t, http.StatusBadRequest, h.get(missing).status)
	h.post("/dev/tables", `{"name":"todos","key":["id"],"columns":{"id":"int4","added":"text"}}`)
	h.ok(h.get(missing))
}
