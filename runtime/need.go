package runtime

import (
	"time"

	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wait"
)

// linger is how long a hidden tab goes on needing the store after its last answer, so that
// calls which the app makes one after another share a term. It is timed here because
// browsers slow down the timers of a hidden page, but not those of its workers.
const linger = 100 * time.Millisecond

// needPhase is what a page has been told about its runtime's need for the store.
type needPhase int

const (
	needUnreported needPhase = iota // The page is visible, and is told nothing.
	needWaiting                     // The page has been told of a need, and a request is unanswered.
	needLingering                   // Every request is answered, and the timer is running.
	needOver                        // The page has been told that there is no need.
)

// A storeNeed tells a hidden page whether its runtime is waiting for the store (W5). Where the
// browser suspends hidden tabs without warning, the page holds the file only during that wait.
type storeNeed struct {
	clock *wait.Clock
	emit  func(page.Event)
	phase needPhase
	timer *wait.Timer
}

// setVisible starts or ends the reports. They start with a need, since the page may be about
// to make a call because it was hidden.
func (n *storeNeed) setVisible(visible bool) {
	if visible {
		n.timer.Stop()
		n.phase = needUnreported
	} else if n.phase == needUnreported {
		n.begin()
	}
}

// update is told at the end of each step whether any request is unanswered.
func (n *storeNeed) update(waiting bool) {
	switch {
	case n.phase == needOver && waiting:
		n.begin()
	case n.phase == needLingering && waiting:
		n.timer.Stop()
		n.phase = needWaiting
	case n.phase == needWaiting && !waiting:
		n.phase = needLingering
		n.timer = n.clock.After(linger, n.end)
	}
}

func (n *storeNeed) begin() {
	n.phase = needWaiting
	n.emit(&page.NeedsStore{On: true})
}

func (n *storeNeed) end() {
	n.phase = needOver
	n.emit(&page.NeedsStore{On: false})
}
