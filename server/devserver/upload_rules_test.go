package devserver_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
)

func version2Body(id string, ops ...string) string {
	return strings.Replace(uploadBody(id, ops...), `"v":1`, `"v":2`, 1)
}

func actionBody(id, action string, ops ...string) string {
	return strings.Replace(version2Body(id, ops...), `"meta":null`, fmt.Sprintf(`"action":%q,"args":{"title":"given"}`, action), 1)
}

func (h *harness) rows(table string) []map[string]any {
	return decode[[]map[string]any](h, h.get("/dev/rows?table="+table))
}

func TestDefaultsKeysAndActionsSurviveARestart(t *testing.T) {
	config := devserver.Config{File: filepath.Join(t.TempDir(), "dev.db")}
	h := start(t, config)
	h.post("/dev/tables", `{"name":"lists","key":["id"],"columns":{"id":"int8","token":"uuid","at":"timestamptz","state":"text?"},
		"defaults":{"id":"serial","token":"uuid","at":"now","state":{"value":"open"}}}`)
	addList := op("lists", "insert", `{"id":"-1"}`, `{}`)
	h.refused(h.send(actionBody("early", "add", addList)), `there is no action "add"`)
	h.post("/dev/actions", `{"name":"add"}`)
	first := h.ok(h.send(version2Body("a", addList, op("lists", "delete", `{"id":-1}`, `{}`))))
	assert.Contains(t, first.body, `"keys":[{"collection":"lists","from":{"id":"-1"},"to":{"id":"1"}}]`)

	h.stop()
	h = start(t, config)
	assert.Equal(t, first.body, h.send(version2Body("a", addList)).body)
	h.ok(h.send(actionBody("b", "add", addList, op("lists", "insert", `{"id":"-2"}`, `{"state":null}`))))
	rows := h.rows("lists")
	require.Len(t, rows, 2)
	assert.Equal(t, []any{"2", "open", "3", nil}, []any{rows[0]["id"], rows[0]["state"], rows[1]["id"], rows[1]["state"]})
	assert.NotEqual(t, rows[0]["token"], rows[1]["token"])
	at, err := time.Parse("2006-01-02 15:04:05-07", rows[0]["at"].(string))
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now(), at, time.Minute)
	assert.Contains(t, h.get("/dev/tables").body, `"state":{"value":"open"}`)

	h.post("/dev/tables", `{"name":"lists","key":["id"],"columns":{"id":"int8"}}`)
	h.refused(h.send(version2Body("c", addList)), `column "id" is not nullable`)
}

func TestBadRulesChangeNothing(t *testing.T) {
	h := startTodos(t, devserver.Config{})
	for rules, want := range map[string]string{
		`"defaults":{"id":"later"}`:               "a default must be",
		`"defaults":{"id":"now"}`:                 "for the default now",
		`"defaults":{"id":{"value":"x"}}`:         "not a valid int4",
		`"defaults":{"nope":"serial"}`:            "has no column",
		`"references":{"id":{"table":"nope"}}`:    "does not exist",
		`"references":{"nope":{"table":"todos"}}`: "has no column",
	} {
		r := h.do(http.MethodPost, "/dev/tables", `{"name":"todos","key":["id"],"columns":{"id":"int4"},`+rules+`}`)
		assert.Equal(t, http.StatusBadRequest, r.status)
		assert.Contains(t, r.body, want)
	}
	assert.Len(t, h.rows("todos"), 2)
}

func TestTheDemoNumbersIssuesAndGuardsDeletedOnes(t *testing.T) {
	h := start(t, devserver.Config{})
	require.NoError(t, h.server.EnsureDemo(30))
	const id = `"00000000-0000-4000-8000-000000000001"`
	const key = `{"id":` + id + `}`
	addIssue := op("issues", "insert", key,
		`{"id":`+id+`,"title":"t","description":"","status":"open","priority":0,"team":"x","labels":[],"author_id":1}`)
	addComment := op("comments", "upsert", key, `{"issue_id":`+id+`,"author_id":1,"body":"b"}`)
	h.ok(h.send(version2Body("a", addIssue, addComment)))
	assert.Equal(t, "31", h.rows("issues")[30]["number"])

	h.ok(h.upload("b", op("comments", "delete", key, `{}`), op("issues", "delete", key, `{}`)))
	assert.Equal(t, "This issue has been deleted.", h.send(version2Body("c", addComment)).body)
	assert.Equal(t, "This issue has been deleted.", h.upload("d", op("issues", "update", key, `{"title":"u"}`)).body)

	h.post("/dev/demo/traffic", `{"table":"issues","changes":100}`)
	h.ok(h.send(version2Body("e", addIssue)))
	numbers := map[any]bool{}
	for _, issue := range h.rows("issues") {
		assert.False(t, numbers[issue["number"]], "two issues have the number %s", issue["number"])
		numbers[issue["number"]] = true
	}
}
