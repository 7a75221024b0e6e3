package where_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/where"
)

// everyType has a column named after each type, and one with an s for its array. mood is an enum, and email a domain.
var everyType = func() *pg.Table {
	every := &pg.Table{Name: pg.Name{Schema: "public", Table: "every"}}
	for _, name := range strings.Fields(`bool int2 int4 int8 float4 float8 numeric text varchar bpchar char name uuid date time
		timetz timestamp timestamptz interval bytea json jsonb inet money citext int4range point mood email`) {
		kind := map[string]string{"mood": "e", "email": "d"}[name]
		every.Columns = append(every.Columns,
			pg.Column{Name: name, Type: pg.Type{Name: name, Kind: kind}},
			pg.Column{Name: name + "s", Type: pg.Type{Name: name, Dims: 1}})
	}
	return every
}()

// status returns what Electric answers to a subset's filter.
func status(text string, params ...string) int {
	_, err := where.ParseAndCheck(text, where.Scope{Table: everyType, Params: params, Subset: true})
	switch {
	case err == nil:
		return 200
	case errors.Is(err, where.ErrElectricFails):
		return 500
	}
	return 400
}

func TestWhichTypesHaveWhat(t *testing.T) {
	const (
		ordered = "int2 int4 int8 float4 float8 numeric text varchar bpchar char uuid"
		times   = "date time timestamp timestamptz"
		arrays  = "name point" // Electric takes these for arrays.
	)
	// # stands for each column in turn.
	for template, want := range map[string]string{
		`# = NULL`:                ordered + " " + times + " " + arrays + " bool interval mood",
		`# IN (NULL)`:             ordered + " " + times + " " + arrays + " bool interval mood",
		`# != NULL`:               ordered + " " + arrays + " time bool interval mood",
		`# IS DISTINCT FROM NULL`: ordered + " " + arrays + " time bool interval mood",
		`# < NULL`:                ordered + " " + times,
		`# BETWEEN # AND #`:       ordered + " " + times,
		`# = ANY('{}')`:           ordered + " " + times + " bool interval mood",
		`# LIKE 'a'`:              "text varchar bpchar char",
		`#::text = ''`:            ordered + " bool date time timestamp interval mood",
		`#`:                       "bool",
		`#s @> '{}'`:              times + " bool interval name int2 int4 int8 float4 float8 numeric text varchar bpchar uuid",
		`#s < '{}'`:               "",
	} {
		var got []string
		for _, column := range everyType.Columns {
			if column.Type.Dims == 0 && status(strings.ReplaceAll(template, "#", column.Name)) == 200 {
				got = append(got, column.Name)
			}
		}
		assert.ElementsMatch(t, strings.Fields(want), got, template)
	}
}

