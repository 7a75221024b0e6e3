package store

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/table/tabletest"
	"github.com/tabstep/tabstep/internal/wire"
)

// A sqlTab is a client that runs SQL as a rerun query does: it plans, and then runs.
type sqlTab struct {
	*client
	targets []wire.Target
}

// tableOf reads columns written as "id int4, name text". The first is the key.
func tableOf(name, columns string) table.Spec {
	spec := table.Spec{Name: name}
	for column := range strings.SplitSeq(columns, ", ") {
		name, typ, _ := strings.Cut(column, " ")
		spec.Columns = append(spec.Columns, table.ColumnSpec{Name: name, Type: typ})
	}
	spec.Key = []string{spec.Columns[0].Name}
	return spec
}

// rowOf parses a row's values, given in Postgres's text and in the order of the spec.
func (c *client) rowOf(texts ...string) table.Row {
	row := make(table.Row, len(c.d.Columns))
	for i, text := range texts {
		at, err := c.d.Column(c.d.Spec.Columns[i].Name)
		row[at] = table.NullValue
		if err == nil && text != "NULL" {
			row[at], err = c.d.Parse(at, text)
		}
		require.NoError(c.t, err)
	}
	return row
}

func (c *sqlTab) load(spec table.Spec, rows ...[]string) {
	c.declare(spec)
	c.targets = append(c.targets, wire.TargetOf(c.d))
	var ops table.Batch
	for _, texts := range rows {
		ops = append(ops, upserts(c.rowOf(texts...))...)
	}
	c.commit(wire.Changes{Ops: ops, Loaded: true, Whole: true})
}

// trackerOn has people and tasks, and secrets, which only another tab declares.
func trackerOn(t tester, d *disk.Disk) *sqlTab {
	c := &sqlTab{client: connect(t, d, DefaultLimits)}
	c.load(tableOf("secrets", "id int4, word text"), []string{"1", "hush"})
	c.targets = nil
	c.load(tableOf("People", "person int4, name text"), []string{"1", "Ada"}, []string{"2", "Bo"}, []string{"3", "Cy"})
	tasks := tableOf("tasks", "id int4, person int4?, title text, labels text[], extra jsonb")
	tasks.Search, tasks.Indexes = []string{"title"}, [][]string{{"person"}}
	c.load(tasks,
		[]string{"1", "1", "plan", "{a,b}", `{"size": 3, "of": {"x": 1}}`},
		[]string{"2", "1", "build", "{b}", `{"size": 5}`},
		[]string{"3", "2", "ship", "{}", `{}`},
		[]string{"4", "NULL", "rest", "{}", `null`})
	return c
}

func (c *sqlTab) try(text string, args ...wire.Argument) (wire.Result, fault.Error) {
	reply := c.ask(&wire.SQL{Targets: c.targets, Text: text, Args: args, Plan: true})
	if reply.Error.Code == "" {
		run := &wire.SQL{Text: text, Args: args}
		for _, target := range c.targets {
			if strings.Contains(" "+strings.Join(reply.Result.Reads, " ")+" ", " "+target.Collection+" ") {
				run.Targets = append(run.Targets, target)
			}
		}
		reply = c.ask(run)
	}
	return reply.Result, reply.Error
}

func (c *sqlTab) answers(text string, args ...wire.Argument) string {
	result, failure := c.try(text, args...)
	require.NoError(c.t, failure.Err(), text)
	return strings.Join(result.Rows, " ")
}

func argumentOf(typ, cell string) wire.Argument {
	return wire.Argument{Type: typ, Cell: json.RawMessage(cell)}
}

