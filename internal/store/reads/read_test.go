package reads_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/reads"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/storetest"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func create(d *disk.Disk) (*store.Store, error) { return store.Open(store.Config{Disk: d}) }

// A fixture reads a collection of notes whose titles can be searched. Its clock stands still.
type fixture struct {
	*storetest.File
	t       *testing.T
	reader  reads.Reader
	windows []rows.Size
}

// newFixture gives the notes the ids a, b, c and so on.
func newFixture(t *testing.T, titles ...string) *fixture {
	spec := storetest.Notes("notes")
	spec.Search = []string{"title"}
	f := &fixture{File: storetest.Open(t, create, spec), t: t}
	for i, title := range titles {
		f.PutServerRows("notes", storetest.Upsert(string(rune('a'+i)), title))
	}
	runner, err := reads.NewRunner(f.DB)
	require.NoError(t, err)
	f.reader = reads.Reader{
		Runner:     runner,
		Collection: f.Collection("notes"),
		Limits:     reads.Limits{Piece: rows.Size{Rows: 2, Bytes: 1 << 20}, WindowBytes: 1 << 20, Sieve: reads.SieveLimits{Matches: 1000}},
		Now:        func() time.Duration { return 0 },
		OnWindow:   func(_ string, read rows.Size) { f.windows = append(f.windows, read) },
	}
	return f
}

func (f *fixture) read(text string, m wire.Read) wire.Answer {
	m.Queries = []string{text}
	answers, err := f.reader.Read(&m)
	require.NoError(f.t, err)
	require.Len(f.t, answers, 1)
	return answers[0]
}

func (f *fixture) ids(answer wire.Answer) (ids string) {
	for _, op := range storetest.Ops(f.t, answer.Rows) {
		ids += op.Row[0].Bytes
	}
	return ids
}

func (f *fixture) search(m wire.Select) []string {
	m.Columns = []string{"id"}
	result, err := f.reader.Select(&m, &reads.Budget{Now: f.reader.Now})
	require.NoError(f.t, err)
	return result.Rows
}

func where(op, column, value string) string {
	return fmt.Sprintf(`{"where":{"op":%q,"column":%q,"values":[%q]}}`, op, column, value)
}

func TestFiltersAndOrdersMeanWhatTheyDoInPostgres(t *testing.T) {
	f := newFixture(t, "pear", "Plum", "fig")
	require.NoError(t, f.DB.Exec("insert into notes values ('d', null)"))
	for text, want := range map[string]string{
		where("like", "title", "p%"):  "a",
		where("ilike", "title", "p%"): "ab",
		where("ne", "title", "fig"):   "ab",

		`{"where":{"op":"not","args":[{"op":"like","column":"title","values":["p%"]}]}}`: "bc",
		`{"where":{"op":"or"}}`:                                        "",
		`{"orderBy":[{"column":"title"}]}`:                             "bcad",
		`{"orderBy":[{"column":"title","descending":true}],"limit":3}`: "dac",
	} {
		assert.Equal(t, want, f.ids(f.read(text, wire.Read{})), text)
	}
}

func TestAWindowIsReadInPiecesEachAfterTheLastRowOfTheOneBefore(t *testing.T) {
	f := newFixture(t, "1", "2", "3", "4", "5", "6")
	piece := func(p wire.PieceRequest) wire.Answer {
		return f.read(`{"limit":5}`, wire.Read{Pieces: []wire.PieceRequest{p}})
	}
	after := func(id string) table.Batch { return storetest.Batch(storetest.Upsert(id, "")) }
	for _, test := range []struct {
		piece wire.PieceRequest
		ids   string
		more  bool
	}{
		{wire.PieceRequest{}, "ab", true},
		{wire.PieceRequest{After: after("b"), Rows: 2, Bytes: 14}, "cd", true},
		{wire.PieceRequest{After: after("d"), Rows: 4, Bytes: 28}, "e", false},
		{wire.PieceRequest{ToTheEnd: true}, "abcde", false},
	} {
		answer := piece(test.piece)
		assert.Equal(t, test.ids, f.ids(answer))
		assert.Equal(t, test.more, answer.More, test.ids)
	}
	assert.Equal(t, []rows.Size{{Rows: 2, Bytes: 14}, {Rows: 4, Bytes: 28}, {Rows: 5, Bytes: 35}, {Rows: 5, Bytes: 35}}, f.windows)

	f.reader.Limits.WindowBytes = 34
	refused := piece(wire.PieceRequest{After: after("d"), Rows: 4, Bytes: 28})
	assert.Equal(t, fault.TooLarge, refused.TooLarge.Code)
	assert.Empty(t, refused.Rows)
}

