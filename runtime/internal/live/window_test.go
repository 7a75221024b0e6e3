package live_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/tabtest"
)

func (h *harness) subscribe(id uint64) {
	require.NoError(h.t, h.queries.Subscribe(h.Todos, &page.Subscribe{Subscription: page.Subscription{ID: id}}))
}

func (h *harness) wholeCoverage() []string { return []string{query.Whole.Encode(h.Todos.Declaration)} }

// answerRead answers a read of one window.
func (h *harness) answerRead(state wire.State, covered []string, rows ...table.Op) {
	h.t.Helper()
	answer := wire.Answer{Rows: tabtest.Batch(rows...), Covered: covered}
	tabtest.Take[*wire.Read](h.Tab).Answer(wire.Reply{States: []wire.State{state}, Answers: []wire.Answer{answer}})
}

// showingWindow returns a harness whose page has a complete result of two rows.
func showingWindow(t *testing.T) *harness {
	h := newHarness(t)
	h.subscribe(1)
	h.answerRead(wire.State{}, h.wholeCoverage(), tabtest.Todo(1, "a"), tabtest.Todo(3, "c"))
	h.shows(`[[1,"a"],[3,"c"]]`, page.Result{Complete: true})
	return h
}

func TestAWindowFollowsNoticesInMemoryAndSendsOnlyTheRowsThatChanged(t *testing.T) {
	h := showingWindow(t)
	h.change(tabtest.Todo(2, "b"))
	h.shows(`[{"from":0,"count":1},[2,"b"],{"from":1,"count":1}]`, page.Result{Complete: true, Seq: 1})

	h.change(tabtest.Todo(2, "b"))
	assert.Empty(t, h.Events())

	h.change(table.Op{Verb: table.Delete, Row: tabtest.Todo(3, "").Row})
	h.shows(`[{"from":0,"count":2}]`, page.Result{Complete: true, Seq: 3})

	pending := tabtest.Todo(1, "a")
	pending.Pending = true
	h.change(pending)
	h.shows(`[[1,"a",1],{"from":1,"count":1}]`, page.Result{Complete: true, Seq: 4})
	assert.Empty(t, h.Requests())
}

// T1, T11
func TestWindowsThatWaitAtTheGateAreReadTogetherUnlessTheyHaveEnded(t *testing.T) {
	h := newHarness(t)
	turn := h.Todos.Gate.Reserve()
	for id := range uint64(3) {
		h.subscribe(id)
		assert.Empty(t, h.Requests())
	}
	h.queries.Unsubscribe(1)
	turn.Leave()
	assert.Len(t, tabtest.Take[*wire.Read](h.Tab).Body.Queries, 2)
	assert.Empty(t, h.Requests())
}

// M1
func TestAWindowsRowsWaitForTheNoticeOfTheCommitThatTheyShow(t *testing.T) {
	h := newHarness(t)
	h.subscribe(1)
	deliver := h.CommitUnheard(tabtest.Changed(h.Todos, tabtest.Todo(1, "a")))
	h.answerRead(wire.State{Seq: 1}, h.wholeCoverage(), tabtest.Todo(1, "a"))
	assert.Empty(t, h.Events())
	deliver()
	h.shows(`[[1,"a"]]`, page.Result{Complete: true, Seq: 1})
}

// T2
func TestACompleteWindowIsHeldUntilItIsCompleteAgain(t *testing.T) {
	h := showingWindow(t)
	h.reload()
	h.answerRead(wire.State{Seq: 1, Epoch: 1, RowsEpoch: 1}, nil, tabtest.Todo(3, "c"))
	h.change(tabtest.Todo(4, "d"))
	assert.Empty(t, h.Events())

	h.Commit(wire.Part{Target: h.Todos.Target, Covered: h.wholeCoverage()})
	h.shows(`[{"from":1,"count":1},[4,"d"]]`, page.Result{Complete: true, Seq: 3})
}

func TestAHeldWindowStillFollowsTheAppsWrites(t *testing.T) {
	h := showingWindow(t)
	h.reload()
	h.answerRead(wire.State{Seq: 1, Epoch: 1, Obsolete: true}, nil, tabtest.Todo(1, "a"), tabtest.Todo(3, "c"))
	assert.Empty(t, h.Events())

	written := tabtest.Todo(4, "d")
	written.Pending = true
	h.change(written)
	h.shows(`[{"from":0,"count":2},[4,"d",1]]`, page.Result{Complete: true, Seq: 2})
}

