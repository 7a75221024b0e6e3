package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func (c *client) evict(text string) { c.must(&wire.Evict{Target: c.root(), Query: text}) }

// sweep says which rooms are being synced.
func (c *client) sweep(rooms ...int) {
	m := &wire.Sweep{Target: c.root(), MadeIn: c.store.position.Term}
	for _, room := range rooms {
		m.Partitions = append(m.Partitions, c.room(room).Partition)
	}
	c.must(m)
}

// readLive reads as the window of a live query does.
func (c *client) readLive(text string) {
	c.must(&wire.Read{Target: c.root(), Queries: []string{text}, Pieces: make([]wire.PieceRequest, 1)})
}

func (c *client) readBySQL() {
	c.must(&wire.SQL{Text: "select count(*) from posts", Targets: []wire.Target{c.root()}})
}

// withRooms has one post in each room from 1 on, whose id is the room's.
func withRooms(t *testing.T, limits Limits, count int) *chat {
	c := chatOn(t, memoryDisk(), limits, postsByRoom())
	for room := 1; room <= count; room++ {
		c.follow(room, 5, upserts(post(room, room, "hello")))
	}
	return c
}

func TestAnEvictionTakesAllOfOnePartitionInOneCommit(t *testing.T) {
	c := withEveryRecord(t)
	other := c.stateOf(c.room(2))
	late := c.nextIn(1, publishing(wire.Changes{}))
	seq := c.store.position.Seq
	c.notices = nil
	c.evict(inRoom(1))

	require.Len(t, c.notices, 1)
	assert.Equal(t, seq+1, c.notices[0].Seq)
	assert.Equal(t, wire.Reloaded, c.notices[0].Effect)
	assert.Equal(t, wire.Evictions{All: 1, Asked: 1}, c.notices[0].Evictions)
	assert.Equal(t, `[2,2,"own"] [9,2,"moved"]`, c.shown())
	assert.Equal(t, []string{"2"}, c.found("own"))
	assert.False(t, c.isCovered(inRoom(1)))
	assert.False(t, c.hasTxidIn(41, 1))
	assert.Empty(t, c.stateOf(c.room(1)).Cursor)
	assert.Equal(t, fault.Stale, c.ask(late).Error.Code)

	other.Evictions = c.notices[0].Evictions
	assert.Equal(t, other, c.stateOf(c.room(2)))
	assert.True(t, c.isCovered(inRoom(2)))
	assert.True(t, c.hasTxidIn(42, 2))

	c.evict(`{}`)
	assert.Empty(t, c.shown())
	assert.Empty(t, c.records())
	assert.Empty(t, c.sql(0, `select rowid from "tabstep_search 0 posts."('own OR moved')`))
}

func TestAnEvictedHiddenCopyIsNeverShown(t *testing.T) {
	c := withEveryRecord(t)
	c.evict(inRoom(2))
	assert.Equal(t, `[1,1,"own"] [9,1,"moved"]`, c.shown())
	c.follow(1, 200, c.batchOf(`delete {"id":9}`))
	assert.Equal(t, `[1,1,"own"]`, c.shown())
}

func TestAnEvictionKeepsUnsettledWritesAndLocalRows(t *testing.T) {
	for name, spec := range map[string]table.Spec{"with partitions": postsByRoom(), "without": posts()} {
		t.Run(name, func(t *testing.T) {
			c := chatOn(t, memoryDisk(), withLittleSetAside, drafts())
			c.must(inserting("draft", drafts(), note(1, "local")))
			c.declare(spec)
			load := func() {
				target := c.root()
				if c.d.IsPartitioned() {
					target = c.room(1)
				}
				c.state = c.stateOf(target)
				c.commit(wire.Changes{Ops: upserts(post(1, 1, "one"), post(2, 1, "two"), post(3, 1, "three"))})
			}
			load()
			c.must(c.writing("accepted", `insert {"id":4,"room":1,"title":"four"}`))
			c.must(&wire.RecordOutcome{ID: "accepted", Outcome: wire.Accepted, Txid: "42"})
			c.must(c.writing("unsent", `update {"id":1,"title":"edited"}`, `delete {"id":2}`, `insert {"id":5,"room":1,"title":"five"}`))
			before := c.outbox()

			c.evict(`{}`)
			assert.Equal(t, `[4,1,"four",1] [5,1,"five",1]`, c.shown())
			assert.Equal(t, before, c.outbox())
			assert.Equal(t, []string{"local"}, c.localTitles())
			load()
			assert.Equal(t, `[1,1,"edited",1] [3,1,"three"] [4,1,"four",1] [5,1,"five",1]`, c.shown())

			c.evict(`{}`)
			c.must(&wire.RecordOutcome{ID: "unsent", Outcome: wire.Discarded})
			assert.Equal(t, `[4,1,"four",1]`, c.shown(), "the end of a write brought an evicted row back")
		})
	}
}

