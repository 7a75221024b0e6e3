package appsql

import (
	"fmt"
	"math"
	"slices"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func parseArguments(args []wire.Argument) ([]table.Value, error) {
	values := make([]table.Value, len(args))
	for i, arg := range args {
		t, ok := table.ParseType(arg.Type)
		if ok {
			values[i], ok = t.ParseCell(string(arg.Cell))
		}
		if !ok {
			return nil, fault.New(fault.InvalidValue, "value %d of the statement is not a %s", i+1, arg.Type)
		}
	}
	return values, nil
}

// describeColumns names a result's columns, and returns the type of each that comes straight from a table.
func describeColumns(stmt *sqlite3.Stmt, stored []*catalog.Collection, result *wire.Result) ([]*table.Type, error) {
	types := make([]*table.Type, stmt.ColumnCount())
	for i := range types {
		column := table.ColumnSpec{Name: stmt.ColumnName(i)}
		if slices.ContainsFunc(result.Columns, func(other table.ColumnSpec) bool { return other.Name == column.Name }) {
			return nil, fault.New(fault.InvalidQuery, "the result has two columns named %q; rename one with `as`", column.Name)
		}
		if c := findCollection(stored, stmt.ColumnTableName(i)); c != nil {
			if at, err := c.Declaration.Column(stmt.ColumnOriginName(i)); err == nil {
				types[i] = &c.Declaration.Columns[at].Type
				column.Type = types[i].String()
			}
		}
		result.Columns = append(result.Columns, column)
	}
	return types, nil
}

// appendRow appends a row of a [wire.Result].
func appendRow(dst []byte, types []*table.Type, row table.Row) []byte {
	dst = append(dst, '[')
	for i, v := range row {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendCell(dst, types[i], v)
	}
	return append(dst, ']')
}

// appendCell names a value's type beside it where the page could not tell. A union can put any value in a typed column.
func appendCell(dst []byte, declared *table.Type, v table.Value) []byte {
	if declared != nil && declared.Holds(v) {
		return declared.AppendCell(dst, v)
	}
	typeName, isPlainJSON := typeOf(v)
	t, _ := table.ParseType(typeName)
	if isPlainJSON && declared == nil {
		return t.AppendCell(dst, v)
	}
	dst = fmt.Appendf(dst, `{"type":%q,"cell":`, typeName)
	return append(t.AppendCell(dst, v), '}')
}

// typeOf returns a type that holds a value, and whether JSON says the value exactly.
func typeOf(v table.Value) (name string, isPlainJSON bool) {
	const maxSafeInteger = 1<<53 - 1
	switch v.Class {
	case table.Integer:
		if -maxSafeInteger <= v.Int && v.Int <= maxSafeInteger {
			return "int4", true
		}
		return "int8", false
	case table.Real:
		isNegativeZero := v.Float() == 0 && math.Signbit(v.Float())
		return "float8", !math.IsInf(v.Float(), 0) && !isNegativeZero
	case table.Blob:
		return "bytea", false
	}
	return "text", true
}
