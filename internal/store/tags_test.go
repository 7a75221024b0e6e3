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
	c.commit(wire.Changes{Ops: append(inTeam("a", 1, 2), inTeam("b", 3)...)})
	c.commit(wire.Changes{Ops: moveOut("a")})
	assert.Equal(t, []string{"3"}, c.ids())
	told, _ := c.notices[len(c.notices)-1].Changes.Ops(1)
	assert.Equal(t, []table.Op{{Verb: table.Delete, Row: table.Row{table.IntValue(1)}}, {Verb: table.Delete, Row: table.Row{table.IntValue(2)}}}, told)
	assert.Len(t, c.sql(0, "select distinct row from tabstep_tags"), 1)
}

func TestTagsGoWithTheirRows(t *testing.T) {
	remove := table.Batch(nil).Append(table.Op{Verb: table.Delete, Row: table.Row{table.IntValue(1)}})
	stage := func(team string) wire.SourceRequest {
		return &wire.StageSlice{First: true, Ops: inTeam(team, 1), Replace: true}
	}
	for name, requests := range map[string][]wire.SourceRequest{
		"a delete":                        {committing(wire.Changes{Ops: remove}), committing(wire.Changes{Ops: inTeam("b", 1)})},
		"a replacement":                   {committing(wire.Changes{Ops: inTeam("b", 1), Replace: true})},
		"a staged replacement":            {stage("b"), publishing(wire.Changes{Replace: true})},
		"after a stage that was given up": {stage("a"), stage("b"), publishing(wire.Changes{Replace: true})},
	} {
		t.Run(name, func(t *testing.T) {
			c := withIDs(t)
			c.commit(wire.Changes{Ops: inTeam("a", 1)})
			for _, m := range requests {
				c.send(m)
			}
			c.commit(wire.Changes{Ops: moveOut("a")})
			assert.Equal(t, []string{"1"}, c.ids())
			c.commit(wire.Changes{Ops: moveOut("b")})
			assert.Empty(t, c.ids())
			assert.Empty(t, c.sql(0, "select slot from tabstep_tags"))
		})
	}
}

func TestAMoveInAStageLeavesTheTableAlone(t *testing.T) {
	c := withIDs(t)
	c.commit(wire.Changes{Ops: inTeam("a", 1)})
	c.send(&wire.StageSlice{First: true, Ops: slices.Concat(inTeam("a", 1), inTeam("b", 2), moveOut("a")), Replace: true})
	assert.Equal(t, []string{"1"}, c.ids())
	c.send(publishing(wire.Changes{Replace: true}))
	assert.Equal(t, []string{"2"}, c.ids())
}

func TestATransactionIsSeenOnceItIsPublished(t *testing.T) {
	c := withIDs(t)
	seen := func(txid uint64) bool { return c.must(&wire.HasTxid{Target: c.state.Target, Txid: txid}).HasTxid }
	c.send(&wire.StageSlice{First: true, Replace: true, Txids: []string{"30"}})
	c.send(&wire.StageSlice{First: true, Replace: true, Txids: []string{"5:9:7", "20"}})
	assert.False(t, seen(20) || seen(3))
	c.send(publishing(wire.Changes{Replace: true}))
	for txid, want := range map[uint64]bool{3: true, 7: false, 8: true, 9: false, 20: true, 30: false} {
		assert.Equal(t, want, seen(txid), txid)
	}
}
