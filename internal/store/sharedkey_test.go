package store

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/tags"
	"github.com/tabstep/tabstep/internal/wire"
)

// The key is text, so that a replacing stage begins as a heap.
func withNames(t *testing.T) *client {
	c := connect(t, memoryDisk(), DefaultLimits)
	c.declare(table.Spec{Name: "docs", Key: []string{"id"}, Columns: []table.ColumnSpec{{Name: "id", Type: "text"}, {Name: "name", Type: "text"}}})
	return c
}

func (c *client) names() string {
	return strings.Join(c.sql(0, "select id || name from docs order by id"), " ")
}

// serverLog reads ops such as "+1a", an insert of the row a with the key 1, and "-1" or "-1a", a
// delete with only its key or with its whole row. A "*" after one marks a change of key. A "|" begins
// a transaction, and what comes before the first is the snapshot.
func serverLog(script string, origin wire.Origin) (ops []table.Op) {
	for word := range strings.FieldsSeq(script) {
		if word == "|" {
			origin.Transaction = strconv.Itoa(len(ops) + 1)
			continue
		}
		word, origin.KeyChanged = strings.CutSuffix(word, "*")
		op := table.Op{Verb: map[byte]table.Verb{'+': table.Upsert, '-': table.Delete}[word[0]], Row: make(table.Row, 2)}
		op.Row[0] = table.TextValue(word[1:2])
		if len(word) > 2 {
			op.Row[1] = table.TextValue(word[2:])
		}
		if origin != (wire.Origin{}) {
			note, _ := json.Marshal(origin)
			op.Note = string(note)
		}
		ops = append(ops, op)
	}
	return ops
}

func batchOf(ops ...table.Op) (batch table.Batch) {
	for _, op := range ops {
		batch = batch.Append(op)
	}
	return batch
}

// deliveries are the ways in which ops reach the store. Each returns the last commit's error.
var deliveries = map[string]func(*client, []table.Op) error{
	"in one commit": func(c *client, ops []table.Op) error {
		return c.ask(c.next(committing(wire.Changes{Ops: batchOf(ops...)}))).Error.Err()
	},
	"in an appending stage": func(c *client, ops []table.Op) error { return c.stageOneByOne(ops, false) },
	"in a replacing stage":  func(c *client, ops []table.Op) error { return c.stageOneByOne(ops, true) },
}

func (c *client) stageOneByOne(ops []table.Op, replace bool) error {
	for i, op := range ops {
		c.send(&wire.StageSlice{First: i == 0, Replace: replace, Ops: batchOf(op)})
	}
	return c.ask(c.next(publishing(wire.Changes{Replace: replace}))).Error.Err()
}

