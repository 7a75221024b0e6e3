package stage

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// A rebuild begins with a copy of the table. It keeps the rows' order on disk, in which both
// the copy and a server's transaction touch the fewest pages.

var errPieceIsFull = errors.New("the piece is full")

// firstPiece returns the start of a range of rowids, as far as it makes one piece.
func firstPiece(t rows.Table, rowIDs rows.KeyRange, limit rows.Size) (piece rows.KeyRange, size rows.Size, err error) {
	d := t.Declaration
	where, args := rowIDs.Where(d.RowID())
	statement := fmt.Sprintf("select %s, %s from %s%s order by 2", rows.RowBytes(d), d.RowID(), t.Quoted(), where)
	piece = rowIDs
	err = t.DB.Query(statement, args, func(row table.Row) error {
		size.Rows++
		size.Bytes += int(row[0].Int)
		if !size.Reaches(limit) {
			return nil
		}
		piece.Through = row[1:].Clone()
		return errPieceIsFull
	})
	if errors.Is(err, errPieceIsFull) {
		err = nil
	}
	return piece, size, err
}

// copyToShadow copies the rows in a range of rowids.
func copyToShadow(from rows.Table, rowIDs rows.KeyRange) error {
	d, to := from.Declaration, from.Shadow()
	var columns []string
	if canBeHeap(d) {
		columns = append(columns, d.RowID())
	}
	for _, column := range d.Columns {
		columns = append(columns, sqlite.Quote(column.Name))
	}
	where, args := rowIDs.Where(d.RowID())
	statement := fmt.Sprintf("insert into %[1]s (%[2]s) select %[2]s from %[3]s", to.Quoted(), strings.Join(columns, ", "), from.Quoted())
	if err := from.DB.Run(statement+where, args...); err != nil {
		return err
	}
	return to.Search().AddRows(where, args...)
}
