package runtime

import (
	"time"

	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/runtime/internal/env"
	"github.com/tabstep/tabstep/runtime/internal/preview"
)

// MaxPreviewBytes bounds a response to one of a [Previewer]'s fetches.
const MaxPreviewBytes = preview.MaxBytes

// A Previewer stands beside a [Tab] on a first visit, and answers queries before there is a store.
// It is driven as a tab is, and takes a few of the same commands. It sends no packets.
type Previewer struct {
	config  Config
	env     *env.Env
	network *network
	// collections has those whose kind of source is in the config, and byName the same.
	collections []*preview.Collection
	byName      map[string]*preview.Collection
}

// NewPreviewer returns one that waits for the page to tell it of the collections.
func NewPreviewer(config Config) *Previewer {
	network := newNetwork(config.ID)
	return &Previewer{config: config, env: env.New(config.ID, network.send), network: network, byName: map[string]*preview.Collection{}}
}

// Advance tells the previewer the time since the Unix epoch. Call it before each event.
func (p *Previewer) Advance(now time.Duration) { p.env.Clock.Advance(now) }

// Idle does one piece of long work.
func (p *Previewer) Idle() { p.env.Clock.Idle() }

// Fetched takes news of a fetch.
func (p *Previewer) Fetched(id uint64, response source.Response) { p.network.onResponse(id, response) }

// Command takes a command from the page. A subscription gets one result at most.
func (p *Previewer) Command(command page.Command) {
	switch c := command.(type) {
	case *page.Open:
		for _, declared := range c.Collections {
			p.declare(declared)
		}
		p.env.Page.Done(c.ID, nil, nil)
	case *page.Subscribe:
		if collection := p.byName[c.Collection]; collection != nil {
			collection.Subscribe(c)
		}
	case *page.Unsubscribe:
		for _, collection := range p.collections {
			collection.Unsubscribe(c.ID)
		}
	case *page.Answer:
		p.env.Page.OnAnswer(c)
	case *page.Close:
		for _, collection := range p.collections {
			collection.Stop()
		}
		p.collections = nil
		clear(p.byName)
	}
}

// declare leaves out a collection that is declared wrongly, since the tab tells the page of that. It also
// leaves out those of an atomic group, whose previews would be of different moments (M3).
func (p *Previewer) declare(declared page.Collection) {
	declaration, declarationErr := table.Declare(declared.Spec)
	definition, sourceErr := defineSource(p.config.Sources, declared)
	if declarationErr != nil || sourceErr != nil || definition == nil || len(declared.Group) > 0 {
		return
	}
	fetch := func(request source.Request, onResponse func(source.Response)) func() {
		return p.network.fetch(p.env.NextID(), request, onResponse)
	}
	collection := preview.New(preview.Config{Env: p.env, Declaration: declaration, Source: *definition, Limits: p.config.Limits, Fetch: fetch})
	p.collections = append(p.collections, collection)
	p.byName[declaration.Name] = collection
}

// Flush ends a step of one or more events, and returns its effects.
func (p *Previewer) Flush() Effects {
	for isBusy := true; isBusy; {
		isBusy = false
		p.env.Waits.Wake()
		for _, collection := range p.collections {
			toldSource := collection.Update()
			isBusy = isBusy || toldSource
		}
	}
	return takeEffects(p.env, p.network)
}
