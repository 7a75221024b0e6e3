package where_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/electric/devserver/where"
)

func TestSQLHoldsNoValues(t *testing.T) {
	var sql where.SQL
	sql.Bind("taken")
	got, err := sql.Filter(table, `LOWER("Title") = 'it''s' OR ID = ANY($1::bigint[]) AND at > date '2026-01-01' OR id = -1`, []string{"{1}"})
	require.NoError(t, err)
	assert.Equal(t, `(lower ( "Title" ) = $2 or "id" = any ( $3 ::"int8"[] ) and "at" > $4::date or "id" = -1)`, got)
	assert.Equal(t, []string{"taken", "it's", "{1}", "2026-01-01"}, sql.Args)
	assert.Equal(t, []int{1, 0, 4}, sql.Columns)
}

func TestSQLRefusalsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`id IN (SELECT 1)`:     "subqueries",
		`id IN (TABLE t)`:      `no column "table"`,
		`id IN (VALUES (1))`:   "values()",
		`done) OR (true`:       "parentheses",
		`(done`:                "parentheses",
		`done; COMMIT`:         "support ;",
		`done -- note`:         "support --",
		`done /* note */`:      "support /*",
		`at < now()`:           "now()",
		`"lower"('a') = 'a'`:   "lower()",
		`id.abs = 1`:           "support .",
		`at < current_date`:    `no column "current_date"`,
		`id::regclass IS NULL`: "casting to regclass",
		`"Title" ~ 'a'`:        "support ~",
		`"Title" = $$a$$`:      "support $",
		`"Title" = $1`:         "add params[1]",
	} {
		_, err := new(where.SQL).Filter(table, text, nil)
		assert.ErrorContains(t, err, want, text)
	}
}
