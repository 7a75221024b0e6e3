package owner_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/tabtest"
)

// unconfirmed is write number 7, which was accepted when the clock stood at zero.
var unconfirmed = wire.UnconfirmedWrites{First: 7, Through: 7, Last: 7}

// A probingSource leaves the end of each probe to the test.
type probingSource struct {
	plainSource
	probed []wire.UnconfirmedWrites
	// endProbe is nil unless a probe is under way.
	endProbe func(error)
}

func (*probingSource) CanProbe() bool { return true }

func (s *probingSource) Probe(listed wire.UnconfirmedWrites, _ wire.Revision, done func(error)) {
	s.probed = append(s.probed, listed)
	s.endProbe = func(err error) {
		s.endProbe = nil
		done(err)
	}
}

// nextSecond lets a second go by. If the store is asked, it says that the write is still unconfirmed.
func (h *harness) nextSecond() {
	h.t.Helper()
	h.Elapse(time.Second)
	if len(h.Requests()) == 0 {
		return
	}
	request := tabtest.Take[*wire.FindUnconfirmed](h.Tab)
	listed := unconfirmed
	if request.Body.Through < unconfirmed.Through {
		listed = wire.UnconfirmedWrites{Last: unconfirmed.Last}
	}
	request.Answer(wire.Reply{Unconfirmed: listed, States: []wire.State{{}}})
}

func TestTheStoreIsAskedOnlyWhileAWriteIsAcceptedAndTheSourceIsLive(t *testing.T) {
	s := &plainSource{}
	h := running(t, s, false)
	h.Elapse(time.Minute)
	h.Outbox.Counts.Accepted = 1
	s.run.Report(wire.Syncing, nil)
	h.Elapse(time.Minute)
	s.run.Report(wire.Live, nil)
	h.Elapse(999 * time.Millisecond)
	assert.Empty(t, h.Requests())
	h.Elapse(time.Millisecond)
	assert.Equal(t, []wire.Body{&wire.FindUnconfirmed{Target: h.Todos.Target}}, h.Requests())
}

// D7
func TestAWriteIsLeftToItsEchoAndThenHasOneProbeAtATime(t *testing.T) {
	s := &probingSource{}
	h := running(t, s, false)
	h.Outbox.Counts.Accepted = 1
	h.nextSecond()
	assert.Empty(t, s.probed)
	h.nextSecond()
	assert.Equal(t, []wire.UnconfirmedWrites{unconfirmed}, s.probed)
	h.Elapse(time.Minute)
	assert.Empty(t, h.Requests())
}

// D7
func TestASourceThatCannotProbeIsRestartedOnceTheLogMustHaveTheWrite(t *testing.T) {
	s := &plainSource{}
	h := running(t, s, false)
	h.Outbox.Counts.Accepted = 1
	for range 29 {
		h.nextSecond()
	}
	require.NoError(t, s.run.EndReason())
	h.nextSecond()
	h.answerStart("")
	assert.Equal(t, uint64(7), s.run.ConfirmThrough)

	// Each run is to confirm the write, until the store has taken that from one.
	s.run.MarkReady()
	tabtest.Take[*wire.Commit](h.Tab).Fail(stale)
	h.answerStart("")
	assert.Equal(t, uint64(7), s.run.ConfirmThrough)
	s.run.MarkReady()
	tabtest.Take[*wire.Commit](h.Tab).Answer(wire.Reply{})
	h.owner.Restart(stale)
	h.answerStart("")
	assert.Zero(t, s.run.ConfirmThrough)
}

// D7
func TestProbesGiveWayToARestartUnlessOnlyTheyCanBringTheRows(t *testing.T) {
	const enough = 15
	for name, c := range map[string]struct {
		onDemand bool
		failure  fault.Code
		probes   int
		restarts bool
	}{
		"they confirm nothing":            {probes: 10, restarts: true},
		"the network fails":               {failure: fault.Network, probes: 10, restarts: true},
		"the server refuses":              {failure: fault.Unauthorized, probes: 1, restarts: true},
		"a proxy answers with the log":    {failure: fault.BadResponse, probes: 1, restarts: true},
		"on demand, they confirm nothing": {onDemand: true, probes: enough},
		"on demand, a response is bad":    {onDemand: true, failure: fault.BadResponse, probes: enough},
		"on demand, the server refuses":   {onDemand: true, failure: fault.Unauthorized, probes: 1, restarts: true},
	} {
		s := &probingSource{}
		h := running(t, s, c.onDemand)
		h.Outbox.Counts.Accepted = 1
		for h.Clock.Now() < 10*time.Minute && s.run.EndReason() == nil && len(s.probed) < enough {
			h.nextSecond()
			if s.endProbe != nil {
				s.endProbe(fault.Error{Code: c.failure}.Err())
			}
		}
		assert.Len(t, s.probed, c.probes, name)
		assert.Equal(t, c.restarts, s.run.EndReason() != nil, name)
	}
}

func TestASourceThatHasReturnedIsRestartedWithoutWaitingForTheLog(t *testing.T) {
	s := &plainSource{}
	h := running(t, s, false)
	s.run.Finish()
	tabtest.Take[*wire.Commit](h.Tab).Answer(wire.Reply{})
	h.Outbox.Counts.Accepted = 1
	h.nextSecond()
	h.nextSecond()
	h.answerStart("")
	assert.Equal(t, uint64(7), s.run.ConfirmThrough)
}