func TestSQLAnswersAndNamesWhatItReads(t *testing.T) {
	for _, c := range []struct{ text, want, reads string }{
		{"select 1 + 1", "[2]", ""},
		{"values (1, 'a'), (2, null); -- done", `[1,"a"] [2,null]`, ""},
		{"select count(*) from tasks", "[4]", "tasks"},
		{"select count(*) from TASKS, people", "[12]", "tasks People"},
		{`select count(*) from main."pEOPLE"`, "[3]", "People"},
		{"select title, name from tasks t left join people p on p.person = t.person where id > 2", `["ship","Bo"] ["rest",null]`, "tasks People"},
		{"select count(title) from tasks join people using (person)", "[3]", "tasks People"},
		{"select count(*) from tasks natural join people", "[3]", "tasks People"},
		{"select name from people join tasks using (person) order by 1", `["Ada"] ["Ada"] ["Bo"]`, "tasks People"},
		{"select name from people p where not exists (select 1 from tasks where person = p.person)", `["Cy"]`, "tasks People"},
		{"select (select count(*) from people) n", "[3]", "People"},
		{"select person, count(*), avg(id), group_concat(title, '+' order by title) from tasks group by 1 having count(*) > 1", `[1,2,1.5,"build+plan"]`, "tasks"},
		{"with mine as (select * from tasks where person = 1) select count(*) from mine", "[2]", "tasks"},
		{"with one as materialized (select 1) select count(*) from one", "[1]", ""},
		{"with recursive n(i) as (select min(id) from tasks union all select i * 2 from n where i < 5) select i from n", "[1] [2] [4] [8]", "tasks"},
		{"select id, row_number() over (partition by person order by id desc) n, sum(id) over (order by id) s from tasks order by id", "[1,2,1] [2,1,3] [3,1,6] [4,1,10]", "tasks"},
		{"select sum(extra ->> 'size') from tasks", "[8]", "tasks"},
		{"select json_group_object(name, person) from people", `["{\"Ada\":1,\"Bo\":2,\"Cy\":3}"]`, "People"},
		{"select value, count(*) from tasks, json_each(labels) group by 1", `["a",1] ["b",2]`, "tasks"},
		{"select fullkey from tasks, json_tree(extra) where tasks.id = 1 and atom", `["$.size"] ["$.of.x"]`, "tasks"},
		{"select count(*) from jsonb_each('[1,2]'), jsonb_tree('[1]')", "[4]", ""},
		{"select id from tasks where title like 'PL%' or title glob 's*'", "[1] [3]", "tasks"},
	} {
		t.Run(c.text, func(t *testing.T) {
			// A new store, since a table-valued function is set up by its first use.
			tab := trackerOn(t, memoryDisk())
			assert.Equal(t, c.want, tab.answers(c.text))
			result, _ := tab.try(c.text)
			assert.ElementsMatch(t, strings.Fields(c.reads), result.Reads)
			assert.True(t, result.Whole)
		})
	}
}

func TestSQLShowsItsPlan(t *testing.T) {
	assert.Contains(t, trackerOn(t, memoryDisk()).answers("-- why?\nexplain query plan select title from tasks where person = 1"), "USING INDEX")
}

func TestSQLOverPartOfACollectionIsNotWhole(t *testing.T) {
	tab := trackerOn(t, memoryDisk())
	tab.must(&wire.Reset{Target: wire.TargetOf(tab.d)})
	for text, whole := range map[string]bool{"select 1 from people": true, "select 1 from people natural join tasks": false} {
		result, failure := tab.try(text)
		require.NoError(t, failure.Err())
		assert.Equal(t, whole, result.Whole, text)
	}
}

func TestSQLOfAnOutdatedTabIsRefused(t *testing.T) {
	tab := trackerOn(t, memoryDisk())
	tab.declare(tableOf("tasks", "id text"))
	_, failure := tab.try("select id from tasks")
	assert.Equal(t, fault.Outdated, failure.Code)
	assert.Equal(t, "[3]", tab.answers("select count(*) from people"))
}

