package devserver_test

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
)

func op(collection, kind, key, values string) string {
	return fmt.Sprintf(`{"collection":%q,"op":%q,"key":%s,"values":%s}`, collection, kind, key, values)
}

func addTodo(id int) string {
	return op("todos", "insert", fmt.Sprintf(`{"id":%d}`, id), fmt.Sprintf(`{"id":%d,"title":"new","done":false,"note":null}`, id))
}

func uploadBody(id string, ops ...string) string {
	return fmt.Sprintf(`{"v":1,"id":%q,"meta":null,"ops":[%s]}`, id, strings.Join(ops, ","))
}

func (h *harness) upload(id string, ops ...string) reply {
	return h.do(http.MethodPost, "/v1/writes", uploadBody(id, ops...))
}

func (h *harness) refused(r reply, want string) {
	h.Helper()
	assert.Equal(h, http.StatusUnprocessableEntity, r.status, r.body)
	assert.Contains(h, r.body, want)
}

type seenUpload struct {
	ID, Outcome, Reason string
	TxID, Status        int
	Held, Closed        bool
}

func (h *harness) uploads() []seenUpload { return decode[[]seenUpload](h, h.get("/dev/writes")) }

// echo waits for changes, which with Postgres come a moment after their commit.
func (f *follower) echo() []message {
	f.Helper()
	f.ok(f.get(f.path() + "&live=true"))
	return f.catchUp()
}

func TestAnUploadIsOneTransaction(t *testing.T) {
	onEachBackend(t, devserver.Config{}, func(t *testing.T, h *harness) {
		f := h.synced("")
		at := decode[receipt](h, h.upload("a", addTodo(3),
			op("todos", "update", `{"id":3}`, `{"note":"'); DROP TABLE todos; --","title":""}`),
			op("todos", "update", `{"id":9}`, `{"title":"gone"}`),
			op("todos", "update", `{"id":1}`, `{}`),
			op("todos", "delete", `{"id":9}`, `{}`),
			op("todos", "delete", `{"id":2}`, `{}`)))
		changes := f.echo()
		assert.Equal(t, []string{
			`insert {"id":"3","title":"new","done":"f","note":null}`,
			`update {"id":"3","title":"","note":"'); DROP TABLE todos; --"}`,
			`delete {"id":"2"}`,
		}, summary(changes))
		for _, m := range changes {
			assert.Equal(t, []any{float64(at.TxID)}, m.Headers["txids"])
		}
		assert.Greater(t, decode[receipt](h, h.upload("b", op("todos", "delete", `{"id":2}`, `{}`))).TxID, at.TxID)
	})
}

func TestAnIDIsAppliedOnce(t *testing.T) {
	onEachBackend(t, devserver.Config{}, func(t *testing.T, h *harness) {
		replies := make([]reply, 8)
		var twins sync.WaitGroup
		for i := range replies {
			twins.Go(func() { replies[i] = h.upload("a", addTodo(3)) })
		}
		twins.Wait()
		outcomes := map[string]int{}
		for i, seen := range h.uploads() {
			assert.Equal(t, seen.TxID, decode[receipt](h, replies[i]).TxID)
			assert.Equal(t, replies[0].body, replies[i].body)
			outcomes[seen.Outcome]++
		}
		assert.Equal(t, map[string]int{"applied": 1, "repeated": 7}, outcomes)

		first := h.upload("b", addTodo(3))
		h.refused(first, "already")
		h.ok(h.upload("c", op("todos", "delete", `{"id":3}`, `{}`)))
		h.refused(h.upload("b", addTodo(3)), first.body)
	})
}

func TestOutcomesSurviveARestart(t *testing.T) {
	config := devserver.Config{File: filepath.Join(t.TempDir(), "dev.db")}
	h := startTodos(t, config)
	applied := h.ok(h.upload("a", addTodo(3)))
	h.refused(h.upload("b", addTodo(1)), "already")
	h.stop()
	h = start(t, config)
	assert.Equal(t, applied.body, h.upload("a", addTodo(3)).body)
	h.refused(h.upload("b", addTodo(4)), "already")
}

