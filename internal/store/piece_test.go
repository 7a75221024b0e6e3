package store

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func notesWith(count int, title string) (ops table.Batch) {
	for id := range count {
		ops = append(ops, upserts(note(id, title))...)
	}
	return ops
}

func withNotes(t *testing.T, limits Limits, count int, title string) *client {
	c := connect(t, memoryDisk(), limits)
	c.declare(notes())
	c.commit(wire.Changes{Ops: notesWith(count, title)})
	return c
}

// readAll reads a window to its end, and returns how many rows each piece had.
func (c *client) readAll(text string) (sizes []int) {
	window := query.NewWindow(c.d, c.query(text))
	for window.NeedsRead() {
		piece := c.readPiece(window.BeginRead())
		sizes = append(sizes, len(piece.Rows))
		window.EndRead(piece)
	}
	return sizes
}

func TestAPieceIsBoundedByRowsAndByBytes(t *testing.T) {
	limits := limitsWith(func(l *Limits) { l.Piece = Size{Rows: 4, Bytes: 1000} })
	assert.Equal(t, []int{4, 4, 2}, withNotes(t, limits, 10, "short").readAll("{}"))
	assert.Equal(t, []int{2, 2, 1}, withNotes(t, limits, 5, strings.Repeat("x", 600)).readAll("{}"))
}

func TestAWindowThatIsTooLargeIsRefused(t *testing.T) {
	limits := limitsWith(func(l *Limits) { l.Piece, l.WindowBytes = Size{Rows: 40, Bytes: 1000}, 20_000 })
	firstAnswers := func(c *client, queries ...string) []wire.Answer {
		return c.must(&wire.Read{Target: wire.TargetOf(c.d), Queries: queries, Pieces: make([]wire.PieceRequest, len(queries))}).Answers
	}

	t.Run("of large rows, before they are read and without the other queries", func(t *testing.T) {
		answers := firstAnswers(withNotes(t, limits, 40, strings.Repeat("x", 600)), "{}", `{"limit":20}`)
		assert.Equal(t, fault.TooLarge, answers[0].TooLarge.Code)
		assert.Empty(t, answers[0].Rows)
		require.NoError(t, answers[1].TooLarge.Err())
		assert.True(t, answers[1].More)
	})

	t.Run("of small rows, at the piece that passes the limit", func(t *testing.T) {
		c := withNotes(t, limits, 40, "short")
		read := &wire.Read{Target: wire.TargetOf(c.d), Queries: []string{"{}"}, Pieces: []wire.PieceRequest{{Bytes: 19_900}}}
		require.NoError(t, firstAnswers(c, "{}")[0].TooLarge.Err())
		assert.Equal(t, fault.TooLarge, c.must(read).Answers[0].TooLarge.Code)
	})
}

func TestANoticeListsAsMuchAsAReloadWouldRead(t *testing.T) {
	c := withNotes(t, DefaultLimits, 1000, "old")
	effectOf := func(ops table.Batch) wire.Effect {
		c.commit(wire.Changes{Ops: ops})
		return c.notices[len(c.notices)-1].Effect
	}
	large := strings.Repeat("x", 1<<20)

	assert.Equal(t, wire.Reloaded, effectOf(notesWith(300, "first")))
	c.readAll("{}")
	assert.Equal(t, wire.Changed, effectOf(notesWith(300, "second")))
	assert.Equal(t, wire.Reloaded, effectOf(notesWith(1001, "third")))

	assert.Equal(t, wire.Reloaded, effectOf(notesWith(1, large)))
	c.readAll("{}")
	assert.Equal(t, wire.Changed, effectOf(notesWith(1, large+"y")))
}
