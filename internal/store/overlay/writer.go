package overlay

import (
	"slices"

	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// A Writer changes the rows of one table, from the server's side or from the app's.
type Writer struct {
	Table rows.Table
	// Rows gets and puts rows as readers see them.
	Rows  *rows.Writer
	Bases *Bases
}

// NewWriter returns a writer that tells onPut of each row as it then stands.
func NewWriter(t rows.Table, onPut func(table.Op)) (*Writer, error) {
	shown, err := t.Writer(onPut)
	if err != nil {
		return nil, err
	}
	bases, err := BasesOf(t)
	return &Writer{Table: t, Rows: shown, Bases: bases}, err
}

func (w *Writer) collectionName() table.Value { return table.TextValue(w.Table.Declaration.Name) }

// WithOp returns a row with an op applied. It never fails: an update skips a row that is gone.
func WithOp(row, op table.Op) table.Op {
	if op.Verb != table.Update {
		return op
	}
	if row.Verb == table.Upsert {
		row.Row = slices.Clone(row.Row)
		row.Row.Merge(op.Row)
	}
	return row
}

func markPending(row table.Op) table.Op {
	row.Pending = row.Verb == table.Upsert
	return row
}

// ServerRow returns the server's version of a row, given its base, which may be nil.
func (w *Writer) ServerRow(base *Base, row table.Row) (table.Op, error) {
	if base != nil {
		return base.ServerVersion(w.Table.Declaration), nil
	}
	return w.Rows.Get(row)
}

// PutServerRow takes a new version of a row from the server, given its base, which may be nil.
func (w *Writer) PutServerRow(base *Base, op table.Op) error {
	if base == nil {
		return w.Rows.Put(op)
	}
	if w.Table.Declaration.IsPartitioned() && op.Verb == table.Delete && base.Op.Verb == table.Upsert {
		op = table.Op{Verb: table.Upsert, Row: base.Op.Row, Note: departed}
	}
	base.Op = op
	if err := w.Bases.save(base); err != nil {
		return err
	}
	return w.recompute(base)
}

// AddOp puts an op of a write on top of a row as it is shown, until that write is removed.
func (w *Writer) AddOp(write uint64, shown, op table.Op) error {
	return w.addOp(write, shown, op, sqlite.Bool(op.Verb == table.Upsert))
}

// AddCascade is [Writer.AddOp] for a delete that is not uploaded. In tabstep_ops, its inserts is NULL.
func (w *Writer) AddCascade(write uint64, shown, op table.Op) error {
	return w.addOp(write, shown, op, table.NullValue)
}

func (w *Writer) addOp(write uint64, shown, op table.Op, inserts table.Value) error {
	slot, err := w.showOp(shown, op)
	if err != nil {
		return err
	}
	return w.Table.DB.Run("insert into tabstep_ops (write, collection, slot, inserts, op) values (?, ?, ?, ?, ?)",
		sqlite.Uint(write), w.collectionName(), slot, inserts, sqlite.OpBlob(op))
}

// showOp applies an op to a row as it is shown, and returns the slot of the row's base.
func (w *Writer) showOp(shown, op table.Op) (slot table.Value, err error) {
	base, err := w.Bases.Of(op.Row)
	if err == nil && base == nil {
		base, err = w.Bases.add(shown, op.Row)
	}
	if err != nil {
		return slot, err
	}
	return base.Slot, w.Rows.Put(markPending(WithOp(shown, op)))
}

// RemoveWrites takes the ops of some writes off the rows.
func (w *Writer) RemoveWrites(numbers ...table.Value) error {
	var slots []table.Value
	listed := map[table.Value]bool{NoSlot: true}
	for _, write := range numbers {
		removed, err := w.Table.DB.Rows("delete from tabstep_ops where write = ? and +collection = ? returning slot", write, w.collectionName())
		if err != nil {
			return err
		}
		for _, row := range removed {
			if slot := row[0]; !listed[slot] {
				listed[slot] = true
				slots = append(slots, slot)
			}
		}
	}
	for _, slot := range slots {
		base, err := w.Bases.At(slot)
		if err != nil {
			return err
		}
		if err := w.recompute(base); err != nil {
			return err
		}
	}
	return nil
}

// recompute shows a row as its base and its ops make it. With no op left, the base goes.
func (w *Writer) recompute(base *Base) error {
	row := table.Op{Verb: base.Op.Verb, Row: base.Op.Row}
	hasOps := false
	const findOps = "select op from tabstep_ops where collection = ? and slot = ? order by n"
	err := w.Table.DB.Query(findOps, []table.Value{w.collectionName(), base.Slot}, func(found table.Row) error {
		op, err := DecodeOp(w.Table.Declaration, found[0])
		if err != nil {
			return err
		}
		row = WithOp(row, op)
		hasOps = true
		return nil
	})
	if err != nil {
		return err
	}
	d := w.Table.Declaration
	if base.Op.Note == departed && (row.Verb == table.Delete || d.InSamePartition(row.Row, base.Op.Row)) {
		base.Op = base.ServerVersion(d)
		if err := w.Bases.save(base); err != nil {
			return err
		}
		return w.recompute(base)
	}
	if hasOps {
		return w.Rows.Put(markPending(row))
	}
	if err := w.Bases.remove(base); err != nil {
		return err
	}
	return w.Rows.Put(row)
}

// Reapply puts the unsettled writes on a table that has just been left with the server's rows alone.
func (w *Writer) Reapply() error {
	if w.Bases.IsEmpty() {
		return nil
	}
	return w.Bases.Each(func(base *Base) error {
		serverRow, err := w.Rows.Get(base.Op.Row)
		if err != nil {
			return err
		}
		return w.PutServerRow(base, serverRow)
	})
}

// Refit puts the ops that were written under an old declaration on the new, empty table.
func (w *Writer) Refit(old *table.Declaration) error {
	db := w.Table.DB
	stored, err := db.Rows("select n, op from tabstep_ops where collection = ? and slot != ? order by n", w.collectionName(), NoSlot)
	if err != nil {
		return err
	}
	for _, row := range stored {
		op, slot, err := w.refitOp(old, row[1])
		if err != nil {
			return err
		}
		if err := db.Run("update tabstep_ops set slot = ?, op = ? where n = ?", slot, sqlite.OpBlob(op), row[0]); err != nil {
			return err
		}
	}
	return nil
}

// refitOp returns a stored op as the new declaration has it, and shows it if enough of it is left.
func (w *Writer) refitOp(old *table.Declaration, stored table.Value) (op table.Op, slot table.Value, err error) {
	op, err = DecodeOp(old, stored)
	if err != nil {
		return op, slot, err
	}
	op, fits := w.Table.Declaration.Refit(old, op)
	if !fits {
		return op, NoSlot, nil
	}
	shown, err := w.Rows.Get(op.Row)
	if err != nil {
		return op, slot, err
	}
	slot, err = w.showOp(shown, op)
	return op, slot, err
}
