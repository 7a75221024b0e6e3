package owner_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/tabtest"
)

var (
	stale    = fault.Error{Code: fault.Stale, Message: "the revision has moved"}
	diskFull = fault.Error{Code: fault.StorageFull, Message: "the disk is full"}
)

// D4
func TestARestartWaitsForTheLastRunsCommitsAndStartsFromWhatIsStored(t *testing.T) {
	s := &plainSource{}
	h := running(t, s, false)
	commit := h.commit(s.run)
	h.owner.Restart(stale)
	assert.Equal(t, stale, s.run.EndReason())
	assert.Empty(t, h.Requests())

	commit.Fail(stale)
	h.answerStart("stored")
	assert.Equal(t, "stored", s.run.Stored.Cursor)
	assert.Equal(t, 2, s.starts)
	assert.Empty(t, h.Requests(), "the failed commit causes no second restart")
}

// D4
func TestBeingBehindIsNoErrorAndCostsAPauseOnlyIfItKeepsHappening(t *testing.T) {
	s := &plainSource{}
	h := running(t, s, false)
	h.commit(s.run).Fail(stale)
	h.answerStart("")

	h.commit(s.run).Fail(stale)
	assert.Empty(t, h.Requests())
	assert.Equal(t, wire.Status{State: wire.Loading, Connection: wire.Live}, h.Todos.OwnerStatus.Status)
	h.Elapse(50 * time.Millisecond)
	h.answerStart("")

	h.commit(s.run).Answer(wire.Reply{})
	h.commit(s.run).Fail(stale)
	h.answerStart("")
	assert.Equal(t, 4, s.starts)
}

func TestAnyOtherFailureIsShownDuringAPauseThatARetryCutsShort(t *testing.T) {
	for name, endPause := range map[string]func(*harness){
		"time":    func(h *harness) { h.Elapse(501 * time.Millisecond) },
		"a retry": func(h *harness) { h.owner.Retry() },
	} {
		s := &plainSource{}
		h := running(t, s, false)
		h.commit(s.run).Fail(diskFull)
		assert.Equal(t, wire.Status{State: wire.Loading, Connection: wire.Connecting, Error: diskFull}, h.Todos.OwnerStatus.Status)
		h.Elapse(499 * time.Millisecond)
		assert.Empty(t, h.Requests())

		endPause(h)
		h.answerStart("")
		h.Elapse(time.Minute)
		assert.Empty(t, h.Requests(), name)
	}
}

func TestAFailureBeforeTheFirstRunIsShownToo(t *testing.T) {
	s := &plainSource{}
	h := newHarness(t, &source.Definition{New: func(source.Host) source.Source { return s }})
	h.owner.SetRole(true)
	tabtest.Take[*wire.Read](h.Tab).Fail(diskFull)
	assert.Equal(t, diskFull, h.Todos.OwnerStatus.Status.Error)

	h.Elapse(time.Second)
	h.answerStart("")
	assert.Equal(t, wire.Status{State: wire.Loading, Connection: wire.Live}, h.Todos.OwnerStatus.Status)
}

func TestASourceThatHasFailedStartsAgainOnlyOnARetry(t *testing.T) {
	s := &plainSource{}
	h := running(t, s, false)
	h.owner.Retry()
	s.run.Fail(diskFull)
	h.Elapse(time.Minute)
	assert.Empty(t, h.Requests())

	h.owner.Retry()
	h.Step()
	assert.Equal(t, wire.Status{State: wire.Loading, Connection: wire.Connecting}, h.Todos.OwnerStatus.Status)
	h.answerStart("")
	assert.Equal(t, 2, s.starts)
}

func TestNoRunBeginsOnceTheRoleIsGivenUp(t *testing.T) {
	// Each function brings the owner to a phase, and returns what would end that.
	for phase, enter := range map[string]func(*harness, *source.Run) func(){
		"pausing": func(h *harness, run *source.Run) func() {
			h.commit(run).Fail(diskFull)
			return func() { h.Elapse(time.Minute) }
		},
		"draining": func(h *harness, run *source.Run) func() {
			commit := h.commit(run)
			h.owner.Restart(stale)
			return func() { commit.Answer(wire.Reply{}) }
		},
		"starting": func(h *harness, _ *source.Run) func() {
			h.owner.Restart(stale)
			return func() { h.answerStart("") }
		},
	} {
		s := &plainSource{}
		h := running(t, s, false)
		end := enter(h, s.run)
		h.owner.SetRole(false)
		end()
		assert.Empty(t, h.Requests(), phase)
		assert.Equal(t, 1, s.starts, phase)
	}
}

// Q5
func TestAnOwnerTellsEachStatusOnceAndOnlyAFollowerTakesAnothers(t *testing.T) {
	h := running(t, &plainSource{}, false)
	own := wire.OwnerStatus{Target: h.Todos.Target, Tab: "tab", Count: 2, Status: wire.Status{State: wire.Loading, Connection: wire.Live}}
	assert.Equal(t, []tabtest.Message{{To: wire.All, Body: &own}}, h.Messages())
	h.owner.OnStatus(&wire.OwnerStatus{Tab: "other", Count: 9})
	assert.Equal(t, own, h.Todos.OwnerStatus)

	h.owner.SetRole(false)
	h.owner.SendStatus("other")
	assert.Equal(t, []tabtest.Message{{To: wire.All, Body: &wire.AskStatus{Tab: "tab"}}}, h.Messages())
	h.owner.OnStatus(&wire.OwnerStatus{Tab: "other", Count: 9})
	h.owner.OnStatus(&wire.OwnerStatus{Tab: "other", Count: 8})
	assert.Equal(t, wire.OwnerStatus{Tab: "other", Count: 9}, h.Todos.OwnerStatus)
}

func TestTheAppsSourceStopsAtARowThatDoesNotFitAndIsNotHeardInTheNextRun(t *testing.T) {
	h := newHarness(t, nil)
	h.owner.SetRole(true)
	h.answerStart("stored")
	run := page.Run{Collection: "todos", Run: "tab/1"}
	h.owner.OnSourceCommand(&page.Begin{Run: run, Tx: 1})
	h.owner.OnSourceCommand(&page.Upsert{RowChange: page.RowChange{Run: run, Tx: 1, Row: page.Cells{"id": []byte("1")}}})
	h.owner.OnSourceCommand(&page.Commit{Call: page.Call{ID: 7}, Run: run, Tx: 1})
	invalid := fault.Error{Code: fault.InvalidValue, Message: `a row of todos came without its column "title"`}
	assert.Equal(t, []page.Event{
		&page.StartSource{Collection: "todos", Run: "tab/1", Cursor: "stored"},
		&page.StopSource{Collection: "todos", Run: "tab/1", Error: invalid},
		&page.Done{ID: 7, Error: invalid},
	}, h.Events())

	h.owner.Retry()
	h.answerStart("stored")
	h.Events()
	h.owner.OnSourceCommand(&page.Baseline{Call: page.Call{ID: 8}, Run: run})
	over := fault.Error{Code: fault.Aborted, Message: "this run of the source of todos is over, and another has begun"}
	assert.Equal(t, []page.Event{&page.Done{ID: 8, Error: over}}, h.Events())
}
