package store

import (
	"errors"
	"math"
	"slices"

	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// To apply a large stage to the table that readers see would take one long SQLite transaction,
// which every write would wait for. So the stage is applied in pieces to a copy of the server's
// rows, in the collection's shadow table, and the commit that publishes it only swaps the copy in.
//
// Writes go on meanwhile, since they never change the server's version of a row. Only the store's
// memory knows of a rebuild, so the next term begins it again. One that fails is given up, and
// the stage is applied in place, which needs less room.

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

// A rebuild is the progress in making the table that a stage will leave.
type rebuild struct {
	basis basis
	// request is the last that has worked on it.
	request *wire.Request
	phase   rebuildPhase
	// uncopied has the rowids that are left to copy, and touched the keys that writes have changed meanwhile.
	uncopied keyRange
	touched  []table.Row
	lastTag  []table.Value
	// unapplied is the rest of the slice that is being replayed, whose number is lastSlice.
	unapplied []table.Op
	lastSlice int64
	// indexes counts those that have been built.
	indexes int
}

// A basis is all that decides what a rebuild makes.
type basis struct {
	spec       string
	generation uint64
	// revision changes with the stage, and with the server's rows.
	revision wire.Revision
	// lastOps are those of the commit that publishes the stage.
	lastOps string
	// fromEmpty is true if the stage replaces the stored rows, so that none are copied.
	fromEmpty bool
}

func basisOf(c *collection, m *wire.Commit, fromEmpty bool) basis {
	return basis{c.spec, c.Generation, m.Base, borrow(m.Ops), fromEmpty}
}

// rebuildFurther does one piece of the work that is to come before a commit. It returns false if there is none.
func (s *Store) rebuildFurther(request *wire.Request) bool {
	m, isCommit := request.Body.(*wire.Commit)
	if !isCommit || m.Step != wire.Publish || s.sealed {
		return false
	}
	c, err := s.builtOn(m)
	if err != nil || c.Stage != wire.Appending {
		return false
	}
	basis := basisOf(c, m, c.Obsolete || m.Replace || m.Void)
	r := s.rebuilds[c.d.Name]
	if r != nil && r.basis != basis && slices.Contains(s.Queued(), r.request) {
		// Two owners are publishing one stage. Were each to begin anew, neither would end.
		return true
	}
	if r == nil || r.basis != basis {
		r = &rebuild{basis: basis}
		s.rebuilds[c.d.Name] = r
	}
	r.request = request
	if r.phase == rebuilt || r.phase == givenUp {
		return false
	}

	ch := &change{Store: s}
	if err := s.db.transaction(func() error { return r.advance(ch, c) }); err != nil {
		s.disk.RolledBack()
		// Damage ends the store, and any other error only the rebuild.
		_ = s.judge(err)
		r.phase = givenUp
		// If this fails too, the commit drops the table.
		if s.db.transaction(func() error { return ch.drop(c.shadow()) }) != nil {
			s.disk.RolledBack()
		}
	}
	return true
}

// advance does the next piece, within a transaction.
func (r *rebuild) advance(ch *change, c *collection) error {
	switch r.phase {
	case creating:
		return r.create(ch, c)
	case copyingRows:
		return r.copyRows(ch, c)
	case indexingKey:
		return r.endCopy(ch, c)
	case copyingTags:
		return r.copyTags(ch, c)
	case replaying:
		return r.replay(ch, c)
	default:
		return r.buildIndex(ch, c)
	}
}

func (r *rebuild) create(ch *change, c *collection) error {
	worthIt, err := r.isWorthIt(ch, c)
	if err != nil || !worthIt || !ch.hasRoomForCopy() {
		r.phase = givenUp
		return err
	}
	if !r.basis.fromEmpty {
		return r.beginCopy(ch, c)
	}
	r.phase = replaying
	return ch.create(c.shadow(), true)
}

// isWorthIt is false if the stage is a single slice, or the table so much larger than the stage
// that a copy would keep sync waiting for too long.
func (r *rebuild) isWorthIt(ch *change, c *collection) (bool, error) {
	counted, err := ch.db.rows("select count(*) from tabstep_staged where collection = ?", c.name())
	if err != nil {
		return false, err
	}
	sliceCount := counted[0][0].Int
	if sliceCount < 2 || r.basis.fromEmpty {
		return sliceCount >= 2, nil
	}
	if c.d.RowID() == "" {
		// The copy goes by rowid, and the columns have taken all of its names.
		return false, nil
	}
	perSlice, sliceErr := ch.weighFirstSlice(c)
	pieces, copyErr := ch.countPieces(c.table())
	return pieces < float64(sliceCount)*perSlice*float64(ch.limits.RebuildRatio), errors.Join(sliceErr, copyErr)
}

// weighFirstSlice returns the share of a piece that the stage's first slice is worth. A few large
// rows are worth little, since they are applied as quickly as they are copied.
func (s *Store) weighFirstSlice(c *collection) (float64, error) {
	first, err := s.db.rows("select ops from tabstep_staged where collection = ? order by n limit 1", c.name())
	if err != nil {
		return 0, err
	}
	batch := table.Batch(first[0][0].Bytes)
	ops, err := batch.Ops(len(c.d.Columns))
	byRows := float64(len(ops)) / float64(s.limits.Piece.Rows)
	byBytes := float64(len(batch)) / float64(s.limits.Piece.Bytes) / replayShare
	return min(1, max(byRows, byBytes)), err
}

// hasRoomForCopy is asked beforehand, because the file never shrinks: a copy that used up the quota
// would leave none for the WAL. No table is larger than the file, and its sorts take as much again.
func (s *Store) hasRoomForCopy() bool {
	used, err := s.usedBytes()
	return err == nil && !s.facts.Memory && s.disk.HasRoom(2*used)
}

// usedBytes returns the size of the file without its free pages.
func (s *Store) usedBytes() (int64, error) {
	pages, pagesErr := s.db.rows("pragma page_count")
	free, freeErr := s.db.rows("pragma freelist_count")
	if err := errors.Join(pagesErr, freeErr); err != nil {
		return 0, err
	}
	return (pages[0][0].Int - free[0][0].Int) * pageSize, nil
}

// replayShare is how many times as much it may cost to apply an op as to copy a row.
const replayShare = 8

// lastOpsSlice is the number under which the publishing commit's own ops are replayed.
const lastOpsSlice = math.MaxInt64

func (r *rebuild) replay(ch *change, c *collection) error {
	if len(r.unapplied) == 0 {
		if err := r.takeSlice(ch, c); err != nil {
			return err
		}
	}
	w, err := ch.writer(c.shadow(), unseen)
	if err != nil {
		return err
	}
	count := min(len(r.unapplied), 1+ch.limits.Piece.Rows/replayShare)
	for _, op := range r.unapplied[:count] {
		if err := w.write(op); err != nil {
			return err
		}
	}
	r.unapplied = r.unapplied[count:]
	if len(r.unapplied) == 0 && r.lastSlice == lastOpsSlice {
		r.phase = indexing
	}
	return nil
}

// takeSlice moves on to the next slice of the stage, or to the commit's own ops.
func (r *rebuild) takeSlice(ch *change, c *collection) error {
	const findNext = "select n, ops from tabstep_staged where collection = ? and n > ? order by n limit 1"
	next, err := ch.db.rows(findNext, c.name(), table.IntValue(r.lastSlice))
	if err != nil {
		return err
	}
	ops := r.basis.lastOps
	r.lastSlice = lastOpsSlice
	if len(next) > 0 {
		r.lastSlice, ops = next[0][0].Int, next[0][1].Bytes
	}
	r.unapplied, err = table.Batch(ops).Ops(len(c.d.Columns))
	return err
}

func (r *rebuild) buildIndex(ch *change, c *collection) error {
	r.indexes++
	if r.indexes >= len(c.d.Indexes) {
		r.phase = rebuilt
	}
	return ch.buildIndexes(c.shadow(), 1)
}

// takeRebuilt reports whether the shadow table holds the rows that a commit is to publish.
func (ch *change) takeRebuilt(c *collection, m *wire.Commit, fromEmpty bool) bool {
	r := ch.rebuilds[c.d.Name]
	delete(ch.rebuilds, c.d.Name)
	return r != nil && r.phase == rebuilt && r.basis == basisOf(c, m, fromEmpty)
}

// swapRebuilt publishes an appending stage that has been rebuilt.
func (ch *change) swapRebuilt(c *collection) error {
	if err := ch.swap(c, nil); err != nil {
		return err
	}
	return ch.dropSlices(c)
}

// dropRebuild removes what a rebuild of this term or an earlier one has left. It must be
// called only for an appending stage.
func (ch *change) dropRebuild(c *collection) error {
	delete(ch.rebuilds, c.d.Name)
	return ch.drop(c.shadow())
}
