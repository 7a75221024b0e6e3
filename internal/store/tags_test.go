package store

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func withIDs(t *testing.T) *client {
	c := connect(t, memoryDisk(), DefaultLimits)
	c.declare(table.Spec{Name: "docs", Key: []string{"id"}, Columns: []table.ColumnSpec{{Name: "id", Type: "int4"}}})
	return c
}

func inTeam(team string, ids ...int64) (ops table.Batch) {
	for _, id := range ids {
		ops = ops.Append(table.Op{Verb: table.Upsert, Row: table.Row{table.IntValue(id)}, Note: `{"tags":["` + team + `"],"active":[true]}`})
	}
	return ops
}

func moveOut(team string) table.Batch {
	return table.Batch(nil).Append(table.Op{Verb: table.Move, Row: make(table.Row, 1), Note: `{"position":0,"value":"` + team + `"}`})
}

func (c *client) ids() []string { return c.sql(0, "select id from docs order by id") }

func TestAMoveOutDeletesRowsAndTellsTheTabs(t *testing.T) {
	c := withIDs(t)
	c.commit(wire.Commit{Ops: append(inTeam("a", 1, 2), inTeam("b", 3)...)})
	c.commit(wire.Commit{Ops: moveOut("a")})
	assert.Equal(t, []string{"3"}, c.ids())
	told, _ := c.notices[1].Changes.Ops(1)
	assert.Equal(t, []table.Op{{Verb: table.Delete, Row: table.Row{table.IntValue(1)}}, {Verb: table.Delete, Row: table.Row{table.IntValue(2)}}}, told)
	assert.Len(t, c.sql(0, "select distinct row from tabstep_tags"), 1)
}

func TestTagsGoWithTheirRows(t *testing.T) {
	remove := table.Batch(nil).Append(table.Op{Verb: table.Delete, Row: table.Row{table.IntValue(1)}})
	for name, commits := range map[string][]wire.Commit{
		"a delete":             {{Ops: remove}, {Ops: inTeam("b", 1)}},
		"a replacement":        {{Ops: inTeam("b", 1), Replace: true}},
		"a staged replacement": {{Step: wire.FirstSlice, Ops: inTeam("b", 1), Replace: true}, {Step: wire.Publish, Replace: true}},
		"after a stage that was given up": {
			{Step: wire.FirstSlice, Ops: inTeam("a", 1), Replace: true},
			{Step: wire.FirstSlice, Ops: inTeam("b", 1), Replace: true}, {Step: wire.Publish, Replace: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := withIDs(t)
			for _, m := range append([]wire.Commit{{Ops: inTeam("a", 1)}}, commits...) {
				c.commit(m)
			}
			c.commit(wire.Commit{Ops: moveOut("a")})
			assert.Equal(t, []string{"1"}, c.ids())
			c.commit(wire.Commit{Ops: moveOut("b")})
			assert.Empty(t, c.ids())
			assert.Empty(t, c.sql(0, "select slot from tabstep_tags"))
		})
	}
}

func TestAMoveInAStageLeavesTheTableAlone(t *testing.T) {
	c := withIDs(t)
	c.commit(wire.Commit{Ops: inTeam("a", 1)})
	c.commit(wire.Commit{Step: wire.FirstSlice, Ops: slices.Concat(inTeam("a", 1), inTeam("b", 2), moveOut("a")), Replace: true})
	assert.Equal(t, []string{"1"}, c.ids())
	c.commit(wire.Commit{Step: wire.Publish, Replace: true})
	assert.Equal(t, []string{"2"}, c.ids())
}

func TestATransactionIsSeenOnceItIsPublished(t *testing.T) {
	c := withIDs(t)
	seen := func(txid uint64) bool { return c.must(&wire.Seen{Target: c.state.Target, Txid: txid}).Found }
	c.commit(wire.Commit{Step: wire.FirstSlice, Replace: true, Seen: []string{"30"}})
	c.commit(wire.Commit{Step: wire.FirstSlice, Replace: true, Seen: []string{"5:9:7", "20"}})
	assert.False(t, seen(20) || seen(3))
	c.commit(wire.Commit{Step: wire.Publish, Replace: true})
	for txid, want := range map[uint64]bool{3: true, 7: false, 8: true, 9: false, 20: true, 30: false} {
		assert.Equal(t, want, seen(txid), txid)
	}
}
