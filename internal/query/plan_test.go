package query_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/query/querytest"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/table/tabletest"
)

var anyType = append([]string{"text", "text", "text", "text", "bpchar", "bool", "int2", "enum", "enum", "enum", "enum"}, tabletest.Types...)

func mustParse(t *rapid.T, m *querytest.Table, spec query.Spec) query.Query {
	q, err := query.Parse(m.Declaration, spec)
	require.NoError(t, err)
	return q
}

func TestImpliesIsSound(t *testing.T) {
	querytest.Check(t, 4, func(t *rapid.T, premises querytest.Premises) {
		m := querytest.NewTable(t, anyType...)
		var rows []querytest.Row
		var specs []query.FilterSpec
		for range 40 {
			rows = append(rows, m.Row(t))
		}
		for range 12 {
			specs = append(specs, m.Filter(t, querytest.Pick(t, 0, 0, 1)))
		}
		// Unrelated filters seldom imply one another, so the rest are made of the first.
		for range 12 {
			args := []query.FilterSpec{querytest.Pick(t, specs...), querytest.Pick(t, specs...)}
			specs = append(specs, query.FilterSpec{Op: querytest.Pick(t, query.And, query.Or), Args: args})
		}
		filters, matches := make([]query.Filter, len(specs)), make([][]bool, len(specs))
		for i, spec := range specs {
			filters[i] = mustParse(t, m, query.Spec{Where: &spec}).Filter
			for _, row := range rows {
				matches[i] = append(matches[i], m.Matches(spec, row))
			}
		}
		for i, f := range filters {
			for j, g := range filters {
				if !f.Implies(m.Declaration, g) {
					continue
				}
				for k := range rows {
					if matches[i][k] && !matches[j][k] {
						t.Fatalf("%+v is said to imply %+v, but see %v", f, g, rows[k])
					}
				}
				telling := !f.Equal(g) && slices.Contains(matches[i], true) && slices.Contains(matches[j], false)
				premises.Note("between leaves", telling && !f.IsGroup() && !g.IsGroup())
				premises.Note("between groups", telling && f.IsGroup() && g.IsGroup())
			}
		}
	})
}

// A replica is a model store that fetches subsets from a model server.
type replica struct {
	premises       querytest.Premises
	local, remote  *querytest.Table
	server, stored []querytest.Row
	coverage       []query.Coverage
}

func TestPlansEndInTheServersAnswer(t *testing.T) {
	querytest.Check(t, 8, func(t *rapid.T, premises querytest.Premises) {
		m := querytest.NewTable(t, anyType...)
		remote := *m
		remote.Collate = func(a, b string) int { return strings.Compare(b, a) }
		r := &replica{premises: premises, local: m, remote: &remote}
		for range querytest.Pick(t, 10, 120, 120) {
			r.server = r.upsert(r.server, m.Row(t))
		}
		// Earlier queries leave rows with holes between them, and coverage that may serve.
		specs := []query.Spec{m.Query(t), m.Query(t), m.Query(t)}
		if first := m.Columns[0]; first.Type.Ordered() {
			lead := query.TermSpec{Column: first.Name, Descending: querytest.Pick(t, false, true)}
			specs[0].OrderBy = slices.Insert(specs[0].OrderBy, 0, lead)
			specs[1] = query.Spec{OrderBy: slices.Insert(specs[1].OrderBy, 0, lead)}
		}
		for i := range 8 {
			spec := querytest.Pick(t, specs...)
			spec.Limit = querytest.Pick(t, new(0), new(1), new(3), new(8*i), new(8*i), new(8*i), new(8*i), nil)
			r.demand(t, spec)
			r.follow(t)
		}
	})
}

func (r *replica) upsert(rows []querytest.Row, row querytest.Row) []querytest.Row {
	_, others := r.local.Split(rows, row)
	return append(others, row)
}

// follow changes rows on the server, and in the store as its log would.
func (r *replica) follow(t *rapid.T) {
	row := r.local.Row(t)
	r.server, r.stored = r.upsert(r.server, row), r.upsert(r.stored, row)
	gone := querytest.Pick(t, r.stored...)
	_, r.server = r.local.Split(r.server, gone)
	_, r.stored = r.local.Split(r.stored, gone)
}

func (r *replica) demand(t *rapid.T, spec query.Spec) {
	d, q := r.local.Declaration, mustParse(t, r.local, spec)
	for planned := false; ; planned = true {
		rows := r.local.Values(t, r.local.Select(r.stored, spec)...)
		var shown []table.ShownRow
		for _, row := range rows {
			shown = append(shown, table.ShownRow{Row: row})
		}
		var reach query.CoverageSet
		for _, c := range r.coverage {
			reach = reach.With(d, q, c)
		}
		if reach.Completes(d, q, shown) {
			require.Equal(t, r.local.Values(t, r.local.Select(r.server, spec)...), rows, "a complete answer has a hole")
			r.premises.Note("an answer from earlier coverage", !planned && len(rows) > 0 && len(r.stored) < len(r.server))
			return
		}
		require.False(t, planned, "a plan left its query incomplete")
		plan := query.NewPlan(d, q, shown, reach)
		r.premises.Note("a later page", plan.Subset.Limit != query.NoLimit && !plan.Subset.Filter.Equal(q.Filter))
		r.premises.Note("a text bound left out", plan.Subset.Limit == query.NoLimit && !plan.Subset.Filter.Equal(q.Filter))
		r.carryOut(t, plan)
	}
}

