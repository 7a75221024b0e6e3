package where_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/where"
)

var table = &pg.Table{Name: pg.Name{Schema: "public", Table: "t"}, Key: []int{0}, Columns: []pg.Column{
	{Name: "id", Type: pg.Type{Name: "int8"}},
	{Name: "Title", Type: pg.Type{Name: "text", Nullable: true}},
	{Name: "done", Type: pg.Type{Name: "bool", Nullable: true}},
	{Name: "price", Type: pg.Type{Name: "numeric"}},
	{Name: "at", Type: pg.Type{Name: "timestamptz"}},
	{Name: "tags", Type: pg.Type{Name: "text", Dims: 1, Nullable: true}},
}}

var rows = []pg.Row{
	{pg.Text("2"), pg.Text("it's 50%"), pg.Text("t"), pg.Text("10.50"), pg.Text("2026-01-01 00:00:00+00"), pg.Text(`{a,"b,\"c",NULL}`)},
	{pg.Text("10"), pg.Text("Été\nx"), pg.Text("f"), pg.Text("NaN"), pg.Text("2026-01-01 00:00:00.5+00"), {}},
	{pg.Text("9007199254740993"), {}, {}, pg.Text("-Infinity"), pg.Text("infinity"), {}},
}

func TestFilter(t *testing.T) {
	for _, tc := range []struct {
		where  string
		params []string
		// want has the letter of each row that passes: a, b, c.
		want string
	}{
		{``, nil, "abc"},
		{`true = true`, nil, "abc"},
		{`id < 10`, nil, "a"},
		{`id>=10`, nil, "bc"},
		{`10 != ID`, nil, "ac"},
		{`id > -1 AND id <= 2.5`, nil, "a"},
		{`id > $1`, []string{"9007199254740992"}, "c"},
		{`price > -11::int8 AND id < -(-3)::int8`, nil, "a"},
		{`price = 10.5`, nil, "a"},
		{`price > '1e300'`, nil, "b"},
		{`price < id`, nil, "c"},
		{`at > '2026-01-01T01:00:00+01:00'`, nil, "bc"},
		{`done`, nil, "a"},
		{`NOT done`, nil, "b"},
		{`done = $1`, []string{"false"}, "b"},
		{`"Title" = 'it''s 50%'`, nil, "a"},
		{`"Title" = $1`, []string{"' OR true --"}, ""},
		{`"Title" <> 'x'`, nil, "ab"},
		{`"Title" = NULL OR NOT ("Title" = NULL)`, nil, ""},
		{`tags IS NULL`, nil, "bc"},
		{`tags IS NOT NULL`, nil, "a"},
		{`id = 2 OR id = 10 AND NOT done`, nil, "ab"},
		{`(id = 2 OR id = 10) AND NOT done`, nil, "b"},
		{`NOT (done AND id = 2)`, nil, "bc"},
		{`id IN (2, $1)`, []string{"10"}, "ab"},
		{`id NOT IN (2)`, nil, "bc"},
		{`id NOT IN (2, NULL)`, nil, ""},
		{`"Title" LIKE '%\%'`, nil, "a"},
		{`"Title" LIKE '_t__x'`, nil, "b"},
		{`"Title" LIKE 'été%'`, nil, ""},
		{`"Title" ILIKE 'été%'`, nil, "b"},
		{`"Title" NOT LIKE '.*'`, nil, "ab"},
		{`id = ANY($1)`, []string{`{"2",10}`}, "ab"},
		{`id = ANY($1::bigint[])`, []string{`{}`}, ""},
		{`NOT id = ANY('{2,NULL}')`, nil, ""},
		{`id::text < $1::text`, []string{"2"}, "b"},
		{`id < $1::double precision`, []string{"2.5"}, "a"},
		{`done::text LIKE $1::text`, []string{"fals_"}, "b"},
		{`tags @> $1`, []string{`{"b,\"c", a}`}, "a"},
		{`NOT tags @> '{a,b}'`, nil, "a"},
		{`tags @> '{}'`, nil, "a"},
		{`tags @> '{NULL}'`, nil, ""},
		{`tags && '{z,a}'`, nil, "a"},
		{`tags <@ '{a}'`, nil, ""},
		{`id <> ALL('{2,3}')`, nil, "bc"},
		{`id BETWEEN 2 AND 10 AND done`, nil, "a"},
		{`id NOT BETWEEN SYMMETRIC 10 AND 3`, nil, "ac"},
		{`done IS NOT TRUE`, nil, "bc"},
		{`done IS DISTINCT FROM 'tru'`, nil, "bc"},
		{`NOT id = 2 IS NULL`, nil, "abc"},
		{`(id = 2) = done`, nil, "ab"},
		{`id>-3 /* a /* nested */ note */ AND done -- and another`, nil, "a"},
		{`"Title" = E'\u00c9t\303\251\nx'`, nil, "b"},
		{`"Title" = $q$it's 50%$q$;`, nil, "a"},
		{`done`, []string{"unused"}, "a"},
	} {
		t.Run(tc.where, func(t *testing.T) {
			filter, err := compile(tc.where, tc.params...)
			require.NoError(t, err)
			got := ""
			for i, row := range rows {
				if filter(row) {
					got += "abc"[i : i+1]
				}
			}
			assert.Equal(t, tc.want, got)
		})
	}
}

func compile(text string, params ...string) (where.Predicate, error) {
	checked, err := where.ParseAndCheck(text, where.Scope{Table: table, Params: params})
	if err != nil {
		return nil, err
	}
	return checked.Compile()
}

func TestWhatOnlyPostgresRuns(t *testing.T) {
	for text, want := range map[string]string{
		`lower("Title") = 'a'`:     "lower()",
		`id + 1 = 2`:               "+",
		`"Title"::int4 = 1`:        "casting text to int4",
		`"Title"::varchar(2) = ''`: "casting to varchar(2)",
		`tags = '{a}'`:             "comparing values of type text[]",
		`'a' = ANY(tags)`:          "ANY or ALL over anything but a string or a parameter",
	} {
		_, err := compile(text)
		assert.EqualError(t, err, "tabstep-dev does not support "+want+" without --postgres")
	}
	_, err := compile(`"Title" LIKE 'a\'`)
	assert.ErrorContains(t, err, "lone backslash")
}
