// Package relative computes relative changes, such as an increment, as Postgres does when a handler
// applies them. docs/reference/uploads.md has the rules.
package relative

import (
	"errors"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/internal/scan"
	"github.com/tabstep/tabstep/internal/table"
)

// A Kind says what a change does with its operand.
type Kind string

// The kinds, under their names in an upload.
const (
	Increment Kind = "increment"
	Add       Kind = "add"
	Remove    Kind = "remove"
	Merge     Kind = "merge"
)

// A Change makes a column's new value from its old one. The operand is a value of the column's type.
type Change struct {
	Kind    Kind
	Operand table.Value
}

var (
	errWrongType  = errors.New("it is not for a column of that type")
	errNull       = errors.New("it cannot be given null")
	errDimensions = errors.New("it works on arrays of one dimension")
	errNoObject   = errors.New("it works on JSON objects")
)

// Apply returns what a change makes of a value. An error says why Postgres would refuse the change.
func (c Change) Apply(t table.Type, old table.Value) (table.Value, error) {
	isJSON := !t.Ordered()
	switch {
	case c.Operand.Class == table.Null:
		return old, errNull
	case c.Kind == Increment && !t.Array:
		return increment(t, old, c.Operand)
	case (c.Kind == Add || c.Kind == Remove) && t.Array && !isJSON:
		return c.applyToArray(t, old)
	case c.Kind == Merge && !t.Array && isJSON:
		return merge(old, c.Operand)
	}
	return old, errWrongType
}

// Then returns one change that does what c and then next do, to any value. It is false if there is none.
func (c Change) Then(t table.Type, next Change) (Change, bool) {
	// Each sum of floats is rounded, so their order matters.
	if c.Kind != next.Kind || t.Class() == table.Real {
		return c, false
	}
	if c.Kind == Remove {
		next.Kind = Add
	}
	operand, err := next.Apply(t, c.Operand)
	return Change{Kind: c.Kind, Operand: operand}, err == nil
}

func (c Change) applyToArray(t table.Type, old table.Value) (table.Value, error) {
	if hasInnerArrays(old) || hasInnerArrays(c.Operand) {
		return old, errDimensions
	}
	given := t.Elements(c.Operand)
	if slices.Contains(given, table.NullValue) {
		return old, errNull
	}
	var elements []table.Value
	if old.Class != table.Null {
		elements = t.Elements(old)
	} else if c.Kind == Remove {
		return old, nil
	}
	elementType := t
	elementType.Array = false
	for _, one := range given {
		isEqual := func(element table.Value) bool { return elementType.Compare(element, one) == 0 }
		if c.Kind == Remove {
			elements = slices.DeleteFunc(elements, isEqual)
		} else if !slices.ContainsFunc(elements, isEqual) {
			elements = append(elements, one)
		}
	}
	cells := make([]string, len(elements))
	for i, element := range elements {
		cells[i] = string(elementType.AppendCell(nil, element))
	}
	return table.TextValue("[" + strings.Join(cells, ",") + "]"), nil
}

// hasInnerArrays relies on a stored array's being rectangular, and having no spaces.
func hasInnerArrays(array table.Value) bool { return strings.HasPrefix(array.Bytes, "[[") }

func merge(old, patch table.Value) (table.Value, error) {
	var fields scan.Object
	isEmpty := old.Class == table.Null || strings.TrimSpace(old.Bytes) == "null"
	if !isEmpty {
		var err error
		fields, err = scan.ParseObject(old.Bytes)
		if err != nil {
			return old, errNoObject
		}
	}
	added, err := scan.ParseObject(patch.Bytes)
	if err != nil {
		return old, errNoObject
	}
	return table.TextValue(slices.Concat(fields, added).WithoutRepeats().String()), nil
}
