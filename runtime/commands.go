package runtime

import (
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/owner"
)

// This file takes each of the page's commands to the part that does its work.

// onCommand returns an error if the command is refused.
func (db *database) onCommand(command page.Command) error {
	switch c := command.(type) {
	case *page.SetVisible:
		db.setVisible(c.On)
	case *page.Online:
		db.onOnline()
	case *page.Retry:
		db.env.Send(wire.All, &wire.Retry{})
		db.env.Send(db.env.TabID, &wire.Retry{})
		db.health.acknowledgeLoss()
	case *page.Ping:
		db.env.Page.Emit(&page.Pong{})
	case *page.Answer:
		db.env.Page.OnAnswer(c)
	case *page.Cancel:
		db.env.Page.OnCancel(c)
	case *page.Seal:
		db.maker.Request(c.ID, &wire.SealForWipe{})

	case *page.SetOwnerRole:
		return db.withCollection(c.Collection, func(parts *collectionParts) error {
			parts.role.Set(c.On)
			return nil
		})
	case *page.Resync:
		return db.withCollection(c.Collection, func(parts *collectionParts) error {
			call := db.env.Page.Call(c.ID)
			db.env.CallWhenDeclared(&wire.Reset{Target: parts.collection.Target}, func(_ *wire.Reply, err error) { call.Settle(err) })
			return nil
		})

	case *page.Sync:
		return db.withCollection(c.Collection, func(parts *collectionParts) error { return db.queries.Sync(parts.collection, c) })
	case *page.Evict:
		return db.withCollection(c.Collection, func(parts *collectionParts) error { return db.queries.Evict(parts.collection, c) })

	case *page.Subscribe:
		return db.withCollection(c.Collection, func(parts *collectionParts) error { return db.queries.Subscribe(parts.collection, c) })
	case *page.Select:
		return db.withCollection(c.Collection, func(parts *collectionParts) error { return db.queries.Select(parts.collection, c) })
	case *page.SQL:
		db.queries.SQL(c)
	case *page.Nest:
		return db.queries.Nest(c)
	case *page.SetLimit:
		db.queries.SetLimit(c.ID, c.Query.Rows())
	case *page.Unsubscribe:
		db.queries.Unsubscribe(c.ID)
	case *page.AwaitTxid:
		return db.withCollection(c.Collection, func(parts *collectionParts) error {
			db.queries.AwaitTxid(parts.collection, c)
			return nil
		})

	case *page.Write:
		return db.maker.Write(c)
	case *page.Dismiss:
		db.maker.Request(c.ID, &wire.RecordOutcome{ID: c.Write, Outcome: wire.Dismissed})
	case *page.Discard:
		db.maker.Request(c.ID, &wire.RecordOutcome{ID: c.Write, Outcome: wire.Discarded})
	case *page.AwaitAccepted:
		db.outcomes.AwaitAccepted(c)
	case *page.AwaitConfirmed:
		db.outcomes.AwaitConfirmed(c)
	case *page.SetUploaderRole:
		db.uploader.SetRole(c)

	case *page.FollowTimeline:
		db.timeline.Follow(c.ID)
	case *page.Survey:
		db.queries.Survey(c)
	case *page.Explain:
		return db.withCollection(c.Collection, func(parts *collectionParts) error { return db.queries.Explain(parts.collection, c) })
	case *page.ExplainNested:
		return db.queries.ExplainNested(c)
	case *page.ListPartitions:
		return db.withCollection(c.Collection, func(parts *collectionParts) error {
			db.queries.ListPartitions(parts.collection, c, parts.role.PartitionsInUse())
			return nil
		})
	}
	return nil
}

// onSourceCommand reports whether the command may have changed anything outside its transaction.
func (db *database) onSourceCommand(command page.SourceCommand) (reachesTab bool) {
	name := command.AsRun().Collection
	parts := db.partsOf(name)
	if parts == nil || parts.collection.Declaration.IsPartitioned() {
		db.env.Page.Refuse(command, noSuchCollection(name))
		return false
	}
	return parts.role.OnlyOwner().OnSourceCommand(command)
}

func (db *database) withCollection(name string, do func(*collectionParts) error) error {
	parts := db.partsOf(name)
	if parts == nil {
		return noSuchCollection(name)
	}
	return do(parts)
}

func noSuchCollection(name string) error {
	return fault.New(fault.InvalidQuery, "there is no collection %q", name)
}

func (db *database) setVisible(visible bool) {
	db.env.Link.SetVisible(visible)
	db.need.setVisible(visible)
	if visible {
		db.env.Send(wire.All, &wire.Greeting{})
	}
}

func (db *database) onOnline() {
	for _, parts := range db.parts {
		parts.role.Each((*owner.Owner).Wake)
		parts.windows.RetryDemands()
	}
	db.uploader.Retry()
}
