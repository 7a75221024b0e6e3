package oracle

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// In a world that is "partitioned", items are synced a group at a time. A shape is whatever has a log of
// its own: a collection with no partitions, or a partition, as "items/1". Servers, states and the server's
// rows are kept for each shape.

var groups = []int{0, 1, 2}

// keepFors has the settings that make rows age. With the longer, several sweeps come between two readings of a live query.
var keepFors = map[string]time.Duration{"aging": 40 * time.Second, "aging-slowly": 4 * time.Hour}

func partitionShape(group int) string { return fmt.Sprint("items/", group) }

func collectionOf(shape string) string {
	collection, _, _ := strings.Cut(shape, "/")
	return collection
}

func (w *World) hasPartitions(collection string) bool { return w.partitioned && collection == "items" }

// canEvict reports whether the product lets a collection's rows be evicted.
func (w *World) canEvict(collection string) bool {
	return w.hasPartitions(collection) || w.electric && w.mode == "on-demand" && collection != drafts
}

// shapesOf returns those of a collection that can have rows of some groups.
func (w *World) shapesOf(collection string, inGroups ...int) (shapes []string) {
	if !w.hasPartitions(collection) {
		return []string{collection}
	}
	for _, group := range inGroups {
		shapes = append(shapes, partitionShape(group))
	}
	return shapes
}

func (w *World) shapes() []string { return append(w.shapesOf("items", groups...), "notes") }

// shapeOfRow returns the one that a row of a collection is in.
func (w *World) shapeOfRow(collection string, r row) string {
	return w.shapesOf(collection, r.Group)[0]
}

func shapeOfTarget(target wire.Target) string {
	if target.Partition == "" {
		return target.Collection
	}
	return partitionShape(number(strings.Trim(target.Partition, `{"group:}`)))
}

func shapeOfParams(params url.Values) string {
	if !params.Has("params[1]") {
		return params.Get("table")
	}
	insist(params.Get("where") == `"group" = $1`, "P2", "a partition is asked for with the filter %q", params.Get("where"))
	return partitionShape(number(params.Get("params[1]")))
}

// shapes returns those of the step's collection, or with "of 1" that one partition.
func (s step) shapes() []string {
	if group := s.option("of", all); group != all {
		return s.shapesOf(s.collection, group)
	}
	return s.shapesOf(s.collection, groups...)
}

// groups returns those that the question's rows can be in.
func (q question) groups() []int {
	return slices.DeleteFunc(slices.Clone(groups), func(group int) bool { return !q.admitsGroup(group) })
}

func (q question) admitsGroup(group int) bool {
	return (q.group == all || group == q.group) && (q.listed == "" || strings.Contains(q.listed, fmt.Sprint(group)))
}

// isUnscoped reports whether a question fixes no partition of a collection that has some.
func (w *World) isUnscoped(collection string, q question) bool {
	return w.hasPartitions(collection) && q.group == all && q.listed == ""
}

// declareEviction adds to a collection's declaration what the world's settings ask for.
func (w *World) declareEviction(spec *table.Spec) {
	if w.hasPartitions(spec.Name) {
		spec.PartitionBy = []string{"group"}
	}
	if w.keepFor > 0 && w.canEvict(spec.Name) {
		spec.KeepFor = new(w.keepFor.Milliseconds())
	}
}

// addPartitionServers gives each group a server with the versions of the table's, which are the database's lsns.
func (w *World) addPartitionServers() {
	whole := w.servers["items"]
	for _, group := range groups {
		s := newServer(&w.txid)
		s.isPartition, s.written, s.shifts, s.membership, s.noSubsets = true, whole.written, whole.shifts, whole.membership, whole.noSubsets
		w.servers[partitionShape(group)] = s
		whole.partitions = append(whole.partitions, s)
	}
}

// updatePartitions follows a transaction. A row that changes its group leaves one log, and enters another.
func (s *server) updatePartitions() {
	for group, partition := range s.partitions {
		state := maps.Clone(partition.states[partition.head()])
		var changes []change
		for _, c := range s.log[s.head()] {
			old, wasIn := state[c.row.ID]
			switch {
			case c.verb != "delete" && c.row.Group == group:
				state[c.row.ID] = c.row
				changes = append(changes, c)
			case wasIn:
				delete(state, old.ID)
				changes = append(changes, change{"delete", old})
			}
		}
		partition.states, partition.log, partition.txids = append(partition.states, state), append(partition.log, changes), s.txids
	}
}

// A pagePin keeps a partition synced.
type pagePin struct {
	id     uint64
	group  int
	status wire.Status
}

// togglePin takes the step "pin A 1", which pins that group or, if it is pinned, lets it go.
func togglePin(s step) {
	need(s.partitioned, "a collection with partitions")
	t, group := s.page(), number(s.args[1])
	if i := slices.IndexFunc(t.pins, func(p *pagePin) bool { return p.group == group }); i >= 0 {
		t.send(&page.Unsubscribe{ID: t.pins[i].id})
		t.pins = slices.Delete(t.pins, i, i+1)
		return
	}
	p := &pagePin{id: t.nextID(), group: group}
	t.pins = append(t.pins, p)
	t.send(&page.Sync{Subscription: page.Subscription{ID: p.id}, Collection: "items", Values: page.Cells{"group": cell(group)}})
}

