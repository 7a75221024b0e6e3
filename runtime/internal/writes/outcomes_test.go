package writes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/tabtest"
	"github.com/tabstep/tabstep/runtime/internal/writes"
)

func newOutcomes(t *testing.T) (*harness, *writes.Outcomes) {
	h := newHarness(t)
	outcomes := writes.NewOutcomes(h.Env, h.Outbox, h.windows)
	h.Update = func() {
		outcomes.Update()
		h.windows.Update()
	}
	h.OnStoreLost = func(error) {
		outcomes.LoseStore()
		h.windows.LoseStore()
	}
	return h, outcomes
}

// awaiting returns a harness in which call 1 waits for a pending write to be accepted, and call 2 for it to be confirmed.
func awaiting(t *testing.T) *harness {
	h, outcomes := newOutcomes(t)
	outcomes.AwaitAccepted(&page.AwaitAccepted{Call: page.Call{ID: 1}, Write: "w1"})
	outcomes.AwaitConfirmed(&page.AwaitConfirmed{Call: page.Call{ID: 2}, Write: "w1"})
	h.answerCatchUps(entry(1, outbox.Pending))
	require.Empty(t, h.Events())
	return h
}

// answerCatchUps tells each of the two calls the store's position, and gives the window its entries.
func (h *harness) answerCatchUps(entries ...table.Op) {
	h.t.Helper()
	h.answerRead()
	h.answerRead()
	h.answerRead(entries...)
}

func TestAWriteIsConfirmedWhenItsEntryLeavesTheOutbox(t *testing.T) {
	h := awaiting(t)
	h.changeOutbox(entry(1, outbox.Accepted))
	assert.Equal(t, []page.Event{&page.Done{ID: 1}}, h.Events())
	h.changeOutbox(table.Op{Verb: table.Delete, Row: entry(1, outbox.Accepted).Row})
	assert.Equal(t, []page.Event{&page.Done{ID: 2}}, h.Events())

	h.Commit(wire.Part{Target: h.Outbox.Target, Effect: wire.Reloaded})
	assert.Empty(t, h.Requests(), "the window has closed")
}

func TestACallFailsByNameIfTheOutboxIsTooLargeToFollow(t *testing.T) {
	h, outcomes := newOutcomes(t)
	outcomes.AwaitConfirmed(&page.AwaitConfirmed{Call: page.Call{ID: 1}, Write: "w1"})
	h.answerRead()
	refusal := wire.Answer{TooLarge: fault.Error{Code: fault.TooLarge, Message: "too many rows"}}
	tabtest.Take[*wire.Read](h.Tab).Answer(wire.Reply{States: []wire.State{{}}, Answers: []wire.Answer{refusal}})
	events := h.Events()
	require.Len(t, events, 1)
	assert.Equal(t, fault.TooLarge, events[0].(*page.Done).Error.Code)

	outcomes.AwaitConfirmed(&page.AwaitConfirmed{Call: page.Call{ID: 2}, Write: "w1"})
	h.answerRead()
	h.answerRead()
	assert.Equal(t, []page.Event{&page.Done{ID: 2}}, h.Events(), "a later call reads the outbox again")
}

func TestARejectionFailsBothCallsEvenIfItWasDismissedMeanwhile(t *testing.T) {
	for _, state := range []outbox.State{outbox.Rejected, outbox.Dismissed} {
		h := awaiting(t)
		h.changeOutbox(entry(1, state))
		assert.Equal(t, []page.Event{&page.Done{ID: 1, Error: rejected}, &page.Done{ID: 2, Error: rejected}}, h.Events(), state)
	}
}

func TestAWriteWhoseNoticeIsLateIsNotTakenForConfirmed(t *testing.T) {
	h, outcomes := newOutcomes(t)
	outcomes.AwaitConfirmed(&page.AwaitConfirmed{Call: page.Call{ID: 1}, Write: "w1"})
	position := tabtest.Take[*wire.Read](h.Tab)
	h.answerRead()
	deliver := h.CommitUnheard(tabtest.Changed(h.Outbox, entry(1, outbox.Rejected)))
	position.Answer(wire.Reply{})
	assert.Empty(t, h.Events())
	deliver()
	assert.Equal(t, []page.Event{&page.Done{ID: 1, Error: rejected}}, h.Events())
}

func TestAWriteIsLostWithItsStoreUnlessTheNextHasIt(t *testing.T) {
	h := awaiting(t)
	h.OpenStore("salvage")
	h.answerCatchUps(entry(1, outbox.Accepted))
	assert.Equal(t, []page.Event{&page.Done{ID: 1}}, h.Events())

	h.OpenStore("empty")
	h.answerRead()
	h.answerRead()
	lost := fault.Error{
		Code:    fault.StoreLost,
		Message: "the database file was cleared or replaced, and with it the record of this write; the server may or may not have it",
	}
	assert.Equal(t, []page.Event{&page.Done{ID: 2, Error: lost}}, h.Events())
}

func TestThePageIsToldOnlyOfCountsThatItLacks(t *testing.T) {
	h := newHarness(t)
	counts := writes.NewCounts(h.Env, h.Outbox, 2)
	h.Publish = counts.Publish
	h.Outbox.Counts = wire.OutboxCounts{Pending: 2, Accepted: 1}
	assert.Empty(t, h.Events())

	failing := wire.FailingWrite{ID: "w1", Attempts: 3, Error: unreachable}
	h.Outbox.Counts = wire.OutboxCounts{Pending: 1, Failing: failing}
	assert.Equal(t, []page.Event{&page.Unsent{Unsent: 1}, &page.Failing{Failing: failing}}, h.Events())
	counts.ForgetShown()
	assert.Equal(t, []page.Event{&page.Unsent{Unsent: 1}}, h.Events())
}
