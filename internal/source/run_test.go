package source_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
)

var (
	errFull    = fault.New(fault.StorageFull, "the disk is full")
	errStale   = fault.New(fault.Stale, "the revision has moved")
	errStopped = fault.New(fault.Aborted, "the role is gone")
)

// D3
func TestEachCommitIsBuiltOnTheOneBeforeWithoutWaitingForIt(t *testing.T) {
	target := wire.Target{Collection: "todos", Identity: "identity"}
	h := start(t, wire.State{Target: target, Generation: 2, Revision: wire.Revision{Count: 7, Writer: "earlier"}})
	add(h.run.Begin(), 1).Commit("one", h.done)
	add(h.run.Begin(), 2, 3).Commit("two", h.done)
	header := func(count uint64, writer string) wire.SourceHeader {
		return wire.SourceHeader{Target: target, Generation: 2, BuiltOn: wire.Revision{Count: count, Writer: writer}, Writer: "run"}
	}
	assert.Equal(t, []wire.SourceRequest{
		&wire.Commit{SourceHeader: header(7, "earlier"), Changes: wire.Changes{Ops: batch(1), Cursor: "one"}},
		&wire.Commit{SourceHeader: header(8, "run"), Changes: wire.Changes{Ops: batch(2, 3), Cursor: "two"}},
	}, h.sent)

	h.answer(nil)
	assert.Equal(t, len(batch(2, 3)), h.run.Backlog())
	assert.False(t, h.run.Drained())
	h.answer(nil)
	assert.True(t, h.run.Drained())
}

func TestTheFirstFailedCommitEndsTheRunAndIsTheCauseOfTheRest(t *testing.T) {
	h := start(t, wire.State{})
	h.run.Begin().Commit("one", h.done)
	h.run.Begin().Commit("two", h.done)
	h.run.ReportUpToDate()
	h.answer(errFull)
	h.answer(errStale)
	assert.Equal(t, []error{errFull, errFull}, h.outcomes)
	assert.Equal(t, []error{errFull}, h.stops)
	assert.Equal(t, []error{errFull}, h.interruptions)
	assert.Equal(t, wire.Status{State: wire.Loading}, h.status)
}

func TestRowsThatDoNotFitStopTheSourceAndAskForNoOtherRun(t *testing.T) {
	mismatch := fault.Error{Code: fault.SchemaMismatch, Message: "two rows have one key"}
	h := start(t, wire.State{})
	h.run.Begin().Commit("one", h.done)
	h.run.Begin().Commit("two", h.done)
	h.answer(mismatch)
	h.answer(errStale)
	h.run.Report(wire.Live, nil)
	assert.Equal(t, wire.Status{State: wire.Failed, Connection: wire.Stopped, Error: mismatch}, h.status)
	assert.Empty(t, h.interruptions)
}

// T7
func TestARunThatEndsGivesUpEveryTurnAndSendsNoMore(t *testing.T) {
	h := start(t, wire.State{})
	open := add(h.run.Begin(), 1)
	open.Reserve()
	h.run.Begin().CommitInTurn("sent", h.done)
	assert.Equal(t, 2, h.turns)

	h.run.End(errStopped)
	h.run.End(errFull)
	assert.Zero(t, h.turns)
	open.Commit("open", h.done)
	add(h.run.Begin(), 1, 2, 3, 4).CommitInTurn("late", h.done)
	h.answer(nil)
	assert.Equal(t, []error{errStopped, errStopped, nil}, h.outcomes)
	assert.Equal(t, []error{errStopped}, h.stops)
	assert.Len(t, h.sent, 1)
	assert.Zero(t, h.turns)
}

func TestASourceIsReadyOnceItsLoadIsOnDisk(t *testing.T) {
	h := start(t, wire.State{})
	h.run.Clock.Advance(time.Second)
	h.run.MarkReady()
	h.run.Clock.Advance(2 * time.Second)
	assert.Equal(t, wire.Status{State: wire.Loading}, h.status)
	h.answer(nil)
	assert.Equal(t, wire.Status{State: wire.Ready, LastSyncedAt: 1000}, h.status)
}

func TestBeingReadyCommitsOnlyWhatTheStoreDoesNotKnow(t *testing.T) {
	whole := wire.State{Loaded: true, Whole: true}
	commit := func(changes wire.Changes) []wire.SourceRequest {
		return []wire.SourceRequest{&wire.Commit{Changes: changes}}
	}
	for name, c := range map[string]struct {
		stored         wire.State
		onDemand       bool
		confirmThrough uint64
		sent           []wire.SourceRequest
		resets         int
	}{
		"a first load":           {sent: commit(wire.Changes{Loaded: true, Whole: true})},
		"a first load on demand": {onDemand: true, sent: commit(wire.Changes{Loaded: true})},
		"a later run":            {stored: whole},
		"a later run on demand":  {stored: wire.State{Loaded: true, Seq: 1, Cursor: "c", OnDemandCursor: true}, onDemand: true},
		"writes to confirm":      {stored: whole, confirmThrough: 4, sent: commit(wire.Changes{Loaded: true, Whole: true, ConfirmThrough: 4})},
		"no longer on demand":    {stored: wire.State{Loaded: true, OnDemandCursor: true}, resets: 1},
		"subsets with no cursor": {stored: wire.State{Loaded: true, Seq: 1}, onDemand: true, sent: commit(wire.Changes{Invalidate: true})},
	} {
		h := start(t, c.stored)
		h.run.ConfirmThrough = c.confirmThrough
		if c.onDemand {
			h.run.ServeSubsets(neverFetches)
		}
		h.run.MarkReady()
		assert.Equal(t, c.sent, h.bodies(), name)
		assert.Equal(t, c.resets, h.resets, name)
	}
}
