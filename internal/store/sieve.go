package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/tabstep/tabstep/internal/query"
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
	Block  Size
	Blocks int
}

const (
	// A search is common if it matches one in commonShare of about sampleRows rows.
	sampleRows  = 64
	commonShare = 10
)

// errSifted stops the walk through the rows.
var errSifted = errors.New("the sifting is over")

// A sieve finds the first matches of one search.
type sieve struct {
	*Store
	r      relation
	words  string
	ranked bool
}

// A block names some rows, and measures their searched text.
type block struct {
	rowIDs []int64
	bytes  int
}

// add takes a row of [sieve.measured].
func (b *block) add(row table.Row) {
	b.rowIDs = append(b.rowIDs, row[0].Int)
	b.bytes += int(row[1].Int)
}

func (b *block) size() Size { return Size{Rows: len(b.rowIDs), Bytes: b.bytes} }

// answer returns a statement for the search's rows, or nil if it must use the index.
func (v sieve) answer(q query.Query) (*compiled, error) {
	if q.Limit == query.NoLimit || !v.ranked && !isIndexed(v.r.d, q.Order[0].Column) {
		return nil, nil
	}
	common, err := v.isCommon(q.Limit)
	if err != nil || !common {
		return nil, err
	}
	found, enough, err := v.firstMatches(q)
	if err != nil || !enough {
		return nil, err
	}
	sql := &compiled{d: v.r.d, args: []table.Value{jsonList(found)}}
	const inOrder = "select stored.* from json_each(?) found cross join %s stored where stored.%s = found.value order by found.key"
	fmt.Fprintf(sql, inOrder, quote(v.r.name), v.r.d.RowID())
	return sql, nil
}

// isIndexed is false if an order by the column is sure to need a sort, which is quicker for the matches alone.
func isIndexed(d *table.Declaration, column int) bool {
	hasColumn := func(index []int) bool { return slices.Contains(index, column) }
	return hasColumn(d.Key) || slices.ContainsFunc(d.Indexes, hasColumn)
}

// mostRows is how many rows a search may sift.
func (l SieveLimits) mostRows() int { return l.Blocks * l.Block.Rows }

// isCommon reports whether the search has very many matches, and the sieve is likely to find as many as are wanted.
func (v sieve) isCommon(wanted int) (bool, error) {
	limits := v.limits.Sieve
	// The index has the shortest record of each row, so it is the quickest to count.
	counted, err := v.db.rows("select count(*) from " + quote(v.r.searchName()+"_docsize"))
	if err != nil || counted[0][0].Int < int64(limits.Matches) {
		return false, err
	}
	sample, err := v.sample()
	// A few rowids that are far from the others leave too small a sample.
	sampled := len(sample.rowIDs)
	if err != nil || sampled < min(sampleRows/4, limits.Matches) || sample.bytes > limits.Block.Bytes {
		return false, err
	}
	matches, err := v.sift(sample)
	if err != nil {
		return false, err
	}
	likelyIn := func(rows int) int { return rows * len(matches) / sampled }
	hasMany := likelyIn(commonShare) >= 1 && likelyIn(int(counted[0][0].Int)) >= limits.Matches
	return hasMany && likelyIn(limits.mostRows()) >= wanted, nil
}

// sample returns rows from all over a table that is not empty. They are at multiples of a power of
// two, so that a commit seldom changes the sample, and with that the order of a search.
func (v sieve) sample() (sample block, err error) {
	name, rowID := quote(v.r.name), v.r.d.RowID()
	ends, err := v.db.rows(fmt.Sprintf("select (select min(%[1]s) from %[2]s), (select max(%[1]s) from %[2]s)", rowID, name))
	if err != nil {
		return sample, err
	}
	first, last := ends[0][0].Int, ends[0][1].Int
	shift := bits.Len64(uint64(last-first) / sampleRows)
	seek := fmt.Sprintf("select %[1]s from %[2]s where %[3]s >= ? order by %[3]s limit 1", v.measured(), name, rowID)
	for stride := range last>>shift - first>>shift + 1 {
		from := (first>>shift + stride) << shift
		found, err := v.db.rows(seek, table.IntValue(from))
		if err != nil {
			return sample, err
		}
		if !slices.Contains(sample.rowIDs, found[0][0].Int) {
			sample.add(found[0])
		}
	}
	return sample, nil
}

// measured returns the columns of a statement for a row's rowid, and the size of its searched text.
func (v sieve) measured() string {
	var sizes []string
	for _, column := range v.r.d.Search {
		sizes = append(sizes, bytesOf(v.r.d.Columns[column]))
	}
	return v.r.d.RowID() + ", " + sumOf(sizes)
}

// firstMatches returns the rowids of the answer. It is not enough if the blocks ran out first,
// or a row came that is too large for one.
func (v sieve) firstMatches(q query.Query) (found []int64, enough bool, err error) {
	limits := v.limits.Sieve
	var next block
	sifted := 0
	siftNext := func() error {
		matches, err := v.sift(next)
		found = append(found, matches...)
		next = block{}
		sifted++
		return err
	}
	err = v.runCompiled(v.candidates(q), func(row table.Row) error {
		if row[1].Int > int64(limits.Block.Bytes) {
			return errSifted
		}
		next.add(row)
		if !next.size().reaches(limits.Block) {
			return nil
		}
		if err := siftNext(); err != nil {
			return err
		}
		if len(found) >= q.Limit || sifted == limits.Blocks {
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
func (v sieve) candidates(q query.Query) *compiled {
	q.Limit = v.limits.Sieve.mostRows()
	if !v.ranked {
		return compileColumns(v.r.d, q, v.measured())
	}
	sql := &compiled{d: v.r.d}
	fmt.Fprintf(sql, "select %s from %s where ", v.measured(), quote(v.r.name))
	sql.filter(q.Filter)
	fmt.Fprintf(sql, " order by %s desc limit %d + 0", v.r.d.RowID(), q.Limit)
	return sql
}

// sift returns the rowids of a block's matches, by rank or in the block's order.
func (v sieve) sift(b block) (matches []int64, err error) {
	name := quote(fmt.Sprint("tabstep_sieve ", len(v.r.d.Search)))
	const prepare = `
		create virtual table if not exists temp.%[1]s using fts5(%[2]s, content = '', %[3]s);
		insert into %[1]s (%[1]s) values ('delete-all')`
	if err := v.db.Exec(fmt.Sprintf(prepare, name, v.r.searchColumns(), tokenizer)); err != nil {
		return nil, err
	}
	fill := v.r.fillIndex(name) + " where " + v.r.d.RowID() + " in (select value from json_each(?)) order by 1"
	if err := v.db.run(fill, jsonList(b.rowIDs)); err != nil {
		return nil, err
	}
	find := "select rowid from " + name + "(?)"
	if v.ranked {
		find += " order by rank, rowid desc"
	}
	err = v.db.query(find, []table.Value{table.TextValue(v.words)}, func(row table.Row) error {
		matches = append(matches, row[0].Int)
		return nil
	})
	if v.ranked {
		return matches, err
	}
	isMissed := func(rowID int64) bool { return !slices.Contains(matches, rowID) }
	return slices.DeleteFunc(slices.Clone(b.rowIDs), isMissed), err
}

func jsonList(numbers []int64) table.Value {
	text, _ := json.Marshal(append([]int64{}, numbers...))
	return table.TextValue(string(text))
}
