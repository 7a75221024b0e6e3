package tabletest

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

// A Datum is a value whose forms and order are known without parsing it.
type Datum struct {
	// Text is Postgres's form, and Cell the page's.
	Text, Cell string
	// Elements holds an array's elements, without their nesting.
	Elements []Datum
	// rank is a scalar's place in its type's order, and an array's count of dimensions.
	rank int
}

// Null is SQL's NULL, which sorts last.
var Null = Datum{Text: "NULL", Cell: "null", rank: math.MaxInt}

// IsNull reports whether d is [Null].
func (d Datum) IsNull() bool { return d.rank == Null.rank }

// Types lists the scalar types.
var Types = slices.Sorted(maps.Keys(samplesByType))

// EnumLabels are those of the type that [Scalars] calls "enum". Its samples also have some that are not declared.
var (
	EnumLabels       = []string{"todo", "doing", "", "done", "NULL"}
	undeclaredLabels = []string{"Blocked", "archived", "zombie"}
)

// Ordered reports whether values of the named scalar type can be compared.
func Ordered(name string) bool { return name != "json" && name != "jsonb" }

// Scalars returns the samples of a scalar type in ascending order.
func Scalars(name string) (data []Datum) {
	rank := 0
	samples := samplesByType[name]
	if name == "enum" {
		samples = texts(slices.Concat(EnumLabels, undeclaredLabels)...)
	}
	for _, s := range samples {
		if !s.tie {
			rank++
		}
		data = append(data, Datum{Text: s.text, Cell: cmp.Or(s.cell, `"`+s.text+`"`), rank: rank})
	}
	return data
}

// Arrays returns arrays of the named scalar type, in no order.
func Arrays(name string) []Datum {
	scalars := Scalars(name)
	a, b := scalars[0], scalars[len(scalars)-1]
	arrays := []Datum{Array(), Array(Null), Array(a, Null), Array(a, a), Array(a, b), Array(b, a), Array(scalars...), nest(Array(a, b))}
	for _, scalar := range scalars {
		arrays = append(arrays, Array(scalar))
	}
	return arrays
}

var escapeElement = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// Array returns the array of the given scalars.
func Array(elements ...Datum) Datum {
	var texts, cells []string
	for _, e := range elements {
		text := e.Text
		needsQuotes := text == "" || strings.EqualFold(text, "null") || strings.ContainsAny(text, "{},\"\\ \t\n")
		if needsQuotes && !e.IsNull() {
			text = `"` + escapeElement.Replace(text) + `"`
		}
		texts = append(texts, text)
		cells = append(cells, e.Cell)
	}
	return Datum{"{" + strings.Join(texts, ",") + "}", "[" + strings.Join(cells, ",") + "]", elements, 1}
}

func nest(d Datum) Datum {
	return Datum{"{" + d.Text + "}", "[" + d.Cell + "]", d.Elements, d.rank + 1}
}

// Compare orders two values of one type.
func Compare(a, b Datum) int {
	if a.IsNull() || b.IsNull() {
		return cmp.Compare(a.rank, b.rank)
	}
	return cmp.Or(slices.CompareFunc(a.Elements, b.Elements, Compare), cmp.Compare(a.rank, b.rank))
}

// Contains is Postgres's @> on two arrays.
func Contains(array, wanted Datum) bool {
	for _, want := range wanted.Elements {
		if want.IsNull() || !slices.ContainsFunc(array.Elements, func(e Datum) bool { return e.rank == want.rank }) {
			return false
		}
	}
	return true
}
