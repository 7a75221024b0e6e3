package oracle

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
)

// lastWait is how long after its acceptance D7 lets a source vouch for a write.
const lastWait = 30 * time.Second

// maxFetches is how many subsets an app's source may fail to bring, before D7 lets a row blink.
const maxFetches = 3

// refusal returns why the store must refuse a write, if it must.
func (w *World) refusal(x *write) fault.Code {
	after := map[string]rows{}
	for _, e := range w.withRealKeys(x.given) {
		if after[e.collection] == nil {
			after[e.collection] = copyOf(w.books.last.shown[e.collection])
		}
		switch r, exists := after[e.collection][e.row.ID]; {
		case w.holdsFailedKey(x, e):
			return fault.MissingRow
		case e.expected != 0 && e.expected != r.V:
			return fault.WriteRejected
		case exists && e.verb == "insert":
			return fault.DuplicateKey
		case !exists && editVerbs[e.verb].op == "update":
			return fault.MissingRow
		}
		e.apply(after[e.collection], true)
	}
	return ""
}

func (x *write) malformed() bool {
	return slices.ContainsFunc(x.edits, func(e edit) bool { return e.verb == "garble" || e.verb == "stint" })
}

func copyOf(from rows) rows {
	to := rows{}
	maps.Copy(to, from)
	return to
}

// foresee notes what the model makes of a write that the store is about to be given.
func (w *World) foresee(request wire.Body) {
	if m, ok := request.(*wire.Write); ok {
		x := w.write(m.ID)
		x.refusals = append(x.refusals, w.refusal(x))
	}
	if m, ok := request.(*wire.ConfirmUnseen); ok {
		insist(w.wasRefused[shapeOfTarget(m.Target)], "D7", "%s is to confirm writes unseen, and the server has never refused it", m.Partition)
		for _, x := range w.stored("accepted") {
			w.reach("a refused partition confirms a write")
			x.wasUnseen = x.wasUnseen || w.books.last.accepted[x.id] <= m.Through
		}
	}
}

// judgeWritten requires a write that resolves to be stored, and a refusal to be true (D6).
func (t *tab) judgeWritten(x *write, e *page.Done) {
	name, _ := t.runtime.Store()
	stored := x.isIn(&t.w.books, t.stores[name])
	switch code := e.Error.Code; code {
	case "":
		insist(x.isIn(&t.w.books, e.Store), "D6", "%s has resolved in %q, and is stored in %q", x.id, e.Store, x.store)
		insist(t.w.write(e.JoinedWrite) == x.joined, "R3", "%s is told that it has joined %q", x.id, e.JoinedWrite)
	case fault.InvalidValue, fault.DuplicateKey, fault.MissingRow, fault.WriteRejected:
		t.w.reach("a write is refused as " + string(code))
		insist(!stored && (slices.Contains(x.refusals, code) || code == fault.InvalidValue && x.malformed()), "D6", "%s is refused with %v", x.id, e.Error)
	case fault.StorageFull, fault.StorageFailed:
		t.w.reach("a write fails on the disk")
		insist(!stored, "D6", "%s failed as %s, and is stored", x.id, code)
	default:
		insist(code == fault.Closed || code == fault.StoreLost, "D6", "%s failed with %v", x.id, e.Error)
	}
}

// stored returns the writes of the present store that are in one of the states.
func (w *World) stored(states ...string) []*write {
	return slices.DeleteFunc(slices.Clone(w.books.taken), func(x *write) bool {
		return x.store != w.books.last.Store || !slices.Contains(states, x.state)
	})
}

// judgeWrites follows a request that changed the store, and requires the outbox and the
// rows to be what the model makes them (D6). When to confirm is left to the store, within D7.
func (w *World) judgeWrites(request wire.Body, now *view) {
	b := &w.books
	local := copyOf(b.last.shown[drafts])
	switch m := request.(type) {
	case *wire.Write:
		w.storeWrite(w.write(m.ID), now, local)
	case *wire.RecordOutcome:
		insist(w.settleWrite(w.write(m.ID), *m, local), "D6", "outcome %d of %s changed the store, though it was old news", m.Outcome, m.ID)
	case *wire.RecordOutcomes:
		isNews := false
		for _, outcome := range m.List {
			isNews = w.settleWrite(w.write(outcome.ID), outcome, local) || isNews
		}
		insist(isNews, "D6", "the outcomes %v changed the store, though they were old news", m.List)
	}
	insist(maps.Equal(local, now.shown[drafts]), "D6", "the local rows are %v, not %v", now.shown[drafts].list(), local.list())

	var want []listing
	for _, x := range w.stored("pending", "accepted", "rejected", "dismissed") {
		if x.state == "accepted" && !slices.ContainsFunc(now.entries, func(l listing) bool { return l.id == x.id }) {
			x.state = "confirmed"
		} else {
			want = append(want, listing{x.id, x.state, x.attempts})
		}
	}
	insist(slices.Equal(now.entries, want), "D6", "the outbox has %v, not %v", now.entries, want)
	b.unsent = append(b.unsent, len(w.stored("pending")))

	now.laid, now.anchors = map[string][]edit{}, map[key][]anchor{}
	w.judgeEchoesOfKeys(now)
	for _, name := range collections {
		w.judgeOverlay(name, request, now)
	}
}

