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
}

// NewNoticeLimits returns limits that grow with the windows, from least to most.
func NewNoticeLimits(least, most rows.Size) *NoticeLimits {
	return &NoticeLimits{least: least, most: most, largestWindow: map[string]rows.Size{}}
}

// NoteWindow records how much a window has read.
func (l *NoticeLimits) NoteWindow(collection string, read rows.Size) {
	largest := l.largestWindow[collection]
	l.largestWindow[collection] = rows.Size{Rows: max(largest.Rows, read.Rows), Bytes: max(largest.Bytes, read.Bytes)}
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
}

// NewDraft returns an empty draft for a collection.
func (ch *Change) NewDraft(c *catalog.Collection) *Draft {
	return &Draft{limit: ch.NoticeLimits.of(c.Name())}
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
}

// IsEmpty reports whether the part would tell tabs nothing.
func (d *Draft) IsEmpty() bool {
	return d.Part.Effect == wire.Changed && len(d.Part.Changes) == 0 && len(d.Part.Covered) == 0
}