func TestExpressions(t *testing.T) {
	for want, filters := range map[int][]string{
		200: {
			`email IS NULL AND jsons IS NOT NULL AND (int4, text) IS NULL`,
			`int2 = int8 AND int8 < 1.5 AND float4 >= numeric AND varchar = bpchar AND date < timestamp`,
			`int8 = '3000000000' AND int4 > -2147483647 AND float8 < 1.5e10`,
			`NOT (date = '2026-01-01') AND date NOT IN ('2026-01-01')`,
			`int2::int8 = 1 AND bool::int4 = 1 AND date::timestamp IS NULL AND text::uuid = uuid`,
			`'1'::int2 = 1 AND '{1}'::int4[] = int4s AND int2s::int8[] = int8s AND varchars::text[] = texts`,
			`int4 / 2 + 1 = int8 & 3 AND numeric / 2 > 1 AND ~int4 = @int4`,
			`date + 1 = date AND timestamptz - interval '1 day' > timestamptz AND timestamptz AT TIME ZONE 'UTC' = timestamp`,
			`lower(varchar) = upper(text) || 'a' AND concat(text, 'a', bpchar) = '' AND coalesce(int2, int8, '0') = 1`,
			`'a' = ANY(texts) AND int2 = ALL(int8s) AND text ILIKE ANY('{a%}') AND int4s || 1 = ARRAY[[1], [2]]`,
			`texts[1] = 'a' AND texts[:2] = '{a}' AND array_ndims(moods) = 1`,
			`dates || NULL = dates AND texts || '{a}'::text[] = texts AND (int4 NOT IN (1)) IS NULL AND (bool OR bool) IS TRUE`,
			`mood = 'any label' AND mood = mood AND 'a' = 'b' AND 'true'`,
		},
		400: {
			`timestamptz > timestamp`, `timestamptz > date`, `uuid = text`, `text = 1`, `mood = text`, `mood = ANY(moods)`,
			`varchars @> texts`, `int4s = int8s`, `int4 = ANY(int4)`, `moods::text[] = '{}'`,
			`int8::int4 = 1`, `1.5::int4 = 1`, `timestamp::date = date`, `timestamp::timestamptz = timestamptz`, `int4::varchar = ''`,
			`numeric = '1'::numeric`, `bpchar = 'a'::char(3)`, `mood = 'a'::mood`, `varchars = '{}'::varchar[]`, `'{}'::jsonb IS NULL`,
			`int4 % 2 = 0`, `int4 << 1 = 2`, `text ~ 'a'`, `jsonb ->> 'a' = 'b'`, `'1' + '1' = 2`, `text || int4 = ''`,
			`concat(text, int4) = ''`, `coalesce(text, int4) = ''`, `length(text) = 1`, `now() > timestamptz`, `date < current_date`,
			`text LIKE 'a' ESCAPE '!'`, `text SIMILAR TO 'a'`, `CASE WHEN bool THEN true END`, `text COLLATE "C" < 'a'`,
			`every.int4 = 1`, `(int4, int8) = (1, 2)`, `int4 AND bool`, `int4 IS TRUE`, `int4 < 1 < 2`, `NULL`, `'true'`,
			`int4 IN (SELECT a FROM b)`, `ARRAY[1, true] IS NULL`, `text[1] = 'a'`, `int4('a') = 1`,
		},
		500: {
			`int8 = 3000000000`, `int4 = -2147483648`, `float8 = 1e5`, `float8 = .5`, `float8 = 5.`,
			`texts::text = ''`, `name::text = ''`, `point::text = ''`,
			`lower(mood) = ''`, `coalesce(mood, 'a') IS NULL`, `coalesce(bpchar, 'a') = ''`, `mood || 'a' = ''`,
			`(int4, int8) > ($1, $1)`, `$1::text::int4 = 1`, `$1 IN (int4, text)`, `1 AND bool`,
			`text || bpchar = ''`, `array_append('{}', texts) IS NULL`, `NOT 1::text`, `$1`,
		},
	} {
		for _, filter := range filters {
			assert.Equal(t, want, status(filter, "1"), filter)
		}
	}
}

func TestValues(t *testing.T) {
	for column, tc := range map[string]struct{ accepted, refused []string }{
		"int2":    {[]string{"-32768", "+7", "007"}, []string{"32768", "1.0", " 1", "1_0", "0x1", ""}},
		"int8":    {[]string{"9223372036854775807"}, []string{"9223372036854775808", "1e3"}},
		"numeric": {[]string{"10.50", "-1e+30", "+2E5"}, []string{"NaN", "Infinity", "-Infinity", ".5", "5.", "1e309", "1 "}},
		"bool":    {[]string{"t", "tru", "false"}, []string{"TRUE", "yes", "1", ""}},
		"uuid": {
			[]string{"0F1E2D3C-4b5a-6978-8796-a5b4c3d2e1f0"},
			[]string{"0f1e2d3c4b5a69788796a5b4c3d2e1f0", "{0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0}"},
		},
		"date": {
			[]string{"0001-01-01", " 2024-02-29 ", "epoch"},
			[]string{"infinity", "0044-03-15 BC", "10000-01-01", "0000-01-01", "2026-02-29", "2026-1-1", "2026-01-01 00:00:00", "today"},
		},
		"time": {[]string{"23:59:59.999999", "05:06:07+02", "01:02:03 pm"}, []string{"24:00:00", "05:06", "23:59:60", "13:00:00 PM"}},
		"timestamp": {
			[]string{"2026-03-04 05:06:07.25", "2026-03-04T05:06:07Z"},
			[]string{"2026-03-04", "2026-03-04 05:06", "-infinity", "2026-03-04 24:00:00", "0044-03-15 12:00:00 BC"},
		},
		"timestamptz": {
			[]string{"2026-03-04 05:06:07+00", "2026-03-04T05:06:07.123456789-0230"},
			[]string{"2026-03-04 05:06:07", "2026-03-04 05:06:07 UTC", "2026-03-04 05:06:07-00:00", "12026-03-04 05:06:07+00", "infinity"},
		},
		"interval": {
			[]string{"PT0S", "P-1Y2M3DT-4H5.5S", "P0001-02-03T04:05:06", "1 day 02:03:04", "@ 2 weeks 1.5h", "1-2", "90"},
			[]string{"", "PT", "P1H", "02:03:04", "1 day ago", "1 DAY", "1 month 1-2", "1-2 3 4", "infinity"},
		},
		"int4s": {
			[]string{"{}", `{ 1 ,"2",NULL}`, "{{1,2},{3,4}}"},
			[]string{"{ }", "[0:1]={1,2}", "{1,}", "{1.5}", `{"NULL"}`, "{{1},{2,3}}", "{{1},2}", "{{{{{{{1}}}}}}}", "{1}  ", "1"},
		},
		"texts":      {[]string{`{"a\"b","c\\",d e,""}`}, []string{`{"a}`, `{"a"b}`, "a"}},
		"timestamps": {[]string{`{"2026-03-04 05:06:07"}`}, []string{"{infinity}"}},
	} {
		for _, value := range tc.accepted {
			assert.Equal(t, 200, status(column+" = $1", value), "%s %q", column, value)
		}
		for _, value := range tc.refused {
			assert.Equal(t, 400, status(column+" = $1", value), "%s %q", column, value)
		}
	}
}

