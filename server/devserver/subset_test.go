package devserver_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
)

const nowPath = "/v1/shape?table=todos&log=changes_only&offset=now"

type subsetReply struct {
	Metadata struct {
		Xmin, Xmax   int64    `json:",string"`
		XipList      []string `json:"xip_list"`
		DatabaseLSN  int64    `json:"database_lsn,string"`
		SnapshotMark float64  `json:"snapshot_mark"`
	}
	Data []message
}

// sees applies the protocol's rule. No test runs long enough for ids to wrap.
func (s subsetReply) sees(txid int) bool {
	m := s.Metadata
	return int64(txid) < m.Xmin || (int64(txid) < m.Xmax && !slices.Contains(m.XipList, strconv.Itoa(txid)))
}

// ids strings together the rows' keys.
func (s subsetReply) ids() (ids string) {
	for _, m := range s.Data {
		ids += strings.Trim(m.Key[strings.LastIndex(m.Key, "/")+1:], `"`)
	}
	return ids
}

// asQuery spells a POST body as the parameters of a GET.
func asQuery(t *testing.T, body string) string {
	var fields map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(body), &fields))
	query := url.Values{}
	for name, raw := range fields {
		text := string(raw)
		_ = json.Unmarshal(raw, &text) // only strings change
		query.Set("subset__"+name, text)
	}
	return "&" + query.Encode()
}

func TestSubsetRows(t *testing.T) {
	onEachBackend(t, devserver.Config{}, func(t *testing.T, h *harness) {
		h.change(`insert {"id":3,"title":"three","done":true,"note":"b"}`, `insert {"id":4,"title":"","done":false,"note":"a"}`)
		for _, tc := range []struct{ shape, body, want string }{
			{"", `{"where":"true = true","order_by":"id"}`, "1234"},
			{"", `{"where":"true = false"}`, ""},
			{"", `{"where":"\"id\" = ANY($1) AND \"done\" = $2","params":{"1":"{\"1\",\"2\"}","2":true}}`, "1"},
			{"", `{"where":"\"id\"::text NOT IN ($1::text, $2)","params":{"1":1,"2":"4"},"order_by":"\"id\" DESC"}`, "32"},
			{"", `{"where":"title ILIKE $1 AND NOT (note IS NULL)","params":{"1":"T%"}}`, "3"},
			{"", `{"where":"title = $1","params":{"1":null}}`, "4"},
			{"", `{"where":"title = $1","params":{"1":"' OR true --"}}`, ""},
			{"", `{"where":"title = $1","params":{"1":"one\u0000 and more"}}`, "1"},
			{"", `{"order_by":"note, id DESC"}`, "4321"},
			{"", `{"order_by":"note DESC, id"}`, "1234"},
			{"", `{"order_by":"note DESC NULLS LAST, id","limit":1}`, "3"},
			{"", `{"order_by":"note ASC NULLS FIRST, id","limit":2,"offset":1}`, "24"},
			{"", `{"order_by":"id","offset":9}`, ""},
			{"&where=id%3D$1+OR+id%3D2&params[1]=1", `{"where":"id > $1 OR id = 4","params":{"1":"1"},"order_by":"id"}`, "12"},
			// Electric narrows only the last arm of an OR, unless the shape's filter is an AND at its root.
			{"&where=(id%3D1+OR+id%3D2+OR+id%3D3)", `{"where":"id = 4","order_by":"id"}`, "12"},
			{"&where=id%3D1+OR+(id%3D2+OR+id%3D3)", `{"where":"id = 3","order_by":"id"}`, "13"},
			{"&where=(id%3D1+OR+id%3D2)+AND+true%3Dtrue", `{"where":"id = 2 OR id = 3"}`, "2"},
			{"&where=id+IN+(1,2)", `{"where":"id = 2"}`, "2"},
			{"&columns=id", `{"where":"note = 'a'"}`, "4"},
		} {
			assert.Equal(t, tc.want, decode[subsetReply](h, h.post(nowPath+tc.shape, tc.body)).ids(), "POST %s", tc.body)
			assert.Equal(t, tc.want, decode[subsetReply](h, h.get(nowPath+tc.shape+asQuery(t, tc.body))).ids(), "GET %s", tc.body)
		}
	})
}

