package runtime

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tabstep/tabstep/internal/nested"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/query/querytest"
	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/table"
)

func TestANestedResultEqualsTheSameQuestionInSQL(t *testing.T) {
	querytest.Check(t, 2, func(t *rapid.T, premises querytest.Premises) {
		g := newGenerator(t)
		onDemand := map[string]bool{}
		anyOnDemand := g.oneIn(2)
		for _, spec := range g.tables {
			onDemand[spec.Name] = anyOnDemand && !g.oneIn(4)
		}
		app := newNestingApp(t, g.tables, onDemand, premises)
		for _, spec := range g.tables {
			for range querytest.Pick(t, 3, 20, 60) {
				app.server.apply(g.edit(spec, page.InsertVerb))
			}
		}
		for range querytest.Pick(t, 0, 0, 2) {
			app.subscribe(g.query())
		}
		app.startSources()
		for range 24 {
			app.takeStep(g)
			app.judge()
		}
		app.answerAllSubsets()
	})
}

// A nestingApp is a page with custom sources, which keeps live queries and checks them against a reference.
type nestingApp struct {
	*pair
	server   *reference
	onDemand map[string]bool
	premises querytest.Premises
	lastID   uint64
	runs     map[string]page.Run
	views    []*nestedView
	// subsets has those that a source has been asked for, and has yet to answer.
	subsets []*page.FetchSubset
	// writes has those that are unsettled. Nothing uploads them.
	writes []*page.Write
}

// A nestedView is a subscription, with its rows as a page would put them together.
type nestedView struct {
	id     uint64
	spec   nested.Spec
	result *page.Result
	rows   []any
}

func newNestingApp(t testingT, specs []table.Spec, onDemand map[string]bool, premises querytest.Premises) *nestingApp {
	app := &nestingApp{pair: newPair(t, nil), server: newReference(t, specs), onDemand: onDemand, premises: premises}
	t.Cleanup(app.server.db.Close)
	app.lastID = 1
	app.runs = map[string]page.Run{}
	app.lead(store.Config{Disk: emptyDisk(), Term: "term"})
	var collections []page.Collection
	for _, spec := range specs {
		collections = append(collections, page.Collection{Spec: spec})
	}
	app.send(opening(collections...))
	for _, spec := range specs {
		app.send(&page.SetOwnerRole{Collection: spec.Name, On: true})
	}
	return app
}

func (app *nestingApp) newID() uint64 {
	app.lastID++
	return app.lastID
}

func (app *nestingApp) send(command page.Command) {
	app.log(command)
	app.command(command)
	for _, event := range app.events {
		app.log(event)
		switch e := event.(type) {
		case *page.StartSource:
			app.runs[e.Collection] = page.Run{Collection: e.Collection, Run: e.Run}
		case *page.FetchSubset:
			app.subsets = append(app.subsets, e)
		case *page.Result:
			app.onResult(e)
		}
	}
	app.events = nil
}

// log tells the story of a case that fails.
func (app *nestingApp) log(message any) {
	text, _ := json.Marshal(message)
	app.t.Logf("%T %s", message, text)
}

func (app *nestingApp) startSources() {
	for _, name := range slices.Sorted(maps.Keys(app.runs)) {
		if app.onDemand[name] {
			app.send(&page.ServeSubsets{Run: app.runs[name]})
		} else {
			app.commitRows(name, app.server.subset(name, query.Spec{}))
		}
		app.send(&page.Ready{Run: app.runs[name]})
	}
}

func (app *nestingApp) commitRows(collection string, rows []page.Cells) {
	edits := make([]page.Edit, len(rows))
	for i, row := range rows {
		edits[i] = page.Edit{Op: page.InsertVerb, Row: row}
	}
	app.commit(collection, edits)
}

// commit has a source commit inserts and deletes.
func (app *nestingApp) commit(collection string, edits []page.Edit) {
	run, tx := app.runs[collection], app.newID()
	app.log(edits)
	app.tab.Command(&page.Begin{Run: run, Tx: tx})
	for _, edit := range edits {
		change := page.RowChange{Run: run, Tx: tx, Row: edit.Row}
		if edit.Op == page.DeleteVerb {
			app.tab.Command(&page.Delete{RowChange: change})
		} else {
			app.tab.Command(&page.Upsert{RowChange: change})
		}
	}
	app.send(&page.Commit{Call: page.Call{ID: app.newID()}, Run: run, Tx: tx, Cursor: "1"})
}

func (app *nestingApp) subscribe(spec nested.Spec) {
	view := &nestedView{id: app.newID(), spec: spec}
	app.views = append(app.views, view)
	app.send(&page.Nest{Subscription: page.Subscription{ID: view.id}, Spec: spec})
}

