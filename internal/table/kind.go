package table

import (
	"cmp"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/tabstep/tabstep/internal/scan"
)

// A kind is one family of scalar Postgres types. All that tabstep knows about a
// family is in its entry of kinds.
type kind struct {
	class Class
	// parse reads Postgres's text form, and the form that render writes.
	parse func(text string) (Value, bool)
	// render appends a value as JSON for the page.
	render func(dst []byte, v Value) []byte
	// compare is nil where a type has no order.
	compare func(a, b Value) int
	// collation is the SQLite collation that gives that order, if BINARY does not.
	collation string
	// textual is true for the text types, whose order on the server depends on a locale.
	textual bool
	// labels has those of an enum.
	labels []string
}

var kinds = map[string]*kind{
	"bool":        {class: Integer, parse: parseBool, render: renderBool, compare: compareInts},
	"int2":        {class: Integer, parse: parseInt(16), render: renderInt, compare: compareInts},
	"int4":        {class: Integer, parse: parseInt(32), render: renderInt, compare: compareInts},
	"int8":        {class: Integer, parse: parseInt(64), render: renderBigInt, compare: compareInts},
	"float4":      {class: Real, parse: parseFloat4, render: renderFloat, compare: compareFloats},
	"float8":      {class: Real, parse: parseFloat, render: renderFloat, compare: compareFloats},
	"numeric":     {class: Text, parse: parseNumeric, render: renderText, compare: compareNumerics, collation: "numeric"},
	"text":        {class: Text, parse: parseText, render: renderText, compare: compareBytes, textual: true},
	"varchar":     {class: Text, parse: parseText, render: renderText, compare: compareBytes, textual: true},
	"bpchar":      {class: Text, parse: parseText, render: renderText, compare: comparePadded, collation: "bpchar", textual: true},
	"uuid":        {class: Text, parse: parseUUID, render: renderText, compare: compareBytes},
	"json":        {class: Text, parse: parseJSON, render: renderText},
	"jsonb":       {class: Text, parse: parseJSON, render: renderText},
	"bytea":       {class: Blob, parse: parseBytea, render: renderBytea, compare: compareBytes},
	"date":        {class: Text, parse: parseDate, render: renderDateTime, compare: compareBytes},
	"timestamp":   {class: Text, parse: parseTimestamp, render: renderDateTime, compare: compareBytes},
	"timestamptz": {class: Text, parse: parseTimestampTZ, render: renderDateTime, compare: compareBytes},
	"time":        {class: Text, parse: parseTime, render: renderText, compare: compareBytes},
	"timetz":      {class: Text, parse: parseTimeTZ, render: renderText, compare: compareTimeTZs, collation: "timetz"},
	"interval":    {class: Text, parse: parseInterval, render: renderText, compare: compareIntervals, collation: "interval"},
}

func parseBool(text string) (Value, bool) {
	switch text {
	case "t", "true":
		return IntValue(1), true
	case "f", "false":
		return IntValue(0), true
	}
	return Value{}, false
}

func parseInt(bits int) func(string) (Value, bool) {
	return func(text string) (Value, bool) {
		n, err := strconv.ParseInt(text, 10, bits)
		return IntValue(n), err == nil
	}
}

func parseText(text string) (Value, bool) { return TextValue(text), true }

// parseUUID returns a UUID in lower case with its dashes. It also takes one in braces, or without dashes.
func parseUUID(text string) (Value, bool) {
	if strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
		text = text[1 : len(text)-1]
	}
	if len(text) == 32 {
		text = strings.Join([]string{text[:8], text[8:12], text[12:16], text[16:20], text[20:]}, "-")
	}
	hasUpper := false
	for i := range len(text) {
		c := text[i]
		wantsDash := i == 8 || i == 13 || i == 18 || i == 23
		if wantsDash && c != '-' {
			return Value{}, false
		}
		if !wantsDash && !isHexDigit(c) {
			return Value{}, false
		}
		hasUpper = hasUpper || ('A' <= c && c <= 'F')
	}
	if hasUpper {
		text = strings.ToLower(text)
	}
	return TextValue(text), len(text) == 36
}

// isDigit and isHexDigit rely on a byte below the range wrapping around to a large one.
func isDigit(c byte) bool    { return c-'0' <= 9 }
func isHexDigit(c byte) bool { return isDigit(c) || (c|0x20)-'a' <= 5 }

func parseJSON(text string) (Value, bool) {
	s := scan.New(text)
	s.Skip()
	return TextValue(text), s.End() == nil
}

func parseBytea(text string) (Value, bool) {
	digits, ok := strings.CutPrefix(text, `\x`)
	data, err := hex.DecodeString(digits)
	return Value{Class: Blob, Bytes: string(data)}, ok && err == nil
}

func renderBool(dst []byte, v Value) []byte { return strconv.AppendBool(dst, v.Int != 0) }
func renderInt(dst []byte, v Value) []byte  { return strconv.AppendInt(dst, v.Int, 10) }
func renderText(dst []byte, v Value) []byte { return scan.AppendText(dst, v.Bytes) }

// renderBigInt quotes the number, which JSON.parse would otherwise round.
func renderBigInt(dst []byte, v Value) []byte {
	return append(renderInt(append(dst, '"'), v), '"')
}

func renderBytea(dst []byte, v Value) []byte {
	return append(hex.AppendEncode(append(dst, `"\\x`...), []byte(v.Bytes)), '"')
}

func compareInts(a, b Value) int  { return cmp.Compare(a.Int, b.Int) }
func compareBytes(a, b Value) int { return strings.Compare(a.Bytes, b.Bytes) }

func comparePadded(a, b Value) int {
	return strings.Compare(strings.TrimRight(a.Bytes, " "), strings.TrimRight(b.Bytes, " "))
}
