package oracle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tabstep/tabstep/electric"
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime"
)

// A tab is the real runtime, and a model of the page above it.
type tab struct {
	w *World
	// name is the script's, and outlives a reload. id does not.
	name, id string
	runtime  *runtime.Tab
	// wake is when the runtime's timer is due, or 0.
	wake time.Duration
	// idleWork is true if the runtime has a piece of long work to do.
	idleWork bool
	// stepping is true from an event until the flush that ends its step.
	stepping bool
	// A frozen tab runs nothing. A hidden one runs, but does not ask what it missed.
	frozen, hidden bool
	// A resting tab is hidden, and leads only while needsStore, its runtime's last word, is true.
	resting, needsStore bool
	// seized names the roles that other tabs have taken, and that this one has yet to hear of.
	seized []string
	// closed is why the database closed.
	closed fault.Code
	owns   map[string]bool
	// revoked keeps the tab from being given sources.
	revoked bool

	// commands is what the page has sent and the runtime has yet to get.
	commands []page.Command
	memory   memory
	lastID   uint64
	// calls holds the page's unanswered calls, and receipts the outcomes of its last of each type.
	calls    map[uint64]func(*page.Done)
	receipts map[string]string
	queries  []*pageQuery
	status   map[string]wire.Status
	sources  map[string]*pageSource
	fetches  []*fetch
	awaited  []*awaited
	views    []*pageView
	pins     []*pagePin
	// stores has the books' name for each store that the runtime has named.
	stores map[string]string
	// ownName is the tab's name for the store of the event that is being heard.
	ownName string
	// lookups holds what waits for a result from the outbox.
	lookups map[uint64]func(*page.Result)
	// unserved counts, by collection, the subsets that the page was asked for and did not bring.
	unserved map[string]int
	// returned names the collections whose source has ever returned in this tab.
	returned map[string]bool
	// unsent is the page's count, and unsentAt the earliest of the store's states that it can be from.
	unsent, unsentAt int
	// failing is the write that the page has been told keeps failing.
	failing string
	// onResult, if set, is called once when the page is next given rows.
	onResult func()

	// asked has the kind of each request that the runtime has sent, and counts how many
	// of each kind, with "subsets", "demands", "words", "fetches" and "results" beside them.
	asked  map[uint64]string
	counts map[string]int
	watch  watch
}

// A pageQuery is a subscription, and the last result that it was given.
type pageQuery struct {
	name, collection string
	id               uint64
	// question is the one that the runtime has been told of.
	question
	shown  []row
	result *page.Result
	// relimited is true if the limit has been set since that result.
	relimited bool
	// restarted is true if the runtime has crashed since.
	restarted bool
}

func (w *World) open(name string) {
	w.lives++
	t := &tab{
		w: w, name: name, id: fmt.Sprint(name, w.lives), owns: map[string]bool{}, calls: map[uint64]func(*page.Done){},
		receipts: map[string]string{}, status: map[string]wire.Status{}, sources: map[string]*pageSource{},
		asked: map[uint64]string{}, counts: map[string]int{}, lookups: map[uint64]func(*page.Result){}, returned: map[string]bool{},
		stores: map[string]string{}, unserved: map[string]int{}, watch: newWatch(),
	}
	t.runtime = w.newRuntime(t.id)
	w.tabs = append(w.tabs, t)
	command := &page.Open{Version: wire.Version}
	for _, name := range collections {
		spec := specOf(name)
		spec.Group = w.groupOf(name)
		w.declareEviction(&spec)
		w.declareKeys(&spec)
		command.Collections = append(command.Collections, page.Collection{Spec: spec, Source: w.sourceOf(name)})
	}
	if w.writing {
		local := specOf(drafts)
		local.Local, local.Shape = true, ""
		w.declareKeys(&local)
		command.Collections = append(command.Collections, page.Collection{Spec: local})
	}
	t.call(command, nil)
}

func (w *World) newRuntime(id string) *runtime.Tab {
	return runtime.New(runtime.Config{ID: id, Sources: source.Kinds{"electric": electric.Define}, Limits: w.limitsOfSources()})
}

// kill ends the tab with no notice. What it has posted is still delivered.
func (t *tab) kill() {
	w := t.w
	t.resign()
	w.tabs = slices.DeleteFunc(w.tabs, func(other *tab) bool { return other == t })
	w.net.letters = slices.DeleteFunc(w.net.letters, func(l letter) bool { return l.to == t })
}

// resign gives up the tab's locks.
func (t *tab) resign() {
	if t.leads() {
		t.w.stopLeader()
	}
	for _, name := range t.w.roles() {
		if t.owns[name] {
			t.setRole(name, false)
		}
	}
}

func (t *tab) setRole(collection string, on bool) {
	t.owns[collection] = on
	if collection == uploads {
		t.send(&page.SetUploaderRole{On: on, InBatches: t.w.inBatches})
		if !on {
			t.hangUp()
		}
		return
	}
	t.send(&page.SetOwnerRole{Collection: collection, On: on})
	// A group has one lock.
	for _, other := range t.w.groupOf(collection) {
		if t.owns[other] != on {
			t.setRole(other, on)
		}
	}
}

func (t *tab) send(c page.Command) {
	t.memory.noteSent(c)
	t.commands = append(t.commands, c)
}

func (t *tab) nextID() uint64 {
	t.lastID++
	return t.lastID
}

