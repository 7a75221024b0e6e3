package store

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// Each test here gives the same history to a store that rebuilds and to one that applies the
// stage in place, and requires them to end alike.

var (
	inPieces = limitsWith(func(l *Limits) { l.Piece.Rows = 3 })
	inPlace  = limitsWith(func(l *Limits) { l.RebuildRatio = 0 })
)

func limitsWith(change func(*Limits)) Limits {
	limits := DefaultLimits
	change(&limits)
	return limits
}

// tagged returns notes that are in the shape because of a team.
func tagged(team, title string, ids ...int) (ops table.Batch) {
	for _, id := range ids {
		ops = ops.Append(table.Op{Verb: table.Upsert, Row: note(id, title), Note: `{"tags":["` + team + `"],"active":[true]}`})
	}
	return ops
}

func moveOutOfNotes(team string) table.Batch {
	return batchOf(table.Op{Verb: table.Move, Row: make(table.Row, 2), Note: `{"position":0,"value":"` + team + `"}`})
}

// withStage returns a store with tagged and searchable notes, unsettled writes of each kind, and a stage of two slices.
func withStage(t *testing.T, d *disk.Disk, limits Limits) *client {
	c := connect(t, d, limits)
	c.declare(searchedNotes())
	c.commit(wire.Changes{Ops: slices.Concat(tagged("red", "old", 1, 2, 3, 4, 5, 6), tagged("blue", "old", 7, 8), tagged("green", "old", 9, 10))})
	c.must(c.writing("early", `update {"id":2,"title":"mine"}`, `delete {"id":4}`, `insert {"id":20,"title":"mine"}`))
	c.send(&wire.StageSlice{First: true, Ops: slices.Concat(tagged("red", "new", 1, 11), moveOutOfNotes("blue"))})
	c.send(&wire.StageSlice{Ops: c.batchOf(`delete {"id":3}`, `update {"id":5,"title":"new"}`)})
	return c
}

func (c *client) publishing() wire.SourceRequest {
	return c.next(publishing(wire.Changes{Ops: tagged("red", "new", 12), Cursor: "end"}))
}

// takeSteps takes up to so many, and returns the reply if one came.
func (c *client) takeSteps(count int) (reply *wire.Reply) {
	for range count {
		if reply == nil {
			reply = c.hear(c.step())
		}
	}
	return reply
}

func (c *client) finishSteps() {
	reply := c.takeSteps(100)
	require.NoError(c.t, reply.Error.Err())
	c.state = reply.States[0]
}

// everything returns what the store shows now, and after the server's rows and their tags have been brought to light.
func (c *client) everything() []string {
	look := func() string {
		indexes := c.sql(0, "select count(*) from sqlite_schema where type = 'index' and tbl_name = 'notes'")
		return fmt.Sprint(c.sql(0, "select id || title from notes order by id"), c.found("old"), c.found("new"), c.found("mine"), indexes)
	}
	looks := []string{look()}
	for _, id := range c.unsentIDs() {
		c.must(&wire.RecordOutcome{ID: id, Outcome: wire.Rejected, Error: fault.Error{Code: fault.WriteRejected}})
	}
	looks = append(looks, look())
	for _, team := range []string{"green", "red"} {
		c.commit(wire.Changes{Ops: moveOutOfNotes(team)})
		looks = append(looks, look())
	}
	leftovers := c.sql(0, "select (select count(*) from tabstep_tags), (select count(*) from tabstep_staged)")
	return append(looks, fmt.Sprint(leftovers, c.sql(0, "select count(*) from sqlite_schema")))
}

// stepsOfARebuild is how many the stage of withStage takes before the one that publishes it.
func stepsOfARebuild(t *testing.T) (steps int) {
	c := withStage(t, memoryDisk(), inPieces)
	c.post(c.publishing())
	for c.takeSteps(1) == nil {
		steps++
	}
	require.Greater(t, steps, 10)
	return steps
}

func TestReadersSeeNothingOfARebuildUntilItIsPublished(t *testing.T) {
	c := withStage(t, memoryDisk(), inPieces)
	look := func() string { return fmt.Sprint(c.sql(0, "select id || title from notes order by id")) }
	before := look()
	c.notices = nil
	c.post(c.publishing())
	for c.takeSteps(1) == nil {
		require.Equal(t, before, look())
		require.Empty(t, c.notices)
	}
	assert.Equal(t, "[1new 2mine 5new 6old 9old 10old 11new 12new 20mine]", look())
	require.Len(t, c.notices, 1)
	assert.Equal(t, wire.Reloaded, c.notices[0].Effect)
}

