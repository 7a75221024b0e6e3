package runtime

import (
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// Effects is what a tab wants done.
type Effects struct {
	Packets []wire.Packet
	Page    []page.Event
	Fetches []Fetch
	// Aborts names the fetches that are no longer wanted.
	Aborts []uint64
	// Wake is how long until the tab needs [Tab.Advance], or negative for never.
	Wake time.Duration
	// IdleWork is true if the tab needs [Tab.Idle], once no event is waiting.
	IdleWork bool
}

// A Fetch is an HTTP request, and the id under which the tab wants to hear of it.
type Fetch struct {
	ID uint64
	source.Request
}

// A network gathers the messages and fetches of one step.
type network struct {
	tabID   string
	effects Effects
	// ownMessages holds those to this tab, which a channel would not bring back.
	ownMessages []wire.Message
	// fetches holds what waits for a response.
	fetches map[uint64]func(source.Response)
}

func newNetwork(tabID string) *network {
	return &network{tabID: tabID, fetches: map[uint64]func(source.Response){}}
}

// takeEffects ends a step.
func takeEffects(e *env.Env, n *network) Effects {
	effects := n.effects
	n.effects = Effects{}
	effects.Page = e.Page.TakeEvents()
	effects.IdleWork = e.Clock.HasIdleWork()
	effects.Wake = -1
	if delay, hasTimer := e.Clock.Next(); hasTimer {
		effects.Wake = delay
	}
	return effects
}

func (n *network) post(packet wire.Packet) { n.effects.Packets = append(n.effects.Packets, packet) }

func (n *network) send(to string, m wire.Message) {
	if to == n.tabID {
		n.ownMessages = append(n.ownMessages, m)
		return
	}
	n.post(wire.Pack(to, m))
}

// takeOwnMessage returns the next message from this tab to itself, or nil.
func (n *network) takeOwnMessage() wire.Message {
	if len(n.ownMessages) == 0 {
		return nil
	}
	message := n.ownMessages[0]
	n.ownMessages = n.ownMessages[1:]
	return message
}

func (n *network) fetch(id uint64, request source.Request, onResponse func(source.Response)) (cancel func()) {
	n.fetches[id] = onResponse
	n.effects.Fetches = append(n.effects.Fetches, Fetch{ID: id, Request: request})
	return func() { n.cancelFetch(id) }
}

func (n *network) cancelFetch(id uint64) {
	if _, isOpen := n.fetches[id]; !isOpen {
		return
	}
	delete(n.fetches, id)
	// A fetch that was asked for in this step need never be made.
	if i := slices.IndexFunc(n.effects.Fetches, func(f Fetch) bool { return f.ID == id }); i >= 0 {
		n.effects.Fetches = slices.Delete(n.effects.Fetches, i, i+1)
	} else {
		n.effects.Aborts = append(n.effects.Aborts, id)
	}
}

// onResponse reports whether anything still waited for the fetch.
func (n *network) onResponse(id uint64, response source.Response) bool {
	onResponse, isOpen := n.fetches[id]
	if !isOpen {
		return false
	}
	if !response.Partial {
		delete(n.fetches, id)
	}
	onResponse(response)
	return true
}
