package writes

import (
	"cmp"
	"math"

	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// maxUnconfirmedRows is where [FindUnconfirmed] stops taking in further writes.
const maxUnconfirmedRows = 200

// FindUnconfirmed lists the accepted writes, up to a number, that a collection has yet to confirm.
// Its owner asks the server about their rows.
func FindUnconfirmed(c *catalog.Collection, through uint64) (found wire.UnconfirmedWrites, err error) {
	ops, serverRow, err := unconfirmedOps(c)
	if len(ops) == 0 {
		return found, err
	}
	last, err := c.Table().DB.Rows("select n, accepted from tabstep_writes where n = ?", sqlite.Uint(ops[len(ops)-1].write))
	if len(last) == 0 {
		return found, err
	}
	found.Last = uint64(last[0][0].Int)
	found.AcceptedAt = last[0][1].Int

	listed := map[table.Value]bool{overlay.NoSlot: true}
	for _, op := range ops {
		write, slot := op.write, op.slot
		// The list ends only between two writes.
		isFull := write != found.Through && len(listed) > maxUnconfirmedRows
		if write > through || isFull {
			break
		}
		found.First = cmp.Or(found.First, write)
		found.Through = write
		if listed[slot] {
			continue
		}
		listed[slot] = true
		row, err := serverRow(slot)
		if err != nil {
			return found, err
		}
		if c.Life.IsObsolete() {
			row = table.Op{Verb: table.Delete, Row: c.Declaration.KeyOf(row.Row)}
		}
		found.Rows = found.Rows.Append(row)
	}
	return found, nil
}

// A serverRowFinder returns the server's version of the row in a slot.
type serverRowFinder func(slot table.Value) (table.Op, error)

// unconfirmedOps returns the ops of accepted writes that a collection or a partition has yet to confirm.
func unconfirmedOps(c *catalog.Collection) ([]placedOp, serverRowFinder, error) {
	if c.Partition != nil {
		placed, err := placeForReading(c.Root())
		if err != nil {
			return nil, nil, err
		}
		return placed.awaiting(c.Partition), func(slot table.Value) (table.Op, error) { return placed.copyIn(c, slot) }, nil
	}
	stored, err := c.Table().DB.Rows("select write, slot"+fromAcceptedOps+"order by n", c.NameValue(), table.IntValue(math.MaxInt64))
	if len(stored) == 0 {
		return nil, nil, err
	}
	bases, err := overlay.BasesOf(c.Table())
	if err != nil {
		return nil, nil, err
	}
	ops := make([]placedOp, len(stored))
	for i, row := range stored {
		ops[i] = placedOp{write: uint64(row[0].Int), slot: row[1]}
	}
	return ops, func(slot table.Value) (table.Op, error) {
		base, err := bases.At(slot)
		if err != nil {
			return table.Op{}, err
		}
		return base.Op, nil
	}, nil
}
