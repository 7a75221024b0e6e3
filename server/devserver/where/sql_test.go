package where_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/where"
)

func TestSQLHoldsNoValues(t *testing.T) {
	checked, err := where.ParseAndCheck(`LOWER("Title") = 'it''s' OR ID = ANY($1) AND at > timestamptz '2026-01-01 00:00:00Z' OR id = -1`,
		where.Scope{Table: table, Params: []string{"{1}"}})
	require.NoError(t, err)
	var sql where.SQLBuilder
	sql.Bind("taken")
	assert.Equal(t, `(("lower"("Title") = $2) OR (("id" = ANY (($3::"int8"[]))) AND ("at" > ($4::"timestamptz"))) OR ("id" = (-1)))`,
		sql.Filter(checked))
	assert.Equal(t, []string{"taken", "it's", "{1}", "2026-01-01 00:00:00Z"}, sql.Args)
	assert.Equal(t, []int{1, 0, 4}, sql.Columns)
}

func TestPrecedenceIsPostgress(t *testing.T) {
	for text, same := range map[string]string{
		`a OR b AND NOT c = d`:             `a OR (b AND (NOT (c = d)))`,
		`(a OR b) OR c`:                    `a OR b OR c`,
		`a = b IS NULL`:                    `(a = b) IS NULL`,
		`a IS NULL = b`:                    `(a IS NULL) = b`,
		`a = b LIKE c || d`:                `a = (b ~~ (c || d))`,
		`a BETWEEN b AND c AND d`:          `(a BETWEEN b AND c) AND d`,
		`a NOT IN (b) OR c`:                `(NOT (a IN (b))) OR c`,
		`a & b + c * d ^ e`:                `a & (b + (c * (d ^ e)))`,
		`a - b - c`:                        `(a - b) - c`,
		`-a::int4 ^ b`:                     `(-(CAST(a AS integer))) ^ b`,
		`a<-1`:                             `a < (-1)`,
		`a != SOME(b) = c`:                 `(a <> ANY(b)) = c`,
		`a + b AT TIME ZONE c`:             `a + timezone(c, b)`,
		`timestamp with time zone 'x' = a`: `'x'::timestamptz = "a"`,
	} {
		got, err := where.Parse(text)
		require.NoError(t, err, text)
		want, err := where.Parse(same)
		require.NoError(t, err, same)
		assert.Equal(t, want, got, text)
	}
}

func TestSubqueriesAreParsed(t *testing.T) {
	root, err := where.Parse(`done AND (id, "Title") NOT IN (SELECT a, b FROM App.members WHERE who = $1)`)
	require.NoError(t, err)
	subquery := &where.InSubquery{
		Columns: []string{"id", "Title"}, Selected: []string{"a", "b"}, Table: pg.Name{Schema: "app", Table: "members"},
		Where: &where.Operator{Name: "=", Left: &where.Column{Name: "who"}, Right: &where.Param{Number: 1}},
	}
	require.Equal(t, &where.And{Args: []where.Node{&where.Column{Name: "done"}, &where.Not{Arg: subquery}}}, root)

	checked, err := where.Check(root, where.Scope{Table: table, CheckSubquery: func(*where.InSubquery) error { return nil }})
	require.NoError(t, err)
	sql := where.SQLBuilder{Subquery: func(n *where.InSubquery) string { return n.Table.Table }}
	assert.Equal(t, `(NOT (members))`, sql.Part(checked, root.(*where.And).Args[1]))
	assert.Equal(t, []int{0, 1}, sql.Columns)
}
