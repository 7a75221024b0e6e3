package coordinator

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/hydration"
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

// A harness is a link and its queue, whose store the test plays.
type harness struct {
	link  *Link
	clock *wait.Clock
	queue Queue
	gates map[string]*hydration.Gate

	// requests and log hold what the test has yet to take. The log tells of answers, hooks and the queue's work.
	requests []wire.Request
	log      []string
	// pings and beats are counts, and a ping's id is its number.
	pings uint64
	beats int
}

// newHarness returns one that has yet to meet a store.
func newHarness(t *testing.T) *harness {
	h := &harness{clock: wait.NewClock(1), gates: map[string]*hydration.Gate{}}
	for _, name := range []string{"todos", "notes", "tags", "outbox"} {
		h.gates[name] = &hydration.Gate{}
		h.gates[name].SetHasStore(true)
		h.queue.Add(name, Collection{
			Gate:        h.gates[name],
			Apply:       func(seq uint64, _ wire.Part) { h.logf("%s %d", name, seq) },
			Hydrate:     func(hydration.Pass) { h.logf("hydrate %s", name) },
			Independent: name == "outbox",
		})
	}
	h.link = NewLink("tab", h.clock, &wait.Set{}, &h.queue, Hooks{
		Send: func(packet wire.Packet) {
			message, err := wire.Unpack(packet.Data)
			require.NoError(t, err)
			switch m := message.(type) {
			case *wire.Ping:
				h.pings = m.ID
			case *wire.Request:
				h.requests = append(h.requests, *m)
			}
		},
		OnGeneration: func(target wire.Target, generation uint64) {
			if generation > 0 {
				h.logf("generation %d of %s", generation, target.Collection)
			}
		},
		OnStoreLost: func(err error) { h.logf("lost: %s", outcome(err)) },
		OnStoreInfo: func(string, wire.StoreInfo) {},
		OnWiped:     func(err error) { h.logf("wiped: %s", outcome(err)) },
		OnStall:     func(err error) { h.logf("stall: %s", outcome(err)) },
		OnHeartbeat: func() { h.beats++ },
	})
	return h
}

// following returns a harness that follows an empty store in the term "a".
func following(t *testing.T) *harness {
	h := newHarness(t)
	h.meet(wire.Pong{Position: at("a", 0)})
	h.link.FollowNotices(0)
	return h
}

func at(term string, seq uint64) wire.Position {
	return wire.Position{Store: "store", Term: term, Seq: seq}
}

func part(name string, effect wire.Effect) wire.Part {
	return wire.Part{Target: wire.Target{Collection: name}, Effect: effect}
}

// notice returns one of the term "a".
func notice(seq uint64, parts ...wire.Part) *wire.Notice {
	return &wire.Notice{Position: at("a", seq), Parts: parts}
}

func outcome(err error) fault.Code { return cmp.Or(fault.From(err).Code, "ok") }

// meet has a new leader announce itself, and answer the ping that follows.
func (h *harness) meet(pong wire.Pong) {
	h.link.Receive(&pong)
	pong.ID = h.pings
	h.link.Receive(&pong)
}

// call makes a request whose answer is logged under a name.
func (h *harness) call(name string, body wire.Body) *Call {
	return h.link.Call(body, func(_ *wire.Reply, err error) { h.logf("%s: %s", name, outcome(err)) })
}

func (h *harness) answer(id uint64) {
	h.link.Receive(&wire.Reply{Position: at(h.link.Term(), 0), ID: id})
}

func (h *harness) elapse(duration time.Duration) { h.clock.Advance(h.clock.Now() + duration) }

func (h *harness) tick(count int) {
	for range count {
		h.elapse(time.Second)
	}
}

func (h *harness) logf(format string, args ...any) {
	h.log = append(h.log, fmt.Sprintf(format, args...))
}

func (h *harness) takeLog() []string {
	log := h.log
	h.log = nil
	return log
}

func (h *harness) takeRequests() []wire.Request {
	requests := h.requests
	h.requests = nil
	return requests
}

// takeIDs takes the requests, and returns their ids, which count the calls from 1.
func (h *harness) takeIDs() (ids []uint64) {
	for _, request := range h.takeRequests() {
		ids = append(ids, request.ID)
	}
	return ids
}
