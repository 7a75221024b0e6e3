package store

import (
	"errors"
	"strings"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A large window is read in pieces, each of which begins after the last row of the one before.
// The store remembers nothing between them, and commits may come in between. [query.Window]
// makes one result of them.

// These stop a statement early.
var (
	errPieceIsFull    = errors.New("the piece is full")
	errWindowTooLarge = errors.New("the window is too large")
)

// seekShare is how many times as long a piece goes on as it took to find its first row. Where
// no index has the order, each piece sorts anew, and short ones would take for ever.
const seekShare = 3

// readPiece answers a window's query with its next rows.
func (s *Store) readPiece(c *collection, q query.Query, piece wire.Piece) (wire.Answer, error) {
	rest, err := restOf(c.d, q, piece)
	if err != nil {
		return wire.Answer{}, err
	}
	var answer wire.Answer
	var size Size
	var seek time.Duration
	began := s.now()
	err = s.selectRows(c, compile(c.d, rest), func(op table.Op) error {
		if size.Rows == 0 {
			seek = s.now() - began
		}
		isFull := !piece.ToTheEnd && size.reaches(s.limits.Piece) && s.now()-began >= seekShare*seek
		if isFull {
			return errPieceIsFull
		}
		answer.Rows = answer.Rows.Append(op)
		size = Size{Rows: size.Rows + 1, Bytes: len(answer.Rows)}
		if piece.Bytes+size.Bytes > s.limits.WindowBytes {
			return errWindowTooLarge
		}
		return nil
	})
	if errors.Is(err, errPieceIsFull) {
		answer.More, err = true, nil
		hasLargeRows := size.Rows < s.limits.Piece.Rows
		if piece.Rows == 0 && hasLargeRows {
			err = s.measureWindow(c, q)
		}
	}
	if errors.Is(err, errWindowTooLarge) {
		const message = "the rows of this query of %s are over %d MiB, which is more than a tab can hold; give it a limit or a filter"
		return wire.Answer{TooLarge: fault.From(fault.New(fault.TooLarge, message, c.d.Name, s.limits.WindowBytes>>20))}, nil
	}
	s.noteWindow(c, Size{Rows: piece.Rows + size.Rows, Bytes: piece.Bytes + size.Bytes})
	return answer, err
}

// restOf returns the query for the rows that the pieces before this one have not brought.
func restOf(d *table.Declaration, q query.Query, piece wire.Piece) (query.Query, error) {
	last, err := piece.After.Ops(len(d.Columns))
	if len(last) == 0 {
		return q, err
	}
	return q.After(d, last[0].Row, piece.Rows), err
}

// measuredPieces bounds how many rows are measured ahead of a read, in pieces.
const measuredPieces = 5

// measureWindow refuses a query of large rows before they are read. SQLite knows a value's size without reading it.
func (s *Store) measureWindow(c *collection, q query.Query) error {
	if most := measuredPieces * s.limits.Piece.Rows; q.Limit == query.NoLimit || q.Limit > most {
		q.Limit = most
	}
	bytes := 0
	return s.runCompiled(compileColumns(c.d, q, rowBytes(c.d)), func(row table.Row) error {
		bytes += int(row[0].Int)
		if bytes > s.limits.WindowBytes {
			return errWindowTooLarge
		}
		return nil
	})
}

// rowBytes returns an SQL expression for the size of a row's texts and blobs.
func rowBytes(d *table.Declaration) string {
	terms := []string{"0"}
	for _, column := range d.Columns {
		if class := column.Type.Class(); class == table.Text || class == table.Blob {
			terms = append(terms, bytesOf(column))
		}
	}
	return sumOf(terms)
}

func bytesOf(column table.Column) string {
	return "coalesce(octet_length(" + quote(column.Name) + "), 0)"
}

// sumOf nests its halves, since SQLite limits the depth of an expression.
func sumOf(terms []string) string {
	if len(terms) <= 8 {
		return strings.Join(terms, " + ")
	}
	half := len(terms) / 2
	return "(" + sumOf(terms[:half]) + ") + (" + sumOf(terms[half:]) + ")"
}
