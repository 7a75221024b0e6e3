package wire

import "github.com/tabstep/tabstep/internal/fault"

// A LoadState says whether a collection's first load is over.
type LoadState string

// The states.
const (
	Loading LoadState = "loading"
	Ready   LoadState = "ready"
	Failed  LoadState = "error"
)

// A Connection says how a source's line to its server is.
type Connection string

// The connections.
const (
	Connecting Connection = "connecting"
	Syncing    Connection = "syncing"
	Live       Connection = "live"
	Offline    Connection = "offline"
	Stopped    Connection = "stopped"
	Local      Connection = "local"
)

// A Status is how a collection's source is doing.
type Status struct {
	State      LoadState   `json:"state"`
	Error      fault.Error `json:"error,omitzero"`
	Connection Connection  `json:"connection"`
	// LastSyncedAt is in Unix milliseconds, or 0.
	LastSyncedAt int64 `json:"lastSyncedAt,omitempty"`
	// Received counts the changes that the source has had since its last full load began.
	Received int64 `json:"received"`
	// Replacing is true from the start of a full load until its rows are published.
	Replacing bool `json:"replacing"`
	// Position is how far the source has read, for people to look at.
	Position string `json:"position,omitempty"`
}

// AskStatus asks the owners of all collections for their [OwnerStatus].
type AskStatus struct{ Tab string }

func (m *AskStatus) code(c *codec) { text(c, &m.Tab) }

// An OwnerStatus is an owner's account of its source. It alone sets a follower's status (Q5).
type OwnerStatus struct {
	Target
	// Tab is the owner's id. Count orders that tab's statuses.
	Tab   string
	Count uint64
	// ServingRun names the run of the source that takes demands, if there is one.
	ServingRun string
	Status     Status
}

func (m *OwnerStatus) code(c *codec) {
	m.Target.code(c)
	number(c, &m.Count)
	text(c, &m.Tab, &m.ServingRun)
	text(c, &m.Status.State)
	text(c, &m.Status.Connection)
	text(c, &m.Status.Position)
	c.fault(&m.Status.Error)
	c.flags(&m.Status.Replacing)
	number(c, &m.Status.LastSyncedAt, &m.Status.Received)
}

// A DemandID names one demand of one tab.
type DemandID struct {
	Target
	Tab string
	ID  uint64
}

func (m *DemandID) code(c *codec) {
	m.Target.code(c)
	text(c, &m.Tab)
	number(c, &m.ID)
}

// A Demand asks an owner to have a query covered.
type Demand struct {
	DemandID
	Query string
}

func (m *Demand) code(c *codec) {
	m.DemandID.code(c)
	text(c, &m.Query)
}

// CancelDemand ends a [Demand] that is no longer wanted.
type CancelDemand struct{ DemandID }

// DemandServed answers a [Demand]. Its rows are in the store from Seq on.
type DemandServed struct {
	DemandID
	Store string
	Seq   uint64
	Error fault.Error
}

func (m *DemandServed) code(c *codec) {
	m.DemandID.code(c)
	text(c, &m.Store)
	number(c, &m.Seq)
	c.fault(&m.Error)
}

// Retry asks every owner to restart the sources that have stopped, and the uploader to try again.
type Retry struct{}

func (*Retry) code(*codec) {}

// WhoWatches asks every tab for a [Watching]. A release that does not know it ignores it.
type WhoWatches struct{ Tab string }

func (m *WhoWatches) code(c *codec) { text(c, &m.Tab) }

// Watching names the collections whose changes a tab's page waits for.
type Watching struct{ Collections []string }

func (m *Watching) code(c *codec) { c.texts(&m.Collections) }
