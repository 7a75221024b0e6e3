package apply_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/store/apply"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/store/storetest"
	"github.com/tabstep/tabstep/internal/table"
)

func create(d *disk.Disk) (*store.Store, error) { return store.Open(store.Config{Disk: d}) }

func newFile(t *testing.T) *storetest.File {
	f := storetest.Open(t, create, storetest.Notes("notes"))
	f.PutServerRows("notes", storetest.Upsert("a", "old"))
	return f
}

// applyOps uses a new applier each time, so that only the file carries anything from one call to the next.
func applyOps(t *testing.T, f *storetest.File, ops ...table.Op) {
	applier, err := apply.New(f.Writer("notes"))
	require.NoError(t, err)
	require.NoError(t, applier.Batch(storetest.Batch(ops...)))
}

func finish(f *storetest.File) error { return apply.ArrivalsOf(f.Collection("notes").Table()).Finish() }

func noted(op table.Op, note string) table.Op {
	op.Note = note
	return op
}

func wholeDelete(id, title string) table.Op {
	return table.Op{Verb: table.Delete, Row: storetest.Upsert(id, title).Row}
}

func moveOut(value string) table.Op {
	return table.Op{Verb: table.Move, Row: make(table.Row, 2), Note: fmt.Sprintf(`{"position":0,"value":%q}`, value)}
}

func TestAnUpdateChangesOnlyItsColumnsAndCreatesNoRow(t *testing.T) {
	f := newFile(t)
	keyAlone := table.Op{Verb: table.Update, Row: storetest.Delete("a").Row}
	applyOps(t, f, keyAlone, storetest.Update("b", "no row"), storetest.Upsert("c", "new"), storetest.Update("c", "changed"))
	assert.Equal(t, []string{"a old", "c changed"}, f.Shown("notes"))
}

func TestAnUpdateGoesToTheServersVersionUnderAWrite(t *testing.T) {
	f := newFile(t)
	f.AddWrite("notes", 1, storetest.Delete("a"))
	applyOps(t, f, storetest.Update("a", "changed"))
	assert.Empty(t, f.Shown("notes"))
	require.NoError(t, f.Writer("notes").RemoveWrites(sqlite.Uint(1)))
	assert.Equal(t, []string{"a changed"}, f.Shown("notes"))
}

func TestARowLeavesWithItsLastTagAndADeletedRowLeavesNoTags(t *testing.T) {
	f := newFile(t)
	applyOps(t, f, noted(storetest.Upsert("b", "one tag"), `{"tags":["x"]}`), noted(storetest.Upsert("c", "two tags"), `{"tags":["x","y"]}`), moveOut("x"))
	assert.Equal(t, []string{"a old", "c two tags"}, f.Shown("notes"))
	assert.Equal(t, []string{`{"tags":["y"]}`}, f.Select("select tags from tabstep_tags where slot = ''"))
	applyOps(t, f, storetest.Delete("c"))
	assert.Empty(t, f.Select("select 1 from tabstep_tags"))
}

func TestADeleteTakesTheRightOneOfTwoRowsThatShareAKey(t *testing.T) {
	const same, other = `{"transaction":"7"}`, `{"transaction":"8"}`
	for name, test := range map[string]struct {
		deletion table.Op
		want     []string
	}{
		"the key alone means the older":          {noted(storetest.Delete("a"), same), []string{"a new"}},
		"the older row's columns mean the older": {noted(wholeDelete("a", "old"), same), []string{"a new"}},
		"the newer row's columns mean the newer": {noted(wholeDelete("a", "new"), same), []string{"a old"}},
		"another transaction leaves neither":     {noted(storetest.Delete("a"), other), nil},
		"a delete with no origin leaves neither": {storetest.Delete("a"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFile(t)
			applyOps(t, f, noted(storetest.Upsert("a", "new"), same))
			applyOps(t, f, test.deletion)
			require.NoError(t, finish(f))
			assert.Equal(t, test.want, f.Shown("notes"))
			assert.Empty(t, f.Select("select 1 from tabstep_tags"), "an arrival outlasted the commit")
		})
	}
}

func TestADisplacedRowComesBackWithItsTags(t *testing.T) {
	f := newFile(t)
	applyOps(t, f, noted(storetest.Upsert("a", "old"), `{"tags":["x"]}`))
	applyOps(t, f, noted(storetest.Upsert("a", "new"), `{"transaction":"7","tags":["y"]}`), noted(wholeDelete("a", "new"), `{"transaction":"7"}`))
	applyOps(t, f, moveOut("y"))
	assert.Equal(t, []string{"a old"}, f.Shown("notes"))
	applyOps(t, f, moveOut("x"))
	assert.Empty(t, f.Shown("notes"))
}

func TestACommitThatWouldHideARowBehindAnotherIsRefused(t *testing.T) {
	f := newFile(t)
	applyOps(t, f, noted(storetest.Upsert("a", "twin"), `{"transaction":"7","keyMayRepeat":true}`))
	err := finish(f)
	assert.Equal(t, fault.SchemaMismatch, fault.From(err).Code)
	assert.ErrorContains(t, err, `two rows of notes have the key {"id":"a"}`)

	applyOps(t, f, noted(wholeDelete("a", "old"), `{"transaction":"8","keyMayRepeat":true}`))
	require.NoError(t, finish(f))
	assert.Equal(t, []string{"a twin"}, f.Shown("notes"))
}

func TestOnDemandNeitherASubsetsRowNorAnUnstoredOneCountsAsARepeat(t *testing.T) {
	const onDemand = `{"transaction":"7","keyMayRepeat":true,"onDemand":true}`
	f := newFile(t)
	applyOps(t, f, noted(storetest.Upsert("a", "old"), onDemand))
	require.NoError(t, finish(f))
	applyOps(t, f, noted(wholeDelete("a", "never stored"), onDemand))
	assert.Equal(t, []string{"a old"}, f.Shown("notes"))
}
