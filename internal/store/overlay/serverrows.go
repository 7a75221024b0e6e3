package overlay

import (
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// rowsPerScan is how many rows [Writer.EachServerRow] holds at a time.
const rowsPerScan = 500

// EachServerRow visits the server's version of every row of a partition, or with nil values of every
// row, together with its base, which may be nil. The visitor may change or delete that row.
func (w *Writer) EachServerRow(partitionValues table.Row, visit func(*Base, table.Op) error) error {
	t, d := w.Table, w.Table.Declaration
	where := " where 1"
	var args []table.Value
	if partitionValues != nil {
		args = partitionValues.Pick(d.PartitionBy)
		where = " where (" + t.ColumnList(d.PartitionBy) + ") = " + sqlite.Parameters(len(args))
	}
	// The keys are listed first, since a table must not change while it is read.
	var keys []table.Batch
	count := 0
	err := t.DB.Query("select "+t.ColumnList(d.Key)+" from "+t.Quoted()+where, args, func(key table.Row) error {
		if count%rowsPerScan == 0 {
			keys = append(keys, nil)
		}
		count++
		keys[len(keys)-1] = keys[len(keys)-1].Append(table.Op{Verb: table.Delete, Row: key})
		return nil
	})
	for _, batch := range keys {
		if err == nil {
			err = batch.Each(len(d.Key), func(key table.Op) error { return w.visitUnwritten(d.RowOf(d.Key, key.Row), visit) })
		}
	}
	if err != nil {
		return err
	}
	return w.Bases.Each(func(base *Base) error {
		op := base.ServerVersion(d)
		if op.Verb == table.Delete || partitionValues != nil && !d.InSamePartition(op.Row, partitionValues) {
			return nil
		}
		return visit(base, op)
	})
}

// visitUnwritten visits a row, unless an unsettled write touches it.
func (w *Writer) visitUnwritten(key table.Row, visit func(*Base, table.Op) error) error {
	base, err := w.Bases.Of(key)
	if err != nil || base != nil {
		return err
	}
	op, err := w.Rows.Get(key)
	if err != nil {
		return err
	}
	return visit(nil, op)
}
