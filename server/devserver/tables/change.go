package tables

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/writes"
	"github.com/tabstep/tabstep/server/upload"
)

// relativeChange is an upload's change whose type has been checked. Its Value is the operand, as Postgres's text.
type relativeChange struct {
	writes.Field
	kind string
}

func (t *Table) resolveChanges(given map[string]upload.Change) (changes []relativeChange, err error) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		column, err := t.ColumnIndex(name)
		if err != nil {
			return nil, err
		}
		kind := t.Columns[column].Type
		if err := given[name].CheckType(name, kind.Name, kind.Dims > 0); err != nil {
			return nil, err
		}
		operand, err := writes.ResolveField(t.Table, name, given[name].Value)
		if err != nil {
			return nil, err
		}
		// Postgres merges as jsonb, whatever the column's type.
		if given[name].Kind == "merge" && hasEscapedNUL(operand.Value.Text) {
			return nil, fmt.Errorf("column %q: jsonb cannot hold the character U+0000", name)
		}
		changes = append(changes, relativeChange{operand, given[name].Kind})
	}
	return changes, nil
}

// hasEscapedNUL reports whether JSON holds U+0000. An escaped backslash starts no escape of its own.
func hasEscapedNUL(text string) bool {
	return strings.Contains(strings.ReplaceAll(text, `\\`, ""), `\u0000`)
}

// applyTo returns a column's value after the change.
func (c relativeChange) applyTo(column pg.Column, current pg.Value) (pg.Value, error) {
	switch {
	case c.kind == "merge":
		return c.merge(column, current)
	case c.kind == "add" && !current.Valid:
		return c.editArray(column, "{}")
	case !current.Valid:
		return current, nil
	case c.kind == "increment":
		sum, err := column.Type.Add(current.Text, c.Value.Text)
		return pg.Text(sum), err
	}
	return c.editArray(column, current.Text)
}

func (c relativeChange) editArray(column pg.Column, current string) (pg.Value, error) {
	if pg.IsNestedArray(current) {
		return pg.Value{}, refusef("the array in the column %q has more than one dimension", column.Name)
	}
	elements, err := pg.ArrayElements(current)
	if err != nil {
		return pg.Value{}, err
	}
	operands, err := pg.ArrayElements(c.Value.Text)
	for _, operand := range operands {
		equalsOperand := func(element pg.Value) bool { return column.Type.Element().NotDistinct(element, operand) }
		if c.kind == "remove" {
			elements = slices.DeleteFunc(elements, equalsOperand)
		} else if !slices.ContainsFunc(elements, equalsOperand) {
			elements = append(elements, operand)
		}
	}
	return pg.Text(pg.ArrayOf(elements)), err
}

func (c relativeChange) merge(column pg.Column, current pg.Value) (pg.Value, error) {
	var object upload.Fields
	if current.Valid && json.Unmarshal([]byte(current.Text), &object) != nil {
		return pg.Value{}, refusef("cannot merge into the column %q, whose value is not an object", column.Name)
	}
	// Decoding into a map keeps the fields that it has.
	if err := json.Unmarshal([]byte(c.Value.Text), &object); err != nil {
		return pg.Value{}, err
	}
	var merged bytes.Buffer
	encoder := json.NewEncoder(&merged)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(object)
	return pg.Text(strings.TrimSpace(merged.String())), err
}