func TestPartitionsAreEvictedOnlyByTheirColumns(t *testing.T) {
	c := withRooms(t, withLittleSetAside, 3)
	refusal := c.ask(&wire.Evict{Target: c.root(), Query: `{"where":{"op":"eq","column":"id","values":[1]}}`}).Error
	assert.Equal(t, fault.InvalidQuery, refusal.Code)
	assert.Contains(t, refusal.Message, `not by "id"`)

	c.notices = nil
	c.evict(inRoom(7))
	assert.Empty(t, c.notices)
	c.evict(`{"where":{"op":"gt","column":"room","values":[1]}}`)
	assert.Equal(t, `[1,1,"hello"]`, c.shown())
}

func TestASweepTakesOnlyThePartitionsThatNobodyUses(t *testing.T) {
	c := withRooms(t, withLittleSetAside, 8)
	c.must(c.writing("unsent", `update {"id":2,"title":"mine"}`))
	c.pass(keepFor)
	c.sweep()
	require.Len(t, c.storedRooms(), 8, "a partition went before its time")

	c.pass(time.Millisecond)
	c.readLive(inRoom(3))
	c.readLive(`{"where":{"op":"eq","column":"id","values":[4]}}`)
	c.follow(5, 6, nil)
	c.rows(inRoom(7))
	c.sweep(6)
	assert.Equal(t, []string{"2", "3", "4", "5", "6"}, c.storedRooms())
	assert.Equal(t, c.storedRooms(), c.sql(0, "select room from posts order by 1"))
	assert.Equal(t, wire.Evictions{All: 1}, c.stateOf(c.root()).Evictions)

	c.pass(keepFor + time.Millisecond)
	c.sweep()
	assert.Equal(t, `[2,2,"mine",1]`, c.shown(), "a use counted for more than one sweep")
}

func TestSQLHoldsUpEvictionByAge(t *testing.T) {
	c := withRooms(t, withLittleSetAside, 1)
	c.pass(2 * keepFor)
	c.readBySQL()
	c.sweep()
	assert.NotEmpty(t, c.shown(), "the owner may not have heard of the statement yet")

	c.pass(time.Minute)
	c.must(&wire.Sweep{Target: c.root(), ShowsAnyRow: true, MadeIn: c.store.position.Term})
	assert.NotEmpty(t, c.shown())
	c.sweep()
	assert.Empty(t, c.shown())
}

func TestWithoutKeepForNothingGrowsOld(t *testing.T) {
	c := withRooms(t, withLittleSetAside, 1)
	spec := postsByRoom()
	spec.KeepFor = nil
	c.declare(spec)
	c.pass(1000 * keepFor)
	c.sweep()
	assert.Equal(t, `[1,1,"hello"]`, c.shown())
}

func TestASweepIsBoundedAndTakesTheOldestFirst(t *testing.T) {
	c := withRooms(t, limitsWith(func(l *Limits) { l.Piece.Rows, l.SetAside = 1, 0 }), 3)
	c.pass(time.Second)
	c.sweep(1)
	c.pass(2 * keepFor)
	for _, want := range [][]string{{"1", "3"}, {"1"}, nil} {
		c.sweep()
		assert.Equal(t, want, c.storedRooms())
	}
}

// fetchRoom commits a room's rows as a subset of a collection that has no partitions.
func (c *client) fetchRoom(room int, rows ...table.Row) {
	c.state = c.stateOf(c.root())
	c.send(&wire.Commit{Changes: wire.Changes{Ops: upserts(rows...), Cursor: "log", Loaded: true}, Coverage: inRoom(room), Epoch: c.state.Epoch})
}

func withSubsets(t *testing.T, spec table.Spec, count int) *chat {
	c := chatOn(t, memoryDisk(), withLittleSetAside, spec)
	for room := 1; room <= count; room++ {
		c.fetchRoom(room, post(room, room, "hello"))
	}
	return c
}

func TestASweepTakesOldCoverageWithItsRows(t *testing.T) {
	c := withSubsets(t, aging(posts()), 3)
	c.must(c.writing("unsent", `update {"id":3,"title":"mine"}`))
	c.sweep()
	c.pass(keepFor)
	c.sweep()
	require.True(t, c.isCovered(inRoom(1)), "coverage went before its time")

	c.pass(time.Millisecond)
	c.readLive(inRoom(2))
	c.sweep()
	assert.Equal(t, `[2,2,"hello"] [3,3,"mine",1]`, c.shown())
	assert.False(t, c.isCovered(inRoom(1)))
	assert.True(t, c.isCovered(inRoom(2)))
	assert.Equal(t, "log", c.stateOf(c.root()).Cursor)
}

