package writes

import (
	"cmp"
	"math"

	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// maxUnconfirmedRows is where [FindUnconfirmed] stops taking in further writes.
const maxUnconfirmedRows = 200

// FindUnconfirmed lists the accepted writes, up to a number, that a collection has yet to confirm.
// Its owner asks the server about their rows.
func FindUnconfirmed(c *catalog.Collection, through uint64) (found wire.UnconfirmedWrites, err error) {
	db := c.Table().DB
	ops, err := db.Rows("select write, slot"+fromAcceptedOps+"order by n", c.NameValue(), table.IntValue(math.MaxInt64))
	if len(ops) == 0 {
		return found, err
	}
	last, err := db.Rows("select n, accepted from tabstep_writes where n = ?", ops[len(ops)-1][0])
	if len(last) == 0 {
		return found, err
	}
	found.Last = uint64(last[0][0].Int)
	found.AcceptedAt = last[0][1].Int

	bases, err := overlay.BasesOf(c.Table())
	if err != nil {
		return found, err
	}
	listed := map[table.Value]bool{overlay.NoSlot: true}
	for _, op := range ops {
		write, slot := uint64(op[0].Int), op[1]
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
		base, err := bases.At(slot)
		if err != nil {
			return found, err
		}
		if c.Life.IsObsolete() {
			base.Op = table.Op{Verb: table.Delete, Row: c.Declaration.KeyOf(base.Op.Row)}
		}
		found.Rows = found.Rows.Append(base.Op)
	}
	return found, nil
}
