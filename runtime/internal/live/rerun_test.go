package live_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/tabtest"
)

// found returns the reply to a run that read the todos.
func (h *harness) found(state wire.State, rows ...string) wire.Reply {
	state.Target = h.Todos.Target
	return wire.Reply{States: []wire.State{state}, Result: wire.Result{Rows: rows}}
}

// showingSQL returns a harness whose page has a complete result of three rows.
func showingSQL(t *testing.T) *harness {
	h := newHarness(t)
	h.queries.SQL(&page.SQL{Subscription: page.Subscription{ID: 1}, SQL: "select id from todos"})
	plan := tabtest.Take[*wire.SQL](h.Tab)
	require.True(t, plan.Body.Plan)
	plan.Answer(wire.Reply{Result: wire.Result{Reads: []string{"todos"}}})

	run := tabtest.Take[*wire.SQL](h.Tab)
	require.Equal(t, &wire.SQL{Targets: []wire.Target{h.Todos.Target}, Text: "select id from todos"}, run.Body)
	run.Answer(h.found(wire.State{Whole: true}, "[1]", "[2]", "[3]"))
	h.shows("[[1],[2],[3]]", page.Result{Complete: true})
	return h
}

// rerun changes the todos, and returns the run that follows.
func (h *harness) rerun() tabtest.Request[*wire.SQL] {
	h.t.Helper()
	h.change(tabtest.Todo(1, "changed"))
	return tabtest.Take[*wire.SQL](h.Tab)
}

func TestARerunKeepsRowsWhereverTheyMoveAndIsSilentIfNoneChanged(t *testing.T) {
	h := showingSQL(t)
	h.rerun().Answer(h.found(wire.State{Whole: true}, "[1]", "[2]", "[3]"))
	assert.Empty(t, h.Events())
	h.rerun().Answer(h.found(wire.State{Whole: true}, "[3]", "[4]", "[1]", "[2]", "[1]"))
	h.shows(`[{"from":2,"count":1},[4],{"from":0,"count":2},{"from":0,"count":1}]`, page.Result{Complete: true, Seq: 2})
}

func TestAQueryRunsOnceForAllTheChangesDuringItsCooldown(t *testing.T) {
	h := showingSQL(t)
	h.Commit(wire.Part{Target: h.Outbox.Target, Effect: wire.Reloaded})
	assert.Empty(t, h.Requests(), "the query does not read that collection")

	slow := h.found(wire.State{Whole: true})
	slow.Result.Cooldown = int64(time.Second)
	h.rerun().Answer(slow)
	h.change(tabtest.Todo(2, "b"))
	h.change(tabtest.Todo(3, "c"))
	h.Elapse(999 * time.Millisecond)
	assert.Empty(t, h.Requests())

	h.Elapse(time.Millisecond)
	run := tabtest.Take[*wire.SQL](h.Tab)
	assert.True(t, run.Body.Refresh)
	run.Answer(h.found(wire.State{Whole: true}))
	assert.Empty(t, h.Requests())
}

// T1
func TestARunWaitsAtTheGateOfWhatItReads(t *testing.T) {
	h := showingSQL(t)
	turn := h.Todos.Gate.Reserve()
	h.change(tabtest.Todo(2, "b"))
	assert.Empty(t, h.Requests())
	turn.Leave()
	assert.Len(t, h.Requests(), 1)
}

// T2
func TestACompleteRerunQueryIsHeldUntilItIsCompleteAgain(t *testing.T) {
	h := showingSQL(t)
	h.rerun().Answer(h.found(wire.State{RowsEpoch: 1}, "[3]"))
	assert.Empty(t, h.Events())
	h.rerun().Answer(h.found(wire.State{RowsEpoch: 1, Whole: true}, "[3]", "[4]"))
	h.shows(`[{"from":2,"count":1},[4]]`, page.Result{Complete: true, Seq: 2})
}

func TestAHeldRerunQueryStillFollowsTheAppsWrites(t *testing.T) {
	h := showingSQL(t)
	h.rerun().Answer(h.found(wire.State{Epoch: 1, Obsolete: true}, "[1]", "[2]"))
	h.shows(`[{"from":0,"count":2}]`, page.Result{Complete: true, Seq: 1})
}

func TestAResultThatNoLoadWillCompleteIsNotHeld(t *testing.T) {
	h := showingSQL(t)
	h.Todos.OwnerStatus.ServingRun = "run"
	h.rerun().Answer(h.found(wire.State{RowsEpoch: 1}, "[4]"))
	h.shows("[[4]]", page.Result{Partial: true, Seq: 1})
}

func TestARunThatFailsKeepsItsRowsAndIsRepeatedUnlessTheStatementIsAtFault(t *testing.T) {
	for failure, repeats := range map[fault.Error]int{diskFailed: 1, {Code: fault.InvalidQuery, Message: "malformed JSON"}: 0} {
		h := showingSQL(t)
		h.rerun().Fail(failure)
		h.shows(`[{"from":0,"count":3}]`, page.Result{Complete: true, Error: failure})
		assert.Empty(t, h.Requests())
		h.Elapse(time.Minute)
		assert.Len(t, h.Requests(), repeats, failure.Message)
	}
}

func TestASearchAsksForOneRowPastItsLimit(t *testing.T) {
	h := newHarness(t)
	selection := page.Selection{Search: "milk", Query: query.Spec{Limit: new(1)}}
	require.NoError(t, h.queries.Select(h.Todos, &page.Select{Subscription: page.Subscription{ID: 1}, Selection: selection}))
	run := tabtest.Take[*wire.Select](h.Tab)
	assert.Equal(t, &wire.Select{
		Target: h.Todos.Target, Search: "milk", Ranked: true, Columns: []string{"id", "title"},
		Query: `{"where":{"op":"and"},"orderBy":[{"column":"id"}],"limit":2}`,
	}, run.Body)
	run.Answer(h.found(wire.State{Whole: true}, `[1,"milk"]`, `[2,"milk"]`))
	h.shows(`[[1,"milk"]]`, page.Result{Complete: true, HasMore: true})
}
