package oracle

import (
	"fmt"
	"slices"

	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
)

// A statement is live SQL, a nested query, or else a count of items. answer is its model.
type statement struct {
	sql    string
	tree   *branch
	reads  []string
	group  int
	answer func(shown map[string]rows) []string
}

var statements = map[string]*statement{
	"join": {
		sql:   `select id, items.v, notes.v as note, pending('items', id) as p from items left join notes using (id) where items."group" = ? order by id`,
		reads: collections, group: 0,
		answer: func(shown map[string]rows) (answer []string) {
			for _, r := range shown["items"].list() {
				note := "null"
				if n, ok := shown["notes"][r.ID]; ok {
					note = fmt.Sprint(n.V)
				}
				if r.Group == 0 {
					answer = append(answer, fmt.Sprintf("[%d,%d,%s,%d]", r.ID, r.V, note, map[bool]int{true: 1}[r.Pending]))
				}
			}
			return answer
		},
	},
	"totals": {
		sql:   `select count(*), coalesce(sum(v), 0) from items where "group" != ?`,
		reads: collections[:1], group: all,
		answer: func(shown map[string]rows) []string {
			sum := 0
			for _, r := range shown["items"] {
				sum += r.V
			}
			return []string{fmt.Sprintf("[%d,%d]", len(shown["items"]), sum)}
		},
	},
	// The authorizer is not told that this one reads items.
	"mixed": {
		sql:   `select drafts.id from drafts join items using (id) where drafts."group" != ? order by 1`,
		reads: []string{drafts, "items"}, group: all,
		answer: func(shown map[string]rows) (answer []string) {
			for _, r := range shown[drafts].list() {
				if _, ok := shown["items"][r.ID]; ok {
					answer = append(answer, fmt.Sprintf("[%d]", r.ID))
				}
			}
			return answer
		},
	},
	"count":   counting(all),
	"count-1": counting(1),
}

func counting(group int) *statement {
	return &statement{reads: collections[:1], group: group, answer: func(shown map[string]rows) []string {
		found, _ := question{group: group, limit: all}.answer(shown["items"])
		return []string{fmt.Sprintf("[%d]", len(found))}
	}}
}

func statementOf(sql string) (found *statement) {
	for _, s := range statements {
		if s.sql == sql {
			found = s
		}
	}
	return found
}

// A pageView is a subscription to a statement, and the last result that it was given.
type pageView struct {
	// hasSeenWhole is true if a nested result has been complete ever since one that came while the store had all rows.
	// Any other is complete only as long as it needs none of those that are missing.
	hasSeenWhole bool
	name         string
	id           uint64
	*statement
	shown  []string
	result *page.Result
	// restarted is true if the runtime has crashed since.
	restarted bool
}

func (t *tab) view(name string) *pageView {
	return find(t.views, func(v *pageView) bool { return v.name == name })
}

// toggleView takes the step "view A join", which opens that view or, if it is open, drops it.
func toggleView(s step) {
	t := s.page()
	v := t.view(s.args[1])
	if v == nil {
		t.openView(s.args[1], statements[s.args[1]])
		return
	}
	t.views = slices.DeleteFunc(t.views, func(other *pageView) bool { return other == v })
	t.send(&page.Unsubscribe{ID: v.id})
}

func (t *tab) openView(name string, s *statement) {
	v := &pageView{name: name, id: t.nextID(), statement: s}
	t.views = append(t.views, v)
	switch {
	case s.tree != nil:
		t.send(&page.Nest{Subscription: page.Subscription{ID: v.id}, Spec: s.tree.nestedSpec()})
	case s.sql != "":
		t.send(&page.SQL{Subscription: page.Subscription{ID: v.id}, SQL: s.sql, Args: []wire.Argument{{Type: "int4", Cell: cell(s.group)}}})
	default:
		count := page.Selection{Collection: "items", Count: true, Query: question{group: s.group, limit: all}.spec()}
		t.send(&page.Select{Subscription: page.Subscription{ID: v.id}, Selection: count})
	}
}

// judgeView requires a result to be news, and its statement over the store at a seq that
// never goes down (Q4). Once complete it stays so, unless rows come on demand (T2).
func (t *tab) judgeView(v *pageView, e *page.Result) {
	if v.tree != nil {
		t.judgeTree(v, e)
		return
	}
	w, last, before := t.w, v.result, v.shown
	v.result = e
	if e.Store == "" {
		insist(e.Error.Code != "" && t.closed != "", "Q4", "%s was refused a view: %v", t.name, e.Error)
		return
	}
	v.shown = readList(e.Rows, before, func(cells string) string { return cells })
	at, known := w.books.views[e.Store][e.Seq]
	insist(known, "Q4", "%s views seq %d of %q, which the store never had", t.name, e.Seq, e.Store)
	want := v.answer(at.shown)
	insist(slices.Equal(v.shown, want), "Q4", "%s views %v as %s, but at seq %d the store had %v", t.name, v.shown, v.name, e.Seq, want)
	if last != nil {
		w.reach("a view changes")
		insist(e.Store != last.Store || e.Seq >= last.Seq, "Q4", "a view of %s went back from seq %d to %d", t.name, last.Seq, e.Seq)
		news := !slices.Equal(v.shown, before) || e.Complete != last.Complete || e.Partial != last.Partial || e.Error != last.Error || e.Retried != last.Retried
		insist(news || v.restarted, "Q4", "%s is given the same %s again", t.name, v.name)
		wasEvicted := w.mayHaveLostRows(last, e, "items", question{group: v.group}.groups())
		insist(e.Complete || !last.Complete || v.restarted || wasEvicted || e.Error.Code != "" || w.onDemand && w.mode != "progressive", "T2", "%s had a complete %s, and now views %v", t.name, v.name, v.shown)
	}
	v.restarted = false
	for _, name := range v.reads {
		if !e.Complete || name == drafts {
			continue
		}
		insist(!v.isUnscoped(w), "P3", "%s calls %s complete, which fixes no partition", t.name, v.name)
		for _, shape := range w.shapesOf(name, v.group) {
			t.judgeCompleteView(v, shape, at)
		}
	}
}

// judgeCompleteView requires the store to have all that a complete view reads of a shape.
func (t *tab) judgeCompleteView(v *pageView, shape string, at view) {
	w := t.w
	if at.states[shape].Obsolete {
		w.reach("a view is held through a refetch")
	}
	cursor := at.sound[shape].Cursor
	insist(cursor != "", "T2", "%s calls %s complete, and no source has vouched for %s", t.name, v.name, shape)
	for _, r := range w.servers[shape].steady(w.versionAt(shape, cursor)) {
		_, stored := at.rows[shape][r.ID]
		insist(stored || v.sql == "" && v.group != all && r.Group != v.group, "T2", "%s calls %s complete, and %s lacks a row", t.name, v.name, shape)
	}
}

// isUnscoped reports whether SQL or a count fixes no partition.
func (v *pageView) isUnscoped(w *World) bool { return w.partitioned && (v.sql != "" || v.group == all) }

func (v *pageView) settled(w *World) bool {
	if v.tree != nil {
		return v.isSettledTree(w)
	}
	if v.result == nil || !slices.Equal(v.shown, v.answer(w.books.last.shown)) {
		return false
	}
	if v.isUnscoped(w) && v.sql == "" {
		return isRightlyIncomplete(v.result)
	}
	mayBePartial := w.onDemand && w.mode != "progressive" || v.isUnscoped(w)
	return v.result.Error.Code == "" && (v.result.Complete || v.result.Partial && mayBePartial)
}
