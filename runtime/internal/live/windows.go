package live

import (
	"slices"
	"time"

	"github.com/tabstep/tabstep/hydration"
	"github.com/tabstep/tabstep/internal/nested"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// Windows holds the window queries of one collection. It gives them its notices, and reads their rows.
type Windows struct {
	env        *env.Env
	collection *collection.Collection
	queries    []*WindowQuery
	// nested has the nested queries that read the collection.
	nested []*nestedQuery
	// atGate is the hydration for the queries that need one, while it waits at the gate.
	atGate *hydration.Place
	// After so many failed reads in a row, the next waits for pause.
	failures int
	pause    *wait.Timer
}

// Open returns a query of the runtime's own, which the page is not shown. The collection must have no partitions.
func (w *Windows) Open(q query.Query) *WindowQuery {
	return w.open(q, collection.Sources{List: collection.List{w.collection}})
}

func (w *Windows) open(q query.Query, sources collection.Sources) *WindowQuery {
	opened := &WindowQuery{env: w.env, collection: w.collection, windows: w, window: query.NewWindow(w.collection.Declaration, q), sources: sources}
	opened.demands = newDemandSet(w.env, sources.List, opened.window.Query, opened.onDemandArrived)
	w.queries = append(w.queries, opened)
	return opened
}

func (w *Windows) remove(q *WindowQuery) {
	w.queries = slices.DeleteFunc(w.queries, func(other *WindowQuery) bool { return other == q })
}

// Update lines a hydration up at the gate if any query needs rows, and lets each ask for coverage.
func (w *Windows) Update() {
	needsRead := !w.pause.Pending() && slices.ContainsFunc(w.queries, (*WindowQuery).needsRead)
	if !needsRead {
		w.atGate.Leave()
	} else if !w.atGate.Waiting() {
		w.atGate = w.collection.Gate.Admit(w.hydrate)
	}
	for _, q := range w.queries {
		q.followRow()
		q.updateDemand()
	}
}

// hydrate reads for every query that needs it, all at one seq, so that they change together.
func (w *Windows) hydrate(pass hydration.Pass) {
	var readers []*WindowQuery
	var queries []query.Query
	request := &wire.Read{}
	readID := w.env.NextID()
	for _, q := range w.queries {
		if !q.needsRead() {
			continue
		}
		q.readID = readID
		next := q.window.BeginRead()
		readers = append(readers, q)
		queries = append(queries, next.Query)
		request.Pieces = append(request.Pieces, encodePiece(next))
	}
	if len(readers) == 0 {
		return
	}
	w.collection.Read(pass, request, queries, func(reading collection.Reading, err error) {
		w.noteOutcome(err)
		for i, q := range readers {
			if q.readID == readID {
				q.endRead(reading, i, err)
			}
		}
	})
}

// encodePiece says which piece of its query a window asks for.
func encodePiece(request query.PieceRequest) wire.PieceRequest {
	piece := wire.PieceRequest{Rows: request.Rows, Bytes: request.Bytes, ToTheEnd: request.ToTheEnd}
	if request.After != nil {
		piece.After = piece.After.Append(table.Op{Verb: table.Update, Row: request.After})
	}
	return piece
}

func (w *Windows) noteOutcome(readErr error) {
	if readErr == nil {
		w.failures = 0
		return
	}
	w.failures++
	if !w.pause.Pending() {
		w.pause = w.env.Clock.Pause(w.env.Clock.Backoff(w.failures, 200*time.Millisecond, 10*time.Second))
	}
}

// apply gives the queries their collection's part of the commit at seq.
func (w *Windows) apply(seq uint64, part wire.Part) {
	c := w.collection
	c.NoteNotice(seq, part)
	if len(w.queries)+len(w.nested) == 0 {
		return
	}
	ops, opsErr := part.Changes.Ops(len(c.Declaration.Columns))
	covered, coveredErr := query.DecodeCoverages(c.Declaration, part.Covered)
	isReadable := part.Target == c.Target && opsErr == nil && coveredErr == nil
	if part.Effect != wire.Changed || !isReadable {
		for _, q := range w.queries {
			q.window.Reload(seq)
		}
		w.tellNested(heardPart{seq: seq, isReload: true})
		return
	}
	delta := query.NewDelta(c.Declaration, seq, ops, covered)
	for _, q := range w.queries {
		q.apply(delta)
	}
	if len(w.nested) > 0 {
		// Without the old rows, a query that needs them reads again.
		old, _ := part.Old.Ops(len(c.Declaration.Columns))
		w.tellNested(heardPart{seq: seq, changes: nested.Changes(c.Declaration, delta, old), hasCoverage: len(covered) > 0})
	}
}

func (w *Windows) tellNested(part heardPart) {
	part.collection = w.collection
	for _, q := range w.nested {
		q.hear(part)
	}
}

// demands returns those of the window queries, and of the nested queries that read the collection.
func (w *Windows) demands() (all []*demand) {
	for _, q := range w.queries {
		all = append(all, q.demands...)
	}
	for _, q := range w.nested {
		all = append(all, q.fetches.demands()...)
	}
	return all
}

// OnDemandServed takes an owner's answer.
func (w *Windows) OnDemandServed(m *wire.DemandServed) {
	for _, d := range w.demands() {
		d.onServed(m)
	}
}

// RetryDemands lets failed demands be made again at once.
func (w *Windows) RetryDemands() {
	for _, d := range w.demands() {
		d.retry()
	}
}

// RetryReads lets the queries that were too large try again.
func (w *Windows) RetryReads() {
	for _, q := range w.queries {
		q.tooLarge = false
	}
}

// LoseStore forgets all that came from a store that is gone. The page keeps its rows.
func (w *Windows) LoseStore() {
	for _, q := range w.queries {
		q.loseStore()
	}
}

// Close ends every query.
func (w *Windows) Close() {
	for len(w.queries) > 0 {
		w.queries[0].Close()
	}
}
