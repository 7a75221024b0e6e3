package oracle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The first grid crosses every route to a hydration in tab A with every moment at
// which A's source may reserve the turn, every way for that to end, and what may
// follow. B is a follower, and C hosts the store.

// A route is one way to a hydration. arm brings it to the brink, and admit over it.
type route struct {
	name string
	// watching is true if the query is open and loaded beforehand.
	onDemand, watching bool
	arm, admit         string
	// reader has the query q that wants the hydration. A baseline has none.
	reader string
	// What the hydration costs.
	reads, pulls, subsets int
	// local routes need no word from the store to be admitted.
	local bool
}

const (
	change1 = "server set 1 v7; deliver A aside; "
	change2 = "server set 2 v8; deliver A aside; "
	bulk    = "server fill 6; deliver A aside; "
	// The notice of a commit is lost, and the next shows the hole.
	lose = "hold A notices; hold A pulls-replies; "
	hole = "lose A notices; release A notices; " + change2
)

var routes = []route{
	{name: "first load", admit: "query A q limit 5", reader: "A", reads: 1, local: true},
	{name: "refill", watching: true, admit: "limit A q 30", reader: "A", reads: 1, local: true},
	{name: "subset", onDemand: true, arm: "hold A reads-replies; query A q limit 5", admit: "pass A reads-replies", reader: "A", reads: 1, subsets: 1, local: true},
	{name: "complete subset", onDemand: true, arm: "hold A reads-replies; query A q group 1", admit: "pass A reads-replies", reader: "A", reads: 1, subsets: 1, local: true},
	{name: "routed subset", onDemand: true, arm: "hold A demands; query B q limit 5", admit: "pass A demands", reader: "B", reads: 1, subsets: 1, local: true},
	{name: "baseline", admit: "baseline A", reads: 1, local: true},
	// A's own call shows it the new generation, so a new run can reserve before the notice comes.
	{name: "reset", watching: true, arm: "hold A notices; resync A", admit: "pass A notices", reader: "A", reads: 1},
	{name: "reload", watching: true, arm: "hold A notices; " + bulk, admit: "pass A notices", reader: "A", reads: 1},
	{name: "gap filled", watching: true, arm: lose + change1 + hole, admit: "pass A pulls-replies", reader: "A", pulls: 1},
	{name: "gap that reloads", watching: true, arm: lose + strings.Repeat(change1, 4) + hole, admit: "pass A pulls-replies", reader: "A", reads: 1, pulls: 1},
	{name: "gap that reloads partway", watching: true, arm: lose + change1 + bulk + hole, admit: "pass A pulls-replies", reader: "A", reads: 1, pulls: 1},
	{name: "targeted change", watching: true, arm: "hold A notices; " + change1, admit: "pass A notices", reader: "A"},
}

var (
	timings = []string{
		"before admission", "between admission and start", "during the read", "in the first publication",
		"after the read", "across start-up", "behind a held store write",
	}
	endings   = []string{"commit", "failed commit", "abandon", "close", "aborted demand", "own baseline"}
	followUps = []string{"none", "reset, old commit", "reset, reservation, old commit", "aborted demand, peer change"}
)

// whyNot says why a cell cannot exist, if it cannot.
func whyNot(r route, timing, ending string) string {
	switch {
	case r.name == "baseline" && ending == "aborted demand":
		return "a source cannot call a baseline back"
	case r.reads == 0 && timing == "during the read":
		return "the route reads nothing"
	case r.name == "reset" && timing == "across start-up":
		return "a reset ends a reservation made before it, and a notice from before start-up is fenced off"
	case r.name == "reset" && timing == "in the first publication":
		return "a reset publishes nothing until its rows are replaced"
	}
	return ""
}

func TestGrid(t *testing.T) {
	cells := 0
	for _, r := range routes {
		for _, timing := range timings {
			for _, ending := range endings {
				if whyNot(r, timing, ending) != "" {
					continue
				}
				for _, followUp := range followUps {
					cells++
					t.Run(fmt.Sprint(r.name, "/", timing, "/", ending, "/", followUp), func(t *testing.T) {
						t.Parallel()
						c := newCell(t, r)
						c.reserve(timing)
						c.end(ending)
						c.follow(followUp)
						c.play("settle")
					})
				}
			}
		}
	}
	require.Equal(t, 1892, cells)
}

