package table

import (
	"cmp"
	"strings"

	"github.com/tabstep/tabstep/internal/scan"
)

// A Type is a column's declared Postgres type, such as "text[]?".
type Type struct {
	// Name is Postgres's name for the type or, in an array, for its elements.
	Name     string
	Array    bool
	Nullable bool
	kind     *kind
}

// ParseType reads a declared type.
func ParseType(text string) (t Type, ok bool) {
	text, t.Nullable = strings.CutSuffix(text, "?")
	t.Name, t.Array = strings.CutSuffix(text, "[]")
	t.kind, ok = kinds[t.Name]
	return t, ok
}

// String returns the Postgres name, which says nothing of NULL.
func (t Type) String() string {
	if t.Array {
		return t.Name + "[]"
	}
	return t.Name
}

// Accepts reports whether a server column of the named type can fill this one.
// Text stands for every type that has no kind of its own, such as an enum.
func (t Type) Accepts(name string, array bool) bool {
	_, known := kinds[name]
	isText := func(name string) bool { return name == "text" || name == "varchar" }
	fitsAsText := isText(t.Name) && (isText(name) || !known)
	return t.Array == array && (t.Name == name || fitsAsText)
}

// Class returns how values of the type are stored.
func (t Type) Class() Class {
	if t.Array {
		return Text
	}
	return t.kind.class
}

// Ordered reports whether values of the type can be compared.
func (t Type) Ordered() bool { return t.kind.compare != nil }

// Textual reports whether the type is text or an array of it.
func (t Type) Textual() bool { return t.kind.textual }

// Collation names the SQLite collation that must be bound to [Type.Compare], or
// is empty if SQLite's own order is right. The names are part of the file format.
func (t Type) Collation() string {
	switch {
	case t.Array && t.IsEnum():
		return "pg_" + t.kind.collation + "_array"
	case t.Array && t.Ordered():
		return "pg_" + t.Name + "_array"
	case t.kind.collation != "":
		return "pg_" + t.kind.collation
	}
	return ""
}

// Holds reports whether v is a value of the type, as it would be stored.
func (t Type) Holds(v Value) bool {
	isStoredNaN := t.Class() == Real && v == TextValue("NaN")
	if v.Class != Null && v.Class != t.Class() && !isStoredNaN {
		return false
	}
	again, ok := t.ParseCell(string(t.AppendCell(nil, v)))
	return ok && again == v
}

// Compare orders two values as Postgres does under COLLATE "C", with NULL last.
func (t Type) Compare(a, b Value) int {
	switch {
	case a.Class == Null || b.Class == Null:
		// Null is the lowest class that a column can hold.
		return cmp.Compare(b.Class, a.Class)
	case t.Array:
		return compareArrays(t.kind, a, b)
	}
	return t.kind.compare(a, b)
}

// Parse reads a value in Postgres's text form.
func (t Type) Parse(text string) (Value, bool) {
	if t.Array {
		return t.ParseArray(text, ",")
	}
	return t.kind.parse(text)
}

// ParseCell reads a value in the form of [Type.AppendCell].
func (t Type) ParseCell(cell string) (v Value, ok bool) {
	s := scan.New(cell)
	switch {
	case s.Null():
		return NullValue, s.End() == nil
	case t.Array:
		v = TextValue(string(copyArray(nil, t.kind, s, 1)))
		return v, s.End() == nil && isRectangular(v.Bytes)
	default:
		v, ok = t.kind.parse(s.Scalar())
		return v, ok && s.End() == nil
	}
}

// AppendCell appends a value as a cell: the JSON that the page sends and
// receives. What JSON would round or cannot say is a string.
func (t Type) AppendCell(dst []byte, v Value) []byte {
	switch {
	case v.Class == Null:
		return append(dst, "null"...)
	case t.Array:
		return append(dst, v.Bytes...)
	}
	return t.kind.render(dst, v)
}
