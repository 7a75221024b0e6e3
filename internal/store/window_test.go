package store

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/query/querytest"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/table/tabletest"
	"github.com/tabstep/tabstep/internal/wire"
)

// rounds is high enough to meet the rarest premises in Node too, where a round has only 20 cases.
const rounds = 10

// anyType has text more often than the rest, since it has the most operators.
var anyType = append([]string{"text", "text", "text", "bpchar", "enum", "enum"}, tabletest.Types...)

// A watch is a window on a real store, with notices and a reply on their way to it.
type watch struct {
	*client
	premises querytest.Premises
	model    *querytest.Table
	stored   []querytest.Row
	spec     query.Spec
	// whole is the query without a limit, and history SQLite's answer to it at each seq.
	whole   query.Query
	history map[uint64][]table.Row

	window *query.Window
	reply  *query.Piece
	// heard is the seq of the last notice that was delivered, and shown of the last result.
	heard, shown uint64
	// hydrated is true from a reply until the next reload.
	hydrated bool
}

func TestAWindowAlwaysEqualsItsQueryInSQLite(t *testing.T) {
	querytest.Check(t, rounds, func(t *rapid.T, premises querytest.Premises) {
		limits := DefaultLimits
		limits.Notice.Rows, limits.LargestNotice.Rows = 30, 30
		limits.Piece.Rows = querytest.Pick(t, 1, 4, 9, 1000)
		w := &watch{client: connect(t, memoryDisk(), limits), premises: premises, history: map[uint64][]table.Row{}}
		w.model = querytest.NewTable(t, anyType...)
		w.declare(w.model.Spec)
		w.spec = w.model.Query(t)
		var err error
		w.whole, err = query.Parse(w.d, w.spec)
		require.NoError(t, err)
		w.window = query.NewWindow(w.d, w.whole)
		w.record(t)
		w.setLimit(t)
		w.change(t, querytest.Pick(t, 0, 20, 90, 90))

		for range 60 {
			querytest.Pick(t, w.edit, w.edit, w.dropFirstRows, w.setLimit, w.hear, w.hear, w.hear, w.hydrate, w.hydrate, w.hydrate)(t)
			w.judge(t)
		}
		for len(w.notices) > 0 {
			w.hear(t)
		}
		// A reply may be on its way. Its load goes on to the end, and if notices or a new limit have cut
		// that short, one more follows. A piece takes two steps.
		stepsOfALoad := 2 * (len(w.stored)/limits.Piece.Rows + 1)
		for range 1 + 2*stepsOfALoad {
			w.hydrate(t)
		}
		require.True(t, w.window.Ready())
		require.Equal(t, w.state.Seq, w.window.Seq())
		w.judge(t)
	})
}

// record notes SQLite's answer, once the model has agreed with it.
func (w *watch) record(t *rapid.T) {
	now := w.read(w.whole)
	require.Equal(t, w.model.Values(t, w.model.Select(w.stored, w.spec)...), now.rows, "SQLite differs from the model")
	w.history[now.seq] = now.rows
}

func (w *watch) send(t *rapid.T, ops table.Batch) {
	w.commit(wire.Changes{Ops: ops})
	w.record(t)
}

func (w *watch) edit(t *rapid.T) { w.change(t, querytest.Pick(t, 1, 1, 2, 3, 5, 8, 12, 45)) }

func (w *watch) change(t *rapid.T, count int) {
	var ops table.Batch
	for range count {
		verb, row := querytest.Pick(t, table.Upsert, table.Upsert, table.Upsert, table.Update, table.Delete), w.model.Row(t)
		if verb != table.Upsert {
			for _, c := range w.d.Columns {
				if !slices.Contains(w.d.Spec.Key, c.Name) && (verb == table.Delete || querytest.Pick(t, false, true)) {
					delete(row, c.Name)
				}
			}
		}
		ops = w.apply(t, ops, verb, row)
	}
	w.send(t, ops)
}

// dropFirstRows eats into the spare rows, which random deletes seldom do.
func (w *watch) dropFirstRows(t *rapid.T) {
	var ops table.Batch
	spec := w.spec
	spec.Limit = new(querytest.Pick(t, 1, 6, query.Spare-1, query.Spare, query.Spare+4))
	for _, row := range w.model.Select(w.stored, spec) {
		ops = w.apply(t, ops, table.Delete, row)
	}
	w.send(t, ops)
}

// apply changes the model, and adds the same change to ops.
func (w *watch) apply(t *rapid.T, ops table.Batch, verb table.Verb, row querytest.Row) table.Batch {
	old, others := w.model.Split(w.stored, row)
	w.stored = others
	switch {
	case verb == table.Upsert:
		w.stored = append(w.stored, row)
	case verb == table.Update && old != nil:
		merged := maps.Clone(old)
		maps.Copy(merged, row)
		w.stored = append(w.stored, merged)
	}
	return ops.Append(table.Op{Verb: verb, Row: w.model.Values(t, row)[0]})
}

