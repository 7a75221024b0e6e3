package runtime

import (
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/owner"
)

// This file takes each message of a tab or of the store to the part that does its work.

func (db *database) onMessage(message wire.Message) {
	switch m := message.(type) {
	case *wire.AskStatus:
		for _, parts := range db.parts {
			parts.role.SendStatus(m.Tab)
		}
	case *wire.OwnerStatus:
		if parts := db.partsAbout(m.Target); parts != nil {
			parts.role.OnStatus(m)
		}
	case *wire.Uses:
		if parts := db.partsAbout(m.Target); parts != nil {
			parts.role.OnUses(m)
		}
	case *wire.SweepSoon:
		db.queries.OnSweepSoon(m)
	case *wire.Greeting:
		db.queries.RepeatUses()
	case *wire.Demand:
		if o := db.ownerOf(m.Target); o != nil {
			o.OnDemand(m)
		}
	case *wire.CancelDemand:
		if o := db.ownerOf(m.Target); o != nil {
			o.OnCancelDemand(m)
		}
	case *wire.DemandServed:
		if parts := db.partsAbout(m.Target); parts != nil {
			parts.windows.OnDemandServed(m)
		}
	case *wire.WhoWatches:
		db.polls.OnWhoWatches(m)
	case *wire.Watching:
		db.polls.Hurry(m.Collections)
	case *wire.Retry:
		db.retry()
	default:
		db.env.Link.Receive(message)
	}
}

// partsAbout returns nil unless this tab has declared the collection as the sender has.
func (db *database) partsAbout(target wire.Target) *collectionParts {
	parts := db.partsOf(target.Collection)
	if parts == nil || parts.collection.Target != target.Root() {
		return nil
	}
	return parts
}

// ownerOf returns the part that would run the source of a collection or a partition, or nil.
func (db *database) ownerOf(target wire.Target) *owner.Owner {
	if parts := db.partsAbout(target); parts != nil {
		return parts.role.OwnerOf(target)
	}
	return nil
}

// retry tries again whatever has failed, because an app in some tab has asked.
func (db *database) retry() {
	for _, parts := range db.parts {
		parts.role.Each((*owner.Owner).Retry)
		parts.windows.RetryReads()
		parts.windows.RetryDemands()
	}
	db.queries.RetryJoint()
	db.uploader.Retry()
	db.health.clearLoss()
}
