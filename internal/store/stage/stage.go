// Package stage owns a source's transactions that are too large for one commit. They come in
// slices that readers cannot see, and are published whole.
//
// A replacement is appended to a shadow table, which is swapped in. Any other transaction is kept
// as batches of ops, and is applied to a copy of the table by a [Rebuild], or else in place. A partition
// shares its table, so all of its transactions are kept as batches, and are applied in place.
package stage

import (
	"errors"

	"github.com/tabstep/tabstep/internal/store/apply"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

var errNoStage = errors.New("a slice came for a stage that does not exist")

// A Stage is one collection's unpublished work, as one change sees it.
type Stage struct {
	change     *change.Change
	collection *catalog.Collection
	rebuilds   *Rebuilds
}

// Of returns the stage of a collection, which may hold nothing.
func Of(ch *change.Change, c *catalog.Collection, rebuilds *Rebuilds) Stage {
	return Stage{change: ch, collection: c, rebuilds: rebuilds}
}

// AddSlice adds ops to the stage.
func (s Stage) AddSlice(m *wire.StageSlice) error {
	if m.First {
		if err := s.begin(m.Replace); err != nil {
			return err
		}
	}
	s.collection.StageCursor = m.Cursor
	if err := s.addOps(m.Ops); err != nil {
		return err
	}
	return s.collection.Txids().AddStaged(m.Txids)
}

func (s Stage) begin(replace bool) error {
	c := s.collection
	if err := s.Drop(); err != nil {
		return err
	}
	switch {
	case !replace:
		c.Life.Apply(catalog.AppendingBegun)
		return nil
	case c.Partition != nil:
		c.Life.Apply(catalog.HeapBegun, catalog.KeyIndexed)
		return nil
	case canBeHeap(c.Declaration):
		c.Life.Apply(catalog.HeapBegun)
	default:
		c.Life.Apply(catalog.HeapBegun, catalog.KeyIndexed)
	}
	return c.Shadow().Create(!c.Life.StageIsHeap())
}

func (s Stage) addOps(ops table.Batch) error {
	switch {
	case s.collection.Life.Stage() == wire.NoStage:
		return errNoStage
	case s.hasShadow():
		return s.fillShadow(ops)
	}
	return s.change.DB.Run("insert into tabstep_staged (collection, ops) values (?, ?)", s.collection.RecordName(), sqlite.Blob(ops))
}

// hasShadow reports whether the stage is a table that will be swapped in.
func (s Stage) hasShadow() bool {
	return s.collection.Life.Stage() == wire.Replacing && s.collection.Partition == nil
}

// fillShadow applies ops to the shadow table.
func (s Stage) fillShadow(ops table.Batch) error {
	c := s.collection
	if c.Life.StageIsHeap() {
		batch := surveyBatch(ops, len(c.Declaration.Columns))
		if batch.keyMayRepeat {
			c.Life.Apply(catalog.RepeatsAllowed)
		}
		if !batch.needsKey {
			return appendToHeap(c.Shadow(), ops, batch.count)
		}
		if err := s.indexKey(); err != nil {
			return err
		}
	}
	applier, err := shadowApplier(s.change, c)
	if err != nil {
		return err
	}
	return applier.Batch(ops)
}

func shadowApplier(ch *change.Change, c *catalog.Collection) (*apply.Applier, error) {
	w, err := ch.UnlistedWriter(c.Shadow())
	if err != nil {
		return nil, err
	}
	return apply.New(w)
}

// BuildNextIndex builds one index of a replacement: the key's first, and then the declared ones.
func (s Stage) BuildNextIndex() error {
	if s.collection.Life.StageIsHeap() {
		return s.indexKey()
	}
	return s.collection.Shadow().BuildNextIndex()
}

// indexKey ends the heap, if the stage is one.
func (s Stage) indexKey() error {
	c := s.collection
	if !c.Life.StageIsHeap() {
		return nil
	}
	mayRepeat := c.Life.HeapMayRepeatKeys()
	c.Life.Apply(catalog.KeyIndexed)
	return indexHeap(c.Shadow(), mayRepeat)
}

// Publish applies the stage, and then the request's own ops, to the rows that readers see. With
// fromEmpty, the stored rows go first.
func (s Stage) Publish(m *wire.PublishStage, fromEmpty bool, draft *change.Draft) error {
	c := s.collection
	if err := c.Txids().PublishStaged(); err != nil {
		return err
	}
	s.change.LeavesLongWAL = true
	if s.hasShadow() {
		return s.swap(m.Ops)
	}
	if c.Partition != nil || !s.rebuilds.takeFinished(c, basisOf(c, m, fromEmpty)) {
		return s.publishInPlace(m.Ops, fromEmpty, draft)
	}
	draft.Reload()
	if err := s.swap(nil); err != nil {
		return err
	}
	return s.dropSlices()
}

// swap puts the shadow table in the place of the collection's, with its last ops.
func (s Stage) swap(lastOps table.Batch) error {
	c, shadow := s.collection, s.collection.Shadow()
	if err := s.fillShadow(lastOps); err != nil {
		return err
	}
	if err := s.indexKey(); err != nil {
		return err
	}
	if err := shadow.BuildIndexes(); err != nil {
		return err
	}
	if err := c.Table().Drop(); err != nil {
		return err
	}
	s.end()
	c.Swaps++
	if err := s.change.DB.Exec("alter table " + shadow.Quoted() + " rename to " + c.Table().Quoted()); err != nil {
		return err
	}
	return s.change.ReapplyWrites(c.Table())
}

// publishInPlace applies a stage of batches to the table itself, holding one slice in memory at a time.
func (s Stage) publishInPlace(lastOps table.Batch, fromEmpty bool, draft *change.Draft) error {
	c := s.collection
	if c.Life.Stage() == wire.NoStage {
		return errNoStage
	}
	applier, err := s.change.Applier(c, fromEmpty, draft)
	if err != nil {
		return err
	}
	const findSlices = "select ops from tabstep_staged where collection = ? order by n"
	err = s.change.DB.Query(findSlices, []table.Value{c.RecordName()}, func(row table.Row) error {
		return applier.Batch(table.Batch(row[0].Bytes))
	})
	if err != nil {
		return err
	}
	if err := s.Drop(); err != nil {
		return err
	}
	return applier.Batch(lastOps)
}

// Drop gives the stage up, if there is one.
func (s Stage) Drop() error {
	c := s.collection
	kind := c.Life.Stage()
	if kind == wire.NoStage {
		return nil
	}
	s.end()
	if err := c.Txids().DropStaged(); err != nil {
		return err
	}
	if c.Partition != nil {
		return s.dropSlices()
	}
	if kind == wire.Replacing {
		return c.Shadow().Drop()
	}
	if err := s.DropRebuild(); err != nil {
		return err
	}
	return s.dropSlices()
}

// DropRebuild removes what a rebuild of this term or an earlier one has left. It must be
// called only for an appending stage.
func (s Stage) DropRebuild() error {
	s.rebuilds.forget(s.collection)
	return s.collection.Shadow().Drop()
}

func (s Stage) end() {
	s.collection.Life.Apply(catalog.StageEnded)
	s.collection.StageCursor = ""
}

func (s Stage) dropSlices() error {
	return s.change.DB.Run("delete from tabstep_staged where collection = ?", s.collection.RecordName())
}
