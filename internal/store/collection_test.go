package store

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func notes() table.Spec {
	return table.Spec{
		Name: "notes", Key: []string{"id"}, Indexes: [][]string{{"title"}}, Shape: "all",
		Columns: []table.ColumnSpec{{Name: "id", Type: "int4"}, {Name: "title", Type: "text"}},
	}
}

func note(id int, title string) table.Row {
	return table.Row{table.IntValue(int64(id)), table.TextValue(title)}
}

func withOneNote(t *testing.T, d *disk.Disk) *client {
	c := connect(t, d, DefaultLimits)
	c.declare(notes())
	c.commit(wire.Changes{Ops: upserts(note(1, "one")), Cursor: "here", Whole: true})
	c.notices = nil
	return c
}

// indexed lists the first column of each declared index.
func (c *client) indexed() []string {
	return c.sql(0, `select i.name from sqlite_schema s, pragma_index_info(s.name) i
		where s.type = 'index' and s.sql is not null and s.tbl_name not glob 'tabstep_*' and i.seqno = 0 order by 1`)
}

func TestAChangedDeclaration(t *testing.T) {
	for name, want := range map[string]struct {
		edit    func(*table.Spec)
		rows    int
		reset   bool
		indexed []string
	}{
		"the same":         {func(*table.Spec) {}, 1, false, []string{"title"}},
		"columns in turn":  {func(s *table.Spec) { slices.Reverse(s.Columns) }, 1, false, []string{"title"}},
		"another index":    {func(s *table.Spec) { s.Indexes = [][]string{{"id", "title"}, {"id", "title"}} }, 1, false, []string{"id"}},
		"no index":         {func(s *table.Spec) { s.Indexes = nil }, 1, false, nil},
		"another shape":    {func(s *table.Spec) { s.Shape = "mine" }, 1, true, []string{"title"}},
		"an enum":          {func(s *table.Spec) { s.Columns[1].Labels = []string{"two"} }, 1, true, []string{"title"}},
		"another type":     {func(s *table.Spec) { s.Columns[1].Type = "numeric" }, 0, true, []string{"title"}},
		"another key":      {func(s *table.Spec) { s.Key = []string{"title", "id"} }, 0, true, []string{"title"}},
		"one column fewer": {func(s *table.Spec) { s.Columns, s.Indexes = s.Columns[:1], nil }, 0, true, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := withOneNote(t, memoryDisk())
			c.send(&wire.StageSlice{First: true, Replace: true, Cursor: "staged"})
			before, spec := c.state, notes()
			want.edit(&spec)
			c.declare(spec)

			assert.Len(t, c.rows(`{}`), want.rows)
			assert.Equal(t, want.indexed, c.indexed())
			if !want.reset {
				assert.Equal(t, before, c.state)
				assert.Empty(t, c.notices)
				return
			}
			assert.Equal(t, wire.State{
				Target: wire.TargetOf(c.d), Generation: 2, Revision: before.Revision, Seq: before.Seq + 1, Epoch: 1, Obsolete: true,
			}, c.state)
			require.Len(t, c.notices, 1)
			assert.Equal(t, wire.WasReset, c.notices[0].Effect)
			assert.Equal(t, fault.Outdated, c.ask(&wire.Read{Target: before.Target, Queries: []string{`{}`}}).Error.Code)
		})
	}
}

func TestARefusedDeclarationUndoesThoseBesideIt(t *testing.T) {
	for _, name := range []string{"Notes", "tabstep_store", "a\x00b"} {
		c := withOneNote(t, memoryDisk())
		changed, refused := notes(), notes()
		changed.Columns[1].Type, refused.Name = "uuid", name
		reply := c.ask(&wire.Declare{Specs: append(declaring(changed).Specs, declaring(refused).Specs...)})
		assert.Equal(t, fault.InvalidDeclaration, reply.Error.Code)
		assert.Contains(t, reply.Error.Message, fmt.Sprintf("%q", name))
		assert.Equal(t, []table.Row{note(1, "one")}, c.rows(`{}`))
		assert.Empty(t, c.notices)
	}
}

func TestAwkwardNames(t *testing.T) {
	c := connect(t, memoryDisk(), DefaultLimits)
	for _, name := range []string{"select", "rowid", `a"b`, "a'; drop table tabstep_store; --", "100%s %[1]d", "main.x", "? $1", "é 😀"} {
		t.Run(name, func(t *testing.T) {
			c.t = t
			c.declare(table.Spec{Name: name, Key: []string{" id"}, Indexes: [][]string{{name}}, Columns: []table.ColumnSpec{
				{Name: " id", Type: "int4"}, {Name: name, Type: "text"},
			}})
			// Twice, since a stage's table and indexes are named after the last one's.
			for range 2 {
				c.send(&wire.StageSlice{First: true, Replace: true, Ops: upserts(note(1, "b"), note(2, "c"), note(3, "a"))})
				c.send(publishing(wire.Changes{Replace: true}))
			}
			c.commit(wire.Changes{Ops: table.Batch{}.Append(table.Op{Verb: table.Update, Row: note(2, "B")})})
			rows := c.rows(fmt.Sprintf(`{"where":{"op":"ilike","column":%[1]q,"values":["b"]},"orderBy":[{"column":%[1]q}]}`, name))
			assert.Equal(t, []table.Row{note(2, "B"), note(1, "b")}, rows)
			assert.Contains(t, c.indexed(), name)
		})
	}
}

// A source takes a collection whose seq is 0 to have no rows, and so nothing to give up.
func TestANewCollectionTakesASeqOfTheStoreAndHasNoneOfItsOwn(t *testing.T) {
	c := connect(t, memoryDisk(), DefaultLimits)
	c.declare(notes())
	require.Len(t, c.notices, 1)
	assert.EqualValues(t, 1, c.notices[0].Seq)
	assert.Zero(t, c.state.Seq)
}