func (app *nestingApp) takeStep(g *generator) {
	spec := querytest.Pick(g.t, g.tables...)
	step := querytest.Pick(g.t, "subscribe", "limit", "server", "server", "server", "write", "discard", "subset", "all subsets")
	switch {
	case step == "subscribe" && len(app.views) < 3 || len(app.views) == 0:
		app.subscribe(g.query())
	case step == "limit":
		view := querytest.Pick(g.t, app.views...)
		view.spec.Query.Limit = g.limit(0, 2, 5, 12)
		if !view.spec.Count {
			app.send(&page.SetLimit{ID: view.id, Query: query.Spec{Limit: view.spec.Query.Limit}})
		}
	case step == "write":
		app.write(g.edit(spec, page.InsertVerb, page.UpdateVerb, page.UpdateVerb, page.DeleteVerb))
	case step == "discard" && len(app.writes) > 0:
		// Discarding an earlier one could reject those that depend on it.
		write := app.writes[len(app.writes)-1]
		app.writes = app.writes[:len(app.writes)-1]
		app.send(&page.Discard{Call: page.Call{ID: app.newID()}, Write: write.Write})
	case step == "subset" && len(app.subsets) > 0:
		app.answerSubset(querytest.Pick(g.t, app.subsets...))
	case step == "all subsets":
		app.answerAllSubsets()
	default:
		edits := make([]page.Edit, querytest.Pick(g.t, 1, 1, 3, 12))
		for i := range edits {
			edits[i] = g.edit(spec, page.InsertVerb, page.DeleteVerb)
			app.server.apply(edits[i])
		}
		app.commit(spec.Name, edits)
	}
}

// write makes a write, which the store may refuse, as it does an update of a row that it lacks.
func (app *nestingApp) write(edit page.Edit) {
	id := app.newID()
	write := &page.Write{Call: page.Call{ID: id}, Write: fmt.Sprint("write ", id), Meta: "null", Edits: []page.Edit{edit}}
	app.send(write)
	failure, isDone := app.done[id]
	require.True(app.t, isDone, "the write has not resolved")
	if failure == "" {
		app.writes = append(app.writes, write)
	}
}

func (app *nestingApp) answerSubset(asked *page.FetchSubset) {
	app.subsets = slices.DeleteFunc(app.subsets, func(other *page.FetchSubset) bool { return other == asked })
	app.commitRows(asked.Collection, app.server.subset(asked.Collection, asked.Query))
	app.send(&page.Answer{ID: asked.ID})
}

func (app *nestingApp) answerAllSubsets() {
	for answered := 0; len(app.subsets) > 0; answered++ {
		require.Less(app.t, answered, 500, "the queries never stop asking")
		app.answerSubset(app.subsets[0])
		app.judge()
	}
}

// judge requires a complete result to be the reference's, and a result to be complete unless a subset is awaited.
func (app *nestingApp) judge() {
	var writes []page.Edit
	for _, write := range app.writes {
		writes = append(writes, write.Edits...)
	}
	for _, view := range app.views {
		text, _ := json.Marshal(view.spec)
		require.NotNil(app.t, view.result, "%s has no result", text)
		if view.spec.Count && app.onDemand[view.spec.Collection] {
			continue
		}
		require.Empty(app.t, view.result.Error, "%s", text)
		if len(app.subsets) > 0 && !view.result.Complete {
			continue
		}
		require.True(app.t, view.result.Complete, "%s is incomplete, and awaits nothing", text)
		shown, _ := json.Marshal(view.rows)
		want := app.server.answer(view.spec, writes)
		require.True(app.t, want == string(shown), "query %d shows\n%s, and SQL has\n%s, for\n%s", view.id, shown, want, text)
		app.notePremises(view.spec, view.rows, len(writes) > 0)
	}
}

func (app *nestingApp) notePremises(spec nested.Spec, rows []any, hasWrites bool) {
	if len(rows) == 0 || spec.Count {
		return
	}
	for _, mode := range []bool{false, true} {
		note := func(name string, met bool) {
			app.premises.Note(fmt.Sprint(name, ", on demand: ", mode), met && app.onDemand[spec.Collection] == mode)
		}
		note("rows pass a test", len(spec.Tests) > 0)
		note("rows are across a junction", spec.Through != nil)
		note("rows are joined by two columns", len(spec.Join) > 1)
		note("rows are after a place", spec.Query.After != nil)
		note("rows are before a place", spec.Query.Before != nil)
		note("rows are under writes", hasWrites)
	}
	for i, included := range spec.Include {
		inner, _ := rows[0].([]any)[1+i].([]any)
		app.notePremises(included, inner, hasWrites)
	}
}

func (app *nestingApp) onResult(e *page.Result) {
	view := app.views[slices.IndexFunc(app.views, func(view *nestedView) bool { return view.id == e.ID })]
	view.result = e
	var entries []any
	require.NoError(app.t, json.Unmarshal(e.Rows, &entries), "%+v", e)
	if view.spec.Count && len(entries) == 1 && isList(entries[0]) {
		view.rows = entries
		return
	}
	view.rows = app.readList(view.spec, entries, view.rows)
}

