package store

import (
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/table"
)

// This file shows the oracle what no request can. The browser's module leaves it out, since nothing there calls it.

// HiddenCopies returns the rows of a collection's partitions that another partition's copy hides.
func (s *Store) HiddenCopies(collection string) (copies []table.Row, err error) {
	c, err := s.catalog.Find(collection)
	if err != nil {
		return nil, err
	}
	err = s.db.Query("select copy from tabstep_copies where collection = ?", []table.Value{c.NameValue()}, func(found table.Row) error {
		op, err := overlay.DecodeOp(c.Declaration, found[0])
		copies = append(copies, op.Row.Clone())
		return err
	})
	return copies, err
}

// WritesOnRows numbers the writes that a collection has yet to take off its rows.
func (s *Store) WritesOnRows(collection string) (numbers []uint64, err error) {
	found, err := s.db.Rows("select distinct write from tabstep_ops where collection = ?", table.TextValue(collection))
	for _, row := range found {
		numbers = append(numbers, uint64(row[0].Int))
	}
	return numbers, err
}
