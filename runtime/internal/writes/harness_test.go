package writes_test

import (
	"fmt"
	"testing"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/live"
	"github.com/tabstep/tabstep/runtime/internal/tabtest"
)

// A harness is a tab with the live queries that the parts of this package are built on.
type harness struct {
	*tabtest.Tab
	t       *testing.T
	queries *live.Queries
	// windows are the outbox's.
	windows *live.Windows
}

func newHarness(t *testing.T) *harness {
	tab := tabtest.New(t, nil)
	queries := live.NewQueries(tab.Env, tab.Collections)
	return &harness{Tab: tab, t: t, queries: queries, windows: queries.WindowsOf(tab.Outbox)}
}

// entry returns the upsert of write number n, whose id is "w" and that number.
func entry(n uint64, state outbox.State) table.Op {
	e := outbox.Entry{N: n, ID: fmt.Sprint("w", n), State: state, Meta: "null", Content: "[]"}
	if state == outbox.Rejected || state == outbox.Dismissed {
		e.Error = rejected
	}
	return table.Op{Verb: table.Upsert, Row: e.Row()}
}

var rejected = fault.Error{Code: fault.WriteRejected, Message: "not allowed"}

// answerRead answers a read of the outbox.
func (h *harness) answerRead(entries ...table.Op) {
	h.t.Helper()
	tabtest.Take[*wire.Read](h.Tab).Answer(wire.Reply{States: []wire.State{{}}, Answers: []wire.Answer{{Rows: tabtest.Batch(entries...)}}})
}

func (h *harness) changeOutbox(ops ...table.Op) { h.Commit(tabtest.Changed(h.Outbox, ops...)) }
