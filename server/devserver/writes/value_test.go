package writes

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

func TestValuesBecomePostgresText(t *testing.T) {
	for _, tc := range []struct{ declared, given, want, refusal string }{
		{declared: "int8", given: `"9007199254740993"`, want: "9007199254740993"},
		{declared: "float8", given: `"-Infinity"`, want: "-Infinity"},
		{declared: "bytea", given: `"\\x00ff"`, want: `\x00ff`},
		{declared: "jsonb", given: `"text"`, want: `"text"`},
		{declared: "jsonb", given: `null`, want: `null`},
		{declared: "jsonb?", given: `null`},
		{declared: "jsonb[]", given: `[[1], "a", null]`, want: `{[1],"\"a\"",NULL}`},
		{declared: "text[]", given: `[["a,b", null], ["NULL", ""]]`, want: `{{"a,b",NULL},{"NULL",""}}`},
		{declared: "text[]", given: `[]`, want: `{}`},
		{declared: "text", given: `"0000-12-31"`, want: "0000-12-31"},
		{declared: "date[]", given: `["0000-12-31", "+5874897-12-31"]`, want: `{"0001-12-31 BC",5874897-12-31}`},
		{declared: "timestamptz", given: `"-000043-03-15T12:00:00.000000Z"`, want: "0044-03-15 12:00:00+00 BC"},
		{declared: "text[]", given: `"a"`, refusal: "needs a JSON array"},
		{declared: "text[]", given: `[["a"], null]`, refusal: "null in place of an array"},
		{declared: "int2[]", given: `[70000]`, refusal: "not a valid int2"},
	} {
		declared, err := pg.ParseType(tc.declared)
		require.NoError(t, err)
		value, err := toValue(declared, json.RawMessage(tc.given))
		if tc.refusal != "" {
			assert.ErrorContains(t, err, tc.refusal)
		} else if assert.NoError(t, err, tc.given) {
			assert.Equal(t, pg.Value{Text: tc.want, Valid: tc.want != ""}, value)
		}
	}
}
