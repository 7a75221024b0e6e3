package oracle

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/page"
)

// W1: closing fails all who wait, and all who come later, even for what already holds.
func TestClosing(t *testing.T) {
	s := tell(t, "server set 1 v1; open A; query A q; deliver A all")
	a := s.tab("A")
	source := a.sources["items"]
	s.play(`
		hold A all; server set 1 v2; deliver A all; resync A; baseline A
		expect A commit waiting; expect A resync waiting; expect A baseline waiting
		close A
		expect A commit closed; expect A resync closed; expect A baseline closed`)

	clear(a.receipts)
	source.begin().deliver(all)
	source.baseline()
	s.play("resync A; query A again; expect A commit closed; expect A resync closed; expect A baseline closed")
	assert.EqualValues(t, "closed", a.query("again").result.Error.Code)
}

// W2: a follower that is told of rows which it already has must not wait for them.
// Here the wake-up comes before the waiter, and no message follows to rescue it.
func TestWakeUpBeforeTheWaiter(t *testing.T) {
	s := tell(t, `
		with page on-demand one-owner; server fill 40; open A B; deliver A all
		hold B served; query B q limit 5; limit B q 30; answer A`)
	require.False(t, s.tab("B").query("q").result.Complete)
	s.play("release B")
	assert.Len(t, s.tab("A").sources["items"].subsets, 1, "the follower asks for the rest at once")
}

// W3: the second of three commits fails while someone waits on it and on the third.
func TestSecondOfThreeCommitsFails(t *testing.T) {
	s := tell(t, "open A B; query B q; deliver A all; server set 1 v1; server set 2 v1; server set 3 v1; hold A commits")
	seq, source := s.books.last.Seq, s.tab("A").sources["items"]
	var receipts []string
	for version := 1; version <= 3; version++ {
		b := source.begin()
		b.rest = s.servers["items"].log[version]
		b.commit(fmt.Sprintf(`{"Version":%d}`, version), func(e *page.Done) { receipts = append(receipts, string(e.Error.Code)) })
	}
	s.act(s.run)
	s.play("pass A commits first; disk error; release A")

	// The third was built on the second, so it cannot land without leaving a hole in the log.
	assert.Equal(t, []string{"", "storage-failed", "storage-failed"}, receipts)
	assert.Equal(t, seq+1, s.books.last.Seq)
	s.play("expect everywhere 1=v1; wait 1s; deliver A all; expect everywhere 1=v1 2=v1 3=v1")
	assert.Equal(t, seq+2, s.books.last.Seq, "the failed commits left no hole")
	assert.Zero(t, s.tab("B").counts["pulls"])
}

// W4: a request outlives a handover, keeps its order and takes effect once.
func TestRequestsOutliveAHandover(t *testing.T) {
	s := tell(t, `
		server set 1 v1; open A B; deliver A all
		hold B requests-replies; resync B; resync B; resync B
		lose B requests-replies; release B; kill A; expect B resync ok`)
	assert.EqualValues(t, 4, s.books.last.states["items"].Generation)
	assert.Positive(t, s.Premises["a request is repeated after a handover"])
}
