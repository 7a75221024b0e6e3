package writes

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// Op is one row's part of a write.
type Op struct {
	Collection string                     `json:"collection"`
	Op         string                     `json:"op"`
	Key        map[string]json.RawMessage `json:"key"`
	Values     map[string]json.RawMessage `json:"values"`
}

// Field is a value for the column at an index of its table.
type Field struct {
	Column int
	Value  pg.Value
}

// Table reads the collection as a shape's table parameter is read.
func (o Op) Table() (pg.Name, error) {
	name, err := pg.ParseName(o.Collection)
	if err != nil {
		return name, fmt.Errorf("collection: %w", err)
	}
	return name, nil
}

// Resolve checks the op against its table. Key is in primary-key order, so it finds at most
// one row, and is nil for an insert. Values is nil for a delete.
func (o Op) Resolve(t *pg.Table) (key, values []Field, err error) {
	if !slices.Contains([]string{"insert", "update", "delete"}, o.Op) {
		return nil, nil, fmt.Errorf("op is %q, but must be insert, update or delete", o.Op)
	}
	if o.Op != "insert" {
		key, err = o.primaryKey(t)
		if err != nil {
			return nil, nil, err
		}
	}
	if o.Op != "delete" {
		values, err = resolveFields(t, o.Values, slices.Sorted(maps.Keys(o.Values)))
	}
	if o.Op == "insert" && len(o.Values) == 0 {
		err = errors.New("an insert needs values")
	}
	return key, values, err
}

func (o Op) primaryKey(t *pg.Table) ([]Field, error) {
	if t.Keyless {
		return nil, fmt.Errorf("table %s has no primary key, so it takes only inserts", t.Name)
	}
	names := make([]string, len(t.Key))
	for i, column := range t.Key {
		names[i] = t.Columns[column].Name
	}
	given := slices.Sorted(maps.Keys(o.Key))
	if !slices.Equal(given, slices.Sorted(slices.Values(names))) {
		return nil, fmt.Errorf("key has the columns %q, but the primary key of %s is %q", given, t.Name, names)
	}
	key, err := resolveFields(t, o.Key, names)
	if i := slices.IndexFunc(key, func(f Field) bool { return !f.Value.Valid }); i >= 0 {
		return nil, fmt.Errorf("key column %q needs a value", names[i])
	}
	return key, err
}

func resolveFields(t *pg.Table, given map[string]json.RawMessage, names []string) ([]Field, error) {
	list := make([]Field, len(names))
	for i, name := range names {
		column, err := t.ColumnIndex(name)
		if err != nil {
			return nil, err
		}
		value, err := toValue(t.Columns[column].Type, given[name])
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", name, err)
		}
		list[i] = Field{column, value}
	}
	return list, nil
}
