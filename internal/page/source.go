package page

import "github.com/tabstep/tabstep/internal/fault"

// These are the commands of a source that the app wrote, which runs in the page.

// A Run is in each of them. It names the run of the source that sent the command.
type Run struct {
	Collection string `json:"collection"`
	Run        string `json:"run"`
}

// A SourceCommand is one that has a [Run] in it.
type SourceCommand interface {
	Command
	AsRun() *Run
}

// AsRun implements [SourceCommand].
func (r *Run) AsRun() *Run { return r }

// Begin starts a transaction. The page numbers them from 1.
type Begin struct {
	Run
	Tx uint64 `json:"tx"`
}

// Reserve takes the commit turn for a transaction.
type Reserve struct {
	Run
	Tx uint64 `json:"tx"`
}

// Replace makes a transaction's rows replace all others.
type Replace struct {
	Run
	Tx uint64 `json:"tx"`
}

// A RowChange is a row for a transaction.
type RowChange struct {
	Run
	Tx  uint64 `json:"tx"`
	Row Cells  `json:"row"`
}

// Upsert stores a whole row.
type Upsert struct{ RowChange }

// Update changes some columns of a row.
type Update struct{ RowChange }

// Delete removes a row.
type Delete struct{ RowChange }

// AddTxid says that a transaction has the changes of one of the server's.
type AddTxid struct {
	Run
	Tx   uint64 `json:"tx"`
	Txid uint64 `json:"txid"`
}

// Commit is answered once a transaction is on disk.
type Commit struct {
	Call
	Run
	Tx     uint64 `json:"tx"`
	Cursor string `json:"cursor,omitempty"`
}

// Abandon discards a transaction.
type Abandon struct {
	Run
	Tx uint64 `json:"tx"`
}

// Baseline asks for the server's rows as they are stored.
type Baseline struct {
	Call
	Run
}

// ServeSubsets says that the source is on demand, and has a handler for [FetchSubset].
type ServeSubsets struct{ Run }

// Ready says that what has been committed completes the first load.
type Ready struct{ Run }

// Returned says that the source's function has returned.
type Returned struct{ Run }

// Failed says that the source's function has thrown.
type Failed struct {
	Run
	Error fault.Error `json:"error"`
}

// HandlerThrew says that a subset handler has thrown.
type HandlerThrew struct {
	Run
	// Tx is how many transactions had been begun before the handler was called.
	Tx uint64 `json:"tx"`
}

func (*Begin) commandType() string        { return "begin" }
func (*Reserve) commandType() string      { return "reserve" }
func (*Replace) commandType() string      { return "replace" }
func (*Upsert) commandType() string       { return "upsert" }
func (*Update) commandType() string       { return "update" }
func (*Delete) commandType() string       { return "delete" }
func (*AddTxid) commandType() string      { return "addTxid" }
func (*Commit) commandType() string       { return "commit" }
func (*Abandon) commandType() string      { return "abandon" }
func (*Baseline) commandType() string     { return "baseline" }
func (*ServeSubsets) commandType() string { return "onSubset" }
func (*Ready) commandType() string        { return "ready" }
func (*Returned) commandType() string     { return "returned" }
func (*Failed) commandType() string       { return "failed" }
func (*HandlerThrew) commandType() string { return "threw" }
