package store

import (
	"errors"
	"slices"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
)

// A storedCoverage is a coverage with its row in the file.
type storedCoverage struct {
	query.Coverage
	n    table.Value
	text string
}

// coverage returns what a collection has, oldest first.
func (s *Store) coverage(c *collection) ([]storedCoverage, error) {
	if c.Whole {
		return []storedCoverage{{Coverage: query.Whole, text: query.Whole.Encode(c.d)}}, nil
	}
	rows, err := s.db.rows("select n, coverage from tabstep_coverage where collection = ? order by n", c.name())
	all := make([]storedCoverage, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		all[i].n, all[i].text = rows[i][0], rows[i][1].Bytes
		all[i].Coverage, err = query.DecodeCoverage(c.d, all[i].text)
	}
	return all, err
}

// cover adds a coverage in place of those that it includes, and of the oldest if
// there are too many. Those of single rows go first, being many and cheap to win back.
func (ch *change) cover(c *collection, text string) error {
	gained, err := query.DecodeCoverage(c.d, text)
	if err != nil || c.Whole {
		return err
	}
	all, err := ch.coverage(c)
	if err != nil {
		return err
	}
	rank := func(old storedCoverage) int {
		if (query.Query{Filter: old.Filter}).NamesOneRow(c.d) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(all, func(a, b storedCoverage) int { return rank(a) - rank(b) })
	for i, old := range all {
		if len(all)-i >= ch.limits.Coverages || gained.Includes(c.d, old.Coverage) {
			if err := ch.db.run("delete from tabstep_coverage where n = ?", old.n); err != nil {
				return err
			}
		}
	}
	return ch.db.run("insert into tabstep_coverage (collection, coverage) values (?, ?)", c.name(), table.TextValue(text))
}

// voidCoverage forgets all coverage, and begins an epoch in which none that is
// still on its way will count.
func (ch *change) voidCoverage(c *collection) error {
	c.Epoch, c.Whole = c.Epoch+1, false
	if err := ch.dropSnapshots(c); err != nil {
		return err
	}
	return ch.db.run("delete from tabstep_coverage where collection = ?", c.name())
}

// covering returns the coverage that serves a query, whose stored rows are given. A row
// that any coverage holds is the whole answer to a query for its key, so an app can
// open an entry of a list without asking the server.
func (s *Store) covering(c *collection, coverage []storedCoverage, q query.Query, rows table.Batch) (texts []string, err error) {
	d := c.d
	var found table.Row
	if key := q.Key(d); key != nil {
		found, err = s.serverVersion(c, key, rows)
	}
	for _, has := range coverage {
		if found != nil && has.Holds(d, found) {
			return []string{query.Coverage{Filter: q.Filter}.Encode(d)}, err
		}
		if has.Serves(d, q) {
			texts = append(texts, has.text)
		}
	}
	return texts, err
}

// serverVersion returns the server's version of the one row that a query found, or that a write hides from it.
func (s *Store) serverVersion(c *collection, key table.Row, rows table.Batch) (table.Row, error) {
	o, err := s.overlay(c.table())
	if err != nil {
		return nil, err
	}
	a, err := o.asideOf(key)
	found, rowsErr := rows.Ops(len(key))
	if a != nil {
		found = []table.Op{a.base}
	}
	if len(found) == 0 || found[0].Verb == table.Delete {
		return nil, errors.Join(err, rowsErr)
	}
	return found[0].Row, err
}
