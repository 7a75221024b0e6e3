package store

import (
	"cmp"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/apply"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/evict"
	"github.com/tabstep/tabstep/internal/store/stage"
	"github.com/tabstep/tabstep/internal/store/writes"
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

// takeRequests takes the one request of a source, or one for each collection of an atomic group.
// What any of them shows of the server confirms writes in all.
func (s *Store) takeRequests(ch *change.Change, requests []wire.SourceRequest) error {
	var committed []writes.Committed
	var evidence writes.Evidence
	isAnnounced := false
	for _, request := range requests {
		cm := &committer{change: ch, rebuilds: s.rebuilds, maxCoverages: s.limits.Coverages}
		if err := cm.take(request); err != nil {
			return err
		}
		committed = append(committed, writes.Committed{Collection: cm.collection, Draft: cm.draft})
		evidence.Add(cm.evidence)
		isAnnounced = isAnnounced || cm.isAnnounced
	}
	if err := writes.ConfirmByCommit(ch, committed, evidence); err != nil {
		return err
	}
	for _, one := range committed {
		if isAnnounced || !one.Draft.IsEmpty() {
			ch.Announce(one.Collection, one.Draft.Part)
		}
		if err := ch.Save(one.Collection); err != nil {
			return err
		}
	}
	return nil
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
	evidence   writes.Evidence
	// isAnnounced is true if tabs need a notice even if no row has changed, as one that awaits a transaction does.
	isAnnounced bool
	// hasLeftOutRows is true if any changed row was not kept, because no coverage wants it.
	hasLeftOutRows bool
}

// take checks a request and applies it to the rows.
func (cm *committer) take(request wire.SourceRequest) error {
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
	if err == nil && c.Partition != nil && wire.EndsTransaction(request) {
		err = cm.endInPartition()
	}
	if err != nil {
		return err
	}
	c.Revision = wire.Revision{Count: c.Revision.Count + 1, Writer: header.Writer}
	return nil
}

// endInPartition follows the rows of a partition's transaction.
func (cm *committer) endInPartition() error {
	c := cm.collection
	c.Partition.UsedAt = cm.change.At
	if c.Life.IsObsolete() {
		return nil
	}
	// A subset's position speaks for its own rows alone.
	c.Partition.SubsetLSN = 0
	copies, err := cm.change.Copies(c, cm.draft)
	if err != nil {
		return err
	}
	return copies.ShowNewer()
}

// commit applies a transaction that has come in one request.
func (cm *committer) commit(m *wire.Commit) error {
	c := cm.collection
	if !m.KeepStage {
		// Any stage has been given up, and this commit leaves its cursor behind.
		if err := cm.stage.Drop(); err != nil {
			return err
		}
	}
	if err := cm.begin(m.Changes); err != nil {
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
		if err := cm.applyOps(m); err != nil {
			return err
		}
	}
	cm.isAnnounced = len(m.Txids) > 0
	return cm.record(m.Changes, coverage, recheckEarlier)
}

// publish applies a transaction that has come in slices.
func (cm *committer) publish(m *wire.PublishStage) error {
	if err := cm.begin(m.Changes); err != nil {
		return err
	}
	fromEmpty := cm.beginRows()
	if err := cm.stage.Publish(m, fromEmpty, cm.draft); err != nil {
		return err
	}
	if err := apply.ArrivalsOf(cm.collection.Table()).Finish(); err != nil {
		return err
	}
	cm.isAnnounced = true
	const noCoverage, recheckEarlier = "", true
	return cm.record(m.Changes, noCoverage, recheckEarlier)
}

// begin comes before all else of a transaction.
func (cm *committer) begin(changes wire.Changes) error {
	c := cm.collection
	if changes.Invalidates() {
		if err := c.Invalidate(); err != nil {
			return err
		}
		if cm.reload() && c.Partition != nil {
			// Readers know only the parent's epochs.
			c.Root().Epoch++
		}
	}
	if p := c.Partition; p != nil {
		p.LSN, p.SubsetLSN = max(p.LSN, changes.LSN), changes.SubsetLSN
	}
	return nil
}

// reload has tabs read their rows again, and reports whether it did. They have nothing of a partition that is new.
func (cm *committer) reload() bool {
	isNewPartition := cm.collection.Partition != nil && cm.collection.Seq == 0
	if !isNewPartition {
		cm.draft.Reload()
	}
	return !isNewPartition
}

// beginRows comes before a transaction's rows. It reports whether they replace the stored ones.
func (cm *committer) beginRows() (fromEmpty bool) {
	c := cm.collection
	fromEmpty = c.Life.IsObsolete()
	if fromEmpty {
		cm.reload()
	}
	c.Life.Apply(catalog.RowsCommitted)
	c.RowsEpoch = c.Epoch
	c.Root().RowsEpoch = c.Root().Epoch
	return fromEmpty
}

func (cm *committer) applyOps(m *wire.Commit) error {
	c := cm.collection
	fromEmpty := cm.beginRows()
	applier, err := cm.change.Applier(c, fromEmpty, cm.draft)
	if err != nil {
		return err
	}
	if ages(c) && c.Partition == nil {
		covered := evict.NewCoveredOnly(c, applier)
		covered.MayLeaveOut = m.AwaitsNoCoverage
		err = applier.Writer().ShowingOnce(func() error { return covered.Batch(m.Ops) })
		cm.hasLeftOutRows = covered.HasLeftOut
	} else {
		err = applier.Batch(m.Ops)
	}
	if err != nil {
		return err
	}
	if !applier.HasArrivals() {
		return nil
	}
	return apply.ArrivalsOf(cm.collection.Table()).Finish()
}

// record keeps what a transaction says apart from its rows.
func (cm *committer) record(changes wire.Changes, coverage string, recheckEarlier bool) error {
	c, part := cm.collection, &cm.draft.Part
	if changes.Whole && !c.Life.IsWhole() {
		whole := query.Whole
		if c.Partition != nil {
			whole.Filter = query.Everything.Within(c.Declaration, c.Partition.Values)
		}
		part.Covered = append(part.Covered, whole.Encode(c.Declaration))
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
	if cm.hasLeftOutRows {
		c.FollowedSince = 0
	} else if changes.FollowsAll {
		c.FollowedSince = cmp.Or(c.FollowedSince, cm.change.NextSeq())
	}
	c.Cursor = cmp.Or(changes.Cursor, c.Cursor)
	c.SyncedAt = cmp.Or(changes.SyncedAt, c.SyncedAt)

	if coverage != "" {
		part.Covered = append(part.Covered, coverage)
		gained, err := query.DecodeCoverage(c.Declaration, coverage)
		if err != nil {
			return err
		}
		if err := c.Coverage().Add(gained, cm.maxCoverages); err != nil {
			return err
		}
	}
	cm.evidence = writes.Evidence{Txids: changes.Txids, RecheckEarlier: recheckEarlier, ConfirmThrough: changes.ConfirmThrough}
	return c.Txids().Add(changes.Txids)
}
