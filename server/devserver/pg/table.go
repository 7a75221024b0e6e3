// Package pg owns the development server's model of Postgres: names, types, values in text form, tables and committed
// changes. It does no I/O, and is all that the backends and the shape logs share.
package pg

import (
	"errors"
	"fmt"
	"slices"
)

// Column is one column of a table.
type Column struct {
	Name string
	Type Type
	// Nondeterministic marks a collation under which different texts can be equal.
	Nondeterministic bool `json:",omitempty"`
}

// Table is a table's definition.
type Table struct {
	Name    Name
	Columns []Column
	// Key indexes Columns, in primary-key order. It is never empty.
	Key []int
	// Keyless marks a table without a primary key. Key then lists every column.
	Keyless bool `json:",omitempty"`
	// queryable, unless nil, names the only columns that ColumnIndex finds.
	queryable []string
}

// Restrict returns the table with only some columns open to queries, or all of them for nil.
func (t *Table) Restrict(queryable []string) *Table {
	restricted := *t
	restricted.queryable = queryable
	return &restricted
}

// NewTable checks a definition.
func NewTable(name Name, columns []Column, key []string) (*Table, error) {
	t := &Table{Name: name, Columns: columns}
	for i, column := range columns {
		if column.Name == "" {
			return nil, errors.New("a column's name is empty")
		}
		if first, _ := t.ColumnIndex(column.Name); first != i {
			return nil, fmt.Errorf("column %q is declared twice", column.Name)
		}
	}
	if len(key) == 0 {
		return nil, errors.New("key must name at least one column")
	}
	for _, column := range key {
		i, err := t.ColumnIndex(column)
		switch {
		case err != nil:
			return nil, fmt.Errorf("key: %w", err)
		case columns[i].Type.Nullable:
			return nil, fmt.Errorf("key column %q cannot be nullable", column)
		case slices.Contains(t.Key, i):
			return nil, fmt.Errorf("key names column %q twice", column)
		}
		t.Key = append(t.Key, i)
	}
	return t, nil
}

// ColumnIndex finds a column by its exact name.
func (t *Table) ColumnIndex(column string) (int, error) {
	if t.queryable != nil && !slices.Contains(t.queryable, column) {
		return -1, fmt.Errorf("column %q is not among queryable_columns", column)
	}
	i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == column })
	if i < 0 {
		return i, fmt.Errorf("table %s has no column %q", t.Name, column)
	}
	return i, nil
}

// KeyOf returns a row's primary key.
func (t *Table) KeyOf(row Row) Row {
	key := make(Row, len(t.Key))
	for i, column := range t.Key {
		key[i] = row[column]
	}
	return key
}
