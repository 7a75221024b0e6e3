package oracle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
)

// patience is how long after the last fault everything must have settled. It is
// above the longest backoff and the longest deadline together.
const patience = 2 * time.Minute

// settle ends all faults, lets every source catch up, and requires that everything
// which waits is answered and every tab equals the server (D2, W4).
func (w *World) settle() {
	w.net.paused, w.net.holds, w.leaderless, w.disk.full, w.disk.mishap = false, nil, false, false, ""
	w.pace, w.neverIdle = min(w.pace, slow), false
	for _, server := range w.servers {
		server.isForbidden = false
	}
	w.judgeResting()
	for _, t := range slices.Clone(w.tabs) {
		t.revoked = false
		t.learnOfSeizures()
		if t.frozen || t.hidden {
			t.wakeUp()
		}
	}
	for end, pause := w.now+patience, 100*time.Millisecond; ; pause = min(2*pause, 3*time.Second) {
		w.run()
		w.replaceClosed()
		w.catchUp()
		law, problem := w.unsettled()
		if problem == "" {
			return
		}
		insist(w.now < end, law, "with no fault for %v, %s", patience, problem)
		w.wait(pause)
	}
}

// replaceClosed leaves only tabs that are open, and at least one. An opening that a
// fault spoiled can take a while to hear of it.
func (w *World) replaceClosed() {
	for _, t := range slices.Clone(w.tabs) {
		if t.closed != "" {
			t.kill()
		}
	}
	if len(w.tabs) == 0 {
		w.open("Z")
	}
	w.run()
}

func (w *World) catchUp() {
	for _, t := range w.tabs {
		for rounds := 0; rounds < 100 && t.upload() != nil; rounds++ {
			w.serve(t.upload())
			w.run()
		}
		for _, name := range collections {
			if w.hasPartitions(name) && t.hasStoppedPartition() || t.hasRefusedQuery() {
				t.send(&page.Retry{})
				w.run()
			} else if t.owns[name] && t.status[name].Connection == wire.Stopped && !w.hasPartitions(name) {
				// A source that failed is retried. One that returned runs again with the role.
				t.send(&page.Retry{})
				if t.status[name].Error.Code == "" {
					t.setRole(name, false)
				}
				w.run()
			}
			t.finishWork(name)
		}
		t.timeOutPartitions()
	}
}

// timeOutPartitions ends the idle polls of those that have hidden copies, as Electric does after a while.
func (t *tab) timeOutPartitions() {
	for _, group := range groups {
		stored := t.w.books.last.rows
		isHidden := func(r row) bool { return stored["items"][r.ID] != r }
		if slices.ContainsFunc(stored[partitionShape(group)].list(), isHidden) {
			t.respond("items", false, "timeout", "of", fmt.Sprint(group))
			t.w.run()
			// A poll's end changes its owner's status. Among several owners, that draws the demands
			// to this one, and the server must answer them before the next owner draws them away.
			t.finishWork("items")
		}
	}
}

// hasStoppedPartition reports whether one that the tab uses has failed, or one that a write may wait for.
func (t *tab) hasStoppedPartition() bool {
	return t.status["items"].Error.Code != "" || len(t.w.stored("accepted")) > 0
}

// hasRefusedQuery reports whether the server has forbidden a subset, which the tab asks for again only when told to.
func (t *tab) hasRefusedQuery() bool {
	isRefused := func(e *page.Result) bool { return e != nil && e.Error.Code == fault.Unauthorized }
	return slices.ContainsFunc(t.queries, func(q *pageQuery) bool { return isRefused(q.result) }) ||
		slices.ContainsFunc(t.views, func(v *pageView) bool { return isRefused(v.result) })
}

// finishWork does all that a tab's source has to do.
func (t *tab) finishWork(collection string) {
	for rounds := 0; rounds < 100 && t.work(collection); rounds++ {
		t.w.run()
	}
}

// work does the next thing that a tab's source has to do, if there is any.
func (t *tab) work(collection string) bool {
	switch s := t.sources[collection]; {
	case t.w.electric:
		return t.respond(collection, true, "all") || t.respond(collection, false, "all")
	case s == nil:
		return false
	case s.owed():
		s.open().deliver(all)
	case len(s.subsets) > 0:
		s.answer(false)
	default:
		return false
	}
	return true
}

// unsettled returns the first thing that is not yet as it must end.
func (w *World) unsettled() (law, problem string) {
	for _, shape := range w.usedShapes() {
		server, state := w.servers[shape], w.books.last.states[shape]
		cursor := w.books.cursorOf(shape)
		lacksRows := (!w.onDemand || state.Whole) && !maps.Equal(w.books.last.rows[shape], server.states[server.head()])
		if cursor == "" || w.versionAt(shape, cursor) < server.lastChange(server.head()) || lacksRows {
			return "D2", "the store lacks changes to " + shape
		}
		if w.mode == "progressive" && !state.Whole {
			return "D2", "the progressive load of " + shape + " is not over"
		}
	}
	for _, name := range collections {
		for _, t := range w.tabs {
			if status := t.status[name]; status.State != wire.Ready || status.Error.Code != "" {
				return "D4", strings.Join([]string{name, "in", t.name, "is", string(status.State), string(status.Connection), string(status.Error.Code)}, " ")
			}
			if q := find(t.queries, func(q *pageQuery) bool { return q.collection == name && !q.settled(w) }); q != nil {
				return "D2", "the query " + q.name + " of " + t.name + " does not equal the server"
			}
		}
	}
	for _, entry := range w.books.last.entries {
		if law := map[string]string{"pending": "D6", "accepted": "D7"}[entry.state]; law != "" {
			return law, entry.id + " is still " + entry.state
		}
	}
	for _, t := range w.tabs {
		for _, q := range t.queries {
			if want, _ := q.answer(w.books.last.shown[drafts]); q.collection == drafts && (q.result == nil || !q.result.Complete || !slices.Equal(q.shown, want)) {
				return "D6", "the query " + q.name + " of " + t.name + " does not equal the store"
			}
		}
		if v := find(t.views, func(v *pageView) bool { return !v.settled(w) }); v != nil {
			return "Q4", "the view " + v.name + " of " + t.name + " does not equal the store"
		}
		if len(t.reservedTurns()) > 0 && w.electric {
			return "T12", t.name + " keeps a commit turn while it waits for the network"
		}
		if t.unsent != 0 || t.failing != "" {
			return "D6", t.name + " still counts unsent writes"
		}
		if len(t.calls) > len(t.hopeless()) || len(t.lookups) > 0 {
			return "W4", "a call of " + t.name + " is still waiting"
		}
	}
	if w.partitioned {
		return w.unsettledPartitions()
	}
	return "", ""
}

// settled reports whether a query shows the server's rows or, if it fixes no partition, the store's.
func (q *pageQuery) settled(w *World) bool {
	isComplete := q.result != nil && q.result.Complete && q.result.Error.Code == ""
	if w.isUnscoped(q.collection, q.question) {
		want, _ := q.answer(w.books.last.shown[q.collection])
		return slices.Equal(q.shown, want) && (isComplete || isRightlyIncomplete(q.result))
	}
	server := w.servers[q.collection]
	want, _ := q.answer(server.states[server.head()])
	return isComplete && slices.Equal(q.shown, want)
}
