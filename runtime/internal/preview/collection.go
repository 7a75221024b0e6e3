// Package preview answers queries from a source alone, for a first visit on which the store's module has yet
// to come. It runs the source as an owner would, and keeps what that commits in memory.
//
// It shares nothing with the tab, and sends nothing to the store. So an answer can only ever be provisional,
// and the collection's owner fetches the same rows again.
package preview

import (
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// MaxBytes is how much a collection's source may bring for previews. More would hold up the store's module.
const MaxBytes = 2 << 20

// Config is what a collection is given.
type Config struct {
	Env         *env.Env
	Declaration *table.Declaration
	Source      source.Definition
	Limits      source.Limits
	Fetch       func(source.Request, func(source.Response)) (cancel func())
}

// A phase is what a collection is waiting for.
type phase int

const (
	unasked  phase = iota // A first query, which starts the source.
	fetching              // The source: for its whole table, or for as long as it serves subsets.
	whole                 // Nothing. It has the whole table.
	givenUp               // Nothing. Its queries will have no preview.
)

// A Collection previews the queries of one declaration. It answers each once, or never.
type Collection struct {
	config Config
	phase  phase
	run    *source.Run
	status wire.Status
	rows   *rows
	// receivedBytes counts the bodies of all responses.
	receivedBytes int
	// storeCalls has the callbacks of the requests that the source has made of its store.
	storeCalls []func(*wire.Reply, error)
	requests   []*request
}

// A request is a query that waits for its preview.
type request struct {
	id    uint64
	query query.Query
	// plan is nil until its first subset has been asked for.
	plan         *query.Plan
	cancelSubset func()
}

// New returns a collection that has fetched nothing.
func New(config Config) *Collection {
	return &Collection{config: config, rows: newRows(config.Declaration)}
}

// Subscribe asks for a query's preview. The tab tells the page if the query is wrong.
func (c *Collection) Subscribe(command *page.Subscribe) {
	q, err := page.ParseQuery(c.config.Declaration, command.Query)
	if err != nil || c.phase == givenUp {
		return
	}
	c.requests = append(c.requests, &request{id: command.ID, query: q})
	if c.phase == unasked {
		c.start()
	}
}

// Unsubscribe gives up the preview of that id, if this collection has been asked for it.
func (c *Collection) Unsubscribe(id uint64) {
	for _, r := range c.requests {
		if r.id == id {
			c.remove(r)
			return
		}
	}
}

func (c *Collection) remove(r *request) {
	c.requests = slices.DeleteFunc(slices.Clone(c.requests), func(other *request) bool { return other == r })
	if r.cancelSubset != nil {
		r.cancelSubset()
	}
}

func (c *Collection) start() {
	e := c.config.Env
	reserveNothing := func() (release func()) { return func() {} }
	c.phase = fetching
	c.run = source.NewRun(source.Env{
		Declaration:      c.config.Declaration,
		OnDemand:         c.config.Source.OnDemand,
		Limits:           c.config.Limits,
		Clock:            e.Clock,
		Waits:            e.Waits,
		Status:           &c.status,
		Send:             c.takeRequest,
		Reserve:          reserveNothing,
		ReserveForCommit: reserveNothing,
		OnRow:            c.noteRow,
		OnSubsetsStopped: c.forgetSubsets,
		Reset:            c.giveUp,
		OnInterrupted:    func(error) { c.giveUp() },
	}, "preview", wire.State{})
	c.run.Start(c.config.Source.New(source.Host{Fetch: c.fetch, Headers: c.askHeaders, OnPollPause: func() int { return 1 }}))
}

// fetch leaves a live request unanswered. A preview follows no changes, and must not take a connection from the owner.
func (c *Collection) fetch(r source.Request, onResponse func(source.Response)) (cancel func()) {
	if r.Live {
		return func() {}
	}
	return c.config.Fetch(r, func(response source.Response) {
		c.receivedBytes += len(response.Body)
		if c.receivedBytes > MaxBytes {
			c.giveUp()
			return
		}
		onResponse(response)
	})
}

func (c *Collection) askHeaders(done func(map[string]string, error)) (cancel func()) {
	return c.config.Env.Page.Ask(&page.AskHeaders{Collection: c.config.Declaration.Name}, func(answer *page.Answer) {
		done(answer.Headers, answer.Error.Err())
	})
}

// takeRequest stands in for the store. The source gets its answer later, as it would from that.
func (c *Collection) takeRequest(r wire.SourceRequest, done func(*wire.Reply, error)) {
	c.storeCalls = append(c.storeCalls, done)
	if c.phase != fetching {
		return
	}
	isApplied := c.rows.apply(r)
	if !isApplied {
		c.giveUp()
	} else if r.Contents().Whole {
		c.phase = whole
	}
}

// giveUp may be called from inside the source, so it leaves the ending of the run to [Collection.Update].
func (c *Collection) giveUp() { c.phase = givenUp }

// Stop gives up all previews.
func (c *Collection) Stop() {
	c.giveUp()
	c.Update()
}

// Update answers the source and the queries, as far as it can. It reports whether the source has had news.
func (c *Collection) Update() (toldSource bool) {
	if c.phase == fetching && c.run.EndReason() != nil {
		c.giveUp()
	}
	if c.phase != fetching && c.run != nil {
		c.run.End(fault.New(fault.Aborted, "the preview of %s is over", c.config.Declaration.Name))
	}
	for _, r := range c.requests {
		switch {
		case c.phase == whole:
			c.answer(r)
		case c.phase == givenUp:
			c.remove(r)
		case r.plan == nil && c.run.FetchSubset != nil:
			r.plan = query.NewPlan(c.config.Declaration, r.query, nil, nil)
			c.fetchSubset(r)
		}
	}
	calls := c.storeCalls
	c.storeCalls = nil
	for _, done := range calls {
		done(&wire.Reply{}, nil)
	}
	return len(calls) > 0
}

func (c *Collection) fetchSubset(r *request) {
	r.cancelSubset = c.run.FetchSubset(r.plan.Subset, func(fetched query.Query, err error) {
		r.cancelSubset = nil
		if err != nil || c.phase == givenUp {
			c.remove(r)
			return
		}
		if _, isDone := r.plan.Answered(fetched); isDone {
			c.answer(r)
		} else {
			c.fetchSubset(r)
		}
	})
}

// noteRow shows a row that the source is committing to the plans whose subsets it is fetching.
func (c *Collection) noteRow(row table.Row) {
	for _, r := range c.requests {
		if r.cancelSubset != nil {
			r.plan.NoteRow(row)
		}
	}
}

// forgetSubsets has each query ask anew once the source serves subsets again.
func (c *Collection) forgetSubsets() {
	for _, r := range c.requests {
		if r.cancelSubset != nil {
			r.cancelSubset()
		}
		r.plan, r.cancelSubset = nil, nil
	}
}

func (c *Collection) answer(r *request) {
	found, hasMore := c.rows.find(r.query)
	var list page.List
	for _, row := range found {
		list.AddRow(c.config.Declaration, table.ShownRow{Row: row})
	}
	c.config.Env.Page.Emit(&page.Result{ID: r.id, Rows: list.Take(), HasMore: hasMore})
	c.remove(r)
}
