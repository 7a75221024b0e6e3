package oracle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
)

// A file goes back when the end of its WAL is lost. It keeps its id, and gives out again the
// seqs that it lost. To the books it is a new store, which begins as the old one once was.

// A savepoint is the disk at one moment, with what the model knew of it then.
type savepoint struct {
	files   [][]byte
	view    view
	reached map[string]int
	probed  map[key]int
	effects map[requestID]string
	writes  map[*write]write
}

// save takes the step "disk saved".
func (w *World) save() {
	need(w.leader != nil, "a store that is open")
	b := &w.books
	p := &savepoint{view: b.last, reached: maps.Clone(b.reached), probed: maps.Clone(b.probed), effects: maps.Clone(b.effects), writes: map[*write]write{}}
	for i := range w.disk.files {
		p.files = append(p.files, slices.Clone(w.disk.files[i].shown.Data))
	}
	for _, x := range b.taken {
		if x.store == b.last.Store {
			then := *x
			then.lifted, then.excused = maps.Clone(x.lifted), maps.Clone(x.excused)
			then.confirmedIn = maps.Clone(x.confirmedIn)
			p.writes[x] = then
		}
	}
	w.saved = p
}

// restore takes the step "disk restored": the leader stops, and the file is as it was saved.
func (w *World) restore() {
	b, p := &w.books, w.saved
	need(p != nil && fileOf(p.view.Store) == fileOf(b.last.Store), "a saved copy of this file")
	w.Close()
	w.disk, w.saved = newDisk(), nil
	for i, data := range p.files {
		f := &w.disk.files[i]
		f.shown.Data = append(f.shown.Data, data...)
		f.durable.Data = append(f.durable.Data, data...)
	}

	b.noteLostCursors(p.view)
	b.last, b.reached, b.probed, b.interrupted = p.view, p.reached, p.probed, nil
	b.last.Store = fmt.Sprint(fileOf(p.view.Store), "~", len(b.views))
	b.origins[b.last.Store] = p.view.Position
	b.views[b.last.Store] = maps.Clone(b.views[p.view.Store])
	maps.DeleteFunc(b.views[b.last.Store], func(seq uint64, _ view) bool { return seq > b.last.Seq })
	b.effects, b.committedAt = p.effects, map[string]time.Duration{}
	w.reach("a file goes back")
	for x, then := range p.writes {
		x.leaveStore()
		then.formerOutcomes = x.formerOutcomes
		// The server forgets nothing.
		then.store, then.receipt, then.commits = b.last.Store, x.receipt, x.commits
		then.bodies, then.wasSentElsewhere = x.bodies, len(x.bodies) > 0
		*x = then
	}
	b.unsent = append(b.unsent, len(w.stored("pending")))
}

// A lostCursor went with the end of the WAL, and no row, coverage or txid went with it. No tab can
// notice that, so the store keeps an older cursor until its source next commits.
type lostCursor struct {
	cursor string
	// restored is the collection's revision in the file that went back.
	restored wire.Revision
}

func (b *books) noteLostCursors(restored view) {
	lost := map[string]lostCursor{}
	for name := range b.last.states {
		if then := restored.states[name]; then.Seq == b.last.states[name].Seq {
			lost[name] = lostCursor{cursor: b.cursorOf(name), restored: then.Revision}
		}
	}
	b.lostCursors = lost
}

// cursorOf returns the last cursor for which the store has a collection's rows.
func (b *books) cursorOf(name string) string {
	state := b.last.states[name]
	lost, isLost := b.lostCursors[name]
	if isLost && b.origins[b.last.Store] != (wire.Position{}) && state.Revision == lost.restored {
		return lost.cursor
	}
	return state.Cursor
}

// fileOf returns the id in the books' name for a store, or in a tab's.
func fileOf(store string) string {
	id, _, _ := strings.Cut(store, "~")
	return id
}

// nameOf returns the books' name for the store that has an id now.
func (b *books) nameOf(id string) string {
	if fileOf(b.last.Store) == id {
		return b.last.Store
	}
	return id
}

// noteStore notes what the tab's name for its store stands for in the books. A tab that had heard of
// no lost commit keeps its name for a file that went back, and rightly.
func (t *tab) noteStore() {
	name, _ := t.runtime.Store()
	t.stores[name] = t.knownStore()
}

// knownStore returns the books' name for the last store that the tab has heard from.
func (t *tab) knownStore() string {
	_, term := t.runtime.Store()
	return t.w.books.storeOfTerm[term]
}

// translate gives an answer or a result the books' name for its store.
func (t *tab) translate(event page.Event) {
	switch e := event.(type) {
	case *page.Done:
		t.ownName, e.Store = e.Store, t.stores[e.Store]
	case *page.Result:
		t.ownName, e.Store = e.Store, t.stores[e.Store]
	}
}

// survives reports whether a commit that a store made at seq is in another, which is that
// store or what became of it when its file went back.
func (b *books) survives(store string, seq uint64, in string) bool {
	for in != store {
		origin, wentBack := b.origins[in]
		if !wentBack || origin.Seq < seq {
			return false
		}
		in = origin.Store
	}
	return true
}
