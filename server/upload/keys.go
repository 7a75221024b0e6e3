package upload

import (
	"encoding/json"
	"maps"
	"slices"
)

// KeyChange gives the real key of a row that was inserted with a temporary one. From is the op's key as it was sent.
// To has the same form, so an int8 or a numeric is a string.
type KeyChange struct {
	Collection string `json:"collection"`
	From       Fields `json:"from"`
	To         Fields `json:"to"`
}

// temporaryKey is a value that an insert has sent in place of a key column's real one.
type temporaryKey struct {
	owner Ref
	text  string
}

// realKeys holds what the server has set so far, within one write.
type realKeys map[temporaryKey]json.RawMessage

// EachOp passes a copy of each op to apply, in order, with real keys in place of the temporary keys of earlier ops.
// apply returns the values that the server gave to the op's TemporaryColumns.
func (w Write) EachOp(apply func(Op) (serverSet Fields, err error)) ([]KeyChange, error) {
	var changes []KeyChange
	known := realKeys{}
	for _, sent := range w.Ops {
		op, err := known.resolve(sent)
		if err != nil {
			return nil, err
		}
		serverSet, err := apply(op)
		if err != nil {
			return nil, err
		}
		if len(op.temporary) == 0 {
			continue
		}
		realKey := maps.Clone(op.Key)
		for _, column := range op.temporary {
			realKey[column] = serverSet[column]
			known[temporaryKey{Ref{op.Collection, column}, scalarText(sent.Key[column])}] = serverSet[column]
		}
		changes = append(changes, KeyChange{Collection: op.Collection, From: sent.Key, To: realKey})
	}
	return changes, nil
}

// resolve returns a copy of op that holds the real keys.
func (known realKeys) resolve(op Op) (Op, error) {
	op.Key = maps.Clone(op.Key)
	op.Values = maps.Clone(op.Values)
	op.Expect = maps.Clone(op.Expect)
	for _, column := range sortedNames(op.Refs) {
		replaced := known.replace(op, column, op.Refs[column])
		if !replaced {
			return op, refusef("refs names the column %q, which holds no temporary key of an earlier op", column)
		}
	}
	for column := range op.Key {
		if _, hasRef := op.Refs[column]; !hasRef {
			known.replace(op, column, Ref{op.Collection, column})
		}
	}
	return op, nil
}

// replace puts the real key wherever a column of op holds a temporary key of owner, and reports whether it found any.
func (known realKeys) replace(op Op, column string, owner Ref) (replaced bool) {
	if slices.Contains(op.temporary, column) {
		// This column waits for a real key of its own.
		return false
	}
	for _, fields := range []Fields{op.Key, op.Values, op.Expect} {
		value := fields[column]
		if value == nil || !isNumberOrString(value) {
			continue
		}
		if realKey, found := known[temporaryKey{owner, scalarText(value)}]; found {
			fields[column] = realKey
			replaced = true
		}
	}
	return replaced
}
