package table

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/table/tabletest"
)

func typeOf(t testing.TB, name string) Type {
	typ, ok := ParseType(name)
	require.True(t, ok, name)
	return typ
}

func parsed(t *testing.T, typ Type, text string) Value {
	v, ok := typ.Parse(text)
	require.True(t, ok, "%s %q", typ, text)
	return v
}

func TestEveryTypeParsesRendersAndSortsAsPostgresDoes(t *testing.T) {
	for scalar := range kinds {
		require.Contains(t, tabletest.Types, scalar, "a type needs samples")
		for name, data := range map[string][]tabletest.Datum{scalar: tabletest.Scalars(scalar), scalar + "[]": tabletest.Arrays(scalar)} {
			t.Run(name, func(t *testing.T) {
				typ := typeOf(t, name)
				var values []Value
				for _, datum := range data {
					values = append(values, parsed(t, typ, datum.Text))
				}
				data = append(data, tabletest.Null)
				values = append(values, NullValue)
				require.Equal(t, tabletest.Ordered(scalar), typ.Ordered())
				for i, a := range data {
					assert.Equal(t, a.Cell, string(typ.AppendCell(nil, values[i])))
					back, ok := typ.ParseCell(a.Cell)
					assert.True(t, ok, a.Cell)
					assert.Equal(t, values[i], back, a.Cell)
					for j := 0; j < len(data) && typ.Ordered(); j++ {
						b := data[j]
						assert.Equal(t, tabletest.Compare(a, b), typ.Compare(values[i], values[j]), "%q against %q", a.Text, b.Text)
						if typ.Array && !a.IsNull() && !b.IsNull() {
							assert.Equal(t, tabletest.Contains(a, b), typ.Contains(values[i], values[j]), "%q @> %q", a.Text, b.Text)
						}
					}
				}
			})
		}
	}
}

