package store

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/store/writes"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/table/tabletest"
	"github.com/tabstep/tabstep/internal/wire"
)

// opOf makes an op from cells, as in `update {"id":1}`.
func (c *client) opOf(text string) table.Op {
	verb, object, _ := strings.Cut(text, " ")
	var cells page.Cells
	require.NoError(c.t, json.Unmarshal([]byte(object), &cells))
	row, err := c.d.ParseCells(cells)
	require.NoError(c.t, err)
	return table.Op{Verb: map[string]table.Verb{"insert": table.Upsert, "update": table.Update, "delete": table.Delete}[verb], Row: row}
}

func (c *client) batchOf(ops ...string) (batch table.Batch) {
	for _, op := range ops {
		batch = batch.Append(c.opOf(op))
	}
	return batch
}

func (c *client) writing(id string, ops ...string) *wire.Write {
	return &wire.Write{ID: id, Meta: "null", Edits: []wire.CollectionOps{{Target: wire.TargetOf(c.d), Ops: c.batchOf(ops...)}}}
}

// shown lists the rows as the page gets them, where a last 1 marks one that is pending.
func (c *client) shown() string {
	var rows []string
	reply := c.must(&wire.Read{Target: wire.TargetOf(c.d), Queries: []string{"{}"}})
	require.NoError(c.t, reply.Answers[0].Rows.Each(len(c.d.Columns), func(op table.Op) error {
		rows = append(rows, string(c.d.AppendCells(nil, op.Shown())))
		return nil
	}))
	return strings.Join(rows, " ")
}

func (c *client) outbox() []outbox.Entry {
	entries, err := writes.Entries(c.store.db, "order by n")
	require.NoError(c.t, err)
	return entries
}

func (c *client) fates() (states []string) {
	for _, e := range c.outbox() {
		states = append(states, e.ID+" "+string(e.State))
	}
	return states
}

func declared(t *testing.T, key []string, columns ...string) *client {
	spec := table.Spec{Name: "things", Key: key, Shape: "all"}
	for _, column := range columns {
		name, kind, _ := strings.Cut(column, " ")
		spec.Columns = append(spec.Columns, table.ColumnSpec{Name: name, Type: kind})
	}
	c := connect(t, memoryDisk(), DefaultLimits)
	c.declare(spec)
	c.commit(wire.Changes{Cursor: "here", Whole: true})
	return c
}

func TestAWriteAndItsEchoMeetAtAnyKey(t *testing.T) {
	marked := regexp.MustCompile(`100\d(,1)?`)
	for name, k := range map[string]struct {
		a, b string
		// The server spells the key its own way. other is a key that is near, but another.
		mine, servers, other string
	}{
		"two columns":  {"text", "int4", `"a":"x","b":1`, `"a":"x","b":1`, `"a":"x","b":2`},
		"numeric":      {"numeric", "int8", `"a":"10.5","b":"1"`, `"a":"10.50","b":"1"`, `"a":"10.05","b":"1"`},
		"padded text":  {"int4", "bpchar", `"a":1,"b":"k"`, `"a":1,"b":"k  "`, `"a":1,"b":" k"`},
		"interval":     {"interval", "bool", `"a":"PT24H","b":true`, `"a":"P1D","b":true`, `"a":"P1D","b":false`},
		"signed zero":  {"float8", "bytea", `"a":-0,"b":"\\x00"`, `"a":0,"b":"\\x00"`, `"a":0,"b":"\\x0000"`},
		"digits, case": {"text", "text", `"a":"1","b":"k"`, `"a":"1","b":"k"`, `"a":"01","b":"K"`},
	} {
		t.Run(name, func(t *testing.T) {
			c := declared(t, []string{"b", "a"}, "a "+k.a, "b "+k.b, "v int4")
			values := func() []string { return slices.Sorted(slices.Values(marked.FindAllString(c.shown(), -1))) }
			c.must(c.writing("w", `insert {`+k.mine+`,"v":1001}`))
			assert.Equal(t, fault.DuplicateKey, c.ask(c.writing("again", `insert {`+k.servers+`,"v":1009}`)).Error.Code)
			c.commit(wire.Changes{Ops: c.batchOf(`insert {`+k.servers+`,"v":1002}`, `insert {`+k.other+`,"v":1003}`), Txids: []string{"7"}})
			assert.Equal(t, []string{"1001,1", "1003"}, values())
			c.must(&wire.RecordOutcome{ID: "w", Outcome: wire.Accepted, Txid: "7"})
			assert.Equal(t, []string{"1002", "1003"}, values())
			assert.Empty(t, c.outbox())
			assert.Empty(t, c.sql(0, "select slot from tabstep_aside_things union all select n from tabstep_ops"))
		})
	}
}

