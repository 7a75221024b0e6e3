// Package tabletest holds values of every column type for tests, each with its
// place in its type's order. It shares no code with package table, so it can check that package.
package tabletest

import "strconv"

// A sample is a value as Postgres prints it and as the page receives it.
type sample struct {
	text string
	// cell is the text in quotes unless it is given.
	cell string
	// tie is true if the value equals the one before it.
	tie bool
}

func texts(values ...string) (samples []sample) {
	for _, text := range values {
		samples = append(samples, sample{text: text})
	}
	return samples
}

func numbers(values ...int) (samples []sample) {
	for _, n := range values {
		samples = append(samples, sample{text: strconv.Itoa(n), cell: strconv.Itoa(n)})
	}
	return samples
}

// numbersBetween returns two limits, and enough numbers between them to be the keys of a long list.
func numbersBetween(least, most int) []int {
	values := []int{least}
	for n := -2; n < 60; n++ {
		values = append(values, n)
	}
	return append(values, most)
}

var textSamples = []sample{
	{text: ""}, {text: " a"}, {text: `"{a,b}"`, cell: `"\"{a,b}\""`}, {text: "10"}, {text: "100%"}, {text: "9"},
	{text: "Ab"}, {text: "B"}, {text: "NULL"}, {text: "a"},
	// Postgres holds no NUL, but another source may send one.
	{text: "a\x00b", cell: `"a\u0000b"`},
	{text: "a\nb", cell: `"a\u000ab"`}, {text: "a "}, {text: `a\b`, cell: `"a\\b"`}, {text: "a_b"}, {text: "ab"}, {text: "abab"},
	// UTF-16 would put the last two the other way round.
	{text: "É"}, {text: "é"}, {text: "～"}, {text: "😀"},
}

