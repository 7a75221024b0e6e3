package oracle

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/internal/nested"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
)

// A branch is the model's nested query, or a level of one. A note belongs to the item whose id is its rank.
type branch struct {
	collection string
	question
	// from is a column of the level above, or of the junction, and to is this level's.
	from, to string
	junction *branch
	count    bool
	// A row must have a row of some, and no row of none.
	some, none *branch
	include    []*branch
}

func listOf(collection string, group, limit int) *branch {
	return &branch{collection: collection, question: question{group: group, limit: limit}}
}

func (b *branch) on(from, to string) *branch {
	b.from, b.to = from, to
	return b
}

func (b *branch) with(change func(*branch)) *branch {
	change(b)
	return b
}

func (b *branch) including(levels ...*branch) *branch {
	b.include = levels
	return b
}

func (b *branch) counted() *branch {
	b.count = true
	return b
}

func notesOfItem(group, limit int) *branch { return listOf("notes", group, limit).on("id", "rank") }
func itemOfNote(group int) *branch         { return listOf("items", group, 1).on("rank", "id") }

// trees are opened as views are.
var trees = map[string]*branch{
	"threads": listOf("items", all, 3).including(
		listOf("notes", all, 2).on("group", "group").with(func(b *branch) { b.descending = true }),
		notesOfItem(all, all).counted(),
	),
	"authors": listOf("notes", 0, 4).including(
		itemOfNote(all).including(listOf("items", all, all).on("group", "group").counted(), notesOfItem(all, all)),
	),
	"linked": listOf("items", all, 3).including(
		listOf("items", all, 2).on("rank", "id").with(func(b *branch) { b.junction = listOf("notes", all, all).on("group", "group") }),
	),
	"channels": listOf("notes", all, 2).including(listOf("items", all, 2).on("group", "group"), listOf("items", all, all).on("group", "group").counted()),
	"having":   listOf("items", all, 3).with(func(b *branch) { b.some = notesOfItem(1, all) }),
	"lacking":  listOf("items", 0, 3).with(func(b *branch) { b.none = notesOfItem(all, all) }).including(notesOfItem(all, 1)),
}

func init() {
	for name, tree := range trees {
		statements[name] = &statement{tree: tree, reads: collections, answer: func(shown map[string]rows) []string { return tree.answer(shown, nil) }}
	}
}

// relationsOf returns those that the store is told of.
func relationsOf(collection string) []table.RelationSpec {
	if collection != "items" {
		return nil
	}
	return []table.RelationSpec{{Collection: "notes", Join: []table.ColumnPair{{From: "id", To: "rank"}}, Many: true}}
}

// rowsFor returns the level's rows for a row of the level above, or for none.
func (b *branch) rowsFor(shown map[string]rows, above *row) []row {
	sources := []row{}
	if b.junction != nil {
		sources = b.junction.rowsFor(shown, above)
	} else if above != nil {
		sources = append(sources, *above)
	}
	matching := rows{}
	for _, r := range shown[b.collection] {
		isJoined := above == nil || slices.ContainsFunc(sources, func(source row) bool { return source.value(b.from) == r.value(b.to) })
		if isJoined && (b.some == nil || len(b.some.rowsFor(shown, &r)) > 0) && (b.none == nil || len(b.none.rowsFor(shown, &r)) == 0) {
			matching[r.ID] = r
		}
	}
	found, _ := b.question.answer(matching)
	return found
}

// answer writes each row as the page is first sent it.
func (b *branch) answer(shown map[string]rows, above *row) (texts []string) {
	for _, r := range b.rowsFor(shown, above) {
		cells := fmt.Sprintf("[%d,%d,%d,%d%s]", r.Group, r.ID, r.Rank, r.V, map[bool]string{true: ",1"}[r.Pending])
		parts := []string{cells}
		for _, included := range b.include {
			inner := included.answer(shown, &r)
			if included.count {
				parts = append(parts, fmt.Sprint(len(inner)))
			} else {
				parts = append(parts, asList(inner))
			}
		}
		texts = append(texts, asList(parts))
	}
	return texts
}

func asList(texts []string) string { return "[" + strings.Join(texts, ",") + "]" }

