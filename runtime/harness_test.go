package runtime

import (
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A testingT is a test, or one case of a property.
type testingT interface {
	require.TestingT
	Cleanup(func())
	Logf(format string, args ...any)
}

// A pair is a tab and a store with nothing between them. It is for what the oracle does not model.
type pair struct {
	t       testingT
	sources source.Kinds
	tab     *Tab
	store   *store.Store
	// done has the outcome of each of the page's calls that has one.
	done map[uint64]fault.Code
	// events has all that the page has been told, and health is the last about the store.
	events []page.Event
	health page.Store
	// fetches has those that the test has yet to answer.
	fetches []Fetch
}

var items = table.Spec{Name: "items", Key: []string{"id"}, Columns: []table.ColumnSpec{{Name: "id", Type: "int4"}}}

func newPair(t testingT, sources source.Kinds) *pair {
	p := &pair{t: t, sources: sources, done: map[uint64]fault.Code{}}
	p.startRuntime("tab")
	return p
}

func (p *pair) startRuntime(id string) {
	p.tab = New(Config{ID: id, Sources: p.sources, Limits: source.DefaultLimits})
}

func opening(collections ...page.Collection) *page.Open {
	return &page.Open{Call: page.Call{ID: 1}, Version: wire.Version, Collections: collections}
}

func inserting(call uint64, write, id string) *page.Write {
	edit := page.Edit{Collection: "items", Op: page.InsertVerb, Row: page.Cells{"id": []byte(id)}}
	return &page.Write{Call: page.Call{ID: call}, Write: write, Edits: []page.Edit{edit}}
}

func emptyDisk() *disk.Disk { return disk.New(&disk.Memory{}, &disk.Memory{}, &disk.Memory{}) }

func (p *pair) lead(config store.Config) {
	var err error
	config.Limits = store.DefaultLimits
	p.store, err = store.Open(config)
	require.NoError(p.t, err)
	p.t.Cleanup(p.store.Close)
	p.tab.Receive(p.store.Announcement().Data)
	p.run()
}

func (p *pair) command(c page.Command) {
	p.tab.Command(c)
	p.run()
}

// run passes messages to and fro until none is left.
func (p *pair) run() {
	for rounds, busy := 0, true; busy; rounds++ {
		require.Less(p.t, rounds, 500, "the tab and the store never come to rest")
		effects := p.tab.Flush()
		p.fetches = append(p.fetches, effects.Fetches...)
		for _, event := range effects.Page {
			p.hear(event)
		}
		busy = len(effects.Packets) > 0
		for _, packet := range effects.Packets {
			for _, answer := range p.serve(packet) {
				p.tab.Receive(answer.Data)
			}
		}
	}
}

func (p *pair) hear(event page.Event) {
	p.events = append(p.events, event)
	switch e := event.(type) {
	case *page.Done:
		p.done[e.ID] = e.Error.Code
	case *page.Store:
		p.health = *e
	}
}

func (p *pair) serve(packet wire.Packet) []wire.Packet {
	answers, err := p.store.Handle(packet.Data)
	require.NoError(p.t, err)
	for p.store.Busy() {
		more, err := p.store.Step(p.store.Next())
		require.NoError(p.t, err)
		answers = append(answers, more...)
	}
	return answers
}

// last returns the latest event of a type.
func last[E page.Event](p *pair) (found E) {
	for _, event := range p.events {
		if e, matches := event.(E); matches {
			found = e
		}
	}
	require.NotNil(p.t, found, "the page has had no %T", found)
	return found
}
