package reads

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// FTS5 reads all matches of a search before it gives one, which takes seconds for a common word.
// But such a word is soon found by looking at rows. So they are taken a block at a time, and put
// in a sieve: a small temporary index, which tells the matches just as the collection's would.
//
// A search that has an order gets the same answer either way. A ranked one is ranked within each
// block, and the rows with the highest rowids come first.

// SieveLimits says which searches go through a sieve, and how far.
type SieveLimits struct {
	// Matches is how many a search must be likely to have.
	Matches int
	// Block is how much is sifted at once. After Blocks of them, the search uses the index after all.
	Block  rows.Size
	Blocks int
}

// mostRows is how many rows a search may sift.
func (l SieveLimits) mostRows() int { return l.Blocks * l.Block.Rows }

const (
	// A search is common if it matches one in commonShare of about sampleRows rows.
	sampleRows  = 64
	commonShare = 10
)

// errSifted stops the walk through the rows.
var errSifted = errors.New("the sifting is over")

// A block names some rows, and measures their searched text.
type block struct {
	rowIDs []int64
	bytes  int
}

// add takes a row that has the columns of [sieve.blockColumns].
func (b *block) add(row table.Row) {
	b.rowIDs = append(b.rowIDs, row[0].Int)
	b.bytes += int(row[1].Int)
}

func (b *block) size() rows.Size { return rows.Size{Rows: len(b.rowIDs), Bytes: b.bytes} }

// A sieve finds the first matches of one search.
type sieve struct {
	runner *Runner
	table  rows.Table
	limits SieveLimits
	words  string
	ranked bool
}

// answer returns a statement for the search's rows, or nil if it must use the index.
func (s sieve) answer(q query.Query) (*Statement, error) {
	d := s.table.Declaration
	needsSort := !s.ranked && !isIndexed(d, q.Order[0].Column)
	if q.Limit == query.NoLimit || needsSort {
		return nil, nil
	}
	common, err := s.isCommon(q.Limit)
	if err != nil || !common {
		return nil, err
	}
	found, enough, err := s.firstMatches(q)
	if err != nil || !enough {
		return nil, err
	}
	statement := &Statement{declaration: d, Args: []table.Value{jsonList(found)}}
	const inOrder = "select stored.* from json_each(?) found cross join %s stored where stored.%s = found.value order by found.key"
	statement.writef(inOrder, s.table.Quoted(), d.RowID())
	return statement, nil
}

// isIndexed is false if an order by the column is sure to need a sort, which is quicker for the matches alone.
func isIndexed(d *table.Declaration, column int) bool {
	hasColumn := func(index []int) bool { return slices.Contains(index, column) }
	return hasColumn(d.Key) || slices.ContainsFunc(d.Indexes, hasColumn)
}

// isCommon reports whether the search has very many matches, and the sieve is likely to find as many as are wanted.
func (s sieve) isCommon(wanted int) (bool, error) {
	// The index has the shortest record of each row, so it is the quickest to count.
	rowCount, err := s.table.DB.Int("select count(*) from " + sqlite.Quote(s.table.Search().Name()+"_docsize"))
	if err != nil || rowCount < int64(s.limits.Matches) {
		return false, err
	}
	sample, err := s.sample()
	// A few rowids that are far from the others leave too small a sample.
	sampled := len(sample.rowIDs)
	isTooSmall := sampled < min(sampleRows/4, s.limits.Matches)
	if err != nil || isTooSmall || sample.bytes > s.limits.Block.Bytes {
		return false, err
	}
	matches, err := s.sift(sample)
	if err != nil {
		return false, err
	}
	likelyIn := func(count int) int { return count * len(matches) / sampled }
	hasMany := likelyIn(commonShare) >= 1 && likelyIn(int(rowCount)) >= s.limits.Matches
	return hasMany && likelyIn(s.limits.mostRows()) >= wanted, nil
}

