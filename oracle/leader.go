package oracle

import (
	"fmt"
	"slices"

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
}

func (w *World) startLeader(host *tab) {
	w.terms++
	l := &leader{w: w, host: host, term: fmt.Sprint("term", w.terms), mount: &mount{disk: w.disk}}
	troubled := w.disk.mishap != "" || w.disk.full
	var err error
	if l.store, err = store.Open(store.Config{Disk: l.mount.open(), Term: l.term, Limits: storeLimits}); err != nil {
		insist(troubled, "D1", "the store does not open: %v", err)
		w.afterStop(l.mount.stopped)
		return
	}
	w.logf("    %s leads in %s", host.name, l.term)
	w.leader = l
	w.judgeOpening(l.look())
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
	if w.stopLeader(); mishap == "power" {
		w.reach("the power fails")
		w.disk.losePower(uint64(w.disk.operations))
		for len(w.tabs) > 0 {
			w.tabs[0].kill()
		}
	}
}

func (l *leader) handle(in letter) {
	w := l.w
	request, _ := in.message.(*wire.Request)
	changing := request != nil && request.Body.Changing()
	packets, err := l.store.Handle(in.data)
	if l.mount.stopped != "" || err != nil {
		w.books.interrupted = request
		w.afterStop(l.mount.stopped)
		return
	}
	var sent []wire.Message
	for _, p := range packets {
		sent = append(sent, w.post(nil, p))
	}
	if changing {
		w.judgeChange(request, l.look(), sent)
	}
}

// A view is all that a store holds at one moment.
type view struct {
	wire.Position
	states map[string]wire.State
	rows   map[string]rows
}

var wholeTable = []string{"{}"}

// look reads the store, as a tab that no other can see.
func (l *leader) look() view {
	ask := func(body wire.Body) *wire.Reply {
		packets, err := l.store.Handle(wire.Pack(wire.Inbox, &wire.Request{Tab: "oracle", Term: l.term, Body: body}).Data)
		must(err)
		message, err := wire.Unpack(packets[0].Data)
		must(err)
		reply := message.(*wire.Reply)
		insist(reply.Error.Code == "", "D1", "the store cannot be read: %v", reply.Error)
		return reply
	}
	overview := ask(&wire.Pull{Since: 1 << 62})
	v := view{overview.Position, map[string]wire.State{}, map[string]rows{}}
	for _, state := range overview.States {
		if state.Collection == outbox.Name {
			continue
		}
		stored := rows{}
		answer := ask(&wire.Read{Target: state.Target, Queries: wholeTable}).Answers[0]
		must(answer.Rows.Each(len(columns), func(op table.Op) error {
			insist(!slices.ContainsFunc(op.Row, func(v table.Value) bool { return v.Class != table.Integer }), "D5", "the store has a partial row: %v", op.Row)
			r := rowOf([]int{int(op.Row[0].Int), int(op.Row[1].Int), int(op.Row[2].Int), int(op.Row[3].Int)})
			stored[r.ID] = r
			return nil
		}))
		v.states[state.Collection], v.rows[state.Collection] = ask(&wire.Read{Target: state.Target}).States[0], stored
	}
	return v
}
