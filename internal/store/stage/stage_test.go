package stage_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/store/stage"
	"github.com/tabstep/tabstep/internal/store/storetest"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func create(d *disk.Disk) (*store.Store, error) { return store.Open(store.Config{Disk: d}) }

// A fixture is a collection of five notes, whose rebuild copies two at a time.
type fixture struct {
	*storetest.File
	rebuilds *stage.Rebuilds
}

func newFixture(t *testing.T, ratio int, hasRoom bool) fixture {
	spec := storetest.Notes("notes")
	spec.Indexes = [][]string{{"title"}}
	limits := stage.RebuildLimits{Piece: rows.Size{Rows: 2, Bytes: 1 << 20}, Ratio: ratio, HasRoom: func(int64) bool { return hasRoom }}
	f := fixture{storetest.Open(t, create, spec), stage.NewRebuilds(limits)}
	f.OnPut = f.rebuilds.NoteRow
	for _, id := range strings.Fields("a b c d e") {
		f.PutServerRows("notes", storetest.Upsert(id, "old"))
	}
	return f
}

var oldRows = []string{"a old", "b old", "c old", "d old", "e old"}

// withStage runs one transaction, and returns the part that it has drafted.
func (f fixture) withStage(do func(stage.Stage, *change.Draft) error) wire.Part {
	c := f.Collection("notes")
	draft := f.NewChange().NewDraft(c)
	f.Commit(func(ch *change.Change) error { return errors.Join(do(stage.Of(ch, c, f.rebuilds), draft), c.Save()) })
	return draft.Part
}

func (f fixture) add(slice wire.StageSlice, ops ...table.Op) {
	slice.Ops = storetest.Batch(ops...)
	f.withStage(func(s stage.Stage, _ *change.Draft) error { return s.AddSlice(&slice) })
}

func publishing(ops ...table.Op) *wire.Request {
	return &wire.Request{Body: &wire.PublishStage{Changes: wire.Changes{Ops: storetest.Batch(ops...)}}}
}

func (f fixture) publish(request *wire.Request) wire.Part {
	return f.withStage(func(s stage.Stage, draft *change.Draft) error {
		return s.Publish(request.Body.(*wire.PublishStage), false, draft)
	})
}

// advance does up to so many pieces of a request's rebuild.
func (f fixture) advance(request *wire.Request, pieces int) {
	c := f.Collection("notes")
	rebuild := f.rebuilds.For(c, request.Body.(*wire.PublishStage), request, nil)
	for ; pieces > 0 && !rebuild.IsOver(); pieces-- {
		f.Commit(func(ch *change.Change) error { return rebuild.Advance(ch, c) })
	}
}

const allPieces = 100

func (f fixture) assertNoStage(t *testing.T) {
	c := f.Collection("notes")
	assert.Equal(t, wire.NoStage, c.Life.Stage())
	assert.Empty(t, c.StageCursor)
	assert.Empty(t, f.Select(`select 'a slice' from tabstep_staged union all select 'a txid' from tabstep_seen where staged
		union all select name from sqlite_schema where name = 'tabstep_stage_notes'`))
}

func TestAReplacementIsHiddenUntilItIsSwappedInUnderTheWrites(t *testing.T) {
	f := newFixture(t, 32, true)
	f.AddWrite("notes", 1, storetest.Update("b", "mine"))
	f.add(wire.StageSlice{First: true, Replace: true, Cursor: "half", Txids: []string{"7"}}, storetest.Upsert("b", "new"), storetest.Upsert("x", "new"))
	assert.Equal(t, []string{"a old", "b mine", "c old", "d old", "e old"}, f.Shown("notes"))
	assert.Equal(t, "half", f.Collection("notes").StageCursor)

	f.publish(publishing(storetest.Upsert("y", "last")))
	assert.Equal(t, []string{"b mine", "x new", "y last"}, f.Shown("notes"))
	assert.Equal(t, []string{"tabstep_index notes 1 [1]", "tabstep_key notes 1"}, f.Select("select name from pragma_index_list('notes') order by 1"))
	assert.Equal(t, []string{"7"}, f.Select("select seen from tabstep_seen"))
	f.assertNoStage(t)
}

