package change

import (
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// NoticeLimits says how much a notice may list of one collection, before tabs reload instead.
type NoticeLimits struct {
	least, most rows.Size
	// largestWindow has the most that a window has read in this term, by the collection's name.
	largestWindow map[string]rows.Size
	// oldColumns says which columns' old values any nested query has needed in this term.
	oldColumns map[wire.Target][]bool
}

// NewNoticeLimits returns limits that grow with the windows, from least to most.
func NewNoticeLimits(least, most rows.Size) *NoticeLimits {
	return &NoticeLimits{least: least, most: most, largestWindow: map[string]rows.Size{}, oldColumns: map[wire.Target][]bool{}}
}

// NoteWindow records how much a window has read.
func (l *NoticeLimits) NoteWindow(collection string, read rows.Size) {
	largest := l.largestWindow[collection]
	l.largestWindow[collection] = rows.Size{Rows: max(largest.Rows, read.Rows), Bytes: max(largest.Bytes, read.Bytes)}
}

// KeepOldColumns has a collection's notices say what some columns were before each change.
func (l *NoticeLimits) KeepOldColumns(d *table.Declaration, columns []int) {
	target := wire.TargetOf(d)
	for _, column := range columns {
		if l.oldColumns[target] == nil {
			l.oldColumns[target] = make([]bool, len(d.Columns))
		}
		l.oldColumns[target][column] = true
	}
}

// of lets a notice list as much as the reload of the largest window would read. Its
// bytes count double, since a commit that confirms a write lists the row twice.
func (l *NoticeLimits) of(collection string) rows.Size {
	reload := l.largestWindow[collection]
	return rows.Size{
		Rows:  max(l.least.Rows, min(reload.Rows, l.most.Rows)),
		Bytes: max(l.least.Bytes, min(2*reload.Bytes, l.most.Bytes)),
	}
}

// A Draft is one collection's part in the notice of a change that is being made.
type Draft struct {
	Part wire.Part
	// Past limit, the part lists no rows, and tabs reload.
	limit    rows.Size
	rowCount int
	// oldColumns is nil unless the part lists old rows.
	oldColumns []bool
}

// NewDraft returns an empty draft for a collection.
func (ch *Change) NewDraft(c *catalog.Collection) *Draft {
	return &Draft{limit: ch.NoticeLimits.of(c.Name()), oldColumns: ch.NoticeLimits.oldColumns[wire.TargetOf(c.Declaration)]}
}

// WantsOldRows implements [rows.OldRowTaker].
func (d *Draft) WantsOldRows() bool { return d.oldColumns != nil }

// TakeOldRow implements [rows.OldRowTaker]. If the old rows are too large, nested queries read again instead.
func (d *Draft) TakeOldRow(old table.Op) {
	for column, isKept := range d.oldColumns {
		if !isKept {
			old.Row[column] = table.Value{}
		}
	}
	d.Part.Old = d.Part.Old.Append(old)
	if len(d.Part.Old) > d.limit.Bytes {
		d.dropOldRows()
	}
}

func (d *Draft) dropOldRows() {
	d.Part.Old = nil
	d.oldColumns = nil
}

func (d *Draft) add(op table.Op) {
	if d.Part.Effect != wire.Changed {
		return
	}
	d.Part.Changes = d.Part.Changes.Append(op)
	d.rowCount++
	if d.rowCount > d.limit.Rows || len(d.Part.Changes) > d.limit.Bytes {
		d.Reload()
	}
}

// Reload makes the part tell tabs to read their rows again.
func (d *Draft) Reload() {
	d.Part.Effect = wire.Reloaded
	d.Part.Changes = nil
	d.dropOldRows()
}

// IsEmpty reports whether the part would tell tabs nothing.
func (d *Draft) IsEmpty() bool {
	return d.Part.Effect == wire.Changed && len(d.Part.Changes) == 0 && len(d.Part.Covered) == 0
}
