package owner

import (
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// askInterval is short enough for an answer to come within any pause of a source that is watched.
const askInterval = 2 * time.Second

// A PollPacer hurries those of a tab's sources that poll slowly while any tab watches their
// collection. It asks again and again and remembers no answer, so a tab that dies leaves nothing
// behind. While no source polls slowly, it sends nothing.
type PollPacer struct {
	env   *env.Env
	roles []*Role
	// watched names the collections whose changes this tab's page waits for.
	watched func() []string
	timer   *wait.Timer
}

// NewPollPacer returns a pacer with no roles.
func NewPollPacer(e *env.Env, watched func() []string) *PollPacer {
	return &PollPacer{env: e, watched: watched}
}

// Add gives the pacer a role of this tab.
func (p *PollPacer) Add(r *Role) { p.roles = append(p.roles, r) }

// OnPause implements [source.Host.OnPollPause].
func (p *PollPacer) OnPause() int {
	if !p.timer.Pending() {
		p.timer = p.env.Clock.After(askInterval, p.askWhoWatches)
	}
	return p.count(source.Poller.Polling)
}

func (p *PollPacer) count(matches func(source.Poller) bool) int {
	count := 0
	for _, r := range p.roles {
		for _, poller := range r.pollers() {
			if matches(poller) {
				count++
			}
		}
	}
	return count
}

func (p *PollPacer) askWhoWatches() {
	p.Hurry(p.watched())
	if p.count(source.Poller.PollsSlowly) == 0 {
		return
	}
	p.env.Send(wire.All, &wire.WhoWatches{Tab: p.env.TabID})
	p.timer = p.env.Clock.After(askInterval, p.askWhoWatches)
}

// OnWhoWatches tells another tab what this one watches.
func (p *PollPacer) OnWhoWatches(m *wire.WhoWatches) {
	if names := p.watched(); len(names) > 0 {
		p.env.Send(m.Tab, &wire.Watching{Collections: names})
	}
}

// maxHurried is how many partitions of a collection are hurried: those that were opened last. Hundreds
// would keep every connection busy.
const maxHurried = 8

// Hurry hurries the sources of some collections.
func (p *PollPacer) Hurry(names []string) {
	for _, r := range p.roles {
		if !slices.Contains(names, r.collection.Name()) {
			continue
		}
		pollers := r.pollers()
		for _, poller := range pollers[max(0, len(pollers)-maxHurried):] {
			poller.Hurry()
		}
	}
}
