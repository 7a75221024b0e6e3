package query_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
)

var notes, _ = table.Declare(table.Spec{Name: "notes", Key: []string{"id"}, Columns: []table.ColumnSpec{
	{Name: "id", Type: "int4"}, {Name: "title", Type: "text"}, {Name: "code", Type: "text", Collation: "C"},
	{Name: "meta", Type: "jsonb?"}, {Name: "tags", Type: "text[]"},
}})

func TestWrongQueriesAreRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		`{"orderBy":[{"column":"nope"}]}`:                                `unknown-column: notes has no column "nope"`,
		`{"orderBy":[{"column":"meta"}]}`:                                `invalid-query: notes.meta is jsonb`,
		`{"where":{"op":"not","args":[{"op":"null","column":"nope"}]}}`:  `unknown-column`,
		`{"where":{"op":"eq","column":"meta","values":["1"]}}`:           `invalid-query: notes.meta is jsonb`,
		`{"where":{"op":"eq","column":"id","values":["x"]}}`:             `invalid-value: notes.id is declared as int4`,
		`{"where":{"op":"eq","column":"id"}}`:                            `invalid-query: notes.id cannot be filtered by "eq"`,
		`{"where":{"op":"gt","column":"id","values":[null]}}`:            `invalid-query: notes.id cannot be filtered by "gt"`,
		`{"where":{"op":"near","column":"id","values":[1]}}`:             `invalid-query: notes.id cannot be filtered by "near"`,
		`{"where":{"op":"contains","column":"id","values":[1]}}`:         `invalid-query: notes.id cannot be filtered by "contains"`,
		`{"where":{"op":"like","column":"tags","values":[["a"]]}}`:       `invalid-query: notes.tags cannot be filtered by "like"`,
		`{"where":{"op":"ilike","column":"title","values":["a\\\\\\"]}}`: `invalid-query: notes.title cannot be filtered by "ilike"`,
	} {
		_, err := query.Decode(notes, text)
		assert.ErrorContains(t, err, want, text)
	}
}

// The answers are Postgres 15's, in a UTF-8 locale.
func TestPatternsMatchAsInPostgres(t *testing.T) {
	for _, c := range []struct {
		text, pattern string
		like, ilike   bool
	}{
		{"", "", true, true}, {"", "%", true, true}, {"", "_", false, false},
		{"abc", "a%", true, true}, {"abc", "A_C", false, true}, {"abc", "ab", false, false},
		{"abab", "%ab", true, true}, {"aab", "%ab", true, true}, {"abc", "%b", false, false},
		{"a%c", `a\%c`, true, true}, {"abc", `a\%c`, false, false}, {"abc", `a\_c`, false, false},
		{`a\c`, `a\\c`, true, true}, {"abc", `a\bc`, true, true},
		{"😀", "_", true, true}, {"é", "__", false, false}, {"é", "É", false, true}, {"ß", "SS", false, false},
		{"a\nb", "a_b", true, true}, {"abc", "%%c%", true, true}, {"abc", "%_%_%_%_%", false, false},
	} {
		for op, want := range map[query.Operator]bool{query.Like: c.like, query.ILike: c.ilike} {
			pattern, _ := json.Marshal(c.pattern)
			q, err := query.Parse(notes, query.Spec{Where: &query.FilterSpec{Op: op, Column: "title", Values: []json.RawMessage{pattern}}})
			require.NoError(t, err)
			assert.Equal(t, want, q.Filter.Test(notes.Columns[q.Filter.Column].Type, table.TextValue(c.text)), "%q %s %q", c.text, op, c.pattern)
		}
	}
}

func TestDamagedCoverageIsRefused(t *testing.T) {
	for _, text := range []string{
		`{`, `{"orderBy":[{"column":"id"}]}`, `{"through":[1]}`,
		`{"orderBy":[{"column":"id"}],"through":["x"]}`, `{"orderBy":[{"column":"nope"}],"through":[1]}`,
	} {
		_, err := query.DecodeCoverage(notes, text)
		assert.Error(t, err, text)
	}
}

func TestAWindowIsCompleteAsFarAsItIsCovered(t *testing.T) {
	q, err := query.Decode(notes, `{"limit":2}`)
	require.NoError(t, err)
	row := func(id int64) table.Row {
		row := make(table.Row, len(notes.Columns))
		row[notes.Key[0]] = table.IntValue(id)
		return row
	}
	through := func(id int64) []query.Coverage {
		return []query.Coverage{{Filter: query.Everything, Order: q.Order, Through: row(id)}}
	}
	w := query.NewWindow(notes, q)
	w.BeginRead()
	w.EndRead(query.Piece{Rows: []table.ShownRow{{Row: row(1)}, {Row: row(5)}}})
	for i, step := range []struct {
		name              string
		delta             query.Delta
		complete, hasMore bool
	}{
		{"covered short of the last row", query.Delta{Covered: through(4)}, false, false},
		{"covered to the last row", query.Delta{Covered: through(5)}, true, true},
		{"left short of its limit", query.Delta{Ops: []table.Op{{Verb: table.Delete, Row: row(5)}}}, false, false},
		{"wholly covered", query.Delta{Covered: []query.Coverage{query.Whole}}, true, false},
	} {
		step.delta.Seq = uint64(i + 1)
		w.Apply(step.delta)
		_, complete, hasMore := w.Result()
		assert.Equal(t, []bool{step.complete, step.hasMore}, []bool{complete, hasMore}, step.name)
	}
}
