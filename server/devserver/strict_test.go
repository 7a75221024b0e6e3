package devserver_test

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
)

func subsetBody(filter string, params ...string) string {
	numbered := map[int]string{}
	for i, value := range params {
		numbered[i+1] = value
	}
	body, _ := json.Marshal(map[string]any{"where": filter, "params": numbered}) // strings cannot fail
	return string(body)
}

func TestRefusalsHaveElectricsStatusAndBody(t *testing.T) {
	onEachBackend(t, devserver.Config{}, func(t *testing.T, h *harness) {
		const reason = `["Electric refuses > on bool; of the comparisons it has only = and <> for that type"]`
		shape := h.get(nowPath + "&where=done>false")
		assert.Equal(t, http.StatusBadRequest, shape.status)
		assert.Equal(t, `{"errors":{"where":`+reason+`},"message":"Invalid request"}`, shape.body)

		subset := h.do(http.MethodPost, nowPath, subsetBody("done > $1", "false"))
		assert.Equal(t, http.StatusBadRequest, subset.status)
		assert.JSONEq(t, `{"message":"Invalid request","errors":{"subset":{"where":`+reason+`}}}`, subset.body)

		for _, failed := range []reply{h.get(nowPath + "&where=id<3000000000"), h.do(http.MethodPost, nowPath, subsetBody("id < 3000000000"))} {
			assert.Equal(t, http.StatusInternalServerError, failed.status)
			assert.Contains(t, failed.body, `{"error":"Internal server error","message":`)
			assert.Contains(t, failed.body, "make it a parameter")
		}
	})
}

func TestSizeLimits(t *testing.T) {
	onEachBackend(t, devserver.Config{}, func(t *testing.T, h *harness) {
		longest := "id IN (2" + strings.Repeat(",9", 32_756) + ")"
		require.Len(t, longest, 65_521)
		assert.Equal(t, "2", decode[subsetReply](h, h.post(nowPath, subsetBody(longest))).ids())
		tooLong := h.do(http.MethodPost, nowPath, subsetBody(longest+" "))
		assert.Equal(t, http.StatusBadRequest, tooLong.status)
		assert.Contains(t, tooLong.body, "more than 65521 bytes")
		h.post(nowPath, subsetBody("title = $1", longest+longest))

		path := nowPath + "&padding="
		path += strings.Repeat("x", 10_000-len("GET "+path+" HTTP/1.1\r\n"))
		h.ok(h.get(path))
		assert.Equal(t, http.StatusRequestURITooLong, h.get(path+"x").status)
	})
}

func TestWhereABodyHoldsItsSubset(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	assert.Equal(t, "2", decode[subsetReply](h, h.post(nowPath, `{"subset":{"where":"id = $1","params":{"1":2}}}`)).ids())
	assert.Equal(t, h.get(snapshotPath).body, h.post(snapshotPath, `{"subset__where":"id = 2"}`).body)
}

func TestDeclaredTypesAreServedAsElectricWould(t *testing.T) {
	h := start(t, devserver.Config{})
	h.post("/dev/tables", `{"name":"todos","key":["id"],
		"columns":{"id":"int4","tags":"_text","ip":"inet","code":"char(5)","state":"mood"}}`)
	const row = `"tags":["a"],"ip":"192.0.2.7","code":"ab   ","state":"calm"}`
	h.change(`insert {"id":1,` + row)
	f := h.follow("table=todos&columns=id,tags,ip")
	assert.Contains(t, h.get(f.path()).header.Get("Electric-Schema"), `"tags":{"not_null":true,"type":"_text"}`)
	h.change(`insert {"id":2,` + row)
	assert.Equal(t, []string{
		`insert {"id":"1","tags":"{a}","ip":"192.0.2.7/32"}`, `insert {"id":"2","tags":"{a}","ip":"192.0.2.7"}`,
	}, summary(f.catchUp()))

	for filter, want := range map[string]string{
		`code = $1`: "", `code = 'ab   '`: "12", `code = $2`: "12", `tags @> '{a}'`: "12", `state = 'calm' AND state::text > 'a'`: "12",
	} {
		assert.Equal(t, want, decode[subsetReply](h, h.post(nowPath, subsetBody(filter, "ab   ", "ab"))).ids(), filter)
	}
	assert.Contains(t, h.do(http.MethodPost, nowPath, subsetBody(`ip::text = '192.0.2.7'`)).body, "Electric refuses casting inet to text")
}

func TestAStoredLogWithARefusedFilterBlocksNoChange(t *testing.T) {
	config := devserver.Config{File: filepath.Join(t.TempDir(), "dev.db")}
	h := startTodos(t, config)
	h.synced("&where=done")
	f := h.synced("")
	h.stop()
	file, err := sqlfile.Open(config.File, "")
	require.NoError(t, err)
	require.NoError(t, file.Transact(func(tx *sqlfile.Tx) error {
		return tx.Exec(`UPDATE logs SET definition = replace(definition, '"Where":"done"', '"Where":"done > false"')`)
	}))
	require.NoError(t, file.Close())

	f.harness = start(t, config)
	f.change(`delete {"id":1}`)
	assert.Equal(t, []string{`delete {"id":"1"}`}, summary(f.catchUp()))
}