type gridCell struct {
	story
	route
	a *tab
	// before holds A's counts from the moment that the route was armed.
	before map[string]int
	// waiting is true while the hydration should be at the gate. refused is true for a
	// baseline that was asked for under the reservation.
	waiting, refused, closed bool
}

func newCell(t *testing.T, r route) *gridCell {
	mode := map[bool]string{true: "on-demand", false: "eager"}[r.onDemand]
	s := tell(t, "with page one-owner "+mode+"; server fill 40; open C; revoke C; revoke C in notes; open A B; deliver A all")
	if r.watching {
		s.play("query A q limit 5")
	}
	return &gridCell{story: s, route: r, a: s.tab("A")}
}

func (c *gridCell) prepare() {
	pulls := c.a.counts["pulls"]
	c.play(c.arm)
	c.before = map[string]int{"pulls": pulls}
	for _, kind := range []string{"reads", "subsets", "results"} {
		c.before[kind] = c.a.counts[kind]
	}
}

func (c *gridCell) since(kind string) int { return c.a.counts[kind] - c.before[kind] }

// reserve admits the hydration and reserves the turn, in the timing's order.
func (c *gridCell) reserve(timing string) {
	gated := c.name != "targeted change"
	if timing != "across start-up" || c.local {
		c.prepare()
	}
	switch timing {
	case "before admission":
		c.play("reserve A; " + c.admit)
		c.refused = c.name == "baseline"
		c.waiting = gated && !c.refused
	case "between admission and start":
		c.play(c.admit + " + reserve A")
		c.waiting = gated
	case "during the read":
		c.play("hold A reads-replies; " + c.admit)
		require.Equal(c.t, 1, c.since("reads"), "the read is under way")
		c.play("reserve A")
		require.Zero(c.t, c.since("subsets"))
	case "in the first publication":
		reader := c.tab(cmp.Or(c.reader, "A"))
		published := false
		reader.onResult = func() { published = true; c.a.sources["items"].open().reserve() }
		c.play(c.admit + "; release A")
		if c.onDemand {
			// A subset's first publication may be the one that completes it.
			c.play("maybe answer A")
		}
		require.True(c.t, published)
	case "after the read":
		c.play(c.admit + "; release A; reserve A")
	case "across start-up":
		if c.local {
			c.play("leader gone; " + c.admit + " + reserve A; leader back")
		} else {
			c.play("leader gone; reserve A; leader back")
			c.prepare()
			c.play(c.admit)
		}
		require.Equal(c.t, 2, c.terms)
		c.waiting = gated
	case "behind a held store write":
		c.play("hold A commits; reserve A; deliver A 0; " + c.admit + "; reserve A")
		if gated {
			c.requireWaiting()
		}
		// The answer to the first reservation lets readers in before the second (T6).
		c.play("expect A commit waiting; release A commits; expect A commit ok")
	}
	c.play("release A")
	require.True(c.t, c.a.reserved("items"), "the turn is reserved")
	switch {
	case c.refused:
		c.play("expect A baseline turn-held")
		require.Zero(c.t, c.since("reads"))
	case c.waiting:
		c.requireWaiting()
	default:
		c.requireDone(timing == "in the first publication" || timing == "behind a held store write")
	}
}

// requireWaiting: nothing is read or asked for (T1), and readers keep their rows (T2, Q3).
func (c *gridCell) requireWaiting() {
	require.Zero(c.t, c.since("reads"), "T1")
	require.Zero(c.t, c.since("subsets"), "T1")
	if q := c.a.query("q"); q != nil && !c.onDemand {
		require.Zero(c.t, c.since("results"), "T2, Q3")
	}
	if c.name == "baseline" {
		c.play("expect A baseline waiting")
	}
}

// requireDone: the hydration has run, at its cost and no more (T3, T4, Q3). A commit
// of the cell's own may have brought on one more read.
func (c *gridCell) requireDone(committed bool) {
	if reads := c.since("reads"); !committed || reads != c.reads+1 {
		require.Equal(c.t, c.reads, reads, "reads")
	}
	require.Equal(c.t, c.pulls, c.since("pulls"), "Q3")
	require.Equal(c.t, c.subsets, c.since("subsets"), "subsets")
	switch {
	case c.name == "baseline":
		c.play("expect A baseline ok")
		require.Equal(c.t, 40, c.a.counts["baseline rows"])
	case !c.onDemand && !committed:
		c.requireShowsStore(c.a.query("q"))
	}
}

