package store

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

var smallSieve = SieveLimits{Matches: 4, Block: Size{Rows: 5, Bytes: 1 << 10}, Blocks: 3}

// withoutIndex empties the index of notes, so that only a sieve can find them. Their count stays.
func (c *client) withoutIndex() {
	require.NoError(c.t, c.store.db.Exec(`
		create temp table counted as select * from "tabstep_search 0 notes._docsize";
		insert into "tabstep_search 0 notes." ("tabstep_search 0 notes.") values ('delete-all');
		insert into "tabstep_search 0 notes._docsize" select * from counted`))
}

func TestASieveFindsWhatTheIndexFinds(t *testing.T) {
	words := rapid.SampledFrom([]string{"ant", "Ánt", "anvil", "bee", "e-mail", "e", "mail", "😀"})
	titles := rapid.Map(rapid.SliceOfN(words, 0, 3), func(words []string) string { return strings.Join(words, " ") })
	ids := rapid.OneOf(rapid.Int64Range(-20, 20), rapid.Int64(), rapid.SampledFrom([]int64{math.MinInt64, math.MaxInt64}))
	rapid.Check(t, func(t *rapid.T) {
		tab := connect(t, memoryDisk(), DefaultLimits)
		spec := tableOf("notes", "id int8, value text, key text?")
		spec.Search = []string{"value", "key"}
		spec.Indexes = [][]string{{"value"}}
		tab.declare(spec)
		var rows []table.Row
		for _, id := range rapid.SliceOfN(ids, 0, 40).Draw(t, "ids") {
			key := rapid.OneOf(rapid.Just("NULL"), titles).Draw(t, "key")
			rows = append(rows, tab.rowOf(fmt.Sprint(id), key, titles.Draw(t, "value")))
		}
		tab.commit(wire.Changes{Ops: upserts(rows...)})

		typed := rapid.SampledFrom([]string{"a", "ant", "e-m", "an b", "m", "zebra"}).Draw(t, "typed")
		where := rapid.SampledFrom([]string{"", `"where": {"op": "like", "column": "value", "values": ["%a%"]},`}).Draw(t, "where")
		limit := rapid.IntRange(0, 17).Draw(t, "limit")
		ordered := fmt.Sprintf(`{%s "orderBy": [{"column": "value", "descending": true}], "limit": %d}`, where, limit)
		ranked := fmt.Sprintf(`{%s "limit": %d}`, where, limit)
		want, all := tab.foundWith(typed, ordered), tab.foundWith(typed, fmt.Sprintf(`{%s "limit": 99}`, where))

		tab.store.limits.Sieve = smallSieve
		require.Equal(t, want, tab.foundWith(typed, ordered))
		got := tab.foundWith(typed, ranked)
		require.Len(t, got, min(limit, len(all)))
		require.Subset(t, all, got)
	})
}

func TestACommonWordIsRankedWithinBlocksOfTheLatestRows(t *testing.T) {
	tab := withTitles(t, "ant ant ant", "bee", "ant and more", "ant", "ant and others", "ant ant", "ant and more", "zebra")
	tab.store.limits.Sieve = smallSieve
	tab.withoutIndex()
	assert.Equal(t, []string{"6", "4"}, tab.foundWith("ant", `{"limit": 2}`))
	assert.Equal(t, []string{"6", "4", "7", "5", "1", "3"}, tab.foundWith("ant", `{"limit": 9}`))
	assert.Equal(t, []string{"1", "3"}, tab.foundWith("ant", `{"limit": 2, "orderBy": [{"column": "id"}]}`))

	assert.Empty(t, tab.foundWith("zebra", `{"limit": 2}`), "a rare word uses the index")
	assert.Empty(t, tab.found("ant"), "so does a search with no limit")
}

func TestASieveThatFindsTooFewLeavesItToTheIndex(t *testing.T) {
	titles := slices.Concat(slices.Repeat([]string{"ant"}, 10), slices.Repeat([]string{"bee"}, 15), []string{"ant"})
	tab := withTitles(t, titles...)
	tab.store.limits.Sieve = smallSieve
	assert.Equal(t, []string{"26"}, tab.foundWith("ant", `{"limit": 1}`))
	assert.Equal(t, []string{"1", "2"}, tab.foundWith("ant", `{"limit": 2}`))
}

func TestSearchesThatASieveWouldServeBadlyUseTheIndex(t *testing.T) {
	for name, c := range map[string]struct {
		last    table.Row
		options string
	}{
		"a row larger than a block": {note(201, strings.Repeat("ant ", 300)), `{"limit": 1}`},
		"an id far from the others": {note(2_000_000_000, "ant"), `{"limit": 1}`},
		"an order with no index":    {note(201, "ant"), `{"limit": 1, "orderBy": [{"column": "title"}]}`},
		"a limit past the blocks":   {note(201, "ant"), `{"limit": 16}`},
	} {
		t.Run(name, func(t *testing.T) {
			tab := withTitles(t, slices.Repeat([]string{"ant"}, 200)...)
			tab.commit(wire.Changes{Ops: upserts(c.last)})
			tab.store.limits.Sieve = smallSieve
			tab.withoutIndex()
			assert.Empty(t, tab.foundWith("ant", c.options))
		})
	}
}

func TestASieveShowsUnsettledWritesAndWritesNothing(t *testing.T) {
	tab := withTitles(t, "ant", "ant", "ant", "ant", "ant")
	tab.store.limits.Sieve = smallSieve
	tab.must(&wire.Write{ID: "w", Edits: []wire.CollectionOps{{Target: wire.TargetOf(tab.d), Ops: upserts(note(6, "ant"))}}})
	const listTables = "select name from main.sqlite_schema"
	tables := tab.sql(0, listTables)
	assert.Equal(t, []string{`[6,"ant",1]`}, tab.must(tab.selecting("ant", `{"limit": 1}`)).Result.Rows)
	assert.Equal(t, tables, tab.sql(0, listTables))
}
