package overlay

import (
	"cmp"
	"maps"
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
	// lagging is nil but within [Writer.ShowingOnce]. It has the slots of the rows that have yet to be shown on their new bases.
	lagging map[int64]bool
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

// A storedOp is a row of tabstep_ops.
type storedOp struct {
	Op
	n     table.Value
	write uint64
}

// readOps returns the collection's ops that a condition picks, in their order. The collection is its first parameter.
func (w *Writer) readOps(d *table.Declaration, condition string, args ...table.Value) ([]storedOp, error) {
	found, err := w.Table.DB.Rows("select n, write, op from tabstep_ops where "+condition+" order by n", append([]table.Value{w.collectionName()}, args...)...)
	if err != nil {
		return nil, err
	}
	ops := make([]storedOp, len(found))
	// A counter can have thousands of ops with the same note, which is slow to read.
	byNote := map[string]Op{}
	for i, row := range found {
		given, err := DecodeOp(d, row[2])
		op, isKnown := byNote[given.Note]
		if err == nil && !isKnown {
			op, _, err = ReadOp(d, given)
			byNote[given.Note] = op
		}
		if err != nil {
			return nil, err
		}
		op.Verb, op.Row = given.Verb, given.Row
		ops[i] = storedOp{Op: op, n: row[0], write: uint64(row[1].Int)}
	}
	return ops, nil
}

func (w *Writer) opsOn(slot table.Value) ([]storedOp, error) {
	return w.readOps(w.Table.Declaration, "collection = ? and slot = ?", slot)
}

func (w *Writer) saveOp(op storedOp, slot table.Value) error {
	return w.Table.DB.Run("update tabstep_ops set slot = ?, op = ? where n = ?", slot, op.encode(w.Table.Declaration), op.n)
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
	if w.lagging != nil && op.Verb == table.Upsert {
		w.lagging[base.Slot.Int] = true
		base.Op = op
		return w.Bases.save(base)
	}
	ops, err := w.opsOn(base.Slot)
	if err != nil {
		return err
	}
	if op.Verb == table.Delete && base.Op.Verb == table.Upsert {
		if slices.ContainsFunc(ops, func(op storedOp) bool { return len(op.Changes) > 0 }) {
			base.notePinnable(ops)
		}
		if w.Table.Declaration.IsPartitioned() {
			op = table.Op{Verb: table.Upsert, Row: base.Op.Row, Note: departed}
		}
	}
	base.Op = op
	if err := w.Bases.save(base); err != nil {
		return err
	}
	return w.show(base, ops)
}

// ShowingOnce calls put, which takes versions of rows from the server. A row that writes touch is made again only
// after its last. The echoes of many writes to one row would otherwise each replay all of them.
func (w *Writer) ShowingOnce(put func() error) error {
	if w.lagging != nil || w.Bases.IsEmpty() {
		return put()
	}
	lagging := map[int64]bool{}
	w.lagging = lagging
	err := put()
	w.lagging = nil
	for _, slot := range slices.Sorted(maps.Keys(lagging)) {
		if err == nil {
			err = w.recomputeAt(table.IntValue(slot))
		}
	}
	return err
}

// The values of inserts in tabstep_ops. It is NULL for a cascade.
const (
	updatesOrDeletes = iota
	inserts
	upserts
)

// AddOp puts an op of a write on top of a row as it is shown, until that write is removed.
func (w *Writer) AddOp(write uint64, shown table.Op, op Op) error {
	kind := int64(updatesOrDeletes)
	if op.Replaces {
		kind = upserts
	} else if op.Inserts() {
		kind = inserts
	}
	return w.addOp(write, shown, op, table.IntValue(kind))
}

// AddCascade is [Writer.AddOp] for a delete that is not uploaded.
func (w *Writer) AddCascade(write uint64, shown table.Op, op Op) error {
	return w.addOp(write, shown, op, table.NullValue)
}

func (w *Writer) addOp(write uint64, shown table.Op, op Op, kind table.Value) error {
	slot, err := w.showOp(shown, op)
	if err != nil {
		return err
	}
	err = w.Table.DB.Run("insert into tabstep_ops (write, collection, slot, inserts, op) values (?, ?, ?, ?, ?)",
		sqlite.Uint(write), w.collectionName(), slot, kind, op.encode(w.Table.Declaration))
	if err != nil {
		return err
	}
	return w.notePinnableIfDeparted(op)
}

// showOp applies an op to a row as it is shown, and returns the slot of the row's base.
func (w *Writer) showOp(shown table.Op, op Op) (slot table.Value, err error) {
	base, err := w.baseFor(shown, op.Row)
	if err != nil {
		return slot, err
	}
	return base.Slot, w.Rows.Put(markPending(op.On(w.Table.Declaration, shown)))
}

// baseFor returns the base of a row, and makes one of the row as it is shown if there is none.
func (w *Writer) baseFor(shown table.Op, key table.Row) (*Base, error) {
	base, err := w.Bases.Of(key)
	if err == nil && base == nil {
		return w.Bases.add(shown, key)
	}
	return base, err
}

// OpsOf returns those that a write has on the table's rows. An op that a deploy has left no room for is on none.
func (w *Writer) OpsOf(write uint64) ([]Op, error) {
	stored, err := w.readOps(w.Table.Declaration, "+collection = ? and write = ? and slot != ?", sqlite.Uint(write), NoSlot)
	ops := make([]Op, len(stored))
	for i, op := range stored {
		ops[i] = op.Op
	}
	return ops, err
}

// ReplaceOnlyOp puts an op in the place of the only one of a write, which is on the same row.
func (w *Writer) ReplaceOnlyOp(write uint64, op Op) error {
	err := w.Table.DB.Run("update tabstep_ops set op = ? where write = ?", op.encode(w.Table.Declaration), sqlite.Uint(write))
	if err != nil {
		return err
	}
	if err := w.notePinnableIfDeparted(op); err != nil {
		return err
	}
	base, err := w.Bases.Of(op.Row)
	if err != nil {
		return err
	}
	return w.recompute(base)
}

// RemoveWrites takes the ops of some writes off the rows, as if they had never been made.
func (w *Writer) RemoveWrites(numbers ...table.Value) error {
	slots, err := w.slotsOf(numbers)
	if err != nil {
		return err
	}
	return w.removeFrom(slots, numbers)
}

// RemoveConfirmed takes the ops of some writes off the rows, whose server's versions now have their effect. The numbers must be in order.
func (w *Writer) RemoveConfirmed(numbers ...table.Value) error {
	slots, err := w.slotsOf(numbers)
	if err != nil {
		return err
	}
	for _, slot := range slots {
		if err := w.absorbWrites(slot, numbers); err != nil {
			return err
		}
	}
	return w.removeFrom(slots, numbers)
}

func (w *Writer) absorbWrites(slot table.Value, numbers []table.Value) error {
	base, err := w.Bases.At(slot)
	if err != nil || base.Pinned == nil {
		return err
	}
	last := numbers[len(numbers)-1]
	ops, err := w.readOps(w.Table.Declaration, "collection = ? and slot = ? and +write <= ?", slot, last)
	if err != nil {
		return err
	}
	for _, op := range ops {
		// A partition may confirm a later write to another row first.
		if _, isConfirmed := slices.BinarySearchFunc(numbers, op.write, compareNumber); isConfirmed {
			base.absorb(w.Table.Declaration, op.Op)
		}
	}
	return w.Bases.save(base)
}

func compareNumber(number table.Value, write uint64) int {
	return cmp.Compare(uint64(number.Int), write)
}

// slotsOf returns the slots of the rows that some writes touch.
func (w *Writer) slotsOf(numbers []table.Value) (slots []table.Value, err error) {
	listed := map[table.Value]bool{NoSlot: true}
	for _, write := range numbers {
		found, err := w.Table.DB.Rows("select slot from tabstep_ops where write = ? and +collection = ?", write, w.collectionName())
		if err != nil {
			return nil, err
		}
		for _, row := range found {
			if slot := row[0]; !listed[slot] {
				listed[slot] = true
				slots = append(slots, slot)
			}
		}
	}
	return slots, nil
}

func (w *Writer) removeFrom(slots, numbers []table.Value) error {
	for _, write := range numbers {
		if err := w.Table.DB.Run("delete from tabstep_ops where write = ? and +collection = ?", write, w.collectionName()); err != nil {
			return err
		}
	}
	for _, slot := range slots {
		if err := w.recomputeAt(slot); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) recomputeAt(slot table.Value) error {
	base, err := w.Bases.At(slot)
	if err != nil {
		return err
	}
	return w.recompute(base)
}

func (w *Writer) recompute(base *Base) error {
	ops, err := w.opsOn(base.Slot)
	if err != nil {
		return err
	}
	return w.show(base, ops)
}

// show puts a row as its base and its ops make it. With no op left, the base goes.
func (w *Writer) show(base *Base, ops []storedOp) error {
	d := w.Table.Declaration
	row := base.withOps(d, ops)
	if base.Op.Note == departed && (row.Verb == table.Delete || d.InSamePartition(row.Row, base.Op.Row)) {
		base.Op = base.ServerVersion(d)
		if err := w.Bases.save(base); err != nil {
			return err
		}
		return w.show(base, ops)
	}
	if len(ops) > 0 {
		return w.Rows.Put(markPending(row))
	}
	if err := w.Bases.remove(base); err != nil {
		return err
	}
	return w.Rows.Put(row)
}

// Rewrite changes values in all ops on the rows that some writes touch. rewrite reports whether it has
// changed the row that it is given. If it changes a key, the ops move to the row of the new one.
func (w *Writer) Rewrite(numbers []table.Value, rewrite func(table.Row) bool) error {
	slots, err := w.slotsOf(numbers)
	if err != nil {
		return err
	}
	for _, slot := range slots {
		if err := w.rewriteRow(slot, rewrite); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) rewriteRow(slot table.Value, rewrite func(table.Row) bool) error {
	ops, err := w.opsOn(slot)
	changed := slices.DeleteFunc(ops, func(op storedOp) bool { return !rewrite(op.Row) })
	if len(changed) == 0 {
		return err
	}
	shown, err := w.Rows.Get(changed[0].Row)
	if err != nil {
		return err
	}
	base, err := w.baseFor(shown, changed[0].Row)
	if err != nil {
		return err
	}
	for _, op := range changed {
		if err := w.saveOp(op, base.Slot); err != nil {
			return err
		}
	}
	if err := w.recompute(base); err != nil || base.Slot == slot {
		return err
	}
	return w.recomputeAt(slot)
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
	ops, err := w.readOps(old, "collection = ? and slot != ?", NoSlot)
	if err != nil {
		return err
	}
	for _, op := range ops {
		if err := w.refitOp(old, op); err != nil {
			return err
		}
	}
	return nil
}

// refitOp stores an op as the new declaration has it, and shows it if enough of it is left.
func (w *Writer) refitOp(old *table.Declaration, op storedOp) error {
	var fits bool
	op.Op, fits = op.refit(w.Table.Declaration, old)
	if !fits {
		return w.saveOp(op, NoSlot)
	}
	shown, err := w.Rows.Get(op.Row)
	if err != nil {
		return err
	}
	slot, err := w.showOp(shown, op.Op)
	if err != nil {
		return err
	}
	return w.saveOp(op, slot)
}
