package store

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tabstep/tabstep/internal/table"
)

// A collection's table holds what readers see: the server's rows with the unsettled
// writes on top (D6). For each row that such a write touches, the server's version is
// put aside in a second table, and the ops are in tabstep_ops under that aside's slot.

var errAside = errors.New("a row that was put aside is damaged")

// An aside is the server's version of one row.
type aside struct {
	slot table.Value
	// base is an upsert, or a delete if the server has no such row.
	base table.Op
}

// An overlay finds the asides of one relation.
type overlay struct {
	r relation
	// overlaid is false if there are none, which spares a commit the search for them.
	overlaid bool
	lookup   func(key []table.Value) ([]table.Row, error)
}

func (r relation) asides() string { return quote("tabstep_aside_" + r.d.Name) }

func (r relation) asideKey(each func(i int, name string) string, separator string) string {
	parts := make([]string, len(r.d.Key))
	for i, column := range r.d.Key {
		parts[i] = each(column, fmt.Sprint("k", i))
	}
	return strings.Join(parts, separator)
}

func (ch *change) createAsides(r relation) error {
	if err := ch.dropAsides(r); err != nil || r.d.Spec.Local {
		return err
	}
	columns := r.asideKey(func(i int, name string) string { return name + definition(r.d.Columns[i].Type) }, ", ")
	names := r.asideKey(func(_ int, name string) string { return name }, ", ")
	return ch.db.Exec(fmt.Sprintf("create table %s (slot integer primary key, base blob, %s, unique (%s))", r.asides(), columns, names))
}

func (ch *change) dropAsides(r relation) error {
	return ch.db.Exec("drop table if exists " + r.asides())
}

func (s *Store) overlay(r relation) (overlay, error) {
	o := overlay{r: r}
	if r.d.Spec.Local || r.name != r.d.Name {
		return o, nil
	}
	find := "select slot, base from " + r.asides() + " where " + r.asideKey(func(_ int, name string) string { return name + " = ?" }, " and ")
	o.lookup = func(key []table.Value) ([]table.Row, error) { return s.db.rows(find, key...) }
	some, err := s.db.rows("select 1 from " + r.asides() + " limit 1")
	o.overlaid = len(some) > 0
	return o, err
}

// asideOf returns nil if no unsettled write touches the row.
func (o overlay) asideOf(row table.Row) (*aside, error) {
	if !o.overlaid {
		return nil, nil
	}
	found, err := o.lookup(o.r.d.AppendKey(nil, row))
	if len(found) == 0 {
		return nil, err
	}
	return o.r.readAside(found[0])
}

func (r relation) readAside(row table.Row) (*aside, error) {
	base, err := r.readOp(row[1])
	return &aside{row[0], base}, err
}

func (r relation) readOp(v table.Value) (table.Op, error) {
	ops, err := table.Batch(v.Bytes).Ops(len(r.d.Columns))
	if len(ops) != 1 {
		return table.Op{}, errors.Join(errAside, err)
	}
	return ops[0], err
}

func blob(op table.Op) table.Value {
	return table.Value{Class: table.Blob, Bytes: borrow(table.Batch(nil).Append(op))}
}

func (s *Store) eachAside(r relation, visit func(*aside) error) error {
	// The visitor may change the table, so the slots are listed first.
	slots, err := s.db.rows("select slot from " + r.asides() + " order by slot")
	for i := 0; i < len(slots) && err == nil; i++ {
		var a *aside
		if a, err = s.asideAt(r, slots[i][0]); err == nil {
			err = visit(a)
		}
	}
	return err
}

func (s *Store) asideAt(r relation, slot table.Value) (*aside, error) {
	found, err := s.db.rows("select slot, base from "+r.asides()+" where slot = ?", slot)
	if len(found) == 0 {
		return nil, errors.Join(errAside, err)
	}
	return r.readAside(found[0])
}

// over returns a row with an op applied. It never fails: an update skips a row that is gone.
func over(row, op table.Op) table.Op {
	if op.Verb != table.Update {
		return op
	}
	if row.Verb == table.Upsert {
		row.Row = append(table.Row(nil), row.Row...)
		row.Row.Merge(op.Row)
	}
	return row
}

