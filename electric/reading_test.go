package electric

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
)

// readingOneByOne returns a source that has read the first message of a response, and reads one in each piece.
func readingOneByOne(t *testing.T, response canned) *rig {
	r := resumed(t)
	r.run.Limits.ReadBytes = 1
	r.answer(response)
	require.True(t, r.run.Clock.HasIdleWork())
	return r
}

func (r *rig) idle(pieces int) {
	for range pieces {
		r.run.Clock.Idle()
		r.settle()
	}
}

func TestALongResponseIsReadInPieces(t *testing.T) {
	r := readingOneByOne(t, served("H/30_0", changes("+1@20_0! +2@30_0!"), upToDate))
	r.idle(1)
	assert.Empty(t, r.commits)
	assert.Empty(t, r.requests)

	r.idle(1)
	assert.Equal(t, []string{"direct +1 +2 @H/30_0"}, r.commits)
	r.asks("cursor=c&handle=H&live=true&offset=30_0")
	assert.False(t, r.run.Clock.HasIdleWork())
}

func TestNoPieceOfAGarbledResponseIsCommitted(t *testing.T) {
	r := readingOneByOne(t, served("H/30_0", changes("+1@20_0! +2@30_0!"), "{"))
	r.idle(2)
	assert.Empty(t, r.commits)
	assert.Equal(t, fault.BadResponse, r.status.Error.Code)
}

func TestReadingEndsWithItsRun(t *testing.T) {
	r := readingOneByOne(t, served("H/30_0", changes("+1@20_0! +2@30_0!"), upToDate))
	r.run.End(fault.New(fault.Closed, "closed"))
	assert.False(t, r.run.Clock.HasIdleWork())
}

func TestTheNextChunkIsAskedForWhileOneThatCameEarlyIsRead(t *testing.T) {
	r := resumed(t)
	r.run.Limits.ReadBytes = 1
	first, second := served("H/30_0", changes("+1@20_0! +2@30_0!")), served("H/50_0", changes("+3@40_0! +4@50_0!"))
	asked := r.request()
	asked.hear(canned{Partial: true, Status: first.Status, Header: first.Header})
	asked.hear(first)
	r.request().hear(second)
	r.idle(1)
	require.True(t, r.run.Clock.HasIdleWork())
	r.asks("handle=H&offset=50_0")
}

func TestEvenTheFirstSliceOfALoadIsSmall(t *testing.T) {
	r := start(t, wire.State{})
	r.run.Limits.Slice.Ops = 100
	r.answer(served("H/0_0", changes("+1 +2 +3 +4")), "stage replace +1 +2 +3 @H/-1 skip 3", "slice replace +4 @H/0_0")
}
