package page

import (
	"encoding/json"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// Events has one of each type.
var Events = []Event{
	&Done{}, &Result{}, &ResultPart{}, &Pong{}, &Closed{},
	&Status{}, &Store{}, &LastCommit{}, &NeedsStore{}, &Unsent{}, &Failing{}, &Evicted{},
	&StartSource{}, &StopSource{},
	&Upload{}, &AskHeaders{}, &AskPartitionParams{}, &FetchSubset{}, &Migrate{}, &CancelQuestion{},
}

// Done answers a [Call].
type Done struct {
	ID    uint64          `json:"id"`
	Error fault.Error     `json:"error,omitzero"`
	Rows  json.RawMessage `json:"rows,omitempty" ts:"Cell[][]"`
	// Store is the one that a write was made in.
	Store string `json:"store,omitempty"`
	// JoinedWrite is the id of the write that it was coalesced with.
	JoinedWrite string `json:"joinedWrite,omitempty"`
}

// Result is what a subscription now shows.
type Result struct {
	ID uint64 `json:"id"`
	// Rows lists arrays of cells, with a [Kept] in place of each stretch that the last result had too.
	// It is absent if the subscription is refused.
	Rows json.RawMessage `json:"rows,omitempty" ts:"(Cell[] | Kept | Revised)[]"`
	// Columns describes the rows of SQL.
	Columns  []table.ColumnSpec `json:"columns,omitempty"`
	Complete bool               `json:"complete,omitempty"`
	HasMore  bool               `json:"hasMore,omitempty"`
	// Partial is true of a result that waiting will not complete.
	Partial bool `json:"partial,omitempty"`
	// Store and Seq say where the rows are true.
	Store string      `json:"store,omitempty"`
	Seq   uint64      `json:"seq,omitempty"`
	Error fault.Error `json:"error,omitzero"`
	// Retried is why the result is not complete yet, while its source keeps trying.
	Retried fault.Error `json:"retried,omitzero"`
	// Status is all that the result of a [Sync] has.
	Status wire.Status `json:"status,omitzero"`
}

// Kept stands for rows of a subscription's last result, which so keep their identity.
type Kept struct {
	From  int `json:"from"`
	Count int `json:"count"`
}

// Revised is a new version of a row of a nested query. The lists that it includes may keep stretches of the old version's.
type Revised struct {
	// Was is the old version's place in the last result's list.
	Was int             `json:"was"`
	Row json.RawMessage `json:"row" ts:"Cell[]"`
}

// ResultPart has the next rows of a very large result, whose own event has the last.
type ResultPart struct {
	ID   uint64          `json:"id"`
	Rows json.RawMessage `json:"rows" ts:"(Cell[] | Kept | Revised)[]"`
}

// Pong answers a [Ping].
type Pong struct{}

// Closed is the last event.
type Closed struct {
	Error fault.Error `json:"error"`
}

// Status says how a collection's source is doing.
type Status struct {
	Collection string      `json:"collection"`
	Status     wire.Status `json:"status"`
}

// Store says which store the tab has, and what is wrong with it, if anything.
type Store struct {
	Store string `json:"store,omitempty"`
	// Memory is true if the store is not on disk.
	Memory bool        `json:"memory,omitempty"`
	Error  fault.Error `json:"error,omitzero"`
}

// LastCommit is the last commit that the runtime has heard of. The page keeps it for the next runtime.
type LastCommit struct {
	Commit wire.CommitID `json:"lastCommit,omitzero"`
}

// NeedsStore tells a hidden page whether its runtime is waiting for the store.
type NeedsStore struct {
	On bool `json:"on"`
}

// Unsent counts the writes that the server has yet to accept.
type Unsent struct {
	Unsent int `json:"unsent"`
}

// Failing names the write whose uploads keep failing, if there is one.
type Failing struct {
	Failing wire.FailingWrite `json:"failing,omitzero"`
}

// Evicted counts the commits that have evicted rows of a collection, in the present store.
type Evicted struct {
	Collection string `json:"collection"`
	Count      uint64 `json:"count"`
}

// StartSource has the page call the source that the app wrote.
type StartSource struct {
	Collection string `json:"collection"`
	Run        string `json:"run"`
	Cursor     string `json:"cursor,omitempty"`
}

// StopSource ends that run of the source.
type StopSource struct {
	Collection string      `json:"collection"`
	Run        string      `json:"run"`
	Error      fault.Error `json:"error"`
}

// A Question is in each event that the page answers, with an [Answer] of the same id.
type Question struct {
	ID uint64 `json:"id"`
}

// An Asker is an event that has a [Question] in it.
type Asker interface {
	Event
	AsQuestion() *Question
}

// AsQuestion implements [Asker].
func (q *Question) AsQuestion() *Question { return q }

// Upload asks the app to send a write to its server, or a batch of them.
type Upload struct {
	Question
	// Bodies has each write's, as JSON.
	Bodies []string `json:"bodies"`
}

// AskHeaders asks the app for the headers of a source's next request.
type AskHeaders struct {
	Question
	Collection string `json:"collection"`
}

// AskPartitionParams asks the app for the parameters of one partition's shape.
type AskPartitionParams struct {
	Question
	Collection string          `json:"collection"`
	Values     json.RawMessage `json:"values" ts:"Record<string, Cell>"`
}

// FetchSubset asks the app's subset handler to commit the rows of a query.
type FetchSubset struct {
	Question
	Collection string     `json:"collection"`
	Run        string     `json:"run"`
	Query      query.Spec `json:"query"`
}

// Migrate asks for the new rows of a local collection, given those that are stored.
type Migrate struct {
	Question
	Collection string `json:"collection"`
	// Columns, Key and AppVersion are those that the rows were stored under.
	Columns    []table.ColumnSpec `json:"columns"`
	Key        []string           `json:"key"`
	AppVersion int64              `json:"appVersion"`
	Rows       json.RawMessage    `json:"rows" ts:"Cell[][]"`
}

// CancelQuestion says that an answer is no longer wanted.
type CancelQuestion struct {
	ID uint64 `json:"id"`
}

func (*Done) eventType() string               { return "done" }
func (*Result) eventType() string             { return "result" }
func (*ResultPart) eventType() string         { return "rows" }
func (*Pong) eventType() string               { return "pong" }
func (*Closed) eventType() string             { return "closed" }
func (*Status) eventType() string             { return "status" }
func (*Store) eventType() string              { return "store" }
func (*LastCommit) eventType() string         { return "lastCommit" }
func (*NeedsStore) eventType() string         { return "needsStore" }
func (*Unsent) eventType() string             { return "unsent" }
func (*Failing) eventType() string            { return "failing" }
func (*StartSource) eventType() string        { return "start" }
func (*StopSource) eventType() string         { return "stop" }
func (*Upload) eventType() string             { return "upload" }
func (*AskHeaders) eventType() string         { return "headers" }
func (*Evicted) eventType() string            { return "evicted" }
func (*AskPartitionParams) eventType() string { return "partitionParams" }
func (*FetchSubset) eventType() string        { return "subset" }
func (*Migrate) eventType() string            { return "migrate" }
func (*CancelQuestion) eventType() string     { return "cancel" }
