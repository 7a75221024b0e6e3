// Package runtime is one tab. It joins the link to the store, the notice queue, the
// gates, the windows and the sources into collections, live queries and status.
//
// It does no I/O and has no clock, goroutine or randomness of its own. Events go in
// through the methods of [Tab], and effects come out of [Tab.Flush] for the browser
// or the oracle to carry out.
package runtime

import (
	"hash/fnv"
	"time"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/electric"
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

// Effects is what a tab wants done.
type Effects struct {
	Packets []wire.Packet
	Page    []wire.Event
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
	electric.Request
}

// A Tab is one page's runtime for one database.
type Tab struct {
	id     string
	limits source.Limits
	clock  *wait.Clock
	waits  wait.Set
	queue  coordinator.Queue
	// link is nil until the page opens the database.
	link *coordinator.Link
	// collections is in the order of declaration, and ends with the outbox. The store has
	// them all while declared is true.
	collections []*collection
	outbox      *collection
	declared    bool
	declaration wire.Declare
	health      health
	views       []*view
	uploader    uploader
	fates       fates
	need        storeNeed
	polls       pollPacer
	// unsent is the count of pending writes that the page has, and failing the write that it knows to fail.
	unsent  int
	failing wire.FailingWrite
	// opening is the page's call of open.
	opening *wait.Waiter
	// redeclare is the pause after declaring to a new file has failed.
	redeclare *wait.Timer

	// lastID numbers everything that the tab needs a name for.
	lastID uint64
	// fetches and questions hold what waits for the network and for the page.
	fetches   map[uint64]func(electric.Response)
	questions map[uint64]func(wire.Command)
	// cancellable holds the page's calls that it may call back.
	cancellable map[uint64]*wait.Waiter
	// followers has the ids under which inspectors hear of the timeline.
	followers []uint64
	// toSelf holds messages to this tab, which a channel would not bring back.
	toSelf  []wire.Message
	effects Effects
}

// New returns a tab. Its id must be unique; it names the tab's channel, and seeds
// its randomness.
func New(id string, limits source.Limits) *Tab {
	seed := fnv.New64a()
	seed.Write([]byte(id))
	t := &Tab{
		id: id, limits: limits, clock: wait.NewClock(seed.Sum64()),
		fetches: map[uint64]func(electric.Response){}, questions: map[uint64]func(wire.Command){},
		cancellable: map[uint64]*wait.Waiter{},
	}
	t.uploader.t, t.fates.t = t, t
	t.need = storeNeed{clock: t.clock, emit: t.emit}
	t.polls.tab = t
	return t
}

// Advance tells the tab the time since the Unix epoch. Call it before each event.
func (t *Tab) Advance(now time.Duration) {
	t.clock.Advance(now)
	t.settle()
}

// Idle does one piece of long work.
func (t *Tab) Idle() {
	t.clock.Idle()
	t.settle()
}

// Receive takes a message from one of the tab's channels.
func (t *Tab) Receive(data []byte) {
	if t.link == nil || t.waits.Reason() != nil {
		return
	}
	switch message, err := wire.Unpack(data); {
	case fault.Is(err, fault.Outdated):
		t.close(err)
	case wire.FromOlder(data):
		t.send(wire.All, &wire.Greeting{})
	case err == nil:
		t.dispatch(message)
		t.settle()
	}
}

// Fetched takes news of a fetch.
func (t *Tab) Fetched(id uint64, response electric.Response) {
	if hear, ok := t.fetches[id]; ok {
		if !response.Partial {
			delete(t.fetches, id)
		}
		hear(response)
		t.settle()
	}
}

// Flush ends a step of one or more events: it starts the hydrations that may start,
// publishes what has changed, and returns the step's effects.
func (t *Tab) Flush() Effects {
	for busy := true; busy && t.waits.Reason() == nil; {
		busy = false
		for _, c := range t.collections {
			spoke := c.speak()
			busy = c.gate.Advance() || spoke || busy
		}
		t.settle()
	}
	if t.waits.Reason() != nil {
		t.clock.StopAll()
	} else if t.declared {
		t.publish()
		t.opening.Settle(nil)
		// A write waits until it has been published.
		t.waits.Wake()
	}
	if t.link != nil && t.waits.Reason() == nil {
		t.need.update(t.link.Waiting())
		t.showMark()
	}
	effects := t.effects
	t.effects = Effects{}
	effects.IdleWork = t.clock.HasIdleWork()
	var due bool
	if effects.Wake, due = t.clock.Next(); !due {
		effects.Wake = -1
	}
	return effects
}

func (t *Tab) publish() {
	for _, c := range t.collections {
		c.publish()
	}
	for _, v := range t.views {
		v.publish()
	}
	if unsent := t.outbox.tally.Pending; unsent != t.unsent {
		t.unsent = unsent
		t.emit(wire.Event{Type: "unsent", Unsent: unsent})
	}
	if failing := t.outbox.tally.Failing; failing != t.failing {
		t.failing = failing
		t.emit(wire.Event{Type: "failing", Failing: failing})
	}
}

// settle lets everything that an event may have affected look again at what it needs.
func (t *Tab) settle() {
	for t.waits.Reason() == nil {
		t.waits.Wake()
		t.uploader.settle()
		t.fates.settle()
		for _, c := range t.collections {
			c.settle()
		}
		for _, v := range t.views {
			v.settle()
		}
		if len(t.toSelf) == 0 {
			return
		}
		message := t.toSelf[0]
		t.toSelf = t.toSelf[1:]
		t.dispatch(message)
	}
}

func (t *Tab) dispatch(message wire.Message) {
	switch m := message.(type) {
	case *wire.Ask:
		for _, c := range t.collections {
			c.tell(m.Tab)
		}
	case *wire.Retry:
		for _, c := range t.collections {
			c.owner.retry()
			c.retryReads()
			c.retryDemands()
		}
		for _, v := range t.views {
			v.retry()
		}
		t.uploader.retry()
		t.acknowledge(false)
	case *wire.WhoWatches:
		t.polls.answer(m)
	case *wire.Watching:
		t.polls.hurry(m.Collections)
	case *wire.Word:
		if c := t.target(m.Target); c != nil {
			c.hear(*m)
		}
	case *wire.Demand:
		if c := t.target(m.Target); c != nil {
			c.owner.serve(m)
		}
	case *wire.Withdraw:
		if c := t.target(m.Target); c != nil {
			c.owner.withdraw(m.Ticket)
		}
	case *wire.Served:
		if c := t.target(m.Target); c != nil {
			for _, q := range c.queries {
				q.demand.served(m)
			}
		}
	default:
		t.link.Receive(message)
	}
}

// Reserved reports whether a source has a collection's commit turn in this tab.
func (t *Tab) Reserved(collection string) bool {
	c := t.named(collection)
	return c != nil && c.gate.Reserved()
}

// Store returns the tab's name for its store, and the term that it takes messages from.
func (t *Tab) Store() (name, term string) {
	if t.link == nil {
		return "", ""
	}
	return t.link.Store(), t.link.Term()
}

// declarations returns the app's collections.
func (t *Tab) declarations() []*collection { return t.collections[:len(t.collections)-1] }

func (t *Tab) named(name string) *collection {
	for _, c := range t.collections {
		if c.d.Name == name {
			return c
		}
	}
	return nil
}

// target returns the collection, unless the sender declared it differently.
func (t *Tab) target(target wire.Target) *collection {
	if c := t.named(target.Collection); c != nil && c.target == target {
		return c
	}
	return nil
}
