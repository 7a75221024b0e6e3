package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/page"
)

const root = "../.."

func TestTheGeneratedFileIsCurrent(t *testing.T) {
	committed, err := os.ReadFile(root + "/" + outputPath)
	require.NoError(t, err)
	assert.Equal(t, generate(root), string(committed), "run `make generate`")
}

// A message that its list lacks could be neither decoded nor generated.
func TestEveryMessageIsListed(t *testing.T) {
	paths, err := filepath.Glob(root + "/internal/page/*.go")
	require.NoError(t, err)
	var text strings.Builder
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		text.Write(content)
	}
	assert.Len(t, page.Commands, strings.Count(text.String(), ") commandType() string"))
	assert.Len(t, page.Events, strings.Count(text.String(), ") eventType() string"))
}
