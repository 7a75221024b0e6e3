package store

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

const keepFor = time.Hour

// posts is on demand and searchable, and has no partitions.
func posts() table.Spec {
	spec := tableOf("posts", "id int4, room int4, title text")
	spec.Search = []string{"title"}
	spec.Indexes = [][]string{{"room", "title"}}
	return spec
}

func aging(spec table.Spec) table.Spec {
	spec.KeepFor = new(keepFor.Milliseconds())
	return spec
}

func postsByRoom() table.Spec {
	spec := aging(posts())
	spec.PartitionBy = []string{"room"}
	return spec
}

func post(id, room int, title string) table.Row {
	return table.Row{table.IntValue(int64(id)), table.IntValue(int64(room)), table.TextValue(title)}
}

func inRoom(room int) string {
	return fmt.Sprintf(`{"where":{"op":"eq","column":"room","values":[%d]}}`, room)
}

// A chat is a client of posts, whose store's date the test sets.
type chat struct {
	*client
	date time.Time
}

func chatOn(t tester, d *disk.Disk, limits Limits, spec table.Spec) *chat {
	c := &chat{date: time.UnixMilli(1_000_000_000)}
	s, err := Open(Config{Disk: d, Term: "term", Limits: limits, Date: func() time.Time { return c.date }})
	require.NoError(t, err)
	t.Cleanup(s.Close)
	c.client = &client{t: t, store: s}
	c.declare(spec)
	return c
}

func newChat(t tester) *chat { return chatOn(t, memoryDisk(), withLittleSetAside, postsByRoom()) }

var withLittleSetAside = limitsWith(func(l *Limits) { l.SetAside = 1 << 20 })

func (c *chat) pass(time time.Duration) { c.date = c.date.Add(time) }

func (c *client) root() wire.Target { return wire.TargetOf(c.d) }

func (c *client) room(room int) wire.Target {
	target := c.root()
	target.Partition = fmt.Sprintf(`{"room":%d}`, room)
	return target
}

func (c *client) stateOf(target wire.Target) wire.State {
	return c.must(&wire.Read{Target: target}).States[0]
}

// nextIn makes m the next request of a room's source.
func (c *client) nextIn(room int, m wire.SourceRequest) wire.SourceRequest {
	c.state = c.stateOf(c.room(room))
	return c.next(m)
}

func (c *client) sendIn(room int, m wire.SourceRequest) { c.must(c.nextIn(room, m)) }

// follow commits what a room's whole log has up to a position.
func (c *client) follow(room int, lsn uint64, ops table.Batch) {
	c.sendIn(room, committing(wire.Changes{Ops: ops, LSN: lsn, Cursor: fmt.Sprint("at ", lsn), Loaded: true, Whole: true}))
}

func (c *client) isCovered(text string) bool {
	return len(c.must(&wire.Read{Target: c.root(), Queries: []string{text}}).Answers[0].Covered) > 0
}

func (c *client) hasTxidIn(txid uint64, rooms ...int) bool {
	m := &wire.HasTxid{Target: c.root(), Txid: txid}
	for _, room := range rooms {
		m.Partitions = append(m.Partitions, c.room(room).Partition)
	}
	return c.must(m).HasTxid
}

func (c *client) storedRooms() []string {
	return c.sql(0, "select name ->> 'room' from tabstep_partitions order by 1")
}

// records names each table that has any record of a partition.
func (c *client) records() []string {
	return c.sql(0, `
		select 'partitions' from tabstep_partitions union select 'copies' from tabstep_copies
		union select 'seen' from tabstep_seen union select 'staged' from tabstep_staged
		union select 'tags' from tabstep_tags union select 'shelves' from tabstep_shelves order by 1`)
}

func taggedPost(team string, row table.Row) table.Batch {
	return batchOf(table.Op{Verb: table.Upsert, Row: row, Note: `{"tags":["` + team + `"],"active":[true]}`})
}

func moveOutOfPosts(team string) table.Batch {
	return batchOf(table.Op{Verb: table.Move, Row: make(table.Row, 3), Note: `{"position":0,"value":"` + team + `"}`})
}

