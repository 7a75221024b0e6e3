package oracle

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
)

// drafts is the local collection, which tabs declare in a history with writes.
const drafts = "drafts"

// An edit is one op of a write.
type edit struct {
	// verb is insert, upsert, delete, update, which sets V, bump, which adds to V, move, which sets Rank too, or regroup,
	// which sets Group too. No store may take a garble, which has a value of the wrong type, or a stint, which lacks one.
	collection, verb string
	row              row
	// expected, unless it is 0, is the V that the row must have.
	expected int
}

var editVerbs = map[string]struct {
	op   string
	sent []string
}{
	"insert": {"insert", columns}, "update": {"update", []string{"v"}}, "move": {"update", []string{"rank", "v"}},
	"delete": {"delete", nil}, "garble": {"insert", columns}, "stint": {"insert", []string{"v"}},
	"regroup": {"update", []string{"group", "v"}}, "bump": {"update", nil}, "upsert": {"upsert", columns},
}

// A write is all that the oracle knows of one call of db.write.
type write struct {
	id string
	// given has the edits as the page made them, and edits as the store has them, with real keys and whatever was coalesced.
	given, edits []edit
	// hasAction and coalesces are the page's options.
	hasAction, coalesces bool
	maker                *tab
	// joined is the write that the store has coalesced this one with, if any.
	joined *write
	sending
	// resolvedIn is the maker's name for the store that its call was answered with.
	resolvedIn string
	// refusals holds what the model said each time that a store was asked to take it.
	refusals []fault.Code

	// commits has each commit that took it. A page makes it again after a crash, maybe in another store.
	commits []wire.Position
	// store is the last that had it. state is its entry's there, and then "confirmed", or
	// "dropped" if it was discarded after its acceptance. cause is why it was given up.
	store, state string
	cause        fault.Code
	attempts     int
	acceptedAt   time.Duration
	// lacksTxid is true if it was accepted without one.
	lacksTxid bool
	// lifted names the collections that have confirmed it, and excused those where D7 lets it blink.
	lifted, excused map[string]bool
	// confirmedIn has, for each shape, the rows that must from then on be no older than the write.
	confirmedIn map[key]bool
	// probeRefusedIn names the collections whose probe was refused while it waited for them.
	probeRefusedIn map[string]bool
	// wasUnseen is true if a partition that the server refuses may have confirmed it.
	wasUnseen bool

	// receipt is nil until the server has decided.
	receipt *receipt
	// formerOutcomes has, for each earlier store that had the write, how far it got there.
	formerOutcomes map[string]writeOutcome
}

// A writeOutcome is the state and cause of a write in one store.
type writeOutcome struct {
	state string
	cause fault.Code
}

// leaveStore notes the write's outcome in its store, before it starts again in another.
func (x *write) leaveStore() {
	if x.formerOutcomes == nil {
		x.formerOutcomes = map[string]writeOutcome{}
	}
	x.formerOutcomes[x.store] = writeOutcome{x.state, x.cause}
}

// outcomeIn returns how far the write has got in a store. The state is empty if that never had it.
func (x *write) outcomeIn(store string) writeOutcome {
	if store == x.store {
		return writeOutcome{x.state, x.cause}
	}
	return x.formerOutcomes[store]
}

// apply lays an edit on some rows.
func (e edit) apply(to rows, pending bool) {
	r, exists := to[e.row.ID]
	switch {
	case e.verb == "insert" || e.verb == "upsert":
		r = e.row
	case e.verb == "delete" || !exists:
		delete(to, e.row.ID)
		return
	case e.verb == "bump":
		e.row.V += r.V
	case e.verb == "move":
		r.Rank = e.row.Rank
	case e.verb == "regroup":
		r.Group = e.row.Group
	}
	r.V, r.Pending = e.row.V, pending
	to[r.ID] = r
}

// in returns the write's edits of one collection.
func (x *write) in(collection string) []edit {
	return slices.DeleteFunc(slices.Clone(x.edits), func(e edit) bool { return e.collection != collection })
}

func (x *write) local() bool { return len(x.in(drafts)) == len(x.edits) && !x.hasAction }

// meta is the same for the writes that may be coalesced.
func (x *write) meta() string {
	if x.coalesces {
		return `{"of":"typing"}`
	}
	return `{"of":"` + x.id + `"}`
}

// body is what an upload of the write must be.
func (w *World) body(x *write) string {
	var ops []string
	for _, e := range x.edits {
		if e.collection != drafts {
			ops = append(ops, w.uploadedOp(x, e))
		}
	}
	list := strings.Join(ops, ",")
	version, action := 1, ""
	isPlain := func(word string) bool { return !strings.Contains(list, word) }
	if x.hasAction || len(w.createdBy(x)) > 0 || !isPlain("upsert") || !isPlain("changes") || !isPlain("expect") {
		version = 2
	}
	if x.hasAction {
		action = `"action":"act","args":[1],`
	}
	return fmt.Sprintf(`{"v":%d,"id":%q,"meta":%s,%s"ops":[%s]}`, version, x.id, x.meta(), action, list)
}

