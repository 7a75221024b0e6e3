package live

import (
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
)

// This file tells owners which partitions the tab needs, and keeps the rows that it shows from growing old.

// rereadsPerKeep is how often live queries are read again within a collection's keepFor.
const rereadsPerKeep = 8

// A useReporter speaks for the tab's use of one collection that has partitions, or whose rows age.
type useReporter struct {
	queries    *Queries
	collection *collection.Collection
	told       wire.Uses
	// renewal runs while the tab uses anything, and reread while it has a live query of rows that age.
	renewal, reread *wait.Timer
	// term is the last whose store has seen all that the tab reads.
	term string
}

// ReportUses tells all tabs of any change in what this one uses, and reports whether there was one.
func (qs *Queries) ReportUses() (hasTold bool) {
	for _, r := range qs.reporters {
		hasTold = r.update() || hasTold
	}
	return hasTold
}

// RepeatUses tells a tab that has just opened or woken.
func (qs *Queries) RepeatUses() {
	for _, r := range qs.reporters {
		if r.renewal.Pending() {
			r.tell()
		}
	}
}

// OnSweepSoon has the live queries read again, if the store has begun a new term since they were.
func (qs *Queries) OnSweepSoon(m *wire.SweepSoon) {
	for _, r := range qs.reporters {
		if r.collection.Target == m.Target && r.reread.Pending() && r.term != m.Term {
			r.readAgain()
		}
	}
}

func (r *useReporter) update() (hasTold bool) {
	c := r.collection
	keepFor, ages := c.Declaration.KeepFor()
	if !r.queries.reads(c) || r.term == "" {
		r.term = r.queries.env.Link.Term()
	} else if ages && !r.reread.Pending() {
		r.reread = r.queries.env.Clock.After(keepFor/rereadsPerKeep, r.readAgain)
	}
	partitions, showsAnyRow := c.UsedPartitions(), ages && r.showsAnyRow()
	if slices.Equal(partitions, r.told.Partitions) && showsAnyRow == r.told.ShowsAnyRow {
		return false
	}
	r.told = wire.Uses{Target: c.Target, Tab: r.queries.env.TabID, Partitions: partitions, ShowsAnyRow: showsAnyRow}
	r.tell()
	return true
}

func (r *useReporter) tell() {
	e, uses := r.queries.env, r.told
	uses.Count = e.NextID()
	e.Send(wire.All, &uses)
	e.Send(e.TabID, &uses)
	r.renewal.Stop()
	if len(uses.Partitions) > 0 || uses.ShowsAnyRow {
		r.renewal = e.Clock.After(wire.UsesRenewal, r.tell)
	}
}

// showsAnyRow reports whether a live query shows rows that its reads leave no mark on. The store marks
// the partitions of the rows that it reads for any query but SQL. Without partitions, only its marks on coverage last.
func (r *useReporter) showsAnyRow() bool {
	c, qs := r.collection, r.queries
	marksAllRows := c.Declaration.IsPartitioned()
	if slices.ContainsFunc(qs.reruns, func(q *rerunQuery) bool {
		isUnmarked := q.sql != nil || !marksAllRows && !q.selection.Count
		return isUnmarked && slices.Contains(q.reads, c)
	}) {
		return true
	}
	isIncomplete := func(s *subscription) bool {
		return s != nil && s.last().rowCount() > 0 && (!s.last().complete || s.isHolding())
	}
	windows := qs.windows[c]
	return !marksAllRows && (slices.ContainsFunc(windows.queries, func(q *WindowQuery) bool { return isIncomplete(q.subscription) }) ||
		slices.ContainsFunc(windows.nested, func(q *nestedQuery) bool { return isIncomplete(q.subscription) }))
}

// readAgain shows the store that the rows of the collection's live queries are in use.
func (r *useReporter) readAgain() {
	c, qs := r.collection, r.queries
	r.term = qs.env.Link.Term()
	for _, q := range qs.windows[c].queries {
		if q.window.Ready() && (q.sources.FixesNoPartition || !c.Declaration.IsPartitioned()) {
			q.unload()
		}
	}
	for _, q := range qs.windows[c].nested {
		q.reread()
	}
	for _, q := range qs.reruns {
		if (q.sources.FixesNoPartition || q.sql != nil) && slices.Contains(q.reads, c) && !q.call.Waiting() {
			q.unload()
		}
	}
}

// A pin keeps a partition synced for the page, and tells it of the partition's status.
type pin struct {
	id      uint64
	sources collection.Sources
	shown   wire.Status
}

// Sync opens a pin.
func (qs *Queries) Sync(c *collection.Collection, command *page.Sync) error {
	values, err := c.Declaration.ParseCells(command.Values)
	if err != nil {
		return err
	}
	name := c.Declaration.PartitionOf(values)
	if name == "" {
		return fault.New(fault.InvalidQuery, "sync() needs a value for each column in the partitionBy of %s", c.Name())
	}
	qs.pins = append(qs.pins, &pin{id: command.ID, sources: collection.Sources{List: collection.List{c.UsePartition(name)}}})
	return nil
}

func (qs *Queries) closePin(id uint64) {
	if i := slices.IndexFunc(qs.pins, func(p *pin) bool { return p.id == id }); i >= 0 {
		qs.pins[i].sources.Release()
		qs.pins = slices.Delete(qs.pins, i, i+1)
	}
}

func (qs *Queries) publishPins() {
	for _, p := range qs.pins {
		if status := p.sources.List[0].OwnerStatus.Status; status != p.shown {
			p.shown = status
			qs.env.Page.Emit(&page.Result{ID: p.id, Status: status})
		}
	}
}