// storeWrite follows the store's taking of a write, and lays its edits on the local rows.
func (w *World) storeWrite(x *write, now *view, local rows) {
	b := &w.books
	insist(!x.isIn(b, now.Store), "D6", "%s is stored twice", x.id)
	insist(!x.malformed() && w.refusal(x) == "", "D6", "%s is stored, and should have been refused", x.id)
	x.commits = append(x.commits, now.Position)
	x.leaveStore()
	x.edits = w.withRealKeys(x.given)
	b.taken = slices.DeleteFunc(b.taken, func(other *write) bool { return other == x })
	x.joined = w.coalesce(x)
	x.store, x.state, x.cause, x.attempts = now.Store, "pending", "", 0
	x.lifted, x.excused, x.confirmedIn = map[string]bool{}, map[string]bool{}, map[key]bool{}
	x.probeRefusedIn = map[string]bool{}
	x.sending = sending{term: b.last.Term, bodies: x.bodies, wasSentElsewhere: len(x.bodies) > 0}
	if x.joined != nil {
		x.state = "joined"
		return
	}
	b.taken = append(b.taken, x)
	if x.local() {
		x.state = "local"
	}
	if len(x.edits) == 0 {
		w.reach("an action has no ops")
	}
	for _, e := range x.in(drafts) {
		e.apply(local, false)
	}
}

// settleWrite follows an outcome, and reports whether it was news to the store.
func (w *World) settleWrite(x *write, m wire.RecordOutcome, local rows) bool {
	lacksKeys := m.Outcome == wire.Accepted && m.Keys == "" && len(w.createdBy(x)) > 0
	switch pending := x.state == "pending"; {
	case x.store != w.books.last.Store:
		return false
	case pending && lacksKeys && !x.hasAction:
		w.reach("an upload names no keys")
		x.attempts++
	case pending && m.Outcome == wire.Accepted:
		insist(x.receipt != nil && !x.receipt.rejected, "D6", "%s is accepted, and the server has not applied it", x.id)
		x.state, x.acceptedAt = "accepted", time.Duration(m.At)*time.Millisecond
		x.lacksTxid = m.Txid == ""
		x.lacksKeys = lacksKeys
		w.replaceKeys(x, local)
	case pending && m.Outcome == wire.UploadFailed:
		x.attempts++
	case pending && m.Outcome == wire.Rejected:
		insist(x.receipt != nil && x.receipt.rejected, "D6", "%s is rejected, and not by the server", x.id)
		w.reach("a write is rejected")
		w.rollBack(x, "rejected", fault.WriteRejected)
	case pending && m.Outcome == wire.Discarded:
		w.reach("a pending write is discarded")
		w.rollBack(x, "dismissed", fault.WriteDiscarded)
	case x.state == "accepted" && m.Outcome == wire.Discarded:
		w.reach("an accepted write is discarded")
		x.state = "dropped"
	case x.state == "rejected" && (m.Outcome == wire.Dismissed || m.Outcome == wire.Discarded):
		w.reach("a rejection is dismissed")
		x.state = "dismissed"
	default:
		return false
	}
	return true
}

// rollBack gives a write up, and with it the later ones to the rows that it inserted.
func (w *World) rollBack(x *write, state string, cause fault.Code) {
	pending := w.stored("pending")
	x.state, x.cause = state, cause
	for _, later := range pending[slices.Index(pending, x)+1:] {
		if later.state == "pending" && x.insertsRowOf(later) {
			w.reach("a write fails with an insert before it")
			w.rollBack(later, "rejected", fault.WriteRejected)
		}
	}
	w.rejectReferrers(x)
}

func overlaid(base rows, collection string, writes []*write) (shown rows, laid []edit) {
	shown = copyOf(base)
	for _, x := range writes {
		for _, e := range x.in(collection) {
			e.apply(shown, true)
			laid = append(laid, e)
		}
	}
	return shown, laid
}

