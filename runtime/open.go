package runtime

import (
	"encoding/json"
	"time"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func (t *Tab) open(c wire.Command) {
	t.opening = t.call(c.ID)
	if c.Version != wire.Version {
		t.close(fault.New(fault.Outdated, "runtime.wasm is from another release of tabstep than the page's code; serve both from one build"))
		return
	}
	for _, spec := range c.Collections {
		d, err := table.Declare(spec.Spec)
		if err != nil {
			t.close(err)
			return
		}
		t.collections = append(t.collections, newCollection(t, d, spec.Electric))
	}
	t.outbox = newCollection(t, outbox.Declaration, nil)
	t.collections = append(t.collections, t.outbox)
	t.link = coordinator.NewLink(t.id, t.clock, &t.waits, &t.queue, coordinator.Hooks{
		Send: t.post, Saw: t.saw, Lost: t.lost, Stalled: t.report, Beat: t.ask,
	})
	t.declare(0)
}

// declare gives the store the tab's collections. Nothing else asks it before that.
func (t *Tab) declare(failures int) {
	request := &wire.Declare{}
	for _, c := range t.declarations() {
		spec, _ := json.Marshal(c.d.Spec)
		request.Specs = append(request.Specs, string(spec))
	}
	t.link.Call(request, func(reply *wire.Reply, err error) {
		switch code := fault.From(err).Code; {
		case code == fault.StoreLost:
			return
		case (code == fault.StorageFull || code == fault.StorageFailed) && !t.opening.Waiting():
			// The file was lost under an open database, whose app is not there to try again.
			t.report(err)
			t.redeclare = t.clock.After(t.clock.Backoff(failures+1, time.Second, 30*time.Second), func() { t.declare(failures + 1) })
			return
		case err != nil:
			t.close(err)
			return
		case failures > 0:
			t.report(nil)
		}
		t.declared = true
		t.link.Follow(reply.Seq)
		for _, state := range reply.States {
			if c := t.named(state.Collection); c != nil && t.waits.Reason() == nil {
				c.join(state)
			}
		}
		t.ask()
	})
}

func (t *Tab) saw(target wire.Target, generation uint64) {
	if c := t.named(target.Collection); c != nil && t.declared {
		c.saw(target, generation)
	}
}

func (t *Tab) lost(err error) {
	t.declared = false
	t.fates.lose()
	t.uploader.forget()
	for _, v := range t.views {
		v.unload()
	}
	for _, c := range t.collections {
		c.lose(err)
	}
	t.report(err)
	t.redeclare.Stop()
	t.declare(0)
}

// close fails everything that waits, and everything that is asked later (W1).
func (t *Tab) close(reason error) {
	if t.waits.Reason() != nil {
		return
	}
	for _, c := range t.collections {
		c.gate.SetOpen(false)
	}
	t.waits.Close(reason)
	for _, c := range t.collections {
		c.owner.resign(reason)
		for len(c.queries) > 0 {
			c.queries[0].drop()
		}
	}
	for len(t.views) > 0 {
		t.views[0].drop()
	}
	t.uploader.forget()
	t.emit(wire.Event{Type: "closed", Error: fault.From(reason)})
}
