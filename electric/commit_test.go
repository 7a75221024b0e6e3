package electric

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/wire"
)

func TestASnapshotIsPublishedOnlyOnAnUncachedUpToDate(t *testing.T) {
	r := start(t, wire.State{})
	r.asks("offset=-1")
	r.answer(served("H/0_0", changes("+1 +2 +3 +4")), "stage replace +1 +2 +3 @H/-1 skip 3", "slice replace +4 @H/0_0")
	r.asks("handle=H&offset=0_0")
	r.answer(served("H/20_0", changes("+5"), snapshotEnd, changes("-1@20_0!"), upToDate), "slice replace +5 -1 @H/20_0")

	r.asks("cache-buster=*&handle=H&offset=20_0")
	r.answer(served("H/30_0", changes("~2@30_0!")), "slice replace ~2 @H/30_0")
	// The request that no cache saw brought no up-to-date, so this one counts for nothing.
	r.asks("handle=H&offset=30_0")
	r.answer(served("H/30_0", upToDate))
	assert.Equal(t, wire.Status{State: wire.Loading, Connection: wire.Syncing, Received: 7, Position: "30_0"}, r.status)

	r.asks("cache-buster=*&handle=H&offset=30_0")
	r.slow = true
	r.answer(served("H/40_0", changes("+6@40_0!"), upToDate), "publish replace +6 @H/40_0")
	r.asks("cursor=c&handle=H&live=true&offset=40_0")
	assert.Equal(t, []any{wire.Loading, wire.Syncing}, []any{r.status.State, r.status.Connection}, "it is not on disk yet")
	r.slow = false
	r.settle()
	assert.Equal(t, wire.Status{State: wire.Ready, Connection: wire.Live, Received: 8, Position: "40_0"}, r.status)
}

func TestWhereASourceStarts(t *testing.T) {
	published, staged := cursorAt("10_0"), cursorAt("15_0")
	for name, c := range map[string]struct {
		stored       wire.State
		asks, commit string
	}{
		"a cursor":          {wire.State{Cursor: published}, "handle=H&offset=10_0", "direct +1 @H/20_0"},
		"an appending one":  {wire.State{Cursor: published, Stage: wire.Appending, StageCursor: staged}, "handle=H&offset=15_0", "publish +1 @H/20_0"},
		"a replacing stage": {wire.State{Cursor: published, Stage: wire.Replacing, StageCursor: staged}, "handle=H&offset=15_0", "slice replace +1 @H/20_0"},
		"a stage cut short": {wire.State{Cursor: published, Stage: wire.Appending}, "handle=H&offset=10_0", "direct +1 @H/20_0"},
		"another's cursor":  {wire.State{Cursor: `"page 2"`}, "offset=-1", "stage replace +1 @H/20_0"},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, c.stored)
			r.asks(c.asks)
			r.answer(served("H/20_0", changes("+1@20_0!"), upToDate), c.commit)
		})
	}
}

func TestAStageThatEndedInAResponseSkipsWhatItHas(t *testing.T) {
	r := start(t, wire.State{Stage: wire.Replacing, StageCursor: position{Handle: "H", Offset: "0_0", Skip: 3}.cursor()})
	// A server may cut its chunks elsewhere the second time.
	r.answer(served("H/0_1", changes("+1 +2")), "slice replace @H/0_1 skip 1")
	r.answer(served("H/0_2", changes("+3 +4")), "slice replace +4 @H/0_2")
}

// Q4
func TestACatchUpCommitsOnlyWhereTransactionsEnd(t *testing.T) {
	type step struct {
		response canned
		commits  []string
	}
	then := func(response canned, commits ...string) step { return step{response, commits} }
	for name, steps := range map[string][]step{
		"small ones share a commit": {
			then(served("H/50_0", changes("+1@20_0! ~2@30_0 -3@30_2! +4@40_0! +5@50_0!")), "direct +1 ~2 -3 @H/30_2", "direct +4 +5 @H/50_0"),
		},
		"one spans responses": {
			then(served("H/30_0", changes("+1@20_0! +2@30_0")), "direct +1 @H/20_0"),
			then(served("H/30_2", changes("+3@30_2!")), "direct +2 +3 @H/30_2"),
		},
		"a large one is staged": {
			then(served("H/20_6", changes("+1@20_0 +2@20_2 +3@20_4 +4@20_6")), "stage +1 +2 +3 @H/10_0 skip 3", "slice +4 @H/20_6"),
			then(served("H/30_0", changes("+5@20_8! +6@30_0!")), "publish +5 @H/20_8", "direct +6 @H/30_0"),
		},
		"a new lsn stands for a missing last": {
			then(served("H/30_0", changes("+1@20_0 +2@20_2 +3@30_0")), "direct +1 +2 @H/20_2"),
			then(served("H/30_0", upToDate), "direct +3 @H/30_0"),
		},
		"a change after an up-to-date undoes it": {
			then(served("H/30_0", changes("+1@20_0!"), upToDate, changes("+2@30_0")), "direct +1 @H/20_0"),
		},
		"an lsn that is no offset ends nothing": {
			then(served("H/30_0", changes("+1@0/1A_0! +2@30_0"))),
		},
		"only a cursor that moved is saved": {
			then(served("H/10_0", upToDate)),
			then(served("H/20_0", upToDate), "direct @H/20_0"),
		},
		"a failure in the middle loses nothing": {
			then(served("H/20_0", changes("+1@20_0"))),
			then(canned{Failure: "reset"}),
			then(served("H/20_2", changes("+2@20_2!"), upToDate), "direct +1 +2 @H/20_2"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := resumed(t)
			for _, step := range steps {
				if len(r.requests) == 0 {
					r.pause()
				}
				r.answer(step.response, step.commits...)
			}
		})
	}
}

func TestFetchingWaitsForTheStore(t *testing.T) {
	r := resumed(t)
	r.slow = true
	r.answer(served("H/20_0", strings.Replace(changes("+1@20_0!"), "a ", strings.Repeat("a", maxBacklog), 1)), "direct +1 @H/20_0")
	require.Empty(t, r.requests)
	r.slow = false
	r.settle()
	r.asks("handle=H&offset=20_0")
}

// T7
func TestASourceThatEndsLeavesNothingRunning(t *testing.T) {
	for name, before := range map[string]func(*rig){
		"asking for headers": func(*rig) {},
		"fetching":           func(r *rig) { r.giveHeaders(nil, nil) },
		"pausing":            func(r *rig) { r.giveHeaders(nil, assert.AnError) },
	} {
		t.Run(name, func(t *testing.T) {
			r := resumed(t, withHeaders)
			before(r)
			r.run.End(assert.AnError)
			r.requireStopped()
		})
	}
}

func TestABurstWaitsForTheStoreAndSharesACommit(t *testing.T) {
	r := resumed(t)
	r.answer(served("H/20_0", changes("+1@20_0!"), upToDate), "direct +1 @H/20_0")
	r.slow = true
	r.answer(served("H/30_0", changes("+2@30_0!"), upToDate), "direct +2 @H/30_0")
	r.answer(served("H/40_0", changes("+3@40_0!"), upToDate), "direct +3 @H/40_0")
	assert.Empty(t, r.requests)
	r.slow = false
	r.settle()
	r.answer(served("H/60_0", changes("+4@50_0! +5@60_0!"), upToDate), "direct +4 +5 @H/60_0")
}
