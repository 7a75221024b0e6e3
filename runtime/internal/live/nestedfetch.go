package live

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/nested"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// nestedFetches holds the demands of one nested query. The windows of a level that lack rows at
// the same moment share a demand, and a window that waits for one joins no other of that level.
type nestedFetches struct {
	env         *env.Env
	collections collection.List
	// onServed is called when windows have been marked to be read again.
	onServed func()
	open     []*nestedFetch
}

// A nestedFetch is the demand for some lacks of one level.
type nestedFetch struct {
	fetchKind
	collection *collection.Collection
	lacks      []nested.Lack
	keyCount   int
	windows    []*nested.Window
	sources    collection.Sources
	demands    demandSet
}

// A fetchKind says which lacks can share a fetch: those of one level, in the same partitions.
type fetchKind struct {
	level      *nested.Level
	partitions string
}

func kindOf(lack nested.Lack) fetchKind {
	kind := fetchKind{level: lack.Level}
	if d := lack.Level.Declaration; d.IsPartitioned() {
		// Too many partitions for one fetch are none, and the owner says so of those that it cannot sync.
		names, _, _ := nested.Batch([]nested.Lack{lack}).Filter.Partitions(d)
		kind.partitions = strings.Join(names, "")
	}
	return kind
}

// A windowNeed says that a window lacks some kind of rows.
type windowNeed struct {
	window *nested.Window
	kind   fetchKind
}

// follow is given the windows that are now incomplete.
func (f *nestedFetches) follow(incomplete []*nested.Window) {
	isAwaited := map[windowNeed]bool{}
	for _, w := range incomplete {
		for _, lack := range w.Lacks() {
			isAwaited[windowNeed{w, kindOf(lack)}] = false
		}
	}
	for _, fetch := range slices.Clone(f.open) {
		// A window can gain a level's rows without an answer, as when that collection finishes loading.
		fetch.windows = slices.DeleteFunc(fetch.windows, func(w *nested.Window) bool {
			_, isNeeded := isAwaited[windowNeed{w, fetch.fetchKind}]
			return !isNeeded
		})
		for _, w := range fetch.windows {
			isAwaited[windowNeed{w, fetch.fetchKind}] = true
		}
		if len(fetch.windows) == 0 {
			f.end(fetch)
		}
	}
	// filling has the fetch of each kind that takes further lacks.
	filling := map[fetchKind]*nestedFetch{}
	for _, w := range incomplete {
		for _, lack := range w.Lacks() {
			kind := kindOf(lack)
			if isAwaited[windowNeed{w, kind}] {
				continue
			}
			fetch := filling[kind]
			if fetch == nil || fetch.keyCount+len(lack.Keys) > nested.MaxBatch {
				fetch = f.begin(kind, lack)
				filling[kind] = fetch
			}
			fetch.lacks = append(fetch.lacks, lack)
			fetch.keyCount += len(lack.Keys)
			fetch.windows = append(fetch.windows, w)
		}
	}
}

func (f *nestedFetches) begin(kind fetchKind, first nested.Lack) *nestedFetch {
	fetch := &nestedFetch{fetchKind: kind, collection: f.collections.Named(kind.level.Declaration.Name)}
	fetch.sources, _ = fetch.collection.Use(nested.Batch([]nested.Lack{first}).Filter)
	fetch.demands = newDemandSet(f.env, fetch.sources.List, func() query.Query { return nested.Batch(fetch.lacks) }, func() {
		f.end(fetch)
		for _, w := range fetch.windows {
			w.Recheck()
		}
		f.onServed()
	})
	f.open = append(f.open, fetch)
	return fetch
}

func (f *nestedFetches) end(fetch *nestedFetch) {
	fetch.demands.each((*demand).cancel)
	fetch.sources.Release()
	f.open = slices.DeleteFunc(f.open, func(other *nestedFetch) bool { return other == fetch })
}

func (f *nestedFetches) cancelAll() {
	for len(f.open) > 0 {
		f.end(f.open[0])
	}
}

// update sends the demands that are due.
func (f *nestedFetches) update() {
	for _, fetch := range f.open {
		fetch.demands.sendIfDue()
	}
}

// areUnderWay reports whether there are fetches, and a source is working on each of them.
func (f *nestedFetches) areUnderWay() bool {
	isStuck := func(fetch *nestedFetch) bool { return !slices.ContainsFunc(fetch.demands, (*demand).isBeingServed) }
	return len(f.open) > 0 && !slices.ContainsFunc(f.open, isStuck)
}

func (f *nestedFetches) retry() { f.demands().each((*demand).retry) }

// demands returns a list that stays as it is while they end.
func (f *nestedFetches) demands() (all demandSet) {
	for _, fetch := range f.open {
		all = append(all, fetch.demands...)
	}
	return all
}

// failure returns why a demand has failed, if any has.
func (f *nestedFetches) failure() (err fault.Error) {
	for _, fetch := range f.open {
		err = cmp.Or(err, failureOf(fetch.collection, fetch.demands.failure()))
	}
	return err
}
