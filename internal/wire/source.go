package wire

import "github.com/tabstep/tabstep/internal/table"

// A SourceRequest is one of the four requests by which a source changes its collection. A
// transaction is one [Commit]. One that is too large for that is any number of [StageSlice] and
// [IndexStage], which readers cannot see, and then a [PublishStage].
type SourceRequest interface {
	CollectionRequest
	Header() *SourceHeader
	// Contents returns the part of its transaction that the request carries.
	Contents() Changes
}

// A Revision names one state of a collection. The count alone would not do: if a
// writer's commit fails and another's takes its number, the first writer's next
// commit, sent ahead, would seem to fit.
type Revision struct {
	Count  uint64
	Writer string
}

func (m *Revision) code(c *codec) {
	number(c, &m.Count)
	text(c, &m.Writer)
}

// A SourceHeader chains a request to the one before it (D3).
type SourceHeader struct {
	Target
	// Generation and BuiltOn are the collection's as the source last saw it.
	Generation uint64
	BuiltOn    Revision
	// Writer names the source's run.
	Writer string
}

// Header implements [SourceRequest].
func (m *SourceHeader) Header() *SourceHeader { return m }

// ChangesStore implements [Body].
func (*SourceHeader) ChangesStore() bool { return true }

func (m *SourceHeader) code(c *codec) {
	m.Target.code(c)
	m.BuiltOn.code(c)
	number(c, &m.Generation)
	text(c, &m.Writer)
}

// Changes is what a transaction does to its collection.
type Changes struct {
	Ops table.Batch
	// Replace makes the transaction's rows replace all others.
	Replace bool
	// Invalidate gives up the collection's coverage, and makes its rows obsolete.
	Invalidate bool
	// Cursor becomes the collection's, unless it is empty.
	Cursor string
	// Loaded records that the source's first load is over, and Whole that the
	// collection now has all of the server's rows.
	Loaded, Whole bool
	// FollowsAll says that the source brings every change from here on, also to rows that no query has asked for.
	FollowsAll bool
	// Txids lists the server's transactions that the ops reflect, as ids or snapshots.
	Txids []string
	// ConfirmThrough says that the collection now reflects the accepted writes up to that number.
	ConfirmThrough uint64
	// SyncedAt is when the source was in step with its server, in Unix milliseconds, or 0.
	SyncedAt int64
	// LSN is how far the source has followed its server's database. SubsetLSN is where the ops were read, if they are a subset's.
	LSN, SubsetLSN uint64
}

// Contents implements [SourceRequest].
func (m Changes) Contents() Changes { return m }

// Invalidates reports whether the transaction gives up the stored rows.
func (m Changes) Invalidates() bool { return m.Replace || m.Invalidate }

func (m *Changes) code(c *codec) {
	number(c, &m.ConfirmThrough, &m.LSN, &m.SubsetLSN)
	number(c, &m.SyncedAt)
	c.flags(&m.Replace, &m.Invalidate, &m.Loaded, &m.Whole, &m.FollowsAll)
	c.texts(&m.Txids)
	text(c, &m.Cursor)
	text(c, &m.Ops)
}

// A Commit applies a whole transaction.
type Commit struct {
	SourceHeader
	Changes
	// Coverage was gained in Epoch. In any other epoch it is ignored.
	Coverage string
	Epoch    uint64
	// KeepStage says that the stage is in use by another of the writer's transactions.
	KeepStage bool
	// AwaitsNoCoverage says that no subset is being fetched, so only the stored coverage can want a row.
	AwaitsNoCoverage bool
}

func (m *Commit) code(c *codec) {
	m.SourceHeader.code(c)
	m.Changes.code(c)
	text(c, &m.Coverage)
	number(c, &m.Epoch)
	c.flags(&m.KeepStage, &m.AwaitsNoCoverage)
}

// A StageSlice adds ops to the collection's stage.
type StageSlice struct {
	SourceHeader
	// First discards any stage, and begins a new one. Replace says which kind.
	First, Replace bool
	Ops            table.Batch
	Txids          []string
	// Cursor is where another run can carry on with the stage, or is empty.
	Cursor string
}

// Contents implements [SourceRequest].
func (m *StageSlice) Contents() Changes {
	return Changes{Ops: m.Ops, Replace: m.Replace, Txids: m.Txids, Cursor: m.Cursor}
}

func (m *StageSlice) code(c *codec) {
	m.SourceHeader.code(c)
	c.flags(&m.First, &m.Replace)
	c.texts(&m.Txids)
	text(c, &m.Cursor)
	text(c, &m.Ops)
}

// IndexStage builds one index of a replacing stage, so that publishing it is short.
type IndexStage struct{ SourceHeader }

// Contents implements [SourceRequest].
func (*IndexStage) Contents() Changes { return Changes{} }

// PublishStage applies the stage, and then the rest of its transaction.
type PublishStage struct {
	SourceHeader
	Changes
}

func (m *PublishStage) code(c *codec) {
	m.SourceHeader.code(c)
	m.Changes.code(c)
}

// A CommitGroup ends a transaction of each collection of an atomic group: all of them, or none (M3).
type CommitGroup struct{ Members []SourceRequest }

// ChangesStore implements [Body].
func (*CommitGroup) ChangesStore() bool { return true }

var memberKinds = []kind{kindOf[Commit](), kindOf[PublishStage]()}

func (m *CommitGroup) code(c *codec) {
	list(c, &m.Members, func(member *SourceRequest, c *codec) { union(c, member, memberKinds) })
}

// SourceRequestsIn returns what a request has from sources: itself, the members of a group, or nothing.
func SourceRequestsIn(body Body) []SourceRequest {
	switch m := body.(type) {
	case SourceRequest:
		return []SourceRequest{m}
	case *CommitGroup:
		return m.Members
	}
	return nil
}

// EndsTransaction reports whether readers will see what a request does.
func EndsTransaction(request SourceRequest) bool {
	switch request.(type) {
	case *Commit, *PublishStage:
		return true
	}
	return false
}