func (c *gridCell) requireShowsStore(q *pageQuery) {
	want, _ := q.answer(c.books.last.rows["items"])
	require.NotEmpty(c.t, want)
	require.Equal(c.t, want, q.shown)
}

// end ends the reservation, and requires what waited to run or to fail (T5, T9, T11, W1).
func (c *gridCell) end(ending string) {
	stored := c.books.last
	switch ending {
	case "own baseline":
		reads := c.a.counts["reads"]
		c.play("baseline A; expect A baseline turn-held")
		require.Equal(c.t, reads, c.a.counts["reads"], "T9")
		fallthrough
	case "commit":
		c.play("server set 3 v9; deliver A all; expect A commit ok")
		require.Equal(c.t, c.servers["items"].head(), c.versionAt("items", c.books.last.states["items"].Cursor))
	case "failed commit":
		c.play("server set 3 v9; disk error; deliver A all; expect A commit storage-failed; expect A is ready")
		require.True(c.t, stored.same(c.books.last), "D1")
	case "abandon":
		c.play("abandon A")
	case "aborted demand":
		reads, subsets := c.a.counts["reads"], c.a.counts["subsets"]
		c.play("drop " + c.reader + " q; abandon A")
		require.Equal(c.t, reads, c.a.counts["reads"], "T11")
		require.Equal(c.t, subsets, c.a.counts["subsets"], "T11")
		require.Empty(c.t, c.a.sources["items"].subsets, "T11")
		c.waiting = false
	case "close":
		reads := c.a.counts["reads"]
		c.play("close A; expect A source closed")
		require.Equal(c.t, reads, c.a.counts["reads"], "W1")
		c.closed = true
		if c.waiting && c.name == "baseline" {
			c.play("expect A baseline closed")
		}
		return
	}
	require.False(c.t, c.a.reserved("items"))
	if c.waiting {
		c.requireResumed(ending)
	}
	// Whatever the ending, the query completes and equals the store.
	c.play("wait 1s")
	if c.reader == "" || ending == "aborted demand" {
		return
	}
	c.act(c.catchUp)
	q := c.tab(c.reader).query("q")
	require.True(c.t, q.result.Complete)
	c.requireShowsStore(q)
	require.Equal(c.t, c.pulls, c.since("pulls"), "Q3")
}

func (c *gridCell) requireResumed(ending string) {
	switch {
	case ending == "failed commit" && c.name == "baseline":
		c.play("expect A baseline storage-failed")
	case ending == "failed commit" && c.onDemand:
		// The run is over, and the demand goes to the next.
		require.Zero(c.t, c.since("subsets"))
		c.play("wait 1s")
		require.Equal(c.t, 1, c.since("subsets"), "T5")
	default:
		c.requireDone(slices.Contains([]string{"commit", "own baseline"}, ending))
	}
}

func (c *gridCell) follow(followUp string) {
	if followUp == "none" {
		return
	}
	if c.closed {
		// All that follows is refused with the reason for the close (W1).
		c.play("resync A; expect A resync closed; query A late")
		require.EqualValues(c.t, "closed", c.a.query("late").result.Error.Code)
		return
	}
	if followUp == "aborted demand, peer change" {
		c.play("query A w group 0 limit 3; settle")
		reads := c.a.counts["reads"]
		c.play("reserve A; query A gone; drop A gone; grant B; server set 3 v11 rank 0; deliver B all")
		require.Equal(c.t, 11, c.a.query("w").shown[0].V, "T4")
		c.play("abandon A")
		require.Equal(c.t, reads, c.a.counts["reads"], "T11")
		return
	}
	c.play("server set 3 v12; reserve A; deliver A part")
	old := c.a.sources["items"].batch
	c.play("resync B; expect A source aborted")
	require.False(c.t, c.a.reserved("items"), "T8")
	between := followUp == "reset, reservation, old commit"
	if between {
		c.play("reserve A")
	}
	stored, reads := c.books.last, c.a.counts["reads"]
	old.reserve()
	old.deliver(all)
	c.play("query A after; expect A commit aborted")
	require.True(c.t, stored.same(c.books.last), "T8")
	require.Equal(c.t, !between, c.a.counts["reads"] > reads, "only the new reservation holds the turn")
}
