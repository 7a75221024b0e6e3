package query

import (
	"slices"

	"github.com/tabstep/tabstep/internal/sorting"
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
	sorting.StablyBy(ops, func(a, b table.Op) int { return d.CompareKeys(a.Row, b.Row) })
	ops = slices.CompactFunc(ops, func(a, b table.Op) bool { return d.CompareKeys(a.Row, b.Row) == 0 })
	return Delta{seq, ops, covered}
}

// A Window holds the first rows of a query's answer, and keeps them current.
type Window struct {
	d     *table.Declaration
	query Query
	// spare is how many rows it keeps past the limit.
	spare int

	// loaded is false until the first hydration, and from a reload until its reply.
	loaded bool
	// rows is exactly the start of the query's answer over the store at seq (Q4), once seq
	// has reached consistentFrom. Until then, some are from pieces that were read later.
	rows                sortedRows
	seq, consistentFrom uint64
	// exhausted is true if the store has no matching row after rows.
	exhausted bool
	coverage  CoverageSet

	// load is nil unless the rows are being read.
	load *load
	// reloadedAt is the seq of the last reload. Rows from before it cannot be brought forward.
	reloadedAt uint64
	// wastedLoads counts the loads in a row whose pieces a reload has made useless.
	wastedLoads int
}

// NewWindow returns a window that needs a hydration.
func NewWindow(d *table.Declaration, q Query) *Window { return &Window{d: d, query: q, spare: Spare} }

// FilledWindow returns a window of rows that have been read in one piece, with a limit that was higher by spare.
func FilledWindow(d *table.Declaration, q Query, spare int, piece Piece) *Window {
	w := &Window{d: d, query: q, spare: spare}
	w.BeginRead()
	w.EndRead(piece)
	return w
}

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
	if !w.loaded || w.CatchingUp() {
		return false
	}
	hasRowPastLimit := w.query.Limit != NoLimit && len(w.rows.inOrder) > w.query.Limit
	return w.exhausted || hasRowPastLimit
}

// CatchingUp reports whether the window has read all of its pieces, and waits for the
// notices of the commits that came between them.
func (w *Window) CatchingUp() bool { return w.loaded && w.seq < w.consistentFrom }

// NeedsRead reports whether only another hydration can make the window ready.
func (w *Window) NeedsRead() bool {
	awaitsReply := w.load != nil && w.load.asked
	return !w.Ready() && !w.CatchingUp() && !awaitsReply
}

// Result returns what a ready window shows. The window never changes that slice.
func (w *Window) Result() (rows []table.ShownRow, complete, hasMore bool) {
	rows = w.rows.inOrder
	complete = w.coverage.Completes(w.d, w.query, rows)
	if limit := w.query.Limit; limit != NoLimit && len(rows) > limit {
		return rows[:limit], complete, true
	}
	return rows, complete, complete && !w.Whole() && !isOwnWrite(w.d, w.query, rows)
}

// Whole reports whether the store has every server row that the query matches.
func (w *Window) Whole() bool { return w.coverage.IsWhole() }

// maxWastedLoads is how many loads in pieces may be wasted in a row. The next is in one piece,
// so that a stream of large commits cannot starve the reader.
const maxWastedLoads = 2

// BeginRead starts a hydration, which brings the next piece of the rows.
func (w *Window) BeginRead() PieceRequest {
	if w.load != nil && w.load.seq < w.reloadedAt {
		w.wasteLoad()
	}
	if w.load == nil {
		w.load = newLoad(w.query, w.spare)
	}
	request := w.load.next(w.d)
	request.ToTheEnd = w.wastedLoads >= maxWastedLoads
	return request
}

// EndRead finishes the hydration with the store's answer. It reports whether the window has new rows.
func (w *Window) EndRead(piece Piece) bool {
	l := w.load
	l.add(piece)
	if l.seq < w.reloadedAt {
		w.wasteLoad()
		return false
	}
	if piece.More {
		w.trim()
		return false
	}
	w.load = nil
	w.loaded = true
	w.rows = sortedRows{d: w.d, order: w.query.Order, inOrder: l.rows}
	w.seq = l.seq
	w.consistentFrom = piece.NewestCommit
	w.coverage = piece.Coverage
	w.exhausted = l.query.Limit == NoLimit || len(l.rows) < l.query.Limit
	for _, delta := range l.missed {
		w.Apply(delta)
	}
	w.trim()
	return true
}

func (w *Window) wasteLoad() {
	w.wastedLoads++
	w.load = nil
}

// CancelRead forgets the hydration under way, and any pieces before it.
func (w *Window) CancelRead() { w.load = nil }

// Reload tells the window that the commit at seq changed the store in ways that it was
// not told of. A hydration under way carries on: behind a busy store its reply is likely
// to include that commit, and to begin again each time would starve the reader.
func (w *Window) Reload(seq uint64) {
	if w.seq >= seq {
		return
	}
	if w.CatchingUp() {
		w.wastedLoads++
	}
	w.loaded = false
	w.rows = sortedRows{}
	w.coverage = nil
	w.reloadedAt = seq
	if w.load != nil {
		w.load.missed = nil
	}
}

// Unload forgets all that the window knows of the store.
func (w *Window) Unload() { *w = Window{d: w.d, query: w.query, spare: w.spare} }

// Apply brings the window up to the next commit of its collection.
func (w *Window) Apply(delta Delta) {
	if w.load != nil {
		w.load.missed = append(w.load.missed, delta)
	}
	if !w.loaded || delta.Seq <= w.seq {
		return
	}
	w.seq = delta.Seq
	for _, c := range delta.Covered {
		w.coverage = w.coverage.With(w.d, w.query, c)
	}
	var removed, added []table.ShownRow
	for _, op := range delta.Ops {
		removed = append(removed, w.rows.withKeyOf(op.Shown())...)
		if op.Verb == table.Upsert && w.Admits(op.Row) {
			added = append(added, op.Shown())
		}
	}
	w.rows.change(removed, added)
	w.trim()
}

// Has reports whether the window has a row with the key of the given one.
func (w *Window) Has(row table.Row) bool { return len(w.rows.withKeyOf(table.ShownRow{Row: row})) > 0 }

// Admits reports whether a row belongs in the window. One that sorts after the last may have unknown rows before it.
func (w *Window) Admits(row table.Row) bool {
	if !w.query.Matches(w.d, row) {
		return false
	}
	if w.exhausted {
		return true
	}
	rows := w.rows.inOrder
	return len(rows) > 0 && w.query.Order.Compare(w.d, row, rows[len(rows)-1].Row) <= 0
}

// trim lets go of what the window no longer needs.
func (w *Window) trim() {
	most := w.query.Limit + w.spare
	if w.query.Limit != NoLimit && len(w.rows.inOrder) > most {
		w.rows.change(slices.Clone(w.rows.inOrder[most:]), nil)
		w.exhausted = false
	}
	if !w.Ready() {
		return
	}
	w.wastedLoads = 0
	if w.load != nil && !w.load.asked {
		w.load = nil
	}
}
