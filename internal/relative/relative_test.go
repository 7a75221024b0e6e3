package relative

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/table"
)

// server/upload/relative_test.go compares this package with Postgres.

func typeAndValues(t *testing.T, name string, cells ...string) (table.Type, []table.Value) {
	columnType, isType := table.ParseType(name + "?")
	require.True(t, isType, name)
	var values []table.Value
	for _, cell := range cells {
		value, isValue := columnType.ParseCell(cell)
		require.True(t, isValue, "%s is no %s", cell, name)
		values = append(values, value)
	}
	return columnType, values
}

func TestWhatAChangeMakesOfAValue(t *testing.T) {
	for _, c := range []struct {
		typeName, old string
		kind          Kind
		operand, want string
	}{
		{"int4", `null`, Increment, `1`, `null`},
		{"int2", `32766`, Increment, `1`, `32767`},
		{"int8", `"9007199254740992"`, Increment, `"1"`, `"9007199254740993"`},
		{"float4", `16777216`, Increment, `1`, `16777216`},
		{"float8", `0.1`, Increment, `0.2`, `0.30000000000000004`},
		{"float8", `"Infinity"`, Increment, `1`, `"Infinity"`},
		{"numeric", `"0.1"`, Increment, `"0.20"`, `"0.30"`},
		{"numeric", `"0.5"`, Increment, `"-0.55"`, `"-0.05"`},
		{"numeric", `"-0.5"`, Increment, `"0.5"`, `"0.0"`},
		{"numeric", `"NaN"`, Increment, `"1"`, `"NaN"`},
		{"numeric", `"Infinity"`, Increment, `"-Infinity"`, `"NaN"`},
		{"text[]", `null`, Add, `["b","a","b"]`, `["b","a"]`},
		{"text[]", `["a",null,"a"]`, Add, `["a","["]`, `["a",null,"a","["]`},
		{"text[]", `null`, Remove, `["a"]`, `null`},
		{"text[]", `["a",null,"b","a"]`, Remove, `["a","c"]`, `[null,"b"]`},
		{"numeric[]", `["1.0"]`, Remove, `["1.00"]`, `[]`},
		{"jsonb", `null`, Merge, `"{}"`, `"{}"`},
		{"jsonb", `"null"`, Merge, `"{\"a\":1}"`, `"{\"a\":1}"`},
		{"json", `"{\"a\":{\"x\":1},\"b\":1.0}"`, Merge, `"{\"a\":{},\"c\":null}"`, `"{\"a\":{},\"b\":1.0,\"c\":null}"`},
	} {
		columnType, values := typeAndValues(t, c.typeName, c.old, c.operand, c.want)
		got, err := Change{Kind: c.kind, Operand: values[1]}.Apply(columnType, values[0])
		assert.NoError(t, err, "%v", c)
		assert.Equal(t, values[2], got, "%v", c)
	}
}

func TestAChangeThatFailsLeavesTheValue(t *testing.T) {
	for _, c := range []struct {
		typeName, old string
		kind          Kind
		operand       string
		want          error
	}{
		{"int2", `32767`, Increment, `1`, errOutOfRange},
		{"int8", `"-9223372036854775808"`, Increment, `"-1"`, errOutOfRange},
		{"float4", `3e38`, Increment, `3e38`, errOutOfRange},
		{"int4", `1`, Increment, `null`, errNull},
		{"text", `null`, Increment, `"1"`, errWrongType},
		{"int4[]", `[1]`, Increment, `[1]`, errWrongType},
		{"int4", `1`, Add, `1`, errWrongType},
		{"jsonb[]", `[]`, Add, `["1"]`, errWrongType},
		{"int4[]", `[1]`, Add, `[null]`, errNull},
		{"int4[]", `[[1]]`, Remove, `[1]`, errDimensions},
		{"int4[]", `[1]`, Add, `[[1]]`, errDimensions},
		{"text", `"{}"`, Merge, `"{}"`, errWrongType},
		{"jsonb", `"[]"`, Merge, `"{}"`, errNoObject},
		{"jsonb", `"{}"`, Merge, `"null"`, errNoObject},
	} {
		columnType, values := typeAndValues(t, c.typeName, c.old, c.operand)
		got, err := Change{Kind: c.kind, Operand: values[1]}.Apply(columnType, values[0])
		assert.ErrorIs(t, err, c.want, "%v", c)
		assert.Equal(t, values[0], got, "%v", c)
	}
}

func TestTwoChangesOfAKindBecomeOne(t *testing.T) {
	for _, c := range []struct {
		typeName            string
		kind                Kind
		first, second, want string
	}{
		{"numeric", Increment, `"1.5"`, `"-2"`, `"-0.5"`},
		{"int4[]", Add, `[2,1]`, `[3,1]`, `[2,1,3]`},
		{"int4[]", Remove, `[2,1]`, `[3,1]`, `[2,1,3]`},
		{"jsonb", Merge, `"{\"a\":1,\"b\":1}"`, `"{\"a\":2}"`, `"{\"a\":2,\"b\":1}"`},
	} {
		columnType, values := typeAndValues(t, c.typeName, c.first, c.second, c.want)
		joined, canJoin := Change{Kind: c.kind, Operand: values[0]}.Then(columnType, Change{Kind: c.kind, Operand: values[1]})
		assert.True(t, canJoin, "%v", c)
		assert.Equal(t, Change{Kind: c.kind, Operand: values[2]}, joined)
	}
}