func (w *World) uploadedOp(x *write, e edit) string {
	var values, refs []string
	for _, column := range editVerbs[e.verb].sent {
		if column != "id" || !w.creates(e) {
			values = append(values, fmt.Sprintf(`"%s":%d`, column, e.row.value(column)))
		}
	}
	op := fmt.Sprintf(`{"collection":%q,"op":%q,"key":{"id":%d},"values":{%s}`, e.collection, editVerbs[e.verb].op, e.row.ID, strings.Join(values, ","))
	if e.verb == "bump" {
		op += fmt.Sprintf(`,"changes":{"v":{"increment":%d}}`, e.row.V)
	}
	if e.expected != 0 {
		op += fmt.Sprintf(`,"expect":{"v":%d}`, e.expected)
	}
	for _, column := range e.keyColumns() {
		if e.collection != "items" && slices.Contains(w.createdBy(x), e.row.value(column)) {
			refs = append(refs, fmt.Sprintf(`%q:{"collection":"items","column":"id"}`, column))
		}
	}
	if len(refs) > 0 {
		op += `,"refs":{` + strings.Join(refs, ",") + `}`
	}
	return op + "}"
}

func (e edit) forPage() page.Edit {
	cells := page.Cells{"id": cell(e.row.ID)}
	for _, column := range editVerbs[e.verb].sent {
		cells[column] = cell(e.row.value(column))
	}
	sent := page.Edit{Collection: e.collection, Op: page.Verb(editVerbs[e.verb].op), Row: cells, Terms: &wire.OpTerms{}}
	if e.expected != 0 {
		sent.Terms.Expect = page.Cells{"v": cell(e.expected)}
	}
	switch {
	case e.verb == "garble":
		cells["v"] = []byte(`"x"`)
	case e.verb == "bump":
		sent.Terms.Changes = []wire.RelativeChange{{Column: "v", Kind: "increment", Operand: cell(e.row.V)}}
	case e.verb == "upsert":
		sent.Op, sent.Terms.Upsert = page.InsertVerb, true
	case e.expected == 0:
		sent.Terms = nil
	}
	return sent
}

func (w *World) write(id string) *write {
	return find(w.writes, func(x *write) bool { return x.id == id })
}

// makeWrite takes the step "write A insert 1 v5 and delete notes 2", or "write A churn 3 SEED".
// Writes are named w1, w2 and so on.
func makeWrite(s step) {
	need(s.writing, "a history with writes")
	t := s.page()
	need(t.receipts["open"] == "ok", "a database that has opened")
	x := &write{id: fmt.Sprint("w", len(s.writes)+1), maker: t, lifted: map[string]bool{}, excused: map[string]bool{}}
	x.hasAction, x.coalesces = s.has("action"), s.has("coalesced")
	switch s.args[1] {
	case "nothing":
		need(x.hasAction, "an action")
	case "churn":
		x.edits = s.churn(number(s.args[2]), uint64(number(s.args[3])))
	default:
		for text := range strings.SplitSeq(strings.Join(s.args[1:], " "), " and ") {
			part := step{args: strings.Fields(text), collection: s.collection}
			e := s.readEdit(part)
			for last := part.option("to", e.row.ID); e.row.ID <= last; e.row.ID++ {
				x.edits = append(x.edits, e)
			}
		}
	}
	s.giveTemporaryKeys(x)
	x.given = x.edits
	s.writes = append(s.writes, x)
	command := &page.Write{Write: x.id, Meta: x.meta(), Coalesce: x.coalesces}
	if x.hasAction {
		command.Action, command.Args = "act", "[1]"
	}
	for _, e := range x.edits {
		command.Edits = append(command.Edits, e.forPage())
	}
	t.call(command, func(e *page.Done) {
		t.judgeWritten(x, e)
		x.resolvedIn = t.ownName
		if e.Error.Code == "" && s.has("followed") {
			t.follow(x, t.ownName)
		}
	})
}

// readEdit reads one part of a write. Its id or rank may be "new", which stands for the last temporary key.
func (s step) readEdit(part step) edit {
	for i, word := range part.args {
		if word == "new" {
			part.args[i] = fmt.Sprint(newestKey)
		}
	}
	e, words := edit{collection: part.collection, verb: part.args[0]}, part.args[1:]
	if words[0] == drafts || slices.Contains(collections, words[0]) {
		e.collection, words = words[0], words[1:]
	}
	id := number(words[0])
	e.row = (row{ID: id, Group: part.option("group", max(0, id%3)), Rank: part.option("rank", max(0, id))})
	e.expected = part.option("expecting", 0)
	if part.has("guarded") {
		e.expected = s.books.last.shown[e.collection][id].V
	}
	if e.verb != "delete" {
		e.row.V = amount(words[1])
	}
	return e
}

