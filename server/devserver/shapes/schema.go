package shapes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// modifierNames says what the schema calls the numbers after a type's name.
var modifierNames = map[string][]string{
	"varchar": {"max_length"}, "bpchar": {"length"}, "bit": {"length"}, "varbit": {"length"},
	"numeric": {"precision", "scale"}, "interval": {"precision"},
	"time": {"precision"}, "timetz": {"precision"}, "timestamp": {"precision"}, "timestamptz": {"precision"},
}

// SchemaHeader returns the value of the electric-schema header.
func (s *Shape) SchemaHeader() string {
	schema := map[string]map[string]any{}
	for _, i := range s.columns {
		column := s.table.Columns[i]
		entry := describeType(column.Type)
		if position := slices.Index(s.table.Key, i); position >= 0 && !s.table.Keyless {
			entry["pk_index"] = position
		}
		schema[column.Name] = entry
	}
	encoded, _ := json.Marshal(schema) // strings, numbers and booleans cannot fail
	return escapeToASCII(string(encoded))
}

func describeType(t pg.Type) map[string]any {
	name := cmp.Or(t.ArrayName, t.Name)
	entry := map[string]any{"type": name}
	if t.Dims > 0 && t.ArrayName == "" {
		entry["dims"] = t.Dims
	}
	if !t.Nullable {
		entry["not_null"] = true
	}
	if t.Fields != "" && t.ArrayName == "" {
		entry["fields"] = t.Fields
	}
	names := modifierNames[name]
	switch {
	case names == nil && t.Kind != "" && t.TypeMod >= 0:
		entry["type_mod"] = t.TypeMod
	case strings.HasPrefix(name, "time") && slices.Equal(t.Modifiers, []int{0}):
		entry["type_mod"] = 0 // Electric takes only a positive number for a precision.
	case name == "varbit" && t.Modifiers == nil:
		entry["length"] = -1
	default:
		for n := range min(len(names), len(t.Modifiers)) {
			entry[names[n]] = t.Modifiers[n]
		}
	}
	return entry
}

// escapeToASCII escapes the other characters of a JSON text. That keeps column names intact in browsers, which read headers as
// Latin-1.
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
