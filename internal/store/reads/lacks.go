package reads

import (
	"slices"

	"github.com/tabstep/tabstep/internal/nested"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// candidateBatch is how many rows at a time have their related rows looked into, and so fetched.
const candidateBatch = 200

// A windowCheck finds how far a window of a nested query has the server's answer, and what it lacks.
//
// A plain window needs only its own rows covered. One with a junction needs the junction's rows
// and all that they lead to. One with tests needs the related rows of each candidate: a row that
// meets the conditions on its own columns, and that sorts no later than the last one shown.
type windowCheck struct {
	read   *NestedRead
	level  *nested.Level
	key    nested.Key
	shown  []table.ShownRow
	answer *wire.NestedWindow
}

// run gives the answer its coverage and its lacks.
func (c *windowCheck) run() error {
	level, d := c.level, c.level.Declaration
	q := level.WindowQuery(c.key)
	coverage, err := c.ownCoverage(q)
	if err != nil || len(c.answer.Lacks) > 0 {
		return err
	}
	// No subset can answer a search, and a count of a whole collection is not worth all of its rows.
	if !coverage.IsWhole() && level.Above == nil && (level.Search != "" || level.Role == nested.Counted) {
		return nil
	}
	isComplete := coverage.Completes(d, q, c.shown)
	candidates := 0
	needsTests := len(level.Tests) > 0 && q.Limit != 0
	testsMayLack := needsTests && c.mayLack(level.Tests)
	if testsMayLack || needsTests && !isComplete {
		candidates, err = c.checkCandidates(coverage, isComplete)
		if err != nil || len(c.answer.Lacks) > 0 {
			return err
		}
	}
	if !isComplete {
		c.lackOwnRows(q.Limit, candidates)
	}
	if last := c.lastShown(); testsMayLack && last != nil && isComplete {
		coverage = query.CoverageSet{{Filter: query.Everything, Order: q.Order, Through: last}}
	}
	c.answer.Covered = encodeCoverage(d, coverage)
	return nil
}

// lackOwnRows asks for more of the window's own rows. Tests may pass few of them, so each page is longer than all before it.
func (c *windowCheck) lackOwnRows(limit, candidates int) {
	if limit != query.NoLimit {
		limit += 2 * candidates
	}
	c.answer.Lacks = append(c.answer.Lacks, wire.Lack{LevelKeys: c.level.EncodeKeys(c.key), Limit: limit})
}

// lastShown returns the row past which no candidate matters, or nil if all do.
func (c *windowCheck) lastShown() table.Row {
	if len(c.shown) == 0 || len(c.shown) != c.level.Query.Limit || c.level.Ranked {
		return nil
	}
	return c.shown[len(c.shown)-1].Row
}

// ownCoverage returns how far the rows of the window's own collection are stored.
func (c *windowCheck) ownCoverage(q query.Query) (query.CoverageSet, error) {
	level, whole := c.level, query.CoverageSet{query.Whole}
	if level.Through != nil {
		return whole, c.checkKeys(level.Through, []nested.Key{c.key}, []*nested.Level{level})
	}
	collection := c.read.of(level)
	if collection.Collection.Life.IsWhole() {
		return whole, nil
	}
	if err := c.notePartitions(level, q); err != nil {
		return nil, err
	}
	// The one row of a key may itself be what covers it, and the window lacks that row if it fails a test.
	isTestedKey := len(level.Tests) > 0 && q.Key(level.Declaration) != nil
	if isTestedKey || level.Role == nested.Counted && level.Above != nil {
		return whole, c.checkKeys(level, []nested.Key{c.key}, nil)
	}
	coverage, err := collection.coverageOf(q, c.answer.Rows, collection.coverage, collection.bases)
	if err != nil || coverage.IsWhole() {
		return coverage, err
	}
	isAssumed, err := c.assume(level, c.key)
	if isAssumed {
		return whole, nil
	}
	return coverage, err
}

// checkCandidates notes what the tests lack for the first candidates that lack anything. It counts those that it has passed.
func (c *windowCheck) checkCandidates(coverage query.CoverageSet, isComplete bool) (passed int, err error) {
	level, d := c.level, c.level.Declaration
	last := c.lastShown()
	q := level.Query
	q.Limit = candidateBatch
	for {
		batch, err := c.candidates(q)
		if err != nil {
			return 0, err
		}
		// A row that is past the coverage may have unknown ones before it, and is looked at when they have come.
		covered := slices.DeleteFunc(batch, func(row table.ShownRow) bool { return !isComplete && !coverage.Reaches(d, row.Row) })
		needed := slices.DeleteFunc(slices.Clone(covered), func(row table.ShownRow) bool {
			return last != nil && q.Order.Compare(d, row.Row, last) > 0
		})
		if err := c.checkRows(level.Tests, needed); err != nil {
			return 0, err
		}
		if len(c.answer.Lacks) > 0 {
			// The rows that come may take some out of the window, so the next candidates are asked about too.
			c.answer.Lacks = nil
			return 0, c.checkRows(level.Tests, covered)
		}
		passed += len(covered)
		if len(needed) < candidateBatch {
			return passed, nil
		}
		q.After = needed[len(needed)-1].Row
	}
}

func (c *windowCheck) candidates(q query.Query) ([]table.ShownRow, error) {
	collection := c.read.of(c.level)
	// The first batch has the same statement in every window.
	if slices.Equal(q.After, c.level.Query.After) {
		statement, err := c.read.statement(c.level, forCandidates)
		if err != nil {
			return nil, err
		}
		return collection.firstRows(statement, c.key, q.Limit)
	}
	compiled, err := c.read.compile(c.level, q, selection{inOrder: true})
	if err != nil {
		return nil, err
	}
	statement, err := collection.Runner.prepare(compiled)
	if err != nil {
		return nil, err
	}
	defer statement.Close()
	return collection.firstRows(statement, c.key, q.Limit)
}

// checkRows notes what some levels lack of the rows that are related to these.
func (c *windowCheck) checkRows(levels []*nested.Level, rows []table.ShownRow) error {
	for _, level := range levels {
		// The tests of a level behind a junction are left to its window, which needs them only for its candidates.
		var below []*nested.Level
		if !level.IsShown() {
			below = level.Tests
		}
		if err := c.checkKeys(level, level.KeysFrom(rows), below); err != nil {
			return err
		}
	}
	return nil
}

// checkKeys notes the keys of a level whose rows are not all stored. If all are, it goes on to the levels below.
func (c *windowCheck) checkKeys(level *nested.Level, keys []nested.Key, below []*nested.Level) error {
	var lacking []nested.Key
	for _, key := range keys {
		hasAll, err := c.hasAllRows(level, key)
		if err != nil {
			return err
		}
		if !hasAll {
			lacking = append(lacking, key)
		}
		if len(lacking) == nested.MaxBatch {
			break
		}
	}
	if len(lacking) > 0 {
		c.answer.Lacks = append(c.answer.Lacks, wire.Lack{LevelKeys: level.EncodeKeys(lacking...), Limit: query.NoLimit})
		return nil
	}
	if !c.mayLack(below) {
		return nil
	}
	var rows []table.ShownRow
	for _, key := range keys {
		joined, err := c.read.joinedRows(level, key, query.NoLimit)
		if err != nil {
			return err
		}
		rows = append(rows, joined...)
	}
	return c.checkRows(below, rows)
}

// mayLack is false if the store has all of the server's rows for some levels and their tests.
func (c *windowCheck) mayLack(levels []*nested.Level) bool {
	return slices.ContainsFunc(levels, func(level *nested.Level) bool {
		return !c.read.of(level).Collection.Life.IsWhole() || c.mayLack(level.Tests)
	})
}

// hasAllRows reports whether every row is stored that a level's own join leads to from a key.
func (c *windowCheck) hasAllRows(level *nested.Level, key nested.Key) (bool, error) {
	collection, d := c.read.of(level), level.Declaration
	if collection.Collection.Life.IsWhole() {
		return true, nil
	}
	q := level.Joined(key)
	q.Limit = query.NoLimit
	name := levelKey{level: level, key: string(level.EncodeKeys(key).Keys)}
	if err := c.notePartitions(level, q); err != nil || c.read.covered[name] {
		return true, err
	}
	var onlyRow []table.ShownRow
	var found table.Batch
	if q.Key(d) != nil {
		var err error
		onlyRow, err = c.read.joinedRows(level, key, 1)
		if err != nil {
			return false, err
		}
	}
	for _, row := range onlyRow {
		found = found.Append(table.Op{Verb: table.Upsert, Row: row.Row})
	}
	coverage, err := collection.coverageOf(q, found, collection.coverage, collection.bases)
	if err != nil || coverage.IsWhole() {
		c.read.covered[name] = true
		return true, err
	}
	if coverage.Completes(d, q, onlyRow) {
		c.answer.Assumed = append(c.answer.Assumed, wire.Assumption{Level: level.Index, Key: found})
		return true, nil
	}
	return c.assume(level, key)
}

// notePartitions adds to the answer the partitions that a query of a level fixes, which its tab then has synced.
func (c *windowCheck) notePartitions(level *nested.Level, q query.Query) error {
	if !level.Declaration.IsPartitioned() {
		return nil
	}
	names, areFixed, err := q.Filter.Partitions(level.Declaration)
	if !areFixed {
		names = []string{""}
	}
	for _, name := range names {
		use := wire.PartitionUse{Level: level.Index, Partition: name}
		if !slices.Contains(c.answer.Partitions, use) {
			c.answer.Partitions = append(c.answer.Partitions, use)
		}
	}
	return err
}

// assume reports whether a key is that of a row which an unsettled write inserts. The server has
// no row that refers to such a one, so none need be fetched.
func (c *windowCheck) assume(level *nested.Level, key nested.Key) (bool, error) {
	if level.Above == nil || !level.Join.IsForeignKey() {
		return false, nil
	}
	parent := level.Above.Declaration.RowOf(level.Join.From, key)
	isInserted, err := c.read.of(level.Above).bases.IsInserted(parent)
	if isInserted {
		row := table.Batch(nil).Append(table.Op{Verb: table.Upsert, Row: parent})
		c.answer.Assumed = append(c.answer.Assumed, wire.Assumption{Level: level.Above.Index, Key: row})
	}
	return isInserted, err
}
