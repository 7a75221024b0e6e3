package live

import (
	"slices"
	"strconv"

	"github.com/tabstep/tabstep/internal/nested"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/sorting"
)

// nestedRows are the rows of one list of a nested query. The page is sent each as an array: its
// cells, and then a list or a count for each include. A row that the earlier list has in another version
// goes as a [page.Revised], whose own lists keep stretches of that version's (M2).
type nestedRows struct {
	list *nested.List
	// byKey has the rows' places in the order of their keys. It is nil until a row is not where it was guessed to be.
	byKey []int
}

func (n *nestedRows) count() int { return len(n.list.Rows) }

// find returns the place of the row that has the key of the given one, or -1. n may be nil.
func (n *nestedRows) find(row *nested.Row, guess int) int {
	if n == nil {
		return -1
	}
	d, rows := n.list.Level.Declaration, n.list.Rows
	if guess < len(rows) && d.CompareKeys(rows[guess].Row, row.Row) == 0 {
		return guess
	}
	if n.byKey == nil {
		for place := range rows {
			n.byKey = append(n.byKey, place)
		}
		sorting.By(n.byKey, func(a, b int) int { return d.CompareKeys(rows[a].Row, rows[b].Row) })
	}
	at, found := slices.BinarySearchFunc(n.byKey, row, func(place int, row *nested.Row) int { return d.CompareKeys(rows[place].Row, row.Row) })
	if !found {
		return -1
	}
	return n.byKey[at]
}

func (n *nestedRows) stretchFinder(earlier rowList) func(int) page.Kept {
	before, _ := earlier.(*nestedRows)
	return func(i int) page.Kept {
		at := before.find(n.list.Rows[i], i)
		if at < 0 {
			return page.Kept{}
		}
		return page.Kept{From: at, Count: countEqual(before.list.Rows[at:], n.list.Rows[i:], (*nested.Row).Equal)}
	}
}

func (n *nestedRows) addTo(list *page.List, i int, earlier rowList) {
	row := n.list.Rows[i]
	before, _ := earlier.(*nestedRows)
	was := before.find(row, i)

	var parts page.List
	parts.AddRow(n.list.Level.Declaration, row.ShownRow)
	for j, included := range row.Included {
		if included.Level.Role == nested.Counted {
			parts.AddJSON(strconv.Itoa(included.Count))
			continue
		}
		var includedBefore rowList
		if was >= 0 {
			includedBefore = &nestedRows{list: before.list.Rows[was].Included[j]}
		}
		var inner page.List
		addDifference(&inner, &nestedRows{list: included}, includedBefore, func() {})
		parts.AddJSON(string(inner.Take()))
	}
	if was < 0 {
		list.AddJSON(string(parts.Take()))
	} else {
		list.AddRevised(page.Revised{Was: was, Row: parts.Take()})
	}
}
