// Package collection owns what all parts of a tab know of one collection: its declaration, its gate, how far
// its notices have got, and its owner's status. Windows and sources read its rows with [Collection.Read].
package collection

import (
	"github.com/tabstep/tabstep/hydration"
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// A Collection is one declaration as this tab sees it.
type Collection struct {
	Declaration *table.Declaration
	Target      wire.Target
	// Source is nil if the source is a function in the page, or the collection is local.
	Source *source.Definition
	Gate   *hydration.Gate
	// Values is nil unless this is a partition. Then it has the partition columns.
	Values table.Row
	// OwnerStatus is the last account of the source: its owner's, who may be this tab.
	OwnerStatus wire.OwnerStatus

	// NoticeCount counts the notices that have left the queue, and the stores that were joined.
	NoticeCount uint64
	// ChangedAt is the seq of the last notice that changed rows or coverage, or said to reload.
	ChangedAt uint64
	// Counts is the last notice's. It is zero unless this is the outbox.
	Counts wire.OutboxCounts
	// Evictions is the last notice's too.
	Evictions wire.Evictions

	env      *env.Env
	timeline *Timeline
	// shownStatus and shownEvictions are what the page has.
	shownStatus    wire.Status
	shownEvictions uint64

	// A partition has a parent, and counts its users in this tab. The parent has those that have any, by name.
	parent    *Collection
	users     int
	used      map[string]*Collection
	usedNames []string
}

// New returns a collection whose gate is shut until [Collection.Join].
func New(e *env.Env, timeline *Timeline, d *table.Declaration, definition *source.Definition) *Collection {
	c := &Collection{Declaration: d, Target: wire.TargetOf(d), Source: definition, Gate: &hydration.Gate{}, env: e, timeline: timeline}
	c.used = map[string]*Collection{}
	c.OwnerStatus.Status = wire.Status{State: wire.Loading, Connection: wire.Connecting}
	if d.Spec.Local {
		c.OwnerStatus.Status = wire.Status{State: wire.Ready, Connection: wire.Local}
	}
	return c
}

// Name returns the collection's name.
func (c *Collection) Name() string { return c.Declaration.Name }

// IsOutbox reports whether the collection is the list of writes, and not one of the app's.
func (c *Collection) IsOutbox() bool { return c.Declaration == outbox.Declaration }

// IsOwn reports whether the collection is the outbox, or that of the temporary keys.
func (c *Collection) IsOwn() bool { return c.IsOutbox() || c.Declaration == outbox.KeysDeclaration }

// IsInGroup reports whether the collection is in an atomic group.
func (c *Collection) IsInGroup() bool { return len(c.Declaration.Spec.Group) > 0 }

// Join begins work on the collection, which the store now has.
func (c *Collection) Join(state wire.State) {
	// Until an owner reports, use the stored status.
	if c.OwnerStatus.Tab == "" && state.Loaded {
		c.OwnerStatus.Status.State = wire.Ready
		c.OwnerStatus.Status.LastSyncedAt = state.SyncedAt
	}
	c.NoticeCount++
	c.ChangedAt = 0
	c.Counts, c.Evictions = state.Counts, state.Evictions
	c.Gate.SetHasStore(true)
}

// NoteNotice follows the collection's part of the commit at seq, as that leaves the queue.
func (c *Collection) NoteNotice(seq uint64, part wire.Part) {
	c.timeline.addPart(c.Declaration, seq, part)
	c.Counts, c.Evictions = part.Counts, part.Evictions
	c.NoticeCount++
	if part.Effect != wire.Changed || len(part.Changes)+len(part.Covered) > 0 {
		c.ChangedAt = seq
	}
}

// HasReached reports whether every notice of the collection up to seq has left the queue.
func (c *Collection) HasReached(seq uint64) bool {
	return c.env.Link.Seq() >= seq && !c.env.Queue.Holds(c.Name(), seq)
}

// HeardThrough returns the highest seq that the collection has reached.
func (c *Collection) HeardThrough() uint64 {
	if first, isWaiting := c.env.Queue.FirstWaiting(c.Name()); isWaiting {
		return first - 1
	}
	return c.env.Link.Seq()
}

// PublishStatus tells the page of any change in the status, and of any eviction.
func (c *Collection) PublishStatus() {
	if c.Evictions.All != c.shownEvictions {
		c.shownEvictions = c.Evictions.All
		c.env.Page.Emit(&page.Evicted{Collection: c.Name(), Count: c.Evictions.All})
	}
	status := c.OwnerStatus.Status
	if c.Declaration.IsPartitioned() {
		status = c.statusOfPartitions()
	}
	if status != c.shownStatus && !c.IsOwn() {
		c.shownStatus = status
		c.env.Page.Emit(&page.Status{Collection: c.Name(), Status: status})
	}
}

// StoppedError returns why the source has stopped, if it has failed for good.
func (c *Collection) StoppedError() fault.Error {
	if c.OwnerStatus.Status.Connection != wire.Stopped {
		return fault.Error{}
	}
	return c.OwnerStatus.Status.Error
}

// RetriedError returns why the source is failing, if it will try again by itself.
func (c *Collection) RetriedError() fault.Error {
	if c.OwnerStatus.Status.Connection == wire.Stopped {
		return fault.Error{}
	}
	return c.OwnerStatus.Status.Error
}

// IsReservedByApp reports whether the app's own source has the commit turn, which it may keep for long.
func (c *Collection) IsReservedByApp() bool { return c.Source == nil && c.Gate.Reserved() }

// IsOnDemand reports whether the collection will never have all of the server's rows.
func (c *Collection) IsOnDemand() bool {
	if c.Source != nil {
		return c.Source.OnDemand
	}
	return c.OwnerStatus.ServingRun != ""
}

// HoldTurn shows a reservation of the commit turn to the inspector, and returns its release.
func (c *Collection) HoldTurn(place *hydration.Place) (release func()) {
	began := c.env.Clock.Now()
	c.timeline.add(c.Name(), "reserve", 0, 0)
	return func() {
		c.timeline.add(c.Name(), "release", 0, int((c.env.Clock.Now() - began).Milliseconds()))
		place.Leave()
	}
}

// A List holds a tab's collections in the order of their declaration, and then the outbox.
type List []*Collection

// Outbox returns the list of writes.
func (l List) Outbox() *Collection { return l[len(l)-1] }

// OfApp returns the collections that the app has declared, and that of their temporary keys.
func (l List) OfApp() List { return l[:len(l)-1] }

// Named returns the collection of a name, or nil.
func (l List) Named(name string) *Collection {
	for _, c := range l {
		if c.Name() == name {
			return c
		}
	}
	return nil
}
