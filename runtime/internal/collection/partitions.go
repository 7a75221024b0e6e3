package collection

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A partition is a [Collection] too, with a source and a status of its own. It shares its parent's
// gate, and has no notices: its rows are its parent's.

// NewPartition returns one of the collection's partitions, of whose source nothing is known yet.
func (c *Collection) NewPartition(name string) *Collection {
	p := New(c.env, c.timeline, c.Declaration, c.Source)
	p.Gate, p.parent = c.Gate, c
	p.Target.Partition = name
	// Names are made of rows, by a tab or a store that has this declaration.
	p.Values, _ = c.Declaration.ParsePartition(name)
	return p
}

// Root returns a partition's parent, and any other collection itself.
func (c *Collection) Root() *Collection { return cmp.Or(c.parent, c) }

// Narrow returns the part of a query that is in the partition. For a whole collection that is all of it.
func (c *Collection) Narrow(q query.Query) query.Query {
	if c.parent != nil {
		q.Filter = q.Filter.Within(c.Declaration, c.Values)
	}
	return q
}

// UsedPartition returns the partition of a name, or nil unless this tab uses it.
func (c *Collection) UsedPartition(name string) *Collection { return c.used[name] }

// UsedPartitions names those that this tab uses, in the order that it began to.
func (c *Collection) UsedPartitions() []string { return c.usedNames }

// Sources are the collections and partitions whose sources bring the rows of a query.
type Sources struct {
	List
	// FixesNoPartition is true if the rows may be in any partition, so that no source is sure to bring them.
	FixesNoPartition bool
}

// Use returns the sources of a filter's rows. Those that are partitions are synced until [Sources.Release].
func (c *Collection) Use(filter query.Filter) (Sources, error) {
	if !c.Declaration.IsPartitioned() {
		return Sources{List: List{c}}, nil
	}
	names, areFixed, err := filter.Partitions(c.Declaration)
	sources := Sources{FixesNoPartition: !areFixed}
	for _, name := range names {
		sources.List = append(sources.List, c.UsePartition(name))
	}
	return sources, err
}

// UsePartition returns a partition, which is synced until it is released as one of some [Sources].
func (c *Collection) UsePartition(name string) *Collection {
	p := c.used[name]
	if p == nil {
		p = c.NewPartition(name)
		c.used[name] = p
		c.usedNames = append(slices.Clip(c.usedNames), name)
	}
	p.users++
	return p
}

// Release says that a query no longer needs its partitions.
func (s *Sources) Release() {
	for _, p := range s.List {
		p.users--
		if c, name := p.parent, p.Target.Partition; c != nil && p.users == 0 {
			delete(c.used, name)
			c.usedNames = slices.DeleteFunc(slices.Clone(c.usedNames), func(other string) bool { return other == name })
		}
	}
	s.List = nil
}

// StoppedError returns why any of the sources has stopped for good. Only a partition's refusal is told to a
// query that is complete, since nothing else in the app may be watching that partition.
func (s Sources) StoppedError(isComplete bool) (err fault.Error) {
	for _, c := range s.List {
		if !isComplete || c.parent != nil {
			err = cmp.Or(err, c.StoppedError())
		}
	}
	return err
}

// RetriedError returns why any of the sources is failing, if it will try again by itself.
func (s Sources) RetriedError() (err fault.Error) {
	for _, c := range s.List {
		err = cmp.Or(err, c.RetriedError())
	}
	return err
}

// NoPartitionError says why a query that fixes no partition of the collection is not complete.
func NoPartitionError(d *table.Declaration) fault.Error {
	const message = "%s is synced a partition at a time, so this query or look-up has only the rows that are stored; to be complete, its where needs a value or a list for %s, or the relation that includes it must pair that"
	return fault.From(fault.New(fault.Incomplete, message, d.Name, strings.Join(d.Spec.PartitionBy, " and ")))
}

// connectionsByConcern begins with the one that an app should hear of first.
var connectionsByConcern = []wire.Connection{wire.Offline, wire.Connecting, wire.Syncing, wire.Live, wire.Stopped}

// statusOfPartitions sums up those that this tab uses.
func (c *Collection) statusOfPartitions() wire.Status {
	sum := wire.Status{State: wire.Ready, Connection: wire.Stopped}
	for i, name := range c.usedNames {
		status := c.used[name].OwnerStatus.Status
		if status.State != wire.Ready && sum.State != wire.Loading {
			sum.State = status.State
		}
		if slices.Index(connectionsByConcern, status.Connection) < slices.Index(connectionsByConcern, sum.Connection) {
			sum.Connection = status.Connection
		}
		if i == 0 || status.LastSyncedAt < sum.LastSyncedAt {
			sum.LastSyncedAt = status.LastSyncedAt
		}
		sum.Error = cmp.Or(sum.Error, status.Error)
		sum.Received += status.Received
		sum.Replacing = sum.Replacing || status.Replacing
	}
	return sum
}