func TestWritesAtAnyStepOfARebuild(t *testing.T) {
	write := func(c *client) {
		c.must(c.writing("late", `update {"id":6,"title":"mine"}`, `delete {"id":9}`, `insert {"id":0,"title":"mine"}`))
		c.must(&wire.RecordOutcome{ID: "early", Outcome: wire.Rejected, Error: fault.Error{Code: fault.WriteRejected}})
	}
	plain := withStage(t, memoryDisk(), inPlace)
	write(plain)
	plain.must(plain.publishing())
	want := plain.everything()

	for steps := range stepsOfARebuild(t) + 1 {
		c := withStage(t, memoryDisk(), inPieces)
		c.post(c.publishing())
		require.Nil(t, c.takeSteps(steps))
		write(c)
		c.finishSteps()
		require.Equal(t, want, c.everything(), "after %d steps", steps)
	}
}

func TestTheNextTermTakesOverAtAnyStepOfARebuild(t *testing.T) {
	for name, next := range map[string]struct {
		limits Limits
		finish func(*client)
	}{
		"it rebuilds":                   {inPieces, func(c *client) { c.must(c.publishing()) }},
		"it applies in place":           {inPlace, func(c *client) { c.must(c.publishing()) }},
		"the source gives the stage up": {inPieces, func(c *client) { c.commit(wire.Changes{Ops: tagged("red", "new", 30)}) }},
	} {
		t.Run(name, func(t *testing.T) {
			plain := withStage(t, memoryDisk(), inPlace)
			next.finish(plain)
			want := plain.everything()

			for steps := range stepsOfARebuild(t) + 1 {
				var database, wal disk.Memory
				former := withStage(t, disk.New(&database, &wal, &disk.Memory{}), inPieces)
				former.post(former.publishing())
				require.Nil(t, former.takeSteps(steps))

				c := connect(t, disk.New(copyOf(database), copyOf(wal), &disk.Memory{}), next.limits)
				c.numbers = former.numbers
				c.numbers[wire.SyncLane]--
				c.declare(searchedNotes())
				next.finish(c)
				require.Equal(t, want, c.everything(), "after %d steps", steps)
			}
		})
	}
}

func TestARebuildThatRunsOutOfRoomIsAppliedInPlace(t *testing.T) {
	plain := withStage(t, memoryDisk(), inPlace)
	plain.must(plain.publishing())
	want := plain.everything()

	for steps := range stepsOfARebuild(t) {
		wal := &cappedFile{}
		c := withStage(t, disk.New(&disk.Memory{}, wal, &disk.Memory{}), inPieces)
		c.post(c.publishing())
		require.Nil(t, c.takeSteps(steps))
		wal.most = 1
		require.Nil(t, c.takeSteps(1))
		wal.most = 0
		c.finishSteps()
		require.Equal(t, want, c.everything(), "after %d steps", steps)
	}
}

func TestASmallStageDoesNotCopyALargeTable(t *testing.T) {
	limits := inPieces
	limits.RebuildRatio = 1
	c := withStage(t, memoryDisk(), limits)
	c.post(c.publishing())
	assert.NotNil(t, c.takeSteps(2))
}

func TestAFewLargeRowsDoNotCopyATableOfThem(t *testing.T) {
	c := connect(t, memoryDisk(), limitsWith(func(l *Limits) { l.Piece.Bytes = 2000 }))
	c.declare(notes())
	long := strings.Repeat("x", 1000)
	for id := range 40 {
		c.commit(wire.Changes{Ops: upserts(note(id, long))})
	}
	c.send(&wire.StageSlice{First: true, Ops: upserts(note(50, long))})
	c.send(&wire.StageSlice{Ops: upserts(note(51, long))})
	c.post(c.next(publishing(wire.Changes{})))
	assert.NotNil(t, c.takeSteps(2))
}

func TestALargeFirstRowDoesNotMakeATableSeemLarge(t *testing.T) {
	c := connect(t, memoryDisk(), limitsWith(func(l *Limits) { l.Piece = Size{Rows: 100, Bytes: 64 << 10} }))
	c.declare(notes())
	var small table.Batch
	for id := range 200 {
		small = append(small, upserts(note(1+id, "small"))...)
	}
	c.commit(wire.Changes{Ops: slices.Concat(upserts(note(0, strings.Repeat("x", 64<<10))), small)})
	c.send(&wire.StageSlice{First: true, Ops: small})
	c.send(&wire.StageSlice{Ops: small})
	c.post(c.next(publishing(wire.Changes{})))
	assert.Nil(t, c.takeSteps(2), "the stage is applied in pieces")
}