// withEveryRecord has a row in room 1, a hidden copy of it in room 2, and in both coverage, txids, tags and a stage.
func withEveryRecord(t *testing.T) *chat {
	c := newChat(t)
	for _, room := range []int{1, 2} {
		ops := slices.Concat(taggedPost("red", post(room, room, "own")), upserts(post(9, room, "moved")))
		changes := wire.Changes{Ops: ops, LSN: uint64(100 - room), Cursor: "log", Loaded: true, Txids: []string{fmt.Sprint(40 + room)}}
		c.sendIn(room, &wire.Commit{Changes: changes, Coverage: inRoom(room)})
		c.sendIn(room, &wire.StageSlice{First: true, Ops: upserts(post(10+room, room, "staged")), Cursor: "staged", Txids: []string{"50"}})
	}
	require.Equal(t, []string{"copies", "partitions", "seen", "shelves", "staged", "tags"}, c.records())
	require.Equal(t, `[1,1,"own"] [2,2,"own"] [9,1,"moved"]`, c.shown())
	return c
}

func TestEachPartitionHasItsOwnCursorCoverageAndTxids(t *testing.T) {
	c := newChat(t)
	const firstPost = `{"where":{"op":"and","args":[{"op":"eq","column":"room","values":[2]},{"op":"eq","column":"id","values":[2]}]}}`
	c.sendIn(1, committing(wire.Changes{Ops: upserts(post(1, 1, "a")), Cursor: "one", Loaded: true, Whole: true, Txids: []string{"41"}}))
	c.sendIn(2, &wire.Commit{Changes: wire.Changes{Ops: upserts(post(2, 2, "b")), Cursor: "two", Txids: []string{"42"}}, Coverage: firstPost})

	assert.Equal(t, "one", c.stateOf(c.room(1)).Cursor)
	assert.Equal(t, "two", c.stateOf(c.room(2)).Cursor)
	assert.Empty(t, c.stateOf(c.room(3)).Cursor)
	assert.Empty(t, c.stateOf(c.root()).Cursor)
	assert.Equal(t, []string{"1", "2"}, c.storedRooms(), "a look at a partition stored it")

	for text, want := range map[string]bool{
		inRoom(1): true,
		firstPost: true,
		inRoom(2): false,
		inRoom(3): false,
		`{}`:      false,
		`{"where":{"op":"in","column":"room","values":[1,2]}}`: false,
	} {
		assert.Equal(t, want, c.isCovered(text), text)
	}
	c.follow(2, 5, nil)
	assert.True(t, c.isCovered(`{"where":{"op":"in","column":"room","values":[1,2]}}`))

	assert.True(t, c.hasTxidIn(41, 1))
	assert.True(t, c.hasTxidIn(42, 1, 2))
	assert.False(t, c.hasTxidIn(42, 1))
}

func TestASnapshotSpeaksForATransactionOnlyIfEveryPartitionHasOne(t *testing.T) {
	c := newChat(t)
	c.sendIn(1, committing(wire.Changes{Whole: true, Txids: []string{"100:100:"}}))
	c.sendIn(2, committing(wire.Changes{Whole: true, Txids: []string{"50:50:"}}))
	assert.True(t, c.hasTxidIn(70, 1))
	assert.False(t, c.hasTxidIn(70, 1, 2))
	assert.True(t, c.hasTxidIn(40, 1, 2))
	assert.False(t, c.hasTxidIn(40))
}

func TestAMovedRowEndsInItsPartitionWhicheverMessageComesFirst(t *testing.T) {
	leave := func(c *chat) { c.follow(1, 20, c.batchOf(`delete {"id":1}`)) }
	arrive := func(c *chat) { c.follow(2, 20, upserts(post(1, 2, "moved"))) }
	for name, steps := range map[string][]func(*chat){"it leaves first": {leave, arrive}, "it arrives first": {arrive, leave}} {
		t.Run(name, func(t *testing.T) {
			c := newChat(t)
			c.follow(1, 10, upserts(post(1, 1, "first")))
			for _, step := range steps {
				step(c)
			}
			assert.Equal(t, `[1,2,"moved"]`, c.shown())
			assert.Equal(t, []string{"1"}, c.found("moved"))
			assert.Empty(t, c.found("first"))
			assert.Empty(t, c.sql(0, "select row from tabstep_copies"))
		})
	}
}

