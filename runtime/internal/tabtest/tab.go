// Package tabtest builds the surroundings of one part of a tab: an [env.Env] with a real link, and
// two collections. The test plays the store, the page and the other tabs by hand.
package tabtest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// A Tab has the id "tab". Its store is named "store", and has the collections already.
type Tab struct {
	*env.Env
	Timeline      *collection.Timeline
	Todos, Outbox *collection.Collection
	Collections   collection.List

	// Update, Publish and OnStoreLost are for the part under test. They are called when a real tab would call it.
	Update, Publish func()
	OnStoreLost     func(error)

	t *testing.T
	// position is the store's.
	position wire.Position
	lastPing uint64
	// requests and messages hold what the test has yet to take.
	requests []*wire.Request
	messages []Message
}

// A Message is one that was sent to a tab, or to all.
type Message struct {
	To   string
	Body wire.Message
}

// New returns a tab whose clock stands at zero. definition is the source of its todos, or nil for the app's own.
func New(t *testing.T, definition *source.Definition) *Tab {
	todos, err := table.Declare(table.Spec{
		Name:    "todos",
		Key:     []string{"id"},
		Columns: []table.ColumnSpec{{Name: "id", Type: "int4"}, {Name: "title", Type: "text"}},
	})
	require.NoError(t, err)

	tab := &Tab{t: t, Update: func() {}, Publish: func() {}, OnStoreLost: func(error) {}}
	tab.Env = env.New("tab", func(to string, m wire.Message) {
		tab.messages = append(tab.messages, Message{To: to, Body: tab.unpack(wire.Pack(to, m))})
	})
	tab.Timeline = collection.NewTimeline(tab.Env)
	tab.Todos = collection.New(tab.Env, tab.Timeline, todos, definition)
	tab.Outbox = collection.New(tab.Env, tab.Timeline, outbox.Declaration, nil)
	tab.Collections = collection.List{tab.Todos, tab.Outbox}
	tab.Link = coordinator.NewLink(tab.TabID, tab.Clock, tab.Waits, tab.Queue, coordinator.Hooks{
		Send:         tab.sendToStore,
		OnStoreLost:  tab.loseStore,
		OnGeneration: func(wire.Target, uint64) {},
		OnStoreInfo:  func(string, wire.StoreInfo) {},
		OnWiped:      func(error) {},
		OnStall:      func(error) {},
		OnHeartbeat:  func() {},
	})
	tab.OpenStore("store")
	return tab
}

// Step lets the part do all that it can without another event. Each method that gives the tab an
// event ends with a step, and each that looks at its effects begins with one.
func (tab *Tab) Step() {
	for isBusy := true; isBusy; {
		tab.Waits.Wake()
		tab.Update()
		isBusy = false
		for _, c := range tab.Collections {
			startedHydration := c.Gate.Advance()
			isBusy = isBusy || startedHydration
		}
	}
	tab.Publish()
	tab.Waits.Wake()
}

// Elapse moves the clock on, and stops at each timer on the way.
func (tab *Tab) Elapse(duration time.Duration) {
	tab.Step()
	for end := tab.Clock.Now() + duration; tab.Clock.Now() < end; {
		next := end
		if delay, hasTimer := tab.Clock.Next(); hasTimer {
			next = min(end, tab.Clock.Now()+delay)
		}
		tab.Clock.Advance(next)
		tab.Step()
	}
}

// Events takes those that the page has been sent.
func (tab *Tab) Events() []page.Event {
	tab.Step()
	return tab.Page.TakeEvents()
}

// Messages takes those that tabs have been sent.
func (tab *Tab) Messages() []Message {
	tab.Step()
	messages := tab.messages
	tab.messages = nil
	return messages
}

// Todo returns the upsert of a row of [Tab.Todos].
func Todo(id int64, title string) table.Op {
	return table.Op{Verb: table.Upsert, Row: table.Row{table.IntValue(id), table.TextValue(title)}}
}

// Batch returns a batch of some ops.
func Batch(ops ...table.Op) (batch table.Batch) {
	for _, op := range ops {
		batch = batch.Append(op)
	}
	return batch
}
