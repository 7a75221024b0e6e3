package page

import (
	"encoding/json"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/nested"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// Commands has one of each type.
var Commands = []Command{
	&Open{}, &Close{}, &SetVisible{}, &Online{}, &Retry{}, &Ping{}, &Seal{}, &Answer{}, &Cancel{},
	&SetOwnerRole{}, &SetUploaderRole{}, &Resync{}, &AwaitTxid{}, &Sync{}, &Evict{},
	&Subscribe{}, &Select{}, &SQL{}, &Nest{}, &SetLimit{}, &Unsubscribe{},
	&Write{}, &AwaitAccepted{}, &AwaitConfirmed{}, &Dismiss{}, &Discard{},
	&FollowTimeline{}, &Survey{}, &Explain{}, &ExplainNested{}, &ListPartitions{},
	&Begin{}, &Reserve{}, &Replace{}, &Upsert{}, &Update{}, &Delete{}, &AddTxid{}, &Commit{}, &Abandon{},
	&Baseline{}, &ServeSubsets{}, &Ready{}, &Returned{}, &Failed{}, &HandlerThrew{},
}

// A Call is in each command that the runtime answers once, with a [Done] of the same id.
type Call struct {
	ID uint64 `json:"id"`
}

// A Caller is a command that has a [Call] in it.
type Caller interface {
	Command
	AsCall() *Call
}

// AsCall implements [Caller].
func (c *Call) AsCall() *Call { return c }

// A Subscription is in each command that the runtime answers with any number of [Result].
type Subscription struct {
	ID uint64 `json:"id"`
}

// A Subscriber is a command that has a [Subscription] in it.
type Subscriber interface {
	Command
	AsSubscription() *Subscription
}

// AsSubscription implements [Subscriber].
func (s *Subscription) AsSubscription() *Subscription { return s }

// Open is the first command. It is answered once the store has the collections.
type Open struct {
	Call
	// Version is that of the messages, and AppVersion the app's own.
	Version     int          `json:"version"`
	AppVersion  int64        `json:"appVersion"`
	Collections []Collection `json:"collections"`
	// Drop names collections to remove from the file.
	Drop []string `json:"drop"`
	// Memory is true if the app takes a store that is not on disk.
	Memory bool `json:"memory"`

	// The rest is for a runtime that replaces one that crashed. Repeated is true if that one had opened.
	Repeated bool `json:"repeated,omitempty"`
	// CrashedRuntimes has the ids of the runtimes before this one.
	CrashedRuntimes []string `json:"crashedRuntimes,omitempty"`
	// FirstID is past the ids of their questions.
	FirstID uint64 `json:"firstId,omitempty"`
	// Store is the last that the page was told of.
	Store string `json:"store,omitempty"`
	// LastCommit is the last of that store which the page was told of.
	LastCommit wire.CommitID `json:"lastCommit,omitzero"`
	// Unsent counts the writes that were pending in it.
	Unsent int `json:"unsent,omitempty"`
	// Lost is true if the loss of an earlier store is still being reported.
	Lost bool `json:"lost,omitempty"`
}

// A Collection is a declaration and its source.
type Collection struct {
	table.Spec
	// Source is absent if the source is a function in the page, or the collection is local.
	Source *Source `json:"source,omitempty"`
}

// A Source names a kind of source in Go, and has its settings.
type Source struct {
	Kind     string          `json:"kind"`
	Settings json.RawMessage `json:"settings" ts:"SourceSettings"`
}

// Close fails all that waits with an error. A real page ends its worker instead.
type Close struct {
	Error fault.Error `json:"error"`
}

// SetVisible says whether anyone can see the tab.
type SetVisible struct {
	On bool `json:"on"`
}

// Online says that the network is back.
type Online struct{}

// Retry has every tab try again whatever has failed.
type Retry struct{}

// Ping asks for a [Pong].
type Ping struct{}

// Seal readies the store to be wiped.
type Seal struct{ Call }

// Answer answers an event that is a question, by that event's id.
type Answer struct {
	ID uint64 `json:"id"`
	// Error is what the app's code threw.
	Error fault.Error `json:"error,omitzero"`
	// Headers answers [AskHeaders].
	Headers map[string]string `json:"headers,omitempty"`
	// Params answers [AskPartitionParams].
	Params map[string]string `json:"params,omitempty"`
	// Outcomes answers [Upload], for all of its writes or for the first few.
	Outcomes []UploadOutcome `json:"outcomes,omitempty"`
	// Edits answers [Migrate] with the new rows.
	Edits []Edit `json:"edits,omitempty"`
}

// An UploadOutcome is what has become of the upload of one write.
type UploadOutcome struct {
	// Txid is the server's transaction, in digits, and Keys the JSON of the keys that it has set.
	Txid string `json:"txid,omitempty"`
	Keys string `json:"keys,omitempty"`
	// Error is absent if the server has accepted the write.
	Error fault.Error `json:"error,omitzero"`
}

// Cancel ends an [AwaitTxid] or a [FollowTimeline].
type Cancel struct {
	ID uint64 `json:"id"`
}

// SetOwnerRole says whether this tab is to run a collection's source.
type SetOwnerRole struct {
	Collection string `json:"collection"`
	On         bool   `json:"on"`
}

// SetUploaderRole says whether this tab is to upload the outbox.
type SetUploaderRole struct {
	On bool `json:"on"`
	// InBatches is true if the app takes several writes at once.
	InBatches bool `json:"inBatches,omitempty"`
}

// Resync has a collection loaded again.
type Resync struct {
	Call
	Collection string `json:"collection"`
}

// AwaitTxid is answered once this tab's queries show a transaction of the server.
type AwaitTxid struct {
	Call
	Collection string `json:"collection"`
	Txid       uint64 `json:"txid"`
}

// Sync keeps a partition synced until it is unsubscribed. Each [Result] has only the partition's status.
type Sync struct {
	Subscription
	Collection string `json:"collection"`
	Values     Cells  `json:"values"`
}

// Evict takes the server's rows that match a filter out of the store. It is answered once this tab's queries show that.
type Evict struct {
	Call
	Collection string     `json:"collection"`
	Query      query.Spec `json:"query"`
}

// ListPartitions asks about a collection's partitions, for the inspector. The answer has two lists. One has the rows of
// a [wire.ListPartitions]. The other has those that any tab uses, each with its status if this tab does.
type ListPartitions struct {
	Call
	Collection string `json:"collection"`
}

// Subscribe opens a live query that a window keeps current.
type Subscribe struct {
	Subscription
	Collection string     `json:"collection"`
	Query      query.Spec `json:"query"`
}

// A Selection is a query with a search, a count, or both.
type Selection struct {
	Collection string     `json:"collection"`
	Query      query.Spec `json:"query"`
	Search     string     `json:"search,omitempty"`
	Count      bool       `json:"count,omitempty"`
}

// Select opens a live search or count.
type Select struct {
	Subscription
	Selection
}

// SQL opens a live statement.
type SQL struct {
	Subscription
	SQL  string          `json:"sql"`
	Args []wire.Argument `json:"args"`
}

// Nest opens a live query that includes related rows, or that filters by them.
type Nest struct {
	Subscription
	nested.Spec
}

// SetLimit changes how many rows a subscription shows. Its query has only the limit.
type SetLimit struct {
	ID    uint64     `json:"id"`
	Query query.Spec `json:"query"`
}

// Unsubscribe ends a subscription.
type Unsubscribe struct {
	ID uint64 `json:"id"`
}

// Write applies the app's edits, all or none. It is answered once this tab's queries show them.
type Write struct {
	Call
	// Write is the write's own id.
	Write string `json:"write"`
	// Meta is JSON.
	Meta  string `json:"meta"`
	Edits []Edit `json:"edits"`
	// Action names the server's function that the edits only predict. Args is JSON.
	Action string `json:"action,omitempty"`
	Args   string `json:"args,omitempty"`
	// Coalesce lets a lone update join the outbox's last write.
	Coalesce bool `json:"coalesce,omitempty"`
	// Repeated is true if a runtime that has crashed may have made the write already.
	Repeated bool `json:"repeated,omitempty"`
}

// A Verb says what an [Edit] does.
type Verb string

// The verbs.
const (
	InsertVerb Verb = "insert"
	UpdateVerb Verb = "update"
	DeleteVerb Verb = "delete"
)

// An Edit is one insert, update or delete.
type Edit struct {
	Collection string `json:"collection"`
	Op         Verb   `json:"op"`
	Row        Cells  `json:"row"`
	// Terms is absent if the edit only sets values.
	Terms *wire.OpTerms `json:"terms,omitempty"`
}

// Cells holds a row's values by column name.
type Cells = map[string]json.RawMessage

// AwaitAccepted is answered once the server has accepted a write, or never will.
type AwaitAccepted struct {
	Call
	Write string `json:"write"`
	// Store is the one that had the write, if that is known.
	Store string `json:"store,omitempty"`
}

// AwaitConfirmed is answered once a write is confirmed, or never will be.
type AwaitConfirmed struct {
	Call
	Write string `json:"write"`
	// Store is the one that had the write, if that is known.
	Store string `json:"store,omitempty"`
}

// Dismiss takes a rejected write off the list.
type Dismiss struct {
	Call
	Write string `json:"write"`
}

// Discard gives a write up.
type Discard struct {
	Call
	Write string `json:"write"`
}

// FollowTimeline has each entry of the inspector's timeline sent as a [Result].
type FollowTimeline struct {
	ID uint64 `json:"id"`
}

// Survey asks what each subscription shows, for the inspector.
type Survey struct{ Call }

// Explain asks for SQLite's plan, for the inspector.
type Explain struct {
	Call
	Selection
}

// ExplainNested asks for SQLite's plan of each level of a nested query. Each line ends with the level's number.
type ExplainNested struct {
	Call
	nested.Spec
}

func (*Open) commandType() string            { return "open" }
func (*Close) commandType() string           { return "close" }
func (*SetVisible) commandType() string      { return "visible" }
func (*Online) commandType() string          { return "online" }
func (*Retry) commandType() string           { return "retry" }
func (*Ping) commandType() string            { return "ping" }
func (*Seal) commandType() string            { return "seal" }
func (*Answer) commandType() string          { return "answer" }
func (*Cancel) commandType() string          { return "cancel" }
func (*SetOwnerRole) commandType() string    { return "role" }
func (*SetUploaderRole) commandType() string { return "uploader" }
func (*Resync) commandType() string          { return "resync" }
func (*AwaitTxid) commandType() string       { return "awaitTxId" }
func (*Sync) commandType() string            { return "sync" }
func (*Evict) commandType() string           { return "evict" }
func (*ListPartitions) commandType() string  { return "partitions" }
func (*Subscribe) commandType() string       { return "subscribe" }
func (*Select) commandType() string          { return "select" }
func (*SQL) commandType() string             { return "sql" }
func (*Nest) commandType() string            { return "nest" }
func (*SetLimit) commandType() string        { return "limit" }
func (*Unsubscribe) commandType() string     { return "unsubscribe" }
func (*Write) commandType() string           { return "write" }
func (*AwaitAccepted) commandType() string   { return "accepted" }
func (*AwaitConfirmed) commandType() string  { return "confirmed" }
func (*Dismiss) commandType() string         { return "dismiss" }
func (*Discard) commandType() string         { return "discard" }
func (*FollowTimeline) commandType() string  { return "follow" }
func (*Survey) commandType() string          { return "survey" }
func (*Explain) commandType() string         { return "explain" }
func (*ExplainNested) commandType() string   { return "explainNested" }
