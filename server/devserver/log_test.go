package devserver_test

import (
	"fmt"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
)

func TestWireFormat(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	before := h.change(`delete {"id":2}`)
	f := h.follow("table=todos")
	assert.JSONEq(t, fmt.Sprintf(`[
		{"key":"\"public\".\"todos\"/\"1\"","value":{"id":"1","title":"one","done":"true","note":null},
		 "headers":{"operation":"insert","relation":["public","todos"]}},
		{"headers":{"control":"snapshot-end","xmin":"%d","xmax":"%[1]d","xip_list":[]}}]`, before.TxID+1), f.next().body)

	at := h.change(`update {"id":1,"done":false,"note":"\"é\"\\\n"}`, `update {"id":3},"key":{"id":1}`)
	assert.JSONEq(t, fmt.Sprintf(`[
		{"key":"\"public\".\"todos\"/\"1\"","value":{"id":"1","done":"f","note":"\"é\"\\\n"},
		 "headers":{"operation":"update","relation":["public","todos"],"lsn":%[1]q,"op_position":0,"txids":[%[2]d]}},
		{"key":"\"public\".\"todos\"/\"1\"","value":{"id":"1"},
		 "headers":{"operation":"delete","relation":["public","todos"],"lsn":%[1]q,"op_position":2,"txids":[%[2]d],
		            "key_change_to":"\"public\".\"todos\"/\"3\""}},
		{"key":"\"public\".\"todos\"/\"3\"","value":{"id":"3","title":"one","done":"f","note":"\"é\"\\\n"},
		 "headers":{"operation":"insert","relation":["public","todos"],"lsn":%[1]q,"op_position":3,"txids":[%[2]d],
		            "key_change_from":"\"public\".\"todos\"/\"1\"","last":true}},
		{"headers":{"control":"up-to-date","global_last_seen_lsn":%[1]q}}]`, at.LSN, at.TxID), f.next().body)
	assert.Equal(t, at.LSN+"_3", f.offset)
}

func TestKeysAndSchema(t *testing.T) {
	h := start(t, devserver.Config{})
	h.post("/dev/tables", `{"name":"\"a.b\"","key":["path","ok"],
		"columns":{"ok":"bool","path":"varchar(9)","é":"numeric(8,2)[]?"}}`)
	h.post("/dev/changes", `{"changes":[{"table":"\"a.b\"","op":"insert","row":{"path":"x/y","ok":true}}]}`)
	f := h.follow("table=" + url.QueryEscape(`"a.b"`))
	first := f.next()
	assert.Equal(t, `"public"."a.b"/"x//y"/"true"`, decode[[]message](h, first)[0].Key)
	assert.Equal(t, `{"ok":{"not_null":true,"pk_index":1,"type":"bool"},`+
		`"path":{"max_length":9,"not_null":true,"pk_index":0,"type":"varchar"},`+
		`"\u00e9":{"dims":1,"precision":8,"scale":2,"type":"numeric"}}`, first.header.Get("Electric-Schema"))

	h.post("/dev/changes", `{"changes":[{"table":"\"a.b\"","op":"delete","row":{"path":"x/y","ok":"true"}}]}`)
	assert.Equal(t, `"public"."a..b"/"x//y"/"t"`, f.catchUp()[0].Key)
}

func TestChangesAsAShapeSeesThem(t *testing.T) {
	const onlyDone = "&columns=id,title&where=done%3D$1&params[1]=true"
	for _, tc := range []struct{ name, query, edit, want string }{
		{"insert", "", `insert {"id":3,"title":"x","done":true}`, `insert {"id":"3","title":"x","done":"t","note":null}`},
		{"upsert of a new row", "&columns=id", `upsert {"id":3,"title":"x","done":true}`, `insert {"id":"3"}`},
		{"upsert of an old row", "", `upsert {"id":1,"title":"x"}`, `update {"id":"1","title":"x"}`},
		{"update of nothing", "", `update {"id":1,"title":"one"}`, ``},
		{"update of another column", "&columns=id,done", `update {"id":1,"title":"x"}`, ``},
		{"delete", "", `delete {"id":1}`, `delete {"id":"1"}`},
		{"full update", "&replica=full", `update {"id":1,"note":"x"}`, `update {"id":"1","title":"one","done":"t","note":"x"} was {"note":null}`},
		{"full delete", "&replica=full&columns=title,id", `delete {"id":1}`, `delete {"id":"1","title":"one"}`},
		{"entering the filter", onlyDone, `update {"id":2,"done":true}`, `insert {"id":"2","title":"two"}`},
		{"leaving the filter", onlyDone, `update {"id":1,"done":false}`, `delete {"id":"1"}`},
		{"outside the filter", onlyDone, `update {"id":2,"title":"x"}`, ``},
		{"leaving by a key change", "&where=id%3C5", `update {"id":9},"key":{"id":1}`, `delete {"id":"1"}`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			h := startTodos(t, devserver.Config{})
			f := h.synced(tc.query)
			h.change(tc.edit)
			var want []string
			if tc.want != "" {
				want = []string{tc.want}
			}
			assert.Equal(t, want, summary(f.catchUp()))
		})
	}
}

