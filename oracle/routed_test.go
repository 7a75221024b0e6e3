package oracle

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// The second grid follows a follower's demand through the owner one message at a time.
// At each, the owner's source commits and reserves again, while the owner's answer or
// the notices are kept from the follower.
func TestRoutedGrid(t *testing.T) {
	cells := 0
	// A few rows reach the follower in a notice; more make it reload.
	for _, size := range []int{3, 30} {
		for _, held := range [][]string{{"served"}, {"notices"}, {"served", "notices"}, {"notices", "served"}} {
			for _, ending := range []string{"deliver A all", "abandon A"} {
				for at := range routedSteps(t, size) + 1 {
					cells++
					t.Run(fmt.Sprint(size, " rows/", held, "/", ending, "/step ", at), func(t *testing.T) {
						t.Parallel()
						routedCell(t, size, held, ending, at)
					})
				}
			}
		}
	}
	require.Equal(t, 368, cells)
}

func beginRouted(t *testing.T, size int) story {
	return tell(t, fmt.Sprint("with page on-demand one-owner; server fill ", size, "; open A B; deliver A all; pause; query B q limit 5"))
}

// advance takes the next step of the routed load, and reports whether there was one.
func advance(s story) (moved bool) {
	if len(s.tab("A").sources["items"].subsets) > 0 {
		s.play("answer A")
		return true
	}
	s.act(func() { moved = s.deliverNext() })
	return moved
}

func routedSteps(t *testing.T, size int) (steps int) {
	for s := beginRouted(t, size); advance(s); {
		steps++
	}
	return steps
}

func routedCell(t *testing.T, size int, held []string, ending string, at int) {
	s := beginRouted(t, size)
	owner, follower := s.tab("A"), s.tab("B")
	for _, kind := range held {
		s.play("hold B " + kind)
	}
	for range at {
		advance(s)
	}
	s.play("reserve A; server set 2 v7; deliver A all; reserve A; resume; maybe answer A; expect A commit ok")
	require.True(t, owner.reserved("items"), "the source has reserved again")
	s.play("server set 1 v8; " + ending + "; maybe answer A")
	require.Equal(t, 1, owner.counts["subsets"])

	q := follower.query("q")
	for i, kind := range held {
		require.NotEmpty(t, s.peek(hold{"B", kind}), "%s are being held", kind)
		blind := kind == "notices" || i < len(held)-1
		complete := q.result != nil && q.result.Complete
		require.Equal(t, blind, !complete, "T10: the load settles when its rows are visible, and only then")
		require.Equal(t, 1, follower.counts["demands"], "T10: a follower that has its answer waits for the rows")
		if kind == "notices" {
			require.Equal(t, 1, follower.counts["reads"], "T10: after the first read, the rows are awaited by notice")
		}
		s.play("release B " + kind)
	}
	want, _ := q.answer(s.books.last.rows["items"])
	require.True(t, q.result.Complete)
	require.Equal(t, want, q.shown)
	require.Equal(t, 7, q.shown[1].V)
	s.play("settle")
	require.Equal(t, 1, owner.counts["subsets"])
	require.Equal(t, 1, follower.counts["demands"])
	require.Zero(t, follower.counts["pulls"])
}

// peek returns the letters that match, and leaves them in the mail.
func (s story) peek(h hold) []letter {
	letters := s.takeAll(h)
	s.net.letters = append(s.net.letters, letters...)
	return letters
}
