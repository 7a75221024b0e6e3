package coordinator

import (
	"maps"
	"time"

	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

const (
	// noticeGrace is how long a notice may lag the reply that showed its seq. The two
	// travel on different channels.
	noticeGrace = 100 * time.Millisecond
	// maxEarly bounds the notices kept from beyond a hole. A [wire.FetchNotices] brings the rest.
	maxEarly = 256
)

// A noticeSorter puts notices in the queue in the order of their seq, once each and with no
// hole, whatever order they arrive in (Q1, Q3).
type noticeSorter struct {
	link  *Link
	clock *wait.Clock
	queue *Queue

	started bool
	// seq is that of the last notice queued. The store has been heard at head, and
	// is said to have reached expected.
	seq, head, expected uint64
	// early holds notices that came before their turn.
	early map[uint64]wire.Notice
	// There is at most one fetch at a time, or one timer before it.
	fetch *Call
	timer *wait.Timer
}

func (s *noticeSorter) start(seq uint64) {
	s.started, s.seq = true, seq
	s.advance()
}

func (s *noticeSorter) handOver(lost bool) {
	s.early = map[uint64]wire.Notice{}
	if lost {
		s.fetch.Cancel()
		s.timer.Stop()
		s.started, s.seq, s.head, s.expected = false, 0, 0, 0
	}
}

func (s *noticeSorter) add(n wire.Notice) {
	s.head = max(s.head, n.Seq)
	if len(s.early) < maxEarly || n.Seq == s.seq+1 {
		s.early[n.Seq] = n
	}
	s.advance()
	if s.started && n.Seq > s.seq {
		s.fetchMissing()
	}
}

func (s *noticeSorter) noteSeq(seq uint64) {
	s.head = max(s.head, seq)
	s.advance()
}

func (s *noticeSorter) expect(seq uint64) {
	s.expected = max(s.expected, seq)
	s.advance()
}

func (s *noticeSorter) advance() {
	if !s.started {
		return
	}
	for n, ok := s.early[s.seq+1]; ok; n, ok = s.early[s.seq+1] {
		s.seq++
		s.queue.push(n, n.Seq, false)
	}
	maps.DeleteFunc(s.early, func(seq uint64, _ wire.Notice) bool { return seq <= s.seq })
	switch {
	case max(s.head, s.expected) <= s.seq:
		s.timer.Stop()
	case !s.fetch.Waiting() && !s.timer.Pending():
		s.timer = s.clock.After(noticeGrace, s.fetchMissing)
	}
}

func (s *noticeSorter) fetchMissing() {
	s.timer.Stop()
	if s.fetch.Waiting() {
		return
	}
	s.expected = 0
	s.fetch = s.link.Call(&wire.FetchNotices{Since: s.seq}, func(reply *wire.Reply, err error) {
		if err != nil {
			s.timer = s.clock.After(tick, s.advance)
			return
		}
		for _, n := range recovered(reply) {
			from := n.Seq
			if reply.NoticesGone {
				// The reload stands for commits that may lie anywhere in the gap.
				from = s.seq + 1
			}
			if n.Seq > s.seq {
				s.queue.push(n, from, true)
			}
		}
		s.seq = max(s.seq, reply.Seq)
	})
}

// recovered returns the notices of a [wire.FetchNotices]. If they are gone, a reload stands in
// for each collection's last commit; those that have not changed lie before the gap.
func recovered(reply *wire.Reply) []wire.Notice {
	if !reply.NoticesGone {
		return reply.Notices
	}
	notices := make([]wire.Notice, len(reply.States))
	for i, state := range reply.States {
		reload := wire.Part{Target: state.Target, Generation: state.Generation, Effect: wire.Reloaded, Counts: state.Counts, Evictions: state.Evictions}
		notices[i] = wire.Notice{Position: reply.Position, Parts: []wire.Part{reload}}
		notices[i].Seq = state.Seq
	}
	return notices
}
