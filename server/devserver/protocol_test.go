package devserver_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
)

func TestHeadersAndRevalidation(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	f := h.follow("table=todos")
	first := f.next()
	assert.False(t, upToDate(first))
	assert.Contains(t, first.header.Get("Cache-Control"), "max-age=604800")
	assert.Equal(t, "*", first.header.Get("Access-Control-Allow-Origin"))
	assert.Contains(t, first.header.Get("Access-Control-Expose-Headers"), "electric-offset")

	etag := `"` + f.handle + `:0_0:0_inf"`
	again := h.get(f.path(), "If-None-Match", etag, "Origin", "https://app.example")
	assert.Equal(t, http.StatusNotModified, again.status)
	assert.Equal(t, "0_inf", again.header.Get("Electric-Offset"))
	assert.Equal(t, "public, max-age=60, stale-while-revalidate=300", again.header.Get("Cache-Control"))
	assert.Equal(t, "https://app.example", again.header.Get("Access-Control-Allow-Origin"))
	h.change(`delete {"id":1}`)
	h.ok(h.get(f.path(), "If-None-Match", etag))

	assert.Equal(t, http.StatusNoContent, h.do(http.MethodOptions, "/v1/shape", "").status)
	assert.JSONEq(t, `{"status":"active"}`, h.get("/v1/health").body)
}

func TestPollWaitsForItsOwnShape(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	poll := h.synced("&where=done").poll()
	h.change(`delete {"id":2}`)
	at := h.change(`delete {"id":1}`)
	r := h.ok(<-poll)
	assert.Equal(t, at.LSN+"_0", r.header.Get("Electric-Offset"))
	assert.True(t, upToDate(r))
	assert.NotEmpty(t, r.header.Get("Electric-Cursor"))
	assert.Empty(t, r.header.Get("Electric-Schema"))
	assert.Equal(t, "public, max-age=5, stale-while-revalidate=5", r.header.Get("Cache-Control"))
}

func TestPollTimesOut(t *testing.T) {
	h := startTodos(t, devserver.Config{PollTimeout: 10 * time.Millisecond})
	f := h.synced("&where=done")
	at := h.change(`delete {"id":2}`)
	first := h.get(f.path() + "&live=true&cursor=9000000000")
	assert.JSONEq(t, `[{"headers":{"control":"up-to-date","global_last_seen_lsn":"`+at.LSN+`"}}]`, first.body)
	assert.Equal(t, "false", first.header.Get("Electric-Has-Data"))
	cursor, err := strconv.ParseInt(first.header.Get("Electric-Cursor"), 10, 64)
	require.NoError(t, err)
	assert.Greater(t, cursor, int64(9000000000))
	h.ok(h.get(f.path()+"&live=true", "If-None-Match", first.header.Get("Etag")))

	f.offset = at.LSN + "_0"
	assert.JSONEq(t, `{"message":"Invalid request","errors":{"offset":["out of bounds for this shape"]}}`, h.get(f.path()).body)
}

func TestMustRefetch(t *testing.T) {
	for _, tc := range []struct {
		name, method, path, body string
		want                     []string
	}{
		{"expire", "POST", "/dev/expire", `{"table":"todos","changes":` + edits(`delete {"id":1}`) + `}`, []string{`insert {"id":"2"}`}},
		{"replace", "POST", "/dev/tables", `{"name":"todos","key":["id"],"columns":{"id":"text"}}`, nil},
		{"delete", "DELETE", "/v1/shape?table=todos&columns=id", ``, []string{`insert {"id":"1"}`, `insert {"id":"2"}`}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			h := startTodos(t, devserver.Config{})
			old := h.synced("&columns=id")
			poll := old.poll()
			require.Less(t, h.do(tc.method, tc.path, tc.body).status, 300)
			woken := <-poll
			stale := h.get(old.path())
			for _, r := range []reply{woken, stale} {
				assert.Equal(t, http.StatusConflict, r.status)
				assert.JSONEq(t, `[{"headers":{"control":"must-refetch"}}]`, r.body)
			}
			fresh := h.follow(old.query)
			assert.Equal(t, tc.want, summary(fresh.catchUp()))
			assert.Equal(t, fresh.handle, stale.header.Get("Electric-Handle"))
			assert.NotEqual(t, old.handle, fresh.handle)
		})
	}
}