func TestWhichWritesFailWithAnother(t *testing.T) {
	const insert, update, remove = `insert {"id":%d,"v":1}`, `update {"id":%d,"v":2}`, `delete {"id":%d}`
	op := fmt.Sprintf
	for name, want := range map[string]struct {
		writes [][]string
		failed string
		shown  string
	}{
		"an update takes none":      {[][]string{{op(update, 1)}, {op(update, 1)}}, "0", "[1,2,1]"},
		"a delete takes none":       {[][]string{{op(remove, 1)}, {op(insert, 1)}}, "0", "[1,1,1]"},
		"an insert takes its row's": {[][]string{{op(insert, 2)}, {op(insert, 3)}, {op(update, 2)}, {op(remove, 2)}}, "023", "[1,0] [3,1,1]"},
		"through another insert":    {[][]string{{op(insert, 2)}, {op(update, 2), op(insert, 3)}, {op(update, 3)}}, "012", "[1,0]"},
		"not through an update":     {[][]string{{op(insert, 2)}, {op(update, 2), op(update, 1)}, {op(remove, 1)}}, "01", ""},
		"by two ways, once":         {[][]string{{op(insert, 2)}, {op(update, 2), op(insert, 3)}, {op(update, 2), op(update, 3)}}, "012", "[1,0]"},
	} {
		for fate, state := range map[wire.WriteOutcome]outbox.State{wire.Rejected: outbox.Rejected, wire.Discarded: outbox.Dismissed} {
			t.Run(name+"/"+string(state), func(t *testing.T) {
				c := declared(t, []string{"id"}, "id int4", "v int4")
				c.commit(wire.Changes{Ops: c.batchOf(`insert {"id":1,"v":0}`)})
				for i, ops := range want.writes {
					c.must(c.writing(fmt.Sprint(i), ops...))
				}
				c.must(&wire.RecordOutcome{ID: "0", Outcome: fate, Error: fault.Error{Code: fault.WriteRejected, Message: "no"}})
				entries, failed := c.outbox(), "0"
				assert.Equal(t, state, entries[0].State)
				for _, e := range entries[1:] {
					if e.State == outbox.Rejected {
						failed += e.ID
						assert.Contains(t, e.Error.Message, "the write 0 was to insert")
					}
				}
				assert.Equal(t, want.failed, failed)
				assert.Equal(t, want.shown, c.shown())
				assert.Equal(t, wire.OutboxCounts{Pending: len(entries) - len(failed)}, c.notices[len(c.notices)-1].Counts)
			})
		}
	}
}

func TestOnlyTheLatestDismissedWritesAreKept(t *testing.T) {
	c := declared(t, []string{"id"}, "id int4")
	c.must(c.writing("rejected", `delete {"id":1}`))
	c.must(&wire.RecordOutcome{ID: "rejected", Outcome: wire.Rejected})
	c.must(c.writing("pending", `delete {"id":1}`))
	for i := range writes.KeptDismissed + 2 {
		c.must(c.writing(fmt.Sprint(i), `insert {"id":2}`))
		c.must(&wire.RecordOutcome{ID: fmt.Sprint(i), Outcome: wire.Discarded})
	}
	fates := c.fates()
	require.Len(t, fates, 2+writes.KeptDismissed)
	assert.Equal(t, []string{"rejected rejected", "pending pending", "2 dismissed"}, fates[:3])
	assert.Equal(t, "[]", c.outbox()[2].Content, "a dismissed write keeps none of its values")
}

func TestNothingIsConfirmedWhileRowsAreObsolete(t *testing.T) {
	c := declared(t, []string{"id"}, "id int4", "v int4")
	c.commit(wire.Changes{Ops: c.batchOf(`insert {"id":1,"v":0}`)})
	c.must(c.writing("late", `update {"id":1,"v":1}`))
	c.must(c.writing("early", `update {"id":1,"v":2}`))
	c.must(&wire.RecordOutcome{ID: "late", Outcome: wire.Accepted, Txid: "7"})
	c.must(&wire.Reset{Target: c.state.Target})
	c.commit(wire.Changes{Txids: []string{"7", "8"}})
	c.must(&wire.RecordOutcome{ID: "early", Outcome: wire.Accepted, Txid: "8"})
	assert.Equal(t, []string{"late accepted", "early accepted"}, c.fates())
	assert.Equal(t, "[1,2,1]", c.shown())

	c.commit(wire.Changes{Ops: c.batchOf(`insert {"id":1,"v":2}`), Whole: true})
	assert.Empty(t, c.fates())
	assert.Equal(t, "[1,2]", c.shown())
}

