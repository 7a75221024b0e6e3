package sqlite

import (
	"cmp"
	"strings"
	"unsafe"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/table"
)

// Step binds a statement's arguments, and visits its rows as [Conn.Query] does.
func Step(stmt *sqlite3.Stmt, args []table.Value, visit func(table.Row) error) (err error) {
	for i, v := range args {
		if err := bind(stmt, i+1, v); err != nil {
			return err
		}
	}
	var row table.Row
	for err == nil && stmt.Step() {
		row = row[:0]
		for i := range stmt.ColumnCount() {
			row = append(row, column(stmt, i))
		}
		err = visit(row)
	}
	// An interruption between two rows is known only to the binding, and only until the reset.
	return cmp.Or(err, stmt.Err(), stmt.Reset())
}

func bind(stmt *sqlite3.Stmt, param int, v table.Value) error {
	switch v.Class {
	case table.Integer:
		return stmt.BindInt64(param, v.Int)
	case table.Real:
		return stmt.BindFloat(param, v.Float())
	case table.Text:
		return stmt.BindText(param, v.Bytes)
	case table.Blob:
		if v.Bytes == "" {
			return stmt.BindZeroBlob(param, 0)
		}
		return stmt.BindBlob(param, []byte(v.Bytes))
	}
	return stmt.BindNull(param)
}

func column(stmt *sqlite3.Stmt, i int) table.Value {
	switch stmt.ColumnType(i) {
	case sqlite3.INTEGER:
		return table.IntValue(stmt.ColumnInt64(i))
	case sqlite3.FLOAT:
		return table.RealValue(stmt.ColumnFloat(i))
	case sqlite3.TEXT:
		return table.TextValue(Borrow(stmt.ColumnRawText(i)))
	case sqlite3.BLOB:
		return Blob(stmt.ColumnRawBlob(i))
	}
	return table.NullValue
}

// Argument returns a copy of a value that SQLite has given to a function.
func Argument(v sqlite3.Value) table.Value {
	switch v.Type() {
	case sqlite3.INTEGER:
		return table.IntValue(v.Int64())
	case sqlite3.FLOAT:
		return table.RealValue(v.Float())
	case sqlite3.TEXT:
		return table.TextValue(v.Text())
	case sqlite3.BLOB:
		return table.Value{Class: table.Blob, Bytes: string(v.RawBlob())}
	}
	return table.NullValue
}

// Borrow views bytes as a string. If they are SQLite's, it is good until their statement next steps or is reset.
func Borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Blob views bytes as a value, as [Borrow] does.
func Blob(b []byte) table.Value { return table.Value{Class: table.Blob, Bytes: Borrow(b)} }

// OpBlob returns an op as the file keeps one: a batch of that op alone.
func OpBlob(op table.Op) table.Value { return Blob(table.Batch(nil).Append(op)) }

// Uint returns a seq, or the number of a write, as a value.
func Uint(n uint64) table.Value { return table.IntValue(int64(n)) }

// Bool returns 1 or 0.
func Bool(on bool) table.Value {
	if on {
		return table.IntValue(1)
	}
	return table.IntValue(0)
}

// Quote returns a name as SQL.
func Quote(name string) string { return sqlite3.QuoteIdentifier(name) }

// Parameters returns a list of so many parameters, in brackets.
func Parameters(count int) string {
	return "(" + strings.TrimSuffix(strings.Repeat("?,", count), ",") + ")"
}
