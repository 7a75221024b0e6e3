package oracle

import (
	"maps"
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
)

// Each partition's own copies of rows are judged as a collection's rows are (D1 to D3). This file
// judges what lies between partitions, and evictions (P1 to P3).

// hasEvicted reports whether a collection has lost rows to an eviction between two views.
func hasEvicted(collection string, before, now *view) bool {
	return now.states[collection].Evictions.All > before.states[collection].Evictions.All
}

// isBlank reports whether the store has nothing of a partition's.
func isBlank(state wire.State) bool { return state.Revision == wire.Revision{} }

// wasEvicted reports whether the change that led to a view took rows from a shape, or its coverage.
func (w *World) wasEvicted(shape string, now *view) bool {
	before, collection := &w.books.last, collectionOf(shape)
	isGone := isBlank(now.states[shape]) && !isBlank(before.states[shape])
	return hasEvicted(collection, before, now) && (shape == collection || isGone)
}

// judgePartitions requires that a change touches only the partitions that it is for (P2), and that
// one copy of each row is shown (P1).
func (w *World) judgePartitions(request wire.Body, now *view) {
	before := &w.books.last
	_, resets := request.(*wire.Reset)
	for _, shape := range w.shapesOf("items", groups...) {
		isOwn := slices.ContainsFunc(wire.SourceRequestsIn(request), func(m wire.SourceRequest) bool { return shapeOfTarget(m.About()) == shape })
		was, is := before.states[shape], now.states[shape]
		isSame := was.Revision == is.Revision && was.Cursor == is.Cursor && was.Whole == is.Whole && was.Stage == is.Stage
		isUntouched := (isSame || resets) && maps.Equal(before.rows[shape], now.rows[shape])
		insist(isUntouched || isOwn || w.wasEvicted(shape, now), "P2", "%T changed %s from %v to %v", request, shape, before.rows[shape].list(), now.rows[shape].list())
		for id, own := range now.rows[shape] {
			shown, isShown := now.rows["items"][id]
			insist(isShown, "P1", "%s has %v, and no copy of it is shown", shape, own)
			if shown != own {
				w.reach("two partitions have one row")
			}
			if hider, had := before.rows["items"][id]; had && shown == own && hider.Group != own.Group && before.rows[shape][id] == own {
				w.reach("a hidden copy is shown")
			}
		}
	}
}

// judgeEviction requires that a shape's rows were evicted for a reason, and a partition's all together (P3).
func (w *World) judgeEviction(shape string, request wire.Body, now *view) {
	b, collection := &w.books, collectionOf(shape)
	if shape != collection {
		insist(len(now.rows[shape]) == 0, "P3", "%s is evicted, and still has %v", shape, now.rows[shape].list())
		// Its next load may have begun before the last.
		b.reached[shape] = 0
		maps.DeleteFunc(b.probed, func(k key, _ int) bool { return k.collection == shape })
	}
	for _, x := range w.stored("accepted", "confirmed", "pending") {
		maps.DeleteFunc(x.confirmedIn, func(k key, _ bool) bool { return k.collection == shape })
		if x.state == "pending" && len(x.in(collection)) > 0 {
			w.reach("an eviction passes an unsent write")
		}
	}
	if _, isAsked := request.(*wire.Evict); isAsked {
		w.reach("rows are evicted on request")
		insist(w.askedToEvict[shape] || w.wasForbidden[shape] && w.evictsIfForbidden, "P2", "%s is evicted, though no page has asked for that and the server has not forbidden it", shape)
		return
	}
	w.reach("rows are evicted by age")
	insist(w.keepFor > 0 && (shape == collection || w.now-b.committedAt[shape] >= w.keepFor), "P3", "%s is evicted before its time", shape)
	if w.now-w.troubledAt < keepFors["aging"] {
		return
	}
	for _, t := range w.tabs {
		t.judgeStillStored(shape, now)
	}
}

// judgeStillStored requires that an eviction by age has taken no row that a live query shows.
func (t *tab) judgeStillStored(shape string, now *view) {
	before, collection := &t.w.books.last, collectionOf(shape)
	for _, q := range t.queries {
		for _, r := range q.shown {
			isTaken := before.shown[collection][r.ID] == r && now.shown[collection][r.ID].ID == 0
			isLive := q.collection == collection && t.closed == ""
			insist(!isLive || !isTaken, "P3", "%v is evicted by age while the query %s of %s shows it", r, q.name, t.name)
		}
		if q.collection == collection && len(q.shown) > 0 {
			t.w.reach("an eviction by age passes a live query")
		}
	}
	for _, v := range t.views {
		// A count shows no row.
		showsRows := (v.sql != "" || v.tree != nil) && t.closed == "" && v.result != nil
		isTaken := slices.Equal(v.shown, v.answer(before.shown)) && !slices.Equal(v.shown, v.answer(now.shown))
		insist(!showsRows || !isTaken || v.tree != nil && !v.result.Complete, "P3", "rows of %s are evicted by age while %s of %s shows them", shape, v.name, t.name)
	}
}

