package oracle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime"
)

// This file models a runtime that crashes under a page that lives on. As web/src/runtime.ts
// does, the page starts another, and gives it again the commands that are still in force.

// idsPerRuntime keeps one runtime's questions apart from another's.
const idsPerRuntime = 1 << 40

// A memory is what a page keeps for its next runtime.
type memory struct {
	opening wire.Command
	// standing has the commands that are still in force, in their order.
	standing []wire.Command
}

// noteSent keeps a command for as long as it is in force.
func (m *memory) noteSent(c wire.Command) {
	switch c.Type {
	case "open":
		m.opening = c
	case "visible", "uploader", "role":
		i := slices.IndexFunc(m.standing, func(other wire.Command) bool { return other.Type == c.Type && other.Collection == c.Collection })
		if i >= 0 {
			m.standing[i] = c
		} else {
			m.standing = append(m.standing, c)
		}
	case "limit":
		m.standing[m.index(c.ID)].Query.Limit = c.Query.Limit
	case "unsubscribe":
		m.end(c.ID)
	case "answer":
	default:
		// A source's calls end with its run. Closing is final.
		if c.ID != 0 && c.Run == "" || c.Type == "close" {
			m.standing = append(m.standing, c)
		}
	}
}

func (m *memory) index(id uint64) int {
	return slices.IndexFunc(m.standing, func(c wire.Command) bool { return c.ID == id })
}

func (m *memory) end(id uint64) {
	m.standing = slices.DeleteFunc(m.standing, func(c wire.Command) bool { return c.ID == id })
}

// noteHeard keeps what an event says of the store.
func (m *memory) noteHeard(e wire.Event) {
	switch {
	case e.Type == "done":
		m.end(e.ID)
	case e.Type == "mark":
		m.opening.Mark = e.Mark
	case e.Type == "store" && e.Store != "":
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
	opening.Former = append(opening.Former, t.id)
	opening.FirstID += idsPerRuntime
	opening.Again = t.receipts["open"] == "ok"
	opening.Unsent = t.unsent
	if opening.Again {
		t.calls[opening.ID] = func(e wire.Event) { t.receipts["open"] = cmp.Or(string(e.Error.Code), "ok") }
	}

	t.id = fmt.Sprint(t.name, w.lives)
	t.runtime = runtime.New(t.id, t.w.limitsOfSources())
	t.wake, t.fetches, t.failing, t.needsStore = 0, nil, "", true
	t.asked, t.sources, t.watch = map[uint64]string{}, map[string]*pageSource{}, newWatch()
	t.hangUp()
	t.restartSubscriptions()

	t.commands = []wire.Command{*opening}
	for _, c := range t.memory.standing {
		c.Again = c.Type == "write"
		if c.Again {
			w.reach("a write is made again after a crash")
		}
		t.commands = append(t.commands, c)
	}
	for _, id := range slices.Sorted(maps.Keys(t.calls)) {
		if id != opening.ID && t.memory.index(id) < 0 {
			t.hear(wire.Event{Type: "done", ID: id, Error: fault.Error{Code: fault.Aborted}})
		}
	}
}

// restartSubscriptions tells the judges that the new runtime does not know what the page shows.
func (t *tab) restartSubscriptions() {
	for _, q := range t.queries {
		t.w.reach("a query outlives its runtime")
		q.limit = t.memory.standing[t.memory.index(q.id)].Query.Rows()
		q.restarted = true
	}
	for _, v := range t.views {
		v.restarted = true
	}
}
