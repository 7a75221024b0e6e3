package oracle

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
)

// uploads names the uploader's role where a step would name a collection.
const uploads = "uploads"

// An upload is a call of the app's upload function. It can reach the server at any time,
// even after its tab has stopped waiting or is gone.
type upload struct {
	tab *tab
	id  uint64
	// parcels has one entry, unless the uploaders send batches.
	parcels []parcel
	// store is the one from whose outbox the tab took the writes.
	store string
	// stray is true once nobody waits for the answer.
	stray bool
}

// A parcel is a write as a store has given it out.
type parcel struct {
	write *write
	edits []edit
	// givenAt is when, and attempts how many of its uploads had failed by then.
	givenAt  time.Duration
	attempts int
}

// sending is what the oracle knows of a write's way from its store to the server.
type sending struct {
	// term is the one that the write was made in.
	term string
	// sentBody is empty until its store has given it out. mayBeSent is also true if a crash hides whether it has.
	sentBody  string
	mayBeSent bool
	// bodies has what any store has given out, by the tab that asked and the body.
	bodies map[[2]string]parcel
	// wasSentElsewhere is true if the server may have the write from a store that is lost.
	wasSentElsewhere bool
	// lacksKeys is true if it was accepted without the keys that the server has set.
	lacksKeys bool
}

// A receipt is the server's record of a write, by which it applies each id once.
type receipt struct {
	rejected bool
	txid     uint64
	// parcel is what the server got. keys has the real key for each temporary one.
	parcel parcel
	keys   map[int]int
	// versions has each collection's after the write, and changes what the write did there.
	versions map[string]int
	changes  map[string][]change
}

// judgeGivenOut requires a store to give out the oldest pending writes, each with the body that
// it has had ever since it was first given out (D6, R3), and a batch to end where it must.
func (w *World) judgeGivenOut(request *wire.Request, sent []wire.Message) {
	var given []wire.Upload
	for _, message := range sent {
		if reply, isReply := message.(*wire.Reply); isReply {
			given = reply.Uploads
		}
	}
	pending := w.stored("pending")
	insist(len(given) <= len(pending) && (w.inBatches || len(given) < 2), "D6", "the store gives out %v", given)
	for i, one := range given {
		x := pending[i]
		insist(one.Body == w.body(x), "D6", "the store gives out %s in place of %s", one.Body, w.body(x))
		insist(x.sentBody == "" || x.sentBody == one.Body, "R3", "%s was sent as %s, and is now %s", x.id, x.sentBody, one.Body)
		for _, earlier := range pending[:i] {
			w.reach("a batch has several writes")
			insist(len(w.createdBy(earlier)) == 0, "R2", "%s is sent before %s has its keys", x.id, earlier.id)
			insist(!earlier.insertsRowOf(x), "D6", "%s is sent before %s has inserted its row", x.id, earlier.id)
		}
		x.sentBody, x.mayBeSent = one.Body, true
		x.bodies = maps.Collect(maps.All(x.bodies))
		x.bodies[[2]string{request.Tab, one.Body}] = parcel{write: x, edits: x.edits, givenAt: w.now, attempts: x.attempts}
	}
}

// noteInterrupted follows the request during which a leader has stopped.
func (w *World) noteInterrupted(request *wire.Request) {
	if request == nil {
		return
	}
	if _, begins := request.Body.(*wire.BeginUpload); begins {
		for _, x := range w.stored("pending") {
			x.mayBeSent = true
		}
	}
}

// insertsRowOf reports whether the write inserts a synced row that a later one changes.
func (x *write) insertsRowOf(later *write) bool {
	return slices.ContainsFunc(x.edits, func(e edit) bool {
		isSameRow := func(other edit) bool { return other.row.ID == e.row.ID }
		return e.verb == "insert" && e.collection != drafts && slices.ContainsFunc(later.in(e.collection), isSameRow)
	})
}

// startUpload requires an upload to be of writes that a store has given out, in their turn (D6).
func (t *tab) startUpload(e *page.Upload) {
	w := t.w
	insist(t.upload() == nil, "D6", "%s has two uploads under way", t.name)
	// A tab may not know yet that its file went back, and then keeps the order of the outbox that it knows.
	u := &upload{tab: t, id: e.ID, store: t.knownStore()}
	for _, text := range e.Bodies {
		var body struct{ ID string }
		must(json.Unmarshal([]byte(text), &body))
		given, wasGiven := w.write(body.ID).bodies[[2]string{t.id, text}]
		insist(wasGiven, "R3", "%s uploads what no store has given it: %s", t.name, text)
		u.parcels = append(u.parcels, given)
	}
	x := u.parcels[0].write
	for _, earlier := range w.takenBefore(x) {
		settledBefore := u.store != x.store && (earlier.receipt != nil || earlier.outcomeIn(u.store).state != "pending")
		insist(earlier.store != x.store || earlier.state != "pending" || settledBefore, "D6", "%s uploads %s while %s is pending", t.name, x.id, earlier.id)
	}
	w.uploads = append(w.uploads, u)
}

// takenBefore returns the writes that stores took before one. It returns none for one that has since been made again, and coalesced.
func (w *World) takenBefore(x *write) []*write {
	return w.books.taken[:max(0, slices.Index(w.books.taken, x))]
}

func (t *tab) upload() *upload {
	return find(t.w.uploads, func(u *upload) bool { return u.tab == t && !u.stray })
}

