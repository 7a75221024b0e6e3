package collection

import (
	"errors"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/hydration"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A Reading is the store's answer to some queries, at one position.
type Reading struct {
	Position wire.Position
	State    wire.State
	// Pieces and TooLarge have an entry for each query.
	Pieces   []query.Piece
	TooLarge []error
}

// Read is a hydration: it asks the store for the rows of some queries. It takes a pass from the gate (T1).
func (c *Collection) Read(pass hydration.Pass, request *wire.Read, queries []query.Query, done func(Reading, error)) *coordinator.Call {
	pass.Check()
	request.Target = c.Target
	c.NoteHydration(len(queries))
	for _, q := range queries {
		request.Queries = append(request.Queries, q.Encode(c.Declaration))
	}
	return c.env.Link.Call(request, func(reply *wire.Reply, err error) {
		if err != nil {
			done(Reading{}, err)
			return
		}
		done(c.decodeReading(reply))
	})
}

func (c *Collection) decodeReading(reply *wire.Reply) (Reading, error) {
	reading := Reading{Position: reply.Position, State: reply.States[0]}
	for _, answer := range reply.Answers {
		piece := query.Piece{Seq: reply.Seq, NewestCommit: reading.State.Seq, Bytes: len(answer.Rows), More: answer.More}
		rowsErr := answer.Rows.Each(len(c.Declaration.Columns), func(op table.Op) error {
			op.Row = op.Row.Clone()
			piece.Rows = append(piece.Rows, op.Shown())
			return nil
		})
		coverage, coverageErr := query.DecodeCoverages(c.Declaration, answer.Covered)
		if err := errors.Join(rowsErr, coverageErr); err != nil {
			return Reading{}, err
		}
		piece.Coverage = coverage
		reading.Pieces = append(reading.Pieces, piece)
		reading.TooLarge = append(reading.TooLarge, answer.TooLarge.Err())
	}
	return reading, nil
}

// NoteHydration shows the inspector a read of so many windows.
func (c *Collection) NoteHydration(windows int) { c.timeline.add(c.Name(), "hydration", 0, windows) }
