package reads

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRerunQueriesShareAThirdOfTheTime(t *testing.T) {
	const took = 100 * time.Millisecond
	for _, count := range []int{1, 10} {
		var b Budget
		var now, busy time.Duration
		due := make([]time.Duration, count)
		for now < time.Minute {
			next := slices.Index(due, slices.Min(due))
			now = max(now, due[next])
			due[next] = now + took + b.charge(now, took)
			now, busy = now+took, busy+took
		}
		assert.InDelta(t, 1.0/3, float64(busy)/float64(now), 0.03, "%d queries", count)
		assert.LessOrEqual(t, b.charge(now, time.Millisecond), 60*time.Millisecond, "a quick query waits for the slow ones")
	}
}
