// Package oracle judges tabstep against its laws (docs/internals/laws.md). It runs the shipping
// runtime and store, with real SQLite, in a simulated browser: a virtual clock,
// channels that delay, drop, repeat and reorder, and a disk that fails or stops at
// any write or flush. A history is a script of steps. After each, what the tabs
// showed and the store holds is compared with a model that shares no logic with them.
package oracle

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/store"
)

// A Violation is a broken law, or a script's expectation that was not met.
type Violation struct{ Law, Message string }

func (v Violation) Error() string { return "violation of " + v.Law + ": " + v.Message }

// insist ends the history unless ok.
func insist(ok bool, law, format string, args ...any) {
	if !ok {
		panic(Violation{law, fmt.Sprintf(format, args...)})
	}
}

// The limits are small, so that a few rows reach stages, reloads and the ring's end.
var (
	storeLimits = store.Limits{
		Notice: store.Size{Rows: 4, Bytes: 1 << 20}, Piece: store.Size{Rows: 1000, Bytes: 1 << 20}, WindowBytes: 1 << 20,
		RebuildRatio: 1, RingNotices: 4, RingBytes: 1 << 20, Coverages: 6, SetAside: 384 << 10,
	}
	sourceLimits = source.Limits{
		Slice: source.Size{Ops: 12, Bytes: 1 << 20}, ReplacingSlice: source.Size{Ops: 12, Bytes: 1 << 20}, ReadBytes: 1 << 20,
		Idle: 30 * time.Second, PollSpacing: 20 * time.Second,
	}
)

// limitsOfStore returns the store's. With pieces, a window of a dozen rows takes several.
func (w *World) limitsOfStore() store.Limits {
	limits := storeLimits
	if w.pieces {
		limits.Piece.Rows = 9
		limits.LargestNotice = store.Size{Rows: 7, Bytes: 1 << 20}
		limits.RebuildRatio = 2
	}
	return limits
}

// limitsOfSources returns a runtime's. With pieces, a response of a few rows is read in several.
func (w *World) limitsOfSources() source.Limits {
	limits := sourceLimits
	if w.pieces {
		limits.ReadBytes = 400
		limits.ReplacingSlice.Ops = 5
	}
	return limits
}

// collections are declared alike by every tab. Steps mean the first unless they say.
var collections = []string{"items", "notes"}

// A World is one browser and its server.
type World struct {
	// everywhere gives every tab a source, as if locks did nothing.
	everywhere, electric bool
	// mode is the sources', if it is not eager. Both others fetch subsets.
	mode     string
	onDemand bool
	// writing gives the tabs a local collection and an uploader, or with allUpload one each.
	writing, allUpload bool
	// inBatches has the uploaders send several writes at once. serverKeys has the server set the ids of new items.
	inBatches, serverKeys bool
	// atomic makes the two collections one group.
	atomic bool
	// partitioned gives items partitions. evictsIfForbidden, and keepFor unless it is 0, apply to each collection whose rows can be evicted.
	partitioned, evictsIfForbidden bool
	keepFor                        time.Duration
	// askedToEvict names the shapes that a page has asked to evict, wasForbidden those whose log has been refused
	// with 403, and wasRefused with that or 400.
	askedToEvict, wasForbidden, wasRefused map[string]bool
	// troubledAt is when a tab was last unable to reach the others.
	troubledAt time.Duration
	// pieces makes the store's so small that windows are read in several.
	pieces bool
	// pace says when the store takes its steps.
	pace pace
	// neverIdle keeps the tabs from their idle work, but for what a script asks.
	neverIdle bool

	// writes holds all that pages have made, uploads those on their way to the server, and
	// received the id of each that got there.
	writes   []*write
	uploads  []*upload
	received []string
	// txid is the server's next. Its low 32 bits wrap around early in a history.
	txid uint64

	now     time.Duration
	servers map[string]*server
	// tabs holds those that are open, oldest first. lives counts all there have been.
	tabs  []*tab
	lives int
	net   network
	disk  *simDisk
	saved *savepoint
	// leader is nil between terms. While leaderless is true, no tab takes the role.
	leader     *leader
	terms      int
	leaderless bool
	books      books

	// together keeps tabs from ending their step, so that several events make one.
	together bool
	// Premises counts the situations that the history has reached.
	Premises map[string]int
	// Log, if set, is told everything that happens. trace, if set, is given the same for a [Digest].
	Log, trace io.Writer
}

// NewWorld returns a browser with no tabs and an empty disk.
func NewWorld() *World {
	w := &World{
		now: 1_800_000_000 * time.Second, servers: map[string]*server{}, disk: newDisk(),
		Premises: map[string]int{}, askedToEvict: map[string]bool{}, wasForbidden: map[string]bool{}, wasRefused: map[string]bool{}, books: newBooks(), txid: 1<<32 - 5,
	}
	for _, name := range collections {
		w.servers[name] = newServer(&w.txid)
	}
	return w
}

// Close frees the memory of the store and the disk.
func (w *World) Close() {
	w.stopLeader()
	w.disk.discard()
}

func (w *World) nextTxid() uint64 {
	w.txid++
	return w.txid - 1
}

// roles names the locks that a tab can hold, apart from the leader's.
func (w *World) roles() []string {
	if w.writing {
		return append(slices.Clip(collections), uploads)
	}
	return collections
}

func (w *World) reach(premise string) { w.Premises[premise]++ }

func (w *World) logf(format string, args ...any) {
	if w.Log != nil {
		fmt.Fprintf(w.Log, format+"\n", args...)
	}
}

func (w *World) tab(name string) *tab {
	return find(w.tabs, func(t *tab) bool { return t.name == name })
}

// elect does what Web Locks do: it gives each free role to the tab that has waited longest.
func (w *World) elect() {
	w.stepDown()
	awake := slices.DeleteFunc(slices.Clone(w.tabs), func(t *tab) bool { return t.frozen || t.closed != "" })
	if len(awake) == 0 {
		return
	}
	if w.leader == nil && !w.leaderless {
		if next := nextLeader(awake); next != nil {
			w.startLeader(next)
		}
	}
	for i, name := range w.roles() {
		willing := slices.DeleteFunc(slices.Clone(awake), func(t *tab) bool { return !t.wants(name) })
		everywhere := w.everywhere && name != uploads || w.allUpload && name == uploads
		owned := slices.ContainsFunc(w.tabs, func(t *tab) bool { return t.owns[name] })
		for j, t := range willing {
			// Each role goes to another tab, so that they sit apart.
			if !t.owns[name] && (everywhere || !owned && j == min(i, len(willing)-1)) {
				t.setRole(name, true)
			}
		}
	}
}

// run lets everything happen that can without time passing, unless the network is paused.
func (w *World) run() {
	for range 100_000 {
		w.elect()
		if w.net.paused || !w.deliverNext() && !w.idleNext() {
			return
		}
	}
	insist(false, "W4", "the tabs never stop sending messages")
}

// wait lets time pass.
func (w *World) wait(d time.Duration) {
	for end := w.now + d; ; {
		var due *tab
		for _, t := range w.tabs {
			if !t.frozen && t.wake != 0 && t.wake <= end && (due == nil || t.wake < due.wake) {
				due = t
			}
		}
		if at, holds := w.endOfKeyWait(); holds && at <= end && (due == nil || at < due.wake) {
			w.now = at
			w.run()
			continue
		}
		if due == nil {
			w.now = end
			w.noteTrouble()
			return
		}
		w.now = max(w.now, due.wake)
		w.noteTrouble()
		due.step(func() {})
		w.run()
	}
}
