// Package apply applies a source's ops to the server's versions of a table's rows: partial
// updates, tags and their moves, rows that share a key for a while, and partitions' copies of one row.
package apply

import (
	"encoding/json"
	"slices"

	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/tags"
	"github.com/tabstep/tabstep/internal/wire"
)

// serverRows gets and puts the server's versions of rows, given their bases.
type serverRows interface {
	ServerRow(base *overlay.Base, row table.Row) (table.Op, error)
	PutServerRow(base *overlay.Base, op table.Op) error
}

// An Applier applies ops to one table.
type Applier struct {
	writer   *overlay.Writer
	server   serverRows
	tags     rows.Tags
	arrivals Arrivals
	notes    NoteReader
	// mayHaveTags spares the deletes of an ordinary shape the search for tags.
	mayHaveTags bool
	hasArrivals bool
	// onMovedOut, if it is set, is called when a move takes rows out of the shape.
	onMovedOut func()
}

// New returns an applier that changes rows through a writer.
func New(w *overlay.Writer) (*Applier, error) { return newApplier(w, w) }

// ForPartition returns an applier that changes one partition's copies of rows. It calls onMovedOut when a move takes any away.
func ForPartition(copies Copies, onMovedOut func()) (*Applier, error) {
	a, err := newApplier(copies.Writer, copies)
	a.onMovedOut = onMovedOut
	return a, err
}

func newApplier(w *overlay.Writer, server serverRows) (*Applier, error) {
	mayHaveTags, err := w.Table.Tags().Any()
	return &Applier{writer: w, server: server, tags: w.Table.Tags(), arrivals: ArrivalsOf(w.Table), mayHaveTags: mayHaveTags}, err
}

// Writer returns the one that the applier was made with.
func (a *Applier) Writer() *overlay.Writer { return a.writer }

// HasArrivals reports whether the applier has left any for [Arrivals.Finish].
func (a *Applier) HasArrivals() bool { return a.hasArrivals }

// Batch applies ops in their order.
func (a *Applier) Batch(ops table.Batch) error {
	return a.writer.ShowingOnce(func() error { return ops.Each(len(a.writer.Table.Declaration.Columns), a.Op) })
}

// Op applies one op.
func (a *Applier) Op(op table.Op) error {
	if op.Verb == table.Move {
		return a.move(op.Note)
	}
	base, err := a.writer.Bases.Of(op.Row)
	if err != nil {
		return err
	}
	if op.Verb == table.Update {
		stored, err := a.server.ServerRow(base, op.Row)
		if err != nil || stored.Verb == table.Delete {
			return err
		}
		stored.Row.Merge(op.Row)
		op.Verb, op.Row = table.Upsert, stored.Row
	}
	note, err := a.notes.Read(op.Note)
	if err != nil {
		return err
	}
	op.Note = ""
	if op.Verb == table.Upsert {
		return a.upsert(op, note, base)
	}
	return a.delete(op, note, base)
}

func (a *Applier) move(note string) error {
	var move tags.Move
	if err := json.Unmarshal([]byte(note), &move); err != nil {
		return err
	}
	deletes, err := a.tags.Move(move)
	if err != nil {
		return err
	}
	if len(deletes) > 0 && a.onMovedOut != nil {
		a.onMovedOut()
	}
	return a.Batch(deletes)
}

func (a *Applier) upsert(op table.Op, note wire.Note, base *overlay.Base) error {
	if note.Origin != (wire.Origin{}) {
		if err := a.noteArrival(op.Row, note.Origin, base); err != nil {
			return err
		}
	}
	a.mayHaveTags = a.mayHaveTags || !note.Empty()
	if err := a.tags.Change(op.Row, note.Change); err != nil {
		return err
	}
	return a.server.PutServerRow(base, op)
}

func (a *Applier) delete(op table.Op, note wire.Note, base *overlay.Base) error {
	if note.Origin != (wire.Origin{}) {
		left, err := a.rowLeftByDelete(op, note.Origin, base)
		if err != nil {
			return err
		}
		if left.Verb == table.Upsert {
			return a.server.PutServerRow(base, left)
		}
	}
	if a.mayHaveTags {
		if err := a.tags.Set(a.tags.RowName(op.Row), tags.Set{}); err != nil {
			return err
		}
	}
	return a.server.PutServerRow(base, op)
}

// noteArrival is called before an inserted row takes the place of whatever has its key.
func (a *Applier) noteArrival(inserted table.Row, origin wire.Origin, base *overlay.Base) error {
	stored, err := a.server.ServerRow(base, inserted)
	if err != nil {
		return err
	}
	arrived, matters := newArrival(inserted, origin, stored)
	if !matters {
		return nil
	}
	rowName := a.tags.RowName(stored.Row)
	if a.mayHaveTags {
		arrived.Tags, err = a.tags.Get(rowName)
		if err != nil {
			return err
		}
		if err := a.tags.Set(rowName, tags.Set{}); err != nil {
			return err
		}
	}
	a.hasArrivals = true
	return a.arrivals.save(rowName, arrived)
}

// rowLeftByDelete returns what a delete leaves under its key: the delete itself, or the upsert of
// another row that has the key too.
func (a *Applier) rowLeftByDelete(deletion table.Op, origin wire.Origin, base *overlay.Base) (table.Op, error) {
	rowName := a.tags.RowName(deletion.Row)
	arrivals, err := a.arrivals.find("row = ? order by slot", rowName)
	if err != nil {
		return deletion, err
	}
	arrivals = slices.DeleteFunc(arrivals, func(arrived arrival) bool { return !arrived.concerns(origin) })
	mayLackRepeat := origin.KeyMayRepeat && origin.OnDemand
	if len(arrivals) == 0 && !mayLackRepeat {
		return deletion, nil
	}
	newest, err := a.server.ServerRow(base, deletion.Row)
	if err != nil {
		return deletion, err
	}
	if len(arrivals) == 0 {
		if hasAllColumns(deletion.Row) && !slices.Equal(deletion.Row, newest.Row) {
			// The delete is of a row with this key that was never stored.
			return newest, nil
		}
		return deletion, nil
	}

	older := olderRowOf(arrivals, deletion.Row, newest.Row)
	if older >= 0 {
		return newest, a.arrivals.remove(rowName, arrivals[older])
	}
	// The newest row goes, and the one that it displaced comes back.
	last := arrivals[len(arrivals)-1]
	if err := a.arrivals.remove(rowName, last); err != nil || last.Displaced == nil {
		return deletion, err
	}
	restored, err := last.Displaced.Ops(len(deletion.Row))
	if err != nil {
		return deletion, err
	}
	return restored[0], a.tags.Set(rowName, last.Tags)
}
