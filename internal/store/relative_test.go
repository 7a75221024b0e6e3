package store

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
)

// R1
func TestAChangeFollowsTheServerUntilItIsSentAndThenShowsOnce(t *testing.T) {
	b := withOneTask(t)
	b.write("w", vote(1))
	b.sync("", votesAre(20))
	assert.Equal(t, "21", b.votes())

	const body = `{"v":2,"id":"w","meta":null,"ops":[` +
		`{"collection":"tasks","op":"update","key":{"id":1},"values":{},"changes":{"votes":{"increment":1}}}]}`
	assert.Equal(t, body, b.beginOne())
	b.sync("7", `tasks insert {"id":1,"title":"b","votes":21}`)
	assert.Equal(t, `[1,"b",21,1]`, b.rowsIn("tasks"), "the echo came before the reply")

	b.handOver()
	assert.Equal(t, body, b.beginOne())
	b.sync("8", votesAre(31))
	assert.Equal(t, "21", b.votes())
	b.accept("w", "7")
	assert.Equal(t, `[1,"a",31]`, b.rowsIn("tasks"))
}

func TestAPinnedChangeKeepsTheEffectOfConfirmedWritesAndLosesThatOfFailedOnes(t *testing.T) {
	discard := func(b *board) { b.must(&wire.RecordOutcome{ID: "first", Outcome: wire.Discarded}) }
	reject := func(b *board) { b.reject("first") }
	confirm := func(b *board) {
		b.accept("first", "7")
		b.sync("7", votesAre(500))
	}
	const setVotes = `tasks update {"id":1,"votes":200}`
	for name, c := range map[string]struct {
		first  string
		settle func(*board)
		want   string
	}{
		"a rejected change":   {vote(100), reject, "11"},
		"a discarded change":  {vote(100), discard, "11"},
		"a confirmed change":  {vote(100), confirm, "111"},
		"a rejected value":    {setVotes, reject, "11"},
		"a confirmed value":   {setVotes, confirm, "201"},
		"a confirmed upsert":  {votesAre(300) + ` {"upsert":true}`, confirm, "301"},
		"a confirmed comment": {`tasks update {"id":1,"title":"b"}`, confirm, "11"},
	} {
		t.Run(name, func(t *testing.T) {
			b := withOneTask(t)
			b.write("first", c.first)
			b.write("second", vote(1))
			require.Len(t, b.beginBatch(), 2)
			b.sync("", votesAre(400))
			c.settle(b)
			assert.Equal(t, c.want, b.votes())
		})
	}
}

func TestAPinEndsWithTheLastChangeThatWasSent(t *testing.T) {
	b := withOneTask(t)
	b.write("sent", vote(100))
	b.beginOne()
	b.write("unsent", vote(1))
	b.sync("", votesAre(20))
	assert.Equal(t, "111", b.votes())
	b.reject("sent")
	assert.Equal(t, "21", b.votes())
	b.beginOne()
	b.sync("", votesAre(21))
	assert.Equal(t, "21", b.votes(), "the new pin is of the server's latest value")
}

func TestAChangeToANewRowShowsOnceAfterTheInsertIsConfirmed(t *testing.T) {
	b := newBoard(t, tasks())
	b.write("insert", votesAre(10))
	b.write("vote", vote(1))
	b.beginOne()
	b.accept("insert", "7")
	b.beginOne()
	b.sync("7", votesAre(10))
	assert.Equal(t, "11", b.votes())
	b.sync("8", votesAre(11))
	assert.Equal(t, "11", b.votes())
}

func TestAPinOutlastsRefetches(t *testing.T) {
	b := withOneTask(t)
	b.write("w", vote(1))
	b.refetch(`tasks insert {"id":2,"title":"other","votes":0}`)
	b.beginOne()
	for _, serversVotes := range []int{10, 11} {
		b.refetch(votesAre(serversVotes))
		assert.Equal(t, "11", b.votes())
	}
}

func TestASentChangeWhosePinIsLostShowsOnlyWithItsEcho(t *testing.T) {
	const echo = `tasks insert {"id":1,"title":"a","votes":110}`
	for name, losePin := range map[string]func(*testing.T, *board){
		"salvage": func(t *testing.T, b *board) { b.salvage(t) },
		"deploy":  func(_ *testing.T, b *board) { b.deploy(tableOf("tasks", "id int4, title text, votes int8?")) },
	} {
		t.Run(name, func(t *testing.T) {
			b := withOneTask(t)
			b.write("sent", vote(100))
			body := b.beginOne()
			b.write("unsent", vote(1))
			losePin(t, b)
			b.refetch(votesAre(10))
			assert.Equal(t, "11", b.votes())
			assert.Equal(t, body, b.beginOne())
			b.sync("7", echo)
			assert.Equal(t, "111", b.votes())
		})
	}
}

