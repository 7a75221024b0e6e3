package devserver_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
	"github.com/tabstep/tabstep/server/upload"
)

// batchOfTodos returns writes that insert the todos from first to last, and have their numbers as ids.
func batchOfTodos(first, last int) string {
	var bodies []string
	for id := first; id <= last; id++ {
		bodies = append(bodies, uploadBody(fmt.Sprint(id), addTodo(id)))
	}
	return "[" + strings.Join(bodies, ",") + "]"
}

func (h *harness) send(body string) reply { return h.do(http.MethodPost, "/v1/writes", body) }

func TestEachWriteOfABatchHasItsOwnOutcome(t *testing.T) {
	onEachBackend(t, devserver.Config{}, func(t *testing.T, h *harness) {
		outcomes := decode[[]upload.Outcome](h, h.send(batchOfTodos(2, 251)))
		require.Len(t, outcomes, 250)
		assert.Contains(t, outcomes[0].Rejected, "already")
		for i := 1; i < len(outcomes); i++ {
			assert.Greater(t, outcomes[i].TxID, outcomes[i-1].TxID)
		}
		assert.Equal(t, `[]`, strings.TrimSpace(h.ok(h.send(`[]`)).body))

		h.ok(h.do(http.MethodDelete, "/dev/writes", ""))
		h.ok(h.send(`[7, {"v":2,"id":"a","action":"nope","args":{"n":1},"ops":[]}]`))
		listed := decode[[]map[string]any](h, h.get("/dev/writes"))
		require.Len(t, listed, 2)
		assert.Contains(t, listed[0]["reason"], "JSON object")
		assert.Contains(t, listed[1]["reason"], `there is no action "nope"`)
		assert.Subset(t, listed[1], map[string]any{"v": 2.0, "action": "nope", "args": map[string]any{"n": 1.0}, "batch": 2.0, "status": 200.0})
	})
}

func TestFaultsOnBatches(t *testing.T) {
	onEachBackend(t, devserver.Config{}, func(t *testing.T, h *harness) {
		h.post("/dev/faults", `{"uploads":true,"kind":"reject","reason":"Not yours","skip":1}`)
		h.post("/dev/faults", `{"uploads":true,"kind":"drop-response"}`)
		h.post("/dev/faults", `{"uploads":true,"kind":"no-txid"}`)
		assert.ErrorIs(t, h.send(batchOfTodos(3, 5)).err, io.EOF)
		assert.JSONEq(t, `[{},{"rejected":"Not yours"},{}]`, h.send(batchOfTodos(3, 5)).body)
		var seen []string
		for _, write := range h.uploads() {
			seen = append(seen, fmt.Sprint(write.ID, " ", write.Outcome, " ", write.Closed))
		}
		assert.Equal(t, []string{
			"3 applied true", "4 refused true", "5 applied true", "3 repeated false", "4 refused false", "5 repeated false",
		}, seen)
	})
}

func TestUpdatesOfMissingRowsCanBeRejected(t *testing.T) {
	onEachBackend(t, devserver.Config{RejectMissing: true}, func(_ *testing.T, h *harness) {
		h.refused(h.upload("a", op("todos", "update", `{"id":9}`, `{"title":"x"}`)), `the row of "todos" is gone`)
		h.ok(h.upload("b", op("todos", "delete", `{"id":9}`, `{}`), op("todos", "update", `{"id":1}`, `{"title":"x"}`)))
	})
}
