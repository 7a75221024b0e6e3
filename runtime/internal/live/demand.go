package live

import (
	"time"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// resendInterval is how often a demand is sent again, in case it or its answer was lost.
const resendInterval = 2 * time.Second

// A demand asks the owner to have a query covered.
// It holds neither the queue nor the turn. Its rows and coverage reach the window
// as any commit's do; the owner's answer only says when to look again.
type demand struct {
	env        *env.Env
	collection *collection.Collection
	query      func() query.Query
	// onArrived is called once the rows that the owner has answered with are visible in this tab.
	onArrived func()

	// id has no number unless an answer is awaited. It is awaited from owner, whose run was servingRun.
	id                wire.DemandID
	owner, servingRun string
	// timer is for the resending while an answer is awaited, and otherwise the pause after a failure.
	timer *wait.Timer
	// arriving waits, after the answer, until the owner's rows are visible here (T10).
	arriving *wait.Waiter
	// servedAt is the seq of the last answer, or 0 if the query may want more than that brought.
	servedAt uint64

	err      fault.Error
	failures int
	// givenUp is true after a failure that the same demand would only meet again.
	givenUp bool
}

func (d *demand) awaitsAnswer() bool { return d.id.ID != 0 }

// isBeingServed reports whether a source is working on the demand, or its rows are on their way.
func (d *demand) isBeingServed() bool {
	return d.awaitsAnswer() && d.servingRun == d.collection.OwnerStatus.ServingRun || d.arriving.Waiting()
}

// retry lets a demand that failed be made again at once.
func (d *demand) retry() {
	d.givenUp = false
	d.servedAt = 0
	if !d.awaitsAnswer() {
		d.timer.Stop()
	}
}

// followOwner gives up waiting for a run that has ended.
func (d *demand) followOwner() {
	if d.servingRun != d.collection.OwnerStatus.ServingRun {
		d.givenUp = false
		if d.awaitsAnswer() {
			d.cancel()
		}
	}
}

// sendIfDue makes the demand, unless it is under way or no source takes it.
func (d *demand) sendIfDue() {
	status := &d.collection.OwnerStatus
	isUnderWay := d.timer.Pending() || d.arriving.Waiting()
	if status.ServingRun != "" && !d.givenUp && !isUnderWay {
		d.id = wire.DemandID{Target: d.collection.Target, Tab: d.env.TabID, ID: d.env.NextID()}
		d.owner, d.servingRun = status.Tab, status.ServingRun
		d.send()
	}
}

func (d *demand) forgetFailures() {
	d.err = fault.Error{}
	d.failures = 0
}

func (d *demand) send() {
	d.env.Send(d.owner, &wire.Demand{DemandID: d.id, Query: d.query().Encode(d.collection.Declaration)})
	d.timer = d.env.Clock.After(resendInterval, func() {
		d.send()
		d.env.AskOwners()
	})
}

func (d *demand) cancel() {
	if d.awaitsAnswer() {
		d.env.Send(d.owner, &wire.CancelDemand{DemandID: d.id})
	}
	d.id.ID = 0
	d.servedAt = 0
	d.timer.Stop()
	d.arriving.Cancel()
}

func (d *demand) onServed(m *wire.DemandServed) {
	if m.DemandID != d.id {
		return
	}
	d.id.ID = 0
	d.timer.Stop()
	if m.Error.Code != "" || m.Store != coordinator.StoreID(d.env.Link.StoreName()) {
		d.onFailure(m.Error)
		return
	}
	d.forgetFailures()
	d.servedAt = m.Seq
	d.env.Link.Expect(m.Seq)
	d.arriving = d.env.Waits.Until(func() bool { return d.collection.HasReached(m.Seq) }, func(error) { d.onArrived() })
}

func (d *demand) onFailure(err fault.Error) {
	// Coverage that was invalidated on its way is no failure of the app's.
	if err.Code != fault.Aborted {
		d.err = err
	}
	d.failures++
	d.givenUp = err.Code.IsLasting()
	d.timer = d.env.Clock.Pause(d.env.Clock.Backoff(d.failures, 200*time.Millisecond, 30*time.Second))
}
