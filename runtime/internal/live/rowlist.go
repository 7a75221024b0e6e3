package live

import (
	"slices"

	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
)

// A rowList holds the rows of a result.
type rowList interface {
	count() int
	// addTo adds a row that an earlier list, which may be nil, does not have as it is.
	addTo(list *page.List, i int, earlier rowList)
	// stretchFinder returns a function that finds the rows from i on in an earlier list, which may be
	// nil, as far as they are the same. It is called with growing i.
	stretchFinder(earlier rowList) func(i int) page.Kept
}

// addDifference adds the rows of next, with a [page.Kept] for each stretch that earlier has too, and
// calls afterRow after each other row. It returns how many rows the first stretch has if that begins both lists.
func addDifference(list *page.List, next, earlier rowList, afterRow func()) (sameAtStart int) {
	keptFrom := next.stretchFinder(earlier)
	for i := 0; i < next.count(); {
		kept := keptFrom(i)
		if kept.Count == 0 {
			next.addTo(list, i, earlier)
			afterRow()
			i++
			continue
		}
		if i == 0 && kept.From == 0 {
			sameAtStart = kept.Count
		}
		list.AddKept(kept)
		i += kept.Count
	}
	return sameAtStart
}

// sortedRows are a window's. Their order says where an earlier list may have each.
type sortedRows struct {
	declaration *table.Declaration
	order       query.Order
	rows        []table.ShownRow
}

func (s sortedRows) count() int { return len(s.rows) }

func (s sortedRows) addTo(list *page.List, i int, _ rowList) {
	list.AddRow(s.declaration, s.rows[i])
}

func (s sortedRows) stretchFinder(earlier rowList) func(int) page.Kept {
	before, _ := earlier.(sortedRows)
	at := 0
	return func(i int) page.Kept {
		for at < len(before.rows) && s.order.Compare(s.declaration, before.rows[at].Row, s.rows[i].Row) < 0 {
			at++
		}
		kept := page.Kept{From: at, Count: countEqual(before.rows[at:], s.rows[i:], table.ShownRow.Equal)}
		at += kept.Count
		return kept
	}
}

func (s sortedRows) hasPending() bool {
	return slices.ContainsFunc(s.rows, func(row table.ShownRow) bool { return row.Pending })
}

// jsonRows are a rerun query's, as the store wrote them. They may be in any order, and repeat.
type jsonRows []string

func (j jsonRows) count() int { return len(j) }

func (j jsonRows) addTo(list *page.List, i int, _ rowList) { list.AddJSON(j[i]) }

func (j jsonRows) stretchFinder(earlier rowList) func(int) page.Kept {
	before, _ := earlier.(jsonRows)
	firstPlace := make(map[string]int, len(before))
	for at, row := range slices.Backward(before) {
		firstPlace[row] = at
	}
	return func(i int) page.Kept {
		at, found := firstPlace[j[i]]
		if !found {
			return page.Kept{}
		}
		return page.Kept{From: at, Count: countEqual(before[at:], j[i:], func(a, b string) bool { return a == b })}
	}
}

// countEqual returns how many rows two lists begin with alike.
func countEqual[Row any](a, b []Row, equal func(a, b Row) bool) int {
	most := min(len(a), len(b))
	for i := range most {
		if !equal(a[i], b[i]) {
			return i
		}
	}
	return most
}
