package upload

import (
	"encoding/json"
	"slices"
	"strings"
)

// Change is a relative change to a column.
type Change struct {
	// Kind is increment, add, remove or merge.
	Kind string
	// Value is the amount, the array of elements, or the object to merge.
	Value json.RawMessage
}

// MarshalJSON writes the change as an upload has it.
func (c Change) MarshalJSON() ([]byte, error) { return json.Marshal(Fields{c.Kind: c.Value}) }

// CheckType refuses the change for a column of the wrong type. typeName is the name in Postgres's catalogue, such as
// int4, and for an array it is the element's.
func (c Change) CheckType(column, typeName string, isArray bool) error {
	isNumber := slices.Contains([]string{"int2", "int4", "int8", "float4", "float8", "numeric"}, typeName)
	switch {
	case c.Kind == "increment" && (isArray || !isNumber):
		return refusef("cannot increment the column %q, which is not a number", column)
	case c.Kind == "merge" && (isArray || !isJSONType(typeName)):
		return refusef("cannot merge into the column %q, which is not json or jsonb", column)
	case (c.Kind == "add" || c.Kind == "remove") && (!isArray || isJSONType(typeName)):
		return refusef("cannot %s elements of the column %q, which is not an array, or is one of JSON", c.Kind, column)
	}
	return nil
}

func isJSONType(typeName string) bool { return typeName == "json" || typeName == "jsonb" }

func parseChanges(given map[string]Fields) (map[string]Change, error) {
	if given == nil {
		return nil, nil
	}
	changes := map[string]Change{}
	for _, column := range sortedNames(given) {
		kinds := sortedNames(given[column])
		if len(kinds) != 1 {
			return nil, refusef("the column %q needs exactly one change: increment, add, remove or merge", column)
		}
		change := Change{Kind: kinds[0], Value: given[column][kinds[0]]}
		if err := change.checkForm(column); err != nil {
			return nil, err
		}
		changes[column] = change
	}
	return changes, nil
}

func (c Change) checkForm(column string) error {
	switch c.Kind {
	case "increment":
		if !isNumberOrString(c.Value) {
			return refusef("the increment of the column %q must be a number", column)
		}
	case "add", "remove":
		var elements []json.RawMessage
		_ = json.Unmarshal(c.Value, &elements) // Anything but an array leaves elements nil.
		if elements == nil || slices.ContainsFunc(elements, isNotScalar) {
			return refusef("%s for the column %q needs an array, without nulls, arrays or objects in it", c.Kind, column)
		}
	case "merge":
		if !startsWith(c.Value, '{') {
			return refusef("merge for the column %q needs an object", column)
		}
	default:
		return refusef("there is no change %q: it must be increment, add, remove or merge", c.Kind)
	}
	return nil
}

func isNumberOrString(value json.RawMessage) bool {
	return strings.ContainsRune(`"-0123456789`, rune(value[0]))
}

func isNotScalar(value json.RawMessage) bool {
	return isNull(value) || startsWith(value, '[') || startsWith(value, '{')
}