func TestUnsentWritesAcrossAChangedDeclaration(t *testing.T) {
	add := func(kind string) func(*table.Spec) {
		return func(s *table.Spec) { s.Columns = append(s.Columns, table.ColumnSpec{Name: "w", Type: kind}) }
	}
	for name, want := range map[string]struct {
		edit  func(*table.Spec)
		shown string
	}{
		"another shape":       {func(s *table.Spec) { s.Shape = "mine" }, `[1,"c",1]`},
		"an optional column":  {add("int4?"), `[1,"c",null,1]`},
		"a required column":   {add("int4"), ``},
		"one column fewer":    {func(s *table.Spec) { s.Columns = s.Columns[:1] }, `[1,1]`},
		"a type that fits":    {func(s *table.Spec) { s.Columns[1].Type = "varchar" }, `[1,"c",1]`},
		"one that does not":   {func(s *table.Spec) { s.Columns[1].Type = "uuid" }, ``},
		"a key of other type": {func(s *table.Spec) { s.Columns[0].Type = "uuid" }, ``},
		"no source":           {func(s *table.Spec) { s.Local, s.Shape = true, "" }, `[1,"c"]`},
	} {
		t.Run(name, func(t *testing.T) {
			c := declared(t, []string{"id"}, "id int4", "v text")
			c.must(c.writing("first", `insert {"id":1,"v":"a"}`, `insert {"id":2,"v":"b"}`))
			c.must(c.writing("second", `update {"id":1,"v":"c"}`, `delete {"id":2}`))
			before, spec := c.outbox(), c.d.Spec
			spec.Columns = slices.Clone(spec.Columns)
			want.edit(&spec)
			c.declare(spec)
			assert.Equal(t, want.shown, c.shown())
			assert.Equal(t, before, c.outbox(), "they are uploaded as they were made")

			c.must(&wire.RecordOutcome{ID: "first", Outcome: wire.Accepted, Txid: "7"})
			c.must(&wire.RecordOutcome{ID: "second", Outcome: wire.Accepted, Txid: "8"})
			if !spec.Local {
				c.commit(wire.Changes{Txids: []string{"8"}, Whole: true})
				assert.Empty(t, c.shown())
			}
			assert.Empty(t, c.outbox())
		})
	}
}

func TestTheUploadBodyOfEveryType(t *testing.T) {
	values := map[string][2]string{
		"bool": {`true`, `true`}, "int2": {`-12`, `-12`}, "int4": {`7`, `7`}, "int8": {`"9007199254740993"`, `"9007199254740993"`},
		"float4": {`0.1`, `0.1`}, "float8": {`"NaN"`, `"NaN"`}, "numeric": {`"10.50"`, `"10.50"`},
		"text": {`"a\"b"`, `"a\"b"`}, "varchar": {`"é"`, `"é"`}, "bpchar": {`"a  "`, `"a  "`},
		"uuid": {`"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`, `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`},
		"json": {`"{\"a\":[1]}"`, `{"a":[1]}`}, "jsonb": {`"\"s\""`, `"s"`}, "bytea": {`"\\x0aff"`, `"\\x0aff"`},
		"date": {`"-000043-03-15"`, `"0044-03-15 BC"`}, "timestamp": {`"2026-03-04T05:06:07.250000"`, `"2026-03-04T05:06:07.250000"`},
		"timestamptz": {`"+010000-01-01T00:00:00.000000Z"`, `"10000-01-01T00:00:00.000000Z"`},
		"time":        {`"05:06:07.25"`, `"05:06:07.25"`}, "timetz": {`"05:06:07+02"`, `"05:06:07+02"`}, "interval": {`"P1DT2H"`, `"P1DT2H"`},
	}
	for _, kind := range tabletest.Types {
		t.Run(kind, func(t *testing.T) {
			cell, sent := values[kind][0], values[kind][1]
			c := declared(t, []string{"id"}, "id int8", "one "+kind+"?", "many "+kind+"[]")
			c.must(c.writing("w", `insert {"id":"1","one":`+cell+`,"many":[`+cell+`,null]}`, `update {"id":"1","one":null}`, `delete {"id":"1"}`))
			assert.JSONEq(t, `{"v":1,"id":"w","meta":null,"ops":[
				{"collection":"things","op":"insert","key":{"id":"1"},"values":{"id":"1","one":`+sent+`,"many":[`+sent+`,null]}},
				{"collection":"things","op":"update","key":{"id":"1"},"values":{"one":null}},
				{"collection":"things","op":"delete","key":{"id":"1"},"values":{}}]}`, c.outbox()[0].Body())
		})
	}
}
