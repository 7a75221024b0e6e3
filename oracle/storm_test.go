package oracle

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/wire"
)

// The third grid is the refetch storm: after a deploy, every source refetches at once,
// and tab A's stops for good with its transaction open (T7), or with its commit unanswered (T12).

// A way is one way for a source to stop.
type way struct {
	name string
	// The steps for each kind of source, and what the page is told.
	page, electric, code string
}

var ways = []way{
	{"an error that is not retried", "garble A", "deliver A refused", "invalid-value"},
	{"giving up", "wait 31s", "deliver A expired", "turn-timeout"},
	{"an abort", "resync B", "resync B", "aborted"},
	{"an invalid resume", "", "deliver A past-end", "stale"},
	{"a lost role", "revoke A", "revoke A", "aborted"},
	{"a throw", "throw A", "deliver A unfit", "source-failed"},
	{"close", "close A", "close A", "closed"},
}

type storm struct {
	kind, mode, owners, first, pace, open, recovery string
	tabs                                            []string
	way                                             way
}

// cross returns every choice of one value from each axis.
func cross(axes ...[]string) [][]string {
	cells := [][]string{nil}
	for _, axis := range axes {
		var longer [][]string
		for _, cell := range cells {
			for _, value := range axis {
				longer = append(longer, append(slices.Clone(cell), value))
			}
		}
		cells = longer
	}
	return cells
}

func TestStormGrid(t *testing.T) {
	cells := 0
	for _, c := range cross(
		[]string{"page", "electric"}, []string{"eager", "on-demand"}, []string{"one-owner", "sources-everywhere"},
		[]string{"oldest", "newest"}, []string{"together", "staggered"}, []string{"refetch", "batch", "commit"},
		[]string{"restart", "reload"}, []string{"A B", "A B C"},
	) {
		// A custom source's commit keeps the turn until it is answered, which TestGrid covers.
		if c[0] == "page" && c[5] == "commit" {
			continue
		}
		for _, way := range ways {
			cells++
			t.Run(strings.Join(append(c, way.name), "/"), func(t *testing.T) {
				t.Parallel()
				storm{c[0], c[1], c[2], c[3], c[4], c[5], c[6], strings.Fields(c[7]), way}.run(t)
			})
		}
	}
	require.Equal(t, 2240, cells)
}

func (c storm) run(t *testing.T) {
	s := tell(t, fmt.Sprintln("with", c.kind, c.mode, c.owners, "; server fill 40; open A; query A q limit 25; settle"))
	for _, name := range c.tabs[1:] {
		s.play(fmt.Sprintln("open", name, "; query", name, "q limit 25; settle"))
	}
	// If another source has committed since, this makes A's start again from there.
	s.play("maybe deliver A all; wait 1s; maybe deliver A all")
	a, before := s.tab("A"), s.books.last
	shown := slices.Clone(a.query("q").shown)
	require.Len(t, shown, 25)

	if c.open == "commit" {
		c.stopInTurn(s, a)
	} else {
		c.openTransaction(s)
		require.Equal(t, before.rows, s.books.last.rows, "nothing of an open transaction is stored")
		c.stop(s, a)
	}
	if c.way.name != "an invalid resume" {
		require.Equal(t, shown, a.query("q").shown, "T2")
	}
	if c.open != "refetch" {
		s.play("server delete 4 to 6; deploy")
	}

	if c.recovery == "reload" || c.way.name == "close" {
		s.play("reload A")
	} else {
		s.play("retry A; wait 1s")
	}
	c.refetchEverywhere(s)
	s.play("settle")
	for _, tab := range s.tabs {
		require.Zero(t, tab.counts["relapses"], "T2: %s showed an incomplete list", tab.name)
		require.False(t, slices.ContainsFunc(tab.query("q").shown, func(r row) bool { return r.ID >= 4 && r.ID <= 6 }), "deleted rows are gone")
		require.Len(t, tab.query("q").shown, 25)
	}
}

