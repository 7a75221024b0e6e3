package apply

import (
	"slices"

	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// Copies holds one partition's versions of the server's rows (P1).
//
// Partitions stand at different positions, so a row that has moved can be in two of them. The
// table has room for one copy: that of the partition which has followed the server further. The
// others are hidden in tabstep_copies, where their partitions' ops go on changing them. One is shown
// again when the shown one goes, so a wrong guess at which is newer loses no row.
type Copies struct {
	// Writer is for the table with the partition's name.
	Writer *overlay.Writer
	// Values has the partition columns.
	Values table.Row
	// LSN is the position of the ops, and LSNOf returns that of another partition.
	LSN   uint64
	LSNOf func(partition string) (uint64, error)
	// OnWrittenRow is called as a row is put that an unsettled write touches.
	OnWrittenRow func()
}

// A hiddenCopy is a row of tabstep_copies.
type hiddenCopy struct {
	partition string
	op        table.Op
}

func (c Copies) declaration() *table.Declaration { return c.Writer.Table.Declaration }

func (c Copies) isOwn(op table.Op) bool {
	return op.Verb == table.Upsert && c.declaration().InSamePartition(op.Row, c.Values)
}

// ServerRow returns the partition's copy of a row, or a delete if it has none.
func (c Copies) ServerRow(base *overlay.Base, row table.Row) (table.Op, error) {
	shown, err := c.Writer.ServerRow(base, row)
	if err != nil || shown.Verb == table.Delete || c.isOwn(shown) {
		return shown, err
	}
	hidden, err := hiddenCopies(c.Writer, row)
	if i := slices.IndexFunc(hidden, func(one hiddenCopy) bool { return c.isOwn(one.op) }); i >= 0 {
		return hidden[i].op, err
	}
	return table.Op{Verb: table.Delete, Row: c.declaration().KeyOf(row)}, err
}

// PutServerRow changes the partition's copy of a row, and no other.
func (c Copies) PutServerRow(base *overlay.Base, op table.Op) error {
	if base != nil {
		c.OnWrittenRow()
	}
	shown, err := c.Writer.ServerRow(base, op.Row)
	switch {
	case err != nil:
		return err
	case op.Verb == table.Upsert && (shown.Verb == table.Delete || c.isOwn(shown)):
		return c.Writer.PutServerRow(base, op)
	case op.Verb == table.Upsert:
		return c.contest(base, op, shown)
	case c.isOwn(shown):
		return c.showNext(base, op)
	}
	return c.unhide(op.Row, c.Writer.Table.Partition)
}

// contest shows the newer of the partition's copy and another's, and hides the older.
func (c Copies) contest(base *overlay.Base, own, shown table.Op) error {
	shownLSN, err := c.LSNOf(c.declaration().PartitionOf(shown.Row))
	if err != nil {
		return err
	}
	if c.LSN < shownLSN {
		return c.hide(own)
	}
	if err := c.hide(shown); err != nil {
		return err
	}
	return c.show(base, own)
}

// showNext takes the delete of the copy that is shown, and shows the newest of any that were hidden.
func (c Copies) showNext(base *overlay.Base, deletion table.Op) error {
	hidden, err := hiddenCopies(c.Writer, deletion.Row)
	if err != nil {
		return err
	}
	if len(hidden) == 0 {
		return c.Writer.PutServerRow(base, deletion)
	}
	var newest table.Op
	var newestLSN uint64
	for _, one := range hidden {
		lsn, err := c.LSNOf(one.partition)
		if err != nil {
			return err
		}
		if lsn >= newestLSN {
			newest, newestLSN = one.op, lsn
		}
	}
	return c.show(base, newest)
}

func (c Copies) show(base *overlay.Base, op table.Op) error {
	if err := c.unhide(op.Row, c.declaration().PartitionOf(op.Row)); err != nil {
		return err
	}
	return c.Writer.PutServerRow(base, op)
}

func (c Copies) hide(op table.Op) error {
	t := c.Writer.Table
	return t.DB.Run("replace into tabstep_copies values (?, ?, ?, ?)",
		table.TextValue(t.Declaration.Name), t.Tags().RowName(op.Row), table.TextValue(t.Declaration.PartitionOf(op.Row)), sqlite.OpBlob(op))
}

func (c Copies) unhide(row table.Row, partition string) error {
	t := c.Writer.Table
	return t.DB.Run("delete from tabstep_copies where collection = ? and row = ? and partition = ?",
		table.TextValue(t.Declaration.Name), t.Tags().RowName(row), table.TextValue(partition))
}

// ShowNewer shows the partition's hidden copies, if it has passed the partitions whose copies hid them.
func (c Copies) ShowNewer() error {
	return c.eachHidden(c.PutServerRow)
}

// Clear removes all of the partition's copies.
func (c Copies) Clear() error {
	remove := func(base *overlay.Base, own table.Op) error {
		return c.PutServerRow(base, table.Op{Verb: table.Delete, Row: c.declaration().KeyOf(own.Row)})
	}
	if err := c.eachHidden(remove); err != nil {
		return err
	}
	if err := c.Writer.EachServerRow(c.Values, remove); err != nil {
		return err
	}
	return c.Writer.Table.Tags().Clear()
}

func (c Copies) eachHidden(visit func(*overlay.Base, table.Op) error) error {
	own, err := readCopies(c.Writer, "partition", table.TextValue(c.Writer.Table.Partition))
	if err != nil {
		return err
	}
	for _, one := range own {
		base, err := c.Writer.Bases.Of(one.op.Row)
		if err != nil {
			return err
		}
		if err := visit(base, one.op); err != nil {
			return err
		}
	}
	return nil
}

// PartitionsHiding names the partitions that have a hidden copy of a row.
func PartitionsHiding(w *overlay.Writer, row table.Row) (names []string, err error) {
	hidden, err := hiddenCopies(w, row)
	for _, one := range hidden {
		names = append(names, one.partition)
	}
	return names, err
}

func hiddenCopies(w *overlay.Writer, row table.Row) ([]hiddenCopy, error) {
	return readCopies(w, "row", w.Table.Tags().RowName(row))
}

// readCopies returns those that have a value in one column of tabstep_copies.
func readCopies(w *overlay.Writer, column string, value table.Value) ([]hiddenCopy, error) {
	d := w.Table.Declaration
	found, err := w.Table.DB.Rows("select partition, copy from tabstep_copies where collection = ? and "+column+" = ?", table.TextValue(d.Name), value)
	if err != nil {
		return nil, err
	}
	copies := make([]hiddenCopy, len(found))
	for i, row := range found {
		copies[i].partition = row[0].Bytes
		copies[i].op, err = overlay.DecodeOp(d, row[1])
		if err != nil {
			return nil, err
		}
	}
	return copies, nil
}