// sample returns rows from all over a table that is not empty. They are at multiples of a power of
// two, so that a commit seldom changes the sample, and with that the order of a search.
func (s sieve) sample() (sample block, err error) {
	db, name, rowID := s.table.DB, s.table.Quoted(), s.table.Declaration.RowID()
	ends, err := db.Rows(fmt.Sprintf("select (select min(%[1]s) from %[2]s), (select max(%[1]s) from %[2]s)", rowID, name))
	if err != nil {
		return sample, err
	}
	first, last := ends[0][0].Int, ends[0][1].Int
	shift := bits.Len64(uint64(last-first) / sampleRows)
	seek := fmt.Sprintf("select %[1]s from %[2]s where %[3]s >= ? order by %[3]s limit 1", s.blockColumns(), name, rowID)
	for stride := range last>>shift - first>>shift + 1 {
		from := (first>>shift + stride) << shift
		found, err := db.Rows(seek, table.IntValue(from))
		if err != nil {
			return sample, err
		}
		if !slices.Contains(sample.rowIDs, found[0][0].Int) {
			sample.add(found[0])
		}
	}
	return sample, nil
}

// blockColumns returns the columns of a statement for a row's rowid, and the size of its searched text.
func (s sieve) blockColumns() string {
	return s.table.Declaration.RowID() + ", " + rows.SearchedBytes(s.table.Declaration)
}

// firstMatches returns the rowids of the answer. It is not enough if the blocks ran out first,
// or a row came that is too large for one.
func (s sieve) firstMatches(q query.Query) (found []int64, enough bool, err error) {
	var next block
	sifted := 0
	siftNext := func() error {
		matches, err := s.sift(next)
		found = append(found, matches...)
		next = block{}
		sifted++
		return err
	}
	err = s.runner.run(s.candidates(q), func(row table.Row) error {
		if row[1].Int > int64(s.limits.Block.Bytes) {
			return errSifted
		}
		next.add(row)
		if !next.size().Reaches(s.limits.Block) {
			return nil
		}
		if err := siftNext(); err != nil {
			return err
		}
		if len(found) >= q.Limit || sifted == s.limits.Blocks {
			return errSifted
		}
		return nil
	})
	if errors.Is(err, errSifted) {
		return found[:min(len(found), q.Limit)], len(found) >= q.Limit, nil
	}
	// No row is left but those of the last block.
	if err == nil {
		err = siftNext()
	}
	return found[:min(len(found), q.Limit)], true, err
}

// candidates lists the rows that pass the filter, in the order in which they are sifted.
func (s sieve) candidates(q query.Query) *Statement {
	d := s.table.Declaration
	q.Limit = s.limits.mostRows()
	if !s.ranked {
		return compileColumns(d, q, s.blockColumns())
	}
	statement := &Statement{declaration: d}
	statement.writef("select %s from %s where ", s.blockColumns(), s.table.Quoted())
	statement.writeFilter(q.Where(d))
	statement.writef(" order by %s desc limit %d + 0", d.RowID(), q.Limit)
	return statement
}

// sift returns the rowids of a block's matches, by rank or in the block's order.
func (s sieve) sift(b block) (matches []int64, err error) {
	db, d, search := s.table.DB, s.table.Declaration, s.table.Search()
	name := sqlite.Quote(fmt.Sprint("tabstep_sieve ", len(d.Search)))
	const prepare = `
		create virtual table if not exists temp.%[1]s using fts5(%[2]s, content = '', %[3]s);
		insert into %[1]s (%[1]s) values ('delete-all')`
	if err := db.Exec(fmt.Sprintf(prepare, name, search.Columns(), rows.Tokenizer)); err != nil {
		return nil, err
	}
	fill := search.InsertInto(name) + " where " + d.RowID() + " in (select value from json_each(?)) order by 1"
	if err := db.Run(fill, jsonList(b.rowIDs)); err != nil {
		return nil, err
	}
	find := "select rowid from " + name + "(?)"
	if s.ranked {
		find += " order by rank, rowid desc"
	}
	err = db.Query(find, []table.Value{table.TextValue(s.words)}, func(row table.Row) error {
		matches = append(matches, row[0].Int)
		return nil
	})
	if s.ranked {
		return matches, err
	}
	isMissed := func(rowID int64) bool { return !slices.Contains(matches, rowID) }
	return slices.DeleteFunc(slices.Clone(b.rowIDs), isMissed), err
}

func jsonList(numbers []int64) table.Value {
	text, _ := json.Marshal(append([]int64{}, numbers...))
	return table.TextValue(string(text))
}
