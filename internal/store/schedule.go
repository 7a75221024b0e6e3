package store

import (
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/wire"
)

// A priority says how soon a request is served. A lower one goes first.
type priority int

const (
	// atOnce is for writes, small reads and all else that is short. They are never queued.
	atOnce priority = iota
	// awaited is for longer reads that a user waits for: a rerun query's first run, a window's later pieces, and nested queries.
	awaited
	// syncing is for the commits of sources.
	syncing
	// refreshing is for rerun queries whose last answer is still shown.
	refreshing

	priorities

	// upkeep waits as reruns do.
	upkeep = refreshing
)

// maxPassed is how many steps in a row may go ahead of a priority that has work, so that none starves.
const maxPassed = 4

func priorityOf(body wire.Body) priority {
	switch m := body.(type) {
	case wire.SourceRequest, *wire.CommitGroup:
		return syncing
	case *wire.Shrink, *wire.ListPartitions:
		return upkeep
	case *wire.Select:
		return priorityOfRerun(m.Refresh)
	case *wire.SQL:
		if !m.Plan {
			return priorityOfRerun(m.Refresh)
		}
	case *wire.ReadNested:
		if !m.Explain {
			return awaited
		}
	case *wire.Read:
		isLater := func(piece wire.PieceRequest) bool { return len(piece.After) > 0 }
		if m.ServerRowsOnly || slices.ContainsFunc(m.Pieces, isLater) {
			return awaited
		}
	}
	return atOnce
}

func priorityOfRerun(isRefresh bool) priority {
	if isRefresh {
		return refreshing
	}
	return awaited
}

// A schedule holds the requests that wait for a step, and says which is next (W6).
type schedule struct {
	// queues has each priority's requests, oldest first.
	queues [priorities][]*wire.Request
	// passed counts the steps that have gone ahead of each queue since it was last served.
	passed [priorities]int
	// busyUserUntil is until when the user is taken to be writing, and restUntil when the next refresh may begin.
	busyUserUntil, restUntil time.Duration
}

// A refresh cannot be interrupted. So for busyUserFor after a write, each is followed by a rest
// of restRatio times its length, and most writes find the store free.
const (
	busyUserFor = time.Second
	restRatio   = 2
)

func (s *schedule) noteWrite(now time.Duration) { s.busyUserUntil = now + busyUserFor }

func (s *schedule) noteRefresh(began, ended time.Duration) {
	if began < s.busyUserUntil {
		s.restUntil = ended + restRatio*(ended-began)
	}
}

// rest returns how long it is until a request is due. It is 0 unless only refreshes wait.
func (s *schedule) rest(now time.Duration) time.Duration {
	if hasWork(s.queues[:refreshing]) {
		return 0
	}
	return max(0, s.restUntil-now)
}

// add queues a request, unless it repeats one that is queued.
func (s *schedule) add(m *wire.Request) {
	queue := &s.queues[priorityOf(m.Body)]
	repeats := func(other *wire.Request) bool { return other.Tab == m.Tab && other.ID == m.ID }
	if !slices.ContainsFunc(*queue, repeats) {
		*queue = append(*queue, m)
	}
}

func (s *schedule) empty() bool { return !hasWork(s.queues[:]) }

func hasWork(queues [][]*wire.Request) bool {
	return slices.ContainsFunc(queues, func(queue []*wire.Request) bool { return len(queue) > 0 })
}

// take removes the request that is next. The schedule must not be empty.
func (s *schedule) take(now time.Duration) *wire.Request {
	p := s.nextPriority(now)
	for other, queue := range s.queues {
		if len(queue) > 0 {
			s.passed[other]++
		}
	}
	s.passed[p] = 0

	queue := s.queues[p]
	i := slices.IndexFunc(queue, func(m *wire.Request) bool { return !followsAnother(m, queue) })
	next := queue[i]
	s.queues[p] = slices.Delete(queue, i, i+1)
	return next
}

func (s *schedule) nextPriority(now time.Duration) priority {
	var waiting []priority
	for p := range priorities {
		if len(s.queues[p]) > 0 {
			waiting = append(waiting, p)
		}
	}
	for _, p := range waiting {
		rests := p == refreshing && now < s.restUntil
		if s.passed[p] >= maxPassed && !rests {
			return p
		}
	}
	return waiting[0]
}

// followsAnother reports whether the queue has a commit of the same tab that must take effect before m.
func followsAnother(m *wire.Request, queue []*wire.Request) bool {
	if m.Number == 0 {
		return false
	}
	return slices.ContainsFunc(queue, func(other *wire.Request) bool { return other.Tab == m.Tab && other.Number < m.Number })
}

func (s *schedule) all() []*wire.Request { return slices.Concat(s.queues[:]...) }
