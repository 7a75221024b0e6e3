package electric

import (
	"cmp"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// compiler is a source whose columns are named after their types, but for "odd".
func compiler(t *testing.T) *Source {
	spec := table.Spec{Name: "all", Key: []string{"int4"}, Columns: []table.ColumnSpec{{Name: "odd", Type: "text"}, {Name: "mood", Type: "text"}}}
	for _, name := range []string{"int4", "text", "text[]", "bytea", "date", "timestamptz"} {
		spec.Columns = append(spec.Columns, table.ColumnSpec{Name: name, Type: name})
	}
	d, err := table.Declare(spec)
	require.NoError(t, err)
	s := &Source{run: source.NewRun(source.Env{Declaration: d}, "run", wire.State{}), columns: map[string]serverColumn{}}
	for _, c := range d.Columns {
		name := cmp.Or(map[string]string{"odd": `a" OR "b`}[c.Name], c.Name)
		s.names, s.columns[name] = append(s.names, name), serverColumn{Type: c.Type.Name}
	}
	s.columns["mood"] = serverColumn{Type: "mood"}
	return s
}

func TestCompile(t *testing.T) {
	leaf := func(column, op, values string) string {
		return `{"column":"` + column + `","op":"` + op + `","values":[` + values + `]}`
	}
	for _, c := range []struct {
		filter, where string
		params        []string
		widened       bool
	}{
		{filter: `{"op":"and"}`, where: `true = true`},
		{filter: leaf("odd", "eq", `"'; drop table x"`), where: `"a"" OR ""b" = $1`, params: []string{`'; drop table x`}},
		{filter: leaf("text", "ne", `""`), where: `NOT ("text" = $1)`, params: []string{""}},
		{filter: leaf("text", "in", `"a,\"b\\",null,"NULL"`), where: `"text" = ANY($1)`, params: []string{`{"NULL","a,\"b\\"}`}},
		{filter: leaf("int4", "in", ``), where: `true = false`},
		{filter: leaf("int4", "notIn", ``), where: `NOT (true = false)`},
		{filter: leaf("int4", "notIn", `1,null`), where: `true = false`},
		{filter: leaf("text", "contains", `"5%_\\"`), where: `"text" LIKE $1`, params: []string{`%5\%\_\\%`}},
		{filter: leaf("text[]", "contains", `[["a",null]]`), where: `"text[]" @> $1`, params: []string{`{{"a",NULL}}`}},
		{filter: leaf("text[]", "in", `["a"],[]`), where: `("text[]" = $1 OR "text[]" = $2)`, params: []string{`{}`, `{"a"}`}},
		{filter: leaf("mood", "ilike", `"s%"`), where: `"mood"::text ILIKE $1`, params: []string{"s%"}},
		{filter: leaf("date", "lt", `"-000043-03-15"`), where: `"date" < $1`, params: []string{"0044-03-15 BC"}},
		{filter: leaf("date", "gt", `"-infinity"`), where: `"date" > $1`, params: []string{"-infinity"}},
		{filter: leaf("timestamptz", "gte", `"+012345-01-02T03:04:05Z"`), where: `"timestamptz" >= $1`, params: []string{"12345-01-02T03:04:05.000000Z"}},
		{filter: `{"op":"not","args":[{"op":"or","args":[` + leaf("bytea", "eq", `"\\x00"`) + `,` + leaf("int4", "null", ``) + `]}]}`, where: `(true = true AND NOT ("int4" IS NULL))`, widened: true},
		{filter: leaf("text", "ne", `"\u0000"`), where: `true = true`, widened: true},
	} {
		s := compiler(t)
		q, err := query.Decode(s.run.Declaration, `{"where":`+c.filter+`,"orderBy":[{"column":"date","descending":true}],"limit":5}`)
		require.NoError(t, err)
		want := compiled{Where: c.where, Params: map[string]string{}, OrderBy: `"date" DESC, "int4" ASC`, Limit: 5}
		for _, param := range c.params {
			want.param(param)
		}
		// The rows that a wider filter lets in would take the places of those that are wanted.
		if c.widened {
			want.OrderBy, want.Limit = "", 0
		}
		wantJSON, _ := json.Marshal(want)
		got, _ := json.Marshal(s.compile(q))
		assert.JSONEq(t, string(wantJSON), string(got), c.filter)
	}
}

func FuzzSubset(f *testing.F) {
	f.Add(`{"metadata":{"xmin":"880","xmax":"884","xip_list":["882"],"database_lsn":"9344"},"data":[` + changes("+1 +2") + `]}`)
	f.Add(`{"data":[` + changes("~1 -2") + `]}`)
	f.Fuzz(func(t *testing.T, body string) {
		found, _, err := resumed(t).source.readSubset(body, query.Everything)
		if err != nil {
			return
		}
		require.True(t, json.Valid([]byte(body)))
		ops, err := found.ops.Ops(len(todos.Columns))
		require.NoError(t, err)
		require.Len(t, ops, found.count)
		for _, op := range ops {
			require.NoError(t, todos.Check(op))
		}
	})
}
