package pg_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

func TestFromJSON(t *testing.T) {
	for _, tc := range []struct{ typ, json, want, err string }{
		{typ: "bool", json: `true`, want: "t"},
		{typ: "boolean", json: `"false"`, want: "f"},
		{typ: "int8", json: `9007199254740993`, want: "9007199254740993"},
		{typ: "int4", json: `"007"`, want: "7"},
		{typ: "numeric(8,2)", json: `10.50`, want: "10.50"},
		{typ: "float8", json: `"-Infinity"`, want: "-Infinity"},
		{typ: "uuid", json: `"0A000000-0000-4000-8000-00000000000B"`, want: "0a000000-0000-4000-8000-00000000000b"},
		{typ: "timestamptz", json: `"2026-03-04T05:06:07.250+02:00"`, want: "2026-03-04 03:06:07.25+00"},
		{typ: "timestamptz", json: `"infinity"`, want: "infinity"},
		{typ: "timestamp", json: `"0044-03-15 12:00:00 BC"`, want: "0044-03-15 12:00:00 BC"},
		{typ: "date", json: `"12345-01-02"`, want: "12345-01-02"},
		{typ: "jsonb", json: `{"a":[1]}`, want: `{"a":[1]}`},
		{typ: "jsonb", json: `"null"`, want: "null"},
		{typ: "text[]", json: `["a,b","say \"hi\"",null,"NULL","","x"]`, want: `{"a,b","say \"hi\"",NULL,"NULL","",x}`},
		{typ: "bool[]", json: `[[true], [false]]`, want: "{{t},{f}}"},
		{typ: "int4[]", json: `"[0:1]={5,6}"`, want: "[0:1]={5,6}"},
		{typ: "mood", json: `"so-so"`, want: "so-so"},

		{typ: "int2", json: `32768`, err: `"32768" is not a valid int2`},
		{typ: "bool?", json: `"maybe"`, err: `"maybe" is not a valid bool`},
		{typ: "numeric", json: `"1/2"`, err: "not a valid numeric"},
		{typ: "uuid", json: `"7"`, err: "not a valid uuid"},
		{typ: "date", json: `"2026-02-30"`, err: "not a valid date"},
		{typ: "json", json: `"{"`, err: "not a valid json"},
		{typ: "text[]", json: `"a"`, err: "not a valid text[]"},
		{typ: "int4[]", json: `[1,"x"]`, err: `"x" is not a valid int4`},
		{typ: "text", json: `[1]`, err: "needs an array or json column"},
	} {
		t.Run(tc.typ+" "+tc.json, func(t *testing.T) {
			typ, err := pg.ParseType(tc.typ)
			require.NoError(t, err)
			got, err := typ.FromJSON([]byte(tc.json))
			if tc.err != "" {
				require.ErrorContains(t, err, tc.err)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, pg.Text(tc.want), got)
		})
	}
}

func TestParseName(t *testing.T) {
	for text, want := range map[string]pg.Name{
		`Todos`:          {Schema: "public", Table: "todos"},
		`app."My.Table"`: {Schema: "app", Table: "My.Table"},
		`"a""b"`:         {Schema: "public", Table: `a"b`},
	} {
		got, err := pg.ParseName(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		again, err := pg.ParseName(got.String())
		require.NoError(t, err)
		assert.Equal(t, want, again)
	}
	for _, text := range []string{``, `a.b.c`, `a.`, `a-b`, `"a`, `""`, `1a`} {
		_, err := pg.ParseName(text)
		assert.Error(t, err, text)
	}
}