func TestParametersGetElectricsTypes(t *testing.T) {
	for text, want := range map[string]string{
		`bpchar = $1`:            `"text"`,
		`varchar = ANY($2)`:      `"text"[]`,
		`bpchars @> $2`:          `"bpchar"[]`,
		`float4 < $1`:            `"float4"`,
		`numeric / $1 > 0`:       `"float8"`,
		`date + $1 IS NULL`:      `"interval"`,
		`mood = $1`:              `"mood"`,
		`$1 IS NULL`:             `"text"`,
		`int2 = $1 OR int8 = $1`: `"int2"`,
	} {
		checked, err := where.ParseAndCheck(text, where.Scope{Table: everyType, Params: []string{"1", "{1}"}, Subset: true})
		require.NoError(t, err, text)
		var sql where.SQLBuilder
		printed := sql.Filter(checked)
		assert.Equal(t, len(sql.Args), strings.Count(printed, "::"+want+")"), printed)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`bool > true`:                            "Electric refuses > on bool; of the comparisons it has only = and <>",
		`date <> '2026-01-01'`:                   "Electric refuses <> on date; write NOT (a = b)",
		`email = 'a'`:                            "Electric refuses = on email; it can test a column of type email only with IS [NOT] NULL",
		`inet::text = 'a'`:                       "Electric refuses casting inet to text; it can test",
		`mood = 'a'`:                             `Electric refuses "a" as enum mood in a shape's filter; cast the column to text`,
		`timestamptz > '2026-01-01'`:             "and a zone such as Z",
		`int4 = ANY('{1,a}')`:                    `Electric refuses "a" as int4`,
		`int8 = 3000000000`:                      "real Electric fails with a 500 on the number 3000000000",
		`user = 'a'`:                             "Electric refuses USER; a column of that name needs double quotes",
		`order = 1`:                              "syntax error at ORDER; a column of that name needs double quotes",
		`now() IS NULL`:                          "Electric refuses now()",
		`"Text" = 'a'`:                           `no column "Text"`,
		`int4 = $1`:                              "add params[1]",
		`(bool OR bool) IS NULL`:                 "before IS NULL, because Electric drops those parentheses",
		`(int4 = 1) IN (true)`:                   "before IN, because Electric drops those parentheses",
		`(NOT bool) = ANY('{t}')`:                "before ANY or ALL, because Electric drops those parentheses",
		`(bool`:                                  "ends too soon",
		`bool) OR (true`:                         `syntax error at ")"`,
		`bool; COMMIT`:                           `syntax error at "commit"`,
		`text = 'a`:                              "never closed",
		`bool /* note`:                           "never closed",
		`int4 = (SELECT 1)`:                      "Electric refuses subqueries other than",
		`EXISTS (SELECT a FROM b)`:               "Electric refuses subqueries other than",
		`int4 + 1 IN (SELECT a FROM b)`:          "anything but a column",
		`int4 IN (SELECT max(a) FROM b)`:         "plain, unqualified columns",
		`int4 IN (SELECT DISTINCT a FROM b)`:     "Electric refuses DISTINCT in subqueries",
		`int4 IN (SELECT a FROM b JOIN c)`:       "Electric refuses JOIN in subqueries",
		`int4 IN (SELECT a FROM b x ORDER BY a)`: "Electric refuses ORDER in subqueries",
		`int4 IN (SELECT a FROM b)`:              "tabstep-dev does not support subqueries",
	} {
		_, err := where.ParseAndCheck(text, where.Scope{Table: everyType})
		assert.ErrorContains(t, err, want, text)
	}
}

func TestTheLongestFilter(t *testing.T) {
	longest := strings.Repeat("(", 32_758) + "bool " + strings.Repeat(")", 32_758)
	require.Len(t, longest, 65_521)
	assert.Equal(t, 200, status(longest))
	assert.Equal(t, 400, status(longest+" "))
}