func elementsOf(list string) (texts []string) {
	var elements []json.RawMessage
	must(json.Unmarshal([]byte(list), &elements))
	for _, element := range elements {
		texts = append(texts, string(element))
	}
	return texts
}

func (b *branch) nestedSpec() nested.Spec {
	spec := nested.Spec{Collection: b.collection, Query: b.spec(), Count: b.count}
	if b.from != "" {
		spec.Join = []table.ColumnPair{{From: b.from, To: b.to}}
	}
	if b.junction != nil {
		spec.Through = new(b.junction.nestedSpec())
	}
	where := query.FilterSpec{Op: query.And}
	if spec.Query.Where != nil {
		where.Args = append(where.Args, *spec.Query.Where)
	}
	if b.some != nil {
		spec.Tests = append(spec.Tests, b.some.nestedSpec())
		where.Args = append(where.Args, query.FilterSpec{Op: query.Some})
	}
	if b.none != nil {
		where.Args = append(where.Args, query.FilterSpec{Op: query.Not, Args: []query.FilterSpec{{Op: query.Some, Test: len(spec.Tests)}}})
		spec.Tests = append(spec.Tests, b.none.nestedSpec())
	}
	spec.Query.Where = &where
	for _, included := range b.include {
		spec.Include = append(spec.Include, included.nestedSpec())
	}
	return spec
}

// readTree reads a list of a nested result, as a page would. It requires that no row which the last
// list had as it is comes again, since the page would make a new object of it (M2).
func readTree(list string, last []string) (texts []string) {
	for _, entry := range elementsOf(list) {
		var reference struct {
			page.Kept
			page.Revised
		}
		if entry[0] == '{' {
			must(json.Unmarshal([]byte(entry), &reference))
		}
		if reference.Count > 0 {
			texts = append(texts, last[reference.From:reference.From+reference.Count]...)
			continue
		}
		if reference.Row == nil {
			texts = append(texts, entry)
			continue
		}
		parts, partsBefore := elementsOf(string(reference.Row)), elementsOf(last[reference.Was])
		for i := 1; i < len(parts); i++ {
			if parts[i][0] == '[' {
				parts[i] = asList(readTree(parts[i], elementsOf(partsBefore[i])))
			}
		}
		insist(!slices.Contains(last, asList(parts)), "M2", "the row %s is sent as revised, and is as it was", entry)
		texts = append(texts, asList(parts))
	}
	return texts
}

// judgeIdentity requires that a row which the page has in any version is not sent as a new one (M2).
func judgeIdentity(list string, last []string) {
	idOf := func(text string) string { return elementsOf(elementsOf(text)[0])[1] }
	for _, entry := range elementsOf(list) {
		isKnown := func(text string) bool { return idOf(text) == idOf(entry) }
		insist(entry[0] == '{' || !slices.ContainsFunc(last, isKnown), "M2", "the row %s is sent as new, and the page has it", entry)
	}
}

// judgeTree requires a result to be its query over the store at one seq, which never goes down (M2).
func (t *tab) judgeTree(v *pageView, e *page.Result) {
	w, last := t.w, v.result
	v.result = e
	if e.Store == "" {
		v.hasSeenWhole = false
		insist(e.Error.Code != "", "M2", "%s is given %s with no store and no error", t.name, v.name)
		return
	}
	if !v.restarted {
		judgeIdentity(string(e.Rows), v.shown)
	}
	// An empty result may stay complete while a collection that it includes is loaded again, and so not be held.
	hadRows := len(v.shown) > 0
	v.shown = readTree(string(e.Rows), v.shown)
	at, known := w.books.views[e.Store][e.Seq]
	insist(known, "M2", "%s views seq %d of %q, which the store never had", t.name, e.Seq, e.Store)
	want := v.answer(at.shown)
	insist(slices.Equal(v.shown, want), "M2", "%s views %v as %s, but at seq %d the store had %v", t.name, v.shown, v.name, e.Seq, want)
	if last != nil && last.Store == e.Store {
		w.reach("a nested result changes")
		insist(e.Seq >= last.Seq, "M2", "%s of %s went back from seq %d to %d", v.name, t.name, last.Seq, e.Seq)
		before := w.books.views[last.Store][last.Seq]
		wasWhole := hadRows && v.hasSeenWhole && before.sound["items"].Whole && before.sound["notes"].Whole && !w.onDemand
		insist(e.Complete || !wasWhole || v.restarted || e.Error.Code != "", "T2", "%s had a complete %s, and now views %v", t.name, v.name, v.shown)
	}
	v.hasSeenWhole = e.Complete && (v.hasSeenWhole && !v.restarted || at.states["items"].Whole && at.states["notes"].Whole)
	v.restarted = false
	if !e.Complete {
		return
	}
	if !at.sound["items"].Whole || !at.sound["notes"].Whole {
		w.reach("a nested result is complete on demand")
	}
	want = v.answer(w.withUnstoredRows(at))
	insist(slices.Equal(v.shown, want), "T10", "%s calls %v complete for %s, but with the server's other rows it is %v", t.name, v.shown, v.name, want)
}

