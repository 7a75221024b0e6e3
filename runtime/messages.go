package runtime

import "github.com/tabstep/tabstep/internal/wire"

// This file takes each message of a tab or of the store to the part that does its work.

func (db *database) onMessage(message wire.Message) {
	switch m := message.(type) {
	case *wire.AskStatus:
		for _, parts := range db.parts {
			parts.owner.SendStatus(m.Tab)
		}
	case *wire.OwnerStatus:
		if parts := db.partsAbout(m.Target); parts != nil {
			parts.owner.OnStatus(m)
		}
	case *wire.Demand:
		if parts := db.partsAbout(m.Target); parts != nil {
			parts.owner.OnDemand(m)
		}
	case *wire.CancelDemand:
		if parts := db.partsAbout(m.Target); parts != nil {
			parts.owner.OnCancelDemand(m)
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
	if parts == nil || parts.collection.Target != target {
		return nil
	}
	return parts
}

// retry tries again whatever has failed, because an app in some tab has asked.
func (db *database) retry() {
	for _, parts := range db.parts {
		parts.owner.Retry()
		parts.windows.RetryReads()
		parts.windows.RetryDemands()
	}
	db.queries.RetryJoint()
	db.uploader.Retry()
	db.health.clearLoss()
}