func (t *tab) call(c page.Caller, done func(*page.Done)) {
	id, kind := t.nextID(), page.CommandType(c)
	c.AsCall().ID = id
	t.receipts[kind] = "waiting"
	t.calls[id] = func(e *page.Done) {
		t.receipts[kind] = cmp.Or(string(e.Error.Code), "ok")
		if done != nil {
			done(e)
		}
	}
	t.send(c)
}

func (t *tab) sendCommands() {
	commands := t.commands
	t.commands = nil
	for _, c := range commands {
		t.w.logf("    %s's page: %T%+v", t.name, c, c)
		t.noteCommand(c)
		t.runtime.Command(c)
	}
}

func (t *tab) receive(l letter) {
	t.step(func() {
		t.noteLetter(l)
		t.runtime.Receive(l.data)
	})
}

// step gives the runtime an event, as wasm/runtime does.
func (t *tab) step(event func()) {
	if !t.stepping {
		t.watch.beginStep(t.wake != 0 && t.wake <= t.w.now)
	}
	t.stepping, t.wake = true, 0
	t.runtime.Advance(t.w.now)
	event()
	if !t.w.together {
		t.flush()
	}
}

func (t *tab) flush() {
	w := t.w
	effects := t.runtime.Flush()
	t.idleWork = effects.IdleWork
	t.stepping, t.wake = false, 0
	if effects.Wake >= 0 {
		t.wake = w.now + effects.Wake
	}
	insist(t.closed == "" || len(effects.Packets)+len(effects.Fetches) == 0, "W1", "%s has closed, and still sends", t.name)
	t.noteStore()
	for _, e := range effects.Page {
		w.traceEvent(e)
		if w.Log != nil {
			w.logf("    %s hears: %s", t.name, page.AppendEvent(nil, e))
		}
		t.memory.noteHeard(e)
		t.translate(e)
		t.hear(e)
	}
	for _, p := range effects.Packets {
		message := w.post(t, p)
		t.notePosted(message)
		t.judgeRequest(message)
	}
	for _, f := range effects.Fetches {
		w.traceFetch(f)
		t.fetches = append(t.fetches, newFetch(f))
		t.counts["fetches"]++
	}
	t.fetches = slices.DeleteFunc(t.fetches, func(f *fetch) bool { return slices.Contains(effects.Aborts, f.id) })
	t.judgeFetches()
	t.judgeStep()
	t.judgeWholeCommits(effects.Page)
	if w.atomic && len(effects.Page) > 0 {
		t.judgeGroupShown()
	}
}

func (t *tab) hear(event page.Event) {
	switch e := event.(type) {
	case *page.Done:
		done := t.calls[e.ID]
		insist(done != nil, "W4", "a call of %s was answered twice", t.name)
		delete(t.calls, e.ID)
		t.watch.answered(e.ID)
		done(e)
	case *page.Result:
		t.hearResult(e)
	case *page.Upload:
		t.startUpload(e)
	case *page.CancelQuestion:
		if u := t.upload(); u != nil && u.id == e.ID {
			t.hangUp()
		}
		t.hearAsSource(e)
	case *page.NeedsStore:
		t.needsStore = e.On
		t.w.stepDown()
	case *page.Unsent:
		t.unsent = e.Unsent
		t.judgeUnsent()
	case *page.Failing:
		t.judgeFailing(e.Failing)
	case *page.Status:
		t.judgeStatus(e)
		t.status[e.Collection] = e.Status
	case *page.Store:
		insist(e.Error.Code != fault.StoreLost || len(t.w.books.views) > 1, "Q2", "%s reports a lost store, and there has been only one", t.name)
		if e.Error.Code != "" {
			t.w.reach("a tab reports " + string(e.Error.Code))
		}
	case *page.Closed:
		t.closed = e.Error.Code
		couldNotOpen := t.receipts["open"] == string(fault.StorageFull) || t.receipts["open"] == string(fault.StorageFailed)
		insist(t.closed == fault.Closed || couldNotOpen, "W4", "%s closed by itself: %v", t.name, e.Error)
		t.resign()
	default:
		t.hearAsSource(e)
	}
}

func (t *tab) hearResult(e *page.Result) {
	if q := t.queryByID(e.ID); q != nil {
		t.counts["results"]++
		t.judgeResult(q, e)
		t.gotRows()
	} else if v := find(t.views, func(v *pageView) bool { return v.id == e.ID }); v != nil {
		t.judgeView(v, e)
	} else if p := find(t.pins, func(p *pagePin) bool { return p.id == e.ID }); p != nil {
		p.status = e.Status
	} else if found := t.lookups[e.ID]; found != nil {
		found(e)
	}
}

func (t *tab) gotRows() {
	if call := t.onResult; call != nil {
		t.onResult = nil
		call()
	}
}

func (t *tab) subscribe(name, collection string, asked question) {
	q := &pageQuery{name: name, collection: collection, id: t.nextID(), question: asked}
	t.queries = append(t.queries, q)
	t.send(&page.Subscribe{Subscription: page.Subscription{ID: q.id}, Collection: collection, Query: asked.spec()})
}

func (t *tab) unsubscribe(q *pageQuery) {
	t.queries = slices.DeleteFunc(t.queries, func(other *pageQuery) bool { return other == q })
	t.send(&page.Unsubscribe{ID: q.id})
}

func (t *tab) query(name string) *pageQuery {
	return find(t.queries, func(q *pageQuery) bool { return q.name == name })
}

func (t *tab) queryByID(id uint64) *pageQuery {
	return find(t.queries, func(q *pageQuery) bool { return q.id == id })
}

func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}
