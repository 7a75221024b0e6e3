package evict

import (
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/apply"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/table"
)

// A CoveredOnly applies a source's ops, but leaves out the new rows that no coverage wants.
type CoveredOnly struct {
	applier  *apply.Applier
	writer   *overlay.Writer
	coverage *catalog.CoverageList
	// HasLeftOut is true once a row has been.
	HasLeftOut bool
	// MayLeaveOut is false while a subset is being fetched, whose coverage may want any row.
	MayLeaveOut bool
}

// NewCoveredOnly wraps the applier of a collection that is on demand.
func NewCoveredOnly(c *catalog.Collection, applier *apply.Applier) *CoveredOnly {
	return &CoveredOnly{applier: applier, writer: applier.Writer(), coverage: c.Coverage()}
}

// Batch applies ops in their order.
func (o *CoveredOnly) Batch(ops table.Batch) error {
	var notes apply.NoteReader
	return ops.Each(len(o.writer.Table.Declaration.Columns), func(op table.Op) error {
		note, err := notes.Read(op.Note)
		if op.Verb == table.Move || err != nil {
			return o.applier.Op(op)
		}
		isKnown, err := o.isKnown(op.Row)
		switch {
		case err != nil:
		case op.Verb == table.Delete && isKnown:
			err = o.coverKey(op.Row)
		// A row that has taken another's key is kept, so that the other's delete is not taken for its own.
		case op.Verb == table.Upsert && !isKnown && o.MayLeaveOut && !note.KeyChanged:
			var isWanted bool
			isWanted, err = o.coverage.Holds(op.Row)
			if err == nil && !isWanted {
				o.HasLeftOut = true
				return nil
			}
		}
		if err != nil {
			return err
		}
		return o.applier.Op(op)
	})
}

// isKnown reports whether a row with this key is stored, or is touched by a write. Such a row is always kept current.
func (o *CoveredOnly) isKnown(row table.Row) (bool, error) {
	base, err := o.writer.Bases.Of(row)
	if err != nil || base != nil {
		return true, err
	}
	stored, err := o.writer.Rows.Get(row)
	return stored.Verb == table.Upsert, err
}

// coverKey has a deleted row kept if it comes back. A query for its key may have been complete by a list's coverage alone.
func (o *CoveredOnly) coverKey(row table.Row) error {
	d := o.writer.Table.Declaration
	// This coverage includes any other of its key.
	const mostForKey = 1
	return o.coverage.Add(query.Coverage{Filter: query.AnyOf(d, d.Key, [][]table.Value{row.Pick(d.Key)})}, mostForKey)
}
