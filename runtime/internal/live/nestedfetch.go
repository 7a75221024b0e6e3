package live

import (
	"cmp"
	"slices"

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
	level    *nested.Level
	lacks    []nested.Lack
	keyCount int
	windows  []*nested.Window
	demand   *demand
}

// A windowNeed says that a window lacks rows of a level.
type windowNeed struct {
	window *nested.Window
	level  *nested.Level
}

// follow is given the windows that are now incomplete.
func (f *nestedFetches) follow(incomplete []*nested.Window) {
	isAwaited := map[windowNeed]bool{}
	for _, w := range incomplete {
		for _, lack := range w.Lacks() {
			isAwaited[windowNeed{w, lack.Level}] = false
		}
	}
	for _, fetch := range slices.Clone(f.open) {
		// A window can gain a level's rows without an answer, as when that collection finishes loading.
		fetch.windows = slices.DeleteFunc(fetch.windows, func(w *nested.Window) bool {
			_, isNeeded := isAwaited[windowNeed{w, fetch.level}]
			return !isNeeded
		})
		for _, w := range fetch.windows {
			isAwaited[windowNeed{w, fetch.level}] = true
		}
		if len(fetch.windows) == 0 {
			f.end(fetch)
		}
	}
	// filling has the fetch of each level that takes further lacks.
	filling := map[*nested.Level]*nestedFetch{}
	for _, w := range incomplete {
		for _, lack := range w.Lacks() {
			if isAwaited[windowNeed{w, lack.Level}] {
				continue
			}
			fetch := filling[lack.Level]
			if fetch == nil || fetch.keyCount+len(lack.Keys) > nested.MaxBatch {
				fetch = f.begin(lack.Level)
				filling[lack.Level] = fetch
			}
			fetch.lacks = append(fetch.lacks, lack)
			fetch.keyCount += len(lack.Keys)
			fetch.windows = append(fetch.windows, w)
		}
	}
}

func (f *nestedFetches) begin(level *nested.Level) *nestedFetch {
	fetch := &nestedFetch{level: level}
	fetch.demand = &demand{
		env:        f.env,
		collection: f.collections.Named(level.Declaration.Name),
		query:      func() query.Query { return nested.Batch(fetch.lacks) },
		onArrived: func() {
			f.end(fetch)
			for _, w := range fetch.windows {
				w.Recheck()
			}
			f.onServed()
		},
	}
	f.open = append(f.open, fetch)
	return fetch
}

func (f *nestedFetches) end(fetch *nestedFetch) {
	fetch.demand.cancel()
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
		fetch.demand.followOwner()
		fetch.demand.sendIfDue()
	}
}

// areUnderWay reports whether there are demands, and a source is working on all of them.
func (f *nestedFetches) areUnderWay() bool {
	isStuck := func(fetch *nestedFetch) bool {
		d := fetch.demand
		isServed := d.awaitsAnswer() && d.servingRun == d.collection.OwnerStatus.ServingRun
		return !isServed && !d.arriving.Waiting()
	}
	return len(f.open) > 0 && !slices.ContainsFunc(f.open, isStuck)
}

func (f *nestedFetches) retry() {
	for _, fetch := range f.open {
		fetch.demand.retry()
	}
}

// demands returns a list that stays as it is while they end.
func (f *nestedFetches) demands() (all []*demand) {
	for _, fetch := range f.open {
		all = append(all, fetch.demand)
	}
	return all
}

// failure returns why a demand has failed, if any has.
func (f *nestedFetches) failure() (err fault.Error) {
	for _, fetch := range f.open {
		err = cmp.Or(err, failureOf(fetch.demand.collection, fetch.demand.err))
	}
	return err
}