// lay puts a write's op on top of a row as it is shown, and returns the row's slot.
func (w *writer) lay(shown, op table.Op) (slot table.Value, err error) {
	a, err := w.asideOf(op.Row)
	if err != nil {
		return slot, err
	}
	if a == nil {
		args := w.r.d.AppendKey([]table.Value{table.NullValue, blob(shown)}, op.Row)
		if err := w.db.run("insert into "+w.r.asides()+" values "+parameters(len(args)), args...); err != nil {
			return slot, err
		}
		a, w.overlaid = &aside{slot: table.IntValue(w.db.LastInsertRowID())}, true
	}
	return a.slot, w.put(pending(over(shown, op)))
}

func pending(row table.Op) table.Op {
	if row.Verb == table.Upsert {
		row.Note = table.Pending
	}
	return row
}

// rebase takes a new version of a row from the server.
func (w *writer) rebase(a *aside, base table.Op) error {
	a.base = base
	if err := w.db.run("update "+w.r.asides()+" set base = ? where slot = ?", blob(base), a.slot); err != nil {
		return err
	}
	return w.restack(a)
}

// restack shows a row as its base and its ops make it. With no op left, the aside goes.
func (w *writer) restack(a *aside) error {
	row, ops := a.base, 0
	err := w.db.query("select op from tabstep_ops where collection = ? and slot = ? order by n", []table.Value{table.TextValue(w.r.d.Name), a.slot}, func(found table.Row) error {
		op, err := w.r.readOp(found[0])
		if err == nil {
			row, ops = over(row, op), ops+1
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case ops > 0:
		return w.put(pending(row))
	}
	if err := w.db.run("delete from "+w.r.asides()+" where slot = ?", a.slot); err != nil {
		return err
	}
	return w.put(row)
}

// overlayAnew puts the unsettled writes on a table that has just been left with the
// server's rows alone. Tabs reload after that, so no notice lists the rows.
func (ch *change) overlayAnew(r relation) error {
	w, err := ch.writer(r, unseen)
	if err != nil || !w.overlaid {
		return err
	}
	return ch.eachAside(r, func(a *aside) error {
		base, err := w.shown(a.base.Row)
		if err != nil {
			return err
		}
		return w.rebase(a, base)
	})
}

// lift takes the ops of some writes off the rows.
func (w *writer) lift(writes []table.Value) error {
	var slots []table.Value
	listed := map[table.Value]bool{noSlot: true}
	for _, write := range writes {
		lifted, err := w.db.rows("delete from tabstep_ops where write = ? and +collection = ? returning slot", write, table.TextValue(w.r.d.Name))
		if err != nil {
			return err
		}
		for _, row := range lifted {
			if !listed[row[0]] {
				slots, listed[row[0]] = append(slots, row[0]), true
			}
		}
	}
	for _, slot := range slots {
		a, err := w.asideAt(w.r, slot)
		if err == nil {
			err = w.restack(a)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// noSlot marks an op that the declaration no longer has room for. It is uploaded, but not shown.
var noSlot = table.IntValue(0)

// refitOps lays the ops that were written under an old layout on the new, empty table.
func (ch *change) refitOps(r relation, old *table.Declaration) error {
	w, err := ch.writer(r, unseen)
	if err != nil {
		return err
	}
	ops, err := ch.db.rows("select n, op from tabstep_ops where collection = ? and slot != ? order by n", table.TextValue(r.d.Name), noSlot)
	for i := 0; i < len(ops) && err == nil; i++ {
		err = w.refitOp(ops[i][0], ops[i][1], old)
	}
	return err
}

func (w *writer) refitOp(n, stored table.Value, old *table.Declaration) error {
	op, err := relation{d: old}.readOp(stored)
	if err != nil {
		return err
	}
	slot := noSlot
	op, fits := w.r.d.Refit(old, op)
	if fits {
		shown, err := w.shown(op.Row)
		if err == nil {
			slot, err = w.lay(shown, op)
		}
		if err != nil {
			return err
		}
	}
	return w.db.run("update tabstep_ops set slot = ?, op = ? where n = ?", slot, blob(op), n)
}