// churn draws edits of a few keys, so that writes meet one another. Most suit the stored rows.
func (s step) churn(count int, seed uint64) (edits []edit) {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	for i := range count {
		e := edit{collection: pick(s.collection, s.collection, s.collection, s.collection, "notes", drafts)}
		id := []int{1, 2, 9, 30, 50, 1 + random.IntN(ids)}[random.IntN(6)]
		if count > 4 {
			id = 1 + (int(seed)+i)%ids
		}
		e.row = row{ID: id, Group: random.IntN(3), Rank: random.IntN(ids / 2), V: 10_000_000 + 100*len(s.writes) + i}
		_, exists := s.books.last.shown[e.collection][id]
		switch {
		case random.IntN(12*count) == 0:
			e.verb = pick("insert", "update", "garble", "stint")
		case exists && s.partitioned:
			e.verb = pick("update", "move", "delete", "regroup")
		case exists:
			e.verb = pick("update", "move", "delete")
		default:
			e.verb = pick("insert", "insert", "insert", "insert", "delete")
		}
		if s.has("richly") {
			e = s.enrich(e, random)
		}
		edits = append(edits, e)
	}
	return edits
}

// enrich turns some edits into those of version 2.
func (s step) enrich(e edit, random *rand.Rand) edit {
	switch {
	case e.verb == "update" && random.IntN(3) > 0:
		e.verb, e.row.V = "bump", e.row.V-9_000_003
	case (e.verb == "insert" || e.verb == "move") && random.IntN(4) == 0:
		e.verb = "upsert"
	}
	if op := editVerbs[e.verb].op; (op == "update" || op == "delete") && random.IntN(6) == 0 {
		e.expected = s.books.last.shown[e.collection][e.row.ID].V + random.IntN(8)/7
	}
	switch random.IntN(8) {
	case 0:
		e.row.Rank = newestKey
	case 1:
		e.row.ID = newestKey
	}
	return e
}

// write returns the write that a step names second, by its id, as the tab's "last", or by any
// number, which picks one of those in the outbox.
func (s step) write() *write {
	if s.args[1] == "last" {
		made := slices.DeleteFunc(slices.Clone(s.writes), func(x *write) bool { return x.maker != s.tab() })
		need(len(made) > 0, "a write that the tab has made")
		return made[len(made)-1]
	}
	if name := s.args[1]; name[0] == 'w' {
		need(s.World.write(name) != nil, "such a write")
		return s.World.write(name)
	}
	listed := s.books.last.entries
	need(len(listed) > 0, "a write in the outbox")
	return s.World.write(listed[number(s.args[1])%len(listed)].id)
}

// giveUp takes the steps "discard A w1" and "dismiss A w1".
func giveUp(how string) func(step) {
	return func(s step) {
		x := s.write()
		state, timesMade := x.state, len(x.commits)
		var command page.Caller = &page.Dismiss{Write: x.id}
		if how == "discard" {
			command = &page.Discard{Write: x.id}
		}
		s.page().call(command, func(e *page.Done) {
			due := state == "rejected" || how == "discard" && state != ""
			// A write whose own call is still open can be made again in a new file, after this call found nothing there.
			madeSince := len(x.commits) > timesMade
			done := e.Error.Code != "" || e.Store != x.store || !due || madeSince || !slices.Contains([]string{"pending", "accepted", "rejected"}, x.state)
			insist(done, "D6", "%s of %s has resolved, and the write is still %s", how, x.id, x.state)
		})
	}
}

// isIn reports whether one of the books' stores has taken the write.
func (x *write) isIn(b *books, store string) bool {
	return slices.ContainsFunc(x.commits, func(at wire.Position) bool { return b.survives(at.Store, at.Seq, store) })
}

// follow awaits a write's accepted and confirmed, given the tab's name for the store that had it.
func (t *tab) follow(x *write, store string) {
	x = cmp.Or(x.joined, x)
	t.call(&page.AwaitAccepted{Write: x.id, Store: store}, func(e *page.Done) { t.judgeOutcome(x, "accepted", e.Error.Code) })
	t.call(&page.AwaitConfirmed{Write: x.id, Store: store}, func(e *page.Done) { t.judgeOutcome(x, "confirmed", e.Error.Code) })
}

// followListed takes the step "follow A w1": the tab looks the write up, as db.writes.get does.
// With "kept", it reads the promises of the write that its own call resolved with.
func followListed(s step) {
	t, x := s.page(), s.write()
	if s.has("kept") {
		need(x.maker == t && x.resolvedIn != "", "a write that the tab has made")
		t.follow(x, x.resolvedIn)
		return
	}
	id := t.nextID()
	t.lookups[id] = func(e *page.Result) {
		delete(t.lookups, id)
		t.send(&page.Unsubscribe{ID: id})
		if t.judgeListed(x, e) {
			t.follow(x, t.ownName)
		}
	}
	t.send(&page.Subscribe{Subscription: page.Subscription{ID: id}, Collection: outboxName, Query: entrySpec(x.id)})
}