func TestAPartitionThatResumesLateChangesOnlyItsOwnCopy(t *testing.T) {
	c := newChat(t)
	c.follow(2, 50, upserts(post(1, 2, "newest")))
	for i, op := range []string{`insert {"id":1,"room":1,"title":"old"}`, `update {"id":1,"title":"older"}`, `delete {"id":1}`} {
		c.follow(1, uint64(10+i), c.batchOf(op))
		assert.Equal(t, `[1,2,"newest"]`, c.shown(), op)
	}
}

func TestAHiddenCopyTakesPartialUpdatesAndIsShownWhenItIsTheNewest(t *testing.T) {
	for name, reveal := range map[string]func(*chat){
		"the shown one is deleted": func(c *chat) { c.follow(2, 60, c.batchOf(`delete {"id":1}`)) },
		"its partition passes":     func(c *chat) { c.follow(1, 60, nil) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newChat(t)
			c.follow(1, 10, upserts(post(1, 1, "first")))
			c.follow(2, 50, upserts(post(1, 2, "other")))
			c.follow(1, 20, c.batchOf(`update {"id":1,"title":"edited"}`))
			require.Equal(t, `[1,2,"other"]`, c.shown())
			reveal(c)
			assert.Equal(t, `[1,1,"edited"]`, c.shown())
		})
	}
}

func TestASubsetIsAsNewAsWhereItWasRead(t *testing.T) {
	c := newChat(t)
	c.follow(1, 50, upserts(post(1, 1, "old")))
	c.sendIn(2, committing(wire.Changes{Ops: upserts(post(1, 2, "new")), LSN: 10, SubsetLSN: 60}))
	assert.Equal(t, `[1,2,"new"]`, c.shown())
}

// One row moves among three rooms, whose logs are followed at any pace.
func TestOnceAllPartitionsHaveCaughtUpARowIsAsOnTheServer(t *testing.T) {
	const rooms, nowhere = 3, -1
	c := newChat(t)
	id, lsn := 0, uint64(0)
	rapid.Check(t, func(t *rapid.T) {
		c.t = t
		id++
		type message struct {
			lsn uint64
			op  string
		}
		var logs [rooms][]message
		var want []table.Row
		from := nowhere
		for _, to := range rapid.SliceOfN(rapid.IntRange(nowhere, rooms-1), 1, 5).Draw(t, "rooms") {
			lsn++
			if from != nowhere && from != to {
				logs[from] = append(logs[from], message{lsn, fmt.Sprintf(`delete {"id":%d}`, id)})
			}
			want = []table.Row{post(id, to, fmt.Sprint(lsn))}
			switch to {
			case nowhere:
				want = []table.Row{}
			case from:
				logs[to] = append(logs[to], message{lsn, fmt.Sprintf(`update {"id":%d,"title":"%d"}`, id, lsn)})
			default:
				logs[to] = append(logs[to], message{lsn, fmt.Sprintf(`insert {"id":%d,"room":%d,"title":"%d"}`, id, to, lsn)})
			}
			from = to
		}
		var turns []int
		for room, log := range logs {
			turns = append(turns, slices.Repeat([]int{room}, len(log))...)
		}
		for _, room := range rapid.Permutation(turns).Draw(t, "turns") {
			c.follow(room, logs[room][0].lsn, c.batchOf(logs[room][0].op))
			logs[room] = logs[room][1:]
		}
		require.Equal(t, want, c.rows(fmt.Sprintf(`{"where":{"op":"eq","column":"id","values":[%d]}}`, id)))
		require.Empty(t, c.sql(0, "select row from tabstep_copies"))
	})
}

