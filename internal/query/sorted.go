package query

import (
	"slices"

	"github.com/tabstep/tabstep/internal/sorting"
	"github.com/tabstep/tabstep/internal/table"
)

// sortedRows holds a window's rows in its order and by key, so that a change finds its rows
// without comparing all the others.
type sortedRows struct {
	d     *table.Declaration
	order Order
	// inOrder is replaced by each change, so that readers can keep it.
	inOrder []table.ShownRow
	// byKey is nil until a row is first looked for.
	byKey []table.ShownRow
}

func (s *sortedRows) compareInOrder(a, b table.ShownRow) int {
	return s.order.Compare(s.d, a.Row, b.Row)
}

func (s *sortedRows) compareKeys(a, b table.ShownRow) int { return s.d.CompareKeys(a.Row, b.Row) }

// compareByKey tells apart two versions of one row, which a [load] may hold.
func (s *sortedRows) compareByKey(a, b table.ShownRow) int {
	if order := s.compareKeys(a, b); order != 0 {
		return order
	}
	return s.compareInOrder(a, b)
}

// withKeyOf returns the rows that have the same key as the given one.
func (s *sortedRows) withKeyOf(row table.ShownRow) []table.ShownRow {
	if s.byKey == nil {
		s.byKey = slices.Clone(s.inOrder)
		sorting.By(s.byKey, s.compareByKey)
	}
	start, _ := slices.BinarySearchFunc(s.byKey, row, s.compareKeys)
	end := start
	for end < len(s.byKey) && s.compareKeys(s.byKey[end], row) == 0 {
		end++
	}
	return s.byKey[start:end]
}

// change removes rows that it holds, and adds others. It reorders both lists.
func (s *sortedRows) change(removed, added []table.ShownRow) {
	if len(removed)+len(added) == 0 {
		return
	}
	s.inOrder = splice(s.inOrder, removed, added, s.compareInOrder)
	if s.byKey != nil {
		s.byKey = splice(s.byKey, removed, added, s.compareByKey)
	}
}

// splice returns a changed copy of sorted rows. The stretches between the changes are copied whole.
func splice(rows, removed, added []table.ShownRow, compare func(a, b table.ShownRow) int) []table.ShownRow {
	sorting.By(removed, compare)
	sorting.By(added, compare)
	spliced := make([]table.ShownRow, 0, len(rows)-len(removed)+len(added))
	copyUpTo := func(row table.ShownRow) {
		at, _ := slices.BinarySearchFunc(rows, row, compare)
		spliced, rows = append(spliced, rows[:at]...), rows[at:]
	}
	for len(removed)+len(added) > 0 {
		removesNext := len(added) == 0 || len(removed) > 0 && compare(removed[0], added[0]) <= 0
		if removesNext {
			copyUpTo(removed[0])
			rows, removed = rows[1:], removed[1:]
		} else {
			copyUpTo(added[0])
			spliced, added = append(spliced, added[0]), added[1:]
		}
	}
	return append(spliced, rows...)
}
