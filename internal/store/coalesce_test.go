package store

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/wire"
)

const retitle = `tasks update {"id":1,"title":"b"}`

func TestAnUpdateJoinsTheLastWriteOfItsRow(t *testing.T) {
	const update = `[{"collection":"tasks","op":"update","key":{"id":1},`
	for name, c := range map[string]struct {
		first, second, ops, rows string
		isVersion2               bool
	}{
		"two values": {
			first: `tasks update {"id":1,"title":"x","votes":3}`, second: retitle,
			ops: update + `"values":{"title":"b","votes":3}}]`, rows: `[1,"b",3,1]`,
		},
		"two changes": {
			first: vote(1), second: vote(2),
			ops: update + `"values":{},"changes":{"votes":{"increment":3}}}]`, rows: `[1,"a",13,1]`, isVersion2: true,
		},
		"a change and another column": {
			first: vote(1), second: retitle,
			ops: update + `"values":{"title":"b"},"changes":{"votes":{"increment":1}}}]`, rows: `[1,"b",11,1]`, isVersion2: true,
		},
		"a value and its change": {
			first: `tasks update {"id":1,"votes":3}`, second: vote(2),
			ops: update + `"values":{"votes":5}}]`, rows: `[1,"a",5,1]`,
		},
		"a change and then a value": {
			first: vote(2), second: `tasks update {"id":1,"votes":3}`,
			ops: update + `"values":{"votes":3}}]`, rows: `[1,"a",3,1]`,
		},
		"an upsert": {
			first: votesAre(3) + ` {"upsert":true}`, second: vote(2),
			ops: `[{"collection":"tasks","op":"upsert","key":{"id":1},"values":{"id":1,"title":"a","votes":5}}]`, rows: `[1,"a",5,1]`, isVersion2: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := withOneTask(t)
			b.write("first", c.first)
			require.Equal(t, "first", b.coalesce("second", c.second))
			assert.Equal(t, []string{"first pending"}, b.fates())
			assert.Equal(t, c.ops, b.opsOf("first"))
			assert.Equal(t, c.isVersion2, b.entry("first").IsVersion2())
			assert.Equal(t, c.rows, b.rowsIn("tasks"))
			b.reject("first")
			assert.Equal(t, `[1,"a",10]`, b.rowsIn("tasks"))
		})
	}
}

// R3
func TestAnUpdateJoinsNoOtherWrite(t *testing.T) {
	const other = `tasks insert {"id":2,"title":"a","votes":0}`
	writing := func(edits ...string) func(*board) {
		return func(b *board) { b.write("first", edits...) }
	}
	voteAndThen := func(next func(*board)) func(*board) {
		return func(b *board) {
			b.write("first", vote(1))
			next(b)
		}
	}
	votingWith := func(adjust func(*wire.Write)) func(*board) {
		return func(b *board) {
			m := b.request("first", vote(1))
			adjust(m)
			b.must(m)
		}
	}
	for name, prepare := range map[string]func(*board){
		"none":             func(*board) {},
		"sent":             voteAndThen(func(b *board) { b.beginOne() }),
		"of a former term": voteAndThen((*board).handOver),
		"rejected":         voteAndThen(func(b *board) { b.reject("first") }),
		"not the last":     voteAndThen(func(b *board) { b.write("last", other) }),
		"other meta":       votingWith(func(m *wire.Write) { m.Meta = "1" }),
		"an action":        votingWith(func(m *wire.Write) { m.Action = "vote" }),
		"an expectation":   writing(retitle + ` {"expect":{"votes":10}}`),
		"two ops":          writing(retitle, vote(1)),
		"two collections":  writing(retitle, `sums update {"id":1,"sum":1}`),
		"other collection": writing(`sums update {"id":1,"sum":1}`),
	} {
		t.Run(name, func(t *testing.T) {
			b := newBoard(t, tasks(), tableOf("sums", "id int4, sum float8"))
			b.sync("", votesAre(10))
			b.sync("", `sums insert {"id":1,"sum":0}`)
			prepare(b)
			before := b.outbox()
			assert.Empty(t, b.coalesce("second", retitle))
			assert.Equal(t, append(before, b.entry("second")), b.outbox())
		})
	}
}

