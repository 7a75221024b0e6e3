package table

import (
	"cmp"
	"slices"
)

// asEnum returns a text type that sorts by some labels. It is stored as text is, and holds other labels too,
// since a server may gain one before the app does. Those sort last, by their bytes.
func (t Type) asEnum(labels []string) Type {
	rank := func(v Value) int {
		if i := slices.Index(labels, v.Bytes); i >= 0 {
			return i
		}
		return len(labels)
	}
	t.kind = &kind{
		class:     Text,
		parse:     parseText,
		render:    renderText,
		compare:   func(a, b Value) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), compareBytes(a, b)) },
		collation: "enum_" + digest(labels),
		labels:    labels,
	}
	return t
}

// IsEnum reports whether the type is an enum or an array of one.
func (t Type) IsEnum() bool { return len(t.kind.labels) > 0 }

// Labels returns the declared values of an enum, in their order. Any other type has none, and nor has an array.
func (t Type) Labels() (labels []Value) {
	if t.Array {
		return nil
	}
	for _, label := range t.kind.labels {
		labels = append(labels, TextValue(label))
	}
	return labels
}

// Enums names the order of each column that is an enum, and has "" for each other. It is nil if there is no enum.
func (d *Declaration) Enums() (orders []string) {
	for i, c := range d.Columns {
		if !c.Type.IsEnum() {
			continue
		}
		if orders == nil {
			orders = make([]string, len(d.Columns))
		}
		orders[i] = c.Type.Collation()
	}
	return orders
}
