package oracle

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A leader is one term of the real store, on the simulated disk.
type leader struct {
	w     *World
	host  *tab
	term  string
	mount *mount
	store *store.Store
	// states has every collection's at the last look.
	states map[string]wire.State
	// newTabs names those that have opened in this term, and hasOlderTab is true once another has made a request.
	newTabs     []string
	hasOlderTab bool
	// passedOver counts the steps in a row that have gone ahead of each rank's requests.
	passedOver [rerun + 1]int
}

func (w *World) startLeader(host *tab) {
	w.terms++
	l := &leader{w: w, host: host, term: fmt.Sprint("term", w.terms), mount: &mount{disk: w.disk}}
	troubled := w.disk.mishap != "" || w.disk.full
	var err error
	l.store, err = store.Open(store.Config{Disk: l.mount.open(), Term: l.term, Limits: w.limitsOfStore(), Now: func() time.Duration { return w.now }, Date: w.date, OnMadeRoom: l.onMadeRoom})
	if err != nil {
		insist(troubled, "D1", "the store does not open: %v", err)
		w.afterStop(l.mount.stopped)
		return
	}
	w.logf("    %s leads in %s", host.name, l.term)
	w.leader = l
	w.judgeOpening(l.look(nil))
	w.post(nil, l.store.Announcement())
}

// stopLeader ends the store as a terminated worker would: nothing more is written.
func (w *World) stopLeader() {
	if l := w.leader; l != nil {
		w.leader, l.mount.stopped = nil, "kill"
		l.store.Close()
	}
}

func (w *World) afterStop(mishap string) {
	w.stopLeader()
	if mishap == "power" {
		w.reach("the power fails")
		w.disk.losePower(uint64(w.disk.operations))
		for len(w.tabs) > 0 {
			w.tabs[0].kill()
		}
	}
}

func (l *leader) handle(in letter) {
	request, _ := in.message.(*wire.Request)
	if request != nil && request.Term == l.term {
		if _, declares := request.Body.(*wire.Declare); declares {
			l.newTabs = append(l.newTabs, request.Tab)
		}
		l.hasOlderTab = l.hasOlderTab || !slices.Contains(l.newTabs, request.Tab)
	}
	sent, alive := l.work(request, func() ([]wire.Packet, error) { return l.store.Handle(in.data) })
	if alive && request != nil {
		l.judgeArrival(request, sent)
	}
	for l.w.pace == prompt && l.w.canStep() {
		l.step()
	}
}

// step has a busy store take one.
func (l *leader) step() {
	request := l.store.Next()
	if l.w.Log != nil {
		l.w.logf("    the store steps: %s", describe(request))
	}
	sent, alive := l.work(request, func() ([]wire.Packet, error) { return l.store.Step(request) })
	if alive {
		l.judgeStep(request, sent)
	}
}

// work lets the store act, on a request unless that is nil. It posts and judges what the store sends.
func (l *leader) work(request *wire.Request, act func() ([]wire.Packet, error)) (sent []wire.Message, alive bool) {
	w := l.w
	changing := request != nil && request.Body.ChangesStore()
	if changing {
		w.foresee(request.Body)
	}
	operations, seq := w.disk.operations, w.books.last.Seq
	packets, err := act()
	if l.mount.stopped != "" || err != nil {
		w.books.interrupted = request
		w.noteInterrupted(request)
		w.afterStop(l.mount.stopped)
		return nil, false
	}
	for _, p := range packets {
		sent = append(sent, w.post(nil, p))
	}
	w.judgeGivenOut(request, sent)
	idle := len(sent) == 0 && w.disk.operations == operations
	if changing && !idle {
		w.judgeChange(request, seq, l.look(l.untouched(request.Body)), sent)
	}
	return sent, true
}

// onMadeRoom follows an eviction that the store has made by itself, because the disk is full.
func (l *leader) onMadeRoom() {
	l.w.reach("a full disk has rows evicted")
	if !l.hasOlderTab && len(l.newTabs) < len(l.w.tabs) {
		// The store cannot know of a tab from an earlier term that has yet to ask it anything.
		l.w.troubledAt = l.w.now
	}
	l.w.judgeEffect(&wire.Sweep{}, l.look(nil))
}

// A view is all that a store holds at one moment.
type view struct {
	wire.Position
	// states and rows have each collection and each partition.
	states map[string]wire.State
	// rows has the server's versions, and shown has them with the writes on top. A partition has its hidden copies too.
	rows, shown map[string]rows
	entries     []listing
	// accepted has the number of each accepted write, by its id. awaited has, for each
	// collection, the number of the first of them that it has yet to confirm, or 0.
	accepted, awaited map[string]uint64
	// onItems is nil unless items has partitions. It numbers the writes that they have yet to confirm.
	onItems map[uint64]bool

	// The books add these. laid holds the edits that are on top, sound each collection's
	// last state in which its rows were not obsolete, and ahead the rows that a probe keeps
	// from following the log.
	ahead []key
	laid  map[string][]edit
	sound map[string]wire.State
	// moving has the items that have left their partition, and that are shown because a write moves them.
	moving rows
	// anchors has, for each row with an unconfirmed bump, what that may be added to.
	anchors map[key][]anchor
}

// waitsFor reports whether a collection that a write touches has yet to confirm it.
func (v *view) waitsFor(x *write, collection string) bool {
	if x.state != "accepted" {
		return x.state == "pending"
	}
	if collection == "items" && v.onItems != nil {
		return v.onItems[v.accepted[x.id]]
	}
	first := v.awaited[collection]
	return first != 0 && v.accepted[x.id] >= first
}

type key struct {
	collection string
	id         int
}

