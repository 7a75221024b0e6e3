package reads

import (
	"errors"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A large window is read in pieces, each of which begins after the last row of the one before.
// The store remembers nothing between them, and commits may come in between. [query.Window]
// makes one result of them.

// These errors stop a statement early.
var (
	errPieceIsFull    = errors.New("the piece is full")
	errWindowTooLarge = errors.New("the window is too large")
)

// seekShare is how many times as long a piece goes on as it took to find its first row. Where
// no index has the order, each piece sorts anew, and short ones would take for ever.
const seekShare = 3

// readPiece answers a window's query with its next rows.
func (r Reader) readPiece(q query.Query, piece wire.PieceRequest) (wire.Answer, error) {
	d := r.Collection.Declaration
	rest, err := restOf(d, q, piece)
	if err != nil {
		return wire.Answer{}, err
	}
	var answer wire.Answer
	var size rows.Size
	var seekTime time.Duration
	began := r.Now()
	err = r.eachRow(Compile(d, rest), func(op table.Op) error {
		if size.Rows == 0 {
			seekTime = r.Now() - began
		}
		isFull := !piece.ToTheEnd && size.Reaches(r.Limits.Piece)
		if isFull && r.Now()-began >= seekShare*seekTime {
			return errPieceIsFull
		}
		answer.Rows = answer.Rows.Append(op)
		size = rows.Size{Rows: size.Rows + 1, Bytes: len(answer.Rows)}
		if piece.Bytes+size.Bytes > r.Limits.WindowBytes {
			return errWindowTooLarge
		}
		return nil
	})
	if errors.Is(err, errPieceIsFull) {
		answer.More = true
		err = nil
		hasLargeRows := size.Rows < r.Limits.Piece.Rows
		if piece.Rows == 0 && hasLargeRows {
			err = r.measureWindow(q)
		}
	}
	if errors.Is(err, errWindowTooLarge) {
		const message = "the rows of this query of %s are over %d MiB, which is more than a tab can hold; give it a limit or a filter"
		return wire.Answer{TooLarge: fault.From(fault.New(fault.TooLarge, message, d.Name, r.Limits.WindowBytes>>20))}, nil
	}
	r.OnWindow(d.Name, rows.Size{Rows: piece.Rows + size.Rows, Bytes: piece.Bytes + size.Bytes})
	return answer, err
}

// restOf returns the query for the rows that the pieces before this one have not brought.
func restOf(d *table.Declaration, q query.Query, piece wire.PieceRequest) (query.Query, error) {
	last, err := piece.After.Ops(len(d.Columns))
	if len(last) == 0 {
		return q, err
	}
	return q.Rest(last[0].Row, piece.Rows), err
}

// measuredPieces bounds how many rows are measured ahead of a read, in pieces.
const measuredPieces = 5

// measureWindow refuses a query of large rows before they are read.
func (r Reader) measureWindow(q query.Query) error {
	d := r.Collection.Declaration
	if most := measuredPieces * r.Limits.Piece.Rows; q.Limit == query.NoLimit || q.Limit > most {
		q.Limit = most
	}
	total := 0
	return r.Runner.run(compileColumns(d, q, rows.RowBytes(d)), func(row table.Row) error {
		total += int(row[0].Int)
		if total > r.Limits.WindowBytes {
			return errWindowTooLarge
		}
		return nil
	})
}
