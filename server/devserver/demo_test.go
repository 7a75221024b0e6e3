package devserver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
)

func TestTrafficAddsCommentsAndLeavesNoOrphans(t *testing.T) {
	h := start(t, devserver.Config{})
	h.post("/dev/demo/seed", `{"table":"issues","rows":30,"related":true}`)
	f := h.follow("table=comments")
	seeded := len(f.catchUp())
	require.Positive(t, seeded)
	h.post("/dev/demo/traffic", `{"table":"issues","changes":1500}`)
	operations := map[any]int{}
	for _, m := range f.catchUp() {
		operations[m.Headers["operation"]]++
	}
	assert.InDelta(t, 430, operations["insert"], 130)
	assert.Positive(t, operations["delete"])

	values := func(table, column string) (all []any) {
		for _, row := range decode[[]map[string]any](h, h.get("/dev/rows?table="+table)) {
			all = append(all, row[column])
		}
		return all
	}
	assert.Len(t, values("comments", "id"), seeded+operations["insert"]-operations["delete"])
	assert.Subset(t, values("issues", "id"), values("comments", "issue_id"))
	assert.Subset(t, values("users", "id"), append(values("comments", "author_id"), values("issues", "author_id")...))
}

func TestTheDemoSparesAUsersOwnComments(t *testing.T) {
	const own = `{"name":"comments","key":["id"],"columns":{"id":"int4"}}`
	h := start(t, devserver.Config{})
	h.post("/dev/tables", own)
	require.ErrorContains(t, h.server.EnsureDemo(5), "would replace")

	h.post("/dev/demo/seed", `{"table":"issues","rows":5,"related":true}`)
	h.post("/dev/tables", own)
	h.post("/dev/demo/traffic", `{"table":"issues","changes":50}`)
	assert.JSONEq(t, `[]`, h.get("/dev/rows?table=comments").body)
}
