package oracle

import (
	"maps"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
)

// A watch is what the oracle notes of a tab from outside, in order to judge its steps.
type watch struct {
	// turns holds the reservations, oldest first.
	turns []*turn
	// started names the collections for which a hydration started in this step.
	// joined names those that SQL started to read.
	started, joined []string
	// startedTree is true if a nested query started a hydration in this step, and releases counts the turns that were released before it.
	startedTree bool
	releases    int
	// peersOnly is true if this step has brought nothing but notices of commits.
	peersOnly bool
	// responseOnly is true if it has brought nothing but news of a fetch.
	responseOnly bool
	// handedOver names the collections of which Electric's source sent a commit in this step, and
	// reserved those whose turn it had before the step.
	handedOver, reserved []string
	// reads has the collection of each hydration that is unanswered, by its request's id.
	reads map[uint64]string
	// readAt has, for each collection, where the store answered its last hydration.
	readAt map[string]wire.Position
	// pieceAt has, for each collection that is being read in pieces, the seq of the last.
	pieceAt map[string]uint64
	// term is the one that the tab last sent a request to.
	term string
	// generations holds the newest that any message has shown, by collection.
	generations map[string]uint64
}

func newWatch() watch {
	return watch{reads: map[uint64]string{}, readAt: map[string]wire.Position{}, pieceAt: map[string]uint64{}}
}

// A turn is a reservation, from the command until whatever should release it.
type turn struct {
	collection, run string
	tx, commit      uint64
	released        bool
	// old is true once the step that made it has ended.
	old bool
}

func (v *watch) beginStep(timerDue bool) {
	v.started, v.joined, v.handedOver = nil, nil, nil
	v.startedTree = false
	v.peersOnly = !timerDue
	v.responseOnly = false
}

func (v *watch) release(match func(*turn) bool) {
	for _, turn := range v.turns {
		turn.released = turn.released || match(turn)
	}
}

func (v *watch) answered(call uint64) { v.release(func(t *turn) bool { return t.commit == call }) }

func (v *watch) stopped(run string) {
	v.release(func(t *turn) bool { return t.run == run && t.commit == 0 })
}

func (t *tab) noteCommand(command page.Command) {
	v := &t.watch
	v.peersOnly = false
	switch c := command.(type) {
	case *page.Begin:
		t.openTransactions(c.Run)[c.Tx] = true
	case *page.Reserve:
		if t.openTransactions(c.Run)[c.Tx] {
			v.turns = append(v.turns, &turn{collection: c.Collection, run: c.Run.Run, tx: c.Tx})
		}
	case *page.Commit:
		t.endTransaction(c.Run, c.Tx, c.ID)
	case *page.Abandon:
		t.endTransaction(c.Run, c.Tx, 0)
	case *page.SetLimit:
		if q := t.queryByID(c.ID); q != nil {
			q.limit, q.relimited = c.Query.Rows(), true
		}
	}
}

// openTransactions says which of a run's the runtime knows to be open. A run that is over has none.
func (t *tab) openTransactions(run page.Run) map[uint64]bool {
	if s := t.sources[run.Collection]; s != nil && s.run == run.Run {
		return s.txs
	}
	return map[uint64]bool{}
}

// endTransaction follows the call that commits a transaction or, if that is 0, its abandoning.
func (t *tab) endTransaction(run page.Run, tx, commitCall uint64) {
	t.openTransactions(run)[tx] = false
	for _, turn := range t.watch.turns {
		if turn.run == run.Run && turn.tx == tx && turn.commit == 0 {
			turn.commit, turn.released = commitCall, commitCall == 0
		}
	}
}

func (t *tab) noteLetter(l letter) {
	v, w := &t.watch, t.w
	notice, _ := l.message.(*wire.Notice)
	isNew := func(part wire.Part) bool { return part.Generation != v.generations[notice.Store+part.Collection] }
	v.peersOnly = v.peersOnly && notice != nil && !slices.ContainsFunc(notice.Parts, isNew)
	if v.generations == nil {
		v.generations = map[string]uint64{}
	}
	switch m := l.message.(type) {
	case *wire.Notice:
		waits := func(part wire.Part) bool { return part.Effect != wire.Changed && t.reserved(part.Collection) }
		if w.leader != nil && m.Term != w.leader.term {
			w.reach("a notice comes from a former term")
		} else if slices.ContainsFunc(m.Parts, waits) {
			w.reach("a notice waits for the turn")
		}
	case *wire.Reply:
		if m.Term == t.watch.term && m.Error.Code == "" {
			v.readAt[v.reads[m.ID]] = m.Position
			delete(v.reads, m.ID)
		}
		t.notePieces(m)
		if l.kind == "pulls-replies" {
			w.reach(map[bool]string{false: "a gap is filled", true: "a gap is too old to fill"}[m.NoticesGone])
		}
		if l.kind == "reads-replies" && slices.ContainsFunc(w.net.letters, func(other letter) bool {
			notice, ok := other.message.(*wire.Notice)
			return ok && other.to == t && notice.Seq <= m.Seq
		}) {
			w.reach("a reply overtakes a notice")
		}
		if m.Term == w.books.last.Term {
			for _, state := range m.States {
				v.generations[m.Store+state.Collection] = state.Generation
			}
		}
	case *wire.Demand:
		w.reach("a demand is routed")
	}
}