func TestSQLBindsValues(t *testing.T) {
	tab := trackerOn(t, memoryDisk())
	for _, c := range []struct{ typ, cell, want string }{
		{"text", `null`, `["null",null]`},
		{"text", `""`, `["text",""]`},
		{"text", `"'; drop table tasks; --\u0000é"`, `["text","'; drop table tasks; --\u0000é"]`},
		{"bool", `"true"`, `["integer",1]`},
		{"int8", `"-9007199254740991"`, `["integer",-9007199254740991]`},
		{"int8", `"9007199254740992"`, `["integer",{"type":"int8","cell":"9007199254740992"}]`},
		{"float8", `"0.1"`, `["real",0.1]`},
		{"float8", `"-0"`, `["real",{"type":"float8","cell":-0}]`},
		{"float8", `"-Infinity"`, `["real",{"type":"float8","cell":"-Infinity"}]`},
		{"timestamptz", `"2026-03-04T05:06:07.250Z"`, `["text","2026-03-04T05:06:07.250000Z"]`},
		{"bytea", `"\\x"`, `["blob",{"type":"bytea","cell":"\\x"}]`},
		{"bytea", `"\\x00ff"`, `["blob",{"type":"bytea","cell":"\\x00ff"}]`},
		{"json", `"[1,{}]"`, `["text","[1,{}]"]`},
	} {
		assert.Equal(t, c.want, tab.answers("select typeof(v), v from (select ? v)", argumentOf(c.typ, c.cell)))
	}
	assert.Equal(t, `["plan"] ["ship"]`, tab.answers("select title from tasks where id in (select value from json_each(?)) and title like ? limit ?",
		argumentOf("json", `"[1,2,3]"`), argumentOf("text", `"%p%"`), argumentOf("int8", `"5"`)))
	_, failure := tab.try("select ?", argumentOf("int8", `"x"`))
	assert.Equal(t, fault.InvalidValue, failure.Code)
}

func TestSQLNamesMistakes(t *testing.T) {
	tab := trackerOn(t, memoryDisk())
	for text, want := range map[string]string{
		"selec 1":                            `SQLite says: near "selec": syntax error`,
		"select nope from tasks":             "SQLite says: no such column: nope",
		"select 1 from nope":                 "SQLite says: no such table: nope",
		"select json('{')":                   "SQLite says: malformed JSON",
		"select 1 limit 'x'":                 "SQLite says: datatype mismatch",
		"select ?":                           "has 1 places for values, and was given 0",
		"select 1\x00":                       "cannot have a NUL",
		"select * from tasks, people":        `two columns named "person"`,
		"select pending('people', 1)":        "a collection that the statement reads",
		"select pending('tasks') from tasks": "each column of a row's key",
		"select pending()":                   "each column of a row's key",
	} {
		_, failure := tab.try(text)
		assert.Equal(t, fault.InvalidQuery, failure.Code, text)
		assert.Contains(t, failure.Message, want)
	}
}

func TestAResultColumnKeepsItsType(t *testing.T) {
	for _, name := range tabletest.Types {
		for typ, data := range map[string][]tabletest.Datum{name: tabletest.Scalars(name), name + "[]": tabletest.Arrays(name)} {
			var rows [][]string
			var want []string
			for _, datum := range append(data, tabletest.Null) {
				if datum.Text != "NULL" || datum.IsNull() {
					rows, want = append(rows, []string{fmt.Sprint(len(rows)), datum.Text}), append(want, "["+datum.Cell+"]")
				}
			}
			tab := &sqlTab{client: connect(t, memoryDisk(), DefaultLimits)}
			tab.load(tableOf("t", "id int4, v "+typ+"?"), rows...)
			for _, text := range []string{
				"select V as renamed from T order by id",
				"select w from (select id, v w from t limit 1000) order by id",
				"with c as materialized (select * from t) select v from c order by id",
				"select (select v from t where id = o.id) from t o order by id",
				"select v from (select v, row_number() over (order by id) n from t) order by n",
				"select v from t union all select 1 where 0",
			} {
				result, failure := tab.try(text)
				require.NoError(t, failure.Err(), text)
				assert.Equal(t, typ, result.Columns[0].Type, text)
				assert.Equal(t, want, result.Rows, "%s: %s", typ, text)
			}
		}
	}
}

