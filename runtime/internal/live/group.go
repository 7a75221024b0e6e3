package live

import (
	"slices"

	"github.com/tabstep/tabstep/runtime/internal/collection"
)

// The window queries of an atomic group show each commit together, even where one of them must
// read its rows again for it (M3). Other collections' queries do not wait for one another.

// groupOf returns the collections of c's atomic group, or c alone.
func (qs *Queries) groupOf(c *collection.Collection) collection.List {
	var group collection.List
	for _, name := range c.Declaration.GroupNames() {
		group = append(group, qs.collections.Named(name))
	}
	return group
}

// awaitsGroup reports whether a query of c's group has rows on the page, and cannot show newer ones yet.
func (qs *Queries) awaitsGroup(c *collection.Collection) bool {
	isUnready := func(q *WindowQuery) bool {
		hasShown := q.subscription != nil && q.subscription.shown != nil
		return hasShown && q.readErr == nil && (!q.window.Ready() || qs.isAheadOfGroup(q))
	}
	hasUnready := func(member *collection.Collection) bool {
		return slices.ContainsFunc(qs.windows[member].queries, isUnready)
	}
	return c.IsInGroup() && slices.ContainsFunc(qs.groupOf(c), hasUnready)
}

// isAheadOfGroup reports whether a query has read a commit whose notice the rest of its group has yet to be
// given, or has applied one that passed an earlier notice of theirs (T4).
func (qs *Queries) isAheadOfGroup(q *WindowQuery) bool {
	isBehind := func(member *collection.Collection) bool {
		return !member.HasReached(q.newestCommit) || qs.env.Queue.Holds(member.Name(), q.window.Seq())
	}
	return q.collection.IsInGroup() && slices.ContainsFunc(qs.groupOf(q.collection), isBehind)
}
