package evict

import (
	"slices"

	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/writes"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// This file evicts by age. What is in use is known from the owner, who syncs partitions, and from the
// marks that reads leave. Live queries are read again well within keepFor, so their rows never grow old.

// reportDelay is how many milliseconds a tab may take to tell the owner that it shows rows with no mark.
const reportDelay = 10_000

// Sweep records what is in use, and evicts what has not been for too long.
func (e *Evictor) Sweep(m *wire.Sweep) error {
	c, now := e.collection, e.change.At
	keepFor, ages := c.Declaration.KeepFor()
	marks := e.change.Catalog.Marks(c.Declaration)
	if err := e.stamp(m.Partitions, marks); err != nil {
		return err
	}
	if c.Declaration.IsPartitioned() {
		// After a salvage or a change of columns, a write may have no partition to wait for.
		if err := writes.Settle(e.change, c, e.editor.Writer); err != nil {
			return err
		}
	}
	if !ages {
		return nil
	}
	if m.MadeIn != "" {
		// Only an owner's sweep knows which of the readers are still there.
		e.change.AfterCommit(func() { marks.Clear(now, reportDelay) })
	}
	mayBeUnreported := marks.AnyRowAt != 0 && now-marks.AnyRowAt < reportDelay
	if m.ShowsAnyRow || mayBeUnreported {
		return nil
	}
	usedSince := now - keepFor.Milliseconds()
	if c.Declaration.IsPartitioned() {
		return e.evictPartitionsUsedBefore(usedSince)
	}
	return e.evictCoverageUsedBefore(usedSince, marks)
}

func (e *Evictor) stamp(synced []string, read *catalog.Marks) error {
	c := e.collection
	if !c.Declaration.IsPartitioned() {
		return e.stampCoverage(read)
	}
	if read != nil {
		synced = slices.Concat(synced, read.Partitions())
	}
	for _, name := range synced {
		e.change.Dirty = true
		if err := c.StampPartition(name, e.change.At); err != nil {
			return err
		}
	}
	return nil
}

func (e *Evictor) stampCoverage(read *catalog.Marks) error {
	if read == nil {
		return nil
	}
	coverage := e.collection.Coverage()
	if err := coverage.Prepare(e.limits.Coverages); err != nil {
		return err
	}
	return coverage.Stamp(read, e.change.At)
}

// evictPartitionsUsedBefore passes over the partitions that have unsettled writes, whose rows those are shown on.
func (e *Evictor) evictPartitionsUsedBefore(at int64) error {
	c := e.collection
	old, err := c.PartitionsUsedBefore(at)
	if len(old) == 0 {
		return err
	}
	hasWrites, err := writes.PartitionsWithWrites(c, e.editor.Writer)
	if err != nil {
		return err
	}
	old = slices.DeleteFunc(old, func(partition *catalog.Collection) bool { return hasWrites[partition.Partition.Name] })
	if len(old) == 0 {
		return nil
	}
	changesBefore := e.change.DB.Raw.TotalChanges()
	for _, partition := range old {
		if err := e.evictPartition(partition); err != nil {
			return err
		}
		if e.change.DB.Raw.TotalChanges()-changesBefore >= int64(e.limits.Rows) {
			break
		}
	}
	// In a new epoch, a reader whose use came too late keeps its rows until they are loaded again (T2).
	c.Epoch++
	c.RowsEpoch = c.Epoch
	e.announce()
	return nil
}

// evictCoverageUsedBefore takes with the old coverage every row that no other holds, that no write touches, and that has not just been read.
// Later sweeps look again at the rows that it spares.
func (e *Evictor) evictCoverageUsedBefore(at int64, read *catalog.Marks) error {
	c := e.collection
	if c.Life.IsWhole() {
		return nil
	}
	coverage := c.Coverage()
	hasDropped, err := coverage.DropUsedBefore(at)
	if err != nil {
		return err
	}
	hasNone, err := coverage.IsEmpty()
	if err != nil || !hasDropped && !hasNone && !read.HasSparedRows {
		return err
	}
	hasSpared := false
	count, err := e.deleteRows(func(base *overlay.Base, row table.Row) (bool, error) {
		isHeld, err := coverage.Holds(row)
		if isHeld || err != nil {
			return false, err
		}
		isSpared := base != nil || read.HasRow(c.Declaration, row, e.change.At)
		hasSpared = hasSpared || isSpared
		return !isSpared, nil
	})
	e.change.AfterCommit(func() { read.HasSparedRows = hasSpared })
	if err != nil || count == 0 && !hasDropped {
		return err
	}
	e.announce()
	return e.fenceSource()
}