func TestARefetchTouchesNoOtherPartition(t *testing.T) {
	fresh := upserts(post(3, 1, "fresh"))
	for name, requests := range map[string][]wire.SourceRequest{
		"in one commit":      {committing(wire.Changes{Ops: fresh, Replace: true})},
		"in slices":          {&wire.StageSlice{First: true, Replace: true, Ops: fresh}, publishing(wire.Changes{Replace: true})},
		"after invalidation": {committing(wire.Changes{Invalidate: true}), committing(wire.Changes{Ops: fresh})},
	} {
		t.Run(name, func(t *testing.T) {
			c := withEveryRecord(t)
			before := c.stateOf(c.room(2))
			for _, m := range requests {
				c.sendIn(1, m)
			}
			assert.Equal(t, `[2,2,"own"] [3,1,"fresh"] [9,2,"moved"]`, c.shown())
			assert.False(t, c.isCovered(inRoom(1)))
			assert.True(t, c.isCovered(inRoom(2)))
			assert.Equal(t, before, c.stateOf(c.room(2)))

			c.sendIn(2, publishing(wire.Changes{Ops: moveOutOfPosts("red")}))
			assert.Equal(t, `[3,1,"fresh"] [9,2,"moved"] [12,2,"staged"]`, c.shown())
		})
	}
}

func TestAMoveOutTakesOnlyItsOwnPartitionsRows(t *testing.T) {
	c := withEveryRecord(t)
	c.sendIn(1, committing(wire.Changes{Ops: moveOutOfPosts("red")}))
	assert.Equal(t, `[2,2,"own"] [9,1,"moved"]`, c.shown())
}

func TestEachPartitionsLoadIsResumedInTheNextTerm(t *testing.T) {
	d := memoryDisk()
	first := chatOn(t, d, withLittleSetAside, postsByRoom())
	first.follow(1, 5, upserts(post(1, 1, "old")))
	for _, room := range []int{1, 2} {
		first.sendIn(room, &wire.StageSlice{First: true, Replace: true, Ops: upserts(post(10+room, room, "new")), Cursor: fmt.Sprint("slice ", room)})
	}

	c := connect(t, d, withLittleSetAside)
	c.d, c.numbers = first.d, first.numbers
	assert.Equal(t, `[1,1,"old"]`, c.shown())
	assert.Equal(t, "slice 1", c.stateOf(c.room(1)).StageCursor)
	c.sendIn(1, &wire.StageSlice{Ops: c.batchOf(`update {"id":11,"title":"newer"}`)})
	c.sendIn(1, publishing(wire.Changes{Replace: true, Whole: true}))
	assert.Equal(t, `[11,1,"newer"]`, c.shown())
	assert.Equal(t, "slice 2", c.stateOf(c.room(2)).StageCursor)
	c.sendIn(2, publishing(wire.Changes{Replace: true, Whole: true}))
	assert.Equal(t, `[11,1,"newer"] [12,2,"new"]`, c.shown())
	assert.Empty(t, c.sql(0, "select n from tabstep_staged"))
}

func TestAnotherLayoutLeavesNoRecordOfAPartition(t *testing.T) {
	byTitle := postsByRoom()
	byTitle.PartitionBy = []string{"title"}
	for name, spec := range map[string]table.Spec{"other columns": byTitle, "no partitions": posts(), "a new column": withColumn(postsByRoom())} {
		t.Run(name, func(t *testing.T) {
			c := withEveryRecord(t)
			c.must(c.writing("unsent", `insert {"id":5,"room":1,"title":"mine"}`))
			c.declare(spec)
			assert.Empty(t, c.records())
			assert.Equal(t, []string{"mine"}, c.sql(0, "select title from posts"))
			assert.Equal(t, []string{"unsent"}, c.unsentIDs())
		})
	}
}

func TestADropLeavesNoRecordOfAPartition(t *testing.T) {
	c := withEveryRecord(t)
	c.must(c.writing("unsent", `insert {"id":5,"room":1,"title":"mine"}`))
	c.must(&wire.Declare{Drop: []string{"posts"}})
	assert.Empty(t, c.records())
	assert.Equal(t, []string{"unsent"}, c.unsentIDs())
}