func TestARefusedUploadKeepsNothing(t *testing.T) {
	onEachBackend(t, devserver.Config{}, func(_ *testing.T, h *harness) {
		f := h.synced("")
		for bad, want := range map[string]string{
			op("nope", "delete", `{"id":1}`, `{}`):                    "ops[1]: table nope does not exist",
			op("todos; DROP TABLE todos", "delete", `{"id":1}`, `{}`): "not a valid identifier",
			op("todos", "upsert", `{"id":1}`, `{}`):                   "must be insert, update or delete",
			op("todos", "update", `{"id":1}`, `{"a\" = 1 --":1}`):     "has no column",
			op("todos", "update", `{"id":9}`, `{"done":"maybe"}`):     `column "done": "maybe" is not a valid bool`,
			op("todos", "update", `{"id":1}`, `{"title":"\u0000"}`):   "U+0000",
			op("todos", "update", `{"id":1}`, `{"title":{}}`):         `column "title"`,
			op("todos", "update", `{"id":1}`, `{"title":null}`):       `column "title"`,
			op("todos", "update", `{"id":1}`, `{"id":2}`):             "already",
			op("todos", "insert", `{"id":4}`, `{}`):                   "needs values",
			op("todos", "delete", `{}`, `{}`):                         "primary key",
			op("todos", "delete", `{"done":true}`, `{}`):              "primary key",
			op("todos", "delete", `{"id":null}`, `{}`):                "needs a value",
		} {
			h.refused(h.upload(bad, addTodo(3), bad), want)
		}
		for body, want := range map[string]string{
			`null`: "JSON object", `{`: "cannot read", `{"v":3}`: "version 1 or 2", `{"v":1,"ops":[]}`: "id must be", `{"v":1,"id":"a"}`: "ops is missing",
		} {
			h.refused(h.do(http.MethodPost, "/v1/writes", body), want)
		}
		h.ok(h.upload("good", addTodo(3)))
		assert.Len(h, f.echo(), 1)
	})
}

func TestFaultsOnUploads(t *testing.T) {
	onEachBackend(t, devserver.Config{}, func(t *testing.T, h *harness) {
		for i, tc := range []struct {
			fields, body, first, second string
			status                      int
			err                         error
		}{
			{fields: `"kind":"status","status":503,"body":"later"`, status: 503, body: "later", second: "applied"},
			{fields: `"kind":"drop"`, err: io.EOF, second: "applied"},
			{fields: `"kind":"drop-response"`, err: io.EOF, first: "applied", second: "repeated"},
			{fields: `"kind":"no-txid"`, status: 200, body: "{}", first: "applied", second: "repeated"},
			{fields: `"kind":"reject","reason":"Not yours"`, status: 422, body: "Not yours", first: "refused", second: "refused"},
		} {
			h.ok(h.do(http.MethodDelete, "/dev/writes", ""))
			h.post("/dev/faults", `{"uploads":true,`+tc.fields+`}`)
			h.ok(h.get(snapshotPath))
			r := h.upload(tc.fields, addTodo(10+i))
			assert.ErrorIs(t, r.err, tc.err, tc.fields)
			assert.Equal(t, []any{tc.status, tc.body}, []any{r.status, r.body})
			h.upload(tc.fields, addTodo(10+i))
			seen := h.uploads()
			assert.Equal(t, []any{tc.first, tc.status, tc.err != nil, tc.second}, []any{seen[0].Outcome, seen[0].Status, seen[0].Closed, seen[1].Outcome})
		}
		for kind, meanwhile := range map[string]string{"hold": "", "hold-response": "applied"} {
			h.ok(h.do(http.MethodDelete, "/dev/writes", ""))
			h.post("/dev/faults", `{"uploads":true,"kind":"`+kind+`"}`)
			answer := make(chan reply, 1)
			go func() { answer <- h.upload(kind, addTodo(20+len(kind))) }()
			require.Eventually(t, func() bool { seen := h.uploads(); return len(seen) == 1 && seen[0].Held }, 5*time.Second, time.Millisecond)
			h.clearFaults()
			assert.Equal(t, meanwhile, h.uploads()[0].Outcome)
			h.ok(h.do(http.MethodDelete, "/dev/faults?uploads=true", ""))
			txid := decode[receipt](h, <-answer).TxID
			assert.Equal(t, []seenUpload{{ID: kind, Outcome: "applied", TxID: txid, Status: 200}}, h.uploads())
		}
	})
}

func TestWhoMayUpload(t *testing.T) {
	h := startTodos(t, devserver.Config{Secret: "s"})
	const path, page = "/v1/writes?secret=s", "http://localhost:5173"
	body := uploadBody("a", addTodo(3))
	assert.Equal(t, http.StatusUnauthorized, h.do(http.MethodPost, "/v1/writes", body).status)
	assert.Equal(t, http.StatusForbidden, h.do(http.MethodPost, path, body, "Origin", "https://app.example").status)
	assert.Equal(t, http.StatusForbidden, h.do(http.MethodPost, path, body, "Host", "app.example").status)
	assert.Equal(t, http.StatusForbidden, h.do(http.MethodOptions, path, "", "Origin", "https://app.example").status)
	assert.JSONEq(t, todoRows, h.get("/dev/rows?table=todos").body)

	preflight := h.do(http.MethodOptions, path, "", "Origin", page, "Access-Control-Request-Headers", "authorization,content-type")
	assert.Equal(t, "authorization,content-type", preflight.header.Get("Access-Control-Allow-Headers"))
	assert.Equal(t, page, h.ok(h.do(http.MethodPost, path, body, "Origin", page)).header.Get("Access-Control-Allow-Origin"))
}
