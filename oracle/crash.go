package oracle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
)

// This file models a runtime that crashes under a page that lives on. As a real
// page does, it starts another, and gives it again the commands that are still in force.

// idsPerRuntime keeps one runtime's questions apart from another's.
const idsPerRuntime = 1 << 40

// A memory is what a page keeps for its next runtime.
type memory struct {
	opening page.Open
	// replayed has the commands that are still in force, in their order.
	replayed []keptCommand
}

// A keptCommand is in force until another has the same key. That of a call or a subscription is its id.
type keptCommand struct {
	key     any
	command page.Command
}

// noteSent keeps a command for as long as it is in force.
func (m *memory) noteSent(command page.Command) {
	switch c := command.(type) {
	case *page.Open:
		m.opening = *c
	case *page.SetVisible, *page.SetUploaderRole, *page.Close:
		m.keep(page.CommandType(c), c)
	case *page.SetOwnerRole:
		m.keep("role "+c.Collection, c)
	case *page.SetLimit:
		relimited := *m.subscription(c.ID)
		relimited.Query.Limit = c.Query.Limit
		m.keep(c.ID, &relimited)
	case *page.Unsubscribe:
		m.end(c.ID)
	case page.SourceCommand:
		// A source's calls end with its run.
	case page.Caller:
		m.keep(c.AsCall().ID, c)
	case page.Subscriber:
		m.keep(c.AsSubscription().ID, c)
	}
}

func (m *memory) keep(key any, command page.Command) {
	if i := m.index(key); i >= 0 {
		m.replayed[i].command = command
	} else {
		m.replayed = append(m.replayed, keptCommand{key, command})
	}
}

func (m *memory) index(key any) int {
	return slices.IndexFunc(m.replayed, func(kept keptCommand) bool { return kept.key == key })
}

func (m *memory) subscription(id uint64) *page.Subscribe {
	return m.replayed[m.index(id)].command.(*page.Subscribe)
}

func (m *memory) end(id uint64) {
	m.replayed = slices.DeleteFunc(m.replayed, func(kept keptCommand) bool { return kept.key == id })
}

// noteHeard keeps what an event says of the store.
func (m *memory) noteHeard(event page.Event) {
	switch e := event.(type) {
	case *page.Done:
		m.end(e.ID)
	case *page.LastCommit:
		m.opening.LastCommit = e.Commit
	case *page.Store:
		if e.Store == "" {
			return
		}
		if e.Error.Code == "" {
			m.opening.Lost = false
		} else if m.opening.Store != "" && m.opening.Store != e.Store {
			m.opening.Lost = true
		}
		m.opening.Store = e.Store
	}
}

// crash takes the step "crash A". What the old runtime has posted is still delivered.
func (t *tab) crash() {
	w := t.w
	need(t.closed == "" && !t.stepping, "a database that is open, between two steps")
	w.net.letters = slices.DeleteFunc(w.net.letters, func(l letter) bool { return l.to == t })
	w.lives++
	opening := &t.memory.opening
	opening.CrashedRuntimes = append(opening.CrashedRuntimes, t.id)
	opening.FirstID += idsPerRuntime
	opening.Repeated = t.receipts["open"] == "ok"
	opening.Unsent = t.unsent
	if opening.Repeated {
		t.calls[opening.ID] = func(e *page.Done) { t.receipts["open"] = cmp.Or(string(e.Error.Code), "ok") }
	}

	t.id = fmt.Sprint(t.name, w.lives)
	t.runtime = w.newRuntime(t.id)
	t.wake, t.fetches, t.failing, t.needsStore = 0, nil, "", true
	t.asked, t.sources, t.watch = map[uint64]string{}, map[string]*pageSource{}, newWatch()
	t.hangUp()
	t.restartSubscriptions()

	t.commands = []page.Command{new(*opening)}
	for _, kept := range t.memory.replayed {
		command := kept.command
		if write, isWrite := command.(*page.Write); isWrite {
			w.reach("a write is made again after a crash")
			again := *write
			again.Repeated = true
			command = &again
		}
		t.commands = append(t.commands, command)
	}
	for _, id := range slices.Sorted(maps.Keys(t.calls)) {
		if id != opening.ID && t.memory.index(id) < 0 {
			t.hear(&page.Done{ID: id, Error: fault.Error{Code: fault.Aborted}})
		}
	}
}

// restartSubscriptions tells the judges that the new runtime does not know what the page shows.
func (t *tab) restartSubscriptions() {
	for _, q := range t.queries {
		t.w.reach("a query outlives its runtime")
		q.limit = t.memory.subscription(q.id).Query.Rows()
		q.restarted = true
	}
	for _, v := range t.views {
		v.restarted = true
	}
}
