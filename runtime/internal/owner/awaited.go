package owner

import (
	"slices"
	"time"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
)

const (
	// maxForWrites is how many partitions are synced at once only to confirm writes.
	maxForWrites = 8
	// askAgainAfter is how soon the store is asked again if no notice comes. A partition can confirm a write without one.
	askAgainAfter = time.Second
)

// awaitedPartitions follows which partitions have yet to confirm accepted writes.
type awaitedPartitions struct {
	list []wire.AwaitedPartition
	// changes counts the times that other partitions may have had to be synced.
	changes int

	// askedAt is the outbox's count of notices when the store was last asked.
	askedAt uint64
	asking  *coordinator.Call
	pause   *wait.Timer
	// passing is the request that confirms writes without their partition.
	passing *coordinator.Call
}

func (a *awaitedPartitions) forget() {
	a.asking.Cancel()
	a.pause.Stop()
	if len(a.list) > 0 {
		a.list = nil
		a.changes++
	}
}

// last returns the number of the last write that a partition has yet to confirm, or 0.
func (a *awaitedPartitions) last(name string) uint64 {
	if i := slices.IndexFunc(a.list, func(one wire.AwaitedPartition) bool { return one.Partition == name }); i >= 0 {
		return a.list[i].Last
	}
	return 0
}

func (a *awaitedPartitions) update(r *Role, outbox *collection.Collection) {
	if !r.isHeld || !r.env.Declared || outbox.Counts.Accepted == 0 {
		a.forget()
		return
	}
	// The store goes through all accepted writes, so it is not asked after each one of a long run.
	hasNews := a.askedAt != outbox.NoticeCount && len(a.list) == 0
	if a.asking.Waiting() || a.pause.Pending() && !hasNews {
		return
	}
	a.askedAt = outbox.NoticeCount
	a.pause.Stop()
	a.asking = r.env.Link.Call(&wire.FindAwaited{Target: r.collection.Target}, func(reply *wire.Reply, err error) {
		a.pause = r.env.Clock.Pause(askAgainAfter)
		if err == nil {
			a.list = reply.Awaited
			a.changes++
		}
	})
}

// toSync names the first of them. Those whose sources have stopped hold up no others.
func (a *awaitedPartitions) toSync(r *Role) (names []string) {
	working := 0
	for _, one := range a.list {
		if working == maxForWrites {
			break
		}
		names = append(names, one.Partition)
		if o := r.ownerOfPartition(one.Partition); o == nil || !o.status.IsRefusal() {
			working++
		}
	}
	return names
}

// passRefused confirms the writes to a partition that the server refuses, since no echo of theirs can come. The partition
// is tried once more first, because a write may have been what gives the user access.
func (a *awaitedPartitions) passRefused(r *Role) {
	for i, one := range a.list {
		o := r.ownerOfPartition(one.Partition)
		switch {
		case o == nil || !o.isRefused() || a.passing.Waiting():
		case o.triedForWrite < one.Last:
			o.triedForWrite = one.Last
			o.Restart(fault.New(fault.Aborted, "the source of %s starts again, to confirm a write", r.collection.Name()))
		default:
			a.passing = r.env.Link.Call(&wire.ConfirmUnseen{Target: o.collection.Target, Through: one.Last}, func(*wire.Reply, error) {})
			// If that fails, the store names the partition again.
			a.list = slices.Delete(slices.Clone(a.list), i, i+1)
			a.changes++
			return
		}
	}
}