// judgeOverlay requires a collection to show the server's rows with the writes that it has
// yet to confirm on top. The rows alone cannot tell when one was confirmed, since a later
// write may hide all that it did. So the store is asked, and is held to its answer.
func (w *World) judgeOverlay(name string, request wire.Body, now *view) {
	writes := slices.DeleteFunc(w.stored("pending", "accepted", "confirmed"), func(x *write) bool { return len(x.in(name)) == 0 })
	var unconfirmed []*write
	for i, x := range writes {
		switch {
		case now.waitsFor(x, name):
			insist(!x.lifted[name], "D7", "%s has confirmed %s, and waits for it again", name, x.id)
			unconfirmed = append(unconfirmed, x)
		case !x.lifted[name]:
			// Partitions confirm by themselves, so there only the writes to one row keep their order.
			isAhead := func(earlier *write) bool { return !w.hasPartitions(name) || earlier.sharesRowWith(x, name) }
			insist(!slices.ContainsFunc(unconfirmed, isAhead), "D7", "%s confirms %s ahead of an earlier write", name, x.id)
			before, _ := overlaid(now.rows[name], name, slices.DeleteFunc(slices.Clone(writes[i:]), func(x *write) bool { return x.lifted[name] }))
			w.judgeLifting(x, name, request, before, now)
		}
	}
	bases := now.rows[name]
	if w.hasPartitions(name) {
		bases = w.withMovingRows(bases, unconfirmed, now)
	}
	shown, laid := overlaid(bases, name, unconfirmed)
	w.judgeBumps(name, bases, shown, now)
	insist(maps.Equal(shown, now.shown[name]), "D6", "%s shows %v, not %v", name, now.shown[name].list(), shown.list())
	now.laid[name] = laid

	// No row is ever older than a write that was taken off it (D7).
	for _, x := range writes {
		for _, e := range x.in(name) {
			for _, shape := range w.shapesOf(name, groups...) {
				if r, stored := now.rows[shape][e.row.ID]; x.confirmedIn[key{shape, e.row.ID}] && !x.excused[name] && (stored || now.sound[shape].Whole) {
					insist(w.hadSince(x, shape, e.row.ID, r), "D7", "row %d of %s blinks: it is %v, from before %s, which is confirmed", e.row.ID, shape, r, x.id)
				}
			}
		}
	}
}

func (x *write) sharesRowWith(other *write, collection string) bool {
	return slices.ContainsFunc(x.in(collection), func(e edit) bool {
		return slices.ContainsFunc(other.in(collection), func(o edit) bool { return o.row.ID == e.row.ID })
	})
}

// hadSince reports whether a shape has had a version of a row, or none, since the server applied a write.
func (w *World) hadSince(x *write, shape string, id int, r row) bool {
	return slices.ContainsFunc(w.servers[shape].states[x.receipt.versions[collectionOf(shape)]:], func(state rows) bool { return state[id] == r })
}

// judgeLifting follows a collection's confirming of a write, without which it would show before.
func (w *World) judgeLifting(x *write, name string, request wire.Body, before rows, now *view) {
	x.lifted[name] = true
	for _, e := range x.in(name) {
		for _, shape := range w.shapesOf(name, groups...) {
			// A partition that had no copy of the row may yet replay what came before the write.
			x.confirmedIn[key{shape, e.row.ID}] = shape == name || now.rows[shape][e.row.ID].ID != 0
		}
	}
	var commit wire.SourceRequest
	for _, m := range wire.SourceRequestsIn(request) {
		if m.About().Collection == name {
			commit = m
		}
	}
	var changes wire.Changes
	if commit != nil {
		changes = commit.Contents()
	}
	switch {
	case commit == nil:
		w.reach("an echo comes before the reply")
	case changes.ConfirmThrough == 0 && w.books.last.states[name].Obsolete || changes.Replace:
		w.reach("a refetch confirms a write")
	case changes.ConfirmThrough == 0:
		w.reach("an echo confirms a write")
	case w.electric && !w.servers[name].noSubsets:
		w.reach("a probe confirms a write")
	case w.electric:
		w.reach("a write is confirmed without subsets")
	default:
		w.reach("a custom source vouches for a write")
	}
	if changes.ConfirmThrough > 0 && !w.electric {
		// A custom source may say that it is ready while it is behind, or fail to bring a subset.
		// Electric's up-to-date is true.
		owner := find(w.tabs, func(t *tab) bool { return strings.HasPrefix(commit.Header().Writer, t.id+"/") })
		believed := w.now >= x.acceptedAt+lastWait || owner == nil || owner.returned[name]
		behind := w.versionAt(name, now.states[name].Cursor) < x.receipt.versions[name]
		failing := owner == nil || owner.unserved[name] >= maxFetches
		x.excused[name] = believed && (behind || failing)
	}
	if changes.ConfirmThrough > 0 && w.onDemand && x.probeRefusedIn[name] {
		// After a refused probe a restart confirms the write, and on demand that cannot bring its row.
		x.excused[name] = true
	}
	if x.wasUnseen {
		x.excused[name] = true
	}
	if x.lacksTxid && w.wasOvertaken(x) {
		// Only txids can show the store that a later write's echo does not speak for this one.
		x.excused[name] = true
	}
	for _, c := range x.receipt.changes[name] {
		old, was := before[c.row.ID]
		_, is := now.shown[name][c.row.ID]
		insist(!was || is || x.excused[name] || w.hadSince(x, w.shapeOfRow(name, old), c.row.ID, row{}), "D7", "row %d of %s blinks: it goes as %s is confirmed", c.row.ID, name, x.id)
	}
}