// noteTrouble notes the time while a tab may be unable to say what it uses. Its readers then keep complete results (T2).
func (w *World) noteTrouble() {
	isSilent := func(t *tab) bool { return t.frozen }
	if w.net.paused || len(w.net.holds) > 0 || w.leaderless || w.pace == held || slices.ContainsFunc(w.tabs, isSilent) {
		w.troubledAt = w.now
	}
}

// mayHaveLostRows reports whether a result may rightly no longer be complete: an eviction was asked for since the
// last, and one of its own shapes has yet to be loaded again.
func (w *World) mayHaveLostRows(last, next *page.Result, collection string, inGroups []int) bool {
	before, now := w.books.views[last.Store][last.Seq], w.books.views[next.Store][next.Seq]
	askedBefore := before.states[collection].Evictions.Asked
	if last.Store != next.Store {
		askedBefore = 0
	}
	wasAsked := now.states[collection].Evictions.Asked > askedBefore
	isLoading := func(shape string) bool { return !now.states[shape].Whole }
	return wasAsked && slices.ContainsFunc(w.shapesOf(collection, inGroups...), isLoading)
}

// isRightlyIncomplete reports whether a result that fixes no partition says so.
func isRightlyIncomplete(e *page.Result) bool {
	return e != nil && !e.Complete && e.Partial && e.Error.Code == fault.Incomplete
}

// withMovingRows adds to the server's rows those that have left their partition and are yet shown, because a write moves
// them. It requires that such a row does not go before the write is confirmed (P1).
func (w *World) withMovingRows(stored rows, unconfirmed []*write, now *view) rows {
	before, bases := &w.books.last, copyOf(stored)
	now.moving = rows{}
	for _, x := range unconfirmed {
		for _, e := range x.in("items") {
			base, wasStored := before.rows["items"][e.row.ID]
			if !wasStored {
				base, wasStored = before.moving[e.row.ID]
			}
			if _, isStored := stored[e.row.ID]; e.verb != "regroup" || isStored {
				continue
			}
			shown, isShown := now.shown["items"][e.row.ID]
			moved, laid := overlaid(rows{base.ID: base}, "items", unconfirmed)
			moves := wasStored && moved[base.ID].ID != 0 && moved[base.ID].Group != base.Group
			// In one commit of its new partition, the row may have come and gone. Or it went with an earlier write.
			target := partitionShape(moved[base.ID].Group)
			mayHaveGone := before.states[target].Revision != now.states[target].Revision || !slices.Equal(before.laid["items"], laid)
			insist(isShown || !moves || mayHaveGone, "P1", "row %d goes while %s moves it", e.row.ID, x.id)
			if isShown {
				w.reach("a moved row waits for its new partition")
				base.ID, base.Rank = shown.ID, shown.Rank
				bases[base.ID], now.moving[base.ID] = base, base
			}
		}
	}
	return bases
}

// unsettledPartitions returns the first thing about partitions that is not yet as it must end.
func (w *World) unsettledPartitions() (law, problem string) {
	used := w.usedShapes()
	for _, shape := range w.shapesOf("items", groups...) {
		server := w.servers[shape]
		for id, own := range w.books.last.rows[shape] {
			if slices.Contains(used, shape) && own == server.states[server.head()][id] && w.books.last.rows["items"][id] != own {
				return "P1", "a row of " + shape + " is hidden by an older copy"
			}
		}
	}
	hasTrees := false
	for _, t := range w.tabs {
		hasTrees = hasTrees || slices.ContainsFunc(t.views, func(v *pageView) bool { return v.tree != nil })
		if slices.ContainsFunc(t.pins, func(p *pagePin) bool { return p.status.State != wire.Ready || p.status.Connection != wire.Live }) {
			return "D4", "a pin of " + t.name + " is not live"
		}
	}
	for _, t := range w.tabs {
		for _, f := range t.fetches {
			if shape := shapeOfParams(f.params); !hasTrees && !slices.Contains(used, shape) {
				return "P2", t.name + " still follows " + shape + ", which nothing uses"
			}
		}
	}
	return "", ""
}

// date is the store's clock.
func (w *World) date() time.Time { return time.Unix(0, int64(w.now)) }
