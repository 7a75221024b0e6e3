// Package runtime is one tab. It routes events in and effects out, and the packages below it do
// the work: live for queries, owner for sources, and writes for the app's writes.
//
// It does no I/O and has no clock, goroutine or randomness of its own. Events go in
// through the methods of [Tab], and effects come out of [Tab.Flush] for the browser
// or the oracle to carry out.
package runtime

import (
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// Config is what a tab is made with.
type Config struct {
	// ID must be unique. It names the tab's channel, and seeds its randomness.
	ID string
	// Sources has the kinds of source that collections can declare, apart from the app's own.
	Sources source.Kinds
	Limits  source.Limits
}

// A Tab is one page's runtime for one database.
type Tab struct {
	config  Config
	env     *env.Env
	network *network
	// opening is the page's call of open, and database is nil until that has come.
	opening  *wait.Waiter
	database *database
}

// New returns a tab that waits for the page to open a database.
func New(config Config) *Tab {
	t := &Tab{config: config, network: newNetwork(config.ID)}
	t.env = env.New(config.ID, t.network.send)
	return t
}

func (t *Tab) isOpen() bool { return t.database != nil && !t.env.IsClosed() }

// Advance tells the tab the time since the Unix epoch. Call it before each event.
func (t *Tab) Advance(now time.Duration) {
	t.env.Clock.Advance(now)
	t.update()
}

// Idle does one piece of long work.
func (t *Tab) Idle() {
	t.env.Clock.Idle()
	t.update()
}

// Command takes a command from the page.
func (t *Tab) Command(command page.Command) {
	if t.env.IsClosed() {
		t.env.Page.Refuse(command, t.env.Waits.CloseReason())
		return
	}
	switch c := command.(type) {
	case *page.Open:
		t.open(c)
	case *page.Close:
		t.close(c.Error)
	case page.SourceCommand:
		// A load is thousands of rows in one step, and nothing else need look at each.
		if reachesTab := t.database.onSourceCommand(c); !reachesTab {
			return
		}
	default:
		if err := t.database.onCommand(c); err != nil {
			t.env.Page.Refuse(c, err)
		}
	}
	t.update()
}

// Receive takes a message from one of the tab's channels.
func (t *Tab) Receive(data []byte) {
	if !t.isOpen() {
		return
	}
	message, err := wire.Unpack(data)
	switch {
	case fault.Is(err, fault.Outdated):
		t.close(err)
	case wire.FromOlder(data):
		t.env.Send(wire.All, &wire.Greeting{})
	case err == nil:
		t.database.onMessage(message)
		t.update()
	}
}

// Fetched takes news of a fetch.
func (t *Tab) Fetched(id uint64, response source.Response) {
	if isWanted := t.network.onResponse(id, response); isWanted {
		t.update()
	}
}

// Flush ends a step of one or more events: it starts the hydrations that may start,
// publishes what has changed, and returns the step's effects.
func (t *Tab) Flush() Effects {
	for isBusy := true; isBusy && t.isOpen(); {
		isBusy = t.database.advance()
		t.update()
	}
	if t.env.IsClosed() {
		t.env.Clock.StopAll()
	} else if t.env.Declared {
		t.database.publish()
		t.opening.Settle(nil)
		// A write's call waits until the write has been published.
		t.env.Waits.Wake()
	}
	if t.isOpen() {
		t.database.endStep()
	}
	return takeEffects(t.env, t.network)
}

// update lets every part that an event may have affected look again at what it needs.
func (t *Tab) update() {
	for t.isOpen() {
		t.env.Waits.Wake()
		t.database.update()
		message := t.network.takeOwnMessage()
		if message == nil {
			return
		}
		t.database.onMessage(message)
	}
}

func (t *Tab) open(c *page.Open) {
	t.opening = t.env.Page.Call(c.ID)
	if c.Version != wire.Version {
		t.close(fault.New(fault.Outdated, "runtime.wasm is from another release of tabstep than the page's code; serve both from one build"))
		return
	}
	t.env.SkipIDs(c.FirstID)
	opened, err := openDatabase(t.config, t.env, t.network, c, t.close)
	if err != nil {
		t.close(err)
		return
	}
	t.database = opened
}

// close fails everything that waits, and everything that is asked later (W1).
func (t *Tab) close(reason error) {
	if t.env.IsClosed() {
		return
	}
	if t.database == nil {
		t.env.Waits.Close(reason)
	} else {
		t.database.close(reason)
	}
	t.env.Page.Emit(&page.Closed{Error: fault.From(reason)})
}

// Reserved reports whether a source has a collection's commit turn in this tab.
func (t *Tab) Reserved(name string) bool {
	if t.database == nil {
		return false
	}
	c := t.database.collections.Named(name)
	return c != nil && c.Gate.Reserved()
}

// Store returns the tab's name for its store, and the term that it takes messages from.
func (t *Tab) Store() (name, term string) {
	if t.database == nil {
		return "", ""
	}
	return t.env.Link.StoreName(), t.env.Link.Term()
}
