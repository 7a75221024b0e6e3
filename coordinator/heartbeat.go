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

// A heartbeat pings the store, so that a lost request, a lost last notice and a silent
// leader are all found. It counts ticks, not time, so a tab that was itself asleep
// blames nobody. A hidden tab that waits for nothing sends none.
type heartbeat struct {
	link    *Link
	clock   *wait.Clock
	timer   *wait.Timer
	visible bool
	ticks   int
	// unanswered counts the heartbeat's pings since the store was last heard.
	unanswered int
}

func (h *heartbeat) schedule() {
	if !h.timer.Pending() && (h.visible || len(h.link.calls) > 0) {
		h.timer = h.clock.After(tick, h.tick)
	}
}

func (h *heartbeat) tick() {
	h.ticks++
	switch {
	case h.visible && h.ticks%beatTicks == 0:
		h.beat()
	case len(h.link.calls) > 0 || h.unanswered > 0:
		h.ping()
	}
	h.schedule()
}

func (h *heartbeat) beat() {
	h.ping()
	h.link.hooks.OnHeartbeat()
}

func (h *heartbeat) ping() {
	if h.unanswered == stallTicks {
		h.link.hooks.OnStall(fault.New(fault.LeaderStalled,
			"the tab that holds the database does not answer; calls wait, and carry on once it wakes or is closed"))
	}
	h.unanswered++
	h.link.ping()
}

func (h *heartbeat) noteAnswer() {
	if h.unanswered > stallTicks {
		h.link.hooks.OnStall(nil)
	}
	h.unanswered = 0
}
