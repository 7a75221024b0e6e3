package source_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

// A harness is a run, and stands in for its source, its tab and its store.
type harness struct {
	run    *source.Run
	status wire.Status
	// sent holds every request, and unanswered the callbacks of the last of them.
	sent       []wire.SourceRequest
	unanswered []func(*wire.Reply, error)
	// turns counts the reservations that are held.
	turns, resets int
	// stops has the reasons that the source was given, and outcomes those of the commits that were given done.
	stops, interruptions, outcomes []error
}

// start begins a run whose slices have three ops, or two in a replacement. Its collection has two indexes.
func start(t *testing.T, stored wire.State) *harness {
	d, err := table.Declare(table.Spec{
		Name: "todos", Key: []string{"id"}, Indexes: [][]string{{"title"}, {"title", "id"}},
		Columns: []table.ColumnSpec{{Name: "id", Type: "int4"}, {Name: "title", Type: "text"}},
	})
	require.NoError(t, err)
	h := &harness{status: wire.Status{State: wire.Loading}}
	reserve := func() func() {
		h.turns++
		return func() { h.turns-- }
	}
	h.run = source.NewRun(source.Env{
		Declaration: d,
		Limits:      source.Limits{Slice: source.Size{Ops: 3, Bytes: 100}, ReplacingSlice: source.Size{Ops: 2, Bytes: 100}, Idle: 30 * time.Second},
		Clock:       wait.NewClock(1),
		Waits:       &wait.Set{},
		Status:      &h.status,
		Send: func(request wire.SourceRequest, done func(*wire.Reply, error)) {
			h.sent = append(h.sent, request)
			h.unanswered = append(h.unanswered, done)
		},
		Reserve:          reserve,
		ReserveForCommit: reserve,
		OnRow:            func(table.Row) {},
		Reset:            func() { h.resets++ },
		OnSubsetsStopped: func() {},
		OnInterrupted:    func(err error) { h.interruptions = append(h.interruptions, err) },
	}, "run", stored)
	h.run.Start(h)
	return h
}

func (*harness) Start(*source.Run)   {}
func (h *harness) Stop(reason error) { h.stops = append(h.stops, reason) }
func (h *harness) done(err error)    { h.outcomes = append(h.outcomes, err) }

// answer answers the oldest request that is waiting.
func (h *harness) answer(err error) {
	done := h.unanswered[0]
	h.unanswered = h.unanswered[1:]
	done(&wire.Reply{}, err)
	h.run.Waits.Wake()
}

// bodies returns the requests, after clearing their headers.
func (h *harness) bodies() []wire.SourceRequest {
	for _, request := range h.sent {
		*request.Header() = wire.SourceHeader{}
	}
	return h.sent
}

func neverFetches(query.Query, func(query.Query, error)) (cancel func()) { return func() {} }

func upsert(id int64, title string) table.Op {
	return table.Op{Verb: table.Upsert, Row: table.Row{table.IntValue(id), table.TextValue(title)}}
}

func add(tx *source.Tx, ids ...int64) *source.Tx {
	for _, id := range ids {
		tx.Add(upsert(id, ""))
	}
	return tx
}

func batch(ids ...int64) (ops table.Batch) {
	for _, id := range ids {
		ops = ops.Append(upsert(id, ""))
	}
	return ops
}