func TestAChangeThatDoesNotFitIsRefused(t *testing.T) {
	b := withOneTask(t)
	for _, edit := range []string{
		vote(math.MaxInt32),
		changing("tasks", "title", "increment", `"1"`),
		changing("tasks", "votes", "increment", "null"),
		changing("tasks", "votes", "increment", "1.5"),
		changing("tasks", "votes", "double", "1"),
		changing("tasks", "id", "increment", "1"),
	} {
		assert.Equal(t, fault.InvalidValue, b.refusal(vote(1), edit).Code, edit)
	}
	assert.Equal(t, `[1,"a",10]`, b.rowsIn("tasks"))
	assert.Empty(t, b.fates())
}

func TestAChangeSkipsAServersValueThatItDoesNotFit(t *testing.T) {
	b := withOneTask(t)
	b.write("w", vote(1))
	b.sync("", votesAre(math.MaxInt32))
	assert.Equal(t, "2147483647", b.votes())
}

func TestAnExpectationIsCheckedAgainstTheShownRowAndUploaded(t *testing.T) {
	b := withOneTask(t)
	b.write("vote", vote(1))
	refusal := b.refusal(`tasks update {"id":1,"title":"b"} {"expect":{"votes":10}}`)
	assert.EqualError(t, refusal, "write-rejected: the write expects tasks.votes to be 10, but it is 11")
	assert.Equal(t, fault.WriteRejected, b.refusal(`tasks delete {"id":1} {"expect":{"title":null}}`).Code)
	assert.Equal(t, fault.WriteRejected, b.refusal(`tasks delete {"id":2} {"expect":{"title":null}}`).Code)

	b.write("delete", `tasks delete {"id":1} {"expect":{"votes":11}}`)
	const want = `{"v":2,"id":"delete","meta":null,"ops":[{"collection":"tasks","op":"delete","key":{"id":1},"values":{},"expect":{"votes":11}}]}`
	assert.Equal(t, want, b.entry("delete").Body())
}

func TestJSONCanOnlyBeExpectedToBeNull(t *testing.T) {
	b := newBoard(t, tableOf("docs", "id int4, doc jsonb?"))
	b.sync("", `docs insert {"id":1,"doc":null}`)
	b.write("w", `docs update {"id":1,"doc":"1"} {"expect":{"doc":null}}`)
	assert.Equal(t, fault.WriteRejected, b.refusal(`docs delete {"id":1} {"expect":{"doc":null}}`).Code)
	assert.Equal(t, fault.InvalidValue, b.refusal(`docs delete {"id":1} {"expect":{"doc":"1"}}`).Code)
	b.write("JSON's null", `docs update {"id":1,"doc":"null"}`)
	b.write("delete", `docs delete {"id":1} {"expect":{"doc":null}}`)
}

func TestAnUpsertKeepsTheServersColumnsOfARowThatExists(t *testing.T) {
	spec := tasks()
	spec.ServerSet = []string{"votes"}
	b := newBoard(t, spec)
	b.write("upsert", `tasks insert {"id":1,"title":"mine","votes":0} {"upsert":true}`)
	assert.Equal(t, `[{"collection":"tasks","op":"upsert","key":{"id":1},"values":{"id":1,"title":"mine"}}]`, b.opsOf("upsert"))
	assert.Equal(t, `[1,"mine",0,1]`, b.rowsIn("tasks"))
	b.sync("", votesAre(10))
	assert.Equal(t, `[1,"mine",10,1]`, b.rowsIn("tasks"))

	b.write("update", `tasks update {"id":1,"title":"later"}`)
	assert.Equal(t, []string{"upsert", "update"}, b.beginBatch())
	b.reject("upsert")
	assert.Equal(t, []string{"upsert rejected", "update pending"}, b.fates())
}

// R4
func TestAnActionWithNoOpsIsUploadedAndConfirmedAsItIsAccepted(t *testing.T) {
	b := withOneTask(t)
	b.must(&wire.Write{ID: "w", Meta: "null", Action: "finish"})
	assert.Equal(t, `{"v":2,"id":"w","meta":null,"action":"finish","args":null,"ops":[]}`, b.beginOne())
	b.accept("w", "7")
	assert.Empty(t, b.fates())
}

func TestARowWithManyWritesIsMadeOnceForAllItsVersionsInACommit(t *testing.T) {
	b := withOneTask(t)
	b.write("vote", vote(1))
	b.notices = nil
	b.sync("", votesAre(20), votesAre(30), votesAre(40))
	changes, err := b.notices[0].Changes.Ops(len(b.d.Columns))
	require.NoError(t, err)
	assert.Len(t, changes, 1)
	assert.Equal(t, "41", b.votes())
}
