package coordinator

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
)

func fetchSince(seq, id uint64) []wire.Request {
	return []wire.Request{{Tab: "tab", Term: "a", ID: id, Body: &wire.FetchNotices{Since: seq}}}
}

// Q1
func TestNoticesAreAppliedInOrderAndOnceEach(t *testing.T) {
	h := following(t)
	for _, seq := range []uint64{3, 2, 1, 2, 4, 4} {
		h.link.Receive(notice(seq, part("todos", wire.Changed)))
	}
	assert.Equal(t, []string{"todos 1", "todos 2", "todos 3", "todos 4"}, h.takeLog())
	assert.Equal(t, fetchSince(0, 1), h.takeRequests(), "a hole is asked for at once, and only once")
}

func TestNoticesThatComeBeforeTheTabFollowsThemAreKept(t *testing.T) {
	h := newHarness(t)
	h.meet(wire.Pong{Position: at("a", 0)})
	h.link.Receive(notice(1, part("todos", wire.Changed)))
	h.link.Receive(notice(2, part("todos", wire.Changed)))
	assert.Empty(t, h.takeLog())
	h.link.FollowNotices(1)
	assert.Equal(t, []string{"todos 2"}, h.takeLog())
}

// Q3
func TestANoticeThatLagsTooLongIsFetchedAndPassesTheGate(t *testing.T) {
	h := following(t)
	h.link.Expect(1)
	h.elapse(99 * time.Millisecond)
	h.link.Receive(notice(1))
	h.link.Receive(&wire.Pong{Position: at("a", 2)})
	h.elapse(99 * time.Millisecond)
	assert.Empty(t, h.takeRequests())
	h.elapse(time.Millisecond)
	assert.Equal(t, fetchSince(1, 1), h.takeRequests())

	h.link.Receive(&wire.Reply{Position: at("a", 2), ID: 1, Notices: []wire.Notice{*notice(2, part("todos", wire.Changed))}})
	assert.Empty(t, h.takeLog())
	h.gates["todos"].Advance()
	assert.Equal(t, []string{"todos 2", "hydrate todos"}, h.takeLog())
}

// Q3
func TestIfTheNoticesAreGoneOnlyTheCollectionsThatChangedAreReloaded(t *testing.T) {
	h := following(t)
	h.link.Receive(notice(1))
	h.link.Receive(notice(9))
	h.link.Receive(&wire.Reply{Position: at("a", 9), ID: 1, NoticesGone: true, States: []wire.State{
		{Target: wire.Target{Collection: "todos"}, Seq: 7},
		{Target: wire.Target{Collection: "notes"}, Seq: 1},
	}})
	assert.Equal(t, uint64(9), h.link.Seq())
	assert.False(t, h.queue.Holds("todos", 1))
	assert.True(t, h.queue.Holds("todos", 2), "the reload stands for any commit in the gap")

	h.gates["todos"].Advance()
	h.gates["notes"].Advance()
	assert.Equal(t, []string{"todos 7", "hydrate todos"}, h.takeLog())
}

func TestAFetchThatFailsIsMadeAgainAfterAPause(t *testing.T) {
	h := following(t)
	h.link.Receive(notice(2))
	h.takeRequests()
	h.link.Receive(&wire.Reply{Position: at("a", 2), ID: 1, Error: fault.Error{Code: fault.StorageFailed}})
	h.tick(1)
	assert.Empty(t, h.takeRequests())
	h.elapse(noticeGrace)
	assert.Equal(t, fetchSince(0, 2), h.takeRequests())
}
