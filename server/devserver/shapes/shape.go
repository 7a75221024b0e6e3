// Package shapes owns shape logs: their handles, their snapshots, the messages
// that changes turn into, and reading them by offset. It is handed rows and
// transactions, and knows neither where those come from nor HTTP.
package shapes

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/where"
)

// Definition is what a client asks for, beside the table. Its JSON identifies a log in the SQLite file.
type Definition struct {
	Where  string
	Params []string
	// Columns is nil for all of them.
	Columns []string
	// Queryable, unless nil, bounds Columns and what subsets may name.
	Queryable   []string `json:",omitempty"`
	FullReplica bool
	ChangesOnly bool
}

// ParamError is an error in one parameter of a request.
type ParamError struct {
	Param string
	Err   error
}

func (e ParamError) Error() string { return e.Param + ": " + e.Err.Error() }
func (e ParamError) Unwrap() error { return e.Err }

// StringError is an error that Electric reports as a string, where it has a list of strings for the others.
type StringError struct{ Err error }

func (e StringError) Error() string { return e.Err.Error() }

// Shape is a definition checked against its table.
type Shape struct {
	definition Definition
	table      *pg.Table
	// checked is nil, and filter passes every row, unless Compile made the shape.
	checked *where.CheckedFilter
	filter  where.Predicate
	// columns indexes the selected columns in the table's order, and includes the key.
	columns []int
	// identity is the same for equal definitions, which share one log.
	identity string
	// tags is nil unless the filter has a subquery.
	tags func(pg.Row) Tags
}

// Compile checks a definition. Its errors are ParamErrors.
func Compile(table *pg.Table, definition Definition) (*Shape, error) {
	shape, err := CompileUnfiltered(table, definition)
	if err != nil {
		return nil, err
	}
	shape.checked, err = where.ParseAndCheck(definition.Where, where.Scope{Table: table, Params: definition.Params})
	if err != nil {
		return nil, ParamError{"where", err}
	}
	shape.filter, err = shape.checked.Compile()
	if err != nil {
		return nil, ParamError{"where", err}
	}
	return shape, nil
}

// CompileUnfiltered is Compile for a caller that applies the filter itself, and so hands
// the shape only rows that pass it.
func CompileUnfiltered(table *pg.Table, definition Definition) (*Shape, error) {
	if _, err := selectColumns(table, definition.Queryable); err != nil {
		return nil, ParamError{"queryable_columns", err}
	}
	if definition.Columns == nil {
		definition.Columns = definition.Queryable
	}
	columns, err := selectColumns(table.Restrict(definition.Queryable), definition.Columns)
	if err != nil {
		return nil, ParamError{"columns", err}
	}
	definition.Columns = make([]string, len(columns))
	for i, column := range columns {
		definition.Columns[i] = table.Columns[column].Name
	}
	identity, err := json.Marshal(definition)
	return &Shape{
		definition: definition,
		table:      table,
		filter:     func(pg.Row) bool { return true },
		columns:    columns,
		identity:   string(identity),
	}, err
}

// Definition returns what the shape was made from.
func (s *Shape) Definition() Definition { return s.definition }

// Columns indexes the table's columns that the shape carries.
func (s *Shape) Columns() []int { return s.columns }

func selectColumns(table *pg.Table, names []string) ([]int, error) {
	for _, name := range names {
		if _, err := table.ColumnIndex(name); err != nil {
			return nil, err
		}
	}
	var columns []int
	for i, column := range table.Columns {
		if names == nil || slices.Contains(names, column.Name) {
			columns = append(columns, i)
		} else if slices.Contains(table.Key, i) {
			return nil, fmt.Errorf("must include the primary key column %q", column.Name)
		}
	}
	return columns, nil
}