func TestAForeignValueInATypedColumnSaysItsOwnType(t *testing.T) {
	for _, c := range []struct{ typ, value, want string }{
		{"bool", "2", `{"type":"int4","cell":2}`},
		{"int2", "1 << 60", `{"type":"int8","cell":"1152921504606846976"}`},
		{"int8", "'x'", `{"type":"text","cell":"x"}`},
		{"float4", "0.123456789012", `{"type":"float8","cell":0.123456789012}`},
		{"jsonb", "'{'", `{"type":"text","cell":"{"}`},
		{"text[]", `'"],['`, `{"type":"text","cell":"\"],["}`},
		{"int4[]", "'null'", `{"type":"text","cell":"null"}`},
		{"bytea", "''", `{"type":"text","cell":""}`},
		{"text", "x'01'", `{"type":"bytea","cell":"\\x01"}`},
	} {
		tab := &sqlTab{client: connect(t, memoryDisk(), DefaultLimits)}
		tab.load(tableOf("t", "id int4, v "+c.typ))
		assert.Equal(t, "["+c.want+"]", tab.answers("select v from t union all select "+c.value), c.typ)
	}
}

func TestAnyTextCanMeetAColumnOfAnyType(t *testing.T) {
	tab := &sqlTab{client: connect(t, memoryDisk(), DefaultLimits)}
	var texts []string
	for _, name := range tabletest.Types {
		for typ, data := range map[string][]tabletest.Datum{name: tabletest.Scalars(name), name + "[]": tabletest.Arrays(name)} {
			last := data[len(data)-1]
			tab.load(tableOf(typ, "id int4, v "+typ), []string{"1", last.Text})
		}
		for _, datum := range tabletest.Arrays(name) {
			texts = append(texts, datum.Cell, strings.Trim(datum.Cell, `["]`))
		}
	}
	meet := func(t require.TestingT, typ, text string) {
		cell, _ := json.Marshal(text)
		result, failure := tab.try(`select v from "`+typ+`" where v < ?1 or v >= ?1 union select ?1 order by 1`, argumentOf("text", string(cell)))
		require.NoError(t, failure.Err())
		require.NotEmpty(t, result.Rows)
		for _, row := range result.Rows {
			require.True(t, json.Valid([]byte(row)), row)
		}
	}
	for _, typ := range []string{"int4[]", "jsonb", "jsonb[]"} {
		meet(t, typ, strings.Repeat("[", 8<<20))
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom(texts).Draw(t, "text")
		at := rapid.IntRange(0, len(text)).Draw(t, "at")
		text = text[:at] + rapid.StringMatching(`[-\[\]",\\.:+PT0-9é]{0,4}`).Draw(t, "noise") + text[rapid.IntRange(at, len(text)).Draw(t, "on"):]
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(tabletest.Types), 3, 3).Draw(t, "types") {
			meet(t, name, text)
			meet(t, name+"[]", text)
		}
	})
}

func (c *client) writeOps(id string, ops ...table.Op) {
	var batch table.Batch
	for _, op := range ops {
		batch = batch.Append(op)
	}
	c.must(&wire.Write{ID: id, Meta: "null", Edits: []wire.CollectionOps{{Target: wire.TargetOf(c.d), Ops: batch}}})
}

func TestSQLSeesUnsettledWrites(t *testing.T) {
	tab := trackerOn(t, memoryDisk())
	seats := tableOf("seats", "row text, n numeric, who text")
	seats.Key = []string{"row", "n"}
	tab.load(seats, []string{"a", "1", "Ada"}, []string{"a", "2", "Bo"}, []string{"b", "1", "Cy"})
	const text = "select who, pending('SEATS', row, n), pending('people', person) from seats left join people on name = who order by who"
	const settled = `["Ada",0,0] ["Bo",0,0] ["Cy",0,0]`
	assert.Equal(t, settled, tab.answers(text))

	tab.writeOps("w",
		table.Op{Verb: table.Update, Row: tab.rowOf("a", "2.0", "Di")},
		table.Op{Verb: table.Delete, Row: tab.rowOf("b", "1")},
		table.Op{Verb: table.Upsert, Row: tab.rowOf("c", "1", "Ed")})
	assert.Equal(t, `["Ada",0,0] ["Di",1,0] ["Ed",1,0]`, tab.answers(text))
	tab.must(&wire.RecordOutcome{ID: "w", Outcome: wire.Discarded})
	assert.Equal(t, settled, tab.answers(text))
}
