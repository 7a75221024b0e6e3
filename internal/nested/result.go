package nested

import (
	"slices"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// MaxResultRows bounds a result. Rows that several parents share count for each, as they do in the page.
const MaxResultRows = 1_000_000

// A List is what one window shows. It never changes, so a part of a result that has not changed is the same pointer.
type List struct {
	Level *Level
	Rows  []*Row
	// Count is for a level that is counted.
	Count int
	// Size counts the rows of the list, and all that they include, up to just past [MaxResultRows].
	Size int
}

// A Row is a row of a list, with a list for each level that its own includes.
type Row struct {
	table.ShownRow
	Included []*List
}

// A Result is a tree's answer at one seq.
type Result struct {
	// Top is nil if some windows must be read first, and Unread then names them.
	Top    *List
	Unread []wire.LevelKeys
	// HasMore is true if a higher limit may bring more rows.
	HasMore bool
	// Incomplete has the windows that lack some of the server's rows.
	Incomplete []*Window
	// Partitions has those that bear on any window. One may repeat.
	Partitions []wire.PartitionUse
}

// built is what a window keeps from one [Tree.Build] for the next.
type built struct {
	// hasChanged is true if shown is out of date.
	hasChanged bool
	// shown has the rows in the app's order. children has, for each of them in turn, the window of
	// each included level, or nil where the row has no key.
	shown    []table.ShownRow
	children []*Window
	list     *List
	// isListOld is true if list is not made of shown.
	isListOld bool
	// lastBuild numbers the last build that reached the window.
	lastBuild int
}

// Build returns the tree's answer. If there is one, the tree lets go of the windows that it does not show.
func (t *Tree) Build() Result {
	t.builds++
	var result Result
	t.build(t.top, &result)
	if len(result.Unread) > 0 {
		return Result{Unread: result.Unread}
	}
	for i, windows := range t.windows {
		t.windows[i] = slices.DeleteFunc(windows, func(w *Window) bool { return w.lastBuild != t.builds })
	}
	result.Top = t.top.list
	if t.top.rows != nil {
		_, _, result.HasMore = t.top.rows.Result()
	}
	return result
}

// WholeTree names the windows of a read that makes any tree whole.
func (p *Plan) WholeTree() []wire.LevelKeys { return []wire.LevelKeys{p.Top().EncodeKeys(nil)} }

// build brings a window's list up to date, unless the result has unread windows.
func (t *Tree) build(w *Window, result *Result) {
	if w.lastBuild == t.builds {
		return
	}
	w.lastBuild = t.builds
	if !w.isCurrent {
		unread := w.level.EncodeKeys(w.key)
		result.Unread = append(result.Unread, unread)
		return
	}
	if !w.IsComplete() {
		result.Incomplete = append(result.Incomplete, w)
	}
	result.Partitions = append(result.Partitions, w.partitions...)
	if w.hasChanged {
		t.link(w)
	}
	for _, child := range w.children {
		if child != nil {
			t.build(child, result)
		}
	}
	if len(result.Unread) == 0 && (w.isListOld || w.hasNewChildren()) {
		w.makeList()
	}
}

// link finds the windows that the shown rows include.
func (t *Tree) link(w *Window) {
	w.hasChanged = false
	w.isListOld = true
	w.shown, w.children = nil, nil
	if w.rows == nil {
		return
	}
	rows, _, _ := w.rows.Result()
	w.shown = query.AsShown(w.query, rows)
	for _, row := range w.shown {
		for _, level := range w.level.Include {
			var child *Window
			if key, exists := level.Entry().Join.KeyFrom(row.Row); exists {
				child = t.open(level, key)
			}
			w.children = append(w.children, child)
		}
	}
}

func (w *Window) hasNewChildren() bool {
	width := len(w.level.Include)
	for i, child := range w.children {
		if child != nil && child.list != w.list.Rows[i/width].Included[i%width] {
			return true
		}
	}
	return false
}

func (w *Window) makeList() {
	list := &List{Level: w.level, Count: w.count, Rows: make([]*Row, len(w.shown)), Size: len(w.shown)}
	children := w.children
	for i, shown := range w.shown {
		row := &Row{ShownRow: shown, Included: make([]*List, len(w.level.Include))}
		for j, level := range w.level.Include {
			if child := children[j]; child != nil {
				row.Included[j] = child.list
			} else {
				row.Included[j] = &List{Level: level}
			}
			list.Size = min(list.Size+row.Included[j].Size, MaxResultRows+1)
		}
		children = children[len(w.level.Include):]
		list.Rows[i] = row
	}
	w.list = list
	w.isListOld = false
}

// Equal reports whether two lists of one level show the same.
func (l *List) Equal(other *List) bool {
	return l == other || l.Count == other.Count && slices.EqualFunc(l.Rows, other.Rows, (*Row).Equal)
}

// Equal reports whether two rows of one level show the same, with all that they include.
func (r *Row) Equal(other *Row) bool {
	return r.ShownRow.Equal(other.ShownRow) && slices.EqualFunc(r.Included, other.Included, (*List).Equal)
}