func (t *tab) notePieces(reply *wire.Reply) {
	if len(reply.Answers) == 0 || len(reply.States) == 0 {
		return
	}
	state := reply.States[0]
	if before, inPieces := t.watch.pieceAt[state.Collection]; inPieces && state.Seq > before {
		t.w.reach("a commit comes between a window's pieces")
	}
	delete(t.watch.pieceAt, state.Collection)
	if slices.ContainsFunc(reply.Answers, func(answer wire.Answer) bool { return answer.More }) {
		t.w.reach("a window is read in pieces")
		t.watch.pieceAt[state.Collection] = reply.Seq
	}
}

func (t *tab) notePosted(message wire.Message) {
	switch m := message.(type) {
	case *wire.Demand:
		t.counts["demands"]++
	case *wire.OwnerStatus:
		t.counts["words"]++
	case *wire.Request:
		t.watch.term = m.Term
		if _, again := t.asked[m.ID]; again {
			return
		}
		kind := requestKind(m.Body)
		t.asked[m.ID] = kind
		t.counts[kind]++
		t.watch.handedOver = append(t.watch.handedOver, handsOver(m)...)
		if _, isNested := m.Body.(*wire.ReadNested); isNested {
			t.watch.startedTree = true
		} else if sql, ok := m.Body.(*wire.SQL); ok && kind == "reads" {
			t.watch.joined = append(t.watch.joined, statementOf(sql.Text).reads...)
		} else if kind == "reads" {
			collection := m.Body.(wire.CollectionRequest).About().Collection
			t.watch.started = append(t.watch.started, collection)
			if _, ofWindows := m.Body.(*wire.Read); ofWindows {
				t.watch.reads[m.ID] = collection
			}
		}
	}
}

func (t *tab) reserved(collection string) bool {
	return slices.ContainsFunc(t.watch.turns, func(turn *turn) bool { return turn.collection == collection && !turn.released })
}

// judgeStep requires that no hydration started under a reservation (T1), except in
// the step that released the one before it (T6).
func (t *tab) judgeStep() {
	v := &t.watch
	if t.w.electric {
		t.judgeElectricTurns()
	}
	released := slices.ContainsFunc(v.turns, func(turn *turn) bool { return turn.released })
	for i, collection := range slices.Concat(v.started, v.joined) {
		oldest := find(v.turns, func(turn *turn) bool { return turn.collection == collection })
		if i >= len(v.started) && oldest != nil {
			// One collection's release may start SQL before the same step reserves another.
			t.w.reach("SQL waits for the turn")
			if released && !oldest.old {
				continue
			}
		}
		insist(oldest == nil || oldest.released, "T1", "%s started a hydration of %s while its turn was reserved", t.name, collection)
		if oldest != nil {
			t.w.reach("a released turn starts a hydration")
		}
	}
	before := len(v.turns)
	// A reservation that was in line behind a released one is behind the hydrations that were in line before it.
	var passed []*turn
	for _, name := range collections {
		if oldest := find(v.turns, func(turn *turn) bool { return turn.collection == name }); oldest != nil && !oldest.released {
			passed = append(passed, oldest)
		}
	}
	v.turns = slices.DeleteFunc(v.turns, func(turn *turn) bool { return turn.released })
	v.releases += before - len(v.turns)
	if len(passed) > 0 && v.startedTree {
		// Later reservations are behind a hydration that has waited for two already (M2).
		isOld := slices.ContainsFunc(passed, func(turn *turn) bool { return turn.old })
		insist(released && (!isOld || v.releases >= 2), "M2", "%s started to read a nested query while a turn was reserved", t.name)
		t.w.reach("a nested read goes ahead of a later reservation")
	}
	for _, turn := range v.turns {
		turn.old = true
	}
	insist(t.closed == "" || len(t.calls) == 0 || len(t.commands) > 0, "W1", "%s has closed, and %d of its calls still wait", t.name, len(t.calls))
}