func TestDeleteShape(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	handle := h.synced("").handle
	for _, tc := range []struct {
		query string
		want  int
	}{
		{"table=todos&handle=1-2", http.StatusBadRequest},
		{"table=todos&where=done", http.StatusNotFound},
		{"handle=" + handle, http.StatusAccepted},
		{"handle=" + handle, http.StatusNotFound},
	} {
		assert.Equal(t, tc.want, h.do(http.MethodDelete, "/v1/shape?"+tc.query, "").status, tc.query)
	}
}

func TestBadShapeRequests(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	const base = "table=todos&offset=-1&"
	for _, tc := range []struct{ query, param, want string }{
		{"offset=-1", "table", "blank"},
		{"table=nope&offset=-1", "table", "nope does not exist"},
		{"table=todos", "offset", "blank"},
		{"table=todos&offset=7", "offset", "not an offset"},
		{"table=todos&offset=0_0", "handle", "blank"},
		{"table=todos&offset=now&live=1", "live", "now"},
		{base + "live=true", "live", "-1"},
		{base + "columns=title", "columns", `primary key column "id"`},
		{base + "columns=id,nope", "columns", `no column "nope"`},
		{base + "replica=half", "replica", "default or full"},
		{base + "log=x", "log", "full or changes_only"},
		{base + "where=id%3D$2&params[2]=1", "params", "params[1] is missing"},
		{base + "where=id+IN+(SELECT+1)", "where", "subqueries"},
		{base + "where=id+IN+(SELECT+id+FROM+todos)", "where", "subqueries without --postgres"},
		{base + "where=title+LIKE+'%'", "query", "escape"},
		{base + "live_sse=true", "live_sse", "unless live"},
		{base + "queryable_columns=title", "queryable_columns", `primary key column "id"`},
		{base + "queryable_columns=id&columns=id,title", "columns", `"title" is not among queryable_columns`},
	} {
		r := h.get("/v1/shape?" + tc.query)
		require.Equal(t, http.StatusBadRequest, r.status, tc.query)
		var body struct{ Errors map[string][]string }
		require.NoError(t, json.Unmarshal([]byte(r.body), &body))
		require.Len(t, body.Errors[tc.param], 1, r.body)
		assert.Contains(t, body.Errors[tc.param][0], tc.want)
		assert.Equal(t, "no-store", r.header.Get("Cache-Control"))
	}
}

func TestAStaticFileIsSentWithBrotliIfItHasSuchACopy(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"a.js": "plain", "a.js.br": "packed", "b.js": "alone", "gone.js.br": "left over"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	h := start(t, devserver.Config{StaticDir: dir})
	for _, c := range []struct{ path, accepted, encoding, body string }{
		{"/a.js", "gzip, deflate, br, zstd", "br", "packed"},
		{"/a.js", "gzip", "", "plain"},
		{"/a.js", "br;q=0", "", "plain"},
		{"/b.js", "br", "", "alone"},
		{"/gone.js", "br", "", "404 page not found\n"},
	} {
		got := h.do(http.MethodGet, c.path, "", "Accept-Encoding", c.accepted)
		assert.Equal(t, c.encoding, got.header.Get("Content-Encoding"), c)
		assert.Equal(t, c.body, got.body, c)
		if got.status == http.StatusOK {
			assert.Equal(t, "text/javascript; charset=utf-8", got.header.Get("Content-Type"), c)
			assert.Contains(t, got.header.Values("Vary"), "Accept-Encoding", c)
		}
	}
}

func TestStaticFiles(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "assets"), 0o700))
	for _, name := range []string{"index.html", "assets/store-Bx3_k9aQ.wasm", "assets/plain.wasm"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("x"), 0o600))
	}
	h := start(t, devserver.Config{StaticDir: dir})
	for path, want := range map[string][2]string{
		"/":                           {"text/html; charset=utf-8", "no-cache"},
		"/assets/store-Bx3_k9aQ.wasm": {"application/wasm", "public, max-age=31536000, immutable"},
		"/assets/plain.wasm":          {"application/wasm", "no-cache"},
		"/assets/gone-Bx3_k9aQ.wasm":  {"text/plain; charset=utf-8", ""},
	} {
		header := h.get(path).header
		assert.Equal(t, want, [2]string{header.Get("Content-Type"), header.Get("Cache-Control")}, path)
	}
}

func TestExpirySparesOtherTables(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	h.post("/dev/tables", `{"name":"other","key":["id"],"columns":{"id":"text"}}`)
	todos := h.synced("")
	other := h.follow("table=other")
	other.catchUp()
	h.post("/dev/expire", `{"table":"other"}`)
	assert.Equal(t, http.StatusConflict, h.get(other.path()).status)
	h.ok(h.get(todos.path()))
}
