package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/store/writes"
	"github.com/tabstep/tabstep/internal/wire"
)

func TestABatchHasABoundedNumberOfWrites(t *testing.T) {
	b := withOneTask(t)
	assert.Empty(t, b.beginBatch())
	for i := range writes.MaxBatchWrites + 1 {
		b.write(fmt.Sprint(i), vote(1))
	}
	outcomes := &wire.RecordOutcomes{}
	for _, id := range b.beginBatch() {
		outcomes.List = append(outcomes.List, wire.RecordOutcome{ID: id, Txid: "1" + id})
	}
	require.Len(t, outcomes.List, 250)
	b.sync("1249", votesAre(260))
	assert.Equal(t, "261", b.votes())
	b.must(outcomes)
	assert.Equal(t, "261", b.votes())
	assert.Equal(t, []string{"250 pending"}, b.fates())
}

func TestABatchHasABoundedNumberOfBytesAndALargerWriteGoesAlone(t *testing.T) {
	b := withOneTask(t)
	for i, kibibytes := range []int{250, 250, 20, 600, 1} {
		m := b.request(fmt.Sprint(i), retitle)
		// Each of these letters takes two bytes.
		m.Meta = `"` + strings.Repeat("é", kibibytes<<9) + `"`
		b.must(m)
	}
	for _, want := range [][]string{{"0", "1"}, {"2"}, {"3"}, {"4"}} {
		require.Equal(t, want, b.beginBatch())
		for _, id := range want {
			b.reject(id)
		}
	}
}

func TestABatchEndsAfterATemporaryKey(t *testing.T) {
	b := withLists(t)
	b.write("before", `links insert {"list":1,"item":1}`)
	b.write("list", newList(-1))
	b.write("after", `links insert {"list":2,"item":2}`)
	assert.Equal(t, []string{"before", "list"}, b.beginBatch())
}

func TestABatchEndsBeforeAWriteToARowThatItInserts(t *testing.T) {
	b := newBoard(t, tasks())
	b.write("insert", votesAre(1), retitle)
	b.write("other", `tasks delete {"id":2}`)
	b.write("update", retitle)
	b.write("last", `tasks delete {"id":3}`)
	assert.Equal(t, []string{"insert", "other"}, b.beginBatch())
}

func TestABatchThatIsSentAgainLeavesLaterWritesOpenToCoalescing(t *testing.T) {
	b := withOneTask(t)
	b.write("first", vote(1))
	b.write("second", vote(1))
	require.Equal(t, []string{"first", "second"}, b.beginBatch())
	b.write("later", vote(1))
	assert.Equal(t, []string{"first", "second"}, b.beginBatch())
	b.beginOne()
	assert.Equal(t, "later", b.coalesce("latest", vote(1)))
}

// withSentList has an insert with a temporary key, whose upload has just begun.
func withSentList(t *testing.T) *board {
	b := withLists(t)
	b.write("list", newList(-1))
	b.beginOne()
	return b
}

// offer hands the store a source's commit, and returns how long the store would rest before it.
func (b *board) offer(txid string, edits ...string) time.Duration {
	require.Empty(b.t, b.post(b.next(committing(b.changes(txid, edits...)))))
	require.True(b.t, b.store.Busy())
	return b.store.Rest()
}

// R2
func TestAnEchoWaitsForTheKeysOfItsInsert(t *testing.T) {
	b := withSentList(t)
	b.now += time.Second
	assert.Equal(t, 2*time.Second, b.offer("7", newList(31)))
	assert.Len(t, b.store.Queued(), 1)
	b.accept("list", "7", realKey("lists", -1, 31))
	assert.Equal(t, `[31,null,1]`, b.rowsIn("lists"))
	assert.Zero(t, b.store.Rest())
	b.step()
	assert.Equal(t, `[31,null]`, b.rowsIn("lists"))
	assert.False(t, b.store.Busy())
}

func TestAnEchoWaitsForThreeSecondsAtMost(t *testing.T) {
	b := withSentList(t)
	assert.Equal(t, 3*time.Second, b.offer("7", newList(31)))
	b.now += 2 * time.Second
	b.failUpload("list")
	b.beginOne()
	assert.Equal(t, time.Second, b.store.Rest(), "another upload made the same commit wait longer")
	b.now += time.Second
	b.step()
	assert.Equal(t, `[-1,null,1] [31,null]`, b.rowsIn("lists"))
	b.accept("list", "7", realKey("lists", -1, 31))
	assert.Equal(t, `[31,null]`, b.rowsIn("lists"))
}

func TestTheWaitForKeysEndsWhenNoneAreLikelyToCome(t *testing.T) {
	for name, end := range map[string]func(*board){
		"rejected":  func(b *board) { b.reject("list") },
		"discarded": func(b *board) { b.must(&wire.RecordOutcome{ID: "list", Outcome: wire.Discarded}) },
		"failed twice": func(b *board) {
			b.failUpload("list")
			require.NotZero(b.t, b.store.Rest())
			b.failUpload("list")
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := withSentList(t)
			require.NotZero(t, b.offer("", newList(5)))
			end(b)
			assert.Zero(t, b.store.Rest())
			assert.Empty(t, b.store.Held())
		})
	}
}

func TestOnlyWhatMayBringTheEchoWaitsAndWhatItsTabSendsAfterThat(t *testing.T) {
	b := withLists(t)
	b.write("list", newList(-1))
	assert.Zero(t, b.offer("", newList(5)), "the insert has not been sent")
	b.step()
	b.beginOne()
	assert.Zero(t, b.offer("", `items insert {"id":1,"list":5}`), "another collection")
	b.step()
	b.use("lists")
	assert.Zero(t, b.offer("6"), "no rows")
	b.step()

	b.offer("7", newList(31))
	b.offer("", `items insert {"id":2,"list":5}`)
	assert.Len(t, b.store.Held(), 2)
}

func TestANewLeaderWaitsForTheKeysOfTheOldestWrite(t *testing.T) {
	b := withSentList(t)
	b.now += time.Minute
	b.handOver()
	assert.Equal(t, MaxKeyWait, b.offer("7", newList(31)))
}

func TestANewLeaderWaitsForTheKeysOfABatchsLastWrite(t *testing.T) {
	b := withLists(t)
	b.write("before", `links insert {"list":1,"item":1}`)
	b.write("list", newList(-1))
	require.Len(t, b.beginBatch(), 2)
	b.handOver()
	assert.Equal(t, MaxKeyWait, b.offer("7", newList(31)))
}