// openTransaction leaves A's source in the middle of a refetch, or of an ordinary batch.
func (c storm) openTransaction(s story) {
	s.play("server fill 40")
	if c.open == "refetch" {
		s.play("server delete 4 to 6; deploy")
	}
	switch {
	case c.kind == "page":
		s.play("reserve A; deliver A part")
		require.True(s.t, s.tab("A").reserved("items"))
	case c.open == "refetch" && c.mode == "on-demand":
		// The 409 has come, and the new log has yet to begin.
		s.play("deliver A 1")
		require.NotNil(s.t, find(s.tab("A").fetches, func(f *fetch) bool { return f.params.Get("offset") == "now" }))
	case c.open == "refetch":
		s.play("deliver A 1; deliver A 1; deliver A 1")
	default:
		s.play("deliver A part")
	}
	require.Equal(s.t, c.kind == "page", s.tab("A").runtime.Reserved("items"), "T12: Electric's source waits for the network without the turn")
	// On demand, a refetch brings no rows to stage.
	staged := c.mode == "eager" || c.open == "batch"
	require.Equal(s.t, staged, s.books.last.states["items"].Stage != 0, "part of the transaction is on disk")
}

// stop stops A's source, and requires that to end its transaction.
func (c storm) stop(s story, a *tab) {
	if c.kind == "electric" {
		stored := s.books.last.rows
		s.play(c.way.electric)
		require.Equal(s.t, stored, s.books.last.rows, "T7: nothing of the transaction is published")
		if strings.HasPrefix(c.way.electric, "deliver") && c.way.name != "an invalid resume" {
			require.Equal(s.t, wire.Stopped, a.status["items"].Connection)
			s.play("expect A is ready")
		}
		return
	}
	s.play("query A probe")
	require.Nil(s.t, a.query("probe").result, "a reader waits for the turn")
	old := a.sources["items"].batch
	if c.way.name == "an invalid resume" {
		// Another writer gets ahead, so that any commit of this run is refused.
		s.play("grant B; deliver B all; wait 1s; deliver B all; expect B commit ok")
		old.source.begin().commit("", nil)
		s.act(s.run)
		s.play("expect A commit stale")
	} else {
		s.play(c.way.page)
	}
	s.play("expect A source " + c.way.code)
	require.Equal(s.t, c.way.name != "close", a.query("probe").result != nil, "T7: the reader is let in")

	stored := s.books.last
	old.reserve()
	old.deliver(all)
	s.play("drop A probe; query A probe")
	require.NotEqual(s.t, "ok", a.receipts["commit"], "T7: the transaction is over")
	require.True(s.t, stored.same(s.books.last))
	require.NotNil(s.t, a.query("probe").result, "T8: it cannot reserve again")
	s.play("drop A probe")
}

// stopInTurn stops Electric's source in A while it has the turn, for a commit whose answer is late.
func (c storm) stopInTurn(s story, a *tab) {
	s.play("hold A commits-replies; server set 40 v1; deliver A 1")
	require.True(s.t, a.runtime.Reserved("items"), "T12: the commit has the turn")
	reads := a.counts["reads"]
	s.play("query A probe limit 3")
	require.Equal(s.t, reads, a.counts["reads"], "T1: a reader waits for the turn")

	s.play(c.way.electric)
	if c.way.name == "an invalid resume" {
		// The source does not stop, but refetches. Its commit stands, and so the answer is what counts.
		s.play("pass A commits-replies")
	}
	require.False(s.t, a.runtime.Reserved("items"), "T12: the turn is given up")
	if c.way.name != "close" {
		require.NotNil(s.t, a.query("probe").result, "T7: the reader is let in")
	}
	s.play("release A; maybe drop A probe")
}

// refetchEverywhere lets each tab that has a source refetch, in the cell's order.
func (c storm) refetchEverywhere(s story) {
	order := slices.Clone(c.tabs)
	if c.first == "newest" {
		slices.Reverse(order)
	}
	rounds := []string{"all"}
	if c.pace == "together" {
		rounds = []string{"part", "part", "all"}
	}
	for _, round := range rounds {
		for _, name := range order {
			s.play(fmt.Sprintln("maybe deliver", name, round))
		}
	}
}
