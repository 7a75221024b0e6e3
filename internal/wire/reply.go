package wire

import (
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/table"
)

// A Position says which store spoke, and how far it had got.
type Position struct {
	// Store is chosen when the file is created, and Term each time a leader opens it.
	Store, Term string
	// Seq counts the visible commits.
	Seq uint64
}

func (m *Position) code(c *codec) {
	text(c, &m.Store, &m.Term)
	number(c, &m.Seq)
}

// A Pong answers a [Ping]. With ID 0, it announces a new leader or a changed [StoreInfo] to all.
type Pong struct {
	Position
	ID    uint64
	Info  StoreInfo
	Terms TermHistory
	// Queued has the ids of the tab's requests that the store has taken, and has yet to answer.
	Queued []uint64
}

// StoreInfo is what a store says of itself.
type StoreInfo struct {
	// Version is the highest that a page of the app has declared.
	Version int64
	// Memory is true if the store is not on disk.
	Memory bool
	// Loss tells of the damaged file that this one replaced.
	Loss fault.Error
}

// CheckVersion returns an error if a page of the given version may not use the store.
func (info StoreInfo) CheckVersion(version int64) error {
	if version == AnyVersion || version >= info.Version {
		return nil
	}
	return fault.New(fault.Outdated, "this page is of version %d, and one of version %d has opened the database; reload it", version, info.Version)
}

func (m *Pong) code(c *codec) {
	m.Position.code(c)
	number(c, &m.ID)
	number(c, &m.Info.Version)
	c.flags(&m.Info.Memory)
	c.fault(&m.Info.Loss)
	list(c, (*[]CommitID)(&m.Terms), (*CommitID).code)
	list(c, &m.Queued, func(id *uint64, c *codec) { number(c, id) })
}

// A Reply answers a [Request].
type Reply struct {
	Position
	ID    uint64
	Error fault.Error
	// States has the collection that a [CollectionRequest] names. For any other request, it has all.
	States []State
	// Answers has one entry for each query of a [Read].
	Answers []Answer
	// Windows answers a [ReadNested].
	Windows []NestedWindow
	// Notices answers a [FetchNotices]. NoticesGone is true if the store no longer has them all.
	Notices     []Notice
	NoticesGone bool
	// HasTxid answers a [HasTxid].
	HasTxid bool
	// Unconfirmed answers a [FindUnconfirmed], and Result a [Select] or an [SQL].
	Unconfirmed UnconfirmedWrites
	Result      Result
	// RowsToMigrate answers a [FindRowsToMigrate].
	RowsToMigrate []RowsToMigrate
	// Awaited answers a [FindAwaited].
	Awaited []AwaitedPartition
	// Uploads answers a [BeginUpload], but not a repeat of one.
	Uploads []Upload
	// JoinedWrite is the id of the write that a [Write] was coalesced with, if any.
	JoinedWrite string
}

func (m *Reply) code(c *codec) {
	m.Position.code(c)
	number(c, &m.ID)
	c.fault(&m.Error)
	c.flags(&m.NoticesGone, &m.HasTxid)
	list(c, &m.States, (*State).code)
	list(c, &m.Answers, (*Answer).code)
	list(c, &m.Windows, (*NestedWindow).code)
	list(c, &m.Notices, (*Notice).code)
	m.Unconfirmed.code(c)
	m.Result.code(c)
	list(c, &m.RowsToMigrate, (*RowsToMigrate).code)
	list(c, &m.Awaited, (*AwaitedPartition).code)
	list(c, &m.Uploads, func(upload *Upload, c *codec) { text(c, &upload.ID, &upload.Body) })
	text(c, &m.JoinedWrite)
}

// An Answer holds the rows of one query, and the coverage that serves it.
type Answer struct {
	Rows    table.Batch
	Covered []string
	// More is true if the rows are only a piece of the answer, and another follows.
	More bool
	// TooLarge refuses this query alone, which then has no rows.
	TooLarge fault.Error
}

func (m *Answer) code(c *codec) {
	text(c, &m.Rows)
	c.texts(&m.Covered)
	c.flags(&m.More)
	c.fault(&m.TooLarge)
}

// A Stage is the kind of unpublished work that a collection holds. The numbers are
// part of the file format.
type Stage uint8

// The kinds of stage.
const (
	NoStage Stage = iota
	// Appending holds ops that will be applied to the rows.
	Appending
	// Replacing holds a table that will take the rows' place.
	Replacing
)

// A State is what the store knows of a collection, apart from its rows.
type State struct {
	Target
	Generation uint64
	Revision   Revision
	// Seq is that of the collection's last visible commit.
	Seq uint64
	// Epoch counts the times that its coverage was invalidated. RowsEpoch is the epoch that the rows came in.
	Epoch, RowsEpoch uint64
	// Cursor and StageCursor can be long, and are given only to a [Read] with no queries.
	Cursor string
	// Obsolete rows are still shown, but the next visible commit replaces them.
	Obsolete bool
	// Loaded, Whole and SyncedAt keep what a [Commit] said.
	Loaded, Whole bool
	SyncedAt      int64
	// OnDemandCursor is true if the cursor is that of a source which was on demand.
	OnDemandCursor bool

	Stage       Stage
	StageCursor string
	Counts      OutboxCounts
	Evictions   Evictions
	// LSN is 0 unless this is a partition, and a commit has said how far its log reaches.
	LSN uint64
}

func (m *State) code(c *codec) {
	m.Target.code(c)
	m.Revision.code(c)
	m.Counts.code(c)
	m.Evictions.code(c)
	number(c, &m.Generation, &m.Seq, &m.Epoch, &m.RowsEpoch, &m.LSN)
	number(c, &m.SyncedAt)
	number(c, &m.Stage)
	c.flags(&m.Obsolete, &m.Loaded, &m.Whole, &m.OnDemandCursor)
	text(c, &m.Cursor, &m.StageCursor)
}
