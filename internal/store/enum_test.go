package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func TestChangingAnEnumKeepsRowsAndUnsentWrites(t *testing.T) {
	for name, edit := range map[string]func(*table.Spec){
		"synced":     func(*table.Spec) {},
		"local":      func(s *table.Spec) { s.Local, s.Shape = true, "" },
		"in the key": func(s *table.Spec) { s.Key = []string{"title", "id"} },
	} {
		t.Run(name, func(t *testing.T) {
			withLabels := func(labels ...string) table.Spec {
				spec := notes()
				spec.Columns[1].Labels = labels
				spec.Columns = append(spec.Columns, table.ColumnSpec{Name: "words", Type: "text"})
				spec.Search = []string{"words"}
				edit(&spec)
				return spec
			}
			row := func(id int, title string) table.Row { return append(note(id, title), table.TextValue(title+" now")) }
			file := memoryDisk()
			c := connect(t, file, DefaultLimits)
			spec := withLabels()
			c.declare(spec)
			if spec.Local {
				c.must(inserting("first", spec, row(30, "todo"), row(10, "blocked")))
			} else {
				c.commit(wire.Changes{Ops: upserts(row(30, "todo"), row(10, "blocked")), Cursor: "here", Whole: true})
			}
			c.must(inserting("unsent", spec, row(20, "done")))

			for _, step := range []struct{ labels, order []string }{
				{[]string{"todo", "done"}, []string{"todo", "done", "blocked"}},
				{[]string{"done", "blocked", "todo"}, []string{"done", "blocked", "todo"}},
				{nil, []string{"blocked", "done", "todo"}},
				{[]string{"todo"}, []string{"todo", "blocked", "done"}},
			} {
				c.declare(withLabels(step.labels...))
				assert.Equal(t, step.order, c.sql(0, "select title from notes order by title"))
				assert.Equal(t, []string{"ok"}, c.sql(0, "pragma integrity_check"))
				search := `select title from notes where rowid in (select rowid from "tabstep_search 0 notes."('todo'))`
				assert.Equal(t, []string{"todo"}, c.sql(0, search))
			}
			assert.Equal(t, []string{"2"}, c.sql(0, "pragma user_version"))
			if spec.Local {
				return
			}

			require.Equal(t, []string{"unsent"}, c.unsentIDs())
			c.must(&wire.RecordOutcome{ID: "unsent", Outcome: wire.Rejected})
			assert.Equal(t, []string{"todo", "blocked"}, c.sql(0, "select title from notes order by title"), "the write is still taken back")
		})
	}
}