func TestWrittenRowsAreMarkedUnlessOnlyTheServersAreAskedFor(t *testing.T) {
	f := newFixture(t, "in", "in", "in", "out")
	f.AddWrite("notes", 1, storetest.Delete("a"), storetest.Update("b", "out"), storetest.Update("d", "in"), storetest.Upsert("e", "in"))
	in := where("eq", "title", "in")
	assert.Equal(t, []table.Op{storetest.Upsert("c", "in"), storetest.Pending("d", "in"), storetest.Pending("e", "in")},
		storetest.Ops(t, f.read(in, wire.Read{}).Rows))
	assert.Equal(t, []table.Op{storetest.Upsert("a", "in"), storetest.Upsert("b", "in"), storetest.Upsert("c", "in")},
		storetest.Ops(t, f.read(in, wire.Read{ServerRowsOnly: true}).Rows))
}

func TestAQueryForAKeyIsCoveredIfAnyCoverageHoldsTheServersRow(t *testing.T) {
	f := newFixture(t, "in", "out")
	in := where("eq", "title", "in")
	coverage, err := query.DecodeCoverage(f.reader.Collection.Declaration, in)
	require.NoError(t, err)
	require.NoError(t, f.reader.Collection.Coverage().Add(coverage, 10))
	whole := []string{query.Whole.Encode(f.reader.Collection.Declaration)}
	f.AddWrite("notes", 1, storetest.Delete("a"), storetest.Update("b", "in"))
	for text, want := range map[string][]string{
		in:                     whole,
		`{}`:                   nil,
		where("eq", "id", "a"): whole,
		where("eq", "id", "b"): nil,
	} {
		assert.Equal(t, want, f.read(text, wire.Read{}).Covered, text)
	}
}

func TestEachTypedWordIsAPrefixAndNothingIsSyntax(t *testing.T) {
	f := newFixture(t, "red apple", "red or green", "green apple")
	for typed, want := range map[string][]string{
		"app":          {`["a"]`, `["c"]`},
		"app re":       {`["a"]`},
		"red OR green": {`["b"]`},
		`"red (app`:    {`["a"]`},
		" ":            {`["a"]`, `["b"]`, `["c"]`},
	} {
		assert.Equal(t, want, f.search(wire.Select{Query: `{}`, Search: typed}), typed)
	}
	assert.Equal(t, []string{"[1]"}, f.search(wire.Select{Query: where("gt", "id", "a"), Search: "red", Count: true}))
}

func TestTheSieveKeepsAnOrderAndRanksTheLatestRowsFirst(t *testing.T) {
	f := newFixture(t, "red", "blue", "blue", "red", "blue", "red", "red", "red")
	ordered, ranked := wire.Select{Query: `{"limit":3}`, Search: "red"}, wire.Select{Query: `{"limit":3}`, Search: "red", Ranked: true}
	first := []string{`["a"]`, `["d"]`, `["f"]`}
	assert.Equal(t, first, f.search(ordered))
	assert.Equal(t, first, f.search(ranked))

	f.reader.Limits.Sieve = reads.SieveLimits{Matches: 4, Block: rows.Size{Rows: 2, Bytes: 1 << 20}, Blocks: 4}
	assert.Equal(t, first, f.search(ordered))
	assert.Equal(t, []string{`["h"]`, `["g"]`, `["f"]`}, f.search(ranked))
}

func TestABudgetStopsALongReadAndOnlyThatOne(t *testing.T) {
	f := newFixture(t)
	var now time.Duration
	budget := reads.Budget{Timeout: 3 * time.Second, Now: func() time.Duration {
		now += time.Second
		return now
	}}
	const count = "with recursive up(n) as (select 1 union all select n + 1 from up where n < 10000) select count(*) from up"
	var result wire.Result
	err := budget.Run(f.DB, &result, func(found *reads.ResultRows) error {
		require.NoError(t, found.Add([]byte("[1]")))
		_, err := f.DB.Int(count)
		return err
	})
	assert.Equal(t, fault.TooSlow, fault.From(err).Code)
	assert.Empty(t, result.Rows)
	assert.Equal(t, []string{"10000"}, f.Select(count))
}

func TestASearchOfACollectionThatNoLongerHasOneIsOutdated(t *testing.T) {
	f := newFixture(t)
	f.reader.Collection = storetest.Open(t, create, storetest.Notes("notes")).Collection("notes")
	search := &wire.Select{Query: `{}`, Search: "red"}
	_, err := f.reader.Select(search, &reads.Budget{Now: f.reader.Now})
	assert.Equal(t, fault.Outdated, fault.From(err).Code)
	_, err = f.reader.Explain(search)
	assert.Equal(t, fault.Outdated, fault.From(err).Code)
}
