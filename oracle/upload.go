package oracle

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
)

// uploads names the uploader's role where a step would name a collection.
const uploads = "uploads"

// An upload is a call of the app's upload function. It can reach the server at any time,
// even after its tab has stopped waiting or is gone.
type upload struct {
	tab   *tab
	id    uint64
	write *write
	// store is the one from whose outbox the tab took the write.
	store string
	// stray is true once nobody waits for the answer.
	stray bool
}

// A receipt is the server's record of a write, by which it applies each id once.
type receipt struct {
	rejected bool
	txid     uint64
	// versions has each collection's after the write, and changes what the write did there.
	versions map[string]int
	changes  map[string][]change
}

// startUpload requires an upload to be of a stored write, the same each time, and in its turn (D6).
func (t *tab) startUpload(e *page.Upload) {
	w := t.w
	var body struct{ ID string }
	must(json.Unmarshal(e.Body, &body))
	x := w.write(body.ID)
	insist(x != nil && x.store != "" && !x.local(), "D6", "%s uploads what no outbox has had: %s", t.name, e.Body)
	insist(string(e.Body) == x.body(), "D6", "%s uploads %s in place of %s", t.name, e.Body, x.body())
	insist(t.upload() == nil, "D6", "%s has two uploads under way", t.name)
	// A tab may not know yet that its file went back, and then keeps the order of the outbox that it knows.
	store := t.knownStore()
	for _, earlier := range w.books.taken[:slices.Index(w.books.taken, x)] {
		settledBefore := store != x.store && (earlier.receipt != nil || earlier.outcomeIn(store).state != "pending")
		insist(earlier.store != x.store || earlier.state != "pending" || settledBefore, "D6", "%s uploads %s while %s is pending", t.name, x.id, earlier.id)
	}
	w.uploads = append(w.uploads, &upload{tab: t, id: e.ID, write: x, store: store})
}

func (t *tab) upload() *upload {
	return find(t.w.uploads, func(u *upload) bool { return u.tab == t && !u.stray })
}

// hangUp stops waiting for the tab's upload.
func (t *tab) hangUp() {
	if u := t.upload(); u != nil {
		u.stray = true
		if u.write.receipt != nil && u.write.state == "pending" {
			t.w.reach("an uploader ends after the server has decided")
		}
	}
}

// serveUpload takes the step "upload A", or "upload stray" for the oldest that nobody waits for.
func serveUpload(s step) {
	u := find(s.uploads, func(u *upload) bool { return u.stray })
	if s.args[0] != "stray" {
		u = s.tab().upload()
	}
	need(u != nil, "an upload under way")
	s.serve(u, s.args[1:]...)
}

// serve has the server take an upload. The write may be "rejected", "ignored" as outside
// the shape, or "altered" as by a trigger. The reply may have "no-txid", be "lost", or come
// "slowly", at the next call. A request that is "failing" never gets there.
func (w *World) serve(u *upload, how ...string) {
	has := func(word string) bool { return slices.Contains(how, word) }
	x, answer := u.write, &page.Answer{ID: u.id}
	if !has("failing") {
		w.received = append(w.received, x.id)
		if x.receipt == nil {
			w.judgeArrival(u)
			x.receipt = w.decide(x, has)
		} else {
			w.reach("an upload is repeated")
		}
	}
	switch {
	case has("slowly"):
		return
	case has("failing") || has("lost"):
		answer.Error = fault.Error{Code: fault.UploadFailed, Message: "offline"}
	case x.receipt.rejected:
		answer.Error = fault.Error{Code: fault.WriteRejected, Message: "not " + x.id}
	case !has("no-txid"):
		answer.Txid = fmt.Sprint(x.receipt.txid)
	}
	w.uploads = slices.DeleteFunc(w.uploads, func(other *upload) bool { return other == u })
	if !u.stray {
		u.tab.send(answer)
	}
}

// judgeArrival requires the server to get writes in their order, but for those that were given up (D6).
func (w *World) judgeArrival(u *upload) {
	x := u.write
	for _, earlier := range w.books.taken[:slices.Index(w.books.taken, x)] {
		// A file that goes back can revive a write that had been given up when this upload began.
		then := earlier.outcomeIn(u.store)
		wasNotDue := u.store != x.store && (then.state == "" || then.cause != "")
		isDone := earlier.local() || earlier.receipt != nil || earlier.cause != ""
		insist(earlier.store != x.store || isDone || wasNotDue, "D6", "the server gets %s before %s", x.id, earlier.id)
	}
}

func (w *World) decide(x *write, has func(string) bool) *receipt {
	r := &receipt{rejected: has("rejected"), txid: w.nextTxid(), versions: map[string]int{}, changes: map[string][]change{}}
	for _, name := range collections {
		server := w.servers[name]
		if !r.rejected && !has("ignored") && !has("ignored-in-"+name) {
			r.changes[name] = changesOf(x.in(name), maps.Clone(server.states[server.head()]), has("altered"))
		}
		server.commit(r.txid, r.changes[name]...)
	}
	w.alignServers(r.txid)
	for _, name := range collections {
		r.versions[name] = w.servers[name].head()
	}
	return r
}

func changesOf(edits []edit, state rows, altered bool) (changes []change) {
	for _, e := range edits {
		if altered {
			e.row.V += 10_000_000
		}
		_, had := state[e.row.ID]
		e.apply(state, false)
		switch {
		case !had && e.verb != "insert":
		case e.verb == "update" || e.verb == "delete":
			changes = append(changes, change{e.verb, e.row})
		default:
			changes = append(changes, change{"upsert", state[e.row.ID]})
		}
	}
	return changes
}
