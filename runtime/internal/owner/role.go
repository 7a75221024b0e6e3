package owner

import (
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// A Role is one tab's part in running a collection's sources. It has one [Owner], or one for each
// partition that is being synced, and it evicts the collection's rows as they grow old.
type Role struct {
	env        *env.Env
	collection *collection.Collection
	isHeld     bool
	owners     []*Owner
	// uses is kept in every tab, so that a new owner knows at once what to sync.
	uses tabUses
	// partitions is nil unless the collection has any, and sweeper unless it has or its rows age.
	partitions *partitionKeeper
	sweeper    *sweeper
	// evictions counts those that the owners' runs have been checked against.
	evictions uint64
}

// NewRole returns one that is not held.
func NewRole(config Config) *Role {
	r := &Role{env: config.Env, collection: config.Collection, uses: tabUses{clock: config.Env.Clock}}
	d := config.Collection.Declaration
	if d.IsPartitioned() {
		r.partitions = &partitionKeeper{role: r, config: config}
	} else {
		r.owners = []*Owner{New(config)}
	}
	if _, ages := d.KeepFor(); ages || d.IsPartitioned() {
		r.sweeper = &sweeper{role: r}
	}
	return r
}

// OnlyOwner returns that of a collection which has no partitions.
func (r *Role) OnlyOwner() *Owner { return r.owners[0] }

// OwnerOf returns the one for a target, or nil if this tab has none.
func (r *Role) OwnerOf(target wire.Target) *Owner {
	if i := slices.IndexFunc(r.owners, func(o *Owner) bool { return o.collection.Target == target }); i >= 0 {
		return r.owners[i]
	}
	return nil
}

// Each visits the owners.
func (r *Role) Each(visit func(*Owner)) {
	for _, o := range r.owners {
		visit(o)
	}
}

func (r *Role) pollers() (all []source.Poller) {
	for _, o := range r.owners {
		if poller := o.poller(); poller != nil {
			all = append(all, poller)
		}
	}
	return all
}

// Set takes or gives up the role.
func (r *Role) Set(isHeld bool) {
	r.isHeld = isHeld
	if r.partitions == nil {
		r.OnlyOwner().SetRole(isHeld)
	}
}

// Resign gives up the role for good.
func (r *Role) Resign(reason error) {
	r.isHeld = false
	r.Each(func(o *Owner) { o.Resign(reason) })
}

// LoseStore ends the runs, and forgets the numbers of a store that is gone.
func (r *Role) LoseStore(reason error) {
	r.Each(func(o *Owner) { o.LoseStore(reason) })
	if r.partitions != nil {
		r.partitions.loseStore()
	}
}

// Update lets each part look again at what it needs.
func (r *Role) Update() {
	if r.partitions != nil {
		r.partitions.update()
	}
	if r.sweeper != nil {
		r.sweeper.update()
	}
	if evictions := r.collection.Evictions.All; evictions != r.evictions {
		r.evictions = evictions
		if r.partitions != nil {
			r.partitions.stopLingering()
		}
		r.Each((*Owner).checkNotEvicted)
	}
	r.Each((*Owner).Update)
}

// BroadcastStatus tells all tabs of any change in the sources' statuses, and reports whether there was one.
func (r *Role) BroadcastStatus() (hasTold bool) {
	for _, o := range r.owners {
		hasTold = o.BroadcastStatus() || hasTold
	}
	return hasTold
}

// SendStatus repeats the collection's status. That of a partition is repeated in answer to a [wire.Uses].
func (r *Role) SendStatus(to string) {
	if r.partitions == nil {
		r.OnlyOwner().SendStatus(to)
	}
}

// OnStatus takes an owner's status.
func (r *Role) OnStatus(status *wire.OwnerStatus) {
	if r.partitions == nil {
		r.OnlyOwner().OnStatus(status)
	} else if partition := r.collection.UsedPartition(status.Partition); partition != nil {
		takeStatus(partition, status)
	}
}

// OnUses takes what a tab needs, which may be this one.
func (r *Role) OnUses(m *wire.Uses) {
	unanswered := r.uses.take(m)
	if r.partitions != nil && r.isHeld {
		r.partitions.answer(m.Tab, unanswered)
	}
}

// PartitionsInUse names those that any tab needs. A name may repeat.
func (r *Role) PartitionsInUse() []string { return r.uses.partitions() }

func notOwnerAnyMore(c *collection.Collection) error {
	return fault.New(fault.Aborted, "this tab no longer runs the source of %s", c.Name())
}
