package oracle

import (
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
)

// This file models a browser that suspends hidden tabs without warning. A tab that is hidden
// there rests: it runs no source, uploads only what is unsent, and leads only while its
// runtime says that it needs the store. The step "stall" then suspends it.

// restQuiet is how long a resting tab has, once faults stop, to finish its calls and step down.
// It is above the longest pause before a request is tried again.
const restQuiet = 35 * time.Second

// hide tells the runtime that nobody sees the tab. Until that answers, the page assumes a need.
func (t *tab) hide() {
	if !t.hidden {
		t.needsStore = true
	}
	t.hidden = true
	t.send(&page.SetVisible{On: false})
}

// rest hides a tab that may be suspended at any moment.
func (t *tab) rest() {
	t.hide()
	t.resting = true
	t.stopSources()
}

func (t *tab) stopSources() {
	for _, name := range collections {
		if t.owns[name] {
			t.setRole(name, false)
		}
	}
}

// wants reports whether an awake tab would take a role that is free.
func (t *tab) wants(role string) bool {
	return !t.revoked && (!t.resting || role == uploads && t.unsent > 0)
}

// stepDown has the resting tabs give up what they have finished with.
func (w *World) stepDown() {
	for _, t := range w.tabs {
		if !t.resting || t.frozen {
			continue
		}
		if t.owns[uploads] && !t.wants(uploads) {
			t.setRole(uploads, false)
		}
		if t.leads() && !t.needsStore {
			w.reach("a resting leader steps down")
			w.stopLeader()
		}
	}
}

func (t *tab) leads() bool { return t.w.leader != nil && t.w.leader.host == t }

// nextLeader returns the awake tab that gets the leader's lock, if any wants it. A resting tab
// is never in line, so it comes after all others.
func nextLeader(awake []*tab) *tab {
	if inLine := find(awake, func(t *tab) bool { return !t.resting }); inLine != nil {
		return inLine
	}
	returning := find(awake, func(t *tab) bool { return t.needsStore })
	if returning != nil {
		returning.w.reach("a resting tab leads for a call")
	}
	return returning
}

// seize takes a role from a stalled holder, which goes on believing that it has it.
func seize(s step) {
	taker, role := s.page(), s.collection
	holder := find(s.tabs, func(t *tab) bool { return t.frozen && t.owns[role] && !slices.Contains(t.seized, role) })
	need(holder != nil, "a stalled holder")
	need(!taker.owns[role] && taker.closed == "" && taker.wants(role), "a tab that wants the role")
	holder.seized = append(holder.seized, role)
	taker.setRole(role, true)
}

// wake runs a tab again. It acts on all that came while it slept before it learns which of its
// roles were seized. With "unaware" it learns that only at the next "wake".
func wake(s step) {
	t := s.tab()
	t.wakeUp()
	if len(t.seized) > 0 {
		s.reach("a tab wakes in a role that was seized")
		s.run()
	}
	if !s.has("unaware") {
		t.learnOfSeizures()
	}
}

func (t *tab) learnOfSeizures() {
	for _, role := range t.seized {
		if t.owns[role] {
			t.setRole(role, false)
		}
	}
	t.seized = nil
}

// judgeRequest requires a resting tab that asks the store for a change to have told its page (W5).
// Nobody waits for a read that is called off, or for a tab that closes, in the step that sends the request.
func (t *tab) judgeRequest(message wire.Message) {
	request, isRequest := message.(*wire.Request)
	toldOfHiding := !slices.ContainsFunc(t.commands, func(c page.Command) bool { return page.CommandType(c) == "visible" })
	if isRequest && request.Body.ChangesStore() && t.resting && toldOfHiding && t.closed == "" {
		insist(t.needsStore, "W5", "%s sends a request, and has told its page that it needs no store", t.name)
	}
}

// judgeResting runs once faults have stopped. It requires the resting tabs to get their calls
// answered without becoming visible, and then to leave the file alone (W5).
func (w *World) judgeResting() {
	if !slices.ContainsFunc(w.tabs, func(t *tab) bool { return t.resting }) {
		return
	}
	for _, t := range w.tabs {
		t.frozen = false
		// The step "grant" can give a resting tab a source, which needs the store. A real page would give that up.
		if t.resting {
			t.stopSources()
		}
	}
	w.run()
	for end := w.now + restQuiet; ; w.wait(time.Second) {
		busy := find(w.tabs, (*tab).restsBusily)
		if busy == nil {
			return
		}
		insist(w.now < end, "W5", "with no fault for %v, %s rests and still has the file or an unanswered call", restQuiet, busy.name)
	}
}

// restsBusily reports whether a resting tab has the file, or waits for what only the store can give.
func (t *tab) restsBusily() bool {
	if !t.resting || t.closed != "" {
		return false
	}
	unanswered := func(q *pageQuery) bool { return q.result == nil && !t.reserved(q.collection) }
	return t.leads() || t.receipts["open"] == "waiting" || t.receipts["write"] == "waiting" || slices.ContainsFunc(t.queries, unanswered)
}
