// Package env owns the little that every part of a tab is given: its clock, its way to the store,
// to the other tabs and to its page. A part can be built alone on an [Env].
package env

import (
	"hash/fnv"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

// An Env is what the parts of one tab share.
type Env struct {
	// TabID names the tab's channel.
	TabID string
	Clock *wait.Clock
	// Waits holds all that the tab waits for. It closes with the database.
	Waits *wait.Set
	Page  *Page
	// Send posts a message to a tab, which may be this one, or to [wire.All].
	Send func(to string, m wire.Message)
	// Queue is where notices wait, and Link is the way to the store. Link is nil until the page opens the database.
	Queue *coordinator.Queue
	Link  *coordinator.Link
	// Declared is true while the store has the tab's collections. Until then, only the declarer sends it requests.
	Declared bool

	lastID uint64
}

// New returns the environment of a tab, whose id seeds its randomness.
func New(tabID string, send func(to string, m wire.Message)) *Env {
	seed := fnv.New64a()
	seed.Write([]byte(tabID))
	e := &Env{TabID: tabID, Clock: wait.NewClock(seed.Sum64()), Waits: &wait.Set{}, Send: send, Queue: &coordinator.Queue{}}
	e.Page = newPage(e.Waits, e.NextID)
	return e
}

// NextID numbers everything that the tab needs a name for.
func (e *Env) NextID() uint64 {
	e.lastID++
	return e.lastID
}

// SkipIDs makes the next id follow the given one.
func (e *Env) SkipIDs(last uint64) { e.lastID = last }

// IsClosed reports whether the database has closed.
func (e *Env) IsClosed() bool { return e.Waits.CloseReason() != nil }

// CallWhenDeclared holds a request back from a new file that does not know the collections yet.
// If the database closes first, done is not called.
func (e *Env) CallWhenDeclared(request wire.Body, done func(*wire.Reply, error)) {
	e.Waits.Until(func() bool { return e.Declared }, func(err error) {
		if err == nil {
			e.Link.Call(request, done)
		}
	})
}

// AskOwners asks the owner of every collection for its status.
func (e *Env) AskOwners() { e.Send(wire.All, &wire.AskStatus{Tab: e.TabID}) }