// evict takes the step "evict A", or "evict A of 1" for one group.
func evict(s step) {
	need(s.canEvict(s.collection), "rows that can be evicted")
	t := s.page()
	for _, shape := range s.shapes() {
		s.askedToEvict[shape] = true
	}
	filter := question{group: s.option("of", all), limit: all}.spec()
	filter.OrderBy = nil
	t.call(&page.Evict{Collection: s.collection, Query: filter}, nil)
}

// setForbidden takes the steps "forbid of 1" and "allow of 1".
func setForbidden(isForbidden bool) func(step) {
	return func(s step) {
		need(s.electric, "a server that can refuse")
		for _, shape := range s.shapes() {
			s.servers[shape].isForbidden = isForbidden
		}
	}
}

// usedShapes returns those that must be synced for the tabs' plain queries, counts and pins, as all without partitions must be.
func (w *World) usedShapes() []string {
	used := w.shapesOf("items")
	for _, t := range w.tabs {
		for _, q := range t.queries {
			if q.collection == "items" && !w.isUnscoped("items", q.question) {
				used = append(used, w.shapesOf("items", q.groups()...)...)
			}
			if q.collection == "items" && q.question.id != 0 && len(q.shown) == 1 {
				used = append(used, w.shapeOfRow("items", q.shown[0]))
			}
		}
		for _, p := range t.pins {
			used = append(used, partitionShape(p.group))
		}
		if t.view("count-1") != nil {
			used = append(used, w.shapesOf("items", 1)...)
		}
	}
	slices.Sort(used)
	return append(slices.Compact(used), "notes")
}

// partialMoves join the others in a history whose rows can be evicted.
var partialMoves = []move{
	{weight: 5, text: "evict TAB {|of GROUP|of GROUP} IN"},
	{weight: 3, text: "forbid of GROUP IN; deliver {A|TAB} all; deliver {B|TAB} all in notes"},
	{weight: 3, text: "allow IN; retry TAB"},
	{weight: 5, text: "drop TAB NAME; wait {3s|7s|21s|47s|47s}"},
	{weight: 3, text: "deliver A all; answer A; drop A q; drop B q; drop C q; wait 37s; query TAB NAME limit {3|all} {|unscoped}; {leader killed|disk full|wait 1s}; wait 7s; server fill 48; deliver A all"},
	{weight: 2, text: "deliver A all; answer A; drop A q; drop B q; drop C q; wait 42s; query TAB NAME limit 3 {|unscoped}; disk full; wait 4s; server fill 48; deliver A all; disk free"},
	{weight: 3, text: "query TAB NAME limit {3|all}; answer A all slowly; evict TAB {|of GROUP}; server churn 6 #; deliver A all; answer A"},
	{weight: 8, text: "deliver A all; answer A; answer A; deliver A all"},
}

// partitionMoves join those in a history with partitions.
var partitionMoves = []move{
	{weight: 14, text: "server churn {1|2|6|20} #; deliver {A|TAB} {all|all|1} of GROUP"},
	{weight: 10, text: "server set {1|2|9} VALUE group GROUP; deliver A {all|1} of GROUP {|||slowly}"},
	{weight: 3, text: "deploy of GROUP"},
	{weight: 3, text: "deliver {A|TAB} timeout of GROUP"},
	{weight: 4, text: "pin TAB GROUP"},
	{weight: 6, text: "drop TAB NAME; query TAB NAME group GROUP limit {3|all}"},
	{weight: 5, text: "view TAB {channels|channels|lacking|authors|count-1|count|totals}"},
	{weight: 5, text: "server churn {1|2|6} # in notes; deliver {A|B} all in notes; answer {A|B} in notes"},
}

// partitionWritingMoves join those in a history with writes.
var partitionWritingMoves = []move{
	{weight: 14, text: "write TAB regroup {1|2|9} VALUE group GROUP {followed|}; upload uploader FATE {||no-txid|slowly}; deliver A all of GROUP; deliver A {all|1} of GROUP"},
	{weight: 3, text: "write TAB churn 2 #; forbid of GROUP; upload uploader; deliver A all; deliver A all; wait 3s; deliver A all"},
	{weight: 4, text: "write TAB churn 3 #; {evict TAB|evict TAB of GROUP|wait 47s}"},
}

// scopeQuery has most of a history's queries of items fix some partitions.
func (g generator) scopeQuery(line string) string {
	words := strings.Fields(line)
	isOpen := !slices.ContainsFunc([]string{"in", "id", "unscoped"}, func(word string) bool { return slices.Contains(words, word) })
	if !strings.HasPrefix(line, "maybe query ") || !isOpen || strings.Contains(line, "group") && !strings.Contains(line, "group all") {
		return line
	}
	return g.expand(strings.Replace(line, " group all", "", 1) + " {group GROUP|group GROUP|group GROUP|groups 01|groups 12|groups 012|}")
}
