package catalog

import "github.com/tabstep/tabstep/internal/wire"

// A Life is how far a collection has got. It has three parts, and only [Life.Apply] changes them,
// by the tables in this file. The zero value is that of a new synced collection.
type Life struct {
	rows  rowsState
	load  loadState
	stage stageState
}

// A rowsState says what the stored rows are worth.
type rowsState int

const (
	someRows     rowsState = iota // They are current, and only coverage says which are there.
	obsoleteRows                  // They are still shown, but the next commit of rows replaces them.
	allRows                       // They are all of the server's.
)

// A loadState says whether the source's first load is over, and what its cursor stands for.
type loadState int

const (
	loading         loadState = iota // The first load is under way.
	loadingOnDemand                  // It is under way, and the cursor stands for subsets alone.
	loaded                           // It is over, and the cursor stands for all rows.
	loadedOnDemand                   // It is over, and the cursor stands for subsets alone.
)

// A stageState says what unpublished work the collection holds.
type stageState int

const (
	noStage       stageState = iota
	appending                // Batches of ops, to be applied to the rows.
	heap                     // A replacement, in a shadow table that has no index on its key.
	repeatingHeap            // The same, and rows that share a key are different rows on the server.
	keyed                    // A replacement, in a shadow table whose key is indexed.
)

// An Event is something that happens to a collection.
type Event int

// The events.
const (
	Reset         Event = iota // A new generation begins.
	Invalidated                // The source gives up the stored rows.
	RowsCommitted              // A commit says what the rows are, if only that there are none.
	Covered                    // A subset's coverage is recorded.
	LoadEnded                  // The source says that its first load is over. Unless Completed follows, it is on demand.
	Completed                  // The source says that the store has all of the server's rows.

	AppendingBegun // A stage of ops begins.
	HeapBegun      // A replacement begins, with no index.
	RepeatsAllowed // A row comes to the heap from a table that has no primary key.
	KeyIndexed     // The replacement's key gets its index.
	StageEnded     // The stage is published or given up.
)

// Each table has a line for each event that changes its part, and a column for each state before that event.

var rowsAfter = map[Event][3]rowsState{
	// From:        someRows, obsoleteRows, allRows
	Reset:         {obsoleteRows, obsoleteRows, obsoleteRows},
	Invalidated:   {obsoleteRows, obsoleteRows, obsoleteRows},
	RowsCommitted: {someRows, someRows, allRows},
	Completed:     {allRows, allRows, allRows},
}

var loadAfter = map[Event][4]loadState{
	// From:    loading, loadingOnDemand, loaded, loadedOnDemand
	Reset:     {loading, loading, loading, loading},
	Covered:   {loadingOnDemand, loadingOnDemand, loadedOnDemand, loadedOnDemand},
	LoadEnded: {loadedOnDemand, loadedOnDemand, loadedOnDemand, loadedOnDemand},
	Completed: {loading, loading, loaded, loaded},
}

var stageAfter = map[Event][5]stageState{
	// From:         noStage, appending, heap, repeatingHeap, keyed
	AppendingBegun: {appending, appending, appending, appending, appending},
	HeapBegun:      {heap, heap, heap, heap, heap},
	RepeatsAllowed: {noStage, appending, repeatingHeap, repeatingHeap, keyed},
	KeyIndexed:     {noStage, appending, keyed, keyed, keyed},
	StageEnded:     {noStage, noStage, noStage, noStage, noStage},
}

// Apply takes events in their order. Of a commit's events, Completed comes last.
func (l *Life) Apply(events ...Event) {
	for _, event := range events {
		if next, changes := rowsAfter[event]; changes {
			l.rows = next[l.rows]
		}
		if next, changes := loadAfter[event]; changes {
			l.load = next[l.load]
		}
		if next, changes := stageAfter[event]; changes {
			l.stage = next[l.stage]
		}
	}
}

// IsObsolete reports whether the next commit of rows replaces the stored ones.
func (l Life) IsObsolete() bool { return l.rows == obsoleteRows }

// IsWhole reports whether the store has all of the server's rows.
func (l Life) IsWhole() bool { return l.rows == allRows }

// IsLoaded reports whether the source's first load is over.
func (l Life) IsLoaded() bool { return l.load == loaded || l.load == loadedOnDemand }

// HasOnDemandCursor reports whether the cursor stands for only some of the server's rows.
func (l Life) HasOnDemandCursor() bool { return l.load == loadingOnDemand || l.load == loadedOnDemand }

// Stage returns the kind of stage that the collection holds.
func (l Life) Stage() wire.Stage {
	switch l.stage {
	case noStage:
		return wire.NoStage
	case appending:
		return wire.Appending
	}
	return wire.Replacing
}

// StageIsHeap reports whether the stage is a replacement with no index on its key.
func (l Life) StageIsHeap() bool { return l.stage == heap || l.stage == repeatingHeap }

// HeapMayRepeatKeys reports whether rows of the heap that share a key are different rows on the server.
func (l Life) HeapMayRepeatKeys() bool { return l.stage == repeatingHeap }
