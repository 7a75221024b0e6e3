package nested

import (
	"slices"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
)

// A Change is what one commit did to one row.
type Change struct {
	// Op has the whole new row, or is a delete.
	Op table.Op
	// Old has some columns of the row as it was. It is a delete if there was none, and has no verb if that is unknown.
	Old table.Op
}

// Changes pairs a delta's ops with the rows that they replaced. old has an entry for each op of the commit, in
// their order, or is empty. It is reordered.
func Changes(d *table.Declaration, delta query.Delta, old []table.Op) []Change {
	// A delta keeps the last op on each key, and the first old row is wanted.
	slices.Reverse(old)
	old = query.NewDelta(d, delta.Seq, old, nil).Ops
	changes := make([]Change, len(delta.Ops))
	for i, op := range delta.Ops {
		changes[i].Op = op
		if len(old) == len(delta.Ops) {
			changes[i].Old = old[i]
		}
	}
	return changes
}

// knowsOld reports whether the change says what some columns were.
func (c Change) knowsOld(columns []int) bool {
	isKnown := func(column int) bool {
		return c.Old.Verb == table.Delete || c.Old.Verb == table.Upsert && c.Old.Row[column].Class != table.Absent
	}
	return !slices.ContainsFunc(columns, func(column int) bool { return !isKnown(column) })
}

// versions returns the old row and the new, as far as they exist.
func (c Change) versions() (rows []table.Row) {
	for _, op := range []table.Op{c.Old, c.Op} {
		if op.Verb == table.Upsert {
			rows = append(rows, op.Row)
		}
	}
	return rows
}

func matches(d *table.Declaration, q query.Query, op table.Op) bool {
	return op.Verb == table.Upsert && q.Matches(d, op.Row)
}

// mayMove reports whether the change may have taken its row into the level, out of it, or from one key to another.
func (l *Level) mayMove(c Change) bool {
	wasIn, isIn := matches(l.Declaration, l.Query, c.Old), matches(l.Declaration, l.Query, c.Op)
	if wasIn && isIn {
		return slices.ContainsFunc(l.linking, func(column int) bool { return c.Old.Row[column] != c.Op.Row[column] })
	}
	return wasIn != isIn
}
