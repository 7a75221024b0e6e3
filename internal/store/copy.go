package store

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tabstep/tabstep/internal/table"
)

// A rebuild begins with a copy of the server's rows. It keeps their order on disk, in which both
// the copy and a server's transaction touch the fewest pages.
//
// A write between two pieces may move its row, which is then copied twice, wrongly or not at
// all. So the keys that writes touch are noted, and their rows are mended once the copy has ended.

// A keyRange holds the keys after one and through another. A nil bound is no bound.
type keyRange struct{ after, through []table.Value }

// where returns the range as an SQL condition on the given key columns.
func (k keyRange) where(columns string) (condition string, args []table.Value) {
	condition = " where true"
	if k.after != nil {
		condition += fmt.Sprintf(" and (%s) > %s", columns, parameters(len(k.after)))
		args = append(args, k.after...)
	}
	if k.through != nil {
		condition += fmt.Sprintf(" and (%s) <= %s", columns, parameters(len(k.through)))
		args = append(args, k.through...)
	}
	return condition, args
}

// beginCopy makes the shadow table, and notes which rows there are to copy.
func (r *rebuild) beginCopy(ch *change, c *collection) error {
	last, err := ch.db.rows("select max(" + c.d.RowID() + ") from " + quote(c.d.Name))
	if err != nil {
		return err
	}
	r.phase, r.uncopied = copyingRows, keyRange{through: last[0]}
	return ch.create(c.shadow(), !canHeap(c.d))
}

func (r *rebuild) copyRows(ch *change, c *collection) error {
	from, to, rowID := c.table(), c.shadow(), c.d.RowID()
	piece, size, err := ch.firstPiece(from, r.uncopied)
	if err != nil {
		return err
	}
	r.uncopied.after = piece.through
	if !size.reaches(ch.limits.Piece) {
		r.phase = indexingKey
	}

	var columns []string
	if canHeap(c.d) {
		columns = append(columns, rowID)
	}
	for _, column := range c.d.Columns {
		columns = append(columns, quote(column.Name))
	}
	where, args := piece.where(rowID)
	statement := fmt.Sprintf("insert into %[1]s (%[2]s) select %[2]s from %[3]s", quote(to.name), strings.Join(columns, ", "), quote(from.name))
	if err := ch.db.run(statement+where, args...); err != nil || len(c.d.Search) == 0 {
		return err
	}
	return ch.db.run(to.fillSearch()+where+" order by 1", args...)
}

// firstPiece returns the start of a range of rowids, as far as it makes one piece.
func (s *Store) firstPiece(r relation, rowIDs keyRange) (piece keyRange, size Size, err error) {
	where, args := rowIDs.where(r.d.RowID())
	statement := fmt.Sprintf("select %s, %s from %s%s order by 2", rowBytes(r.d), r.d.RowID(), quote(r.name), where)
	err = s.db.query(statement, args, func(row table.Row) error {
		size.Rows++
		size.Bytes += int(row[0].Int)
		if !size.reaches(s.limits.Piece) {
			return nil
		}
		rowIDs.through = row[1:].Clone()
		return errPieceIsFull
	})
	if errors.Is(err, errPieceIsFull) {
		err = nil
	}
	return rowIDs, size, err
}

// countPieces estimates how many a copy would take, from the size of the first rows. Those may be
// much larger than the others, but no table is larger than the file.
func (s *Store) countPieces(r relation) (float64, error) {
	_, first, err := s.firstPiece(r, keyRange{})
	if err != nil || !first.reaches(s.limits.Piece) {
		return 0, err
	}
	counted, countErr := s.db.rows("select count(*) from " + quote(r.name))
	used, usedErr := s.usedBytes()
	if err := errors.Join(countErr, usedErr); err != nil {
		return 0, err
	}
	rows, piece := float64(counted[0][0].Int), s.limits.Piece
	most := rows/float64(piece.Rows) + float64(used)/float64(piece.Bytes)
	return min(rows/float64(first.Rows), most), nil
}

// noteTouched is told of each row that is stored or deleted.
func (s *Store) noteTouched(rel relation, row table.Row) {
	r := s.rebuilds[rel.d.Name]
	isCopying := r != nil && (r.phase == copyingRows || r.phase == indexingKey)
	if isCopying && rel.name == rel.d.Name {
		r.touched = append(r.touched, rel.d.KeyOf(row).Clone())
	}
}

// endCopy indexes the copy's key, and gives each row that a write has touched its server's version.
func (r *rebuild) endCopy(ch *change, c *collection) error {
	r.phase = copyingTags
	if canHeap(c.d) {
		if err := ch.indexHeap(c.shadow(), false); err != nil {
			return err
		}
	}
	from, fromErr := ch.writer(c.table(), unseen)
	to, toErr := ch.writer(c.shadow(), unseen)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	for _, key := range r.touched {
		shown, err := from.shown(key)
		if err == nil {
			err = to.put(shown)
		}
		if err != nil {
			return err
		}
	}
	return ch.eachAside(c.table(), func(a *aside) error { return to.put(a.base) })
}

func (r *rebuild) copyTags(ch *change, c *collection) error {
	where, args := keyRange{after: r.lastTag}.where("row, slot")
	args = append([]table.Value{c.shadow().tagged()}, args...)
	args = append(args, c.table().tagged(), table.IntValue(int64(ch.limits.Piece.Rows)))
	statement := "insert into tabstep_tags select ?, row, slot, tags from tabstep_tags" + where + " and relation = ? order by row, slot limit ?"
	if err := ch.db.run(statement, args...); err != nil {
		return err
	}
	if ch.db.Changes() == 0 {
		r.phase = replaying
		return nil
	}
	const findLast = "select row, slot from tabstep_tags where relation = ? order by row desc, slot desc limit 1"
	last, err := ch.db.rows(findLast, c.shadow().tagged())
	if err == nil {
		r.lastTag = last[0]
	}
	return err
}
