package oracle

import (
	"maps"
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/wire"
)

// The books are the oracle's record of what the store has been.
type books struct {
	// lostCursors is from the last time that the file went back.
	lostCursors map[string]lostCursor
	last        view
	// views[store][seq] is the store as that seq left it.
	views map[string]map[uint64]view
	// storeOfTerm has the store that each term had, and origins where each store that went back began.
	storeOfTerm map[string]string
	origins     map[string]wire.Position
	// reached is the newest server version that each collection of the last store has had.
	reached map[string]int
	// effects has the term in which each changing request took effect.
	effects map[requestID]string
	// interrupted is the request during which the last leader stopped.
	interrupted *wire.Request
	// taken holds the writes in the order that stores took them, and unsent the count of
	// pending ones after each change.
	taken  []*write
	unsent []int
	// probed has the server's version when a row's write was last confirmed by a probe.
	probed map[key]int
	// committedAt has when each shape's source last ended a transaction.
	committedAt map[string]time.Duration
}

type requestID struct {
	tab    string
	lane   wire.Lane
	number uint64
}

func idOf(request *wire.Request) requestID {
	return requestID{request.Tab, wire.LaneOf(request.Body), request.Number}
}

func newBooks() books {
	return books{
		views: map[string]map[uint64]view{}, storeOfTerm: map[string]string{}, origins: map[string]wire.Position{},
		effects: map[requestID]string{}, unsent: []int{0}, probed: map[key]int{}, committedAt: map[string]time.Duration{},
	}
}

func (a view) same(b view) bool {
	return a.Seq == b.Seq && maps.Equal(a.states, b.states) && maps.EqualFunc(a.rows, b.rows, maps.Equal) && a.showsAs(b)
}

func (a view) showsAs(b view) bool {
	differs := func(name string) bool { return !maps.Equal(a.shown[name], b.shown[name]) }
	return !slices.ContainsFunc(collections, differs) && !differs(drafts) && slices.Equal(a.entries, b.entries)
}

// judgeOpening requires a store to open as it was, or with the interrupted request whole (D1).
func (w *World) judgeOpening(now view) {
	b := &w.books
	request := b.interrupted
	b.interrupted = nil
	b.storeOfTerm[now.Term] = now.Store
	if b.last.Store == "" {
		b.last, b.reached, b.views[now.Store] = now, map[string]int{}, map[uint64]view{now.Seq: now}
		b.unsent = append(b.unsent, 0)
		return
	}
	insist(now.Store == b.last.Store, "D2", "the file opens as a new store")
	switch changed := !now.same(b.last); {
	case changed:
		insist(request != nil, "D2", "the store opens as %+v, but was left as %+v", now, b.last)
		w.reach("a commit outlives the crash that it was in")
		if isMakingRoom(request.Body, &b.last, &now) {
			w.judgeEffect(&wire.Sweep{}, now)
		} else {
			w.record(request, now)
		}
		// That commit was made some time ago.
		clear(b.committedAt)
	case request != nil:
		w.reach("a crash undoes a commit")
	}
	b.last.Position = now.Position
}

// isMakingRoom reports whether a change is an eviction that the store made before it could take a request.
func isMakingRoom(request wire.Body, before, now *view) bool {
	evicted := slices.IndexFunc(collections, func(name string) bool { return hasEvicted(name, before, now) })
	if m, evicts := request.(*wire.Evict); evicts && evicted >= 0 {
		return now.states[m.Collection].Evictions.Asked == before.states[m.Collection].Evictions.Asked
	}
	return evicted >= 0
}

// mayChangeNothing reports whether a request can succeed with no effect, as when a write's outcome is old news.
func mayChangeNothing(request wire.Body) bool {
	switch request.(type) {
	case *wire.RecordOutcome, *wire.RecordOutcomes, *wire.BeginUpload, *wire.Sweep, *wire.Evict, *wire.ConfirmUnseen:
		return true
	}
	return false
}

// judgeChange judges the store after a changing request that found it at seq, and what it sent.
func (w *World) judgeChange(request *wire.Request, seq uint64, now view, sent []wire.Message) {
	b := &w.books
	changed := !now.same(b.last)
	if changed {
		w.record(request, now)
	}
	for _, message := range sent {
		switch m := message.(type) {
		case *wire.Notice:
			seq++
			insist(m.Seq == seq, "W3", "the notice after seq %d has seq %d", seq-1, m.Seq)
		case *wire.Reply:
			term, tookEffect := b.effects[idOf(request)]
			_, declares := request.Body.(*wire.Declare)
			// A write that a runtime made before it crashed may be stored already.
			write, writes := request.Body.(*wire.Write)
			repeats := writes && write.Repeated && w.write(write.ID).isIn(b, now.Store) && m.Error.Code == ""
			insist(declares || repeats || mayChangeNothing(request.Body) && !tookEffect || tookEffect == (m.Error.Code == ""), "W4", "request %d of %s took effect: %v, but was answered %q", request.Number, request.Tab, tookEffect, m.Error.Code)
			if m.Error.Code != "" {
				w.reach("a commit fails as " + string(m.Error.Code))
			} else if tookEffect && term != now.Term {
				w.reach("a request is repeated after a handover")
			}
		}
	}
	insist(now.Seq == seq, "W3", "the store is at seq %d, but its notices end at %d", now.Seq, seq)
}

