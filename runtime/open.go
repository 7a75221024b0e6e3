package runtime

import (
	"slices"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
	"github.com/tabstep/tabstep/runtime/internal/live"
	"github.com/tabstep/tabstep/runtime/internal/owner"
	"github.com/tabstep/tabstep/runtime/internal/writes"
)

// This file builds the parts of a database, and connects them.

// openDatabase begins to look for the store, and to declare the page's collections to it.
func openDatabase(config Config, e *env.Env, net *network, opening *page.Open, fail func(error)) (*database, error) {
	timeline := collection.NewTimeline(e)
	collections, err := parseCollections(e, timeline, config.Sources, opening.Collections)
	if err != nil {
		return nil, err
	}
	queries := live.NewQueries(e, collections)
	outboxWindows := queries.WindowsOf(collections.Outbox())
	db := &database{
		env:         e,
		fail:        fail,
		collections: collections,
		timeline:    timeline,
		queries:     queries,
		polls:       owner.NewPollPacer(e, queries.Watched),
		maker:       writes.NewMaker(e, collections, queries),
		uploader:    writes.NewUploader(e, collections.Outbox(), outboxWindows),
		outcomes:    writes.NewOutcomes(e, collections.Outbox(), outboxWindows),
		counts:      writes.NewCounts(e, collections.Outbox(), opening.Unsent),
		need:        &storeNeed{clock: e.Clock, emit: e.Page.Emit},
	}
	db.health = newStoreHealth(e, collections, opening, db.counts.ForgetShown)
	db.declarer = newDeclarer(e, collections, opening, declarerHooks{onDeclared: db.join, onTrouble: db.health.report, fail: fail})

	fetch := func(request source.Request, onResponse func(source.Response)) func() {
		return net.fetch(e.NextID(), request, onResponse)
	}
	for _, c := range collections {
		role := owner.NewRole(owner.Config{Env: e, Collection: c, Outbox: collections.Outbox(), Limits: config.Limits, Fetch: fetch, OnPollPause: db.polls.OnPause})
		db.polls.Add(role)
		db.parts = append(db.parts, &collectionParts{collection: c, windows: queries.WindowsOf(c), role: role})
	}

	db.joinGroups()

	e.Link = coordinator.NewLink(e.TabID, e.Clock, e.Waits, e.Queue, coordinator.Hooks{
		Send:         net.post,
		OnGeneration: db.onGeneration,
		OnStoreLost:  db.onStoreLost,
		OnStoreInfo:  db.onStoreInfo,
		OnWiped:      fail,
		OnStall:      db.health.report,
		OnHeartbeat:  e.AskOwners,
	})
	e.Link.Remember(opening.Store, opening.LastCommit)
	e.Send(wire.All, &wire.Greeting{})
	db.declarer.start()
	return db, nil
}

// joinGroups connects the owners of each atomic group.
func (db *database) joinGroups() {
	for _, parts := range db.parts {
		group := parts.collection.Declaration.Spec.Group
		if len(group) == 0 || group[0] != parts.collection.Name() {
			continue
		}
		var owners []*owner.Owner
		for _, name := range group {
			owners = append(owners, db.partsOf(name).role.OnlyOwner())
		}
		owner.JoinInGroup(owners)
	}
}

// checkGroup returns an error unless the collections of c's atomic group agree on it, and can be in one.
func checkGroup(all collection.List, c *collection.Collection) error {
	group := c.Declaration.Spec.Group
	for _, name := range group {
		member := all.Named(name)
		agrees := member != nil && slices.Equal(member.Declaration.Spec.Group, group) && slices.Contains(group, c.Name())
		if !agrees || member.Source == nil || !member.Source.CanJoinGroup {
			return fault.New(fault.InvalidDeclaration, "%s cannot be in the atomic group of %s, whose collections must all be eager shapes of Electric", name, c.Name())
		}
	}
	return nil
}

// checkEviction returns an error if a collection would have partitions or lose rows, and its source could not bring them again.
func checkEviction(d *table.Declaration, definition *source.Definition) error {
	given := source.Definition{}
	if definition != nil {
		given = *definition
	}
	_, ages := d.KeepFor()
	if d.IsPartitioned() && !given.CanPartition || !d.IsPartitioned() && !given.OnDemand && (ages || given.EvictsIfForbidden) {
		return fault.New(fault.InvalidDeclaration, "%s can have partitions only from Electric, and its rows can be evicted only if it has those or is on demand", d.Name)
	}
	return nil
}

// parseCollections checks the page's declarations, and adds the outbox to them. If any can hold a temporary key, it
// puts the collection of those first, so that the page hears of a real key before it is shown a row with that.
func parseCollections(e *env.Env, timeline *collection.Timeline, kinds source.Kinds, declared []page.Collection) (collection.List, error) {
	var all collection.List
	if slices.ContainsFunc(declared, func(one page.Collection) bool { return len(one.KeyRefs) > 0 }) {
		all = append(all, collection.New(e, timeline, outbox.KeysDeclaration, nil))
	}
	for _, one := range declared {
		d, err := table.Declare(one.Spec)
		if err != nil {
			return nil, err
		}
		definition, err := defineSource(kinds, one)
		if err != nil {
			return nil, err
		}
		if err := checkEviction(d, definition); err != nil {
			return nil, err
		}
		all = append(all, collection.New(e, timeline, d, definition))
	}
	for _, c := range all {
		if err := checkGroup(all, c); err != nil {
			return nil, err
		}
	}
	return append(all, collection.New(e, timeline, outbox.Declaration, nil)), nil
}

// defineSource returns nil for a collection that names no source in Go.
func defineSource(kinds source.Kinds, declared page.Collection) (*source.Definition, error) {
	if declared.Source == nil {
		return nil, nil
	}
	define := kinds[declared.Source.Kind]
	if define == nil {
		return nil, fault.New(fault.InvalidDeclaration, "%s has a source of the kind %q, which this runtime.wasm lacks; serve it and the page's code from one build", declared.Name, declared.Source.Kind)
	}
	definition, err := define(declared.Source.Settings)
	return &definition, err
}