// With a key that is not the rowid, a write gives its row another rowid, which may be one that was in use.
func TestWritesMoveRowsAtAnyStepOfACopy(t *testing.T) {
	staged := func(limits Limits) *client {
		c := connect(t, memoryDisk(), limits)
		c.declare(tableOf("words", "id text, note text"))
		var rows []table.Row
		for _, id := range "jihgfedcba" {
			rows = append(rows, c.rowOf(string(id), "old"))
		}
		c.commit(wire.Changes{Ops: upserts(rows...)})
		c.must(c.writing("early", `delete {"id":"e"}`, `update {"id":"d","note":"mine"}`))
		c.send(&wire.StageSlice{First: true, Ops: c.batchOf(`update {"id":"j","note":"new"}`)})
		c.send(&wire.StageSlice{Ops: c.batchOf(`update {"id":"a","note":"new"}`, `delete {"id":"b"}`)})
		return c
	}
	reject := func(c *client, id string) {
		c.must(&wire.RecordOutcome{ID: id, Outcome: wire.Rejected, Error: fault.Error{Code: fault.WriteRejected}})
	}
	const want = "[anew cold dold eold fold gold hold iold jnew]"

	for steps := range 9 {
		c := staged(inPieces)
		c.post(c.next(publishing(wire.Changes{})))
		require.Nil(t, c.takeSteps(steps))
		c.must(c.writing("late", `delete {"id":"d"}`, `delete {"id":"a"}`, `update {"id":"j","note":"mine"}`))
		reject(c, "early")
		require.Nil(t, c.takeSteps(1))
		reject(c, "late")
		c.finishSteps()
		require.Equal(t, want, fmt.Sprint(c.sql(0, "select id || note from words order by id")), "after %d steps", steps)
	}
}

func TestOfTwoOwnersThatPublishOneStageTheFirstWins(t *testing.T) {
	c := withStage(t, memoryDisk(), inPieces)
	c.post(c.publishing())
	require.Nil(t, c.takeSteps(3))
	rival := &wire.Request{Tab: "rival", Term: "term", ID: 1, Number: 1, Body: c.next(publishing(wire.Changes{}))}
	_, err := c.store.Handle(wire.Pack(wire.Inbox, rival).Data)
	require.NoError(t, err)

	first := c.takeSteps(100)
	require.NotNil(t, first)
	assert.NoError(t, first.Error.Err())
	assert.Equal(t, fault.Stale, c.takeSteps(1).Error.Code)
}

// A quota is shared by some files, and is not in force while most is 0.
type quota struct {
	files []*quotaFile
	most  int64
}

type quotaFile struct {
	disk.Memory
	quota *quota
}

func (q *quota) newFile() *quotaFile {
	q.files = append(q.files, &quotaFile{quota: q})
	return q.files[len(q.files)-1]
}

func (q *quota) used() (bytes int64) {
	for _, f := range q.files {
		bytes += int64(len(f.Data))
	}
	return bytes
}

func (f *quotaFile) mayReach(size int64) bool {
	growth := size - int64(len(f.Data))
	return f.quota.most == 0 || growth <= 0 || f.quota.used()+growth <= f.quota.most
}

func (f *quotaFile) Write(p []byte, at int64) (int, error) {
	if !f.mayReach(at + int64(len(p))) {
		return 0, disk.ErrFull
	}
	return f.Memory.Write(p, at)
}

func (f *quotaFile) Truncate(size int64) error {
	if !f.mayReach(size) {
		return disk.ErrFull
	}
	return f.Memory.Truncate(size)
}

func TestNoCopyIsBegunThatWouldUseUpTheQuota(t *testing.T) {
	var q quota
	c := connect(t, disk.New(q.newFile(), q.newFile(), q.newFile()), inPieces)
	c.declare(tableOf("notes", "id int4, title text"))
	c.commit(wire.Changes{Ops: notesWith(40, strings.Repeat("x", 100_000))})
	c.send(&wire.StageSlice{First: true, Ops: upserts(note(41, "new"))})
	c.send(&wire.StageSlice{Ops: upserts(note(42, "new"))})
	c.sql(0, "pragma wal_checkpoint(truncate)")
	q.most = q.used() + 1<<20

	c.send(publishing(wire.Changes{}))
	c.must(c.writing("mine", `insert {"id":43,"title":"mine"}`))
}