func isList(value any) bool {
	_, is := value.([]any)
	return is
}

// readList puts a list together from its entries and the last one. It drops the marks of pending rows.
func (app *nestingApp) readList(spec nested.Spec, entries, last []any) []any {
	rows := []any{}
	for _, entry := range entries {
		reference, _ := entry.(map[string]any)
		number := func(name string) int { return int(reference[name].(float64)) }
		switch {
		case reference == nil:
			rows = append(rows, app.readRow(spec, entry.([]any), nil))
		case reference["row"] != nil:
			rows = append(rows, app.readRow(spec, reference["row"].([]any), last[number("was")].([]any)))
		default:
			rows = append(rows, last[number("from"):][:number("count")]...)
		}
	}
	return rows
}

func (app *nestingApp) readRow(spec nested.Spec, parts, earlier []any) []any {
	parts[0] = parts[0].([]any)[:len(app.server.tables[spec.Collection].Columns)]
	for i, included := range spec.Include {
		if included.Count {
			continue
		}
		var last []any
		if earlier != nil {
			last = earlier[1+i].([]any)
		}
		parts[1+i] = app.readList(included, parts[1+i].([]any), last)
	}
	return parts
}

// These are cases of the property that it seldom draws. Both collections are on demand, and have the rows 1 to 3.
func TestRareNestedQueries(t *testing.T) {
	start := func(t *testing.T, queries ...string) *nestingApp {
		columns := []table.ColumnSpec{{Name: "id", Type: "int4"}, {Name: "n", Type: "int4"}}
		specs := []table.Spec{{Name: "a", Key: []string{"id"}, Columns: columns}, {Name: "b", Key: []string{"id"}, Columns: columns}}
		app := newNestingApp(t, specs, map[string]bool{"a": true, "b": true}, querytest.Premises{})
		app.server.run("insert into a values (1, 1), (2, 1), (3, 2); insert into b select * from a")
		app.startSources()
		for _, text := range queries {
			var spec nested.Spec
			require.NoError(t, json.Unmarshal([]byte(text), &spec))
			app.subscribe(spec)
			app.answerAllSubsets()
			app.judge()
		}
		return app
	}

	t.Run("a higher limit fetches what the tests of the new rows need", func(t *testing.T) {
		app := start(t, `{"collection": "a"}`, `{"collection": "a", "query": {"where": {"op": "some"}, "limit": 0},
			"tests": [{"collection": "b", "join": [{"from": "id", "to": "id"}]}]}`)
		view := app.views[1]
		view.spec.Query.Limit = nil
		app.send(&page.SetLimit{ID: view.id})
		app.answerAllSubsets()
		app.judge()
	})
	t.Run("the one row of a key is stored for another query, and fails a test", func(t *testing.T) {
		start(t, `{"collection": "b", "query": {"where": {"op": "gte", "column": "n", "values": [1]}}}`,
			`{"collection": "a", "query": {"limit": 1}, "include": [{"collection": "b", "join": [{"from": "id", "to": "id"}],
				"query": {"where": {"op": "not", "args": [{"op": "some"}]}},
				"tests": [{"collection": "a", "join": [{"from": "id", "to": "id"}]}]}]}`)
	})
	t.Run("a filter requires another value of the column that it is joined by", func(t *testing.T) {
		start(t, `{"collection": "b", "query": {"where": {"op": "eq", "column": "n", "values": [2]}}}`,
			`{"collection": "a", "include": [{"collection": "b", "join": [{"from": "id", "to": "n"}],
				"query": {"where": {"op": "eq", "column": "n", "values": [2]}}}]}`)
	})
}

func TestAWindowStopsWaitingForACollectionThatHasLoaded(t *testing.T) {
	columns := []table.ColumnSpec{{Name: "id", Type: "int4"}, {Name: "n", Type: "int4"}}
	var specs []table.Spec
	for _, name := range []string{"a", "junction", "b"} {
		specs = append(specs, table.Spec{Name: name, Key: []string{"id"}, Columns: columns})
	}
	app := newNestingApp(t, specs, map[string]bool{"b": true}, querytest.Premises{})
	app.server.run("insert into a values (1, 1); insert into junction values (1, 2); insert into b values (2, 2)")
	var spec nested.Spec
	require.NoError(t, json.Unmarshal([]byte(`{"collection": "a", "include": [{"collection": "b", "join": [{"from": "n", "to": "id"}],
		"through": {"collection": "junction", "join": [{"from": "id", "to": "id"}]}}]}`), &spec))
	app.subscribe(spec)
	// The junction loads last. Until then the window lacks its rows, which no subset can bring.
	app.startSources()
	require.Len(t, app.subsets, 1)
	app.answerAllSubsets()
}
