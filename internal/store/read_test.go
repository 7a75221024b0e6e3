package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/store/reads"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func TestSQLitesFunctionsWorkOnStoredValues(t *testing.T) {
	for _, c := range []struct{ typ, text, expression, want string }{
		{"timestamptz", "2026-03-04 05:06:07.25+00", "datetime(v, '+1 day', 'subsec')", "2026-03-05 05:06:07.250"},
		{"timestamptz", "1970-01-01 02:00:01+02", "unixepoch(v)", "1"},
		{"timestamp", "2026-03-04 05:06:07", "strftime('%Y %H', v)", "2026 05"},
		{"date", "2024-02-29", "date(v, '+1 day')", "2024-03-01"},
		{"time", "05:06:07.25", "time(v, '+1 hour')", "06:06:07"},
		{"text[]", `{"a,b",NULL,"say \"hi\""}`, "(select group_concat(value, '|') from json_each(v))", `a,b|say "hi"`},
		{"int4[]", "{{1,2},{3,4}}", "(v ->> '$[1][0]') + json_array_length(v)", "5"},
		{"jsonb", `{"a": [1, 2]}`, "v ->> '$.a[1]'", "2"},
		{"numeric", "10.50", "v > '9' and v = '10.5'", "1"},
	} {
		tab := connect(t, memoryDisk(), DefaultLimits)
		tab.declare(table.Spec{Name: "t", Key: []string{"id"}, Columns: []table.ColumnSpec{{Name: "id", Type: "int4"}, {Name: "v", Type: c.typ}}})
		v, err := tab.d.Parse(1, c.text)
		require.NoError(t, err)
		tab.commit(wire.Changes{Ops: upserts(table.Row{table.IntValue(1), v})})
		assert.Equal(t, []string{c.want}, tab.sql(0, "select "+c.expression+" from t"), c.expression)
	}
}

// The work is counted in steps of SQLite's virtual machine, which no clock affects.
func TestAnIndexServesTheNewestRowsWithoutVisitingTheRest(t *testing.T) {
	const count = 4000
	for _, typ := range []string{"timestamptz", "timestamptz?"} {
		for _, descending := range []bool{true, false} {
			c := connect(t, memoryDisk(), DefaultLimits)
			c.declare(table.Spec{Name: "issues", Key: []string{"id"}, Indexes: [][]string{{"status", "updated_at"}}, Columns: []table.ColumnSpec{
				{Name: "id", Type: "text"}, {Name: "status", Type: "text"}, {Name: "updated_at", Type: typ},
			}})
			var rows []table.Row
			for i := range count {
				at, err := c.d.Parse(2, fmt.Sprintf("%04d-01-01", 1000+i*7%count))
				require.NoError(t, err)
				rows = append(rows, table.Row{table.TextValue(fmt.Sprint(i)), table.TextValue("open"), at})
			}
			c.commit(wire.Changes{Ops: upserts(rows...)})

			sql := reads.Compile(c.d, c.query(fmt.Sprintf(
				`{"where":{"op":"eq","column":"status","values":["open"]},"orderBy":[{"column":"updated_at","descending":%t}],"limit":50}`, descending)))
			stmt, _, err := c.store.db.Raw.Prepare(sql.SQL())
			require.NoError(t, err)
			found := 0
			require.NoError(t, sqlite.Step(stmt, sql.Args, func(table.Row) error { found++; return nil }))
			assert.Equal(t, 50, found)
			assert.Less(t, stmt.Status(sqlite3.STMTSTATUS_VM_STEP, false), count, "%s: %s", typ, sql.SQL())
			require.NoError(t, stmt.Close())
		}
	}
}

// The page allows 10,000 values in a filter, and SQLite an expression 1,000 deep.
func TestLongFiltersFitSQLitesLimits(t *testing.T) {
	c := withOneNote(t, memoryDisk())
	repeat := func(count int, format string) string {
		parts := make([]string, count)
		for i := range parts {
			parts[i] = fmt.Sprintf(format, i+1)
		}
		return strings.Join(parts, ",")
	}
	for name, where := range map[string]string{
		"list": `{"op":"in","column":"id","values":[` + repeat(10_000, "%d") + `]}`,
		"or":   `{"op":"or","args":[` + repeat(1500, `{"op":"eq","column":"id","values":[%d]}`) + `]}`,
		"and":  `{"op":"and","args":[` + repeat(1500, `{"op":"lte","column":"id","values":[%d]}`) + `]}`,
	} {
		t.Run(name, func(t *testing.T) {
			c.t = t
			assert.Equal(t, []table.Row{note(1, "one")}, c.rows(`{"where":`+where+`}`))
		})
	}
}