func TestARowThatOutlivesItsCoverageGoesOnceNothingKeepsIt(t *testing.T) {
	c := withSubsets(t, aging(posts()), 3)
	c.must(c.writing("refused", `update {"id":3,"title":"mine"}`))
	c.sweep()
	c.pass(keepFor + time.Millisecond)
	c.readLive(inRoom(2))
	// No coverage answers this, so it marks only the row.
	c.readLive(`{"where":{"op":"eq","column":"title","values":["hello"]},"limit":1}`)
	c.sweep()
	require.Equal(t, `[1,1,"hello"] [2,2,"hello"] [3,3,"mine",1]`, c.shown())

	c.pass(time.Minute)
	c.sweep()
	assert.Equal(t, `[2,2,"hello"] [3,3,"mine",1]`, c.shown())

	c.must(&wire.RecordOutcome{ID: "refused", Outcome: wire.Rejected})
	c.sweep()
	assert.Equal(t, `[2,2,"hello"]`, c.shown())
}

func TestEvictingSomeRowsTakesTheCoverageThatTheyLieIn(t *testing.T) {
	c := withSubsets(t, posts(), 2)
	c.fetchRoom(1, post(3, 1, "other"))
	epoch := c.state.Epoch
	late := c.next(committing(wire.Changes{Ops: upserts(post(4, 1, "late"))}))
	c.evict(`{"where":{"op":"eq","column":"id","values":[1]}}`)

	assert.Equal(t, `[2,2,"hello"] [3,1,"other"]`, c.shown())
	assert.False(t, c.isCovered(inRoom(1)))
	assert.True(t, c.isCovered(inRoom(2)))
	assert.Equal(t, fault.Stale, c.ask(late).Error.Code)
	c.state = c.stateOf(c.root())
	c.send(&wire.Commit{Coverage: inRoom(1), Epoch: epoch})
	assert.False(t, c.isCovered(inRoom(1)), "coverage from before the eviction counted")
}

func TestEvictingRowsOfAWholeCollectionGivesUpItsCursor(t *testing.T) {
	c := chatOn(t, memoryDisk(), withLittleSetAside, posts())
	c.commit(wire.Changes{Ops: upserts(post(1, 1, "a"), post(2, 2, "b")), Cursor: "log", Loaded: true, Whole: true})
	c.evict(inRoom(1))
	assert.Equal(t, `[2,2,"b"]`, c.shown())
	assert.False(t, c.isCovered(inRoom(1)))
	assert.Empty(t, c.stateOf(c.root()).Cursor)
}

func TestAChangedRowThatNoCoverageWantsIsKeptOnlyWithoutKeepFor(t *testing.T) {
	const wanted = `[1,9,"moved"] [2,1,"wanted"]`
	for name, want := range map[string]struct {
		spec             table.Spec
		awaitsNoCoverage bool
		shown            string
	}{
		"by default":                {posts(), true, wanted + ` [3,9,"unwanted"]`},
		"with keepFor":              {aging(posts()), true, wanted},
		"while a subset is fetched": {aging(posts()), false, wanted + ` [3,9,"unwanted"]`},
	} {
		t.Run(name, func(t *testing.T) {
			c := withSubsets(t, want.spec, 1)
			ops := upserts(post(1, 9, "moved"), post(2, 1, "wanted"), post(3, 9, "unwanted"))
			c.send(&wire.Commit{Changes: wire.Changes{Ops: ops}, AwaitsNoCoverage: want.awaitsNoCoverage})
			assert.Equal(t, want.shown, c.shown())
		})
	}
}

func TestTheEchoOfAWriteIsKeptThoughNoCoverageWantsIt(t *testing.T) {
	c := withSubsets(t, aging(posts()), 1)
	c.must(c.writing("mine", `insert {"id":5,"room":9,"title":"mine"}`))
	c.must(&wire.RecordOutcome{ID: "mine", Outcome: wire.Accepted, Txid: "42"})
	c.send(&wire.Commit{Changes: wire.Changes{Ops: upserts(post(5, 9, "echoed")), Txids: []string{"42"}}, AwaitsNoCoverage: true})
	assert.Equal(t, `[1,1,"hello"] [5,9,"echoed"]`, c.shown())
}
