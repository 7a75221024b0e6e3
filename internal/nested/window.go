package nested

import (
	"slices"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A Window holds the first rows that a level has for one key, or their count. Parents with the same key share it.
type Window struct {
	level *Level
	key   Key
	// isCurrent is false while only the store can say what the window has.
	isCurrent bool

	// query is what its rows all match. rows is nil in a count.
	query query.Query
	rows  *query.Window
	count int
	// isCovered is true of a count that is of all the server's rows.
	isCovered bool
	// links has the keys that a junction leads to, sorted, if hasLinks.
	links    []Key
	hasLinks bool
	// lacks and assumed are explained by [wire.NestedWindow].
	lacks      []Lack
	assumed    []assumption
	partitions []wire.PartitionUse

	// due has the ops of the present commit that are to be applied to rows.
	due []table.Op
	built
}

// An assumption is a row whose unsettled write stands in for coverage.
type assumption struct {
	declaration *table.Declaration
	key         table.Row
}

// Lacks returns what must be fetched next for the window to become complete.
func (w *Window) Lacks() []Lack { return w.lacks }

// Partitions returns those whose rows bear on the window.
func (w *Window) Partitions() []wire.PartitionUse { return w.partitions }

// fill takes what the store has read.
func (w *Window) fill(plan *Plan, answer wire.NestedWindow) error {
	level, d := w.level, w.level.Declaration
	ops, err := answer.Rows.Ops(len(d.Columns))
	if err != nil {
		return err
	}
	var piece query.Piece
	for _, op := range ops {
		piece.Rows = append(piece.Rows, op.Shown())
	}
	piece.Coverage, err = query.DecodeCoverages(d, answer.Covered)
	if err != nil {
		return err
	}
	w.isCurrent = true
	w.hasChanged = true
	w.query = level.WindowQuery(w.key)
	if level.Role == Listed {
		w.rows = query.FilledWindow(d, w.query, level.Spare(), piece)
	}
	w.count = answer.Count
	w.isCovered = piece.Coverage.IsWhole()
	w.links, w.hasLinks = level.DecodeKeys(answer.Links), answer.HasLinks
	w.lacks, w.assumed, w.partitions = nil, nil, answer.Partitions
	for _, lack := range answer.Lacks {
		lacking := plan.Levels[lack.Level]
		w.lacks = append(w.lacks, Lack{Level: lacking, Keys: lacking.DecodeKeys(lack.Keys), Limit: lack.Limit})
	}
	for _, assumed := range answer.Assumed {
		of := plan.Levels[assumed.Level].Declaration
		rows, err := assumed.Key.Ops(len(of.Columns))
		if err != nil {
			return err
		}
		w.assumed = append(w.assumed, assumption{declaration: of, key: rows[0].Row})
	}
	return nil
}

// IsComplete reports whether a window that has been read has the server's answer.
func (w *Window) IsComplete() bool {
	if w.rows == nil {
		return w.isCovered
	}
	_, complete, _ := w.rows.Result()
	return complete && (w.level.IsPlain() || len(w.lacks) == 0)
}

// isLinked is false if the junction is known not to lead to a row.
func (w *Window) isLinked(row table.Row) bool {
	if !w.hasLinks {
		return true
	}
	_, found := slices.BinarySearchFunc(w.links, row.Pick(w.level.Join.To), w.level.CompareKeys)
	return found
}

// mayHave reports whether a version of a row may be in the window's answer. If [Window.isCertain], it then is.
func (w *Window) mayHave(op table.Op) bool {
	return matches(w.level.Declaration, w.query, op) && w.isLinked(op.Row)
}

// isCertain reports whether the tab knows all that decides if a row is in the window's answer.
func (w *Window) isCertain() bool {
	return len(w.level.Tests) == 0 && (w.level.Through == nil || w.hasLinks)
}

// take follows a change to a row of the window's own collection.
func (w *Window) take(c Change) {
	switch {
	case !w.isCurrent:
	case w.rows == nil:
		w.takeInCount(c)
	default:
		w.takeInList(c)
	}
}

func (w *Window) takeInCount(c Change) {
	wasIn, isIn := w.mayHave(c.Old), w.mayHave(c.Op)
	switch {
	case !w.isCertain():
		mayHaveMoved := (wasIn || isIn) && w.level.mayMove(c)
		w.isCurrent = !mayHaveMoved
	case isIn && !wasIn:
		w.count++
		w.hasChanged = true
	case wasIn && !isIn:
		w.count--
		w.hasChanged = true
	}
}

func (w *Window) takeInList(c Change) {
	isHeld := w.rows.Has(c.Op.Row)
	mayBelong := w.mayHave(c.Op) && w.rows.Admits(c.Op.Row)
	switch {
	case !mayBelong && isHeld && slices.Contains(w.partitions, wire.PartitionUse{Level: w.level.Index}):
		// With no partition fixed, the window may have been complete only by having that row.
		w.isCurrent = false
	case !mayBelong && isHeld:
		w.due = append(w.due, table.Op{Verb: table.Delete, Row: c.Op.Row})
	case !mayBelong:
	case w.isCertain() || isHeld && !w.level.mayMove(c):
		w.due = append(w.due, c.Op)
	case isHeld || !w.staysOut(c):
		w.isCurrent = false
	}
}

// staysOut reports whether a row that the window lacks had been found not to belong, for a reason that still holds.
func (w *Window) staysOut(c Change) bool {
	if w.level.mayMove(c) {
		return false
	}
	hasSamePlace := w.query.Order.Compare(w.level.Declaration, c.Old.Row, c.Op.Row) == 0
	return hasSamePlace || w.rows.Whole() && w.rows.Admits(c.Old.Row)
}

// applyDue ends a commit.
func (w *Window) applyDue() {
	if len(w.due) == 0 {
		return
	}
	// The tree keeps the seq, so the window's own only has to grow.
	w.changeRows(func() { w.rows.Apply(query.Delta{Seq: w.rows.Seq() + 1, Ops: w.due}) })
	w.due = nil
}

// changeRows has the window read again if a change leaves it short of rows, or takes it past its coverage.
func (w *Window) changeRows(change func()) {
	wasComplete := w.IsComplete()
	change()
	w.hasChanged = true
	if !w.rows.Ready() || wasComplete && !w.IsComplete() {
		w.isCurrent = false
	}
}

// assumes reports whether the window counts on an unsettled write to a row.
func (w *Window) assumes(d *table.Declaration, row table.Row) bool {
	return slices.ContainsFunc(w.assumed, func(assumed assumption) bool {
		return assumed.declaration == d && d.CompareKeys(assumed.key, row) == 0
	})
}
