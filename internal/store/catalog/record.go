package catalog

import (
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A record is a [Collection] as the file format has it: JSON, with a flag for each fact of its [Life]. The
// format fixes the JSON names, so some differ from the fields'.
type record struct {
	Generation     uint64            `json:"generation"`
	Revision       uint64            `json:"revision"`
	Writer         string            `json:"writer"`
	Seq            uint64            `json:"seq"`
	Epoch          uint64            `json:"epoch"`
	RowsEpoch      uint64            `json:"filled"`
	Cursor         string            `json:"cursor"`
	Obsolete       bool              `json:"obsolete"`
	Loaded         bool              `json:"loaded"`
	Whole          bool              `json:"whole"`
	OnDemandCursor bool              `json:"partial"`
	SyncedAt       int64             `json:"syncedAt"`
	Stage          wire.Stage        `json:"stage"`
	StageCursor    string            `json:"stageCursor"`
	Heap           bool              `json:"heap,omitempty"`
	HeapMayRepeat  bool              `json:"heapMayRepeat,omitempty"`
	Swaps          int               `json:"swaps"`
	AppVersion     int64             `json:"version,omitempty"`
	Counts         wire.OutboxCounts `json:"tally,omitzero"`
	FollowedSince  uint64            `json:"followedSince,omitempty"`
	Evictions      wire.Evictions    `json:"evictions,omitzero"`
	AwaitsMerge    bool              `json:"awaitsMerge,omitempty"`
	KeyRefs        []table.KeyRef    `json:"keyRefs,omitempty"`
	// These are a partition's.
	LSN              uint64 `json:"lsn,omitempty"`
	ConfirmedThrough uint64 `json:"confirmedThrough,omitempty"`
}

func recordOf(c *Collection) record {
	return record{
		Generation:     c.Generation,
		Revision:       c.Revision.Count,
		Writer:         c.Revision.Writer,
		Seq:            c.Seq,
		Epoch:          c.Epoch,
		RowsEpoch:      c.RowsEpoch,
		Cursor:         c.Cursor,
		Obsolete:       c.Life.IsObsolete(),
		Loaded:         c.Life.IsLoaded(),
		Whole:          c.Life.IsWhole(),
		OnDemandCursor: c.Life.HasOnDemandCursor(),
		SyncedAt:       c.SyncedAt,
		Stage:          c.Life.Stage(),
		StageCursor:    c.StageCursor,
		Heap:           c.Life.StageIsHeap(),
		HeapMayRepeat:  c.Life.HeapMayRepeatKeys(),
		Swaps:          c.Swaps,
		AppVersion:     c.AppVersion,
		Counts:         c.Counts,
		FollowedSince:  c.FollowedSince,
		Evictions:      c.Evictions,
		AwaitsMerge:    c.AwaitsMerge,
		KeyRefs:        c.KeyRefs,
	}
}

func (r record) collection(db *sqlite.Conn, d *table.Declaration, spec string) *Collection {
	return &Collection{
		db:            db,
		Declaration:   d,
		Spec:          spec,
		AppVersion:    r.AppVersion,
		Life:          Life{rows: r.rowsState(), load: r.loadState(), stage: r.stageState()},
		Generation:    r.Generation,
		Revision:      wire.Revision{Count: r.Revision, Writer: r.Writer},
		Seq:           r.Seq,
		Epoch:         r.Epoch,
		RowsEpoch:     r.RowsEpoch,
		Cursor:        r.Cursor,
		StageCursor:   r.StageCursor,
		SyncedAt:      r.SyncedAt,
		Counts:        r.Counts,
		Swaps:         r.Swaps,
		FollowedSince: r.FollowedSince,
		Evictions:     r.Evictions,
		AwaitsMerge:   r.AwaitsMerge,
		KeyRefs:       r.KeyRefs,
	}
}

func (r record) rowsState() rowsState {
	switch {
	case r.Obsolete:
		return obsoleteRows
	case r.Whole:
		return allRows
	}
	return someRows
}

func (r record) loadState() loadState {
	switch {
	case r.Loaded && r.OnDemandCursor:
		return loadedOnDemand
	case r.Loaded:
		return loaded
	case r.OnDemandCursor:
		return loadingOnDemand
	}
	return loading
}

func (r record) stageState() stageState {
	switch {
	case r.Stage == wire.NoStage:
		return noStage
	case r.Stage == wire.Appending:
		return appending
	case r.Heap && r.HeapMayRepeat:
		return repeatingHeap
	case r.Heap:
		return heap
	}
	return keyed
}
