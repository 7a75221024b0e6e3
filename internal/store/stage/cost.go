package stage

import (
	"errors"

	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// This file decides whether a stage is published by a rebuild, or in place.

// applyCost is how many times as much it may cost to apply an op as to copy a row.
const applyCost = 8

// isWorthRebuilding is false if the stage is a single slice, or the table so much larger than the
// stage that a copy would keep sync waiting for too long.
func isWorthRebuilding(t rows.Table, fromEmpty bool, limits RebuildLimits) (bool, error) {
	sliceCount, err := t.DB.Int("select count(*) from tabstep_staged where collection = ?", table.TextValue(t.Declaration.Name))
	switch {
	case err != nil || sliceCount < 2:
		return false, err
	case fromEmpty:
		return true, nil
	case t.Declaration.RowID() == "":
		// The copy goes by rowid, and the columns have taken all of its names.
		return false, nil
	}
	perSlice, sliceErr := weighFirstSlice(t, limits.Piece)
	pieces, copyErr := countPieces(t, limits.Piece)
	return pieces < float64(sliceCount)*perSlice*float64(limits.Ratio), errors.Join(sliceErr, copyErr)
}

// weighFirstSlice returns the share of a piece that the stage's first slice is worth. A few large
// rows are worth little, since they are applied as quickly as they are copied.
func weighFirstSlice(t rows.Table, piece rows.Size) (float64, error) {
	first, err := t.DB.Rows("select ops from tabstep_staged where collection = ? order by n limit 1", table.TextValue(t.Declaration.Name))
	if err != nil {
		return 0, err
	}
	batch := table.Batch(first[0][0].Bytes)
	ops, err := batch.Ops(len(t.Declaration.Columns))
	byRows := float64(len(ops)) / float64(piece.Rows)
	byBytes := float64(len(batch)) / float64(piece.Bytes) / applyCost
	return min(1, max(byRows, byBytes)), err
}

// countPieces estimates how many a copy would take, from the size of the first rows. Those may be
// much larger than the others, but no table is larger than the file.
func countPieces(t rows.Table, piece rows.Size) (float64, error) {
	_, first, err := firstPiece(t, rows.KeyRange{}, piece)
	if err != nil || !first.Reaches(piece) {
		return 0, err
	}
	rowCount, countErr := t.DB.Int("select count(*) from " + t.Quoted())
	fileBytes, bytesErr := t.DB.UsedBytes()
	if err := errors.Join(countErr, bytesErr); err != nil {
		return 0, err
	}
	most := float64(rowCount)/float64(piece.Rows) + float64(fileBytes)/float64(piece.Bytes)
	return min(float64(rowCount)/float64(first.Rows), most), nil
}

// hasRoomForCopy is asked beforehand, because the file never shrinks: a copy that used up the quota
// would leave none for the WAL. No table is larger than the file, and its sorts take as much again.
func hasRoomForCopy(db *sqlite.Conn, limits RebuildLimits) bool {
	fileBytes, err := db.UsedBytes()
	return err == nil && limits.HasRoom(2*fileBytes)
}