func TestAHeldWindowsReadErrorClearsOnceAReadSucceeds(t *testing.T) {
	h := showingWindow(t)
	h.reload()
	tabtest.Take[*wire.Read](h.Tab).Fail(diskFailed)
	h.shows(`[{"from":0,"count":2}]`, page.Result{Complete: true, Error: diskFailed})
	assert.Empty(t, h.Requests(), "the next read waits for a pause")

	h.Elapse(200 * time.Millisecond)
	h.answerRead(wire.State{Seq: 1, Epoch: 1, RowsEpoch: 1}, nil)
	h.shows(`[{"from":0,"count":2}]`, page.Result{Complete: true})
}

func TestAWindowIsNotHeldOnceItsSourceHasStopped(t *testing.T) {
	h := showingWindow(t)
	h.reload()
	h.answerRead(wire.State{Seq: 1, Epoch: 1, RowsEpoch: 1}, nil)
	refused := fault.Error{Code: fault.Unauthorized, Message: "signed out"}
	h.Todos.OwnerStatus.Status = wire.Status{Connection: wire.Stopped, Error: refused}
	assert.Equal(t, []page.Event{
		&page.Status{Collection: "todos", Status: h.Todos.OwnerStatus.Status},
		&page.Result{ID: 1, Rows: []byte("[]"), Store: "store", Seq: 1, Error: refused},
	}, h.Events())
}

// demanding returns a harness whose window is not complete, and the demand that it has sent.
func demanding(t *testing.T) (*harness, *wire.Demand) {
	h := newHarness(t)
	h.Todos.OwnerStatus.Tab, h.Todos.OwnerStatus.ServingRun = "owner", "run"
	h.subscribe(1)
	h.answerRead(wire.State{}, nil)
	h.shows("[]", page.Result{})
	messages := h.Messages()
	require.Len(t, messages, 1)
	return h, messages[0].Body.(*wire.Demand)
}

func TestADemandIsRepeatedUntilTheWindowIsComplete(t *testing.T) {
	h, demand := demanding(t)
	assert.Equal(t, `{"where":{"op":"and"},"orderBy":[{"column":"id"}]}`, demand.Query)
	h.Elapse(2 * time.Second)
	assert.Equal(t, []tabtest.Message{{To: "owner", Body: demand}, {To: wire.All, Body: &wire.AskStatus{Tab: "tab"}}}, h.Messages())

	h.Commit(wire.Part{Target: h.Todos.Target, Covered: h.wholeCoverage()})
	h.Elapse(time.Minute)
	assert.Equal(t, []tabtest.Message{{To: "owner", Body: &wire.CancelDemand{DemandID: demand.DemandID}}}, h.Messages())
}

func TestADemandThatWouldOnlyFailAgainWaitsForARetry(t *testing.T) {
	h, demand := demanding(t)
	refused := fault.Error{Code: fault.ShapeRefused, Message: "no such column"}
	h.queries.WindowsOf(h.Todos).OnDemandServed(&wire.DemandServed{DemandID: demand.DemandID, Error: refused})
	h.shows("[]", page.Result{Error: refused})
	h.Elapse(time.Minute)
	assert.Empty(t, h.Messages())
	h.queries.WindowsOf(h.Todos).RetryDemands()
	assert.Len(t, h.Messages(), 1)
}

func TestATxidIsAwaitedUntilTheWindowsShowIt(t *testing.T) {
	h := showingWindow(t)
	h.queries.AwaitTxid(h.Todos, &page.AwaitTxid{Call: page.Call{ID: 2}, Txid: 9})
	tabtest.Take[*wire.HasTxid](h.Tab).Answer(wire.Reply{})
	assert.Empty(t, h.Requests())

	h.reload()
	read := tabtest.Take[*wire.Read](h.Tab)
	tabtest.Take[*wire.HasTxid](h.Tab).Answer(wire.Reply{HasTxid: true})
	assert.Empty(t, h.Events())
	read.Answer(wire.Reply{States: []wire.State{{Seq: 1}}, Answers: []wire.Answer{{Covered: h.wholeCoverage()}}})
	assert.ElementsMatch(t, []page.Event{
		&page.Done{ID: 2},
		&page.Result{ID: 1, Rows: []byte("[]"), Complete: true, Store: "store", Seq: 1},
	}, h.Events())
}
