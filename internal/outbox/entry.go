// Package outbox owns the record of a write, and the body that is uploaded for it. The
// outbox is a collection like any other, so notices and windows keep every tab's
// view of it current. The package changes no rows.
package outbox

import (
	"encoding/json"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/table"
)

// Name is the outbox's name as a collection.
const Name = "tabstep_writes"

// Declaration is part of the file format. Its columns are listed by name, which is their order in a row.
var Declaration = table.DeclareOwn(table.Spec{
	Name: Name, Key: []string{"n"}, Indexes: [][]string{{"id"}, {"state"}, {"txid"}}, Local: true,
	Columns: []table.ColumnSpec{
		{Name: "accepted", Type: "int8"}, {Name: "attempts", Type: "int4"}, {Name: "created", Type: "int8"},
		{Name: "error", Type: "json"}, {Name: "id", Type: "text"}, {Name: "meta", Type: "json"},
		{Name: "n", Type: "int8"}, {Name: "ops", Type: "json"}, {Name: "state", Type: "text"}, {Name: "txid", Type: "text"},
	},
})

// A State is how far a write has got. A confirmed one has no entry.
type State string

// The states.
const (
	Pending  State = "pending"
	Accepted State = "accepted"
	Rejected State = "rejected"
	// Dismissed entries are hidden from the app. They are kept so that a tab which
	// missed a rejection does not take the write for confirmed.
	Dismissed State = "dismissed"
)

// An Entry is one write to synced collections.
type Entry struct {
	// N orders the writes, and is never used twice. ID is the idempotency key.
	N     uint64
	ID    string
	State State
	// Created and Accepted are in Unix milliseconds.
	Created, Accepted int64
	// Meta and Content are JSON. Neither changes once the write has been sent, so that every upload of it is alike.
	// The file has the content in the column ops.
	Meta, Content string
	// Txid is the server's transaction, if the upload returned one.
	Txid string
	// Attempts counts the uploads that failed. Error is why the last did, or why the write was given up.
	Attempts int64
	Error    fault.Error
}

// Row returns e as a row of [Declaration].
func (e Entry) Row() table.Row {
	failure := []byte("null")
	if e.Error.Code != "" {
		failure, _ = json.Marshal(e.Error)
	}
	number, text := table.IntValue, table.TextValue
	return table.Row{
		number(e.Accepted), number(e.Attempts), number(e.Created), text(string(failure)), text(e.ID),
		text(e.Meta), number(int64(e.N)), text(e.Content), text(string(e.State)), text(e.Txid),
	}
}

// Read returns the entry in a row of [Declaration].
func Read(row table.Row) Entry {
	e := Entry{
		Accepted: row[0].Int, Attempts: row[1].Int, Created: row[2].Int, ID: row[4].Bytes, Meta: row[5].Bytes,
		N: uint64(row[6].Int), Content: row[7].Bytes, State: State(row[8].Bytes), Txid: row[9].Bytes,
	}
	if failure := row[3].Bytes; failure != "null" && json.Unmarshal([]byte(failure), &e.Error) != nil {
		e.Error = fault.Error{Code: fault.StorageDamaged, Message: "the reason that was stored with this write cannot be read"}
	}
	return e
}
