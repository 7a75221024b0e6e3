package table

import (
	"encoding/json"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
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

// Parse reads a value of column i in Postgres's text form.
func (d *Declaration) Parse(i int, text string) (Value, error) {
	if v, ok := d.Columns[i].Type.Parse(text); ok {
		return v, nil
	}
	return Value{}, d.invalid(i, `"`+text+`"`)
}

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
			if row[i], err = d.ParseCell(i, cell); err != nil {
				return nil, err
			}
		}
	}
	return row, nil
}

// AppendCells appends a row as a JSON array of cells, in the order of the spec.
func (d *Declaration) AppendCells(dst []byte, row Row) []byte {
	dst = append(dst, '[')
	for n, i := range d.declared {
		if n > 0 {
			dst = append(dst, ',')
		}
		dst = d.Columns[i].Type.AppendCell(dst, row[i])
	}
	return append(dst, ']')
}

// MaxRowBytes bounds a row, which is copied several times on its way to the screen,
// in modules whose memory never shrinks.
const MaxRowBytes = 16 << 20

// Check returns an error unless op has every value that its verb needs, no NULL
// where the declaration allows none, and a size within bounds.
func (d *Declaration) Check(op Op) error {
	size := 0
	for i, c := range d.Columns {
		if size += len(op.Row[i].Bytes); size > MaxRowBytes {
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
