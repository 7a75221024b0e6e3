package store

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/stage"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// 1, 1.0 and 1.00 are one key, so it is the collation that must find the repeats.
func TestAReplacementKeepsTheLastOfEachKey(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := connect(t, memoryDisk(), DefaultLimits)
		c.declare(table.Spec{
			Name: "prices", Key: []string{"id"}, Indexes: [][]string{{"word"}}, Search: []string{"word"},
			Columns: []table.ColumnSpec{{Name: "id", Type: "numeric"}, {Name: "word", Type: "text"}},
		})
		model, words, keys := map[int]string{}, 0, rapid.SampledFrom([]int{5, 100_000}).Draw(t, "keys")
		draw := func(verbs ...table.Verb) (ops table.Batch) {
			for range rapid.SampledFrom([]int{0, 1, stage.RowsPerInsert - 1, stage.RowsPerInsert, 2*stage.RowsPerInsert + 3}).Draw(t, "ops") {
				words++
				key, verb := (words*7919+rapid.IntRange(0, 1).Draw(t, "key"))%keys, rapid.SampledFrom(verbs).Draw(t, "verb")
				id, word := fmt.Sprint(key, []string{"", ".0", ".00"}[words%3]), fmt.Sprintf("w%dx", words)
				ops = ops.Append(table.Op{Verb: verb, Row: table.Row{table.TextValue(id), table.TextValue(word)}})
				if verb == table.Delete {
					delete(model, key)
				} else if verb == table.Upsert || model[key] != "" {
					model[key] = word
				}
			}
			return ops
		}
		c.send(&wire.StageSlice{First: true, Replace: true, Ops: draw(table.Upsert)})
		for range rapid.IntRange(0, 3).Draw(t, "steps") {
			switch rapid.IntRange(0, 3).Draw(t, "step") {
			case 0:
				c.send(&wire.IndexStage{})
			case 1:
				c.send(&wire.StageSlice{Replace: true, Ops: draw(table.Upsert, table.Update, table.Delete)})
			default:
				c.send(&wire.StageSlice{Replace: true, Ops: draw(table.Upsert)})
			}
		}
		c.send(publishing(wire.Changes{Replace: true, Ops: draw(table.Upsert)}))
		c.commit(wire.Changes{Ops: draw(table.Upsert, table.Delete)})

		want := slices.Sorted(maps.Values(model))
		assert.Equal(t, want, c.sql(0, "select word from prices order by 1"))
		assert.Equal(t, []string{fmt.Sprint(len(want))}, c.sql(0, "select count(*) from "+rows.Visible(nil, c.d, 1).Search().Quoted()+"('w*')"))
		assert.Len(t, c.found("w"), len(want))
		assert.Equal(t, []string{"ok"}, c.sql(0, "pragma integrity_check"))
	})
}

func TestALoadHasNoIndexUntilItEnds(t *testing.T) {
	c := connect(t, memoryDisk(), DefaultLimits)
	c.declare(table.Spec{Name: "names", Key: []string{"id"}, Columns: []table.ColumnSpec{{Name: "id", Type: "text"}}})
	const indexes = "select name from sqlite_schema where type = 'index' and tbl_name = 'tabstep_stage_names'"
	c.send(&wire.StageSlice{First: true, Replace: true, Ops: upserts(table.Row{table.TextValue("a")})})
	assert.Empty(t, c.sql(0, indexes))
	c.send(&wire.IndexStage{})
	assert.Len(t, c.sql(0, indexes), 1)
}
