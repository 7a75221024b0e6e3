package upload

import (
	"encoding/json"
	"slices"
)

// Op is one row's part of a write.
type Op struct {
	Collection string `json:"collection"`
	// Op is insert, update, upsert or delete.
	Op     string `json:"op"`
	Key    Fields `json:"key"`
	Values Fields `json:"values"`
	// Changes are an update's relative changes. Their columns are not in Values.
	Changes map[string]Change `json:"changes,omitzero"`
	// Expect, unless nil, holds values that the row must have.
	Expect Fields `json:"expect,omitzero"`
	// Refs names the columns that were sent with a temporary key of an earlier op.
	Refs map[string]Ref `json:"refs,omitzero"`

	temporary []string
}

// Ref is the key column that another column refers to.
type Ref struct {
	Collection string `json:"collection"`
	Column     string `json:"column"`
}

// TemporaryColumns returns the columns of an insert's key that the server is to set.
func (o Op) TemporaryColumns() []string { return slices.Clone(o.temporary) }

func parseOps(bodies []json.RawMessage, version int) ([]Op, error) {
	ops := make([]Op, len(bodies))
	for i, body := range bodies {
		op, err := parseOp(body, version)
		if err == nil {
			err = op.checkForm(version)
		}
		if err != nil {
			return nil, err
		}
		ops[i] = op
	}
	return ops, nil
}

func parseOp(body json.RawMessage, version int) (Op, error) {
	var fields Fields
	if json.Unmarshal(body, &fields) != nil || fields == nil {
		return Op{}, Refusal("an op must be a JSON object: {collection, op, key, values}")
	}
	var op Op
	var changes map[string]Fields
	version1 := map[string]any{"collection": &op.Collection, "op": &op.Op, "key": &op.Key, "values": &op.Values}
	version2 := map[string]any{"changes": &changes, "expect": &op.Expect, "refs": &op.Refs}
	for _, name := range sortedNames(fields) {
		target, inVersion1 := version1[name]
		if !inVersion1 {
			target = version2[name]
		}
		switch {
		case target == nil:
			return Op{}, refusef("an op has no field %q", name)
		case !inVersion1 && version == 1:
			return Op{}, refusef("%s needs a write of version 2", name)
		}
		err := json.Unmarshal(fields[name], target)
		if err != nil || !inVersion1 && isNull(fields[name]) {
			return Op{}, refusef("the field %q of an op has the wrong type", name)
		}
	}
	if op.Values == nil {
		op.Values = Fields{}
	}
	if version == 2 && op.Op == "insert" {
		op.temporary = slices.DeleteFunc(sortedNames(op.Key), func(column string) bool { return op.Values[column] != nil })
	}
	var err error
	op.Changes, err = parseChanges(changes)
	return op, err
}

// checkForm refuses an op that could not be applied to any table.
func (o Op) checkForm(version int) error {
	isPlain := o.Op == "insert" || o.Op == "update" || o.Op == "delete"
	switch {
	case !isPlain && version == 1:
		return refusef("there is no op %q in version 1: it must be insert, update or delete", o.Op)
	case !isPlain && o.Op != "upsert":
		return refusef("there is no op %q: it must be insert, update, upsert or delete", o.Op)
	case o.Changes != nil && o.Op != "update":
		return Refusal("only an update can have changes")
	case o.Expect != nil && o.Op != "update" && o.Op != "delete":
		return Refusal("only an update or a delete can have expect")
	}
	for _, column := range sortedNames(o.Changes) {
		if o.Values[column] != nil {
			return refusef("the column %q is in both values and changes", column)
		}
	}
	for _, column := range o.temporary {
		if !isNumberOrString(o.Key[column]) {
			return refusef("the temporary key in the column %q must be a number or a string", column)
		}
	}
	return nil
}