// hangUp stops waiting for the tab's upload.
func (t *tab) hangUp() {
	if u := t.upload(); u != nil {
		u.stray = true
		if x := u.parcels[0].write; x.receipt != nil && x.state == "pending" {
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

// serve has the server take an upload. Its first write, or with "at-last" its last, may be "rejected", "ignored" as outside
// the shape, or "altered" as by a trigger. A batch may be cut "short". The reply may have "no-txid", be "keyless", be "lost",
// or come "slowly", at the next call. A request that is "failing" never gets there.
func (w *World) serve(u *upload, how ...string) {
	has := func(word string) bool { return slices.Contains(how, word) }
	parcels, fated := u.parcels, 0
	if has("short") {
		parcels = parcels[:(len(parcels)+1)/2]
	}
	if has("at-last") {
		fated = len(parcels) - 1
	}
	answer := &page.Answer{ID: u.id}
	for i, p := range parcels {
		if !has("failing") {
			w.receive(u, p, func(word string) bool { return i == fated && has(word) })
			answer.Outcomes = append(answer.Outcomes, p.write.receipt.outcome(has))
		}
	}
	if has("slowly") {
		return
	}
	if has("failing") || has("lost") {
		answer.Outcomes = []page.UploadOutcome{{Error: fault.Error{Code: fault.UploadFailed, Message: "offline"}}}
	}
	w.uploads = slices.DeleteFunc(w.uploads, func(other *upload) bool { return other == u })
	if !u.stray {
		u.tab.send(answer)
	}
}

func (w *World) receive(u *upload, p parcel, has func(string) bool) {
	x := p.write
	w.received = append(w.received, x.id)
	if x.receipt != nil {
		w.reach("an upload is repeated")
		return
	}
	w.judgeArrival(u, x)
	x.receipt = w.decide(p, has)
}

func (r *receipt) outcome(has func(string) bool) (outcome page.UploadOutcome) {
	if r.rejected {
		return page.UploadOutcome{Error: fault.Error{Code: fault.WriteRejected, Message: "not " + r.parcel.write.id}}
	}
	if !has("no-txid") {
		outcome.Txid = fmt.Sprint(r.txid)
	}
	if !has("keyless") {
		outcome.Keys = keysAsJSON(r.keys)
	}
	return outcome
}

// judgeArrival requires the server to get writes in their order, but for those that were given up (D6).
func (w *World) judgeArrival(u *upload, x *write) {
	for _, earlier := range w.takenBefore(x) {
		// A file that goes back can revive a write that had been given up when this upload began.
		then := earlier.outcomeIn(u.store)
		wasNotDue := u.store != x.store && (then.state == "" || then.cause != "")
		isDone := earlier.local() || earlier.receipt != nil || earlier.cause != ""
		insist(earlier.store != x.store || isDone || wasNotDue, "D6", "the server gets %s before %s", x.id, earlier.id)
	}
}

func (w *World) decide(p parcel, has func(string) bool) *receipt {
	r := &receipt{txid: w.nextTxid(), parcel: p, keys: w.newKeys(p.write), versions: map[string]int{}, changes: map[string][]change{}}
	applied := &write{edits: mapKeys(p.edits, r.keys)}
	isExpected := true
	for _, name := range collections {
		server := w.servers[name]
		changes, holds := changesOf(applied.in(name), maps.Clone(server.states[server.head()]), has("altered"))
		isExpected = isExpected && holds
		if !has("ignored") && !has("ignored-in-"+name) {
			r.changes[name] = changes
		}
	}
	if !isExpected {
		w.reach("the server finds other values than a write expects")
	}
	r.rejected = has("rejected") || !isExpected
	if r.rejected {
		clear(r.changes)
	}
	for _, name := range collections {
		w.servers[name].commit(r.txid, r.changes[name]...)
	}
	w.alignServers(r.txid)
	for _, name := range collections {
		r.versions[name] = w.servers[name].head()
	}
	return r
}

// changesOf also reports whether the rows have what the edits expect.
func changesOf(edits []edit, state rows, altered bool) (changes []change, isExpected bool) {
	isExpected = true
	for _, e := range edits {
		if altered {
			e.row.V += 10_000_000
		}
		old, had := state[e.row.ID]
		isExpected = isExpected && (e.expected == 0 || e.expected == old.V)
		e.apply(state, false)
		switch {
		case !had && e.verb != "insert" && e.verb != "upsert":
		case e.verb == "update" || e.verb == "delete":
			changes = append(changes, change{e.verb, e.row})
		case e.verb == "bump":
			changes = append(changes, change{"update", state[e.row.ID]})
		default:
			changes = append(changes, change{"upsert", state[e.row.ID]})
		}
	}
	return changes, isExpected
}

// coalesce makes a new write a part of the outbox's last, if it must be (R3), and returns that one.
func (w *World) coalesce(x *write) *write {
	listed := w.books.last.entries
	if !x.coalesces || x.hasAction || len(x.edits) != 1 || len(listed) == 0 {
		return nil
	}
	last, update := w.write(listed[len(listed)-1].id), x.edits[0]
	synced := slices.DeleteFunc(slices.Clone(last.edits), func(e edit) bool { return e.collection == drafts })
	if last.state != "pending" || !last.coalesces || last.hasAction || len(synced) != 1 {
		return nil
	}
	joined := synced[0]
	isSameRow := joined.collection == update.collection && joined.row.ID == update.row.ID
	if !isSameRow || editVerbs[update.verb].op != "update" || joined.verb == "delete" || joined.expected+update.expected != 0 {
		return nil
	}
	if last.sentBody != "" || last.term != w.books.last.Term {
		w.reach("a write comes too late to be coalesced")
		return nil
	}
	insist(update.verb == "update" || update.verb == "bump", "the script", "only an update or a bump can be coalesced")
	w.reach("a write is coalesced")
	if update.verb == "bump" {
		update.row.V += joined.row.V
	} else if joined.verb == "bump" {
		joined.verb = "update"
	}
	joined.row.V = update.row.V
	last.edits = []edit{joined}
	return last
}
