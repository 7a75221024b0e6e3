package owner_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/owner"
	"github.com/tabstep/tabstep/runtime/internal/tabtest"
)

// A harness is a tab with the owner of its todos, and no other part.
type harness struct {
	*tabtest.Tab
	t     *testing.T
	owner *owner.Owner
}

func newHarness(t *testing.T, definition *source.Definition) *harness {
	tab := tabtest.New(t, definition)
	o := owner.New(owner.Config{Env: tab.Env, Collection: tab.Todos, Outbox: tab.Outbox, Limits: source.DefaultLimits})
	tab.Update = o.Update
	tab.Publish = func() { o.BroadcastStatus() }
	return &harness{Tab: tab, t: t, owner: o}
}

// running returns a harness whose owner has begun a run of a source.
func running(t *testing.T, s source.Source, onDemand bool) *harness {
	h := newHarness(t, &source.Definition{New: func(source.Host) source.Source { return s }, OnDemand: onDemand})
	h.owner.SetRole(true)
	h.answerStart("")
	return h
}

// answerStart tells the owner where its next run starts.
func (h *harness) answerStart(cursor string) {
	h.t.Helper()
	request := tabtest.Take[*wire.Read](h.Tab)
	require.Equal(h.t, &wire.Read{Target: h.Todos.Target}, request.Body)
	request.Answer(wire.Reply{States: []wire.State{{Target: h.Todos.Target, Cursor: cursor}}})
}

// commit has a run commit, and returns the request.
func (h *harness) commit(run *source.Run) tabtest.Request[*wire.Commit] {
	h.t.Helper()
	run.Begin().Commit("", func(error) {})
	return tabtest.Take[*wire.Commit](h.Tab)
}

// A plainSource is live at once, and leaves its latest run to the test.
type plainSource struct {
	run    *source.Run
	starts int
}

func (s *plainSource) Start(run *source.Run) {
	s.run = run
	s.starts++
	run.Report(wire.Live, nil)
}

func (*plainSource) Stop(error) {}