func (w *watch) setLimit(t *rapid.T) {
	w.window.SetLimit(querytest.Pick(t, 0, 1, 1, 2, 3, 5, 20, query.NoLimit))
}

func (w *watch) hear(t *rapid.T) {
	if len(w.notices) == 0 {
		return
	}
	notice := w.notices[0]
	w.notices, w.heard = w.notices[1:], notice.Seq
	w.premises.Note("a reload", notice.Effect == wire.Reloaded)
	switch {
	case notice.Effect == wire.Changed:
		ops, err := notice.Changes.Ops(len(w.d.Columns))
		require.NoError(t, err)
		wasReady := w.window.Ready()
		w.window.Apply(query.NewDelta(w.d, notice.Seq, ops, nil))
		w.premises.Note("a notice that uses up the spare rows", wasReady && !w.window.Ready())
	case notice.Seq > w.window.Seq():
		w.window.Reload(notice.Seq)
		w.hydrated = false
	}
}

// hydrate takes a hydration one step further: the store reads, or its reply arrives.
func (w *watch) hydrate(*rapid.T) {
	switch {
	case w.reply != nil:
		w.premises.Note("a refill", w.hydrated)
		w.premises.Note("a reply that overtakes notices", w.reply.Seq > w.heard)
		w.premises.Note("a reply that lags notices", w.reply.Seq < w.heard)
		w.hydrated = w.window.EndRead(*w.reply) || w.hydrated
		w.premises.Note("a commit between pieces", w.window.CatchingUp())
		w.reply = nil
	case w.window.NeedsRead():
		w.reply = new(w.readPiece(w.window.BeginRead()))
	}
}

func (c *client) readPiece(request query.PieceRequest) query.Piece {
	piece := wire.PieceRequest{Rows: request.Rows, Bytes: request.Bytes, ToTheEnd: request.ToTheEnd}
	if request.After != nil {
		piece.After = piece.After.Append(table.Op{Verb: table.Update, Row: request.After})
	}
	reply := c.must(&wire.Read{Target: wire.TargetOf(c.d), Queries: []string{request.Query.Encode(c.d)}, Pieces: []wire.PieceRequest{piece}})
	answer := reply.Answers[0]
	return query.Piece{
		Seq: reply.Seq, NewestCommit: reply.States[0].Seq, Rows: c.shownOf(answer), Bytes: len(answer.Rows),
		Coverage: query.CoverageSet{query.Whole}, More: answer.More,
	}
}

func (w *watch) judge(t *rapid.T) {
	if !w.window.Ready() {
		return
	}
	seq := w.window.Seq()
	require.GreaterOrEqual(t, seq, max(w.heard, w.shown), "the window is behind (Q4)")
	w.shown = seq
	want, limit := w.history[seq], w.window.Query().Limit
	more := limit != query.NoLimit && len(want) > limit
	if more {
		want = want[:limit]
	}
	rows, _, hasMore := w.window.Result()
	require.Equal(t, want, valuesOf(rows))
	require.Equal(t, more, hasMore)
	w.premises.Note("a filtered result with rows", len(rows) > 0 && len(w.history[seq]) < len(w.stored) && seq == w.state.Seq)
	w.premises.Note("a result with more rows behind it", len(rows) > 0 && more)
}

// A history has one query, so this tries many more of them, with their limits in SQL.
func TestSQLiteAndFiltersAgreeWithTheModel(t *testing.T) {
	querytest.Check(t, rounds, func(t *rapid.T, premises querytest.Premises) {
		types := querytest.Pick(t, tabletest.Types, tabletest.Types, []string{"text", "bpchar"}, []string{"varchar"}, []string{"enum"})
		w := &watch{client: connect(t, memoryDisk(), DefaultLimits), model: querytest.NewTable(t, types...)}
		w.declare(w.model.Spec)
		var ops table.Batch
		for range 40 {
			ops = w.apply(t, ops, table.Upsert, w.model.Row(t))
		}
		w.commit(wire.Changes{Ops: ops})
		values := w.model.Values(t, w.stored...)
		for range 25 {
			spec := w.model.Query(t)
			spec.Where, spec.Limit = new(w.model.Filter(t, querytest.Pick(t, 0, 0, 1, 3))), querytest.Pick(t, nil, new(0), new(5))
			q, err := query.Parse(w.d, spec)
			require.NoError(t, err)
			want := w.model.Select(w.stored, spec)
			require.Equal(t, w.model.Values(t, want...), w.read(q).rows, q.Encode(w.d))
			for i, row := range w.stored {
				require.Equal(t, w.model.Matches(*spec.Where, row), q.Filter.Match(w.d, values[i]), "%s on %v", q.Encode(w.d), row)
			}
			premises.Note("a telling "+string(spec.Where.Op), spec.Limit == nil && len(want) > 0 && len(want) < len(w.stored))
		}
	})
}
