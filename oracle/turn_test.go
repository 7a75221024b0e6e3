package oracle

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
)

// T7, for the ways of stopping that the storm does not take.
func TestStoppingReleasesTheTurn(t *testing.T) {
	for name, c := range map[string]struct{ start, stop string }{
		"the source returns":      {"open A; deliver A all", "return A"},
		"a subset handler throws": {"with page on-demand; open A; deliver A all; query A first", "answer A throwing"},
		"the store is lost":       {"open A; deliver A all", "disk cleared"},
	} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, c.start+"; reserve A; query A q")
			require.Nil(t, s.tab("A").query("q").result)
			s.play(c.stop)
			assert.NotNil(t, s.tab("A").query("q").result)
		})
	}
}

// T9: a reservation is abandoned when it has been idle too long, and only then.
func TestIdleReservation(t *testing.T) {
	s := tell(t, "open A; deliver A all; server fill 8; reserve A; query A q; wait 20s; deliver A part; wait 29s")
	a := s.tab("A")
	require.Nil(t, a.query("q").result)
	s.play("wait 2s; expect A source turn-timeout; expect A is ready")
	assert.NotNil(t, a.query("q").result)
}

// Q1: a notice that waits keeps later ones of its collection behind it, and no others.
func TestOtherCollectionsPass(t *testing.T) {
	tell(t, `
		server set 1 v1; server set 1 v1 in notes; open A; deliver A all; deliver A all in notes
		query A items limit 1; query A notes in notes; reserve A
		server fill 8; deliver A aside; server set 1 v2; deliver A aside
		server set 1 v3 in notes; deliver A all in notes
		expect A shows items 1=v1; expect A shows notes 1=v3
		abandon A; expect A shows items 1=v2`)
}

// Q5: a peer's commit shows its rows, but only the source changes the status.
func TestOnlyTheSourceSetsTheStatus(t *testing.T) {
	s := tell(t, `
		with page eager sources-everywhere; server set 1 v1; open A B; query B q
		throw B; expect B is error
		deliver A all; expect B shows q 1=v1; expect B is error
		retry B; deliver B all; expect B is ready
		throw B; expect B is ready`)
	assert.EqualValues(t, "source-failed", s.tab("B").status["items"].Error.Code)
}

func TestManyRowsMakeOneStatus(t *testing.T) {
	s := tell(t, "open A B; deliver A all; server fill 10")
	words := s.tab("A").counts["words"]
	s.play("deliver A all")
	assert.Equal(t, words+1, s.tab("A").counts["words"])
}

func TestTabsThatShowOneListShareASubset(t *testing.T) {
	s := tell(t, "with page on-demand; server fill 40; open A B C; query A q limit 5; query B q limit 5; query C q limit 5; settle")
	assert.Equal(t, 1, s.tab("A").counts["subsets"])
	// The coverage is stored, so it needs no owner from now on.
	s.play("revoke A; revoke B; revoke C; query C more limit 20")
	assert.True(t, s.tab("C").query("more").result.Complete)
}

func TestALostLastNoticeIsFound(t *testing.T) {
	const lose = "server set 1 v1; open A B; deliver A all; query B q; hold B notices; server set 1 v2; deliver A all; lose B notices"
	tell(t, lose+"; wait 4s; expect B shows q 1=v2")
	tell(t, lose+"; hide B; wait 1m; expect B shows q 1=v1; wake B; wait 200ms; expect B shows q 1=v2")
}

func TestAStalledLeaderIsReported(t *testing.T) {
	s := tell(t, "open A B; deliver A all; stall A; resync B; wait 4s")
	require.Zero(t, s.Premises["a tab reports leader-stalled"])
	s.play("wait 3s; expect B resync waiting")
	assert.Equal(t, 1, s.Premises["a tab reports leader-stalled"])
	s.play("kill A; expect B resync ok")
}

func TestARowOfACoveredPageIsCompleteByItsKey(t *testing.T) {
	s := tell(t, "with page on-demand; server fill 40; open A B; deliver A all; hold A demands; query B early id 4; query A list limit 5; answer A")
	// The first was read before the page came, and finds out when the owner has answered.
	s.play("release A; query B late id 5; query B outside id 40")
	for name, complete := range map[string]bool{"early": true, "late": true, "outside": false} {
		assert.Equal(t, complete, s.tab("B").query(name).result.Complete, name)
	}
	assert.Equal(t, 2, s.tab("A").counts["subsets"])
}

func TestStatusShowsAReplacementUntilItIsPublished(t *testing.T) {
	s := tell(t, "with electric; server fill 30; open A B; deliver A all; deploy; hold A commits; deliver A all")
	status := s.tab("B").status["items"]
	assert.Equal(t, []any{wire.Ready, wire.Syncing, true}, []any{status.State, status.Connection, status.Replacing})
	s.play("release A")
	status = s.tab("B").status["items"]
	assert.Equal(t, []any{wire.Ready, wire.Live, false}, []any{status.State, status.Connection, status.Replacing})
}

// T6: a store that makes one large commit after another starves no reader.
func TestAReadOutlivesAReloadThatItIncludes(t *testing.T) {
	s := tell(t, `
		server fill 8; open A B; deliver A all
		hold B reads; query B q limit 1; server fill 8; deliver A all
		pass B reads first; expect B shows q 1=v2000`)
	assert.Equal(t, 1, s.tab("B").counts["reads"])
}

func TestASourceWhoseSlicesFitButWhoseLoadDoesNotBacksOff(t *testing.T) {
	s := tell(t, "server fill 30; open A")
	for range 4 {
		s.play("wait 30s; deliver A part; disk error; deliver A all; expect A commit storage-failed")
	}
	s.play("wait 3s")
	assert.Nil(t, s.tab("A").sources["items"])
}

func TestASourceThatIsNoLongerOnDemandLoadsEverything(t *testing.T) {
	s := tell(t, "with page on-demand; server fill 40; open A; query A q limit 1; settle; kill A")
	s.mode, s.onDemand = "", false
	s.play("open A; query A q")
	s.tab("A").sources["items"].send(&page.Ready{})
	s.play("settle")
	assert.Len(t, s.tab("A").query("q").shown, 40)
}

func TestLookUpsByKeyDoNotEvictAListsCoverage(t *testing.T) {
	s := tell(t, "with page on-demand; server fill 48; open A; query A list limit 1; settle")
	for id := 30; id < 30+storeLimits.Coverages+1; id++ {
		s.play(fmt.Sprintln("query A one id", id, "; settle; drop A one"))
	}
	s.play("query A again limit 1")
	assert.True(t, s.tab("A").query("again").result.Complete)
}
