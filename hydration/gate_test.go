package hydration

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

type recorder struct {
	Gate
	started string
}

func (r *recorder) admit(name string) *Place {
	return r.Admit(func(Pass) { r.started += name })
}

func openGate() *recorder { return &recorder{Gate: Gate{hasStore: true}} }

// T1
func TestTheCheckIsMadeAtTheStart(t *testing.T) {
	g := openGate()
	g.admit("a")
	first := g.Reserve()
	assert.False(t, g.Advance())
	first.Leave()
	assert.Equal(t, "a", g.started)
}

// T1
func TestEveryHolderMustLeave(t *testing.T) {
	g := openGate()
	first, second := g.Reserve(), g.Reserve()
	g.admit("a")
	first.Leave()
	assert.Empty(t, g.started)
	second.Leave()
	assert.Equal(t, "a", g.started)
}

// T6
func TestOverlappingReservationsStarveNoReader(t *testing.T) {
	g := openGate()
	first := g.Reserve()
	g.admit("a")
	second := g.Reserve()
	g.admit("b")
	first.Leave()
	assert.Equal(t, "a", g.started)
	second.Leave()
	assert.Equal(t, "ab", g.started)
}

// T11
func TestAHydrationThatLeavesNeverStarts(t *testing.T) {
	g := openGate()
	turn := g.Reserve()
	g.admit("a").Leave()
	g.admit("b")
	turn.Leave()
	assert.Equal(t, "b", g.started)
}

func TestNothingStartsWithoutAStore(t *testing.T) {
	g := &recorder{}
	g.admit("a")
	assert.False(t, g.Advance())
	g.SetHasStore(true)
	assert.True(t, g.Advance())
}

// T6
func TestCommitsThatComeLaterDoNotKeepAJointOut(t *testing.T) {
	a, b := openGate(), openGate()
	first, second := a.ReserveForCommit(), b.ReserveForCommit()
	started := false
	AdmitAll([]*Gate{&a.Gate, &b.Gate}, func(Pass) { started = true })
	first.Leave()
	a.ReserveForCommit()
	assert.False(t, started)
	second.Leave()
	assert.True(t, started)
}
