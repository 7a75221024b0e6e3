package owner

import (
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wire"
)

// JoinInGroup makes the owners of an atomic group's collections commit together (M3). Each still
// starts and restarts its own source.
func JoinInGroup(owners []*Owner) {
	e := owners[0].env
	group := source.NewGroup(len(owners), func(request *wire.CommitGroup, done func(*wire.Reply, error)) { e.Link.Call(request, done) })
	for _, o := range owners {
		o.host.Group = group
		o.groupOwners = owners
	}
}

// reportedStatus returns the source's status, with the failure of any other that its group waits for.
func (o *Owner) reportedStatus() wire.Status {
	status := o.status
	for _, other := range o.groupOwners {
		if status.Error.Code != "" || other.status.Error.Code == "" {
			continue
		}
		status.Connection = other.status.Connection
		status.Error = other.status.Error
		status.Error.Message = o.collection.Name() + " waits for " + other.collection.Name() + ", which is in its atomic group: " + status.Error.Message
		if status.Connection == wire.Stopped && status.State != wire.Ready {
			status.State = wire.Failed
		}
	}
	return status
}
