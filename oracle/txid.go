package oracle

import (
	"slices"

	"github.com/tabstep/tabstep/internal/page"
)

// An awaited transaction is one that the page has called awaitTxId for.
type awaited struct {
	collection string
	version    int
	answered   bool
}

// awaitTxid waits for the server's latest transaction, and requires that the store has
// it by the time that the call resolves.
func (t *tab) awaitTxid(collection string) {
	// An early watermark makes another shape's txid no proof.
	need(t.w.servers[collection].announcedEarly == 0, "a server that has told the truth")
	w, a := t.w, &awaited{collection: collection, version: t.w.servers[collection].head()}
	need(w.electric && a.version > 0, "a transaction that Electric will name")
	t.awaited = append(t.awaited, a)
	t.call(&page.AwaitTxid{Collection: collection, Txid: uint64(uint32(w.servers[collection].txids[a.version]))}, func(e *page.Done) {
		a.answered = true
		if e.Error.Code != "" {
			return
		}
		w.reach("a txid is awaited")
		seen := w.onDemand
		for _, views := range w.books.views {
			for _, v := range views {
				for _, shape := range w.shapesOf(collection, groups...) {
					cursor := v.states[shape].Cursor
					seen = seen || cursor != "" && w.versionAt(shape, cursor) >= w.servers[shape].lastChange(a.version)
				}
			}
		}
		insist(seen, "Q4", "%s is told of version %d before any store has it", t.name, a.version)
	})
}

// hopeless returns the awaited transactions that may never be heard of. On demand, one
// from before the log began is vouched for only by a subset. With partitions, only those in use can vouch.
func (t *tab) hopeless() []*awaited {
	return slices.DeleteFunc(slices.Clone(t.awaited), func(a *awaited) bool {
		return a.answered || t.w.mode != "on-demand" && !t.w.hasPartitions(a.collection)
	})
}