func TestRowsThatShareAKeyForAWhileAreToldApart(t *testing.T) {
	noKey := wire.Origin{KeyMayRepeat: true}
	onDemand := wire.Origin{OnDemand: true}
	noKeyOnDemand := wire.Origin{KeyMayRepeat: true, OnDemand: true}
	for name, test := range map[string]struct {
		log, want string
		origin    wire.Origin
	}{
		"every key moves up":                {log: "+1a +2b +3c | -1* +2a* -2* +3b* -3* +4c*", want: "2a 3b 4c"},
		"the same, with whole rows":         {log: "+1a +2b +3c | -1a* +2a* -2b* +3b* -3c* +4c*", want: "2a 3b 4c"},
		"the same, with few rows stored":    {log: "+3c | -1a* +2a* -2b* +3b* -3c* +4c*", want: "2a 3b 4c"},
		"two keys are swapped":              {log: "+1a +2b | -1* +2a* -2* +1b*", want: "1b 2a"},
		"one row moves twice":               {log: "+1a | -1* +2a* -2* +3a*", want: "3a"},
		"one row moves twice, past another": {log: "+1a +2b | -1a* +2a* -2a* +3a*", want: "2b 3a"},
		"a row moves, and is deleted":       {log: "+1a | -1* +2a* -2", want: ""},
		"a row moves in from outside":       {log: "+2b | +2a -2* +3b*", want: "2a 3b"},
		"the same, onto an unstored row":    {log: "| +2a -2b* +3b*", want: "2a 3b", origin: onDemand},
		"a row moves out":                   {log: "+1a +2b | -1* +2a* -2", want: "2a"},
		"three rows share a key":            {log: "+1a +2b +3c | -1a* +3a* -2b* +3b* -3a* +4a* -3b* +5b*", want: "3c 4a 5b"},
		"one moves in as another moves out": {log: "+1a | +1b -1", want: "1b"},
		"the newer of two is deleted":       {log: "+1a | +1b -1b", want: "1a"},
		"a row comes and goes":              {log: "| +1a -1a", want: "", origin: onDemand},
		"the delete is a later one":         {log: "+1a +2b | -1* +2a* | -2", want: ""},
		"a repeat is mended":                {log: "+1a +1b +2c | +2d | -1a | -2d", want: "1b 2c", origin: noKey},
		"a row with no key is updated":      {log: "+1a | -1a* +1b* | -1b* +1c*", want: "1c", origin: noKey},
		"an unstored repeat is deleted":     {log: "| +1a | -1b", want: "1a", origin: noKeyOnDemand},
		"a subset had the row already":      {log: "+1a | +1a | +2b | -2b", want: "1a", origin: noKeyOnDemand},
	} {
		for delivery, deliver := range deliveries {
			t.Run(name+", "+delivery, func(t *testing.T) {
				c := withNames(t)
				assert.NoError(t, deliver(c, serverLog(test.log, test.origin)))
				assert.Equal(t, test.want, c.names())
				assert.Empty(t, c.sql(0, "select slot from tabstep_tags"))
			})
		}
	}
}

func TestAKeyThatRepeatsIsRefused(t *testing.T) {
	for _, log := range []string{"+1a +2b +1c", "+1a +1a", "+1a | +1b", "+1a +2b | -2b* +1b*", "+1a +1b +1c | -1b"} {
		for delivery, deliver := range deliveries {
			c := withNames(t)
			err := deliver(c, serverLog(log, wire.Origin{KeyMayRepeat: true}))
			assert.True(t, fault.Is(err, fault.SchemaMismatch), "%s, %s: %v", log, delivery, err)
			assert.ErrorContains(t, err, `{"id":"1"}`)
			assert.Empty(t, c.names())
		}
	}
}

func TestTagsFollowTheRowThatKeepsASharedKey(t *testing.T) {
	for log, want := range map[string]string{
		"+1a +2b | -1a* +2a* -2b* +3b*": "3b",
		"+1a +2b | -1a* +2a* -2a* +3a*": "2b",
	} {
		ops := serverLog(log, wire.Origin{})
		for i, op := range ops {
			var note wire.Note
			_ = json.Unmarshal([]byte(op.Note), &note)
			note.Set = tags.Set{Tags: []string{op.Row[1].Bytes}, Active: []bool{true}}
			text, _ := json.Marshal(note)
			ops[i].Note = string(text)
		}
		moveOut := table.Op{Verb: table.Move, Row: make(table.Row, 2), Note: `{"position":0,"value":"a"}`}
		c := withNames(t)
		c.commit(wire.Changes{Ops: batchOf(slices.Concat(ops, []table.Op{moveOut})...)})
		assert.Equal(t, want, c.names(), log)
	}
}

func TestALoadWhoseKeyMayRepeatStaysAHeap(t *testing.T) {
	c := withNames(t)
	ops := serverLog("+1a +2b", wire.Origin{KeyMayRepeat: true})
	c.send(&wire.StageSlice{First: true, Replace: true, Ops: batchOf(ops...)})
	assert.Empty(t, c.sql(0, "select name from sqlite_schema where name like 'tabstep_key docs%'"))
}