// judgeSourceRequest follows one that has taken effect.
func (w *World) judgeSourceRequest(request wire.SourceRequest) {
	b, header := &w.books, request.Header()
	shape := shapeOfTarget(header.Target)
	before := b.last.states[shape]
	if wire.EndsTransaction(request) {
		b.committedAt[shape] = w.now
	}
	for _, e := range b.last.laid[header.Collection] {
		if request.Contents().ConfirmThrough > 0 && w.electric && !w.atomic {
			b.probed[key{shape, e.row.ID}] = w.servers[shape].head()
		}
	}
	insist(header.Generation == before.Generation, "Q2", "a transaction from generation %d took effect in %d", header.Generation, before.Generation)
	switch m := request.(type) {
	case *wire.StageSlice:
		if !m.First && m.Writer != before.Revision.Writer {
			w.reach("a stage is adopted")
		}
	case *wire.PublishStage:
		w.reach([]string{wire.Appending: "a staged batch is published", wire.Replacing: "a staged replacement is published"}[before.Stage])
		if w.atomic && before.Stage == wire.Appending {
			w.reach("a group's buffer spills into a stage")
		}
	}
}

// record enters a request's effect in the books, and judges the state that it left.
func (w *World) record(request *wire.Request, now view) {
	b := &w.books
	id := idOf(request)
	_, again := b.effects[id]
	insist(!again, "W4", "request %d of %s changed the store twice", id.number, id.tab)
	b.effects[id] = b.last.Term
	w.judgeEffect(request.Body, now)
}

func (w *World) judgeEffect(request wire.Body, now view) {
	b := &w.books
	for _, m := range wire.SourceRequestsIn(request) {
		w.judgeSourceRequest(m)
	}
	now.sound = maps.Clone(now.states)
	for _, shape := range w.shapes() {
		if w.wasEvicted(shape, &now) {
			w.judgeEviction(shape, request, &now)
		}
		w.judgeRows(shape, &now)
		if now.states[shape].Obsolete {
			now.sound[shape] = b.last.sound[shape]
		}
	}
	if w.partitioned {
		w.judgePartitions(request, &now)
	}
	for _, name := range collections {
		insist(now.Seq > b.last.Seq || maps.Equal(now.rows[name], b.last.rows[name]), "Q4", "the rows of %s changed without a new seq", name)
	}
	insist(now.Seq > b.last.Seq || now.showsAs(b.last), "Q4", "what readers see changed without a new seq")
	w.judgeWrites(request, &now)
	if w.atomic {
		w.judgeGroup(&now)
		w.judgeConfirmedTogether()
	}
	insist(now.Seq <= b.last.Seq+1, "M1", "one commit took the store from seq %d to %d", b.last.Seq, now.Seq)
	if now.Seq > b.last.Seq {
		b.views[now.Store][now.Seq] = now
	}
	b.last = now
}

// judgeRows requires a shape's stored rows to be the server's at the stored cursor (D1, D2),
// and that never to move back (D3).
func (w *World) judgeRows(name string, now *view) {
	b, state, stored := &w.books, now.states[name], now.rows[name]
	if state.Obsolete || state.Cursor == "" {
		insist(maps.Equal(stored, b.last.rows[name]) || w.wasEvicted(name, now), "D1", "the rows of %s changed with no cursor: %v", name, stored.list())
		now.ahead = append(now.ahead, slices.DeleteFunc(slices.Clone(b.last.ahead), func(k key) bool { return k.collection != name })...)
		return
	}
	server, version := w.servers[name], w.versionAt(name, state.Cursor)
	insist(version >= b.reached[name], "D3", "%s went back from version %d to %d", name, b.reached[name], version)
	b.reached[name] = version
	want := maps.Clone(server.states[version])
	for k, until := range b.probed {
		// The log may yet bring changes to a probed row that cancel out. They must not show (D7).
		if r, has := stored[k.id]; k.collection == name && version < until && r != want[k.id] &&
			slices.ContainsFunc(server.states[version:until+1], func(later rows) bool { return later[k.id] == r }) {
			want[k.id], now.ahead = r, append(now.ahead, k)
			if !has {
				delete(want, k.id)
			}
		}
	}
	if len(now.ahead) > 0 && state.Whole {
		w.reach("a probed row is ahead of the log")
	}
	if !w.onDemand || state.Whole {
		insist(maps.Equal(stored, want), "D1", "%s holds %v, but at its cursor, version %d, the server had %v", name, stored.list(), version, want.list())
	}
	for _, r := range stored.list() {
		// Electric's subsets may be ahead of the log, and then must never go back (Q4).
		ahead := w.electric && slices.ContainsFunc(server.states[version:], func(later rows) bool { return later[r.ID] == r })
		insist(r == want[r.ID] || ahead, "D1", "%s holds %v, but at its cursor, version %d, the server had %v", name, r, version, want[r.ID])
		if r != want[r.ID] {
			w.reach("a subset is ahead of the log")
		}
		// After a move, the log replays its changes over a subset that was ahead of it.
		before, had := b.last.rows[name][r.ID]
		replayed := server.membership != nil && server.written[before] > version
		insist(!had || replayed || server.written[r] >= server.written[before], "Q4", "a row of %s went back from %v to %v", name, before, r)
	}
}

func (w *World) versionAt(name, cursor string) int {
	if w.electric {
		return w.servers[name].versionOfCursor(cursor)
	}
	return readCursor(cursor).Version
}