// noteRefusedProbe marks the accepted writes, all of which the next restart of a collection's source may confirm.
func (w *World) noteRefusedProbe(collection string) {
	for _, x := range w.stored("accepted") {
		x.probeRefusedIn[collection] = true
	}
}

// wasOvertaken reports whether the server had a later write of the outbox before this one, as it can after a loss.
func (w *World) wasOvertaken(x *write) bool {
	later := w.books.taken[slices.Index(w.books.taken, x)+1:]
	return slices.ContainsFunc(later, func(other *write) bool {
		return other.store == x.store && other.receipt != nil && other.receipt.txid < x.receipt.txid
	})
}

// judgeOutcome requires what accepted and confirmed say to be true. A tab that has yet to hear that
// its store is gone speaks of that store.
func (t *tab) judgeOutcome(x *write, outcome string, code fault.Code) {
	var truth bool
	recorded := x.outcomeIn(t.knownStore())
	if recorded.state == "" {
		// The write went with an earlier store, and keeps the outcome that it had there.
		recorded = x.outcomeIn(x.store)
	}
	t.w.reach(strings.TrimSpace("a tab is told: " + outcome + " " + string(code)))
	switch code {
	case "":
		truth = slices.Contains([]string{outcome, "confirmed", "dropped", "local"}, recorded.state)
	case fault.StoreLost:
		truth = len(t.w.books.views) > 1
	default:
		truth = code == recorded.cause || code == t.closed || code == fault.Closed
	}
	insist(truth, "D7", "%s is told %q when it awaits %s of %s, which is %s", t.name, code, outcome, x.id, recorded.state)
}

// judgeListed requires a result from the outbox to be true, and reports whether it has the write.
func (t *tab) judgeListed(x *write, e *page.Result) bool {
	if e.Rows == nil {
		return false
	}
	entries := t.w.books.views[e.Store][e.Seq].entries
	i := slices.IndexFunc(entries, func(l listing) bool { return l.id == x.id && l.state != "dismissed" })
	truth := i < 0 && string(e.Rows) == "[]" || i >= 0 && strings.Contains(string(e.Rows), `,"`+entries[i].state+`",`)
	insist(truth, "D6", "%s lists %s as %s, but the outbox had %v", t.name, x.id, e.Rows, entries)
	return i >= 0
}

// judgeUnsent requires the page's counts to be the store's, in the store's order.
func (t *tab) judgeUnsent() {
	later := slices.Index(t.w.books.unsent[t.unsentAt:], t.unsent)
	insist(later >= 0, "D6", "%s counts %d unsent writes, but since its last count there have been %v", t.name, t.unsent, t.w.books.unsent[t.unsentAt:])
	t.unsentAt += later
}

// judgeFailing requires the write that is said to keep failing to be one that has.
func (t *tab) judgeFailing(failing wire.FailingWrite) {
	t.failing = failing.ID
	if failing.ID == "" {
		return
	}
	t.w.reach("a write keeps failing")
	had := listing{failing.ID, "pending", int(failing.Attempts)}
	for _, views := range t.w.books.views {
		for _, v := range views {
			if slices.Contains(v.entries, had) {
				return
			}
		}
	}
	insist(false, "D6", "%s is told that %s has failed %d times, and it never had", t.name, failing.ID, failing.Attempts)
}
