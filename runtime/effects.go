package runtime

import (
	"slices"

	"github.com/tabstep/tabstep/electric"
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

func (t *Tab) nextID() uint64 {
	t.lastID++
	return t.lastID
}

func (t *Tab) post(p wire.Packet) { t.effects.Packets = append(t.effects.Packets, p) }

func (t *Tab) send(to string, m wire.Message) {
	if to == t.id {
		t.toSelf = append(t.toSelf, m)
		return
	}
	t.post(wire.Pack(to, m))
}

func (t *Tab) emit(e wire.Event) { t.effects.Page = append(t.effects.Page, e) }

// ask asks every owner for its word.
func (t *Tab) ask() { t.send(wire.All, &wire.Ask{Tab: t.id}) }

// call returns the waiter for a page's call, which answers the page as it ends.
func (t *Tab) call(id uint64) *wait.Waiter {
	return t.waits.New(func(err error) { t.answer(id, nil, err) })
}

func (t *Tab) answer(call uint64, rows []byte, err error) {
	t.emit(wire.Event{Type: "done", ID: call, Rows: rows, Error: fault.From(err)})
}

// question asks the page something that it answers with a command of the same id.
func (t *Tab) question(e wire.Event, answered func(wire.Command)) (cancel func()) {
	e.ID = t.nextID()
	t.questions[e.ID] = answered
	t.emit(e)
	return func() {
		if _, open := t.questions[e.ID]; open {
			delete(t.questions, e.ID)
			t.emit(wire.Event{Type: "cancel", ID: e.ID})
		}
	}
}

func (t *Tab) fetch(request electric.Request, hear func(electric.Response)) (cancel func()) {
	id := t.nextID()
	t.fetches[id] = hear
	t.effects.Fetches = append(t.effects.Fetches, Fetch{id, request})
	return func() {
		if _, open := t.fetches[id]; !open {
			return
		}
		delete(t.fetches, id)
		if i := slices.IndexFunc(t.effects.Fetches, func(f Fetch) bool { return f.ID == id }); i >= 0 {
			t.effects.Fetches = slices.Delete(t.effects.Fetches, i, i+1)
		} else {
			t.effects.Aborts = append(t.effects.Aborts, id)
		}
	}
}
