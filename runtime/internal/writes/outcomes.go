package writes

import (
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
	"github.com/tabstep/tabstep/runtime/internal/live"
)

var (
	errWriteLost      = fault.New(fault.StoreLost, "the database file was cleared or replaced, and with it the record of this write; the server may or may not have it")
	errOutboxTooLarge = fault.New(fault.TooLarge, "the writes that wait are together too large to follow one of them; this one is still stored, and is uploaded in its turn")
)

// Outcomes tells the page what becomes of writes, from one window on the whole outbox. A write is
// confirmed when its entry has left the outbox.
type Outcomes struct {
	env     *env.Env
	outbox  *collection.Collection
	windows *live.Windows
	// entries is nil while nobody waits.
	entries *live.WindowQuery
	waits   []*outcomeWait
	// mustLook is true if a wait may be able to end, though the entries have not changed.
	mustLook bool
	// lostStores counts the stores that were lost.
	lostStores int
}

// An outcomeWait is a call of the page that waits for one write to be accepted, or confirmed.
type outcomeWait struct {
	writeID        string
	untilConfirmed bool
	call           *wait.Waiter
	// caughtUp is true once the window is past the making of the write, so that no entry means confirmed.
	caughtUp bool
	// mayBeLost is true from the loss of the write's store until it is found in the next, which may be a salvage.
	mayBeLost bool
}

// NewOutcomes returns a set with no waits.
func NewOutcomes(e *env.Env, outbox *collection.Collection, windows *live.Windows) *Outcomes {
	return &Outcomes{env: e, outbox: outbox, windows: windows}
}

// AwaitAccepted takes the page's call.
func (o *Outcomes) AwaitAccepted(c *page.AwaitAccepted) {
	o.add(&outcomeWait{writeID: c.Write, call: o.env.Page.Call(c.ID)}, c.Store)
}

// AwaitConfirmed takes the page's call.
func (o *Outcomes) AwaitConfirmed(c *page.AwaitConfirmed) {
	o.add(&outcomeWait{writeID: c.Write, untilConfirmed: true, call: o.env.Page.Call(c.ID)}, c.Store)
}

func (o *Outcomes) add(w *outcomeWait, madeIn string) {
	o.waits = append(o.waits, w)
	if o.entries == nil {
		o.entries = openOutbox(o.windows, query.Spec{})
	}
	o.catchUp(w, madeIn)
}

// catchUp finds how far the window must get. madeIn is the store that had the write, if that is known.
func (o *Outcomes) catchUp(w *outcomeWait, madeIn string) {
	lostBefore := o.lostStores
	isSameStore := func() bool { return o.lostStores == lostBefore }
	o.env.CallWhenDeclared(&wire.Read{Target: o.outbox.Target}, func(reply *wire.Reply, err error) {
		if !isSameStore() {
			return
		}
		if err != nil {
			w.call.Settle(err)
			return
		}
		if madeIn != "" && madeIn != reply.Store {
			w.mayBeLost = true
		}
		isOver := func() bool { return !w.call.Waiting() || !isSameStore() || o.outbox.HasReached(reply.Seq) }
		o.env.Waits.Until(isOver, func(error) {
			if isSameStore() {
				w.caughtUp = true
				o.mustLook = true
			}
		})
	})
}

// Update answers the calls whose writes have an outcome.
func (o *Outcomes) Update() {
	if o.entries == nil {
		return
	}
	if o.entries.IsTooLarge() {
		for _, w := range o.waits {
			w.call.Settle(errOutboxTooLarge)
		}
		o.forgetAnswered()
		return
	}
	found, isKnown := o.entries.Rows()
	if !isKnown {
		return
	}
	hasChanged := o.entries.TakeChanged()
	if !hasChanged && !o.mustLook {
		return
	}
	o.mustLook = false
	byID := make(map[string]*outbox.Entry, len(found))
	for _, row := range found {
		entry := outbox.Read(row.Row)
		byID[entry.ID] = &entry
	}
	for _, w := range o.waits {
		w.check(byID[w.writeID])
	}
	o.forgetAnswered()
}

// forgetAnswered drops the waits that are over, and the window with the last of them.
func (o *Outcomes) forgetAnswered() {
	o.waits = slices.DeleteFunc(o.waits, func(w *outcomeWait) bool { return !w.call.Waiting() })
	if len(o.waits) == 0 {
		o.entries.Close()
		o.entries = nil
	}
}

// check answers the call if the write's entry, or the lack of one, settles it.
func (w *outcomeWait) check(entry *outbox.Entry) {
	if !w.caughtUp {
		return
	}
	if entry == nil && w.mayBeLost {
		w.call.Settle(errWriteLost)
		return
	}
	w.mayBeLost = false
	switch {
	case entry == nil:
		w.call.Settle(nil)
	case entry.State == outbox.Accepted && !w.untilConfirmed:
		w.call.Settle(nil)
	case entry.State == outbox.Rejected || entry.State == outbox.Dismissed:
		w.call.Settle(entry.Error)
	}
}

// LoseStore has each wait look for its write in the next store.
func (o *Outcomes) LoseStore() {
	o.lostStores++
	for _, w := range o.waits {
		w.caughtUp = false
		w.mayBeLost = true
		o.catchUp(w, "")
	}
}
