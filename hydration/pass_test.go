package hydration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// T1
func TestAPassThatIsKeptPanics(t *testing.T) {
	for name, admit := range map[string]func(*Gate, func(Pass)){
		"at one gate":      func(g *Gate, start func(Pass)) { g.Admit(start) },
		"at several gates": func(g *Gate, start func(Pass)) { AdmitAll([]*Gate{g, {hasStore: true}}, start) },
	} {
		g := &Gate{hasStore: true}
		var kept Pass
		admit(g, func(p Pass) {
			assert.NotPanics(t, p.Check, name)
			kept = p
		})
		require.True(t, g.Advance(), name)
		assert.Panics(t, kept.Check, name)
	}
}

// T1
func TestAKeptPassIsNoGoodDuringALaterHydration(t *testing.T) {
	g := &Gate{hasStore: true}
	var passes []Pass
	g.Admit(func(p Pass) { passes = append(passes, p) })
	g.Admit(func(p Pass) {
		passes = append(passes, p)
		assert.Panics(t, passes[0].Check)
		assert.NotPanics(t, p.Check)
	})
	g.Advance()
	assert.Len(t, passes, 2)
}
