package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/wire"
)

// servingOrder returns a letter for each request in the order in which they are taken: a for
// an awaited read, c for a commit and r for a rerun.
func servingOrder(arrivals string) string {
	bodies := map[rune]wire.Body{'a': &wire.SQL{}, 'c': &wire.Commit{}, 'r': &wire.SQL{Refresh: true}}
	var s schedule
	for i, letter := range arrivals {
		s.add(&wire.Request{Tab: string(letter), ID: uint64(i), Body: bodies[letter]})
	}
	var order strings.Builder
	for !s.empty() {
		order.WriteString(s.take(0).Tab)
	}
	return order.String()
}

func TestTheUserGoesFirstAndNobodyStarves(t *testing.T) {
	assert.Equal(t, "acr", servingOrder("rca"))
	assert.Equal(t, "ccccrccccrcc", servingOrder("rr"+strings.Repeat("c", 10)))
	assert.Equal(t, "aaaacraaaa", servingOrder("rc"+strings.Repeat("a", 8)))
}

func TestRerunsRestWhileTheUserWrites(t *testing.T) {
	const ms = time.Millisecond
	var s schedule
	s.add(&wire.Request{Tab: "rerun", Body: &wire.SQL{Refresh: true}})
	s.noteRefresh(0, 100*ms)
	assert.Zero(t, s.rest(100*ms), "nobody has written")

	s.noteWrite(100 * ms)
	s.noteRefresh(200*ms, 300*ms)
	assert.Equal(t, 200*ms, s.rest(300*ms))
	for range 10 {
		s.add(&wire.Request{Tab: "commit", Body: &wire.Commit{}})
		assert.Zero(t, s.rest(400*ms))
		assert.Equal(t, "commit", s.take(400*ms).Tab)
	}
	s.add(&wire.Request{Tab: "commit", Body: &wire.Commit{}})
	assert.Equal(t, "rerun", s.take(500*ms).Tab)
}

func TestARepeatOfAQueuedRequestIsDropped(t *testing.T) {
	var s schedule
	for _, tab := range []string{"A", "B", "A"} {
		s.add(&wire.Request{Tab: tab, ID: 1, Body: &wire.Commit{}})
	}
	assert.Len(t, s.all(), 2)
}

func TestATabsCommitsAreTakenInTheirOrder(t *testing.T) {
	var s schedule
	for i, request := range []wire.Request{{Tab: "A", Number: 2}, {Tab: "B", Number: 7}, {Tab: "A", Number: 1}} {
		request.ID, request.Body = uint64(i), &wire.Commit{}
		s.add(&request)
	}
	var order []string
	for !s.empty() {
		next := s.take(0)
		order = append(order, fmt.Sprint(next.Tab, next.Number))
	}
	assert.Equal(t, []string{"B7", "A1", "A2"}, order)
}

func TestAWriteAndASmallReadPassTheTabsOwnCommit(t *testing.T) {
	c := withOneNote(t, memoryDisk())
	require.Empty(t, c.post(c.next(committing(wire.Changes{Ops: upserts(note(2, "two"))}))))

	c.must(inserting("mine", notes(), note(3, "three")))
	assert.Equal(t, `[1,"one"] [3,"three",1]`, c.shown())

	require.NoError(t, c.hear(c.step()).Error.Err())
	assert.Equal(t, `[1,"one"] [2,"two"] [3,"three",1]`, c.shown())
}

func TestAPongNamesTheTabsQueuedRequests(t *testing.T) {
	c := withOneNote(t, memoryDisk())
	c.post(c.next(committing(wire.Changes{Ops: upserts(note(2, "two"))})))

	for tab, want := range map[string][]uint64{"tab": {c.lastID}, "another": nil} {
		packets, err := c.store.Handle(wire.Pack(wire.Inbox, &wire.Ping{Tab: tab, ID: 1}).Data)
		require.NoError(t, err)
		pong, err := wire.Unpack(packets[0].Data)
		require.NoError(t, err)
		assert.ElementsMatch(t, want, pong.(*wire.Pong).Queued)
	}
}
