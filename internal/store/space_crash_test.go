package store

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// This file crashes the store at each point of a rewrite, an eviction and its shrinking.

// A tape records what is done to the database and the WAL.
type tape struct {
	files      [2]tapedFile
	operations []operation
	// start has the files as they were when the recording began.
	start [2]disk.Memory
}

// An operation changes one file, or with a nil change flushes it.
type operation struct {
	file   int
	change func(*disk.Memory)
}

type tapedFile struct {
	disk.Memory
	tape   *tape
	number int
}

func newTape(database, wal []byte) *tape {
	recorded := &tape{}
	for i, data := range [][]byte{database, wal} {
		recorded.files[i] = tapedFile{Memory: disk.Memory{Data: data}, tape: recorded, number: i}
	}
	return recorded
}

func (p *tape) disk() *disk.Disk { return disk.New(&p.files[0], &p.files[1], &disk.Memory{}) }

func (p *tape) begin() {
	p.operations = nil
	p.start = [2]disk.Memory{*copyOf(p.files[0].Memory), *copyOf(p.files[1].Memory)}
}

func (f *tapedFile) record(change func(*disk.Memory)) {
	f.tape.operations = append(f.tape.operations, operation{file: f.number, change: change})
}

func (f *tapedFile) Write(p []byte, at int64) (int, error) {
	data := slices.Clone(p)
	f.record(func(m *disk.Memory) { _, _ = m.Write(data, at) })
	return f.Memory.Write(p, at)
}

func (f *tapedFile) Truncate(size int64) error {
	f.record(func(m *disk.Memory) { _ = m.Truncate(size) })
	return f.Memory.Truncate(size)
}

func (f *tapedFile) Flush() error {
	f.record(nil)
	return nil
}

// eachCrash opens what a crash after each operation leaves. The file that was last changed keeps all
// of its changes, and the other only those that were flushed.
func (p *tape) eachCrash(t *testing.T, check func(*client)) {
	require.Greater(t, len(p.operations), 10)
	written := [2]*disk.Memory{copyOf(p.start[0]), copyOf(p.start[1])}
	flushed := p.start
	for _, op := range p.operations {
		if op.change == nil {
			flushed[op.file] = *copyOf(*written[op.file])
			continue
		}
		op.change(written[op.file])
		left := flushed
		left[op.file] = *written[op.file]
		s, err := Open(Config{Disk: disk.New(copyOf(left[0]), copyOf(left[1]), &disk.Memory{}), Term: "term", Limits: smallPieces, Established: true})
		require.NoError(t, err)
		c := &client{t: t, store: s}
		check(c)
		require.Equal(t, []string{"ok"}, c.sql(0, "pragma integrity_check"))
		s.Close()
	}
}

func tapeOfFixture(t *testing.T) *tape {
	archive, err := zip.OpenReader(fixturePath(1))
	require.NoError(t, err)
	defer archive.Close()
	database, err := fs.ReadFile(archive, "database.sqlite")
	require.NoError(t, err)
	wal, err := fs.ReadFile(archive, "database.sqlite-wal")
	require.NoError(t, err)
	return newTape(database, wal)
}

// fixtureContents describes what a user has in the file of format 1.
func (c *client) fixtureContents() string {
	spec, _ := kinds()
	c.d, _ = table.Declare(spec)
	synced := fmt.Sprint(c.cells(trueFlags), c.isCovered(trueFlags))
	c.d, _ = table.Declare(searchedNotes())
	return fmt.Sprint(synced, c.shown(), c.found("edit"), c.found("three"), c.localTitles(), c.outbox())
}

func TestAReleasedFileIsRewrittenOnceAndSurvivesACrashAtAnyPoint(t *testing.T) {
	recorded := tapeOfFixture(t)
	c := connect(t, recorded.disk(), withLittleSetAside)
	c.numbers = [wire.Lanes]uint64{1000, 1000}
	c.d, _ = table.Declare(searchedNotes())
	declare := func() { c.must(&wire.Declare{Version: 7, Specs: declaring(postsByRoom()).Specs}) }
	declare()
	require.False(t, c.canShrink(), "a rewrite could give a searchable stage's rows other rowids")
	c.state = c.stateOf(c.root())
	c.send(publishing(wire.Changes{Replace: true, Whole: true, Ops: upserts(note(2, "two again"))}))
	want := c.fixtureContents()
	require.Contains(t, want, `[1,"edited",1] [3,"three",1][1] [3] [half a thought]`)

	recorded.begin()
	declare()
	require.True(t, c.canShrink())
	assert.Equal(t, want, c.fixtureContents())
	assert.Equal(t, []string{"1"}, c.sql(0, "pragma user_version"))
	recorded.eachCrash(t, func(next *client) { require.Equal(t, want, next.fixtureContents()) })

	recorded.begin()
	declare()
	assert.Empty(t, recorded.operations, "the file was rewritten again")
	c.must(&wire.RecordOutcome{ID: "unsent", Outcome: wire.Discarded})
	assert.Equal(t, `[1,"one again"] [2,"two again"] [3,"three",1]`, c.shown())
}

func TestARewriteKeepsTheRowsThatSearchesAndWritesPointTo(t *testing.T) {
	c := connect(t, memoryDisk(), withLittleSetAside)
	spec := tableOf("words", "id text, title text")
	spec.Search = []string{"title"}
	c.declare(spec)
	for _, id := range []string{"c", "a", "d", "b"} {
		c.commit(wire.Changes{Ops: upserts(c.rowOf(id, "word"+id))})
		c.must(c.writing(id, `update {"id":"`+id+`","title":"mine`+id+`"}`))
	}
	// Each of these leaves a gap among the rowids.
	c.must(&wire.RecordOutcome{ID: "c", Outcome: wire.Discarded})
	c.commit(wire.Changes{Ops: c.batchOf(`delete {"id":"c"}`)})

	c.must(declaring(postsByRoom()))
	require.True(t, c.canShrink())
	assert.Equal(t, []string{"d"}, c.found("mined"))
	c.must(&wire.RecordOutcome{ID: "d", Outcome: wire.Discarded})
	assert.Equal(t, `["a","minea",1] ["b","mineb",1] ["d","wordd"]`, c.shown())
}

func TestACrashAtAnyPointOfAnEvictionOrItsShrinkingLosesNothing(t *testing.T) {
	recorded := newTape(nil, nil)
	c := chatOn(t, recorded.disk(), smallPieces, withoutIndexes(postsByRoom()))
	c.follow(1, 5, longPosts(1, 36))
	c.follow(2, 5, longPosts(2, 3))
	c.must(c.writing("unsent", `insert {"id":1,"room":1,"title":"mine"}`))
	c.checkpoint()
	kept := c.rows(inRoom(2))

	recorded.begin()
	c.evict(inRoom(1))
	c.settle()
	outcomes := map[string]bool{}
	recorded.eachCrash(t, func(next *client) {
		next.d = c.d
		require.Equal(t, kept, next.rows(inRoom(2)))
		require.Equal(t, []string{"unsent"}, next.unsentIDs())
		outcomes[fmt.Sprint(len(next.rows(inRoom(1))), len(next.found("room1")), next.isCovered(inRoom(1)))] = true
	})
	assert.Equal(t, map[string]bool{"37 36 true": true, "1 0 false": true}, outcomes)
}
