package wire

import (
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/table"
)

// A Ping asks whichever store is open for its position.
type Ping struct {
	Tab string
	ID  uint64
}

func (m *Ping) code(c *codec) {
	text(c, &m.Tab)
	number(c, &m.ID)
}

// A Request asks the store of one term to do something. A store of any other term ignores it.
type Request struct {
	Tab, Term string
	// ID is repeated in the reply.
	ID uint64
	// Number counts the changing requests in one [Lane] of the tab from 1, and is 0 on a
	// read. The tab has the answers to all of that lane's numbers up to Answered.
	Number, Answered uint64
	// PassesStage is true if the tab has an earlier [PublishStage] unanswered. A write may need that one's rows,
	// so if it would be refused for its rows it gets no reply, and is sent again.
	PassesStage bool
	Body        Body
}

func (m *Request) code(c *codec) {
	text(c, &m.Tab, &m.Term)
	number(c, &m.ID, &m.Number, &m.Answered)
	c.flags(&m.PassesStage)
	union(c, &m.Body, bodyKinds)
}

// A Body is what a [Request] asks for.
type Body interface {
	Message
	// ChangesStore reports whether the request can change the store.
	ChangesStore() bool
}

// A CollectionRequest is about one collection.
type CollectionRequest interface {
	Body
	About() Target
}

// A Target names a collection, and the declaration that the sender has of it.
type Target struct {
	Collection, Identity string
	// Partition is empty unless one partition of the collection is meant.
	Partition string
}

// Root returns the target for the whole collection.
func (m Target) Root() Target { return Target{Collection: m.Collection, Identity: m.Identity} }

// TargetOf returns the target for a declaration.
func TargetOf(d *table.Declaration) Target { return Target{Collection: d.Name, Identity: d.Identity} }

// About implements [CollectionRequest] for each request that has a target in it.
func (m Target) About() Target { return m }

// Outdated returns the error for a tab whose declaration has been replaced.
func (m Target) Outdated() error {
	return fault.New(fault.Outdated, "another tab has dropped %s, or declared it with other columns or another shape; reload this one", m.Collection)
}

func (m *Target) code(c *codec) { text(c, &m.Collection, &m.Identity, &m.Partition) }

// Reset starts a collection's next generation.
type Reset struct{ Target }

// ChangesStore implements [Body].
func (*Reset) ChangesStore() bool { return true }

// Read runs queries on one collection, all at one seq. With none, it only asks
// for the collection's state, and is not a hydration.
type Read struct {
	Target
	Queries []string
	// Pieces has an entry for each query of a live window. Without it, answers come whole.
	Pieces []PieceRequest
	// ServerRowsOnly asks for the server's versions of all rows, without the unsettled writes.
	ServerRowsOnly bool
}

// ChangesStore implements [Body].
func (*Read) ChangesStore() bool { return false }

func (m *Read) code(c *codec) {
	m.Target.code(c)
	c.texts(&m.Queries)
	list(c, &m.Pieces, (*PieceRequest).code)
	c.flags(&m.ServerRowsOnly)
}

// A PieceRequest says which part of a query's answer a window asks for.
type PieceRequest struct {
	// After is empty for the first piece. Otherwise it holds one op, with the sorted
	// columns of the last row that the window has.
	After table.Batch
	// Rows and Bytes measure the pieces before this one.
	Rows, Bytes int
	// ToTheEnd asks for all the rest at once.
	ToTheEnd bool
}

func (m *PieceRequest) code(c *codec) {
	text(c, &m.After)
	number(c, &m.Rows, &m.Bytes)
	c.flags(&m.ToTheEnd)
}

// FetchNotices asks for the notices after a seq.
type FetchNotices struct{ Since uint64 }

// ChangesStore implements [Body].
func (*FetchNotices) ChangesStore() bool { return false }
func (m *FetchNotices) code(c *codec)    { number(c, &m.Since) }

// HasTxid asks whether a collection's rows reflect one of the server's transactions.
type HasTxid struct {
	Target
	Txid uint64
	// Partitions names those that the tab uses, if the collection has any.
	Partitions []string
}

// ChangesStore implements [Body].
func (*HasTxid) ChangesStore() bool { return false }

func (m *HasTxid) code(c *codec) {
	m.Target.code(c)
	number(c, &m.Txid)
	c.texts(&m.Partitions)
}
