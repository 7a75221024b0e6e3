package stage

import (
	"errors"
	"math"

	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A rebuildPhase is what the next piece of a rebuild does.
type rebuildPhase int

const (
	creating    rebuildPhase = iota // It makes the shadow table, if the stage is worth it.
	copyingRows                     // It copies the next rows.
	indexingKey                     // It indexes the copy's key, and mends the rows that writes have touched.
	copyingTags                     // It copies the next tags.
	replaying                       // It applies the next ops of the stage.
	indexing                        // It builds the next index.
	rebuilt                         // None is left, and the shadow table can be swapped in.
	givenUp                         // None is left, and the stage is applied in place.
)

// A Rebuild makes, piece by piece, the table that an appending stage will leave.
//
// To apply a large stage to the table that readers see would take one long SQLite transaction,
// which every write would wait for. So the stage is applied to a copy of the server's rows, in the
// collection's shadow table, and the request that publishes it only swaps the copy in. Writes go on
// meanwhile, since they never change the server's version of a row.
type Rebuild struct {
	basis  basis
	limits RebuildLimits
	// request is the last that has worked on it.
	request *wire.Request
	phase   rebuildPhase

	// uncopied has the rowids that are left to copy, and touched the keys that writes have changed meanwhile.
	uncopied rows.KeyRange
	touched  []table.Row
	lastTag  table.Row
	// unapplied is the rest of the slice that is being replayed, whose number is lastSlice.
	unapplied []table.Op
	lastSlice int64
	// indexes counts those that have been built.
	indexes int
}

// IsOver reports whether no piece is left to do.
func (r *Rebuild) IsOver() bool { return r.phase == rebuilt || r.phase == givenUp }

// GiveUp follows a piece that has failed. The stage is then applied in place, which needs less room.
func (r *Rebuild) GiveUp() { r.phase = givenUp }

// Advance does the next piece, within a transaction.
func (r *Rebuild) Advance(ch *change.Change, c *catalog.Collection) (err error) {
	switch r.phase {
	case creating:
		r.phase, err = r.create(c)
	case copyingRows:
		r.phase, err = r.copyRows(c)
	case indexingKey:
		r.phase, err = r.endCopy(ch, c)
	case copyingTags:
		r.phase, err = r.copyTags(c)
	case replaying:
		r.phase, err = r.replay(ch, c)
	default:
		r.phase, err = r.buildIndex(c)
	}
	return err
}

func (r *Rebuild) create(c *catalog.Collection) (rebuildPhase, error) {
	visible := c.Table()
	worthIt, err := isWorthRebuilding(visible, r.basis.fromEmpty, r.limits)
	if err != nil || !worthIt || !hasRoomForCopy(visible.DB, r.limits) {
		return givenUp, err
	}
	if r.basis.fromEmpty {
		return replaying, c.Shadow().Create(true)
	}
	last, err := visible.DB.Rows("select max(" + c.Declaration.RowID() + ") from " + visible.Quoted())
	if err != nil {
		return givenUp, err
	}
	r.uncopied = rows.KeyRange{Through: last[0]}
	return copyingRows, c.Shadow().Create(!canBeHeap(c.Declaration))
}

func (r *Rebuild) copyRows(c *catalog.Collection) (rebuildPhase, error) {
	piece, size, err := firstPiece(c.Table(), r.uncopied, r.limits.Piece)
	if err != nil {
		return givenUp, err
	}
	r.uncopied.After = piece.Through
	err = copyToShadow(c.Table(), piece)
	if size.Reaches(r.limits.Piece) {
		return copyingRows, err
	}
	return indexingKey, err
}

// noteTouched is told of each key that a write changes. A write between two pieces may move its
// row, which is then copied twice, wrongly or not at all.
func (r *Rebuild) noteTouched(key table.Row) {
	if r.phase == copyingRows || r.phase == indexingKey {
		r.touched = append(r.touched, key.Clone())
	}
}

// endCopy indexes the copy's key, and gives each row that a write has touched its server's version.
func (r *Rebuild) endCopy(ch *change.Change, c *catalog.Collection) (rebuildPhase, error) {
	if canBeHeap(c.Declaration) {
		if err := indexHeap(c.Shadow(), false); err != nil {
			return givenUp, err
		}
	}
	from, fromErr := ch.UnlistedWriter(c.Table())
	to, toErr := ch.UnlistedWriter(c.Shadow())
	if err := errors.Join(fromErr, toErr); err != nil {
		return givenUp, err
	}
	for _, key := range r.touched {
		shown, err := from.Rows.Get(key)
		if err != nil {
			return givenUp, err
		}
		if err := to.Rows.Put(shown); err != nil {
			return givenUp, err
		}
	}
	err := from.Bases.Each(func(base *overlay.Base) error { return to.Rows.Put(base.Op) })
	return copyingTags, err
}

func (r *Rebuild) copyTags(c *catalog.Collection) (next rebuildPhase, err error) {
	r.lastTag, err = c.Table().Tags().CopyToShadow(r.lastTag, r.limits.Piece.Rows)
	if r.lastTag == nil {
		return replaying, err
	}
	return copyingTags, err
}

// lastOpsSlice is the number under which the publishing request's own ops are replayed.
const lastOpsSlice = math.MaxInt64

func (r *Rebuild) replay(ch *change.Change, c *catalog.Collection) (rebuildPhase, error) {
	if len(r.unapplied) == 0 {
		if err := r.takeSlice(ch.DB, c); err != nil {
			return givenUp, err
		}
	}
	applier, err := shadowApplier(ch, c)
	if err != nil {
		return givenUp, err
	}
	count := min(len(r.unapplied), 1+r.limits.Piece.Rows/applyCost)
	for _, op := range r.unapplied[:count] {
		if err := applier.Op(op); err != nil {
			return givenUp, err
		}
	}
	r.unapplied = r.unapplied[count:]
	if len(r.unapplied) == 0 && r.lastSlice == lastOpsSlice {
		return indexing, nil
	}
	return replaying, nil
}

// takeSlice moves on to the next slice of the stage, or to the request's own ops.
func (r *Rebuild) takeSlice(db *sqlite.Conn, c *catalog.Collection) error {
	const findNext = "select n, ops from tabstep_staged where collection = ? and n > ? order by n limit 1"
	next, err := db.Rows(findNext, c.NameValue(), table.IntValue(r.lastSlice))
	if err != nil {
		return err
	}
	ops := r.basis.lastOps
	r.lastSlice = lastOpsSlice
	if len(next) > 0 {
		r.lastSlice = next[0][0].Int
		ops = next[0][1].Bytes
	}
	r.unapplied, err = table.Batch(ops).Ops(len(c.Declaration.Columns))
	return err
}

func (r *Rebuild) buildIndex(c *catalog.Collection) (rebuildPhase, error) {
	err := c.Shadow().BuildNextIndex()
	r.indexes++
	if r.indexes >= len(c.Declaration.Indexes) {
		return rebuilt, err
	}
	return indexing, err
}
