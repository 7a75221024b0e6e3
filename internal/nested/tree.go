package nested

import (
	"slices"

	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A Tree holds the answer to a nested query as windows, all at one seq (M2). Changes keep a window
// current where they can, and otherwise mark it to be read. The tree's user keeps the seq.
type Tree struct {
	plan *Plan
	top  *Window
	// windows has those of each level, sorted by key.
	windows [][]*Window
	// oldColumns has each collection's [Plan.OldColumns].
	oldColumns map[*table.Declaration][]int
	// builds counts the calls of [Tree.Build].
	builds int
}

// NewTree returns a tree that has yet to be read.
func NewTree(plan *Plan) *Tree {
	t := &Tree{plan: plan, windows: make([][]*Window, len(plan.Levels)), oldColumns: map[*table.Declaration][]int{}}
	for _, d := range plan.Declarations() {
		t.oldColumns[d] = plan.OldColumns(d)
	}
	t.top = t.open(plan.Top(), nil)
	return t
}

func (t *Tree) search(level *Level, key Key) (at int, found bool) {
	entry := level.Entry()
	return slices.BinarySearchFunc(t.windows[level.Index], key, func(w *Window, key Key) int { return entry.CompareKeys(w.key, key) })
}

// open returns the window with a key, which has yet to be read if it is new.
func (t *Tree) open(level *Level, key Key) *Window {
	at, found := t.search(level, key)
	if !found {
		t.windows[level.Index] = slices.Insert(t.windows[level.Index], at, &Window{level: level, key: key})
	}
	return t.windows[level.Index][at]
}

func (t *Tree) each(visit func(*Window)) {
	for _, windows := range t.windows {
		for _, w := range windows {
			visit(w)
		}
	}
}

// Unload has the whole tree read again.
func (t *Tree) Unload() { t.each(func(w *Window) { w.isCurrent = false }) }

// IsLoaded is false if the next read must be of the whole tree.
func (t *Tree) IsLoaded() bool { return t.top.isCurrent }

// Recheck has a window read again if it is not complete, because the store may have gained what it lacks.
func (w *Window) Recheck() { w.isCurrent = w.isCurrent && w.IsComplete() }

// RecheckAll does that for every window.
func (t *Tree) RecheckAll() { t.each((*Window).Recheck) }

// SetLimit changes how many rows the top level shows.
func (t *Tree) SetLimit(limit int) {
	level := t.plan.Top()
	level.Query.Limit = limit
	// A search's rows are not in the order that a window would trim them by. What tests need depends on the limit.
	if !t.top.isCurrent || level.Search != "" || level.Role != Listed || !level.IsPlain() {
		t.top.isCurrent = false
		return
	}
	t.top.changeRows(func() { t.top.rows.SetLimit(limit) })
	t.top.Recheck()
}

// Fill takes the windows that the store has read. The tree must be at the same seq, or unloaded.
func (t *Tree) Fill(answers []wire.NestedWindow) error {
	for _, answer := range answers {
		level := t.plan.Levels[answer.Level]
		key := level.Entry().DecodeKeys(answer.Keys)[0]
		if err := t.open(level, key).fill(t.plan, answer); err != nil {
			return err
		}
	}
	return nil
}

// Apply takes what one commit did to a collection.
func (t *Tree) Apply(d *table.Declaration, changes []Change) {
	if !t.IsLoaded() || len(changes) == 0 {
		return
	}
	lacksOld := slices.ContainsFunc(changes, func(c Change) bool { return !c.knowsOld(t.oldColumns[d]) })
	isSearched := t.plan.Top().Search != "" && t.plan.Top().Declaration == d
	if lacksOld || isSearched {
		t.Unload()
		return
	}
	for _, level := range t.plan.Levels {
		if level.Declaration != d {
			continue
		}
		for _, c := range changes {
			t.applyToLevel(level, c)
		}
	}
	t.each(func(w *Window) {
		w.applyDue()
		endsAssumption := func(c Change) bool { return !c.Op.Pending && w.assumes(d, c.Op.Row) }
		if len(w.assumed) > 0 && slices.ContainsFunc(changes, endsAssumption) {
			w.isCurrent = false
		}
	})
}

func (t *Tree) applyToLevel(level *Level, c Change) {
	if !level.IsShown() && !level.mayMove(c) {
		return
	}
	for _, w := range t.windowsConcerned(level, c) {
		if level.IsShown() {
			w.take(c)
		} else {
			w.isCurrent = false
		}
	}
}

// windowsConcerned returns the windows that a change to a row of a level may bear on.
func (t *Tree) windowsConcerned(level *Level, c Change) (concerned []*Window) {
	windows := t.windows[level.shown.Index]
	hasWindowsKey := level.Above != nil && level.shown.Entry() == level
	if !hasWindowsKey {
		return windows
	}
	for _, row := range c.versions() {
		at, found := t.search(level.shown, row.Pick(level.Join.To))
		if found && !slices.Contains(concerned, windows[at]) {
			concerned = append(concerned, windows[at])
		}
	}
	return concerned
}