func TestAHeapEndsWhenAnOpMustFindItsRowAndTheLastRowOfAKeyStands(t *testing.T) {
	f := newFixture(t, 32, true)
	var ops []table.Op
	for i := range stage.RowsPerInsert + 2 {
		ops = append(ops, storetest.Upsert(strconv.Itoa(i%3), strconv.Itoa(i)))
	}
	f.add(wire.StageSlice{First: true, Replace: true}, ops...)
	assert.True(t, f.Collection("notes").Life.StageIsHeap())
	assert.Len(t, f.Shown("tabstep_stage_notes"), len(ops))

	f.add(wire.StageSlice{}, storetest.Delete("2"))
	assert.False(t, f.Collection("notes").Life.StageIsHeap())
	assert.Equal(t, []string{"0 33", "1 31"}, f.Shown("tabstep_stage_notes"))
}

func TestADroppedStageLeavesNothing(t *testing.T) {
	f := newFixture(t, 32, true)
	for _, replace := range []bool{true, false} {
		f.add(wire.StageSlice{First: true, Replace: replace, Txids: []string{"7"}}, storetest.Upsert("x", "new"))
		f.add(wire.StageSlice{Cursor: "half"}, storetest.Delete("a"))
		if !replace {
			f.advance(publishing(), 2)
		}
		f.withStage(func(s stage.Stage, _ *change.Draft) error { return s.Drop() })
		f.assertNoStage(t)
		assert.Equal(t, oldRows, f.Shown("notes"))
	}
}

func TestARebuildKeepsTheServersRowsWhateverIsWrittenBetweenItsPieces(t *testing.T) {
	f := newFixture(t, 32, true)
	f.AddWrite("notes", 1, storetest.Update("d", "mine"))
	f.add(wire.StageSlice{First: true}, storetest.Delete("a"))
	f.add(wire.StageSlice{}, storetest.Update("b", "staged"), storetest.Upsert("x", "staged"))
	request := publishing(storetest.Update("x", "last"))
	f.advance(request, 2)
	// This write moves its row past the end of the copy, and leaves no base to find it by.
	f.AddWrite("notes", 2, storetest.Update("e", "undone"))
	require.NoError(t, f.Writer("notes").RemoveWrites(sqlite.Uint(2)))
	f.advance(request, allPieces)
	assert.Equal(t, []string{"a old", "b old", "c old", "d mine", "e old"}, f.Shown("notes"))

	assert.Equal(t, wire.Part{Effect: wire.Reloaded}, f.publish(request))
	assert.Equal(t, []string{"b staged", "c old", "d mine", "e old", "x last"}, f.Shown("notes"))
	require.NoError(t, f.Writer("notes").RemoveWrites(sqlite.Uint(1)))
	assert.Equal(t, []string{"d old"}, f.Select("select * from notes where id = 'd'"))
	f.assertNoStage(t)
}

func TestAStageIsAppliedInPlaceUnlessARebuildHasEnded(t *testing.T) {
	for name, test := range map[string]struct {
		ratio, pieces int
		hasRoom       bool
	}{
		"the table is too large for the stage": {1, allPieces, true},
		"the file has no room for a copy":      {32, allPieces, false},
		"the rebuild is half done":             {32, 2, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, test.ratio, test.hasRoom)
			f.add(wire.StageSlice{First: true}, storetest.Upsert("x", "first"))
			f.add(wire.StageSlice{}, storetest.Update("x", "second"))
			request := publishing(storetest.Delete("a"))
			f.advance(request, test.pieces)
			listed := storetest.Ops(t, f.publish(request).Changes)
			assert.Equal(t, []table.Op{storetest.Upsert("x", "first"), storetest.Upsert("x", "second"), storetest.Delete("a")}, listed)
			assert.Equal(t, []string{"b old", "c old", "d old", "e old", "x second"}, f.Shown("notes"))
			f.assertNoStage(t)
		})
	}
}

func TestARebuildForOtherOpsIsWaitedForAndNeverPublished(t *testing.T) {
	f := newFixture(t, 32, true)
	f.add(wire.StageSlice{First: true}, storetest.Delete("a"))
	f.add(wire.StageSlice{}, storetest.Delete("b"))
	first, second := publishing(storetest.Delete("c")), publishing(storetest.Delete("d"))
	f.advance(first, allPieces)
	assert.Nil(t, f.rebuilds.For(f.Collection("notes"), second.Body.(*wire.PublishStage), second, []*wire.Request{first}))
	f.publish(second)
	assert.Equal(t, []string{"c old", "e old"}, f.Shown("notes"))
}
