package catalog

import (
	"slices"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
)

// CoverageList holds a collection's coverage, in tabstep_coverage.
type CoverageList struct{ of *Collection }

// A StoredCoverage is one entry of that list.
type StoredCoverage struct {
	Coverage query.Coverage
	// Text is the coverage as the file and messages have it.
	Text  string
	rowID table.Value
}

// Coverage returns the collection's coverage.
func (c *Collection) Coverage() CoverageList { return CoverageList{of: c} }

// All returns the entries, oldest first. A collection that is whole has one, of everything.
func (l CoverageList) All() ([]StoredCoverage, error) {
	c := l.of
	if c.Life.IsWhole() {
		return []StoredCoverage{{Coverage: query.Whole, Text: query.Whole.Encode(c.Declaration)}}, nil
	}
	found, err := c.db.Rows("select n, coverage from tabstep_coverage where collection = ? order by n", c.NameValue())
	if err != nil {
		return nil, err
	}
	all := make([]StoredCoverage, len(found))
	for i, row := range found {
		coverage, err := query.DecodeCoverage(c.Declaration, row[1].Bytes)
		if err != nil {
			return nil, err
		}
		all[i] = StoredCoverage{Coverage: coverage, Text: row[1].Bytes, rowID: row[0]}
	}
	return all, nil
}

// Add adds a coverage in place of those that it includes, and of the oldest if there would be
// more than most. Those of single rows go first, being many and cheap to win back.
func (l CoverageList) Add(text string, most int) error {
	c, d := l.of, l.of.Declaration
	gained, err := query.DecodeCoverage(d, text)
	if err != nil || c.Life.IsWhole() {
		return err
	}
	all, err := l.All()
	if err != nil {
		return err
	}
	worth := func(old StoredCoverage) int {
		if (query.Query{Filter: old.Coverage.Filter}).NamesOneRow(d) {
			return 0
		}
		return 1
	}
	var dropped, kept []StoredCoverage
	for _, old := range all {
		if gained.Includes(d, old.Coverage) {
			dropped = append(dropped, old)
		} else {
			kept = append(kept, old)
		}
	}
	slices.SortStableFunc(kept, func(a, b StoredCoverage) int { return worth(a) - worth(b) })
	surplus := max(0, len(kept)+1-most)
	for _, old := range slices.Concat(dropped, kept[:surplus]) {
		if err := c.db.Run("delete from tabstep_coverage where n = ?", old.rowID); err != nil {
			return err
		}
	}
	return c.db.Run("insert into tabstep_coverage (collection, coverage) values (?, ?)", c.NameValue(), table.TextValue(text))
}

func (l CoverageList) clear() error {
	return l.of.db.Run("delete from tabstep_coverage where collection = ?", l.of.NameValue())
}
