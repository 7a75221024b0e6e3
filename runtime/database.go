package runtime

import (
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
	"github.com/tabstep/tabstep/runtime/internal/live"
	"github.com/tabstep/tabstep/runtime/internal/owner"
	"github.com/tabstep/tabstep/runtime/internal/writes"
)

// A database holds the parts of a tab that has been opened. It tells them of what concerns them all.
type database struct {
	env *env.Env
	// fail closes the tab.
	fail        func(error)
	collections collection.List
	// parts is in the order of collections.
	parts []*collectionParts

	queries  *live.Queries
	timeline *collection.Timeline
	polls    *owner.PollPacer

	maker    *writes.Maker
	uploader *writes.Uploader
	outcomes *writes.Outcomes
	counts   *writes.Counts

	declarer *declarer
	health   *storeHealth
	need     *storeNeed
}

// collectionParts are those that work on one collection.
type collectionParts struct {
	collection *collection.Collection
	windows    *live.Windows
	role       *owner.Role
	// generation is the newest that any message has shown.
	generation uint64
}

// partsOf returns nil if the tab has no collection of that name.
func (db *database) partsOf(name string) *collectionParts {
	for _, parts := range db.parts {
		if parts.collection.Name() == name {
			return parts
		}
	}
	return nil
}

// update lets each part look again at what it needs.
func (db *database) update() {
	db.uploader.Update()
	db.outcomes.Update()
	for _, parts := range db.parts {
		parts.windows.Update()
		parts.role.Update()
	}
	db.queries.UpdateJoint()
}

// advance tells the other tabs of new statuses and needs, and lets each gate start its hydrations. It
// reports whether there was any of those.
func (db *database) advance() (didWork bool) {
	didWork = db.queries.ReportUses()
	for _, parts := range db.parts {
		toldStatus := parts.role.BroadcastStatus()
		startedHydration := parts.collection.Gate.Advance()
		didWork = didWork || toldStatus || startedHydration
	}
	return didWork
}

// publish tells the page what has changed.
func (db *database) publish() {
	db.queries.Publish()
	db.counts.Publish()
}

// endStep comes after all else that a step tells the page.
func (db *database) endStep() {
	db.need.update(db.env.Link.HasUnanswered())
	db.health.publishLastCommit()
}

// join begins work on the collections, which the store now has.
func (db *database) join(reply *wire.Reply) {
	for _, state := range reply.States {
		db.onGeneration(state.Target, state.Generation)
		if parts := db.partsOf(state.Collection); parts != nil && !db.env.IsClosed() {
			parts.collection.Join(state)
		}
	}
	// Notices that overtook the reply are newer than its states, so they are applied after those.
	db.env.Link.FollowNotices(reply.Seq)
	db.env.AskOwners()
}

// onGeneration acts on a newer generation at once, wherever its notice may be (T8).
func (db *database) onGeneration(target wire.Target, generation uint64) {
	parts := db.partsOf(target.Collection)
	switch {
	case parts == nil || !db.env.Declared || db.env.IsClosed() || generation <= parts.generation:
	case target.Root() != parts.collection.Target:
		db.fail(target.Outdated())
	default:
		parts.generation = generation
		reason := fault.New(fault.Aborted, "%s was reset after this transaction began; its source starts again", target.Collection)
		parts.role.Each(func(o *owner.Owner) { o.Restart(reason) })
	}
}

func (db *database) onStoreInfo(storeName string, info wire.StoreInfo) {
	if err := db.health.onStoreInfo(storeName, info); err != nil {
		db.fail(err)
	}
}

// onStoreLost forgets all that came from a store that is gone. Readers keep their rows.
func (db *database) onStoreLost(err error) {
	db.env.Declared = false
	db.env.Queue.Drop()
	db.outcomes.LoseStore()
	db.uploader.Reset()
	db.queries.UnloadJoint()
	for _, parts := range db.parts {
		parts.collection.Gate.SetHasStore(false)
		parts.generation = 0
		parts.role.LoseStore(err)
		parts.windows.LoseStore()
	}
	counts := &db.collections.Outbox().Counts
	if db.declarer.hasDeclared() {
		db.health.noteLoss(counts.Pending)
	}
	*counts = wire.OutboxCounts{}
	db.declarer.start()
}

func (db *database) close(reason error) {
	for _, c := range db.collections {
		c.Gate.SetHasStore(false)
	}
	db.env.Waits.Close(reason)
	for _, parts := range db.parts {
		parts.role.Resign(reason)
		parts.windows.Close()
	}
	db.queries.CloseJoint()
	db.uploader.Reset()
}
