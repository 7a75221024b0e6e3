package coordinator

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/internal/wire"
)

// Q2
func TestAFormerLeaderIsNotHeard(t *testing.T) {
	h := following(t)
	h.call("read", &wire.Read{})
	h.meet(wire.Pong{Position: at("b", 0)})

	h.link.Receive(&wire.Pong{Position: at("a", 1), ID: h.pings})
	h.link.Receive(&wire.Reply{Position: at("a", 1), ID: 1})
	h.link.Receive(notice(1, part("todos", wire.Changed)))
	assert.Equal(t, "b", h.link.Term())
	assert.Equal(t, wire.CommitID{}, h.link.LastCommit())
	assert.Empty(t, h.takeLog())
}

func TestAStoreIsLostUnlessItHasTheLastCommitThatTheTabHeardOf(t *testing.T) {
	first := wire.CommitID{Seq: 1, Term: "a"}
	lost := []string{"lost: store-lost", "write: store-lost"}
	for name, c := range map[string]struct {
		next      wire.Pong
		storeName string
		log       []string
	}{
		"the same file":         {wire.Pong{Position: at("b", 2), Terms: wire.TermHistory{first}}, "store", nil},
		"another file":          {wire.Pong{Position: wire.Position{Store: "other", Term: "b", Seq: 2}}, "other", lost},
		"a file that went back": {wire.Pong{Position: at("b", 1), Terms: wire.TermHistory{first}}, "store~b", lost},
		"a file that went back and on again": {
			wire.Pong{Position: at("b", 3), Terms: wire.TermHistory{first, {Seq: 2, Term: "unheard"}}}, "store~b", lost,
		},
	} {
		h := following(t)
		h.link.Receive(notice(1))
		h.link.Receive(notice(2))
		h.call("write", &wire.Write{})
		h.meet(c.next)
		assert.Equal(t, c.storeName, h.link.StoreName(), name)
		assert.Equal(t, c.next.Store, StoreID(h.link.StoreName()), name)
		assert.Equal(t, c.log, h.takeLog(), name)
	}
}

func TestANewRuntimeSeesThatTheFileWentBackAndRepliesHaveItsNewName(t *testing.T) {
	h := newHarness(t)
	h.link.Remember("store", wire.CommitID{Seq: 5, Term: "a"})
	h.meet(wire.Pong{Position: at("b", 4)})
	h.link.Call(&wire.Read{}, func(reply *wire.Reply, _ error) { h.logf("%s", reply.Store) })
	h.answer(1)
	assert.Equal(t, []string{"store~b"}, h.takeLog())
}
