package fault

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFrom(t *testing.T) {
	coded := New(Stale, "revision %d", 7)
	for name, c := range map[string]struct {
		err  error
		want Error
	}{
		"none":     {nil, Error{}},
		"coded":    {coded, Error{Stale, "revision 7"}},
		"wrapped":  {errors.Join(errors.New("rollback"), fmt.Errorf("commit: %w", coded)), Error{Stale, "revision 7"}},
		"our slip": {errors.New("boom"), Error{Internal, "boom"}},
	} {
		assert.Equal(t, c.want, From(c.err), name)
		assert.Equal(t, c.want.Code == Stale, Is(c.err, Stale), name)
	}
}

func TestOnlyTheZeroErrorIsNoError(t *testing.T) {
	assert.NoError(t, Error{}.Err())
	assert.EqualError(t, Error{Closed, "open it again"}.Err(), "closed: open it again")
}

func TestExcerptCutsBetweenCharacters(t *testing.T) {
	most := strings.Repeat("é", 200)
	for text, want := range map[string]string{"": "", most: most, most + "x": most + "…"} {
		assert.Equal(t, want, Excerpt(text))
	}
}
