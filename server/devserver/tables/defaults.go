package tables

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/writes"
	"github.com/tabstep/tabstep/server/upload"
)

// Default is what the server puts in a column. As JSON it is "serial", "now", "uuid" or {"value": a constant}.
type Default struct {
	// Kind is serial, now or uuid, or else empty for the constant Value.
	Kind  string
	Value json.RawMessage
}

// defaultTypes lists the types that each kind of default can fill.
var defaultTypes = map[string][]string{
	"serial": {"int2", "int4", "int8", "numeric"},
	"now":    {"timestamptz", "timestamp", "date"},
	"uuid":   {"uuid", "text"},
}

// UnmarshalJSON reads either form.
func (d *Default) UnmarshalJSON(raw []byte) error {
	if json.Unmarshal(raw, &d.Kind) == nil && defaultTypes[d.Kind] != nil {
		return nil
	}
	var constant upload.Fields
	if json.Unmarshal(raw, &constant) != nil || len(constant) != 1 || constant["value"] == nil {
		return errors.New(`a default must be "serial", "now", "uuid" or {"value": a constant}`)
	}
	d.Value = constant["value"]
	return nil
}

// MarshalJSON writes what UnmarshalJSON reads.
func (d Default) MarshalJSON() ([]byte, error) {
	if d.Kind != "" {
		return json.Marshal(d.Kind)
	}
	return json.Marshal(upload.Fields{"value": d.Value})
}

func (d Default) check(t *pg.Table, column pg.Column) error {
	if d.Kind == "" {
		_, err := writes.ResolveField(t, column.Name, d.Value)
		return err
	}
	if column.Type.Dims > 0 || !slices.Contains(defaultTypes[d.Kind], column.Type.Name) {
		return fmt.Errorf("column %q must be one of %q for the default %s", column.Name, defaultTypes[d.Kind], d.Kind)
	}
	return nil
}

// newRow returns a row of values, with the defaults in the columns that they leave out.
func (t *Table) newRow(values []writes.Field, now time.Time) (pg.Row, error) {
	row := withFields(make(pg.Row, len(t.Columns)), values)
	for i, column := range t.Columns {
		_, hasDefault := t.Rules.Defaults[column.Name]
		isGiven := slices.ContainsFunc(values, func(field writes.Field) bool { return field.Column == i })
		if !hasDefault || isGiven {
			continue
		}
		var err error
		row[i], err = t.defaultValue(i, now)
		if err != nil {
			return nil, err
		}
	}
	return row, nil
}

func (t *Table) defaultValue(index int, now time.Time) (pg.Value, error) {
	column := t.Columns[index]
	rule := t.Rules.Defaults[column.Name]
	switch rule.Kind {
	case "uuid":
		return pg.Text(randomUUID()), nil
	case "now":
		text, err := column.Type.Canonical(pg.Timestamptz(now))
		return pg.Text(text), err
	case "serial":
		last, err := t.lastSerial(index)
		if err != nil {
			return pg.Value{}, err
		}
		next, err := column.Type.Add(strconv.FormatInt(last, 10), "1")
		return pg.Text(next), err
	}
	field, err := writes.ResolveField(t.Table, column.Name, rule.Value)
	return field.Value, err
}

func randomUUID() string {
	id := make([]byte, 16)
	_, _ = rand.Read(id)      // It never fails.
	id[6] = id[6]&0x0f | 0x40 // Version 4.
	id[8] = id[8]&0x3f | 0x80 // The variant of RFC 9562.
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

// lastSerial returns the highest number that a serial column has held. The first call reads the whole table, and from
// then on advanceSerials keeps the number.
func (t *Table) lastSerial(column int) (last int64, err error) {
	name := t.Columns[column].Name
	found, err := t.tx.First(func(row *sqlite3.Stmt) { last = row.ColumnInt64(0) },
		`SELECT last FROM serials WHERE storage = ? AND name = ?`, t.storageName, name)
	if err != nil || found {
		return last, err
	}
	for row, err := range t.Rows() {
		if err != nil {
			return 0, err
		}
		last = max(last, wholeNumber(row[column]))
	}
	return last, t.tx.Exec(`INSERT INTO serials VALUES (?, ?, ?)`, t.storageName, name, last)
}

// advanceSerials keeps the serial columns from giving out a number that is in a row which is being stored.
func (t *Table) advanceSerials(row pg.Row) error {
	for name, rule := range t.Rules.Defaults {
		if rule.Kind != "serial" {
			continue
		}
		column, _ := t.ColumnIndex(name) // SetRules has checked it.
		const advance = `UPDATE serials SET last = max(last, ?) WHERE storage = ? AND name = ?`
		if err := t.tx.Exec(advance, wholeNumber(row[column]), t.storageName, name); err != nil {
			return err
		}
	}
	return nil
}

// wholeNumber returns zero for NULL and for a fraction.
func wholeNumber(value pg.Value) int64 {
	number, _ := strconv.ParseInt(value.Text, 10, 64)
	return number
}