// withUnstoredRows returns what a store shows, with the server's rows that it lacks and that have not changed since its cursor.
func (w *World) withUnstoredRows(at view) map[string]rows {
	truth := maps.Clone(at.shown)
	for _, shape := range w.shapes() {
		name, server, version := collectionOf(shape), w.servers[shape], w.servers[shape].head()
		if cursor := at.sound[shape].Cursor; cursor != "" {
			version = w.versionAt(shape, cursor)
		}
		truth[name] = copyOf(truth[name])
		for id, r := range server.steady(version) {
			_, isStored := at.rows[name][id]
			isWritten := slices.ContainsFunc(at.laid[name], func(e edit) bool { return e.row.ID == id })
			// The product takes a new item to have no notes. The model has no foreign key that would make it so.
			mayBeOrphan := name == "notes" && w.hasInserted("items", r.Rank)
			if !isStored && !isWritten && !mayBeOrphan {
				truth[name][id] = r
			}
		}
	}
	return truth
}

func (w *World) hasInserted(collection string, id int) bool {
	return slices.ContainsFunc(w.writes, func(x *write) bool {
		return slices.ContainsFunc(x.in(collection), func(e edit) bool { return e.verb == "insert" && e.row.ID == id })
	})
}

// isSettledTree reports whether a view shows the server's answer, but for the notes of items that a write inserted.
func (v *pageView) isSettledTree(w *World) bool {
	if w.partitioned && v.name == "authors" {
		// It finds items by their keys, which fixes no partition.
		return v.result != nil && slices.Equal(v.shown, v.answer(w.books.last.shown)) && (v.result.Complete || isRightlyIncomplete(v.result))
	}
	truth := map[string]rows{}
	for _, name := range collections {
		truth[name] = copyOf(w.servers[name].states[w.servers[name].head()])
	}
	maps.DeleteFunc(truth["notes"], func(id int, r row) bool {
		_, isStored := w.books.last.rows["notes"][id]
		return !isStored && w.hasInserted("items", r.Rank)
	})
	return v.result != nil && v.result.Complete && v.result.Error.Code == "" && slices.Equal(v.shown, v.answer(truth))
}

// treeMoves join the others in a history with nested queries.
var treeMoves = []move{
	{weight: 10, text: "view TAB {threads|threads|authors|linked|having|lacking}"},
	{weight: 14, text: "server churn {1|1|2|3|6} # in notes; deliver {A|B|TAB} all in notes"},
	{weight: 10, text: "server churn {1|1|2|3} #; deliver {A|TAB} all"},
	{weight: 12, text: "answer {A|TAB}; answer {B|TAB} in notes; answer {B|TAB} in notes; answer {A|TAB}"},
	{weight: 4, text: "hold TAB reads-replies; server churn 6 #; deliver A all; server churn 2 # in notes; deliver {A|B} all in notes; release TAB"},
	{weight: 4, only: "page", text: "reserve A; server churn 6 #; deliver A aside; server churn 2 # in notes; deliver {A|B} all in notes"},
	{weight: 3, only: "page", text: "reserve TAB; reserve TAB in notes; deliver TAB all; reserve TAB; deliver TAB all in notes; reserve TAB in notes; deliver TAB all"},
}
