package electric

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/wire"
)

// crowdedOut returns a source that is one of so many that find no connection free.
func crowdedOut(t *testing.T, shapes int) *rig {
	r := resumed(t)
	r.polling = shapes
	r.answer(served("H/10_0", upToDate))
	r.answer(canned{NoConnection: true})
	return r
}

// pollIdly lets so many polls find nothing, and returns the longest pause before one.
func (r *rig) pollIdly(polls int) (longest time.Duration) {
	for range polls {
		longest = max(longest, r.pause())
		r.answer(served("H/10_0", upToDate))
		r.answer(canned{NoConnection: true})
	}
	return longest
}

func TestAShapeWithNoConnectionOfItsOwnAsksNowAndThen(t *testing.T) {
	r := crowdedOut(t, 1)
	assert.LessOrEqual(t, r.pollIdly(10), 2*time.Second)
	r.pause()
	r.asks(asksToCatchUp + "10_0")
	r.answer(served("H/20_0", changes("+1@20_0!"), upToDate), "direct +1 @H/20_0")
	r.asks(asksToPoll + "20_0")
	assert.Equal(t, wire.Live, r.status.Connection)
	assert.False(t, r.source.Polling())
}

func TestManyIdleShapesPollLessOftenUntilOneChanges(t *testing.T) {
	r := crowdedOut(t, 100)
	assert.LessOrEqual(t, r.pollIdly(1), 2*time.Second)
	assert.LessOrEqual(t, r.pollIdly(10), 50*time.Second)
	assert.GreaterOrEqual(t, r.pause(), 25*time.Second)

	r.answer(served("H/20_0", changes("+1@20_0!"), upToDate), "direct +1 @H/20_0")
	r.answer(canned{NoConnection: true})
	assert.LessOrEqual(t, r.pause(), 2*time.Second)
}

func TestAWatchedShapeIsPolledWithinFiveSeconds(t *testing.T) {
	r := crowdedOut(t, 100)
	r.pollIdly(10)
	r.pass(2 * time.Second)
	require.True(t, r.source.PollsSlowly())
	r.source.Hurry()
	assert.False(t, r.source.PollsSlowly())
	assert.Less(t, r.pause(), 3*time.Second)
	r.asks(asksToCatchUp + "10_0")
}

func TestAShapeThatPollsCanBeProbed(t *testing.T) {
	assert.True(t, crowdedOut(t, 100).source.CanProbe())
}
