// Package evict takes the server's rows out of the store: whole partitions, or rows that were fetched on
// demand. Rows and their coverage go in one commit, and no unsettled write goes with them (P3).
package evict

import (
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/apply"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/stage"
	"github.com/tabstep/tabstep/internal/store/writes"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// Limits bounds an eviction.
type Limits struct {
	// Rows is how many a sweep evicts before it leaves further partitions to the next.
	Rows int
	// Coverages is how many entries a shelf keeps.
	Coverages int
}

// An Evictor takes rows out of one collection, within a change.
type Evictor struct {
	change   *change.Change
	rebuilds *stage.Rebuilds
	limits   Limits

	collection *catalog.Collection
	editor     *change.Editor
}

// New returns an evictor for a collection as a tab has declared it.
func New(ch *change.Change, rebuilds *stage.Rebuilds, limits Limits, target wire.Target) (*Evictor, error) {
	editor, err := ch.EditorOf(target)
	if err != nil {
		return nil, err
	}
	return &Evictor{change: ch, rebuilds: rebuilds, limits: limits, collection: editor.Collection, editor: editor}, nil
}

// Evict takes out the rows that match a query's filter.
func (e *Evictor) Evict(queryText string) error {
	d := e.collection.Declaration
	q, err := query.Decode(d, queryText)
	if err != nil {
		return err
	}
	if d.IsPartitioned() {
		return e.evictPartitions(q.Filter)
	}
	e.announceAsked()
	return e.evictMatching(q.Filter)
}

func (e *Evictor) announceAsked() {
	e.collection.Evictions.Asked++
	e.announce()
}

// announce has tabs read their rows again, since a notice cannot take coverage away.
func (e *Evictor) announce() {
	e.collection.Evictions.All++
	e.editor.Reload()
	e.change.NoteEvicted(e.collection)
}

func (e *Evictor) evictPartitions(filter query.Filter) error {
	d := e.collection.Declaration
	for _, condition := range filter.Leaves() {
		if !slices.Contains(d.PartitionBy, condition.Column) {
			const message = "%s is evicted a partition at a time, so evict() can filter only by the columns of partitionBy, and not by %q"
			return fault.New(fault.InvalidQuery, message, d.Name, d.Columns[condition.Column].Name)
		}
	}
	stored, err := e.collection.Partitions()
	stored = slices.DeleteFunc(stored, func(c *catalog.Collection) bool { return !filter.Match(d, c.Partition.Values) })
	if len(stored) == 0 {
		return err
	}
	e.announceAsked()
	for _, partition := range stored {
		if err := e.evictPartition(partition); err != nil {
			return err
		}
	}
	// A write may have waited only for a partition that had a copy of its row.
	return writes.Settle(e.change, e.collection, e.editor.Writer)
}

// evictPartition leaves nothing of it, so that its source's next commit is stale, and its next run loads it again.
func (e *Evictor) evictPartition(partition *catalog.Collection) error {
	copies, err := e.editor.Copies(partition)
	if err != nil {
		return err
	}
	if err := copies.Clear(); err != nil {
		return err
	}
	if err := stage.Of(e.change, partition, e.rebuilds).Drop(); err != nil {
		return err
	}
	return partition.Forget()
}

// evictMatching is for a collection that is on demand. It takes with each row the coverage that the row lies in.
func (e *Evictor) evictMatching(filter query.Filter) error {
	c := e.collection
	if c.Life.IsWhole() {
		// The rows are from a source that was eager, whose cursor stands for all of them.
		c.Cursor = ""
		if err := c.Invalidate(); err != nil {
			return err
		}
	}
	coverage := c.Coverage()
	if err := coverage.Prepare(e.limits.Coverages); err != nil {
		return err
	}
	if filter.Equal(query.Everything) {
		if err := e.dropAllButRows(); err != nil {
			return err
		}
	}
	_, err := e.deleteRows(func(_ *overlay.Base, row table.Row) (bool, error) {
		if !filter.Match(c.Declaration, row) {
			return false, nil
		}
		return true, coverage.DropHolding(row)
	})
	if err != nil {
		return err
	}
	return e.fenceSource()
}

func (e *Evictor) dropAllButRows() error {
	if err := stage.Of(e.change, e.collection, e.rebuilds).Drop(); err != nil {
		return err
	}
	return e.collection.Coverage().Clear()
}

// deleteRows deletes the server's rows that a function picks, and returns how many.
func (e *Evictor) deleteRows(picks func(*overlay.Base, table.Row) (bool, error)) (count int, err error) {
	applier, err := apply.New(e.editor.Writer)
	if err != nil {
		return 0, err
	}
	err = e.editor.Writer.EachServerRow(nil, func(base *overlay.Base, op table.Op) error {
		isPicked, err := picks(base, op.Row)
		if err != nil || !isPicked {
			return err
		}
		count++
		return applier.Op(table.Op{Verb: table.Delete, Row: e.collection.Declaration.KeyOf(op.Row)})
	})
	return count, err
}

// fenceSource makes void what the collection's source has built on the rows as they were.
func (e *Evictor) fenceSource() error {
	c := e.collection
	c.Revision = wire.Revision{Count: c.Revision.Count + 1, Writer: "eviction"}
	return c.BeginEpoch()
}
