package writes

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/upload"
)

// Field is a value for the column at an index of its table.
type Field struct {
	Column int
	Value  pg.Value
}

// TableName reads an op's collection as a shape's table parameter is read.
func TableName(o upload.Op) (pg.Name, error) {
	name, err := pg.ParseName(o.Collection)
	if err != nil {
		return name, fmt.Errorf("collection: %w", err)
	}
	return name, nil
}

// Resolve checks an op against its table, but for the types in its changes and expect. Key is in primary-key order, so
// it finds at most one row, and is nil for an insert. Values is nil for a delete, and includes the key for an upsert.
func Resolve(o upload.Op, t *pg.Table) (key, values []Field, err error) {
	hasTemporaryKey := len(o.TemporaryColumns()) > 0
	switch {
	case o.Op != "insert":
		key, err = primaryKey(o, t)
	case hasTemporaryKey:
		_, err = primaryKey(o, t)
	case len(o.Values) == 0:
		err = errors.New("an insert needs values")
	}
	if err != nil {
		return nil, nil, err
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(o.Changes)), slices.Sorted(maps.Keys(o.Expect))) {
		if _, err := t.ColumnIndex(name); err != nil {
			return nil, nil, err
		}
	}
	if o.Op != "delete" {
		values, err = resolveFields(t, o.Values, slices.Sorted(maps.Keys(o.Values)))
	}
	return key, values, err
}

func primaryKey(o upload.Op, t *pg.Table) ([]Field, error) {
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
		var err error
		list[i], err = ResolveField(t, name, given[name])
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

// ResolveField turns an upload's value for a column into Postgres's text.
func ResolveField(t *pg.Table, name string, given json.RawMessage) (Field, error) {
	column, err := t.ColumnIndex(name)
	if err != nil {
		return Field{}, err
	}
	value, err := toValue(t.Columns[column].Type, given)
	if err != nil {
		return Field{}, fmt.Errorf("column %q: %w", name, err)
	}
	return Field{column, value}, nil
}
