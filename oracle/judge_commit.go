package oracle

import (
	"maps"
	"slices"

	"github.com/tabstep/tabstep/internal/page"
)

// judgeWholeCommits runs after the page has taken a step's events, which is when it calls its
// subscribers. It requires that no query is behind a commit that one of them is shown (M1).
func (t *tab) judgeWholeCommits(events []page.Event) {
	for _, event := range events {
		e, isResult := event.(*page.Result)
		if !isResult || e.Rows == nil || e.Error.Code != "" || t.closed != "" {
			continue
		}
		for _, source := range t.collectionsOf(e.ID) {
			for _, q := range t.queries {
				t.judgeIsAtCommit(q, source, e)
			}
		}
	}
}

// collectionsOf names the collections that a subscription reads.
func (t *tab) collectionsOf(id uint64) []string {
	if q := t.queryByID(id); q != nil {
		return []string{q.collection}
	}
	if v := find(t.views, func(v *pageView) bool { return v.id == id }); v != nil {
		return v.reads
	}
	return nil
}

// judgeIsAtCommit requires q to show the last commit that changed both its collection and source,
// of those that the result e has.
func (t *tab) judgeIsAtCommit(q *pageQuery, source string, e *page.Result) {
	views := t.w.books.views[e.Store]
	if q.result == nil || q.result.Store != e.Store || t.mayAwaitHydration(q) {
		return
	}
	changed := func(collection string, seq uint64) bool {
		before, known := views[seq-1]
		return known && !maps.Equal(before.shown[collection], views[seq].shown[collection])
	}
	commit := e.Seq
	for commit > q.result.Seq && (!changed(source, commit) || !changed(q.collection, commit)) {
		commit--
	}
	if commit <= q.result.Seq {
		if commit == q.result.Seq && source != q.collection && changed(source, commit) && changed(q.collection, commit) {
			t.w.reach("a commit of several collections is shown")
		}
		return
	}
	// A hydration that was answered at a later commit ends only with that one's notice. The queries of a group wait for one another's.
	for _, name := range append(slices.Clone(t.w.groupOf(q.collection)), q.collection) {
		if read := t.watch.readAt[name]; read.Store == e.Store && read.Seq > commit {
			return
		}
	}
	// A query whose rows stay the same is sent no result.
	for seq, v := range views {
		if want, _ := q.answer(v.shown[q.collection]); seq >= commit && slices.Equal(q.shown, want) {
			return
		}
	}
	insist(false, "M1", "%s shows the commit at seq %d in %s, and its query %s of %s is still at %d", t.name, commit, source, q.name, q.collection, q.result.Seq)
}

// mayAwaitHydration reports whether a query may be waiting for rows: from a read that is under
// way, has failed or is kept out by a turn, or until coverage that was made void is won back (T2).
func (t *tab) mayAwaitHydration(q *pageQuery) bool {
	views := t.w.books.views[q.result.Store]
	epoch := views[q.result.Seq].states[q.collection].Epoch
	for _, v := range views {
		isObsolete := slices.ContainsFunc(t.w.shapesOf(q.collection, q.groups()...), func(shape string) bool { return v.states[shape].Obsolete })
		if v.states[q.collection].Epoch > epoch || isObsolete && v.Seq >= q.result.Seq {
			return true
		}
	}
	// A query of a group waits with the group's others.
	reading := slices.Contains(slices.Collect(maps.Values(t.watch.reads)), q.collection) || t.w.atomic && len(t.watch.reads) > 0
	return reading || q.restarted || q.relimited || q.result.Error.Code != "" || len(t.reservedTurns()) > 0
}