func TestOtherSpellingsMeanWhatTheyDoInPostgres(t *testing.T) {
	for _, c := range []struct{ typ, text, cell string }{
		{"bool", "true", "true"},
		{"bool", "false", "false"},
		{"float4", "0.123456789", "0.12345679"},
		{"float4", "16777217", "1.6777216e+07"},
		{"uuid", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`},
		{"timestamptz", "2026-03-04T05:06:07+05:30", `"2026-03-03T23:36:07.000000Z"`},
		{"timestamptz", "2026-03-04", `"2026-03-04T00:00:00.000000Z"`},
		{"timestamp", "2026-03-04T05:06:07+05:30", `"2026-03-04T05:06:07.000000"`},
		{"timestamp", "2026-03-04 24:00", `"2026-03-05T00:00:00.000000"`},
		{"date", "2026-03-04T23:06:07-05", `"2026-03-04"`},
		{"time", "05:06", `"05:06:00"`},
		{"time", "05:06:07.250", `"05:06:07.25"`},
		{"int4[]", "[0:1]={5,6}", "[5,6]"},
		{"int4[]", "{{1,2},{3,NULL}}", "[[1,2],[3,null]]"},
		{"int4[]", "{{{{{{1}}}}}}", "[[[[[[1]]]]]]"},
		{"text[]", `{"a,b","say \"hi\"",NULL,"NULL",[}`, `["a,b","say \"hi\"",null,"NULL","["]`},
	} {
		typ := typeOf(t, c.typ)
		assert.Equal(t, c.cell, string(typ.AppendCell(nil, parsed(t, typ, c.text))))
	}
}

func TestOrdersBeyondTheSamples(t *testing.T) {
	for _, c := range []struct {
		typ, a, b string
		want      int
	}{
		{"int4[]", "{{1,2},{3,4}}", "{{1,2,3,4}}", 1},
		{"interval", "P2W", "P14D", 0},
		{"numeric", "-0", "0", 0},
		{"numeric", "007", "10", -1},
		// Postgres has infinite intervals from version 17.
		{"interval", "infinity", "P178000000Y", 1},
		{"interval", "-infinity", "P-178000000Y", -1},
	} {
		typ := typeOf(t, c.typ)
		assert.Equal(t, c.want, typ.Compare(parsed(t, typ, c.a), parsed(t, typ, c.b)), c)
	}
}

func TestMalformedTextIsRefused(t *testing.T) {
	for name, texts := range map[string][]string{
		"bool":        {"", "1", "T"},
		"int2":        {"32768", "1.0", ""},
		"int4":        {"-2147483649"},
		"int8":        {"9223372036854775808"},
		"float4":      {"1e39"},
		"float8":      {"", "1e999", "one"},
		"numeric":     {"", "-", ".", "1e", "-NaN", "1.2.3"},
		"uuid":        {"", "a0eebc99", "g0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a110"},
		"json":        {"", "{", "1 2"},
		"bytea":       {"0aff", `\x0`, `\xzz`},
		"date":        {"", "2026-02-29", "2026-13-01", "26-03-04", "4715-01-01 BC", "5874898-01-01", "0000-01-01 BC", "-0001-01-01 BC"},
		"timestamp":   {"2026-03-04 05", "2026-03-04 05:60:00", "2026-03-04 05:06:07."},
		"timestamptz": {"2026-03-04 05:06:07", "2026-03-04 05:06:07+16"},
		"time":        {"", "24:00:01", "5:06", "05:06:07+02"},
		"timetz":      {"05:06:07"},
		"interval":    {"", "P", "PT", "P1DT", "P1H", "P1D1Y", "P1.5D", "1 day"},
		"int4[]":      {"", "{", "{1", "{1,}", "{,}", "{1}}", "{a}", "[0:1]", "{{1},{2,3}}", "{1,{2}}", "{{1},2}", "{{}}", "{{{{{{{1}}}}}}}"},
		"text[]":      {`{"a}`, `{"a\`, `{"a"b}`, `{a"b"}`},
	} {
		for _, text := range texts {
			_, ok := typeOf(t, name).Parse(text)
			assert.False(t, ok, "%s %q", name, text)
		}
	}
}

func TestMalformedCellsAreRefused(t *testing.T) {
	for name, cells := range map[string][]string{
		"text":   {"", `"a`, `"a" "b"`, `["a"]`, "{}", "nul", "null null"},
		"int4":   {"1.5", `"x"`, "true"},
		"int4[]": {"1", `"{1}"`, "[1", `["x"]`, "[{}]", "[[1],[2,3]]", "[1,[2]]", "[[1],null]", "[[]]", "[[[[[[[1]]]]]]]"},
	} {
		for _, cell := range cells {
			_, ok := typeOf(t, name).ParseCell(cell)
			assert.False(t, ok, "%s %s", name, cell)
		}
	}
}

func TestAccepts(t *testing.T) {
	for _, c := range []struct {
		declared, server string
		want             bool
	}{
		{"int4?", "int4", true}, {"int8", "int4", false}, {"text", "varchar", true}, {"varchar", "text", true},
		{"text", "mood", true}, {"text[]", "mood[]", true}, {"uuid", "mood", false}, {"text", "uuid", false},
		{"text", "bpchar", false}, {"text", "text[]", false}, {"text[]", "text", false},
	} {
		assert.Equal(t, c.want, typeOf(t, c.declared).Accepts(strings.CutSuffix(c.server, "[]")), c)
	}
}

// Whatever is stored goes to the page and into coverage as a cell, and must come back.
func FuzzValuesSurviveAsCells(f *testing.F) {
	for i, name := range tabletest.Types {
		whole := tabletest.Array(tabletest.Scalars(name)[:2]...)
		for _, text := range []string{whole.Text, whole.Cell, whole.Elements[1].Text, whole.Elements[1].Cell} {
			f.Add(uint8(i), text)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		scalar := tabletest.Types[int(which)%len(tabletest.Types)]
		for _, typ := range []Type{typeOf(t, scalar), typeOf(t, scalar+"[]")} {
			for _, parse := range []func(string) (Value, bool){typ.Parse, typ.ParseCell} {
				v, ok := parse(text)
				if !ok {
					continue
				}
				cell := typ.AppendCell(nil, v)
				require.True(t, json.Valid(cell), "%s", cell)
				require.True(t, utf8.Valid(cell) || !utf8.ValidString(text), "%q", cell)
				back, ok := typ.ParseCell(string(cell))
				require.True(t, ok, "%s", cell)
				require.Equal(t, v, back)
			}
		}
	})
}
