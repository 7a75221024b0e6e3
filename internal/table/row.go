package table

import (
	"encoding/json"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/scan"
)

// CompareKeys orders two rows by their keys. Rows that compare equal are one row.
func (d *Declaration) CompareKeys(a, b Row) int {
	for _, i := range d.Key {
		if order := d.Columns[i].Type.Compare(a[i], b[i]); order != 0 {
			return order
		}
	}
	return 0
}

// CompareValues orders two lists that have a value for each of some columns.
func (d *Declaration) CompareValues(columns []int, a, b []Value) int {
	for i, column := range columns {
		if order := d.Columns[column].Type.Compare(a[i], b[i]); order != 0 {
			return order
		}
	}
	return 0
}

// KeyOf returns a row that has the key of the given one, and no other column.
func (d *Declaration) KeyOf(row Row) Row {
	key := make(Row, len(d.Columns))
	for _, i := range d.Key {
		key[i] = row[i]
	}
	return key
}

// RowOf returns a row that has some columns, and no others.
func (d *Declaration) RowOf(columns []int, values []Value) Row {
	row := make(Row, len(d.Columns))
	for i, column := range columns {
		row[column] = values[i]
	}
	return row
}

// AppendKey appends the values of a row's key, in the key's order.
func (d *Declaration) AppendKey(dst []Value, row Row) []Value {
	for _, i := range d.Key {
		dst = append(dst, row[i])
	}
	return dst
}

// Parse reads a value of column i in Postgres's text form.
func (d *Declaration) Parse(i int, text string) (Value, error) {
	if v, ok := d.Columns[i].Type.Parse(text); ok {
		return v, nil
	}
	return Value{}, d.InvalidText(i, text)
}

// InvalidText returns the error for a text that is no value of column i.
func (d *Declaration) InvalidText(i int, text string) error { return d.invalid(i, `"`+text+`"`) }

// ParseCell reads a value of column i as the page sends it.
func (d *Declaration) ParseCell(i int, cell json.RawMessage) (Value, error) {
	if v, ok := d.Columns[i].Type.ParseCell(string(cell)); ok {
		return v, nil
	}
	return Value{}, d.invalid(i, string(cell))
}

func (d *Declaration) invalid(i int, text string) error {
	c := d.Columns[i]
	return fault.New(fault.InvalidValue, "%s.%s is declared as %s, and %s is not one", d.Name, c.Name, c.Type, fault.Excerpt(text))
}

// ParseCells reads a row, whole or partial, as the page sends it.
func (d *Declaration) ParseCells(cells map[string]json.RawMessage) (Row, error) {
	row := make(Row, len(d.Columns))
	for i, c := range d.Columns {
		if cell, ok := cells[c.Name]; ok {
			var err error
			row[i], err = d.ParseCell(i, cell)
			if err != nil {
				return nil, err
			}
		}
	}
	return row, nil
}

// ParseOp is [Declaration.ParseCells] and then [Declaration.Check].
func (d *Declaration) ParseOp(verb Verb, cells map[string]json.RawMessage) (Op, error) {
	row, err := d.ParseCells(cells)
	if err != nil {
		return Op{}, err
	}
	op := Op{Verb: verb, Row: row}
	return op, d.Check(op)
}

// AppendCells appends a row as a JSON array of cells, in the order of the spec. A
// row that is pending has a 1 after them.
func (d *Declaration) AppendCells(dst []byte, shown ShownRow) []byte {
	dst = append(dst, '[')
	for n, i := range d.declared {
		if n > 0 {
			dst = append(dst, ',')
		}
		dst = d.Columns[i].Type.AppendCell(dst, shown.Row[i])
	}
	if shown.Pending {
		dst = append(dst, ",1"...)
	}
	return append(dst, ']')
}

// DeclaredOrder returns the columns' names in the order of the spec.
func (d *Declaration) DeclaredOrder() []string {
	names := make([]string, len(d.Spec.Columns))
	for i, c := range d.Spec.Columns {
		names[i] = c.Name
	}
	return names
}

// InOrder returns the declaration as another tab has it, which lists the columns in the given order.
func (d *Declaration) InOrder(names []string) (*Declaration, error) {
	other := *d
	other.declared = make([]int, len(names))
	for n, name := range names {
		i, err := d.Column(name)
		if err != nil {
			return nil, err
		}
		other.declared[n] = i
	}
	return &other, nil
}

// AppendObject appends the columns that a row has as a JSON object.
func (d *Declaration) AppendObject(dst []byte, row Row, appendValue func(Type, []byte, Value) []byte) []byte {
	dst = append(dst, '{')
	start := len(dst)
	for _, i := range d.declared {
		if row[i].Class == Absent {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = appendValue(d.Columns[i].Type, append(scan.AppendText(dst, d.Columns[i].Name), ':'), row[i])
	}
	return append(dst, '}')
}

// ShowKey writes a row's key for a message.
func (d *Declaration) ShowKey(row Row) string {
	return fault.Excerpt(string(d.AppendObject(nil, d.KeyOf(row), Type.AppendCell)))
}

// RepeatedKey returns the error for a row whose key another of the server's rows has too.
func (d *Declaration) RepeatedKey(row Row) error {
	return fault.New(fault.SchemaMismatch, "two rows of %s have the key %s; the server's table has no primary key, and the key of such a table "+
		"is all of its columns. Declare them all as the key, or give the table a primary key", d.Name, d.ShowKey(row))
}

// Refit rewrites an op that was made under another declaration. What no longer fits is
// left out. It reports false if too little remains for an op with that verb.
func (d *Declaration) Refit(old *Declaration, op Op) (Op, bool) {
	row := make(Row, len(d.Columns))
	for i, c := range d.Columns {
		if op.Verb == Upsert && c.Type.Nullable {
			row[i] = NullValue
		}
		at, err := old.Column(c.Name)
		if err != nil || op.Row[at].Class == Absent {
			continue
		}
		if v, ok := c.Type.ParseCell(string(old.Columns[at].Type.AppendCell(nil, op.Row[at]))); ok && (v.Class != Null || c.Type.Nullable) {
			row[i] = v
		}
	}
	op.Row = row
	return op, d.Check(op) == nil
}

// MaxRowBytes bounds a row, which is copied several times on its way to the screen,
// in modules whose memory never shrinks.
const MaxRowBytes = 16 << 20

// Check returns an error unless op has every value that its verb needs, no NULL
// where the declaration allows none, and a size within bounds.
func (d *Declaration) Check(op Op) error {
	size := 0
	for i, c := range d.Columns {
		size += len(op.Row[i].Bytes)
		if size > MaxRowBytes {
			return fault.New(fault.TooLarge, "a row of %s is over %d MiB at its column %q; leave that column out of the declaration", d.Name, MaxRowBytes>>20, c.Name)
		}
		switch class := op.Row[i].Class; {
		case class == Absent && (op.Verb == Upsert || slices.Contains(d.Key, i)):
			return fault.New(fault.InvalidValue, "a row of %s came without its column %q", d.Name, c.Name)
		case class == Null && !c.Type.Nullable:
			return fault.New(fault.InvalidValue, "%s.%s is null in a row; declare it as '%s?' to allow that", d.Name, c.Name, c.Type)
		}
	}
	return nil
}
