package query

import (
	"slices"

	"github.com/tabstep/tabstep/internal/table"
)

// Spare is how many rows a window keeps past its limit, so that it can lose a few
// without a hydration.
const Spare = 16

// A Delta is what one commit did to a collection.
type Delta struct {
	Seq uint64
	// Ops holds whole rows and deletes, at most one for each key, sorted by key.
	Ops     []table.Op
	Covered []Coverage
}

// NewDelta returns the net effect of ops, which it reorders.
func NewDelta(d *table.Declaration, seq uint64, ops []table.Op, covered []Coverage) Delta {
	slices.Reverse(ops)
	slices.SortStableFunc(ops, func(a, b table.Op) int { return d.CompareKeys(a.Row, b.Row) })
	ops = slices.CompactFunc(ops, func(a, b table.Op) bool { return d.CompareKeys(a.Row, b.Row) == 0 })
	return Delta{seq, ops, covered}
}

// A Window holds the first rows of a query's answer, and keeps them current.
type Window struct {
	d     *table.Declaration
	query Query

	// loaded is false until the first hydration, and from a reload until its reply.
	loaded bool
	// rows is exactly the start of the query's answer over the store at seq (Q4).
	rows []table.Row
	seq  uint64
	// exhausted is true if the store has no matching row after rows.
	exhausted bool
	reach     Reach

	// reading is how many rows the hydration under way asked for, or 0 if there is none.
	reading int
	// missed holds the deltas since that hydration began. Its reply may predate them.
	missed []Delta
	// floor is the seq of the last reload. A reply from before it cannot be brought forward.
	floor uint64
}

// NewWindow returns a window that needs a hydration.
func NewWindow(d *table.Declaration, q Query) *Window { return &Window{d: d, query: q} }

// Query returns the window's query.
func (w *Window) Query() Query { return w.query }

// Seq returns the seq at which the window's rows are true.
func (w *Window) Seq() uint64 { return w.seq }

// SetLimit changes how many rows the window shows.
func (w *Window) SetLimit(limit int) {
	w.query.Limit = limit
	w.trim()
}

// Ready reports whether the window knows its result. That takes one row past the
// limit, to know if there are more.
func (w *Window) Ready() bool {
	return w.loaded && (w.exhausted || w.query.Limit != NoLimit && len(w.rows) > w.query.Limit)
}

// NeedsRead reports whether only a new hydration can make the window ready.
func (w *Window) NeedsRead() bool { return !w.Ready() && w.reading == 0 }

// Result returns what a ready window shows. The rows are good until it next changes.
func (w *Window) Result() (rows []table.Row, complete, hasMore bool) {
	rows, complete = w.rows, w.reach.Completes(w.d, w.query, w.rows)
	if limit := w.query.Limit; limit != NoLimit && len(rows) > limit {
		return rows[:limit], complete, true
	}
	return rows, complete, complete && !w.Whole() && !written(w.d, w.query, rows)
}

// Whole reports whether the store has every server row that the query matches.
func (w *Window) Whole() bool { return w.reach.whole() }

// BeginRead starts a hydration, and returns the query to run on the store.
func (w *Window) BeginRead() Query {
	q := w.query
	if q.Limit != NoLimit {
		q.Limit += Spare
	}
	w.reading, w.missed = q.Limit, nil
	return q
}

// EndRead finishes the hydration with the store's answer at seq.
func (w *Window) EndRead(seq uint64, rows []table.Row, reach Reach) {
	if seq < w.floor {
		w.CancelRead()
		return
	}
	w.exhausted = w.reading == NoLimit || len(rows) < w.reading
	w.loaded, w.rows, w.seq, w.reach = true, rows, seq, reach
	missed := w.missed
	w.CancelRead()
	for _, delta := range missed {
		w.Apply(delta)
	}
	w.trim()
}

// CancelRead forgets the hydration under way.
func (w *Window) CancelRead() { w.reading, w.missed = 0, nil }

// Reload tells the window that the commit at seq changed the store in ways that it was
// not told of. A hydration under way carries on: behind a busy store its reply is likely
// to include that commit, and to begin again each time would starve the reader.
func (w *Window) Reload(seq uint64) {
	if w.seq < seq {
		w.loaded, w.rows, w.reach, w.missed, w.floor = false, nil, nil, nil, seq
	}
}

// Unload forgets all that the window knows of the store.
func (w *Window) Unload() { *w = Window{d: w.d, query: w.query} }

// Apply brings the window up to the next commit of its collection.
func (w *Window) Apply(delta Delta) {
	if w.reading != 0 {
		w.missed = append(w.missed, delta)
	}
	if !w.loaded || delta.Seq <= w.seq {
		return
	}
	w.seq = delta.Seq
	for _, c := range delta.Covered {
		w.reach = w.reach.With(w.d, w.query, c)
	}
	order := func(a, b table.Row) int { return w.query.Order.Compare(w.d, a, b) }
	// A row that sorts after the last one may have unknown rows before it.
	var edge table.Row
	if len(w.rows) > 0 {
		edge = w.rows[len(w.rows)-1]
	}
	w.rows = slices.DeleteFunc(w.rows, func(row table.Row) bool {
		_, touched := slices.BinarySearchFunc(delta.Ops, row, func(op table.Op, row table.Row) int {
			return w.d.CompareKeys(op.Row, row)
		})
		return touched
	})
	for _, op := range delta.Ops {
		if op.Verb == table.Upsert && w.query.Filter.Match(w.d, op.Row) && (w.exhausted || edge != nil && order(op.Row, edge) <= 0) {
			at, _ := slices.BinarySearchFunc(w.rows, op.Row, order)
			w.rows = slices.Insert(w.rows, at, op.Row)
		}
	}
	w.trim()
}

func (w *Window) trim() {
	if most := w.query.Limit + Spare; w.query.Limit != NoLimit && len(w.rows) > most {
		w.rows, w.exhausted = slices.Delete(w.rows, most, len(w.rows)), false
	}
}
