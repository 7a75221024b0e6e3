package oracle

import (
	"slices"

	"github.com/tabstep/tabstep/internal/wire"
)

// Electric's source takes the commit turn by itself, with no command from the page. This file
// judges when it must have the turn, and when it must not (T12).

// handsOver reports whether a request is a commit of Electric's source that readers will see.
func handsOver(request *wire.Request) (collection string, is bool) {
	m, isSources := request.Body.(wire.SourceRequest)
	if !isSources {
		return "", false
	}
	return m.About().Collection, wire.EndsTransaction(m) && m.Contents().Cursor != ""
}

// reservedTurns names the collections whose turn is reserved in the runtime.
func (t *tab) reservedTurns() []string {
	return slices.DeleteFunc(slices.Clone(collections), func(name string) bool { return !t.runtime.Reserved(name) })
}

func (t *tab) judgeElectricTurns() {
	v := &t.watch
	reserved := t.reservedTurns()
	for _, name := range v.handedOver {
		// A source that commits and then stops in one step has rightly given the turn back.
		mustHaveTurn := v.responseOnly && !t.hasStopped(name)
		insist(!mustHaveTurn || slices.Contains(reserved, name), "T12", "%s sent a commit of %s without reserving its turn", t.name, name)
	}
	for _, name := range v.started {
		insist(!v.peersOnly || !slices.Contains(v.reserved, name), "T1", "%s started a hydration of %s while its turn was reserved", t.name, name)
	}
	for _, name := range collections {
		if !t.hasStopped(name) {
			continue
		}
		insist(!slices.Contains(reserved, name), "T12", "the source of %s in %s has stopped, and still has the turn", name, t.name)
		if slices.Contains(v.reserved, name) {
			t.w.reach("Electric's source stops while it has the turn")
		}
	}
	v.reserved = reserved
}

// hasStopped reports whether the page knows that this tab's source of a collection has stopped.
func (t *tab) hasStopped(collection string) bool {
	resigned := !t.owns[collection] && len(t.commands) == 0
	failed := t.watch.responseOnly && t.status[collection].Connection == wire.Stopped
	return resigned || failed || t.closed != ""
}