func TestACollectionThatGainsPartitionsStartsEmpty(t *testing.T) {
	c := chatOn(t, memoryDisk(), withLittleSetAside, posts())
	c.send(&wire.Commit{Changes: wire.Changes{Ops: taggedPost("red", post(1, 1, "old")), Cursor: "log"}, Coverage: inRoom(1)})
	c.send(&wire.StageSlice{First: true, Ops: upserts(post(2, 1, "staged"))})
	c.must(c.writing("unsent", `insert {"id":5,"room":1,"title":"mine"}`))
	c.declare(postsByRoom())
	assert.Empty(t, c.records())
	assert.False(t, c.isCovered(inRoom(1)))

	c.follow(1, 5, upserts(post(3, 1, "new")))
	c.follow(2, 5, upserts(post(4, 2, "new")))
	assert.Equal(t, `[3,1,"new"] [4,2,"new"] [5,1,"mine",1]`, c.shown())
}

func TestAResetHasEachPartitionLoadedAgain(t *testing.T) {
	otherShape := postsByRoom()
	otherShape.Shape = "other"
	for name, reset := range map[string]func(*chat){
		"by a tab":   func(c *chat) { c.must(&wire.Reset{Target: c.root()}) },
		"by a shape": func(c *chat) { c.declare(otherShape) },
	} {
		t.Run(name, func(t *testing.T) {
			c := withEveryRecord(t)
			c.must(c.writing("unsent", `insert {"id":5,"room":1,"title":"mine"}`))
			late := c.nextIn(1, committing(wire.Changes{Ops: upserts(post(6, 1, "late"))}))
			reset(c)
			assert.Contains(t, []fault.Code{fault.Aborted, fault.Outdated}, c.ask(late).Error.Code)
			for _, room := range []int{1, 2} {
				state := c.stateOf(c.room(room))
				assert.Equal(t, []any{"", wire.NoStage, true, false}, []any{state.Cursor, state.Stage, state.Obsolete, state.Loaded})
				assert.False(t, c.isCovered(inRoom(room)))
			}
			assert.Empty(t, c.sql(0, "select n from tabstep_staged"))

			c.follow(1, 200, upserts(post(3, 1, "new")))
			assert.Equal(t, `[2,2,"own"] [3,1,"new"] [5,1,"mine",1] [9,2,"moved"]`, c.shown(), "rows stay until their own partition is loaded")
		})
	}
}

func TestAnotherKeepForOrIndexKeepsThePartitions(t *testing.T) {
	c := withEveryRecord(t)
	spec := postsByRoom()
	spec.KeepFor, spec.Indexes = nil, nil
	c.declare(spec)
	assert.True(t, c.isCovered(inRoom(1)))
	assert.Equal(t, "staged", c.stateOf(c.room(2)).StageCursor)
}

func TestPartitionsAreListedWithTheirSizeAndAge(t *testing.T) {
	c := newChat(t)
	list := func() []string { return c.must(&wire.ListPartitions{Target: c.root()}).Result.Rows }
	assert.Empty(t, list())
	c.follow(1, 5, upserts(post(1, 1, "four"), post(2, 1, "é")))
	c.pass(time.Second)
	c.sendIn(2, &wire.StageSlice{First: true, Replace: true, Ops: upserts(post(3, 2, "staged"))})
	assert.Equal(t, []string{`[{"room":1},true,2,54,1000000000]`, `[{"room":2},false,0,0,1000001000]`}, list())
}

// After a time offline, uploads can outrun their echoes by thousands.
func TestTheWorkForOneWriteOrCommitDoesNotGrowWithThoseAccepted(t *testing.T) {
	const count = 300
	c := newChat(t)
	for i := range count {
		c.must(c.writing(fmt.Sprint("w", i), fmt.Sprintf(`insert {"id":%d,"room":1,"title":"mine"}`, i)))
	}
	accepted := 0
	acceptAndCommit := func() {
		c.must(&wire.RecordOutcome{ID: fmt.Sprint("w", accepted), Outcome: wire.Accepted, Txid: fmt.Sprint(100 + accepted)})
		accepted++
		c.follow(2, uint64(accepted), upserts(post(1000, 2, fmt.Sprint("version ", accepted))))
	}
	atFirst := testing.AllocsPerRun(4, acceptAndCommit)
	for accepted < count-5 {
		acceptAndCommit()
	}
	assert.Less(t, testing.AllocsPerRun(4, acceptAndCommit), 2*atFirst)
}