func TestUpdatesThatNoOneOpCanStandForStayApart(t *testing.T) {
	spec := tableOf("things", "id int4, count int4, seen int4, sum float8, tags text[]")
	spec.ServerSet = []string{"seen"}
	increment := func(column, amount string) string { return changing("things", column, "increment", amount) }
	for name, edits := range map[string][2]string{
		"floats":              {increment("sum", "0.1"), increment("sum", "0.2")},
		"two kinds":           {changing("things", "tags", "add", `["a"]`), changing("things", "tags", "remove", `["a"]`)},
		"a server's column":   {`things update {"id":1,"count":1,"seen":1}`, increment("seen", "1")},
		"too large an amount": {increment("count", "2147483647"), increment("count", "1")},
		"an expectation":      {increment("count", "1"), `things update {"id":1,"sum":1} {"expect":{"sum":0}}`},
		"a delete":            {increment("count", "1"), `things delete {"id":1}`},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBoard(t, spec)
			b.sync("", `things insert {"id":1,"count":-2147483648,"seen":0,"sum":0,"tags":[]}`)
			b.write("first", edits[0])
			assert.Empty(t, b.coalesce("second", edits[1]))
			assert.Equal(t, []string{"first pending", "second pending"}, b.fates())
		})
	}
}

func TestACoalescedWriteThatIsRepeatedNamesTheSameWriteAndCountsOnce(t *testing.T) {
	b := withOneTask(t)
	b.write("first", vote(1))
	require.Equal(t, "first", b.coalesce("second", vote(1)))
	b.handOver()

	// The tab has not heard the reply, and sends the same request to the next leader.
	repeat := b.request("second", vote(1))
	repeat.Coalesce = true
	b.numbers[wire.LaneOf(repeat)]--
	assert.Equal(t, "first", b.must(repeat).JoinedWrite)

	// Its runtime has crashed, and the page makes the call again.
	repeat.Repeated = true
	assert.Equal(t, "first", b.must(repeat).JoinedWrite)
	assert.Equal(t, "12", b.votes())
	assert.Equal(t, []string{"first pending"}, b.fates())
}

func TestAnUpdateThatOverflowsJoinsNothing(t *testing.T) {
	b := withOneTask(t)
	b.write("first", vote(1))
	m := b.request("second", vote(math.MaxInt32-1))
	m.Coalesce = true
	assert.Error(t, b.ask(m).Error.Err())
	assert.Equal(t, "11", b.votes())
}

func TestAnUpdateDoesNotJoinAWriteThatADeployHasHidden(t *testing.T) {
	b := withOneTask(t)
	b.write("first", votesAre(3)+` {"upsert":true}`)
	b.deploy(tableOf("tasks", "id int4, title text?, votes int4?, owner text"))
	b.refetch(`tasks insert {"id":1,"title":"a","votes":10,"owner":"ann"}`)
	assert.Empty(t, b.coalesce("second", retitle))
	assert.Equal(t, `[1,"b",10,"ann",1]`, b.rowsIn("tasks"))
}

func TestAnUpdateJoinsAnInsertUnlessItRefersToThatOnesTemporaryKey(t *testing.T) {
	b := withLists(t)
	b.write("insert", newList(-1))
	assert.Equal(t, "insert", b.coalesce("move", `lists update {"id":-1,"parent":5}`))
	assert.Empty(t, b.coalesce("loop", `lists update {"id":-1,"parent":-1}`))
	assert.Equal(t, `[{"collection":"lists","op":"insert","key":{"id":-1},"values":{"parent":5}}]`, b.opsOf("insert"))
	b.accept("insert", "7", realKey("lists", -1, 31))
	assert.Equal(t, `[{"collection":"lists","op":"update","key":{"id":31},"values":{"parent":31}}]`, b.opsOf("loop"))
}
