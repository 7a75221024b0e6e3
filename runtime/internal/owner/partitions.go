package owner

import (
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

const (
	// linger is how long a partition is synced after its last use, so that one query can follow another. It is short
	// because a long poll takes one of the few connections that HTTP/1.1 has.
	linger = 2 * time.Second
	// maxLingering is how many partitions do that at once.
	maxLingering = 2
)

// A partitionKeeper gives a [Role] an owner for each partition that a tab uses, or that must confirm a write.
type partitionKeeper struct {
	role   *Role
	config Config
	awaits awaitedPartitions

	// lingering has the owners that nothing needs, the oldest first.
	lingering []lingerer
	// crowdedOut names the partitions that tabs need, and for which there is no room.
	crowdedOut []string
	// arranged is what the owners were last arranged for.
	arranged arrangement
}

type lingerer struct {
	owner *Owner
	timer *wait.Timer
}

// An arrangement changes whenever other partitions may be needed.
type arrangement struct {
	isHeld             bool
	useChanges, awaits int
}

func (k *partitionKeeper) loseStore() { k.awaits.forget() }

func (k *partitionKeeper) update() {
	k.awaits.update(k.role, k.config.Outbox)
	if next := (arrangement{k.role.isHeld, k.role.uses.changes, k.awaits.changes}); next != k.arranged {
		k.arranged = next
		k.arrange()
	}
	k.awaits.passRefused(k.role)
}

// arrange starts and stops owners. Those that run keep their places, so a partition that is over the limit stops no other.
func (k *partitionKeeper) arrange() {
	r := k.role
	if !r.isHeld {
		for len(r.owners) > 0 {
			k.stop(r.owners[0])
		}
		k.crowdedOut = nil
		return
	}
	used, awaited := r.uses.partitions(), k.awaits.toSync(r)
	isNeeded := map[string]bool{}
	for _, name := range slices.Concat(used, awaited) {
		isNeeded[name] = true
	}
	isRunning := map[string]bool{}
	for _, o := range slices.Clone(r.owners) {
		name := o.collection.Target.Partition
		isRunning[name] = true
		k.setLingering(o, !isNeeded[name])
	}
	for len(k.lingering) > maxLingering {
		k.stop(k.lingering[0].owner)
	}

	wereCrowdedOut := k.crowdedOut
	k.crowdedOut = nil
	for _, name := range slices.Concat(awaited, used) {
		switch {
		case isRunning[name]:
		case slices.Contains(awaited, name) || len(r.owners)-len(k.lingering) < query.MaxPartitions:
			k.start(name)
		default:
			k.crowdedOut = append(k.crowdedOut, name)
			if !slices.Contains(wereCrowdedOut, name) {
				k.refuse(wire.All, name)
				k.refuse(r.env.TabID, name)
			}
		}
		isRunning[name] = true
	}
}

func (k *partitionKeeper) setLingering(o *Owner, lingers bool) {
	i := slices.IndexFunc(k.lingering, func(l lingerer) bool { return l.owner == o })
	if lingers && i < 0 {
		k.lingering = append(k.lingering, lingerer{owner: o, timer: k.role.env.Clock.After(linger, func() { k.stop(o) })})
	}
	if !lingers && i >= 0 {
		k.lingering[i].timer.Stop()
		k.lingering = slices.Delete(k.lingering, i, i+1)
	}
}

// stopLingering follows an eviction. A partition that nothing needs would otherwise load its evicted rows again.
func (k *partitionKeeper) stopLingering() {
	for len(k.lingering) > 0 {
		k.stop(k.lingering[0].owner)
	}
}

func (k *partitionKeeper) start(name string) {
	config := k.config
	config.Collection = config.Collection.NewPartition(name)
	o := New(config)
	o.confirmer.hasAccepted = func() bool { return k.awaits.last(name) != 0 }
	k.role.owners = append(k.role.owners, o)
	o.SetRole(true)
}

func (k *partitionKeeper) stop(o *Owner) {
	r := k.role
	k.setLingering(o, false)
	o.Resign(notOwnerAnyMore(r.collection))
	r.owners = slices.DeleteFunc(slices.Clone(r.owners), func(other *Owner) bool { return other == o })
	r.sweeper.noteSynced(o.collection.Target.Partition)
}

// answer tells a tab the statuses of some partitions. One that has yet to be started will tell all tabs by itself.
func (k *partitionKeeper) answer(tab string, names []string) {
	for _, name := range names {
		if o := k.role.ownerOfPartition(name); o != nil {
			o.SendStatus(tab)
		} else if slices.Contains(k.crowdedOut, name) {
			k.refuse(tab, name)
		}
	}
}

func (k *partitionKeeper) refuse(to, name string) {
	e, target := k.role.env, k.role.collection.Target
	target.Partition = name
	const message = "the partition %s of %s is not synced, because the tabs are using %d others, which is the limit; close some queries, or stop some pins"
	err := fault.From(fault.New(fault.TooLarge, message, fault.Excerpt(name), target.Collection, query.MaxPartitions))
	e.Send(to, &wire.OwnerStatus{Target: target, Tab: e.TabID, Count: e.NextID(), Status: wire.Status{State: wire.Failed, Connection: wire.Stopped, Error: err}})
}

func (r *Role) ownerOfPartition(name string) *Owner {
	target := r.collection.Target
	target.Partition = name
	return r.OwnerOf(target)
}
