package querytest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

// Premises counts how often a property met each situation that it is meant to cover.
type Premises map[string]int

// Note counts a premise if it was met. One that is noted and never met fails the test.
func (p Premises) Note(name string, met bool) {
	p[name] += 0
	if met {
		p[name]++
	}
}

// Check runs a property for so many rounds of rapid's, and then requires its premises.
func Check(t *testing.T, rounds int, property func(*rapid.T, Premises)) {
	premises := Premises{}
	for i := 0; i < rounds && !t.Failed(); i++ {
		rapid.Check(t, func(t *rapid.T) { property(t, premises) })
	}
	t.Log(premises)
	for name, count := range premises {
		assert.Positive(t, count, "the generator never reached: %s", name)
	}
}
