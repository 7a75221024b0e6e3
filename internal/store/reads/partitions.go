package reads

import (
	"fmt"

	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// ListPartitions answers a [wire.ListPartitions].
func (r Reader) ListPartitions() (result wire.Result, err error) {
	t, d := r.Collection.Table(), r.Collection.Declaration
	stored, err := r.Collection.Partitions()
	if len(stored) == 0 {
		return result, err
	}
	// A number takes eight bytes at most.
	measure := fmt.Sprintf("select count(*), coalesce(sum(%s), 0) + 8 * %d * count(*) from %s where (%s) = %s",
		rows.RowBytes(d), len(d.Columns), t.Quoted(), t.ColumnList(d.PartitionBy), sqlite.Parameters(len(d.PartitionBy)))
	for _, c := range stored {
		p := c.Partition
		size, err := t.DB.Rows(measure, p.Values.Pick(d.PartitionBy)...)
		if err != nil {
			return result, err
		}
		result.Rows = append(result.Rows, fmt.Sprintf("[%s,%v,%d,%d,%d]", p.Name, c.Life.IsLoaded(), size[0][0].Int, size[0][1].Int, p.UsedAt))
	}
	return result, nil
}

// marking returns a visitor that also marks the rows or their partitions as read, so that they do not grow old.
func (r Reader) marking(visit func(table.Op) error) func(table.Op) error {
	d := r.Collection.Declaration
	if r.Marks == nil {
		return visit
	}
	var last table.Row
	return func(op table.Op) error {
		if !d.IsPartitioned() {
			r.Marks.NoteRow(d, op.Row)
		} else if last == nil || !d.InSamePartition(last, op.Row) {
			last = d.RowOf(d.PartitionBy, op.Row.Pick(d.PartitionBy)).Clone()
			r.Marks.NotePartition(d.PartitionOf(last))
		}
		return visit(op)
	}
}
