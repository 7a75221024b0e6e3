// Package live owns a tab's live queries. A [WindowQuery] is kept current in memory by notices, and so is a
// nested query. A rerun query is run again by the store. Each feeds a subscription, which decides what the page is shown.
package live

import (
	"slices"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/internal/nested"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// Queries holds a tab's live queries.
type Queries struct {
	env         *env.Env
	collections collection.List
	windows     map[*collection.Collection]*Windows
	reruns      []*rerunQuery
	nested      []*nestedQuery
	pins        []*pin
	// reporters has one for each collection that has partitions, or whose rows age.
	reporters []*useReporter
	// txidWaits counts, for each collection, the page's calls of awaitTxId that have not ended.
	txidWaits map[*collection.Collection]int
}

// NewQueries gives each collection its line in the notice queue.
func NewQueries(e *env.Env, collections collection.List) *Queries {
	qs := &Queries{
		env:         e,
		collections: collections,
		windows:     map[*collection.Collection]*Windows{},
		txidWaits:   map[*collection.Collection]int{},
	}
	for _, c := range collections {
		windows := &Windows{env: e, collection: c}
		qs.windows[c] = windows
		e.Queue.Add(c.Name(), coordinator.Collection{Gate: c.Gate, Apply: windows.apply, Hydrate: windows.hydrate, Independent: c.IsOutbox()})
		if _, ages := c.Declaration.KeepFor(); ages || c.Declaration.IsPartitioned() {
			qs.reporters = append(qs.reporters, &useReporter{queries: qs, collection: c})
		}
	}
	return qs
}

// WindowsOf returns the window queries of a collection.
func (qs *Queries) WindowsOf(c *collection.Collection) *Windows { return qs.windows[c] }

// Subscribe opens a window query for the page.
func (qs *Queries) Subscribe(c *collection.Collection, command *page.Subscribe) error {
	q, err := page.ParseQuery(c.Declaration, command.Query)
	if err != nil {
		return err
	}
	sources, err := c.Use(q.Filter)
	if err != nil {
		return err
	}
	opened := qs.windows[c].open(q, sources)
	opened.subscription = &subscription{id: command.ID, page: qs.env.Page, feed: opened}
	return nil
}

// Select opens a search or a count for the page.
func (qs *Queries) Select(c *collection.Collection, command *page.Select) error {
	q, err := page.ParseQuery(c.Declaration, command.Query)
	if err != nil {
		return err
	}
	opened := &rerunQuery{selection: selectRequest(c, command.Selection), query: q, reads: collection.List{c}, planned: true}
	if c.Declaration.IsPartitioned() {
		opened.sources, err = c.Use(q.Filter)
	}
	if err != nil {
		return err
	}
	qs.addRerun(command.ID, opened)
	return nil
}

func selectRequest(c *collection.Collection, selection page.Selection) *wire.Select {
	return &wire.Select{
		Target:  c.Target,
		Search:  selection.Search,
		Ranked:  len(selection.Query.OrderBy) == 0,
		Count:   selection.Count,
		Columns: c.Declaration.DeclaredOrder(),
	}
}

// SQL opens a statement for the page.
func (qs *Queries) SQL(command *page.SQL) {
	request := &wire.SQL{Text: command.SQL, Args: command.Args}
	for _, c := range qs.collections.OfApp() {
		request.Targets = append(request.Targets, c.Target)
	}
	qs.addRerun(command.ID, &rerunQuery{sql: request, query: query.Query{Limit: query.NoLimit}})
}

// Nest opens a nested query for the page.
func (qs *Queries) Nest(command *page.Nest) error {
	q, err := qs.newNested(command.Spec)
	if err != nil {
		return err
	}
	q.subscription = &subscription{id: command.ID, page: qs.env.Page, feed: q}
	qs.nested = append(qs.nested, q)
	for _, c := range q.reads {
		qs.windows[c].nested = append(qs.windows[c].nested, q)
	}
	return nil
}

func (qs *Queries) newNested(spec nested.Spec) (*nestedQuery, error) {
	var declarations []*table.Declaration
	for _, c := range qs.collections.OfApp() {
		declarations = append(declarations, c.Declaration)
	}
	plan, err := nested.Parse(spec, declarations, page.ParseLevel)
	if err != nil {
		return nil, err
	}
	q := &nestedQuery{env: qs.env, spec: spec, plan: plan, tree: nested.NewTree(plan), isDirty: true}
	for _, d := range plan.Declarations() {
		c := qs.collections.Named(d.Name)
		q.reads = append(q.reads, c)
		q.gates = append(q.gates, c.Gate)
	}
	q.fetches = nestedFetches{env: qs.env, collections: q.reads, onServed: func() { q.isDirty = true }}
	return q, nil
}

func (qs *Queries) addRerun(id uint64, q *rerunQuery) {
	q.env, q.collections = qs.env, qs.collections
	q.subscription = &subscription{id: id, page: qs.env.Page, feed: q}
	qs.reruns = append(qs.reruns, q)
}

// subscriptions returns the page's: those of window queries first.
func (qs *Queries) subscriptions() []*subscription {
	var all []*subscription
	for _, c := range qs.collections {
		for _, q := range qs.windows[c].queries {
			if q.subscription != nil {
				all = append(all, q.subscription)
			}
		}
	}
	for _, q := range qs.reruns {
		all = append(all, q.subscription)
	}
	for _, q := range qs.nested {
		all = append(all, q.subscription)
	}
	return all
}

// feedOf returns the query of a subscription, or nil.
func (qs *Queries) feedOf(id uint64) feed {
	for _, s := range qs.subscriptions() {
		if s.id == id {
			return s.feed
		}
	}
	return nil
}

// SetLimit changes how many rows a subscription shows.
func (qs *Queries) SetLimit(id uint64, limit int) {
	if q := qs.feedOf(id); q != nil {
		q.setLimit(limit)
	}
}

// Unsubscribe ends a subscription.
func (qs *Queries) Unsubscribe(id uint64) {
	if q := qs.feedOf(id); q != nil {
		q.Close()
	}
	qs.closePin(id)
	qs.reruns = slices.DeleteFunc(qs.reruns, func(q *rerunQuery) bool { return q.subscription.id == id })
	hasID := func(q *nestedQuery) bool { return q.subscription.id == id }
	qs.nested = slices.DeleteFunc(qs.nested, hasID)
	for _, c := range qs.collections {
		qs.windows[c].nested = slices.DeleteFunc(qs.windows[c].nested, hasID)
	}
}

// The next four methods are for the queries that can read several collections: rerun queries and nested ones.

// UpdateJoint starts the reads that are due.
func (qs *Queries) UpdateJoint() {
	for _, q := range qs.reruns {
		q.update()
	}
	for _, q := range qs.nested {
		q.update()
	}
}

// RetryJoint has those that failed read again at once.
func (qs *Queries) RetryJoint() {
	for _, q := range qs.reruns {
		q.retry()
	}
	for _, q := range qs.nested {
		q.retry()
	}
}

// UnloadJoint has them all read again, because their store is gone.
func (qs *Queries) UnloadJoint() {
	for _, q := range qs.reruns {
		q.unload()
	}
	for _, q := range qs.nested {
		q.unload()
	}
}

// CloseJoint ends them all.
func (qs *Queries) CloseJoint() {
	qs.UnloadJoint()
	qs.reruns, qs.nested = nil, nil
}

// Publish sends the page each status and result that has changed.
func (qs *Queries) Publish() {
	for _, c := range qs.collections {
		c.PublishStatus()
		if qs.awaitsGroup(c) {
			continue
		}
		for _, q := range qs.windows[c].queries {
			if !qs.isAheadOfGroup(q) {
				q.publish()
			}
		}
	}
	for _, q := range qs.reruns {
		q.subscription.publish()
	}
	for _, q := range qs.nested {
		q.publish()
	}
	qs.publishPins()
}

// Watched names the collections whose changes the page waits for.
func (qs *Queries) Watched() []string {
	var names []string
	for _, c := range qs.collections.OfApp() {
		if qs.reads(c) || qs.txidWaits[c] > 0 {
			names = append(names, c.Name())
		}
	}
	return names
}

// reads reports whether any live query reads a collection.
func (qs *Queries) reads(c *collection.Collection) bool {
	readsIt := func(q *rerunQuery) bool { return slices.Contains(q.reads, c) }
	return len(qs.windows[c].queries)+len(qs.windows[c].nested) > 0 || slices.ContainsFunc(qs.reruns, readsIt)
}

// AreShowing returns a test of whether the commit at seq has been shown by every window query and nested query
// now open on some collections. It skips those that have failed, or that wait for an app's source.
func (qs *Queries) AreShowing(seq uint64, collections collection.List) func() bool {
	var queries []*WindowQuery
	var nestedQueries []*nestedQuery
	for _, c := range collections {
		queries = append(queries, qs.windows[c].queries...)
		nestedQueries = append(nestedQueries, qs.windows[c].nested...)
	}
	willSoonShow := func(q *WindowQuery) bool {
		waitsForApp := func(c *collection.Collection) bool { return qs.waitsForAppSource(c, seq) }
		return q.hasYetToShow(seq) && !slices.ContainsFunc(qs.groupOf(q.collection), waitsForApp)
	}
	nestedWillSoonShow := func(q *nestedQuery) bool {
		waitsForApp := func(c *collection.Collection) bool { return qs.waitsForAppSource(c, qs.env.Link.Seq()) }
		return q.isAwaitedByWrites() && q.hasYetToShow(seq) && !slices.ContainsFunc(q.reads, waitsForApp)
	}
	return func() bool {
		return !slices.ContainsFunc(queries, willSoonShow) && !slices.ContainsFunc(nestedQueries, nestedWillSoonShow)
	}
}

// waitsForAppSource reports whether a collection's commit at seq is behind the commit turn of an
// app's source. That source may itself be awaiting the write that made the commit.
func (qs *Queries) waitsForAppSource(c *collection.Collection, seq uint64) bool {
	// A notice of several collections waits for the turn of any of them.
	isBehindAnother := slices.ContainsFunc(qs.collections, func(other *collection.Collection) bool {
		return other.IsReservedByApp() && qs.env.Queue.WaitsAt(c.Name(), seq, other.Gate)
	})
	return c.IsReservedByApp() || isBehindAnother
}
