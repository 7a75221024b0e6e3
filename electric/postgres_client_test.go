//go:build postgres

package electric_test

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/electric"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

const address = "http://127.0.0.1/v1/shape"

// A client runs an on-demand source against a server, and plans its subsets as an owner does.
// Its store is a map.
type client struct {
	t      require.TestingT
	server http.Handler
	d      *table.Declaration
	run    *source.Run
	plan   *query.Plan
	handle string

	rows     map[int64]table.Row
	coverage []query.Coverage
	// pending has the requests that the server has yet to get, and exchanges the subsets that it has answered.
	pending   []func()
	exchanges []exchange
}

type exchange struct {
	request  string
	response source.Response
}

func newClient(t require.TestingT, server http.Handler, d *table.Declaration, params map[string]string) *client {
	c := &client{t: t, server: server, d: d, rows: map[int64]table.Row{}}
	c.run = source.NewRun(source.Env{
		Declaration:      d,
		Limits:           source.DefaultLimits,
		Clock:            wait.NewClock(1),
		Waits:            &wait.Set{},
		Status:           &wire.Status{},
		Send:             c.commit,
		OnRow:            func(row table.Row) { c.plan.NoteRow(row) },
		ReserveForCommit: func() func() { return func() {} },
		OnSubsetsStopped: func() {},
	}, "run", wire.State{})
	settings := electric.Settings{URL: address, Params: params, Mode: "on-demand"}
	c.run.Start(electric.New(settings, source.Host{Fetch: c.fetch}))
	c.drain()
	require.NotNil(t, c.run.FetchSubset, "the source did not start: %+v", c.run.Status)
	return c
}

// fetch leaves a long poll unanswered, since the table does not change.
func (c *client) fetch(request source.Request, hear func(source.Response)) (cancel func()) {
	if !request.Live {
		c.pending = append(c.pending, func() { hear(c.serve(request)) })
	}
	return func() {}
}

func (c *client) serve(request source.Request) source.Response {
	method := http.MethodGet
	if request.Body != "" {
		method = http.MethodPost
	}
	recorder := httptest.NewRecorder()
	c.server.ServeHTTP(recorder, httptest.NewRequest(method, request.URL, strings.NewReader(request.Body)))
	body, _ := io.ReadAll(recorder.Body)
	response := source.Response{Status: recorder.Code, Body: string(body), Header: map[string]string{}}
	for name := range recorder.Header() {
		response.Header[strings.ToLower(name)] = recorder.Header().Get(name)
	}
	c.handle = cmp.Or(response.Header["electric-handle"], c.handle)
	if c.plan != nil {
		c.exchanges = append(c.exchanges, exchange{cmp.Or(request.Body, request.URL), response})
	}
	return response
}

func (c *client) commit(m wire.SourceRequest, done func(*wire.Reply, error)) {
	ops, err := m.Contents().Ops.Ops(len(c.d.Columns))
	require.NoError(c.t, err)
	for _, op := range ops {
		c.rows[op.Row[c.d.Key[0]].Int] = op.Row
	}
	c.pending = append(c.pending, func() { done(&wire.Reply{}, nil) })
}

func (c *client) drain() {
	c.run.Waits.Wake()
	for len(c.pending) > 0 {
		next := c.pending[0]
		c.pending = c.pending[1:]
		next()
		c.run.Waits.Wake()
	}
}

// stored answers a query from the rows that have been fetched.
func (c *client) stored(q query.Query) (rows []table.ShownRow, reach query.CoverageSet) {
	for _, row := range c.rows {
		if q.Filter.Match(c.d, row) {
			rows = append(rows, table.ShownRow{Row: row})
		}
	}
	slices.SortFunc(rows, func(a, b table.ShownRow) int { return q.Order.Compare(c.d, a.Row, b.Row) })
	if q.Limit != query.NoLimit {
		rows = rows[:min(len(rows), q.Limit)]
	}
	for _, coverage := range c.coverage {
		reach = reach.With(c.d, q, coverage)
	}
	return rows, reach
}

// answer returns the ids of a query's rows, once it is complete.
func (c *client) answer(q query.Query) []int64 {
	rows, reach := c.stored(q)
	if !reach.Completes(c.d, q, rows) {
		c.plan = query.NewPlan(c.d, q, rows, reach)
		c.ask()
		c.drain()
		rows, reach = c.stored(q)
	}
	require.True(c.t, reach.Completes(c.d, q, rows), "the query is not complete")
	ids := []int64{}
	for _, row := range rows {
		ids = append(ids, row.Row[c.d.Key[0]].Int)
	}
	return ids
}

func (c *client) ask() {
	c.run.FetchSubset(c.plan.Subset, func(fetched query.Query, err error) {
		require.NoError(c.t, err, c.exchanges[len(c.exchanges)-1].request)
		coverage, done := c.plan.Answered(fetched)
		if done {
			c.coverage = append(c.coverage, coverage)
		} else {
			c.ask()
		}
	})
}

// forget empties the store, so that no earlier subset can hide what the next one lacks.
func (c *client) forget() {
	clear(c.rows)
	c.coverage = nil
}

// deleteShape frees the server of a shape that nobody will ask for again.
func (c *client) deleteShape() {
	c.server.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodDelete, address+"?handle="+c.handle, nil))
}
