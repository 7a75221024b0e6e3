// Package overlay keeps the app's unsettled writes on top of the server's rows (D6).
//
// A collection's table holds what readers see. For each row that an unsettled write touches, the
// server's version is kept as a [Base] in a second table, and the write's ops are in tabstep_ops
// under that base's slot. Whenever either changes, the row is made again from both.
package overlay

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

var errDamaged = errors.New("the server's version of a row that a write has changed is damaged")

// A Base is the server's version of a row that an unsettled write touches.
type Base struct {
	Slot table.Value
	// Op is what the ops are applied to: an upsert, or a delete if the server has no such row.
	Op table.Op
	// Pinned is nil unless an op has a relative change. It has some columns as they were before any such was sent.
	Pinned table.Row
}

// departed is the note of a base that its partition has deleted, and that is kept because a write moves the
// row to another partition. The row would otherwise be in neither until that one has its echo.
const departed = "departed"

// ServerVersion returns the server's version of the row: an upsert or a delete.
func (b *Base) ServerVersion(d *table.Declaration) table.Op {
	if b.Op.Note == departed {
		return table.Op{Verb: table.Delete, Row: d.KeyOf(b.Op.Row)}
	}
	return b.Op
}

// NoSlot marks an op that the declaration no longer has room for. It is uploaded, but not shown.
var NoSlot = table.IntValue(0)

// Bases finds the bases of one table.
type Bases struct {
	table rows.Table
	// isEmpty spares a commit the search for bases.
	isEmpty   bool
	findByKey string
}

// BasesTable returns the name of the table of bases as SQL, which the file format fixes.
func BasesTable(t rows.Table) string { return sqlite.Quote("tabstep_aside_" + t.Declaration.Name) }

// keyColumns returns the names that the table of bases has for the columns of the key.
func keyColumns(t rows.Table) []string {
	names := make([]string, len(t.Declaration.Key))
	for i := range names {
		names[i] = fmt.Sprint("k", i)
	}
	return names
}

// Create makes the table of bases anew. A local collection has none.
func Create(t rows.Table) error {
	d := t.Declaration
	if err := Drop(t); err != nil || d.Spec.Local {
		return err
	}
	names := keyColumns(t)
	definitions := make([]string, len(names))
	for i, column := range d.Key {
		definitions[i] = names[i] + rows.ColumnDefinition(d.Columns[column].Type)
	}
	return t.DB.Exec(fmt.Sprintf("create table %s (slot integer primary key, base blob, %s, unique (%s))",
		BasesTable(t), strings.Join(definitions, ", "), strings.Join(names, ", ")))
}

// Drop removes the table of bases, if it exists.
func Drop(t rows.Table) error { return t.DB.Exec("drop table if exists " + BasesTable(t)) }

// BasesOf returns the bases of a table. A shadow has none, since it holds only the server's rows.
func BasesOf(t rows.Table) (*Bases, error) {
	if t.Declaration.Spec.Local || !t.IsVisible() {
		return &Bases{table: t, isEmpty: true}, nil
	}
	hasAny, err := t.DB.Exists("select 1 from " + BasesTable(t) + " limit 1")
	findByKey := "select slot, base from " + BasesTable(t) + " where " + strings.Join(keyColumns(t), " = ? and ") + " = ?"
	return &Bases{table: t, isEmpty: !hasAny, findByKey: findByKey}, err
}

// IsEmpty reports whether no unsettled write touches the table.
func (b *Bases) IsEmpty() bool { return b.isEmpty }

// Of returns the base of a row, or nil if no unsettled write touches it.
func (b *Bases) Of(row table.Row) (*Base, error) {
	if b.isEmpty {
		return nil, nil
	}
	found, err := b.table.DB.Rows(b.findByKey, b.table.Declaration.AppendKey(nil, row)...)
	if len(found) == 0 {
		return nil, err
	}
	return b.decode(found[0])
}

// IsInserted reports whether an unsettled write inserts the row with the key of the given one.
func (b *Bases) IsInserted(row table.Row) (bool, error) {
	base, err := b.Of(row)
	if base == nil {
		return false, err
	}
	const find = "select 1 from tabstep_ops where collection = ? and slot = ? and inserts = 1"
	return b.table.DB.Exists(find, table.TextValue(b.table.Declaration.Name), base.Slot)
}

// At returns the base in a slot.
func (b *Bases) At(slot table.Value) (*Base, error) {
	found, err := b.table.DB.Rows("select slot, base from "+BasesTable(b.table)+" where slot = ?", slot)
	if len(found) == 0 {
		return nil, errors.Join(errDamaged, err)
	}
	return b.decode(found[0])
}

// Each visits every base. The visitor may change them.
func (b *Bases) Each(visit func(*Base) error) error {
	slots, err := b.table.DB.Rows("select slot from " + BasesTable(b.table) + " order by slot")
	if err != nil {
		return err
	}
	for _, row := range slots {
		base, err := b.At(row[0])
		if err != nil {
			return err
		}
		if err := visit(base); err != nil {
			return err
		}
	}
	return nil
}

// add keeps the server's version of a row that has no base yet.
func (b *Bases) add(serverRow table.Op, key table.Row) (*Base, error) {
	db := b.table.DB
	args := b.table.Declaration.AppendKey([]table.Value{table.NullValue, sqlite.OpBlob(serverRow)}, key)
	if err := db.Run("insert into "+BasesTable(b.table)+" values "+sqlite.Parameters(len(args)), args...); err != nil {
		return nil, err
	}
	b.isEmpty = false
	return &Base{Slot: table.IntValue(db.Raw.LastInsertRowID()), Op: serverRow}, nil
}

func (b *Bases) save(base *Base) error {
	stored := sqlite.OpBlob(base.Op)
	if base.Pinned != nil {
		stored.Bytes += sqlite.OpBlob(table.Op{Verb: table.Update, Row: base.Pinned}).Bytes
	}
	return b.table.DB.Run("update "+BasesTable(b.table)+" set base = ? where slot = ?", stored, base.Slot)
}

func (b *Bases) remove(base *Base) error {
	return b.table.DB.Run("delete from "+BasesTable(b.table)+" where slot = ?", base.Slot)
}

func (b *Bases) decode(row table.Row) (*Base, error) {
	ops, err := table.Batch(row[1].Bytes).Ops(len(b.table.Declaration.Columns))
	if err != nil || len(ops) == 0 {
		return nil, errors.Join(errDamaged, err)
	}
	base := &Base{Slot: row[0], Op: ops[0]}
	if len(ops) > 1 {
		base.Pinned = ops[1].Row
	}
	return base, nil
}

// DecodeOp reads the first op of a blob: a row's copy, a base without its pinned values, or a write's op with its note.
func DecodeOp(d *table.Declaration, stored table.Value) (table.Op, error) {
	ops, err := table.Batch(stored.Bytes).Ops(len(d.Columns))
	if len(ops) == 0 {
		return table.Op{}, errors.Join(errDamaged, err)
	}
	return ops[0], err
}