// judgeResult requires a result to be its query over the store at its seq (Q4), and,
// if it is complete, over the server at that moment (T10).
func (t *tab) judgeResult(q *pageQuery, e *page.Result) {
	w, last := t.w, q.result
	if e.Rows == nil {
		insist(t.closed != "" && e.Error.Code == t.closed, "W1", "%s was refused a query: %v", t.name, e.Error)
		q.result = e
		return
	}
	shown := readRows(e.Rows, q.shown)
	at, known := w.books.views[e.Store][e.Seq]
	insist(known, "Q4", "%s shows seq %d of %q, which the store never had", t.name, e.Seq, e.Store)
	want, more := q.answer(at.shown[q.collection])
	insist(slices.Equal(shown, want), "Q4", "%s shows %v for %+v, but at seq %d the store had %v", t.name, shown, q.question, e.Seq, want)
	insist(e.HasMore || !more, "Q4", "%s is not told that %+v has more rows", t.name, q.question)
	if last != nil && last.Store == e.Store {
		insist(e.Seq >= last.Seq, "Q4", "a query of %s went back from seq %d to %d", t.name, last.Seq, e.Seq)
	}
	if e.Complete {
		t.judgeComplete(q, shown, e.HasMore, at)
	} else if last != nil && last.Complete && e.Error.Code == "" && !q.relimited && !q.written(q.shown) {
		// A new runtime has the stored rows, but cannot know that they were complete before a refetch began.
		mayRelapse := w.isUnscoped(q.collection, q.question) || w.mayHaveLostRows(last, e, q.collection, q.groups())
		insist(w.onDemand || q.restarted || mayRelapse, "T2", "%s had a complete result, and now shows %v", t.name, shown)
		t.counts["relapses"]++
	}
	q.shown, q.result, q.relimited = shown, e, q.relimited && e.Complete
	q.restarted = false
}

// written reports whether a query is for one row, and has it from an unsettled write.
func (q *pageQuery) written(shown []row) bool {
	return q.question.id != 0 && len(shown) == 1 && shown[0].Pending
}

func (t *tab) judgeComplete(q *pageQuery, shown []row, hasMore bool, at view) {
	if q.collection == drafts || q.written(shown) {
		return
	}
	w, inGroups := t.w, q.groups()
	if w.isUnscoped(q.collection, q.question) {
		// The partition that has a key's row can vouch for it.
		insist(q.question.id != 0 && len(shown) == 1 || q.limit == 0, "P3", "%s calls %v complete, and %+v fixes no partition", t.name, shown, q.question)
		inGroups = nil
		for _, r := range shown {
			inGroups = append(inGroups, r.Group)
		}
	}
	truth := rows{}
	for _, shape := range w.shapesOf(q.collection, inGroups...) {
		maps.Copy(truth, t.vouchedRows(shape, shown, at))
	}
	for _, e := range at.laid[q.collection] {
		// An update shows only once its row is stored.
		if _, stored := at.rows[q.collection][e.row.ID]; stored || e.verb == "insert" || e.verb == "upsert" || e.verb == "delete" {
			delete(truth, e.row.ID)
		}
	}
	for id, r := range at.shown[q.collection] {
		if r.Pending {
			truth[id] = r
		}
	}
	want, more := q.answer(truth)
	insist(slices.Equal(shown, want), "T10", "%s calls %v complete for %+v, but the server had %v", t.name, shown, q.question, want)
	insist(hasMore || !more, "T10", "%s is not told that the server has more rows for %+v", t.name, q.question)
}

// vouchedRows returns the server's rows that a complete result, which has the shown ones, must take from a shape.
func (t *tab) vouchedRows(shape string, shown []row, at view) rows {
	w, state, collection := t.w, at.sound[shape], collectionOf(shape)
	if at.states[shape].Obsolete {
		w.reach("a held result follows a write")
	}
	insist(state.Cursor != "", "T10", "%s calls a result complete that no source of %s has vouched for", t.name, shape)
	server, version := w.servers[shape], w.versionAt(shape, state.Cursor)
	truth := maps.Clone(server.states[version])
	for _, k := range at.ahead {
		if r, stored := at.rows[shape][k.id]; k.collection == shape {
			truth[k.id] = r
			if !stored {
				delete(truth, k.id)
			}
		}
	}
	if w.electric && !state.Whole {
		// Rows that changed since the cursor may be shown as they were or became. None of
		// the others may be missing.
		truth = server.steady(version)
		for _, r := range shown {
			truth[r.ID] = r
		}
	}
	// Another partition's copy of a row may hide this one's (P1).
	maps.DeleteFunc(truth, func(id int, r row) bool {
		return w.shapeOfRow(collection, r) != shape || at.rows[shape][id] == r && at.rows[collection][id] != r
	})
	return truth
}

func (t *tab) judgeStatus(e *page.Status) {
	before, code := t.status[e.Collection], e.Status.Error.Code
	// The status of a collection with partitions sums up those in use, and a commit can change which a nested query or a look-up uses.
	hasTree := slices.ContainsFunc(t.views, func(v *pageView) bool { return v.tree != nil })
	hasLookUp := slices.ContainsFunc(t.queries, func(q *pageQuery) bool { return q.question.id != 0 })
	mayUseOthers := t.w.hasPartitions(e.Collection) && (hasTree || hasLookUp)
	insist(!t.watch.peersOnly || mayUseOthers, "Q5", "a peer's commit changed the status in %s from %+v to %+v", t.name, before, e.Status)
	insist(code != fault.Stale && code != fault.Aborted, "D4", "%s reports being behind as an error", t.name)
	if code != "" {
		t.w.reach("a source reports " + string(code))
	}
}
