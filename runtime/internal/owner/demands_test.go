package owner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/tabtest"
)

// A subsetSource is on demand. The test ends its subsets.
type subsetSource struct {
	plainSource
	finishers []func()
	cancelled int
}

func (s *subsetSource) Start(run *source.Run) {
	s.plainSource.Start(run)
	run.ServeSubsets(func(subset query.Query, done func(query.Query, error)) func() {
		s.finishers = append(s.finishers, func() { done(subset, nil) })
		return func() { s.cancelled++ }
	})
}

// demand has a tab ask for every row.
func (h *harness) demand(tabID string) wire.DemandID {
	id := wire.DemandID{Target: h.Todos.Target, Tab: tabID, ID: 1}
	h.owner.OnDemand(&wire.Demand{DemandID: id, Query: "{}"})
	return id
}

func (h *harness) answerStored(covered ...string) {
	h.t.Helper()
	tabtest.Take[*wire.Read](h.Tab).Answer(wire.Reply{States: []wire.State{{Epoch: 4}}, Answers: []wire.Answer{{Covered: covered}}})
}

func TestOneSubsetServesTheTabsThatAskForTheSameRows(t *testing.T) {
	s := &subsetSource{}
	h := running(t, s, true)
	h.Messages()
	first, second := h.demand("first"), h.demand("second")
	h.demand("first")
	h.answerStored()
	require.Len(t, s.finishers, 1)
	s.finishers[0]()

	commit := tabtest.Take[*wire.Commit](h.Tab)
	assert.Equal(t, query.Whole.Encode(h.Todos.Declaration), commit.Body.Coverage)
	assert.Equal(t, uint64(4), commit.Body.Epoch)
	assert.Empty(t, h.Messages())
	h.Commit()
	commit.Answer(wire.Reply{States: []wire.State{{Epoch: 4}}})
	h.answerStored(commit.Body.Coverage)
	assert.Equal(t, []tabtest.Message{
		{To: "first", Body: &wire.DemandServed{DemandID: first, Store: "store", Seq: 1}},
		{To: "second", Body: &wire.DemandServed{DemandID: second, Store: "store", Seq: 1}},
	}, h.Messages())
	assert.Len(t, s.finishers, 1)
	assert.Empty(t, h.Requests())
}

func TestASubsetFromAnEarlierEpochDoesNotServeItsDemand(t *testing.T) {
	s := &subsetSource{}
	h := running(t, s, true)
	h.Messages()
	id := h.demand("other")
	h.answerStored()
	s.finishers[0]()
	tabtest.Take[*wire.Commit](h.Tab).Answer(wire.Reply{States: []wire.State{{Epoch: 5}}})
	replaced := fault.Error{Code: fault.Aborted, Message: "the rows were replaced while the subset was fetched"}
	assert.Equal(t, []tabtest.Message{{To: "other", Body: &wire.DemandServed{DemandID: id, Store: "store", Error: replaced}}}, h.Messages())
}

// T11
func TestACancelledDemandCausesNoMoreWork(t *testing.T) {
	s := &subsetSource{}
	h := running(t, s, true)
	h.owner.OnCancelDemand(&wire.CancelDemand{DemandID: h.demand("at the gate")})
	assert.Empty(t, h.Requests())

	id := h.demand("fetching")
	h.answerStored()
	h.owner.OnCancelDemand(&wire.CancelDemand{DemandID: id})
	assert.Equal(t, 1, s.cancelled)
}
