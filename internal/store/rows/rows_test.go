package rows_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/storetest"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/tags"
)

func create(d *disk.Disk) (*store.Store, error) { return store.Open(store.Config{Disk: d}) }

func put(t *testing.T, into rows.Table, ops ...table.Op) *rows.Writer {
	var told []table.Op
	w, err := into.Writer(func(op table.Op) { told = append(told, op) })
	require.NoError(t, err)
	for _, op := range ops {
		require.NoError(t, w.Put(op))
	}
	assert.Equal(t, ops, told)
	return w
}

func TestAKeyIsComparedAsItsTypeIs(t *testing.T) {
	spec := storetest.Notes("notes")
	spec.Columns[0].Type = "numeric"
	f := storetest.Open(t, create, spec)
	w := put(t, f.Collection("notes").Table(), storetest.Upsert("10", "ten"), storetest.Upsert("9", "nine"),
		storetest.Upsert("9.0", "nine again"), storetest.Upsert("8", "eight"), storetest.Delete("8.00"))
	assert.Equal(t, []string{"9.0 nine again", "10 ten"}, f.Shown("notes"))

	for id, want := range map[string]table.Op{"9": storetest.Upsert("9.0", "nine again"), "8": storetest.Delete("8")} {
		found, err := w.Get(storetest.Upsert(id, "ignored").Row)
		require.NoError(t, err)
		assert.Equal(t, want, found)
	}
}

func TestIndexesEndInTheKeyAndFollowTheDeclaration(t *testing.T) {
	f := storetest.Open(t, create, storetest.Notes("notes"))
	withIndexes := func(indexes ...[]string) rows.Table {
		spec := storetest.Notes("notes")
		spec.Indexes = indexes
		d, err := table.Declare(spec)
		require.NoError(t, err)
		return rows.Visible(f.DB, d, 0)
	}
	const findColumns = `select group_concat(c.name order by c.seqno) from pragma_index_list('notes') i, pragma_index_info(i.name) c
		where i.origin = 'c' group by i.name order by 1`
	both := withIndexes([]string{"title"}, []string{"id", "title"})
	require.NoError(t, both.BuildNextIndex())
	assert.Equal(t, []string{"title,id"}, f.Select(findColumns))
	require.NoError(t, both.BuildNextIndex())
	assert.Equal(t, []string{"id,title", "title,id"}, f.Select(findColumns))
	require.NoError(t, withIndexes([]string{"id", "title"}).BuildIndexes())
	assert.Equal(t, []string{"id,title"}, f.Select(findColumns))
}

func TestTheSearchIndexFollowsEachRow(t *testing.T) {
	spec := storetest.Notes("notes")
	spec.Search = []string{"title"}
	f := storetest.Open(t, create, spec)
	notes := f.Collection("notes").Table()
	// An entry that has outlived its row shows as null.
	find := func(word string) []string {
		return f.Select(fmt.Sprintf("select id from %s('%s') found left join notes on notes.rowid = found.rowid order by 1", notes.Search().Quoted(), word))
	}
	put(t, notes, storetest.Upsert("a", "red café"), storetest.Upsert("b", "red door"), storetest.Upsert("c", "red wine"),
		storetest.Upsert("b", "blue door"), storetest.Delete("c"))
	assert.Equal(t, []string{"a"}, find("red"))
	assert.Equal(t, []string{"a"}, find("cafe"))
	assert.Equal(t, []string{"b"}, find("blue"))

	require.NoError(t, notes.Clear())
	assert.Empty(t, find("red"))
}

func TestAMoveDeletesOnlyTheRowsThatLoseTheirLastTag(t *testing.T) {
	notes := storetest.Open(t, create, storetest.Notes("notes")).Collection("notes").Table()
	for id, list := range map[string][]string{"a": {"x"}, "b": {"x", "y"}, "c": {"z"}} {
		require.NoError(t, notes.Tags().Change(storetest.Delete(id).Row, tags.Change{Set: tags.Set{Tags: list}}))
	}
	deletes, err := notes.Tags().Move(tags.Move{Value: "x"})
	require.NoError(t, err)
	assert.Equal(t, []table.Op{storetest.Delete("a")}, storetest.Ops(t, deletes))
	deletes, err = notes.Tags().Move(tags.Move{Value: "y"})
	require.NoError(t, err)
	assert.Equal(t, []table.Op{storetest.Delete("b")}, storetest.Ops(t, deletes))
}

func TestTagsThatAreCopiedInPiecesBelongToTheTableAfterItsSwap(t *testing.T) {
	f := storetest.Open(t, create, storetest.Notes("notes"))
	notes := f.Collection("notes").Table()
	set, row := tags.Set{Tags: []string{"x", "y"}}, storetest.Delete("a").Row
	require.NoError(t, notes.Tags().Change(row, tags.Change{Set: set}))

	// The row has three entries: one for its tags, and one for each slot.
	var last table.Row
	for _, wantMore := range []bool{true, true, false} {
		var err error
		last, err = notes.Tags().CopyToShadow(last, 2)
		require.NoError(t, err)
		require.Equal(t, wantMore, last != nil)
	}
	require.NoError(t, notes.Drop())
	swapped := rows.Visible(f.DB, notes.Declaration, 1).Tags()
	found, err := swapped.Get(swapped.RowName(row))
	require.NoError(t, err)
	assert.Equal(t, set, found)
	assert.Equal(t, []string{"3"}, f.Select("select count(*) from tabstep_tags"))
}

func TestAKeyRangeHasItsEndAndNotItsStart(t *testing.T) {
	f := storetest.Open(t, create, storetest.Notes("notes"))
	notes := f.Collection("notes").Table()
	put(t, notes, storetest.Upsert("a", ""), storetest.Upsert("b", "é"), storetest.Upsert("c", "four"), storetest.Upsert("d", ""))
	where, args := rows.KeyRange{After: table.Row{table.TextValue("a")}, Through: table.Row{table.TextValue("c")}}.Where("id")
	found, err := f.DB.Rows("select id, "+rows.RowBytes(notes.Declaration)+" from notes"+where+" order by id", args...)
	require.NoError(t, err)
	assert.Equal(t, []table.Row{{table.TextValue("b"), table.IntValue(3)}, {table.TextValue("c"), table.IntValue(5)}}, found)
}

func TestARangeOfKeysIsNotMisledByAColumnNamedTrue(t *testing.T) {
	spec := storetest.Notes("notes")
	spec.Columns[1].Name = "true"
	f := storetest.Open(t, create, spec)
	put(t, f.Collection("notes").Table(), storetest.Upsert("a", "text"))
	everything, _ := rows.KeyRange{}.Where("id")
	assert.Equal(t, []string{"a"}, f.Select("select id from notes"+everything))
}
