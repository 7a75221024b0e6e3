package collection_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/hydration"
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/tabtest"
)

var firstFive = query.Query{Filter: query.Everything, Limit: 5}

// newTab returns one whose todos follow their notices.
func newTab(t *testing.T) *tabtest.Tab {
	tab := tabtest.New(t, nil)
	tab.Queue.Add("todos", coordinator.Collection{Gate: tab.Todos.Gate, Apply: tab.Todos.NoteNotice, Hydrate: func(hydration.Pass) {}})
	return tab
}

// read lines a hydration of some queries up at the gate.
func read(tab *tabtest.Tab, done func(collection.Reading, error), queries ...query.Query) {
	tab.Todos.Gate.Admit(func(pass hydration.Pass) { tab.Todos.Read(pass, &wire.Read{}, queries, done) })
}

func TestAReadingHasAPieceOrARefusalForEachQuery(t *testing.T) {
	tab := newTab(t)
	tab.Commit()
	tab.Commit()
	var got collection.Reading
	read(tab, func(reading collection.Reading, err error) {
		require.NoError(t, err)
		got = reading
	}, firstFive, firstFive)

	request := tabtest.Take[*wire.Read](tab)
	encoded := `{"where":{"op":"and"},"limit":5}`
	assert.Equal(t, &wire.Read{Target: tab.Todos.Target, Queries: []string{encoded, encoded}}, request.Body)
	first, second := tabtest.Todo(1, "a"), tabtest.Todo(2, "b")
	second.Pending = true
	rows := tabtest.Batch(first, second)
	tooLarge := fault.Error{Code: fault.TooLarge, Message: "too many rows"}
	request.Answer(wire.Reply{
		States:  []wire.State{{Seq: 1}},
		Answers: []wire.Answer{{Rows: rows, More: true, Covered: []string{query.Whole.Encode(tab.Todos.Declaration)}}, {TooLarge: tooLarge}},
	})
	assert.Equal(t, []query.Piece{
		{
			Seq: 2, NewestCommit: 1, Bytes: len(rows), More: true, Coverage: query.CoverageSet{query.Whole},
			Rows: []table.ShownRow{{Row: first.Row}, {Row: second.Row, Pending: true}},
		},
		{Seq: 2, NewestCommit: 1, Coverage: query.CoverageSet{}},
	}, got.Pieces)
	assert.Equal(t, []error{nil, tooLarge}, got.TooLarge)
}

func TestADamagedAnswerFailsTheRead(t *testing.T) {
	for message, answer := range map[string]wire.Answer{
		"a batch of rows is damaged":        {Rows: table.Batch{0}},
		"a coverage does not fit its order": {Covered: []string{`{"through":[1]}`}},
	} {
		tab := newTab(t)
		var got error
		read(tab, func(_ collection.Reading, err error) { got = err }, firstFive)
		tabtest.Take[*wire.Read](tab).Answer(wire.Reply{States: []wire.State{{}}, Answers: []wire.Answer{answer}})
		assert.EqualError(t, got, message)
	}
}

// T1
func TestNothingIsReadWithAPassThatWasKept(t *testing.T) {
	tab := newTab(t)
	var kept hydration.Pass
	tab.Todos.Gate.Admit(func(pass hydration.Pass) { kept = pass })
	tab.Step()
	require.NotNil(t, kept)
	assert.Panics(t, func() { tab.Todos.Read(kept, &wire.Read{}, nil, func(collection.Reading, error) {}) })
	assert.Empty(t, tab.Requests())
}

func TestACommitIsReachedOnceItsNoticeHasLeftTheQueue(t *testing.T) {
	tab := newTab(t)
	turn := tab.Todos.Gate.Reserve()
	deliver := tab.CommitUnheard(wire.Part{Target: tab.Todos.Target, Effect: wire.Reloaded})
	assert.False(t, tab.Todos.HasReached(1))
	deliver()
	assert.False(t, tab.Todos.HasReached(1))
	turn.Leave()
	assert.True(t, tab.Todos.HasReached(1))
}

func TestOnlyANoticeThatAReaderCouldNoticeIsAChange(t *testing.T) {
	tab := newTab(t)
	var changedAt []uint64
	for _, part := range []wire.Part{{Changes: tabtest.Batch(tabtest.Todo(1, "a"))}, {}, {Covered: []string{"{}"}}, {Effect: wire.Reloaded}} {
		part.Target = tab.Todos.Target
		tab.Commit(part)
		changedAt = append(changedAt, tab.Todos.ChangedAt)
	}
	assert.Equal(t, []uint64{1, 1, 3, 4}, changedAt)
}

func TestTheStoresStatusIsShownUntilAnOwnerTellsItsOwn(t *testing.T) {
	tab := newTab(t)
	tab.Publish = func() {
		tab.Todos.PublishStatus()
		tab.Outbox.PublishStatus()
	}
	shows := func(status wire.Status) []page.Event {
		return []page.Event{&page.Status{Collection: "todos", Status: status}}
	}
	stored := wire.State{Loaded: true, SyncedAt: 5}
	tab.Todos.Join(stored)
	assert.Equal(t, shows(wire.Status{State: wire.Ready, Connection: wire.Connecting, LastSyncedAt: 5}), tab.Events())
	assert.Empty(t, tab.Events())

	syncing := wire.Status{State: wire.Loading, Connection: wire.Syncing}
	tab.Todos.OwnerStatus = wire.OwnerStatus{Tab: "other", Status: syncing}
	tab.Todos.Join(stored)
	assert.Equal(t, shows(syncing), tab.Events())
}

func TestASourcesErrorIsEitherRetriedOrFinal(t *testing.T) {
	todos := newTab(t).Todos
	failure := fault.Error{Code: fault.Network, Message: "no answer"}
	todos.OwnerStatus.Status = wire.Status{Connection: wire.Offline, Error: failure}
	assert.Equal(t, failure, todos.RetriedError())
	assert.Zero(t, todos.StoppedError())
	todos.OwnerStatus.Status.Connection = wire.Stopped
	assert.Zero(t, todos.RetriedError())
	assert.Equal(t, failure, todos.StoppedError())
}

func TestTheTimelineHasNoValuesAndEndsWhenItIsCancelled(t *testing.T) {
	tab := newTab(t)
	tab.Timeline.Follow(7)
	release := tab.Todos.HoldTurn(tab.Todos.Gate.Reserve())
	read(tab, func(collection.Reading, error) {}, firstFive)
	tab.Commit(tabtest.Changed(tab.Todos, tabtest.Todo(1, "a"), tabtest.Todo(2, "b")))
	tab.Elapse(40 * time.Millisecond)
	release()
	tab.Page.OnCancel(&page.Cancel{ID: 7})
	tab.Commit(tabtest.Changed(tab.Todos))

	entry := func(text string) page.Event { return &page.Result{ID: 7, Rows: []byte(text)} }
	assert.Equal(t, []page.Event{
		entry(`[[0,"todos","reserve",0,0]]`),
		entry(`[[0,"todos","changes",1,2]]`),
		entry(`[[40,"todos","release",0,40]]`),
		entry(`[[40,"todos","hydration",0,1]]`),
	}, tab.Events())
}
