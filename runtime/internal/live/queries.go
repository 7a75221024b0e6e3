// Package live owns a tab's live queries. A [WindowQuery] is kept current in memory by notices, and
// a rerun query is run again by the store. Either feeds a subscription, which decides what the page is shown.
package live

import (
	"slices"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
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
		e.Queue.Add(c.Name(), coordinator.Collection{Gate: &c.Gate, Apply: windows.apply, Hydrate: windows.hydrate, Independent: c.IsOutbox()})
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
	opened := qs.windows[c].Open(q)
	opened.subscription = &subscription{id: command.ID, page: qs.env.Page, feed: opened}
	return nil
}

// Select opens a search or a count for the page.
func (qs *Queries) Select(c *collection.Collection, command *page.Select) error {
	q, err := page.ParseQuery(c.Declaration, command.Query)
	if err != nil {
		return err
	}
	qs.addRerun(command.ID, &rerunQuery{selection: selectRequest(c, command.Selection), query: q, reads: collection.List{c}, planned: true})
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
	qs.reruns = slices.DeleteFunc(qs.reruns, func(q *rerunQuery) bool { return q.subscription.id == id })
}

// UpdateReruns starts the rerun queries that are due.
func (qs *Queries) UpdateReruns() {
	for _, q := range qs.reruns {
		q.update()
	}
}

// RetryReruns has those that failed run again at once.
func (qs *Queries) RetryReruns() {
	for _, q := range qs.reruns {
		q.retry()
	}
}

// UnloadReruns has them all run again, because their store is gone.
func (qs *Queries) UnloadReruns() {
	for _, q := range qs.reruns {
		q.unload()
	}
}

// CloseReruns ends them all.
func (qs *Queries) CloseReruns() {
	qs.UnloadReruns()
	qs.reruns = nil
}

// Publish sends the page each status and result that has changed.
func (qs *Queries) Publish() {
	for _, c := range qs.collections {
		c.PublishStatus()
		for _, q := range qs.windows[c].queries {
			q.publish()
		}
	}
	for _, q := range qs.reruns {
		q.subscription.publish()
	}
}

// Watched names the collections whose changes the page waits for.
func (qs *Queries) Watched() []string {
	var names []string
	for _, c := range qs.collections.OfApp() {
		readsIt := func(q *rerunQuery) bool { return slices.Contains(q.reads, c) }
		if len(qs.windows[c].queries) > 0 || qs.txidWaits[c] > 0 || slices.ContainsFunc(qs.reruns, readsIt) {
			names = append(names, c.Name())
		}
	}
	return names
}

// AreShowing returns a test of whether the commit at seq has been shown by every window query now open on some
// collections. It skips those that have failed, or that wait for an app's source.
func (qs *Queries) AreShowing(seq uint64, collections collection.List) func() bool {
	var queries []*WindowQuery
	for _, c := range collections {
		queries = append(queries, qs.windows[c].queries...)
	}
	willSoonShow := func(q *WindowQuery) bool { return q.hasYetToShow(seq) && !qs.waitsForAppSource(q.collection, seq) }
	return func() bool { return !slices.ContainsFunc(queries, willSoonShow) }
}

// waitsForAppSource reports whether a collection's commit at seq is behind the commit turn of an
// app's source. That source may itself be awaiting the write that made the commit.
func (qs *Queries) waitsForAppSource(c *collection.Collection, seq uint64) bool {
	// A notice of several collections waits for the turn of any of them.
	isBehindAnother := slices.ContainsFunc(qs.collections, func(other *collection.Collection) bool {
		return other.IsReservedByApp() && qs.env.Queue.WaitsAt(c.Name(), seq, &other.Gate)
	})
	return c.IsReservedByApp() || isBehindAnother
}
