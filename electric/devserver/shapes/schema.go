package shapes

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
)

// modifierNames says what the schema calls the numbers after a type's name.
var modifierNames = map[string][]string{
	"varchar": {"max_length"}, "bpchar": {"length"}, "bit": {"length"}, "varbit": {"length"},
	"numeric": {"precision", "scale"}, "interval": {"precision"},
	"time": {"precision"}, "timetz": {"precision"}, "timestamp": {"precision"}, "timestamptz": {"precision"},
}

// Schema returns the value of the electric-schema header.
func (s *Shape) Schema() string {
	schema := map[string]map[string]any{}
	for _, i := range s.columns {
		column := s.table.Columns[i]
		entry := map[string]any{"type": column.Type.Name}
		if column.Type.Dims > 0 {
			entry["dims"] = column.Type.Dims
		}
		if !column.Type.Nullable {
			entry["not_null"] = true
		}
		if position := slices.Index(s.table.Key, i); position >= 0 && !s.table.Keyless {
			entry["pk_index"] = position
		}
		if column.Type.Fields != "" {
			entry["fields"] = column.Type.Fields
		}
		for n, name := range modifierNames[column.Type.Name] {
			if n < len(column.Type.Modifiers) {
				entry[name] = column.Type.Modifiers[n]
			}
		}
		schema[column.Name] = entry
	}
	encoded, _ := json.Marshal(schema) // strings, numbers and booleans cannot fail
	return escapeToASCII(string(encoded))
}

// escapeToASCII keeps column names intact in browsers, which read headers as Latin-1.
func escapeToASCII(encoded string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(encoded)) {
		if unit < 0x7f {
			out.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
