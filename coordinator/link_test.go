package coordinator

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
)

// W4
func TestARequestGoesToEachLeaderUnderOneNumberUntilItIsAnswered(t *testing.T) {
	h := newHarness(t)
	write := &wire.Write{ID: "w"}
	h.call("write", write)
	assert.Empty(t, h.takeRequests())

	for _, term := range []string{"a", "b"} {
		h.meet(wire.Pong{Position: at(term, 0)})
		assert.Equal(t, []wire.Request{{Tab: "tab", Term: term, ID: 1, Number: 1, Body: write}}, h.takeRequests())
	}
	h.answer(1)
	h.answer(1)
	assert.Equal(t, []string{"write: ok"}, h.takeLog())

	h.meet(wire.Pong{Position: at("c", 0)})
	h.call("next", write)
	assert.Equal(t, []wire.Request{{Tab: "tab", Term: "c", ID: 2, Number: 2, Answered: 1, Body: write}}, h.takeRequests())
}

func TestTheStoreHasAtMostTwoCommitsAndSixteenWritesOfATab(t *testing.T) {
	h := following(t)
	for range 3 {
		h.call("commit", &wire.Commit{})
	}
	assert.Equal(t, []uint64{1, 2}, h.takeIDs())
	for range 17 {
		h.call("write", &wire.Write{})
	}
	assert.Len(t, h.takeIDs(), 16)
	h.call("read", &wire.Read{})
	assert.Equal(t, []uint64{21}, h.takeIDs())

	h.answer(4)
	assert.Equal(t, []uint64{20}, h.takeIDs())
	h.answer(1)
	assert.Equal(t, []uint64{3}, h.takeIDs())
}

// W4
func TestAReplyThatOvertakesAnotherOfItsLaneIsIgnored(t *testing.T) {
	h := following(t)
	h.call("first", &wire.Write{})
	h.call("second", &wire.Write{})
	h.answer(2)
	h.answer(1)
	assert.Equal(t, []string{"first: ok"}, h.takeLog())
	h.answer(2)
	assert.Equal(t, []string{"second: ok"}, h.takeLog())
}

func TestACallInOrderKeepsItsPlaceAmongTheOtherLane(t *testing.T) {
	h := following(t)
	h.call("write", &wire.Write{})
	h.link.CallInOrder(&wire.Commit{}, func(*wire.Reply, error) {})
	h.call("write", &wire.Write{})
	h.call("read", &wire.Read{})
	assert.Equal(t, []uint64{1, 4}, h.takeIDs())
	h.answer(1)
	assert.Equal(t, []uint64{2}, h.takeIDs())
	h.answer(2)
	assert.Equal(t, []uint64{3}, h.takeIDs())
}

func TestAWriteThatPassesAStageIsSentAgainOnceThatIsPublished(t *testing.T) {
	h := following(t)
	h.call("publish", &wire.PublishStage{})
	h.takeRequests()
	h.call("write", &wire.Write{})
	h.answer(1)
	assert.Equal(t, []wire.Request{
		{Tab: "tab", Term: "a", ID: 2, Number: 1, Body: &wire.Write{}, PassesStage: true},
		{Tab: "tab", Term: "a", ID: 2, Number: 1, Body: &wire.Write{}},
	}, h.takeRequests())
}

func TestOnlyWhatAPingOvertookAndTheStoreLacksIsSentAgain(t *testing.T) {
	h := following(t)
	h.call("lost", &wire.Read{})
	h.call("queued", &wire.Read{})
	h.tick(1)
	h.call("after the ping", &wire.Read{})
	h.takeRequests()
	h.link.Receive(&wire.Pong{Position: at("a", 0), ID: h.pings, Queued: []uint64{2}})
	assert.Equal(t, []uint64{1}, h.takeIDs())
}

func TestOnlyAReadCanBeCancelled(t *testing.T) {
	h := following(t)
	h.call("read", &wire.Read{}).Cancel()
	assert.False(t, h.link.HasUnanswered())
	h.call("write", &wire.Write{}).Cancel()
	h.answer(1)
	h.answer(2)
	assert.Equal(t, []string{"write: ok"}, h.takeLog())
}

// T8
func TestAResetOrAWipeIsReportedAsSoonAsAnyMessageShowsIt(t *testing.T) {
	h := following(t)
	todos := wire.Target{Collection: "todos"}
	h.call("read", &wire.Read{})
	h.link.Receive(&wire.Reply{Position: at("a", 0), ID: 1, States: []wire.State{{Target: todos, Generation: 1}}})
	h.link.Receive(notice(9, wire.Part{Target: todos, Generation: 2}))
	h.link.Receive(&wire.Reply{Position: at("a", 9), Error: fault.Error{Code: fault.Wiped}})
	assert.Equal(t, []string{"generation 1 of todos", "read: ok", "generation 2 of todos", "wiped: wiped"}, h.takeLog())
}
