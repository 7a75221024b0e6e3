package devserver_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
)

const todoRows = `[{"id":"1","title":"one","done":"t","note":null},{"id":"2","title":"two","done":"f","note":null}]`

func TestBadControlRequestsChangeNothing(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	f := h.synced("")
	// Each bad edit follows a good one, which must be rolled back.
	after := func(edit string) string { return `{"changes":` + edits(`update {"id":2,"title":"x"}`, edit) + `}` }
	for _, tc := range []struct{ path, body, want string }{
		{"changes", `{`, "cannot read the JSON body"},
		{"changes", `{"changes":[]} x`, "more after its end"},
		{"changes", `{"edits":[]}`, "edits"},
		{"changes", `{}`, "changes is missing"},
		{"changes", `{"changes":[{"table":"nope"}]}`, "nope does not exist"},
		{"changes", after(`merge {"id":1}`), "changes[1]: op is"},
		{"changes", after(`insert {"id":1,"title":"x","done":true}`), "already has a row"},
		{"changes", after(`insert {"id":3,"done":true}`), "not nullable"},
		{"changes", after(`update {"id":1,"title":null}`), "not nullable"},
		{"changes", after(`update {"id":1,"nope":1}`), "no column"},
		{"changes", after(`update {"id":1,"done":2}`), "not a valid bool"},
		{"changes", after(`update {"id":2},"key":{"id":1}`), "already has a row"},
		{"changes", after(`delete {"id":9}`), "has no row"},
		{"changes", after(`delete {}`), "needs a value"},
		{"changes", after(`delete {},"key":{"id":1}`), "only for an update"},
		{"expire", `{"table":"todos","changes":` + edits(`delete {"id":9}`) + `}`, "has no row"},
		{"expire", `{"table":"nope"}`, "does not exist"},
		{"tables", `{"name":"a-b","key":["id"],"columns":{"id":"int4"}}`, "not a valid identifier"},
		{"tables", `{"name":"todos","key":[],"columns":{"id":"int4"}}`, "at least one column"},
		{"tables", `{"name":"todos","key":["x"],"columns":{"id":"int4"}}`, "no column"},
		{"tables", `{"name":"todos","key":["id"],"columns":{"id":"int4?"}}`, "cannot be nullable"},
		{"tables", `{"name":"todos","key":["id"],"columns":{"id":"int4","id":"text"}}`, "declared twice"},
		{"tables", `{"name":"todos","key":["id"],"columns":{"id":"int4?[]"}}`, "not a type"},
		{"faults", `{"table":"todos","kind":"fire"}`, "must be one of"},
		{"faults", `{"table":"todos","kind":"status"}`, "needs a status"},
		{"faults", `{"table":"todos","kind":"body"}`, "needs a body"},
		{"faults", `{"table":"todos","kind":"delay"}`, "needs ms"},
		{"faults", `{"table":"todos","kind":"drop","times":-1}`, "negative"},
		{"faults", `{"table":"todos","uploads":true,"kind":"drop"}`, "not for uploads"},
		{"faults", `{"table":"todos","kind":"no-txid"}`, "needs uploads"},
		{"faults", `{"uploads":true,"kind":"reject"}`, "needs a reason"},
		{"faults", `{"uploads":true,"kind":"no-last"}`, "never hits"},
		{"faults", `{"table":"todos","kind":"no-last","subset":true}`, "never hits"},
		{"faults", `{"table":"todos","kind":"cached","live":true}`, "never hits"},
		{"faults", `{"table":"todos","kind":"early-watermark","offset":-1}`, "never hits"},
		{"faults", `{"table":"todos","kind":"late-watermark","sse":true}`, "never hits"},
		{"demo/seed", `{"table":"todos"}`, "rows is missing"},
		{"demo/seed", `{"table":"todos","rows":-1}`, "number of rows"},
		{"demo/seed", `{"table":"todos","rows":1,"related":true}`, "must be issues"},
		{"demo/traffic", `{"table":"todos","changes":1}`, "seed it first"},
	} {
		r := h.do(http.MethodPost, "/dev/"+tc.path, tc.body)
		assert.Equal(t, http.StatusBadRequest, r.status, tc.body)
		assert.Contains(t, r.body, tc.want)
	}
	assert.Empty(t, f.catchUp())
	assert.JSONEq(t, todoRows, h.get("/dev/rows?table=todos").body)
	assert.JSONEq(t, `[{"name":"todos","key":["id"],"rows":2,"columns":{"id":"int4","title":"text","done":"bool","note":"text?"}}]`,
		h.get("/dev/tables").body)
}

func TestOnlyLoopbackMayChangeData(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	for _, tc := range []struct {
		header, value string
		want          int
	}{
		{"Origin", "http://localhost:5173", http.StatusOK},
		{"Origin", "http://[::1]:5173", http.StatusOK},
		{"Origin", "https://app.example", http.StatusForbidden},
		{"Origin", "http://127.0.0.1.example", http.StatusForbidden},
		{"Origin", "null", http.StatusForbidden},
		{"Host", "localhost:3000", http.StatusOK},
		{"Host", "app.example:3000", http.StatusForbidden},
	} {
		assert.Equal(t, tc.want, h.do(http.MethodPost, "/dev/expire", `{"table":"todos"}`, tc.header, tc.value).status, tc.value)
	}
	assert.Equal(t, http.StatusForbidden, h.do(http.MethodDelete, "/v1/shape?table=todos", "", "Origin", "https://app.example").status)
}

func TestRequestLog(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	const query = "table=todos&offset=-1&x=%20"
	h.get("/v1/shape?"+query, "Authorization", "Bearer a")
	h.get("/v1/shape?table=other&offset=-1")
	assert.Equal(t, []seenRequest{{Method: "GET", Offset: "-1", Query: query, Authorization: "Bearer a", Status: 200, Changes: 2}}, h.requests())

	f := h.synced("")
	h.ok(h.do(http.MethodDelete, "/dev/requests?table=todos", ""))
	f.poll()
	assert.Equal(t, []seenRequest{{Method: "GET", Offset: "0_inf", Handle: f.handle, Live: true, Query: f.path()[len("/v1/shape?"):] + "&live=true"}}, h.requests())
	assert.Len(t, decode[[]seenRequest](h, h.get("/dev/requests?table=other")), 1)
}

func TestDemoTraffic(t *testing.T) {
	h := start(t, devserver.Config{})
	h.post("/dev/demo/seed", `{"table":"issues","rows":30}`)
	f := h.follow("table=issues")
	require.Len(t, f.catchUp(), 30)
	h.post("/dev/demo/traffic", `{"table":"issues","changes":40}`)
	transactions := map[any]bool{}
	for _, m := range f.catchUp() {
		transactions[m.Headers["lsn"]] = true
	}
	assert.Len(t, transactions, 40)
}
