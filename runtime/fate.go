package runtime

import (
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

var errWriteLost = fault.New(fault.StoreLost, "the database file was cleared or replaced, and with it the record of this write; the server may or may not have it")

// fates tells the page what becomes of writes, from one window on the whole outbox.
type fates struct {
	t *Tab
	// window is nil while nobody waits.
	window  *liveQuery
	waiting []*fate
	// losses counts the stores that were lost.
	losses int
}

// A fate waits for one write to be accepted or, if it is thorough, confirmed.
type fate struct {
	write    string
	thorough bool
	call     *wait.Waiter
	// armed is true once the window is past the write, so that no entry means confirmed.
	armed bool
	// orphaned is true from the loss of its store until it is found in the next, which may be a salvage.
	orphaned bool
}

func (f *fates) await(cmd wire.Command) {
	t := f.t
	w := &fate{write: cmd.Write, thorough: cmd.Type == "confirmed", call: t.call(cmd.ID)}
	if f.waiting = append(f.waiting, w); f.window == nil {
		f.window = t.outbox.watch(query.Spec{})
	}
	f.arm(w, cmd.Store)
}

// arm finds how far the window must get. store is the one that had the write, if that is known.
func (f *fates) arm(w *fate, store string) {
	t, losses := f.t, f.losses
	t.whenDeclared(func() {
		t.link.Call(&wire.Read{Target: t.outbox.target}, func(reply *wire.Reply, err error) {
			if losses != f.losses {
				return
			}
			if err != nil {
				w.call.Settle(err)
				return
			}
			w.orphaned = w.orphaned || store != "" && store != reply.Store
			t.waits.Until(func() bool { return !w.call.Waiting() || losses != f.losses || t.outbox.reached(reply.Seq) }, func(error) {
				if losses == f.losses && f.window != nil {
					w.armed, f.window.dirty = true, true
				}
			})
		})
	})
}

func (f *fates) settle() {
	q := f.window
	if q == nil || !q.dirty || !q.window.Ready() {
		return
	}
	q.dirty = false
	rows, _, _ := q.window.Result()
	entries := make(map[string]outbox.Entry, len(rows))
	for _, row := range rows {
		entry := outbox.Read(row)
		entries[entry.ID] = entry
	}
	for _, w := range f.waiting {
		entry, unsettled := entries[w.write]
		switch w.orphaned = w.orphaned && (!w.armed || !unsettled); {
		case !w.armed || entry.State == outbox.Pending:
		case w.orphaned:
			w.call.Settle(errWriteLost)
		case !unsettled || entry.State == outbox.Accepted && !w.thorough:
			w.call.Settle(nil)
		case entry.State != outbox.Accepted:
			w.call.Settle(entry.Error)
		}
	}
	if f.waiting = slices.DeleteFunc(f.waiting, func(w *fate) bool { return !w.call.Waiting() }); len(f.waiting) == 0 {
		q.drop()
		f.window = nil
	}
}

func (f *fates) lose() {
	f.losses++
	for _, w := range f.waiting {
		w.armed, w.orphaned = false, true
		f.arm(w, "")
	}
}
