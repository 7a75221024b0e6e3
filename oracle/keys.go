package oracle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/table"
)

// In a world with "server-keys", an item is inserted under a negative id, and the server gives it a real one. The
// ids and ranks of notes and drafts refer to items. This file models that, and judges law R2.

// newestKey stands in an edit for the last temporary key that its tab can know, until the write is made.
const newestKey = -1

// longestKeyWait is how long R2 lets the server's commits wait, and has them wait.
const longestKeyWait = 3 * time.Second

func (w *World) declareKeys(spec *table.Spec) {
	if !w.serverKeys {
		return
	}
	for _, column := range (edit{collection: spec.Name, verb: "insert"}).keyColumns() {
		spec.KeyRefs = append(spec.KeyRefs, table.KeyRef{Column: column, Collection: "items", KeyColumn: "id"})
	}
	if spec.Name == "items" {
		spec.ServerSet = []string{"id"}
	}
}

// keyColumns names the columns of the edit that can hold an item's key.
func (e edit) keyColumns() []string {
	if e.collection != "items" && slices.Contains(editVerbs[e.verb].sent, "rank") {
		return []string{"id", "rank"}
	}
	return []string{"id"}
}

// creates reports whether an edit inserts a row under a temporary key.
func (w *World) creates(e edit) bool {
	return w.serverKeys && e.collection == "items" && e.verb == "insert"
}

// createdBy returns the temporary keys that a write inserts.
func (w *World) createdBy(x *write) (keys []int) {
	for _, e := range x.given {
		if w.creates(e) {
			keys = append(keys, e.row.ID)
		}
	}
	return keys
}

// giveTemporaryKeys does that to the inserts of a new write, and puts a key for each [newestKey].
func (w *World) giveTemporaryKeys(x *write) {
	// Until there is a temporary key, an ordinary one stands in.
	newest := 1
	for _, earlier := range w.writes {
		isKnown := earlier.maker == x.maker || earlier.resolvedIn != ""
		if keys := w.createdBy(earlier); isKnown && len(keys) > 0 {
			newest = keys[len(keys)-1]
		}
	}
	for i := range x.edits {
		e := &x.edits[i]
		if w.serverKeys && e.collection == "items" && e.verb == "upsert" {
			e.verb = "insert"
		}
		if e.row.Rank == newestKey {
			e.row.Rank = newest
		}
		if w.creates(*e) {
			e.row.ID = -100*(len(w.writes)+1) - i
			newest = e.row.ID
		} else if e.row.ID == newestKey {
			e.row.ID = newest
		}
	}
}

// newKeys returns those that the server gives a write's new items.
func (w *World) newKeys(x *write) map[int]int {
	keys := map[int]int{}
	for _, temporary := range w.createdBy(x) {
		keys[temporary] = -temporary
	}
	return keys
}

func keysAsJSON(keys map[int]int) string {
	var list []string
	for _, temporary := range slices.Sorted(maps.Keys(keys)) {
		list = append(list, fmt.Sprintf(`{"collection":"items","from":{"id":%d},"to":{"id":%d}}`, temporary, keys[temporary]))
	}
	if len(list) == 0 {
		return ""
	}
	return "[" + strings.Join(list, ",") + "]"
}

// mapKeys returns a copy of some edits with other keys.
func mapKeys(edits []edit, keys map[int]int) []edit {
	mapped := slices.Clone(edits)
	for i, e := range mapped {
		if real, isTemporary := keys[e.row.ID]; isTemporary {
			mapped[i].row.ID = real
		}
		if real, isTemporary := keys[e.row.Rank]; isTemporary && e.collection != "items" {
			mapped[i].row.Rank = real
		}
	}
	return mapped
}

// withRealKeys returns edits with the keys that the present store knows.
func (w *World) withRealKeys(edits []edit) []edit {
	for _, x := range w.stored("accepted", "confirmed", "dropped") {
		if !x.lacksKeys && len(x.receipt.keys) > 0 {
			edits = mapKeys(edits, x.receipt.keys)
		}
	}
	return edits
}

// refersTo reports whether an edit that is uploaded has a temporary key of a write.
func (w *World) refersTo(e edit, x *write) bool {
	isOfWrite := func(column string) bool { return slices.Contains(w.createdBy(x), e.row.value(column)) }
	return e.collection != drafts && slices.ContainsFunc(e.keyColumns(), isOfWrite)
}

// holdsFailedKey reports whether an edit of a new write has a temporary key that never gets a real one.
func (w *World) holdsFailedKey(x *write, e edit) bool {
	return slices.ContainsFunc(w.stored("accepted", "confirmed", "dropped", "rejected", "dismissed"), func(owner *write) bool {
		return owner != x && (owner.cause != "" || owner.lacksKeys) && w.refersTo(e, owner)
	})
}

// replaceKeys follows a write's acceptance: it, the pending writes and the local rows get the real keys in that step.
func (w *World) replaceKeys(x *write, local rows) {
	if x.lacksKeys {
		w.reach("an action names no keys")
		w.rejectReferrers(x)
		return
	}
	keys := x.receipt.keys
	for _, other := range append(w.stored("pending"), x) {
		mapped := mapKeys(other.edits, keys)
		if other != x && !slices.Equal(mapped, other.edits) {
			w.reach("a later write gets a real key")
		}
		other.edits = mapped
	}
	for _, old := range local.list() {
		mapped := mapKeys([]edit{{collection: drafts, row: old}}, keys)[0].row
		if mapped != old {
			w.reach("a local row gets a real key")
			delete(local, old.ID)
			local[mapped.ID] = mapped
		}
	}
}

// rejectReferrers gives up the pending writes that have a write's temporary keys.
func (w *World) rejectReferrers(x *write) {
	for _, later := range w.stored("pending") {
		if later.state == "pending" && slices.ContainsFunc(later.edits, func(e edit) bool { return w.refersTo(e, x) }) {
			w.reach("a write fails with the temporary key that it has")
			w.rollBack(later, "rejected", fault.WriteRejected)
		}
	}
}

// judgeEchoesOfKeys requires that no row comes under its real key while it is shown under a temporary one, unless the reply is late.
func (w *World) judgeEchoesOfKeys(now *view) {
	for _, x := range w.stored("pending") {
		if x.receipt == nil || x.wasSentElsewhere {
			continue
		}
		sent := x.receipt.parcel
		isLate := w.now >= sent.givenAt+longestKeyWait || x.attempts > max(1, sent.attempts)
		for _, name := range collections {
			for _, e := range x.in(name) {
				real, isTemporary := x.receipt.keys[e.row.ID]
				_, hasCome := now.rows[name][real]
				if isTemporary && hasCome {
					insist(isLate, "R2", "row %d of %s has come, and is still shown as %d", real, name, e.row.ID)
					w.reach("a late reply lets a row show twice")
				}
			}
		}
	}
}

// endOfKeyWait returns when a store that holds commits back will take the first.
func (w *World) endOfKeyWait() (at time.Duration, holds bool) {
	if w.leader == nil || len(w.leader.store.Held()) == 0 {
		return 0, false
	}
	w.reach("a commit waits for keys")
	rest := w.leader.store.Rest()
	insist(rest <= longestKeyWait, "R2", "the store holds a commit back for %v", rest)
	return w.now + rest, rest > 0
}
