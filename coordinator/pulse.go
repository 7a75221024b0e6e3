package coordinator

import (
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wait"
)

const (
	tick = time.Second
	// A visible tab asks for the store's position every beatTicks.
	beatTicks = 3
	// A leader that leaves a ping unanswered for stallTicks is reported.
	stallTicks = 5
)

// A pulse pings the store, so that a lost request, a lost last notice and a silent
// leader are all found. It counts ticks, not time, so a tab that was itself asleep
// blames nobody. A hidden tab that waits for nothing has no pulse.
type pulse struct {
	link    *Link
	clock   *wait.Clock
	timer   *wait.Timer
	visible bool
	ticks   int
	// silent counts the pulse's pings since the store was last heard.
	silent int
}

func (p *pulse) arm() {
	if !p.timer.Pending() && (p.visible || len(p.link.calls) > 0) {
		p.timer = p.clock.After(tick, p.tick)
	}
}

func (p *pulse) tick() {
	p.ticks++
	switch {
	case p.visible && p.ticks%beatTicks == 0:
		p.beat()
	case len(p.link.calls) > 0 || p.silent > 0:
		p.ping()
	}
	p.arm()
}

func (p *pulse) beat() {
	p.ping()
	p.link.hooks.Beat()
}

func (p *pulse) ping() {
	if p.silent == stallTicks {
		p.link.hooks.Stalled(fault.New(fault.LeaderStalled,
			"the tab that holds the database does not answer; calls wait, and carry on once it wakes or is closed"))
	}
	p.silent++
	p.link.ping()
}

func (p *pulse) heard() {
	if p.silent > stallTicks {
		p.link.hooks.Stalled(nil)
	}
	p.silent = 0
}