func TestSubsetMetadataAndHeaders(t *testing.T) {
	onEachBackend(t, devserver.Config{}, func(t *testing.T, h *harness) {
		f := h.synced("&log=changes_only&queryable_columns=id,done")
		before := h.change(`update {"id":2,"done":true}`)
		r := h.post(f.path(), `{"where":"id = 2"}`)
		after := h.change(`delete {"id":2}`)

		subset := decode[subsetReply](h, r)
		assert.Equal(t, []string{`insert {"id":"2","done":"true"}`}, summary(subset.Data))
		assert.Equal(t, subset.Metadata.SnapshotMark, subset.Data[0].Headers["snapshot_mark"])
		assert.True(t, subset.sees(before.TxID))
		assert.False(t, subset.sees(after.TxID))
		assert.Less(t, before.lsn(), subset.Metadata.DatabaseLSN)
		assert.GreaterOrEqual(t, after.lsn(), subset.Metadata.DatabaseLSN)
		for name, want := range map[string]string{
			"Electric-Snapshot": "true", "Electric-Handle": f.handle, "Electric-Offset": before.LSN + "_0",
			"Electric-Has-Data": "", "Cache-Control": "no-cache",
			"Electric-Schema": `{"done":{"not_null":true,"type":"bool"},"id":{"not_null":true,"pk_index":0,"type":"int4"}}`,
		} {
			assert.Equal(t, want, r.header.Get(name), name)
		}

		h.post("/dev/expire", `{"table":"todos"}`)
		assert.Equal(t, http.StatusConflict, h.do(http.MethodPost, f.path(), `{"where":"id = 2"}`).status)
	})
}

func TestBadSubsets(t *testing.T) {
	onEachBackend(t, devserver.Config{}, func(t *testing.T, h *harness) {
		for _, tc := range []struct{ body, part, want string }{
			{`{"limit":1}`, "order_by", "is required"},
			{`{"limit":0,"order_by":"id"}`, "limit", "at least 1"},
			{`{"offset":-1,"order_by":"id"}`, "offset", "at least 0"},
			{`{"where":"id = $2","params":{"2":"1"}}`, "params", "1 is missing"},
			{`{"where":"id = $1","params":["1"]}`, "params", "JSON object"},
			{`{"where":"id = $1","params":{"1":"x"}}`, "where", `"x"`},
			{`{"where":"id IN (SELECT 1)"}`, "where", "subqueries"},
			{`{"where":"note IS NULL"}`, "where", `"note" is not among queryable_columns`},
			{`{"order_by":"note"}`, "order_by", `"note" is not among queryable_columns`},
			{`{"order_by":"lower(title)"}`, "order_by", "not a list of columns"},
			{`{"order_by":"id::text"}`, "order_by", "not a list of columns"},
		} {
			r := h.do(http.MethodPost, nowPath+"&queryable_columns=id,title", tc.body)
			require.Equal(t, http.StatusBadRequest, r.status, tc.body)
			var body struct {
				Errors struct{ Subset map[string][]string }
			}
			require.NoError(t, json.Unmarshal([]byte(r.body), &body), r.body)
			assert.Contains(t, strings.Join(body.Errors.Subset[tc.part], ""), tc.want, r.body)
		}
	})
}

func TestPostBodies(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	plain := h.post(snapshotPath, `{}`)
	assert.Equal(t, h.get(snapshotPath).body, plain.body)
	assert.Equal(t, "no-cache", plain.header.Get("Cache-Control"))
	assert.Contains(t, h.post(snapshotPath+"&columns=id", `{"columns":"id,title"}`).body, "two", "a body overrides the URL")

	for body, want := range map[string]int{`{`: 400, `[]`: 400, strings.Repeat(" ", 8_000_001): 413} {
		r := h.do(http.MethodPost, snapshotPath, body)
		assert.Equal(t, want, r.status)
		assert.Contains(t, r.body, `{"error":`)
	}
}

func TestHeldSubsetIsOlderThanTheLog(t *testing.T) {
	onEachBackend(t, devserver.Config{}, func(t *testing.T, h *harness) {
		h.fault(`"kind":"hold-response","subset":true,"times":0`)
		held := h.begin(nowPath+"&subset__where=done", func(seen seenRequest) bool { return seen.Held })
		h.change(`delete {"id":1}`)
		h.ok(h.get(nowPath))
		assert.Empty(t, held)
		h.clearFaults()
		assert.Equal(t, "1", decode[subsetReply](h, <-held).ids())

		h.fault(`"kind":"status","status":500,"subset":false`)
		h.post(nowPath, `{"where":"done"}`)
		assert.Equal(t, 500, h.get(nowPath).status)
		var kinds []seenRequest
		for _, seen := range h.requests() {
			kinds = append(kinds, seenRequest{Method: seen.Method, Subset: seen.Subset, Body: seen.Body})
		}
		assert.Equal(t, []seenRequest{
			{Method: "GET", Subset: true}, {Method: "GET"}, {Method: "POST", Subset: true, Body: `{"where":"done"}`}, {Method: "GET"},
		}, kinds)
	})
}

func TestSecret(t *testing.T) {
	h := startTodos(t, devserver.Config{Secret: "s3"})
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		for _, wrong := range []string{"", "&secret=s"} {
			r := h.do(method, snapshotPath+wrong, "")
			assert.Equal(t, http.StatusUnauthorized, r.status, method)
			assert.Empty(t, r.header.Get("Access-Control-Allow-Origin"))
		}
		assert.Less(t, h.do(method, snapshotPath+"&secret=s3", "").status, 300, method)
	}
	h.ok(h.get(snapshotPath + "&api_secret=s3"))
	h.ok(h.get("/v1/health"))
}
