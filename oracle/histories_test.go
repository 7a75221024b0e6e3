package oracle

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// premises are the situations in which the laws are at risk. A campaign that never
// reached one would prove nothing about it.
var premises = []string{
	"a commit fails as aborted", "a commit fails as stale", "a commit fails as storage-failed", "a commit fails as storage-full",
	"a commit outlives the crash that it was in", "a crash undoes a commit", "the power fails",
	"a request is repeated after a handover", "a notice comes from a former term",
	"a message is lost", "a message is repeated", "a reply overtakes a notice",
	"a gap is filled", "a gap is too old to fill",
	"a notice waits for the turn", "a released turn starts a hydration", "a source reports turn-timeout",
	"Electric's source stops while it has the turn", "a shape finds no connection",
	"a stage is adopted", "a staged batch is published", "a staged replacement is published",
	"a subset is ahead of the log", "a subset is behind the server", "a txid is awaited", "a subset is asked for", "a demand is routed",
	"a resting leader steps down", "a resting tab leads for a call", "a tab wakes in a role that was seized",
	"a response is read in pieces", "a stage is applied in pieces", "a window is read in pieces", "a commit comes between a window's pieces",
	"a query outlives its runtime", "a file goes back",
	"a tab reports leader-stalled", "a tab reports store-lost",
	"a source reports source-failed", "a source reports invalid-value", "a source reports bad-response", "a source reports unauthorized",
}

// writingPremises are those of the quarter of histories that have writes and views.
var writingPremises = []string{
	"a write is refused as duplicate-key", "a write is refused as missing-row", "a write is refused as invalid-value", "a write fails on the disk",
	"an upload is repeated", "an uploader ends after the server has decided",
	"a write is rejected", "a write fails with an insert before it", "a rejection is dismissed",
	"a pending write is discarded", "an accepted write is discarded",
	"an echo confirms a write", "an echo comes before the reply", "a refetch confirms a write", "a probe confirms a write",
	"a probed row is ahead of the log", "a write is confirmed without subsets", "a custom source vouches for a write",
	"a tab is told: confirmed", "a tab is told: confirmed write-rejected", "a tab is told: confirmed write-discarded", "a tab is told: confirmed store-lost",
	"a write passes a commit", "a request that has waited goes first",
	"a write is made again after a crash", "a write keeps failing", "a commit of several collections is shown",
	"a held result follows a write", "a view changes", "a view is held through a refetch", "SQL waits for the turn",
}

// version2Premises are those of the histories whose writes are of version 2.
var version2Premises = []string{
	"a row has a bump that is not confirmed", "a bump is sent while its row is not stored",
	"a write is coalesced", "a write comes too late to be coalesced", "an action has no ops", "a batch has several writes",
	"a write is refused as write-rejected", "the server finds other values than a write expects",
	"a later write gets a real key", "a local row gets a real key", "a write fails with the temporary key that it has",
	"a commit waits for keys", "a late reply lets a row show twice", "an upload names no keys",
}

func TestGeneratedHistories(t *testing.T) {
	report := Campaign(1, 2000)
	if report.Failure != nil {
		t.Fatal(report.Failure)
	}
	require.Equal(t, 2000, report.Histories)
	for _, premise := range premises {
		assert.GreaterOrEqual(t, report.Premises[premise], 20, premise)
	}
	for _, premise := range slices.Concat(writingPremises, version2Premises) {
		assert.GreaterOrEqual(t, report.Premises[premise], 5, premise)
	}
}

// relatedPremises are those of the seeds with nested queries and atomic groups.
var relatedPremises = []string{
	"a nested result changes", "a nested result is complete on demand", "a nested read goes ahead of a later reservation",
	"an early watermark splits a transaction",
	"a CDN repeats an up-to-date", "a nudge is behind", "a group's buffer spills into a stage", "a write is confirmed across a group",
}

func TestHistoriesWithRelatedRows(t *testing.T) {
	report := Campaign(2001, 999)
	if report.Failure != nil {
		t.Fatal(report.Failure)
	}
	for _, premise := range relatedPremises {
		assert.GreaterOrEqual(t, report.Premises[premise], 5, premise)
	}
}

// partialPremises are those of the seeds with partitions and evictions.
var partialPremises = []string{
	"two partitions have one row", "a hidden copy is shown", "a moved row waits for its new partition",
	"rows are evicted on request", "rows are evicted by age", "an eviction by age passes a live query", "an eviction passes an unsent write",
	"a shape is forbidden", "a refused partition confirms a write",
}

func TestHistoriesWithPartitions(t *testing.T) {
	report := Campaign(3000, 600)
	if report.Failure != nil {
		t.Fatal(report.Failure)
	}
	for _, premise := range partialPremises {
		assert.GreaterOrEqual(t, report.Premises[premise], 5, premise)
	}
}

func TestASeedGivesOneTrace(t *testing.T) {
	traces := map[uint64]bool{}
	for i := range uint64(40) {
		// These are of every kind.
		seed := i * 101
		first, err := Digest(Generate(seed))
		require.NoError(t, err)
		// The second time, from the text that a failure would print.
		second, err := Digest(Parse(Generate(seed).String()))
		require.NoError(t, err)
		require.Equal(t, first, second, "seed %d", seed)
		traces[first] = true
	}
	assert.Len(t, traces, 40)
}

func TestAFailureShrinks(t *testing.T) {
	needed := Parse("server set 60 v1; open X; deliver X all; expect everywhere")
	f := &Failure{Seed: 7, Script: Parse(`
		with page eager sources-everywhere; server set 60 v1; open Y; wait 1s; deploy
		open X; query X q; query Y q; deliver X all; reload Y; resync X in notes; expect everywhere`)}
	for i := range f.Script[1:] {
		f.Script[i+1] = "maybe " + f.Script[i+1]
		if i < len(needed) {
			needed[i] = "maybe " + needed[i]
		}
	}
	_, f.Err = play(f.Script)
	require.True(t, errors.As(f.Err, new(Violation)))
	f.shrink()
	assert.Equal(t, needed, f.Script[1:])
	assert.Contains(t, f.Error(), "make replay SEED=7")
}
