package pg

import (
	"slices"
	"strings"
)

// Element returns the type of an array's elements.
func (t Type) Element() Type { return Type{Name: t.Name, Nullable: true} }

// NotDistinct is SQL's IS NOT DISTINCT FROM, for values that have passed Canonical. Types that it does not know are
// compared by their text.
func (t Type) NotDistinct(a, b Value) bool {
	switch {
	case !a.Valid || !b.Valid:
		return a.Valid == b.Valid
	case t.Dims > 0:
		left, errLeft := ArrayElements(a.Text)
		right, errRight := ArrayElements(b.Text)
		sameOutline := arrayOutline(a.Text) == arrayOutline(b.Text)
		return errLeft == nil && errRight == nil && sameOutline && slices.EqualFunc(left, right, t.Element().NotDistinct)
	case t.Family() == Number:
		return t.equalNumbers(a.Text, b.Text)
	case t.Name == "bpchar":
		return strings.TrimRight(a.Text, " ") == strings.TrimRight(b.Text, " ")
	}
	return a.Text == b.Text
}

// IsNestedArray reports whether an array's text has more than one dimension.
func IsNestedArray(text string) bool { return strings.Count(arrayOutline(text), "{") > 1 }

// arrayOutline returns an array's braces and commas.
func arrayOutline(text string) string {
	return strings.Join(strings.Fields(elementSyntax.ReplaceAllString(text, "")), "")
}
