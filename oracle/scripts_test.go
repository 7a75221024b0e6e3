package oracle

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// A story is a world that a test plays a few steps at a time.
type story struct {
	*World
	t *testing.T
}

func tell(t *testing.T, script string) story {
	t.Helper()
	s := story{NewWorld(), t}
	t.Cleanup(s.Close)
	s.play(script)
	return s
}

// play takes steps, which may be separated by semicolons as well as lines.
func (s story) play(script string) {
	s.t.Helper()
	require.NoError(s.t, s.Play(Parse(script)))
}

// act does what no step can, under the same judge.
func (s story) act(do func()) {
	s.t.Helper()
	require.NoError(s.t, attempt(false, do))
}

func TestKeptScripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			tell(t, string(text)).play("settle")
		})
	}
}

func TestAScriptThatIsWrongFails(t *testing.T) {
	for script, want := range map[string]string{
		"server set 1 v1; open A; query A q; deliver A all; expect everywhere 1=v2": "the store has [1=v1]",
		"open A B; deliver B all": "the step needs a running source",
	} {
		_, err := play(Parse(script))
		require.ErrorContains(t, err, want)
	}
}
