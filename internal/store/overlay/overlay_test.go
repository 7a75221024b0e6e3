package overlay_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/store/storetest"
	"github.com/tabstep/tabstep/internal/table"
)

func create(d *disk.Disk) (*store.Store, error) { return store.Open(store.Config{Disk: d}) }

func newFile(t *testing.T) *storetest.File {
	f := storetest.Open(t, create, storetest.Notes("notes"))
	f.PutServerRows("notes", storetest.Upsert("a", "server"), storetest.Upsert("b", "server"))
	return f
}

func bases(t *testing.T, f *storetest.File) (ops []table.Op) {
	require.NoError(t, f.Writer("notes").Bases.Each(func(base *overlay.Base) error {
		ops = append(ops, base.Op)
		return nil
	}))
	return ops
}

// removeWrite returns the rows that the writer has told of.
func removeWrite(t *testing.T, f *storetest.File, number uint64) (told []table.Op) {
	w, err := overlay.NewWriter(f.Collection("notes").Table(), func(op table.Op) {
		op.Row = op.Row.Clone()
		told = append(told, op)
	})
	require.NoError(t, err)
	require.NoError(t, w.RemoveWrites(sqlite.Uint(number)))
	return told
}

func TestAWriteHidesTheServersRowsUntilItIsRemoved(t *testing.T) {
	f := newFile(t)
	f.AddWrite("notes", 1, storetest.Update("a", "mine"), storetest.Delete("b"), storetest.Upsert("c", "new"))
	f.PutServerRows("notes", storetest.Upsert("a", "later"))
	assert.Equal(t, []string{"a mine", "c new"}, f.Shown("notes"))
	serverRows := []table.Op{storetest.Upsert("a", "later"), storetest.Upsert("b", "server"), storetest.Delete("c")}
	assert.Equal(t, serverRows, bases(t, f))

	assert.ElementsMatch(t, serverRows, removeWrite(t, f, 1))
	assert.Equal(t, []string{"a later", "b server"}, f.Shown("notes"))
	assert.Empty(t, bases(t, f))
}

func TestARowIsPendingUntilItsLastWriteIsRemoved(t *testing.T) {
	f := newFile(t)
	f.AddWrite("notes", 1, storetest.Update("a", "first"), storetest.Update("a", "first again"))
	f.AddWrite("notes", 2, storetest.Update("a", "second"))
	f.AddWrite("notes", 3, storetest.Update("a", "third"))
	assert.Equal(t, []table.Op{storetest.Pending("a", "third")}, removeWrite(t, f, 1))
	assert.Equal(t, []table.Op{storetest.Pending("a", "second")}, removeWrite(t, f, 3))
	assert.Equal(t, []table.Op{storetest.Upsert("a", "server")}, removeWrite(t, f, 2))
}

func TestAnUpdateShowsOnlyWhileTheServerHasItsRow(t *testing.T) {
	f := newFile(t)
	f.AddWrite("notes", 1, storetest.Update("a", "mine"))
	f.PutServerRows("notes", storetest.Delete("a"))
	assert.Equal(t, []string{"b server"}, f.Shown("notes"))
	f.PutServerRows("notes", storetest.Upsert("a", "back"))
	assert.Equal(t, []string{"a mine", "b server"}, f.Shown("notes"))
}

func TestWritesAreReappliedToRowsThatReplaceTheStoredOnes(t *testing.T) {
	f := newFile(t)
	f.AddWrite("notes", 1, storetest.Update("a", "mine"), storetest.Update("b", "mine"), storetest.Upsert("c", "new"))
	require.NoError(t, f.DB.Exec("delete from notes; insert into notes values ('a', 'replaced')"))
	require.NoError(t, f.Writer("notes").Reapply())
	assert.Equal(t, []string{"a mine", "c new"}, f.Shown("notes"))
	assert.Equal(t, []table.Op{storetest.Upsert("a", "replaced"), storetest.Delete("b"), storetest.Delete("c")}, bases(t, f))
}

func TestAShadowHasNoBases(t *testing.T) {
	f := newFile(t)
	f.AddWrite("notes", 1, storetest.Update("a", "mine"))
	ofShadow, err := overlay.BasesOf(f.Collection("notes").Shadow())
	require.NoError(t, err)
	assert.True(t, ofShadow.IsEmpty())
	assert.False(t, f.Writer("notes").Bases.IsEmpty())
}

func TestAnOpThatNoLongerFitsIsKeptButNotShown(t *testing.T) {
	f := newFile(t)
	f.AddWrite("notes", 1, storetest.Upsert("7", "fits"))
	f.AddWrite("notes", 2, storetest.Upsert("seven", "has no number as its key"))

	spec := storetest.Notes("notes")
	spec.Columns[0].Type = "int4"
	spec.Columns = append(spec.Columns, table.ColumnSpec{Name: "added", Type: "text?"})
	d, err := table.Declare(spec)
	require.NoError(t, err)
	notes := rows.Visible(f.DB, d, 0)
	require.NoError(t, notes.Create(true))
	require.NoError(t, overlay.Create(notes))
	w, err := overlay.NewWriter(notes, func(table.Op) {})
	require.NoError(t, err)
	require.NoError(t, w.Refit(f.Collection("notes").Declaration))
	assert.Equal(t, []string{"null 7 fits"}, f.Shown("notes"))
	assert.Equal(t, []string{"1 1", "2 0"}, f.Select("select write, slot from tabstep_ops order by n"))

	require.NoError(t, w.RemoveWrites(sqlite.Uint(1), sqlite.Uint(2)))
	assert.Empty(t, f.Shown("notes"))
}
