package source_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
)

func TestATransactionOfExactlyOneSliceIsNotStaged(t *testing.T) {
	h := start(t, wire.State{})
	tx := h.run.Begin()
	tx.Replace()
	add(tx, 1, 2, 3).Commit("end", h.done)
	assert.Equal(t, []wire.SourceRequest{&wire.Commit{Changes: wire.Changes{Ops: batch(1, 2, 3), Replace: true, Cursor: "end"}}}, h.bodies())
}

func TestALargerTransactionIsStagedInSlicesAndThenPublished(t *testing.T) {
	h := start(t, wire.State{})
	tx := h.run.Begin()
	tx.AddTxid("10")
	tx.AddTxid("10")
	add(tx, 1, 2, 3, 4).Checkpoint("middle")
	tx.AddTxid("11")
	add(tx, 5).Commit("end", h.done)
	assert.Equal(t, []wire.SourceRequest{
		&wire.StageSlice{First: true, Ops: batch(1, 2, 3), Txids: []string{"10"}},
		&wire.StageSlice{Ops: batch(4), Cursor: "middle"},
		&wire.PublishStage{Changes: wire.Changes{Ops: batch(5), Txids: []string{"11"}, Cursor: "end"}},
	}, h.bodies())
}

func TestOneLargeRowFillsASlice(t *testing.T) {
	tx := add(start(t, wire.State{}).run.Begin(), 1)
	assert.False(t, tx.Full())
	tx.Add(upsert(2, strings.Repeat("x", 100)))
	assert.True(t, tx.Full())
}

func TestALoadHasSmallSlicesAndBuildsEachIndexBeforeItIsPublished(t *testing.T) {
	h := start(t, wire.State{})
	tx := h.run.Begin()
	tx.BeginLoad()
	add(tx, 1, 2, 3).Commit("end", h.done)
	require.Equal(t, []wire.SourceRequest{
		&wire.StageSlice{First: true, Replace: true, Ops: batch(1, 2)},
		&wire.IndexStage{},
		&wire.IndexStage{},
		&wire.PublishStage{Changes: wire.Changes{Ops: batch(3), Replace: true, Cursor: "end"}},
	}, h.bodies())

	for range 4 {
		assert.True(t, h.run.Replacing())
		h.answer(nil)
	}
	assert.False(t, h.run.Replacing())
}

func TestWhileOneTransactionHasTheStageAnotherStaysInMemory(t *testing.T) {
	h := start(t, wire.State{Stage: wire.Appending})
	adopted := h.run.AdoptStage()
	add(h.run.Begin(), 1, 2, 3, 4).Commit("", h.done)
	add(adopted, 5).Commit("", h.done)
	h.run.Begin().Commit("", h.done)
	assert.Equal(t, []wire.SourceRequest{
		&wire.Commit{Changes: wire.Changes{Ops: batch(1, 2, 3, 4)}, KeepStage: true},
		&wire.PublishStage{Changes: wire.Changes{Ops: batch(5)}},
		&wire.Commit{},
	}, h.bodies())
}

// T5
func TestTheStoresAnswerReleasesTheTurnWhateverItIs(t *testing.T) {
	for _, answer := range []error{nil, errFull} {
		h := start(t, wire.State{})
		tx := h.run.Begin()
		tx.Reserve()
		tx.Reserve()
		tx.Commit("", h.done)
		tx.Abandon()
		h.run.Clock.Advance(time.Hour)
		assert.Equal(t, 1, h.turns)
		assert.Empty(t, h.interruptions, "a slow store is not an idle source")
		h.answer(answer)
		assert.Zero(t, h.turns)
		assert.Equal(t, []error{answer}, h.outcomes)
	}
}

// T9
func TestATurnThatIsLeftUnusedInterruptsTheRun(t *testing.T) {
	h := start(t, wire.State{})
	tx := h.run.Begin()
	tx.Reserve()
	h.run.Clock.Advance(20 * time.Second)
	add(tx, 1)
	h.run.Clock.Advance(49 * time.Second)
	assert.Empty(t, h.interruptions)

	h.run.Clock.Advance(50 * time.Second)
	timeout := fault.New(fault.TurnTimeout, "the source of todos held the commit turn for 30s without using it; it starts again")
	assert.Equal(t, []error{timeout}, h.interruptions)
	assert.Zero(t, h.turns)
}
