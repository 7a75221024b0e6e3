package overlay

import (
	"slices"

	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// Once a relative change has been sent, any version of its row that the server brings may have it already.
// So until its write is taken off, its column is pinned: it is computed from [Base.Pinned], which is from before
// the sending, and not from the server's row (R1).

// Pin marks the relative changes of a range of writes as sent. It reports whether any was not yet.
func (w *Writer) Pin(first, last uint64) (hasChanged bool, err error) {
	const findSlots = "select distinct slot from tabstep_ops where write between ? and ? and +collection = ? and slot != ?"
	slots, err := w.Table.DB.Rows(findSlots, sqlite.Uint(first), sqlite.Uint(last), w.collectionName(), NoSlot)
	if err != nil {
		return false, err
	}
	for _, slot := range slots {
		ops, err := w.opsOn(slot[0])
		if err != nil {
			return false, err
		}
		unsent := slices.DeleteFunc(slices.Clone(ops), func(op storedOp) bool {
			return op.write < first || op.write > last || op.IsSent || len(op.Changes) == 0
		})
		if len(unsent) == 0 {
			continue
		}
		hasChanged = true
		if err := w.pinRow(slot[0], ops, unsent); err != nil {
			return false, err
		}
	}
	return hasChanged, nil
}

func (w *Writer) pinRow(slot table.Value, ops, unsent []storedOp) error {
	base, err := w.Bases.At(slot)
	if err != nil {
		return err
	}
	base.notePinnable(ops)
	if err := w.Bases.save(base); err != nil {
		return err
	}
	lacksPinnedValue := false
	for _, op := range unsent {
		op.IsSent = true
		if err := w.saveOp(op, slot); err != nil {
			return err
		}
		for column := range op.Changes {
			lacksPinnedValue = lacksPinnedValue || base.Pinned[column].Class == table.Absent
		}
	}
	if lacksPinnedValue && base.Op.Verb == table.Upsert {
		return w.recompute(base)
	}
	return nil
}

// notePinnable keeps the server's values of the columns that have relative changes, unless they are pinned
// already. It is called before a change is sent, and before the store loses the row, as to a refetch.
func (b *Base) notePinnable(ops []storedOp) {
	before := b.pinnedRow().Row
	if b.Op.Verb == table.Delete {
		b.Pinned = before
		return
	}
	b.Pinned = make(table.Row, len(before))
	for _, op := range ops {
		for column := range op.Changes {
			b.Pinned[column] = b.Op.Row[column]
		}
	}
	for column := range pinnedColumns(ops) {
		b.Pinned[column] = before[column]
	}
}

// notePinnableIfDeparted is called once an op is stored. A base that departed before the op was made
// has noted no value for it, and goes as soon as no write moves its row.
func (w *Writer) notePinnableIfDeparted(op Op) error {
	if len(op.Changes) == 0 || !w.Table.Declaration.IsPartitioned() {
		return nil
	}
	base, err := w.Bases.Of(op.Row)
	if err != nil || base.Op.Note != departed {
		return err
	}
	ops, err := w.opsOn(base.Slot)
	if err != nil {
		return err
	}
	base.notePinnable(ops)
	return w.Bases.save(base)
}

// pinnedRow returns the pinned values as a row that ops can be applied to.
func (b *Base) pinnedRow() table.Op {
	if b.Pinned == nil {
		return table.Op{Verb: table.Upsert, Row: make(table.Row, len(b.Op.Row))}
	}
	return table.Op{Verb: table.Upsert, Row: b.Pinned}
}

// absorb gives the pinned values the effect of an op that is confirmed, and so is no longer applied on top.
func (b *Base) absorb(d *table.Declaration, op Op) {
	if op.Verb == table.Delete {
		b.Pinned = make(table.Row, len(b.Pinned))
		return
	}
	b.Pinned = op.On(d, b.pinnedRow()).Row
}

func pinnedColumns(ops []storedOp) map[int]bool {
	columns := map[int]bool{}
	for _, op := range ops {
		for column := range op.Changes {
			if op.IsSent {
				columns[column] = true
			}
		}
	}
	return columns
}

// withOps returns a row as its base and its ops make it. If a pinned value is not known, the
// changes that were sent are left out, so that none is ever shown twice.
func (b *Base) withOps(d *table.Declaration, ops []storedOp) table.Op {
	row := table.Op{Verb: b.Op.Verb, Row: b.Op.Row}
	for _, op := range ops {
		if op.IsSent {
			op.Changes = nil
		}
		row = op.On(d, row)
	}
	columns := pinnedColumns(ops)
	if len(columns) == 0 || row.Verb == table.Delete {
		return row
	}
	pinned := b.pinnedRow()
	for _, op := range ops {
		pinned = op.On(d, pinned)
	}
	row.Row = slices.Clone(row.Row)
	for column := range columns {
		if value := pinned.Row[column]; value.Class != table.Absent {
			row.Row[column] = value
		}
	}
	return row
}