func TestSnapshotIsTakenOnceAndServedInChunks(t *testing.T) {
	h := startTodos(t, devserver.Config{ChunkBytes: 1})
	f := h.follow("table=todos&columns=id")
	var offsets []string
	for r := (reply{}); !upToDate(r) && len(offsets) < 10; offsets = append(offsets, f.offset) {
		r = f.next()
	}
	assert.Equal(t, []string{"0_0", "0_1", "0_2", "0_inf"}, offsets)

	h.change(`delete {"id":1}`)
	late := h.follow("table=public.todos&columns=%22id%22&replica=default")
	assert.Equal(t, []string{`insert {"id":"1"}`, `insert {"id":"2"}`, `delete {"id":"1"}`}, summary(late.catchUp()))
	assert.Equal(t, f.handle, late.handle)
	assert.Equal(t, []string{`insert {"id":"2"}`}, summary(h.follow("table=todos&columns=id&where=true").catchUp()))
}

func TestTransactionSpansResponses(t *testing.T) {
	h := startTodos(t, devserver.Config{ChunkBytes: 200})
	f := h.synced("")
	at := h.change(`update {"id":1,"title":"x"}`, `delete {"id":1}`, `delete {"id":2}`)

	first := f.next()
	assert.False(t, upToDate(first))
	assert.NotContains(t, first.body, `"last"`)
	assert.Equal(t, at.LSN+"_2", f.offset)
	assert.Equal(t, true, f.catchUp()[0].Headers["last"])

	f.offset = at.LSN + "_1" // no response ended here, and no entry has this position
	assert.Equal(t, []string{`delete {"id":"1"}`, `delete {"id":"2"}`}, summary(f.catchUp()))
}

func TestTransactionAcrossTables(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	h.post("/dev/tables", `{"name":"other","key":["id"],"columns":{"id":"text"}}`)
	todos, other := h.synced(""), h.follow("table=other")
	require.Empty(t, other.catchUp())
	at := decode[receipt](h, h.post("/dev/changes",
		`{"changes":[{"table":"todos","op":"delete","row":{"id":1}},{"table":"other","op":"insert","row":{"id":""}}]}`))
	for i, f := range []*follower{todos, other} {
		changes := f.catchUp()
		require.Len(t, changes, 1)
		assert.Equal(t, true, changes[0].Headers["last"])
		assert.EqualValues(t, 2*i, changes[0].Headers["op_position"])
		assert.Equal(t, at.LSN, changes[0].Headers["lsn"])
		assert.Equal(t, []any{float64(at.TxID)}, changes[0].Headers["txids"])
	}

	at = h.change(`delete {"id":2}`)
	assert.JSONEq(t, onlyUpToDate(at), other.next().body, "an idle shape reports the whole database's position")
}

func TestChangesOnlyAndNow(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	const query = "table=todos&log=changes_only"
	fromStart, fromNow := h.follow(query), h.follow(query)
	fromNow.offset = "now"
	assert.Equal(t, "false", fromNow.next().header.Get("Electric-Has-Data"))
	assert.Equal(t, "0_inf", fromNow.offset)

	at := h.change(`delete {"id":1}`)
	assert.Equal(t, []string{`delete {"id":"1"}`}, summary(fromStart.catchUp()))
	fromNow.offset = "now"
	assert.Empty(t, fromNow.catchUp())
	assert.Equal(t, at.LSN+"_0", fromNow.offset)
}

func TestRestartKeepsLogs(t *testing.T) {
	config := devserver.Config{File: filepath.Join(t.TempDir(), "dev.db"), ChunkBytes: 1, PollTimeout: 1}
	h := startTodos(t, config)
	f := h.synced("&where=done")
	before := h.change(`update {"id":1,"note":"x"}`)
	_, err := devserver.Open(t.Context(), config)
	require.ErrorContains(t, err, "in use by another process")
	h.stop()

	f.harness = start(t, config)
	after := f.change(`update {"id":1,"done":false}`)
	assert.Equal(t, before.TxID+1, after.TxID)
	assert.Equal(t, []string{`update {"id":"1","note":"x"}`, `delete {"id":"1"}`}, summary(f.catchUp()))
}