// A listing is a write as the outbox has it.
type listing struct {
	id, state string
	attempts  int
}

const outboxName = outbox.Name

var wholeTable = []string{"{}"}

// untouched returns the states of the collections that a request does not name.
func (l *leader) untouched(request wire.Body) map[string]wire.State {
	states := maps.Clone(l.states)
	switch m := request.(type) {
	case wire.CollectionRequest:
		delete(states, m.About().Collection)
	case *wire.Write:
		for _, e := range m.Edits {
			delete(states, e.Collection)
		}
	}
	return states
}

// look reads the store, as a tab that no other can see. Reading is much of a history's
// time, so a collection that is still in its known state is taken from the last look.
func (l *leader) look(known map[string]wire.State) view {
	ask := func(body wire.Body) *wire.Reply {
		// A step of its own leaves the store's queues as they are.
		packets, err := l.store.Step(&wire.Request{Tab: "oracle", Term: l.term, Body: body})
		must(err)
		message, err := wire.Unpack(packets[0].Data)
		must(err)
		reply := message.(*wire.Reply)
		insist(reply.Error.Code == "", "D1", "the store cannot be read: %v", reply.Error)
		return reply
	}
	read := func(target wire.Target, serverRowsOnly bool, width int, visit func(table.Op)) {
		must(ask(&wire.Read{Target: target, Queries: wholeTable, ServerRowsOnly: serverRowsOnly}).Answers[0].Rows.Each(width, func(op table.Op) error {
			visit(op)
			return nil
		}))
	}
	readRows := func(target wire.Target, serverRowsOnly bool) rows {
		stored := rows{}
		read(target, serverRowsOnly, len(columns), func(op table.Op) {
			insist(!slices.ContainsFunc(op.Row, func(v table.Value) bool { return v.Class != table.Integer }), "D5", "the store has a partial row: %v", op.Row)
			r := storedRow(op.Row)
			r.Pending = op.Pending
			stored[r.ID] = r
		})
		return stored
	}
	overview, written := ask(&wire.FetchNotices{Since: 1 << 62}), len(l.w.writes) > 0
	v := view{Position: overview.Position, states: map[string]wire.State{}, rows: map[string]rows{}, shown: map[string]rows{}}
	v.Store = l.w.books.nameOf(v.Store)
	v.accepted, v.awaited = map[string]uint64{}, map[string]uint64{}
	// Backwards, the outbox comes first. With no unsettled write the server's rows are those that are shown.
	unsettled := func(l listing) bool { return l.state == "pending" || l.state == "accepted" }
	l.states = map[string]wire.State{}
	for _, state := range slices.Backward(overview.States) {
		l.states[state.Collection] = state
		switch name, last := state.Collection, l.w.books.last; {
		case name == outbox.KeysName:
		case known[name] == state && name == outboxName:
			v.entries, v.accepted = last.entries, last.accepted
		case known[name] == state:
			v.shown[name] = last.shown[name]
			if name != drafts {
				for _, shape := range append(l.w.shapesOf(name, groups...), name) {
					v.states[shape], v.rows[shape] = last.states[shape], last.rows[shape]
				}
			}
		case name == outboxName && written:
			read(state.Target, false, len(outbox.Declaration.Columns), func(op table.Op) {
				e := outbox.Read(op.Row.Clone())
				v.entries = append(v.entries, listing{e.ID, string(e.State), int(e.Attempts)})
				if e.State == outbox.Accepted {
					v.accepted[e.ID] = e.N
				}
			})
		case name == drafts && written:
			v.shown[name] = readRows(state.Target, false)
		case name != drafts && name != outboxName:
			v.states[name], v.shown[name] = ask(&wire.Read{Target: state.Target}).States[0], readRows(state.Target, false)
			v.rows[name] = v.shown[name]
			if slices.ContainsFunc(v.entries, unsettled) {
				v.rows[name] = readRows(state.Target, true)
			}
			if l.w.hasPartitions(name) {
				l.lookAtPartitions(&v, ask)
			}
		}
		// A collection can confirm a write with no change to its state or to the outbox.
		if len(v.accepted) > 0 && l.w.hasPartitions(state.Collection) {
			v.onItems = l.writesOnItems()
		} else if len(v.accepted) > 0 && slices.Contains(collections, state.Collection) {
			v.awaited[state.Collection] = ask(&wire.FindUnconfirmed{Target: state.Target, Through: v.Seq}).Unconfirmed.First
		}
	}
	return v
}

func storedRow(cells table.Row) row {
	return rowOf([]int{int(cells[0].Int), int(cells[1].Int), int(cells[2].Int), int(cells[3].Int)})
}

// lookAtPartitions adds each one's state and copies to a view that has the items.
func (l *leader) lookAtPartitions(v *view, ask func(wire.Body) *wire.Reply) {
	for _, group := range groups {
		target := v.states["items"].Target
		target.Partition = fmt.Sprintf(`{"group":%d}`, group)
		v.states[partitionShape(group)], v.rows[partitionShape(group)] = ask(&wire.Read{Target: target}).States[0], rows{}
	}
	copies := v.rows["items"].list()
	hidden, err := l.store.HiddenCopies("items")
	must(err)
	for _, cells := range hidden {
		copies = append(copies, storedRow(cells))
	}
	for _, r := range copies {
		own := v.rows[partitionShape(r.Group)]
		insist(own[r.ID].ID == 0, "P1", "a partition has two copies of %v", r)
		own[r.ID] = r
	}
}

func (l *leader) writesOnItems() map[uint64]bool {
	numbers, err := l.store.WritesOnRows("items")
	must(err)
	set := map[uint64]bool{}
	for _, n := range numbers {
		set[n] = true
	}
	return set
}
