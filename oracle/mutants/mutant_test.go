package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Killing the mutants takes minutes, but one that has gone out of date shows at once.
func TestEveryMutantApplies(t *testing.T) {
	mutants, err := load(".")
	require.NoError(t, err)
	require.NotEmpty(t, mutants)
	for _, m := range mutants {
		text, err := os.ReadFile(filepath.Join("../..", m.file))
		require.NoError(t, err)
		mutated, err := m.apply(string(text))
		assert.NoError(t, err, m.name)
		assert.NotEqual(t, string(text), mutated, m.name)
	}
}
