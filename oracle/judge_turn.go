package oracle

import (
	"slices"
	"strings"

	"github.com/tabstep/tabstep/internal/wire"
)

// Electric's source takes the commit turn by itself, with no command from the page. This file
// judges when it must have the turn, and when it must not (T12).

// handsOver names the collections whose rows Electric's source commits with a request, so that readers will see them.
func handsOver(request *wire.Request) (names []string) {
	for _, m := range wire.SourceRequestsIn(request.Body) {
		if wire.EndsTransaction(m) && (m.Contents().Cursor != "" || m != request.Body) {
			names = append(names, m.About().Collection)
		}
	}
	return names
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
		// A notice can confirm the last write that a partition was synced for. Its source then stops, and gives the turn back.
		mayHaveStopped := t.w.writing && t.w.hasPartitions(name) && !slices.Contains(reserved, name)
		insist(!v.peersOnly || mayHaveStopped || !slices.Contains(v.reserved, name), "T1", "%s started a hydration of %s while its turn was reserved", t.name, name)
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
	status := t.status[collection]
	// A source that runs also reports the failure of another in its atomic group.
	isOwnFailure := !strings.HasPrefix(status.Error.Message, collection+" waits for ")
	failed := t.watch.responseOnly && status.Connection == wire.Stopped && isOwnFailure && !t.w.hasPartitions(collection)
	return resigned || failed || t.closed != ""
}
