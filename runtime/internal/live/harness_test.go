package live_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/live"
	"github.com/tabstep/tabstep/runtime/internal/tabtest"
)

var diskFailed = fault.Error{Code: fault.StorageFailed, Message: "the disk failed"}

// A harness is a tab with live queries, and no other part.
type harness struct {
	*tabtest.Tab
	t       *testing.T
	queries *live.Queries
}

func newHarness(t *testing.T) *harness {
	tab := tabtest.New(t, nil)
	queries := live.NewQueries(tab.Env, tab.Collections)
	tab.Update = func() {
		queries.WindowsOf(tab.Todos).Update()
		queries.UpdateJoint()
	}
	tab.Publish = queries.Publish
	tab.Events() // The first is the collection's status.
	return &harness{Tab: tab, t: t, queries: queries}
}

// shows asserts that the page's only new event is a result of subscription 1.
func (h *harness) shows(rows string, want page.Result) {
	h.t.Helper()
	want.ID, want.Store, want.Rows = 1, "store", []byte(rows)
	var texts []string
	for _, event := range h.Events() {
		texts = append(texts, string(page.AppendEvent(nil, event)))
	}
	assert.Equal(h.t, []string{string(page.AppendEvent(nil, &want))}, texts)
}

func (h *harness) change(ops ...table.Op) { h.Commit(tabtest.Changed(h.Todos, ops...)) }

func (h *harness) reload() { h.Commit(wire.Part{Target: h.Todos.Target, Effect: wire.Reloaded}) }
