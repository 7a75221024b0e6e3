package wire

import (
	"encoding/json"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/table"
)

// A Write applies the app's edits, all or none, and queues those of synced collections for upload.
type Write struct {
	ID string
	// Meta is JSON, and At is in Unix milliseconds.
	Meta  string
	At    int64
	Edits []CollectionOps
	// Cascades has those that the write's deletes can set off. They are the writing tab's, since another may declare others.
	Cascades []Cascade
	// Action names the server's function that the edits only predict, if there is one. Args is JSON.
	Action, Args string
	// Coalesce lets a lone update join the outbox's last write.
	Coalesce bool
	// Repeated is true if a runtime that has crashed may have made the write already.
	Repeated bool
}

// OpTerms is what an op of a write has besides its values. As the op's note, it is part of the file format.
type OpTerms struct {
	Changes []RelativeChange `json:"changes,omitempty"`
	// Expect has the cells that the row must have.
	Expect map[string]json.RawMessage `json:"expect,omitempty" ts:"Record<string, Cell>"`
	// Upsert lets an insert replace the row that has its key.
	Upsert bool `json:"upsert,omitempty"`
	// Sent is the store's own mark on changes that the server may have applied.
	Sent bool `json:"sent,omitempty"`
}

// A RelativeChange makes a column's new value from its old one. Its operand is a cell of the column's type.
type RelativeChange struct {
	Column  string          `json:"column"`
	Kind    string          `json:"kind"`
	Operand json.RawMessage `json:"operand" ts:"Cell"`
}

// A Cascade is a relation along which the delete of a row of one collection takes away rows of another.
type Cascade struct {
	From, To string
	Join     []table.ColumnPair
}

// CollectionOps is a run of a write's ops on one collection. An upsert stands for an insert.
type CollectionOps struct {
	Target
	Ops table.Batch
}

// Add adds an op on a collection.
func (m *Write) Add(target Target, op table.Op) {
	if len(m.Edits) == 0 || m.Edits[len(m.Edits)-1].Target != target {
		m.Edits = append(m.Edits, CollectionOps{Target: target})
	}
	last := &m.Edits[len(m.Edits)-1]
	last.Ops = last.Ops.Append(op)
}

// Size returns how many bytes the write's ops and meta have.
func (m *Write) Size() int {
	size := len(m.Meta) + len(m.Args)
	for _, edit := range m.Edits {
		size += len(edit.Ops)
	}
	return size
}

// ChangesStore implements [Body].
func (*Write) ChangesStore() bool { return true }

func (m *Write) code(c *codec) {
	text(c, &m.ID, &m.Meta, &m.Action, &m.Args)
	number(c, &m.At)
	c.flags(&m.Repeated, &m.Coalesce)
	list(c, &m.Edits, func(e *CollectionOps, c *codec) {
		e.code(c)
		text(c, &e.Ops)
	})
	list(c, &m.Cascades, func(cascade *Cascade, c *codec) {
		text(c, &cascade.From, &cascade.To)
		list(c, &cascade.Join, func(pair *table.ColumnPair, c *codec) { text(c, &pair.From, &pair.To) })
	})
}

// BeginUpload asks for the body of the oldest pending write, or for a batch that begins with it. From then on they count as sent.
type BeginUpload struct{ AsBatch bool }

// ChangesStore implements [Body].
func (*BeginUpload) ChangesStore() bool { return true }

func (m *BeginUpload) code(c *codec) { c.flags(&m.AsBatch) }

// An Upload is a write's id, and its body as JSON.
type Upload struct{ ID, Body string }

// A WriteOutcome is what has become of a write.
type WriteOutcome uint8

// The outcomes. The first three are an upload's, and count only for a write that is pending.
const (
	// Accepted says that the server has committed the write.
	Accepted WriteOutcome = iota
	// Rejected says that it never will.
	Rejected
	// UploadFailed says that an upload failed, and will be tried again.
	UploadFailed
	// Dismissed hides a rejected write.
	Dismissed
	// Discarded gives a write up, whatever its state.
	Discarded
)

// RecordOutcome records the outcome of a write. One that is no longer in the outbox is left alone.
type RecordOutcome struct {
	ID      string
	Outcome WriteOutcome
	// Txid, Keys and At go with Accepted, and Error with Rejected and UploadFailed. Keys is the JSON that the upload returned, if any.
	Txid, Keys string
	At         int64
	Error      fault.Error
}

// ChangesStore implements [Body].
func (*RecordOutcome) ChangesStore() bool { return true }

func (m *RecordOutcome) code(c *codec) {
	text(c, &m.ID, &m.Txid, &m.Keys)
	number(c, &m.Outcome)
	number(c, &m.At)
	c.fault(&m.Error)
}

// RecordOutcomes records those of one upload, in one commit.
type RecordOutcomes struct{ List []RecordOutcome }

// ChangesStore implements [Body].
func (*RecordOutcomes) ChangesStore() bool { return true }

func (m *RecordOutcomes) code(c *codec) { list(c, &m.List, (*RecordOutcome).code) }

// FindUnconfirmed asks for the accepted writes, up to a number, that a collection has yet to confirm.
type FindUnconfirmed struct {
	Target
	Through uint64
}

// ChangesStore implements [Body].
func (*FindUnconfirmed) ChangesStore() bool { return false }

func (m *FindUnconfirmed) code(c *codec) {
	m.Target.code(c)
	number(c, &m.Through)
}

// UnconfirmedWrites lists accepted writes whose echo has not come.
type UnconfirmedWrites struct {
	// First and Through are the numbers of the first and last write that is listed, or 0.
	First, Through uint64
	// Rows has the server's version of each row that they touch: an upsert or a delete.
	Rows table.Batch
	// Last is the number of the last accepted write, listed or not, or 0. AcceptedAt is that write's.
	Last       uint64
	AcceptedAt int64
}

func (m *UnconfirmedWrites) code(c *codec) {
	number(c, &m.First, &m.Through, &m.Last)
	number(c, &m.AcceptedAt)
	text(c, &m.Rows)
}

// OutboxCounts counts the outbox's writes. For any other collection it is zero.
type OutboxCounts struct {
	Pending  int `json:"pending"`
	Accepted int `json:"accepted"`
	// Failing is the pending write whose uploads keep failing, and so hold up all later ones.
	Failing FailingWrite `json:"failing,omitzero"`
}

// A FailingWrite names a write, how many of its uploads have failed, and why the last did.
type FailingWrite struct {
	ID       string      `json:"id"`
	Attempts int64       `json:"attempts"`
	Error    fault.Error `json:"error"`
}

func (m *OutboxCounts) code(c *codec) {
	number(c, &m.Pending, &m.Accepted)
	text(c, &m.Failing.ID)
	number(c, &m.Failing.Attempts)
	c.fault(&m.Failing.Error)
}
