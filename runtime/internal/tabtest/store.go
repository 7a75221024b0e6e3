package tabtest

import (
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
)

// This file is the store's end of the link. It keeps no rows, and answers nothing by itself.

func (tab *Tab) unpack(packet wire.Packet) wire.Message {
	message, err := wire.Unpack(packet.Data)
	require.NoError(tab.t, err)
	return message
}

func (tab *Tab) sendToStore(packet wire.Packet) {
	switch m := tab.unpack(packet).(type) {
	case *wire.Ping:
		tab.lastPing = m.ID
	case *wire.Request:
		tab.requests = append(tab.requests, m)
	}
}

// OpenStore has a new leader open an empty store, which the tab joins. Any store before it is lost.
func (tab *Tab) OpenStore(id string) {
	tab.position = wire.Position{Store: id, Term: "term of " + id}
	// The tab answers the announcement with a ping, by which the term proves itself.
	tab.Link.Receive(&wire.Pong{Position: tab.position})
	tab.Link.Receive(&wire.Pong{Position: tab.position, ID: tab.lastPing})
	tab.Declared = true
	for _, c := range tab.Collections {
		c.Join(wire.State{Target: c.Target})
	}
	tab.Link.FollowNotices(0)
	tab.Step()
}

func (tab *Tab) loseStore(err error) {
	tab.Declared = false
	tab.Queue.Drop()
	for _, c := range tab.Collections {
		c.Gate.SetHasStore(false)
	}
	tab.OnStoreLost(err)
}

// Commit makes the store's next commit, and gives the tab its notice.
func (tab *Tab) Commit(parts ...wire.Part) { tab.CommitUnheard(parts...)() }

// CommitUnheard makes the store's next commit, whose notice comes only when the test delivers it.
func (tab *Tab) CommitUnheard(parts ...wire.Part) (deliver func()) {
	tab.position.Seq++
	notice := &wire.Notice{Position: tab.position, Parts: parts}
	return func() {
		tab.Link.Receive(notice)
		tab.Step()
	}
}

// Changed returns the part of a notice that carries some ops on a collection.
func Changed(c *collection.Collection, ops ...table.Op) wire.Part {
	return wire.Part{Target: c.Target, Changes: Batch(ops...)}
}

// Requests returns the bodies of those that [Take] has yet to take.
func (tab *Tab) Requests() (bodies []wire.Body) {
	tab.Step()
	for _, request := range tab.requests {
		bodies = append(bodies, request.Body)
	}
	return bodies
}

// A Request is one that the test has taken, and may answer.
type Request[B wire.Body] struct {
	Body B
	tab  *Tab
	id   uint64
}

// Take takes the oldest request. The test fails unless there is one, and its body is a B.
func Take[B wire.Body](tab *Tab) Request[B] {
	tab.t.Helper()
	var wanted B
	require.NotEmpty(tab.t, tab.Requests(), "the store was sent no %T", wanted)
	oldest := tab.requests[0]
	tab.requests = tab.requests[1:]
	require.IsType(tab.t, wanted, oldest.Body)
	return Request[B]{Body: oldest.Body.(B), tab: tab, id: oldest.ID}
}

// Answer replies from the store's present position.
func (r Request[B]) Answer(reply wire.Reply) {
	reply.ID, reply.Position = r.id, r.tab.position
	r.tab.Link.Receive(&reply)
	r.tab.Step()
}

// Fail replies with an error.
func (r Request[B]) Fail(err fault.Error) { r.Answer(wire.Reply{Error: err}) }