func (r *replica) carryOut(t *rapid.T, plan *query.Plan) {
	d := r.local.Declaration
	// An enum can take a subset for each label, and for the others, for NULL and for ties.
	most := 2
	if d.Enums() != nil {
		most = len(tabletest.EnumLabels) + 3
	}
	for asked := range most {
		fetched := plan.Subset
		// A source may be unable to send the conditions on a column, and then sends no limit.
		unsent := querytest.Pick(t, -1, -1, -1, 0, 1)
		fetched.Filter = fetched.Filter.Keep(func(condition query.Filter) bool { return condition.Column != unsent })
		widened := !fetched.Filter.Equal(plan.Subset.Filter)
		if widened {
			fetched.Order, fetched.Limit = nil, query.NoLimit
		}
		r.premises.Note("a page fetched wider", widened && plan.Subset.Limit != query.NoLimit)
		page := r.remote.Select(r.server, fetched.Spec(d))
		// A row may also come for another reason, or twice.
		if len(r.server) > 0 {
			page = append(page, querytest.Pick(t, r.server...))
		}
		for _, row := range page {
			r.stored = r.upsert(r.stored, row)
			plan.NoteRow(r.local.Values(t, row)[0])
		}
		if c, done := plan.Answered(fetched); done {
			stored, err := query.DecodeCoverage(d, c.Encode(d))
			require.NoError(t, err)
			r.coverage = append(r.coverage, stored)
			r.premises.Note("ties fetched", asked == 1 && d.Enums() == nil)
			r.premises.Note("a page that spans labels", asked > 1 && c.Through != nil)
			r.premises.Note("a page that ends on NULL", len(c.Order) > 0 && c.Through[c.Order[0].Column] == table.NullValue)
			return
		}
	}
	t.Fatal("a plan asked for too many subsets")
}

func TestAPlanLeavesOutFoldingThatTheServerWouldNotDo(t *testing.T) {
	for _, c := range []struct {
		column, pattern string
		sent            bool
	}{{"code", "ab%", true}, {"code", "é%", false}, {"title", "é%", true}} {
		pattern, _ := json.Marshal(c.pattern)
		q, err := query.Parse(notes, query.Spec{Where: &query.FilterSpec{Op: query.ILike, Column: c.column, Values: []json.RawMessage{pattern}}})
		require.NoError(t, err)
		require.Equal(t, c.sent, query.NewPlan(notes, q, nil, nil).Subset.Filter.Equal(q.Filter), c)
	}
}

func TestAPageOfAnEnumIsAskedForALabelAtATime(t *testing.T) {
	d, err := table.Declare(table.Spec{Name: "tasks", Key: []string{"id"}, Columns: []table.ColumnSpec{
		{Name: "id", Type: "int4"}, {Name: "status", Type: "text", Labels: []string{"todo", "doing", "done"}},
	}})
	require.NoError(t, err)
	var server []table.Row
	for id, status := range slices.Repeat([]string{"todo", "doing", "done", "blocked"}, 30) {
		server = append(server, table.Row{table.IntValue(int64(id)), table.TextValue(status)})
	}
	for text, want := range map[string][]string{
		`{"orderBy":[{"column":"status"}],"limit":4}`:                                                           {"todo 20"},
		`{"orderBy":[{"column":"status"}],"limit":24}`:                                                          {"todo 30", "doing 10"},
		`{"orderBy":[{"column":"status","descending":true}],"limit":24}`:                                        {"blocked 30", "done 10"},
		`{"orderBy":[{"column":"status"}],"limit":4,"after":{"status":"doing","id":101}}`:                       {"doing 5", "done 15"},
		`{"orderBy":[{"column":"status"}],"limit":4,"where":{"op":"gt","column":"status","values":["doing"]}}`:  {"done 20"},
		`{"orderBy":[{"column":"status","descending":true}],"limit":4,"after":{"status":"blocked","id":99}}`:    {"blocked 30", "done 14"},
		`{"orderBy":[{"column":"status"}],"limit":99,"where":{"op":"in","column":"status","values":["doing"]}}`: {"doing 30"},
	} {
		q, err := query.Decode(d, text)
		require.NoError(t, err)
		plan := query.NewPlan(d, q, nil, nil)
		var fetched []string
		for isDone := false; !isDone; {
			subset := plan.Subset
			require.NotRegexp(t, `"(gt|lt)e?","column":"status"|\{"column":"status"`, subset.Encode(d), "the server must not order an enum")
			rows := slices.DeleteFunc(slices.Clone(server), func(row table.Row) bool { return !subset.Filter.Match(d, row) })
			if subset.Limit != query.NoLimit {
				rows = rows[:min(len(rows), subset.Limit)]
			}
			for _, row := range rows {
				plan.NoteRow(row)
			}
			fetched = append(fetched, fmt.Sprint(rows[0][1].Bytes, " ", len(rows)))
			_, isDone = plan.Answered(subset)
		}
		require.Equal(t, want, fetched, text)
	}
}
