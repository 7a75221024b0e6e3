package shapes

import (
	"iter"
	"math"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/where"
)

// ScanSubset answers a subset from all the rows of the table, with the filter language of package where.
func (s *Shape) ScanSubset(rows iter.Seq2[pg.Row, error], subset Subset) ([]pg.Row, error) {
	checked, order, err := s.CheckSubset(subset)
	if err != nil {
		return nil, err
	}
	filter, err := where.CompileSubset(s.checked, checked)
	if err != nil {
		return nil, SubsetError("where", err)
	}
	keep := math.MaxInt
	if subset.Limit > 0 {
		keep = subset.Offset + min(subset.Limit, math.MaxInt-subset.Offset)
	}
	sorter, err := where.NewSorter(s.table, order, keep)
	if err != nil {
		return nil, SubsetError("order_by", err)
	}
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		if filter(row) {
			sorter.Add(row)
		}
	}
	sorted := sorter.Rows()
	return sorted[min(subset.Offset, len(sorted)):], nil
}
