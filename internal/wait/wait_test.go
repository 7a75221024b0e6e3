package wait

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

type outcomes []error

func (o *outcomes) add(err error) { *o = append(*o, err) }

// W1
func TestAClosedSetFailsEveryWaiter(t *testing.T) {
	var s Set
	var got outcomes
	reason := errors.New("closed")
	s.New(got.add)
	s.Until(func() bool { return false }, func(err error) {
		got.add(err)
		s.New(got.add)
	})
	s.Close(reason)
	s.Close(errors.New("closed again"))

	assert.False(t, s.New(got.add).Waiting())
	s.Until(func() bool { return true }, got.add)
	assert.Equal(t, outcomes{reason, reason, reason, reason, reason}, got)
}

// W2
func TestNoWakeUpIsLost(t *testing.T) {
	var s Set
	var got outcomes
	holds := false
	// The earliest that a wake-up can come is straight after the check.
	s.Until(func() bool { return holds }, got.add)
	holds = true
	s.Wake()
	assert.Equal(t, outcomes{nil}, got)

	// One that came before the check is not needed.
	s.Until(func() bool { return holds }, got.add)
	assert.Equal(t, outcomes{nil, nil}, got)
}

func TestOneWakeUpReachesWhatItMakesTrue(t *testing.T) {
	var s Set
	stage := 0
	s.Until(func() bool { return stage == 2 }, func(error) { stage = 3 })
	s.Until(func() bool { return stage == 1 }, func(error) { stage = 2 })
	stage = 1
	s.Wake()
	assert.Equal(t, 3, stage)
}

func TestAWaiterEndsOnce(t *testing.T) {
	var s Set
	var got outcomes
	settled, cancelled := s.New(got.add), s.New(got.add)
	settled.Settle(nil)
	settled.Settle(errors.New("again"))
	cancelled.Cancel()
	s.Close(errors.New("closed"))
	assert.Equal(t, outcomes{nil}, got)
}

func TestTimersRunInOrder(t *testing.T) {
	c, order := NewClock(1), ""
	c.After(2*time.Second, func() { order += "b" })
	c.After(2*time.Second, func() { order += "c" })
	c.After(time.Second, func() { order += "a" })
	c.After(time.Second, func() { order += "stopped" }).Stop()
	c.After(time.Minute, func() { order += "late" })
	c.Advance(2 * time.Second)
	assert.Equal(t, "abc", order)
}

func TestSettingTheClockBackDelaysNoTimer(t *testing.T) {
	c := NewClock(1)
	c.Advance(time.Hour)
	c.After(time.Second, func() {})
	c.Advance(time.Minute)
	left, _ := c.Next()
	assert.Equal(t, time.Second, left)
}

func TestBackoffDoublesUpToItsCeiling(t *testing.T) {
	c := NewClock(1)
	for failures, ceiling := range map[int]time.Duration{1: time.Second, 3: 4 * time.Second, 1000: 30 * time.Second} {
		assert.InDelta(t, ceiling*3/4, c.Backoff(failures, time.Second, 30*time.Second), float64(ceiling/4))
	}
}
