package electric

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
)

func TestALongPollTimeoutIsLearnt(t *testing.T) {
	const timeout = 2 * time.Minute
	nothing := served("H/10_0", upToDate)
	r := resumed(t)
	r.answer(nothing)
	for _, patience := range []time.Duration{silence, 2 * silence} {
		r.asks(asksToPoll + "10_0")
		r.stayAwake(patience)
		r.asks(asksToCatchUp + "10_0")
		assert.Equal(t, wire.Live, r.status.Connection)
		assert.Empty(t, r.status.Error)
		r.answer(nothing)
	}
	for range 2 {
		poll := r.request()
		r.stayAwake(timeout)
		require.Same(t, poll, r.request())
		r.answer(nothing)
	}
}

func TestADeadConnectionTeachesNoPatience(t *testing.T) {
	for name, recover := range map[string]func(*rig){
		"that missed a change": func(r *rig) {
			r.answer(served("H/20_0", changes("+1@20_0!"), upToDate), "direct +1 @H/20_0")
		},
		"on a network that is down": func(r *rig) {
			r.stayAwake(silence)
			require.Equal(r, wire.Offline, r.status.Connection)
			r.pause()
			r.answer(served("H/10_0", upToDate))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := resumed(t)
			r.answer(served("H/10_0", upToDate))
			r.stayAwake(silence)
			recover(r)
			require.True(t, r.request().Live)
			r.stayAwake(silence)
			assert.False(t, r.request().Live)
		})
	}
}

// idleFor has the log's polls time out as Electric's do.
func (r *rig) idleFor(delay time.Duration) {
	const timeout = 20 * time.Second
	for range delay / timeout {
		r.stayAwake(timeout)
		r.logRequest().hear(served("C/10_0", upToDate))
		r.settle()
	}
}

func TestASlowSubsetIsWaitedFor(t *testing.T) {
	r := following(t)
	outcome := r.fetchSubset(everything)
	r.idleFor(5 * time.Minute)
	r.subsetRequest().hear(subsetOf("+1"))
	require.True(t, outcome.ended)
	assert.NoError(t, outcome.err)
}

func TestASubsetThatIsGivenUpIsWaitedForLongerNextTime(t *testing.T) {
	r := following(t)
	first := r.fetchSubset(everything)
	r.idleFor(7 * time.Minute)
	assert.True(t, fault.Is(first.err, fault.Network))

	second := r.fetchSubset(everything)
	r.idleFor(11 * time.Minute)
	assert.False(t, second.ended)
}

func TestASubsetIsNotWaitedForOnceTheNetworkHasFailed(t *testing.T) {
	r := following(t)
	outcome := r.fetchSubset(everything)
	r.logRequest().hear(canned{Failure: "offline"})
	r.stayAwake(silence)
	assert.True(t, fault.Is(outcome.err, fault.Network))
}