// samplesByType lists each type's samples in ascending order. Texts, order and ties, of
// these and of their arrays, are those of Postgres 15 with Electric's settings
// (DateStyle ISO, TimeZone UTC, IntervalStyle iso_8601) and COLLATE "C".
var samplesByType = map[string][]sample{
	"bool": {{text: "f", cell: "false"}, {text: "t", cell: "true"}},
	"int2": numbers(-32768, -12, 0, 9, 10, 32767),
	"int4": numbers(numbersBetween(-2147483648, 2147483647)...),
	"int8": texts("-9223372036854775808", "-1", "0", "9", "10", "9007199254740992", "9007199254740993", "9223372036854775807"),
	"float4": {
		{text: "-Infinity"}, {text: "-0", cell: "-0"}, {text: "0", cell: "0", tie: true}, {text: "1e-45", cell: "1e-45"},
		{text: "0.1", cell: "0.1"}, {text: "3.4028235e+38", cell: "3.4028235e+38"}, {text: "Infinity"}, {text: "NaN"},
	},
	"float8": {
		{text: "-Infinity"}, {text: "-1.7976931348623157e+308", cell: "-1.7976931348623157e+308"}, {text: "-2.5", cell: "-2.5"},
		{text: "-0", cell: "-0"}, {text: "0", cell: "0", tie: true}, {text: "5e-324", cell: "5e-324"},
		{text: "0.30000000000000004", cell: "0.30000000000000004"}, {text: "1", cell: "1"}, {text: "1000000", cell: "1e+06"},
		{text: "1e+30", cell: "1e+30"}, {text: "Infinity"}, {text: "NaN"},
	},
	"numeric": {
		{text: "-Infinity"}, {text: "-10.5"}, {text: "-9"}, {text: "-0.001"}, {text: "0"}, {text: "0.00", tie: true},
		{text: "0.05"}, {text: "0.5"}, {text: "9"}, {text: "10"}, {text: "10.5"}, {text: "10.50", tie: true}, {text: "100"},
		{text: "123456789012345678901234567890.1"}, {text: "123456789012345678901234567890.2"}, {text: "Infinity"}, {text: "NaN"},
	},
	"text":    textSamples,
	"varchar": textSamples,
	"bpchar": {
		{text: ""}, {text: "   ", tie: true}, {text: " a "}, {text: "B  "}, {text: "a"}, {text: "a  ", tie: true},
		{text: "a\t ", cell: `"a\u0009 "`}, {text: "a b"}, {text: "ab "}, {text: "é  "},
	},
	"uuid": texts("00000000-0000-0000-0000-000000000000", "9fffffff-0000-4000-8000-00000000000a",
		"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "ffffffff-ffff-ffff-ffff-ffffffffffff"),
	"json":  {{text: "null"}, {text: `{"a" :1e999}`, cell: `"{\"a\" :1e999}"`}, {text: `"s"`, cell: `"\"s\""`}},
	"jsonb": {{text: "null"}, {text: `{"a": [1, 2]}`, cell: `"{\"a\": [1, 2]}"`}, {text: "10.50"}},
	"bytea": {
		{text: `\x`, cell: `"\\x"`}, {text: `\x00`, cell: `"\\x00"`}, {text: `\x0000`, cell: `"\\x0000"`},
		{text: `\x0aff`, cell: `"\\x0aff"`}, {text: `\x7f`, cell: `"\\x7f"`}, {text: `\x80`, cell: `"\\x80"`},
	},
	"date": {
		{text: "-infinity"}, {text: "4714-11-24 BC", cell: `"-004713-11-24"`}, {text: "0044-03-15 BC", cell: `"-000043-03-15"`},
		{text: "0005-02-29 BC", cell: `"-000004-02-29"`}, {text: "0001-12-31 BC", cell: `"0000-12-31"`}, {text: "0001-01-01"},
		{text: "2024-02-29"}, {text: "9999-12-31"}, {text: "10000-01-01", cell: `"+010000-01-01"`},
		{text: "999999-01-01", cell: `"+999999-01-01"`}, {text: "5874897-12-31", cell: `"+5874897-12-31"`}, {text: "infinity"},
	},
	"timestamp": {
		{text: "-infinity"},
		{text: "4714-11-24 00:00:00 BC", cell: `"-004713-11-24T00:00:00.000000"`},
		{text: "0001-01-01 00:00:00.5 BC", cell: `"0000-01-01T00:00:00.500000"`},
		{text: "1969-12-31 23:59:59.999999", cell: `"1969-12-31T23:59:59.999999"`},
		{text: "2026-03-04 05:06:07", cell: `"2026-03-04T05:06:07.000000"`},
		{text: "2026-03-04 05:06:07.25", cell: `"2026-03-04T05:06:07.250000"`},
		{text: "294276-12-31 23:59:59.999999", cell: `"+294276-12-31T23:59:59.999999"`},
		{text: "infinity"},
	},
	"timestamptz": {
		{text: "-infinity"},
		{text: "4714-11-24 00:00:00+00 BC", cell: `"-004713-11-24T00:00:00.000000Z"`},
		{text: "0044-03-15 12:00:00+00 BC", cell: `"-000043-03-15T12:00:00.000000Z"`},
		{text: "2026-03-04 05:06:07+00", cell: `"2026-03-04T05:06:07.000000Z"`},
		{text: "2026-03-04 05:06:07.000001+00", cell: `"2026-03-04T05:06:07.000001Z"`},
		{text: "2026-03-04 05:06:07.25+00", cell: `"2026-03-04T05:06:07.250000Z"`},
		{text: "10000-01-01 00:00:00+00", cell: `"+010000-01-01T00:00:00.000000Z"`},
		{text: "infinity"},
	},
	"time": texts("00:00:00", "05:06:07", "05:06:07.000001", "05:06:07.25", "10:00:00", "23:59:59.999999", "24:00:00"),
	"timetz": texts("00:00:00+15:59", "05:06:07+05:30", "05:06:07+02", "03:06:07+00", "01:06:07-02",
		"03:06:07.5+00", "03:06:07-00:00:30", "24:00:00-15:59"),
	"interval": {
		{text: "P-178000000Y"}, {text: "P-1Y-2M3DT-4H-5M-6.5S"}, {text: "PT-0.000001S"}, {text: "PT0S"}, {text: "P1DT-24H", tie: true},
		{text: "PT0.5S"}, {text: "PT1M"}, {text: "P1D"}, {text: "PT24H", tie: true}, {text: "P1DT2H"}, {text: "P1M"},
		{text: "P30D", tie: true}, {text: "P1Y"}, {text: "P361D"}, {text: "PT2562047788H"}, {text: "P178000000Y"},
	},
}
