package owner

import (
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
)

// A collection's status is what its owner says, and nothing else (Q5). This file tells it and takes it.

// BroadcastStatus tells all tabs of any change in how this tab's source is doing, and reports
// whether there was one. It is called as a step ends, so a thousand rows make one message.
func (o *Owner) BroadcastStatus() bool {
	if o.run != nil {
		o.status.Replacing = o.run.Replacing()
	} else if o.status.Error.Code == "" {
		// Before the first run, only a failure is news.
		return false
	}
	status := o.reportedStatus()
	known := &o.collection.OwnerStatus
	isKnown := known.Tab == o.env.TabID && known.Status == status && known.ServingRun == o.servingRun()
	if !o.hasRole || isKnown {
		return false
	}
	*known = wire.OwnerStatus{
		Target:     o.collection.Target,
		Tab:        o.env.TabID,
		Count:      o.env.NextID(),
		ServingRun: o.servingRun(),
		Status:     status,
	}
	o.SendStatus(wire.All)
	if o.collection.Values != nil {
		// The tab's queries have a partition of their own, which outlives its owners.
		o.SendStatus(o.env.TabID)
	}
	return true
}

// SendStatus repeats this tab's status, if it is the owner.
func (o *Owner) SendStatus(to string) {
	if known := o.collection.OwnerStatus; o.hasRole && known.Tab == o.env.TabID {
		o.env.Send(to, &known)
	}
}

// OnStatus takes another tab's status. A former owner's may come late, and is put right
// when this tab next asks.
func (o *Owner) OnStatus(status *wire.OwnerStatus) {
	if !o.hasRole {
		takeStatus(o.collection, status)
	}
}

func takeStatus(c *collection.Collection, status *wire.OwnerStatus) {
	if known := &c.OwnerStatus; status.Tab != known.Tab || status.Count > known.Count {
		*known = *status
	}
}
