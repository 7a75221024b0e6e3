package coordinator

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/internal/wire"
)

func TestAVisibleTabPingsEveryThreeSeconds(t *testing.T) {
	h := following(t)
	before := h.pings
	for beat := range uint64(2) {
		h.tick(2)
		assert.Equal(t, before+beat, h.pings)
		h.tick(1)
		assert.Equal(t, before+beat+1, h.pings)
		h.link.Receive(&wire.Pong{Position: at("a", 0), ID: h.pings})
	}
	assert.Equal(t, 2, h.beats)
}

func TestAHiddenTabHasAPulseOnlyWhileItWaitsAndPingsAsItWakes(t *testing.T) {
	h := following(t)
	before := h.pings
	h.link.SetVisible(false)
	h.tick(1)
	_, hasTimer := h.clock.Next()
	assert.False(t, hasTimer)

	h.call("read", &wire.Read{})
	h.tick(3)
	assert.Equal(t, before+3, h.pings)
	assert.Zero(t, h.beats)

	h.link.SetVisible(true)
	assert.Equal(t, before+4, h.pings)
	assert.Equal(t, 1, h.beats)
}

func TestASilentLeaderIsReportedOnceAndSoIsItsReturn(t *testing.T) {
	h := following(t)
	h.call("read", &wire.Read{})
	h.tick(5)
	assert.Empty(t, h.takeLog())
	h.tick(1)
	assert.Equal(t, []string{"stall: leader-stalled"}, h.takeLog())
	h.tick(20)
	h.answer(1)
	assert.Equal(t, []string{"stall: ok", "read: ok"}, h.takeLog())
}

func TestATabThatWasAsleepBlamesNobody(t *testing.T) {
	h := following(t)
	h.call("read", &wire.Read{})
	h.tick(1)
	h.elapse(time.Hour)
	h.answer(1)
	assert.Equal(t, []string{"read: ok"}, h.takeLog())
}
