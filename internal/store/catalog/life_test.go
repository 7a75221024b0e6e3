package catalog

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func TestEventsMoveALifeFromStateToState(t *testing.T) {
	synced := Life{allRows, loaded, noStage}
	for _, test := range []struct {
		name   string
		before Life
		events []Event
		after  Life
	}{
		{"rows alone do not end a load", Life{}, []Event{RowsCommitted}, Life{someRows, loading, noStage}},
		{"an eager load ends", Life{}, []Event{RowsCommitted, LoadEnded, Completed}, synced},
		{"all rows come before the load ends", Life{}, []Event{Completed}, Life{allRows, loading, noStage}},
		{"a load ends on demand", Life{}, []Event{LoadEnded}, Life{someRows, loadedOnDemand, noStage}},
		{"a subset comes during the load", Life{}, []Event{Covered}, Life{someRows, loadingOnDemand, noStage}},
		{"the load ends after a subset", Life{someRows, loadingOnDemand, noStage}, []Event{LoadEnded}, Life{someRows, loadedOnDemand, noStage}},
		{"all rows come after a subset", Life{someRows, loadingOnDemand, noStage}, []Event{Completed}, Life{allRows, loading, noStage}},
		{"a subset comes after the load", Life{someRows, loaded, noStage}, []Event{Covered}, Life{someRows, loadedOnDemand, noStage}},
		{"all rows come to one that was on demand", Life{someRows, loadedOnDemand, noStage}, []Event{Completed}, synced},
		{"more rows leave a whole one whole", synced, []Event{RowsCommitted}, synced},

		{"invalidation keeps the load", synced, []Event{Invalidated}, Life{obsoleteRows, loaded, noStage}},
		{"a reset begins the load again", synced, []Event{Reset}, Life{obsoleteRows, loading, noStage}},
		{"a reset forgets a cursor for subsets", Life{someRows, loadedOnDemand, noStage}, []Event{Reset}, Life{obsoleteRows, loading, noStage}},
		{"the end of a load replaces no rows", Life{obsoleteRows, loading, noStage}, []Event{LoadEnded}, Life{obsoleteRows, loadedOnDemand, noStage}},
		{"new rows replace obsolete ones, but are not all", synced, []Event{Invalidated, RowsCommitted}, Life{someRows, loaded, noStage}},
		{"a local collection is whole after a reset", synced, []Event{Reset, LoadEnded, Completed}, synced},

		{"a stage of ops begins", synced, []Event{AppendingBegun}, Life{allRows, loaded, appending}},
		{"a replacement begins in place of another stage", Life{stage: keyed}, []Event{HeapBegun}, Life{stage: heap}},
		{"a heap may repeat keys", Life{stage: heap}, []Event{RepeatsAllowed}, Life{stage: repeatingHeap}},
		{"a heap gets its key", Life{stage: heap}, []Event{KeyIndexed}, Life{stage: keyed}},
		{"a key ends the repeats for good", Life{stage: repeatingHeap}, []Event{KeyIndexed, RepeatsAllowed}, Life{stage: keyed}},
		{"a heap's events leave a stage of ops alone", Life{stage: appending}, []Event{RepeatsAllowed, KeyIndexed}, Life{stage: appending}},
		{"a heap's events begin no stage", Life{}, []Event{RepeatsAllowed, KeyIndexed}, Life{}},
		{"a stage outlasts commits and invalidation", Life{stage: heap}, []Event{RowsCommitted, Invalidated}, Life{obsoleteRows, loading, heap}},
		{"a stage ends", Life{allRows, loaded, repeatingHeap}, []Event{StageEnded}, synced},
	} {
		life := test.before
		life.Apply(test.events...)
		assert.Equal(t, test.after, life, test.name)
	}
}

func decodeRecord(t *testing.T, text string) *Collection {
	c, err := New(nil).Decode(table.Row{table.TextValue(outbox.Name), table.TextValue(text), table.TextValue(OutboxSpec)})
	require.NoError(t, err)
	return c
}

func TestEveryReachableLifeSurvivesItsRecord(t *testing.T) {
	reached := []Life{{}}
	for i := 0; i < len(reached); i++ {
		for event := Reset; event <= StageEnded; event++ {
			next := reached[i]
			next.Apply(event)
			if !slices.Contains(reached, next) {
				reached = append(reached, next)
			}
		}
	}
	require.Len(t, reached, 3*4*5, "each part reaches all of its states, whatever the others are")
	for _, life := range reached {
		text, err := json.Marshal(recordOf(&Collection{Life: life}))
		require.NoError(t, err)
		assert.Equal(t, life, decodeRecord(t, string(text)).Life, "%s", text)
	}
}

func TestARecordOfFormat1DecodesToItsLife(t *testing.T) {
	const format1 = `{"generation":1,"revision":2,"writer":"writer","seq":9,"epoch":0,"cursor":"log",%s,"syncedAt":0,%s,"swaps":0}`
	for _, test := range []struct {
		flags, stage string
		want         Life
	}{
		{`"obsolete":false,"loaded":false,"whole":false,"partial":false`, `"stage":0,"stageCursor":""`, Life{}},
		{`"obsolete":false,"loaded":true,"whole":true,"partial":false`, `"stage":0,"stageCursor":""`, Life{allRows, loaded, noStage}},
		{`"obsolete":false,"loaded":true,"whole":false,"partial":true`, `"stage":1,"stageCursor":"s"`, Life{someRows, loadedOnDemand, appending}},
		{`"obsolete":false,"loaded":true,"whole":true,"partial":false`, `"stage":2,"stageCursor":"s"`, Life{allRows, loaded, keyed}},
		{`"obsolete":true,"loaded":false,"whole":false,"partial":false`, `"stage":2,"stageCursor":"s","heap":true`, Life{obsoleteRows, loading, heap}},
		{`"obsolete":false,"loaded":false,"whole":false,"partial":true`, `"stage":2,"stageCursor":"s","heap":true,"heapMayRepeat":true`, Life{someRows, loadingOnDemand, repeatingHeap}},
		// A flag of the heap means nothing once the heap has ended.
		{`"obsolete":false,"loaded":false,"whole":false,"partial":false`, `"stage":2,"stageCursor":"s","heapMayRepeat":true`, Life{stage: keyed}},
	} {
		text := fmt.Sprintf(format1, test.flags, test.stage)
		assert.Equal(t, test.want, decodeRecord(t, text).Life, text)
	}
}

func TestEachFieldOfARecordKeepsTheNameThatFormat1GaveIt(t *testing.T) {
	const text = `{"generation":1,"revision":2,"writer":"w","seq":3,"epoch":5,"filled":4,"cursor":"c","obsolete":true,"loaded":true,"whole":false,
		"partial":true,"syncedAt":6,"stage":2,"stageCursor":"s","heap":true,"heapMayRepeat":true,"swaps":7,"version":8,"tally":{"pending":9,"accepted":10}}`
	want := &Collection{
		Declaration: outbox.Declaration, Spec: OutboxSpec, Life: Life{obsoleteRows, loadedOnDemand, repeatingHeap},
		Generation: 1, Revision: wire.Revision{Count: 2, Writer: "w"}, Seq: 3, Epoch: 5, RowsEpoch: 4, Cursor: "c", StageCursor: "s",
		SyncedAt: 6, Swaps: 7, AppVersion: 8, Counts: wire.OutboxCounts{Pending: 9, Accepted: 10},
	}
	assert.Equal(t, want, decodeRecord(t, text))
	written, err := json.Marshal(recordOf(want))
	require.NoError(t, err)
	assert.JSONEq(t, text, string(written))
}
