package store

import (
	"cmp"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/apply"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/stage"
	"github.com/tabstep/tabstep/internal/store/writes"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// checkBuiltOn returns a request's collection, if that is as the request's source last saw it. The
// two checks are why no lagging tab, former owner or repeat can move the store back (D3).
func checkBuiltOn(collections *catalog.Catalog, header *wire.SourceHeader) (*catalog.Collection, error) {
	c, err := collections.Target(header.Target)
	switch {
	case err != nil:
		return nil, err
	case header.Generation != c.Generation:
		return nil, fault.New(fault.Aborted, "%s was reset after this transaction began; its source starts again", c.Name())
	case header.BuiltOn != c.Revision:
		return nil, fault.New(fault.Stale, "%s has changed since this transaction's source last read it; the source starts again", c.Name())
	}
	return c, nil
}

// A committer takes one request of a source, within a change.
type committer struct {
	change       *change.Change
	rebuilds     *stage.Rebuilds
	maxCoverages int

	// take sets these.
	collection *catalog.Collection
	stage      stage.Stage
	draft      *change.Draft
}

// take checks a request and applies it.
func (cm committer) take(request wire.SourceRequest) error {
	header := request.Header()
	c, err := checkBuiltOn(cm.change.Catalog, header)
	if err != nil {
		return err
	}
	cm.collection = c
	cm.stage = stage.Of(cm.change, c, cm.rebuilds)
	cm.draft = cm.change.NewDraft(c)
	switch m := request.(type) {
	case *wire.Commit:
		err = cm.commit(m)
	case *wire.StageSlice:
		err = cm.stage.AddSlice(m)
	case *wire.IndexStage:
		err = cm.stage.BuildNextIndex()
	case *wire.PublishStage:
		err = cm.publish(m)
	}
	if err != nil {
		return err
	}
	c.Revision = wire.Revision{Count: c.Revision.Count + 1, Writer: header.Writer}
	return cm.change.Save(c)
}

// commit applies a transaction that has come in one request.
func (cm committer) commit(m *wire.Commit) error {
	c := cm.collection
	if !m.KeepStage {
		// Any stage has been given up, and this commit leaves its cursor behind.
		if err := cm.stage.Drop(); err != nil {
			return err
		}
	}
	if err := cm.invalidateIfAsked(m.Changes); err != nil {
		return err
	}
	var coverage string
	if m.Epoch == c.Epoch {
		coverage = m.Coverage
	}
	// Txids that were stored earlier count once the rows stop being obsolete, and snapshots once the collection is
	// whole. So either change has them checked again.
	becomesWhole := m.Whole && !c.Life.IsWhole()
	recheckEarlier := c.Life.IsObsolete() || becomesWhole
	// Obsolete rows stay until a commit says what the rows are, if only that there are none.
	saysWhatRowsAre := len(m.Ops) > 0 || m.Replace || m.Whole || coverage != "" || m.ConfirmThrough > 0
	if saysWhatRowsAre {
		if err := cm.applyOps(m.Ops); err != nil {
			return err
		}
	}
	if err := cm.record(m.Changes, coverage, recheckEarlier); err != nil {
		return err
	}
	// A tab that awaits a transaction needs a notice, even if no row has changed.
	if !cm.draft.IsEmpty() || len(m.Txids) > 0 {
		cm.change.Announce(c, cm.draft.Part)
	}
	return nil
}

// publish applies a transaction that has come in slices.
func (cm committer) publish(m *wire.PublishStage) error {
	if err := cm.invalidateIfAsked(m.Changes); err != nil {
		return err
	}
	fromEmpty := cm.beginRows()
	if err := cm.stage.Publish(m, fromEmpty, cm.draft); err != nil {
		return err
	}
	if err := apply.ArrivalsOf(cm.collection.Table()).Finish(); err != nil {
		return err
	}
	const noCoverage, recheckEarlier = "", true
	if err := cm.record(m.Changes, noCoverage, recheckEarlier); err != nil {
		return err
	}
	cm.change.Announce(cm.collection, cm.draft.Part)
	return nil
}

func (cm committer) invalidateIfAsked(changes wire.Changes) error {
	if !changes.Invalidates() {
		return nil
	}
	cm.draft.Reload()
	return cm.collection.Invalidate()
}

// beginRows comes before a transaction's rows. It reports whether they replace the stored ones.
func (cm committer) beginRows() (fromEmpty bool) {
	c := cm.collection
	fromEmpty = c.Life.IsObsolete()
	if fromEmpty {
		cm.draft.Reload()
	}
	c.Life.Apply(catalog.RowsCommitted)
	c.RowsEpoch = c.Epoch
	return fromEmpty
}

func (cm committer) applyOps(ops table.Batch) error {
	fromEmpty := cm.beginRows()
	applier, err := cm.change.Applier(cm.collection, fromEmpty, cm.draft)
	if err != nil {
		return err
	}
	if err := applier.Batch(ops); err != nil {
		return err
	}
	if !applier.HasArrivals() {
		return nil
	}
	return apply.ArrivalsOf(cm.collection.Table()).Finish()
}

// record keeps what a transaction says apart from its rows, and confirms the writes that it has brought.
func (cm committer) record(changes wire.Changes, coverage string, recheckEarlier bool) error {
	c, part := cm.collection, &cm.draft.Part
	if changes.Whole && !c.Life.IsWhole() {
		part.Covered = append(part.Covered, query.Whole.Encode(c.Declaration))
	}
	if coverage != "" {
		c.Life.Apply(catalog.Covered)
	}
	if changes.Loaded {
		c.Life.Apply(catalog.LoadEnded)
	}
	if changes.Whole {
		c.Life.Apply(catalog.Completed)
	}
	c.Cursor = cmp.Or(changes.Cursor, c.Cursor)
	c.SyncedAt = cmp.Or(changes.SyncedAt, c.SyncedAt)

	if coverage != "" {
		part.Covered = append(part.Covered, coverage)
		if err := c.Coverage().Add(coverage, cm.maxCoverages); err != nil {
			return err
		}
	}
	if err := c.Txids().Add(changes.Txids); err != nil {
		return err
	}
	evidence := writes.Evidence{Txids: changes.Txids, RecheckEarlier: recheckEarlier, ConfirmThrough: changes.ConfirmThrough}
	return writes.ConfirmByCommit(cm.change, c, evidence, cm.draft)
}
