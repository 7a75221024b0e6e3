// Package owner owns a collection's source while this tab has that role: it starts and restarts its
// runs, serves the demands of all tabs, confirms the writes whose echo does not come, and tells the
// other tabs its status. A collection that has partitions has a source for each that is in use.
//
// The role only saves work: were every tab an owner, the store would keep them from doing harm.
package owner

import (
	"strconv"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// Config is what an owner is given.
type Config struct {
	Env        *env.Env
	Collection *collection.Collection
	// Outbox says whether any write waits to be confirmed.
	Outbox *collection.Collection
	Limits source.Limits
	// Fetch and OnPollPause are for the source's [source.Host].
	Fetch       func(source.Request, func(source.Response)) (cancel func())
	OnPollPause func() int
}

// A phase is what an owner is waiting for. Only [Owner.enter] changes it.
type phase int

const (
	stopped    phase = iota // The tab lacks the role, or a store.
	backingOff              // The last run was interrupted, and a timer is running.
	draining                // The last run's commits have yet to be answered.
	askingApp               // The app has been asked for the partition's parameters.
	starting                // The store has been asked where the next run starts.
	started                 // That run has begun. It may since have failed, or returned.
)

// An Owner runs the source of one collection, or of one partition.
type Owner struct {
	env        *env.Env
	collection *collection.Collection
	limits     source.Limits
	host       source.Host

	hasRole bool
	phase   phase
	// cancelWait ends what the phase waits for.
	cancelWait func()
	// failures counts the runs in a row that were interrupted before any transaction landed whole.
	failures int
	status   wire.Status

	// run and source are the latest, which may have ended. app is the source if the app wrote it.
	run    *source.Run
	source source.Source
	app    *appSource

	demands   *demandServer
	confirmer *confirmer
	// groupOwners has those of the collection's atomic group, this one among them.
	groupOwners []*Owner

	// partitionParams is nil until the app has given them.
	partitionParams map[string]string
	// evictedRun is the last whose refusal has had the rows evicted, and triedForWrite the last write that a refused source was started again for.
	evictedRun    *source.Run
	triedForWrite uint64
}

// New returns an owner that lacks the role.
func New(config Config) *Owner {
	o := &Owner{env: config.Env, collection: config.Collection, limits: config.Limits}
	o.host = source.Host{Fetch: config.Fetch, OnPollPause: config.OnPollPause, Headers: o.askHeaders}
	o.demands = &demandServer{env: config.Env, collection: config.Collection}
	o.confirmer = &confirmer{env: config.Env, collection: config.Collection, owner: o}
	o.confirmer.hasAccepted = func() bool { return config.Outbox.Counts.Accepted > 0 }
	return o
}

func (o *Owner) enter(next phase) {
	if o.cancelWait != nil {
		o.cancelWait()
		o.cancelWait = nil
	}
	o.phase = next
}

// isRestarting reports whether a new run is on its way.
func (o *Owner) isRestarting() bool {
	return o.phase == backingOff || o.phase == draining || o.phase == askingApp || o.phase == starting
}

// isRunning reports whether a run has begun, and has not ended.
func (o *Owner) isRunning() bool { return o.run != nil && o.run.EndReason() == nil }

// hasReturned reports whether the source has ended by itself, having nothing more to bring.
func (o *Owner) hasReturned() bool {
	return !o.isRunning() && o.status.Connection == wire.Stopped && o.status.Error.Code == ""
}

// SetRole takes or gives up the role.
func (o *Owner) SetRole(hasRole bool) {
	reason := notOwnerAnyMore(o.collection)
	switch {
	case hasRole && !o.hasRole:
		o.hasRole = true
		o.status = o.collection.OwnerStatus.Status
		o.reportConnecting(nil)
		o.Restart(reason)
	case !hasRole && o.hasRole:
		o.Resign(reason)
		o.collection.OwnerStatus.ServingRun = ""
		o.env.AskOwners()
	}
}

// Resign gives up the role.
func (o *Owner) Resign(reason error) {
	o.hasRole = false
	o.stop(reason)
}

// LoseStore ends the run, and forgets the numbers of a store that is gone.
func (o *Owner) LoseStore(reason error) {
	o.stop(reason)
	o.confirmer.reset()
}

func (o *Owner) stop(reason error) {
	o.enter(stopped)
	o.confirmer.stop()
	if o.run != nil {
		o.run.End(reason)
	}
}

// Restart ends the present run, and begins another from what is stored (D4).
func (o *Owner) Restart(reason error) { o.restartAfter(0, reason) }

func (o *Owner) restartAfter(delay time.Duration, reason error) {
	o.stop(reason)
	if !o.hasRole || !o.env.Declared {
		return
	}
	if delay > 0 {
		o.enter(backingOff)
		o.cancelWait = o.env.Clock.After(delay, func() { o.Restart(reason) }).Stop
		return
	}
	if o.status.Connection == wire.Stopped {
		o.reportConnecting(nil)
	}
	if o.status.State == wire.Failed {
		o.status.State = wire.Loading
	}
	o.drain()
}

func (o *Owner) reportConnecting(err error) {
	o.status.Connection = wire.Connecting
	o.status.Error = fault.From(err)
}

// drain lets the last run's commits land, so that the next starts from all of them.
func (o *Owner) drain() {
	o.enter(draining)
	isDrained := func() bool { return o.run == nil || o.run.Drained() }
	waiter := o.env.Waits.Until(isDrained, func(err error) {
		if err == nil {
			o.askPartitionParams()
		}
	})
	if waiter.Waiting() {
		o.cancelWait = waiter.Cancel
	}
}

// askPartitionParams asks the app, if it has any and has yet to give them, and then goes on.
func (o *Owner) askPartitionParams() {
	c := o.collection
	if c.Values == nil || !c.Source.AsksPartitionParams || o.partitionParams != nil {
		o.readStoredState()
		return
	}
	o.enter(askingApp)
	question := &page.AskPartitionParams{Collection: c.Name(), Values: []byte(c.Target.Partition)}
	o.cancelWait = o.env.Page.Ask(question, func(answer *page.Answer) {
		if err := answer.Error.Err(); err != nil {
			o.restartAfterFailure(err)
			return
		}
		o.partitionParams = answer.Params
		o.readStoredState()
	})
}

func (o *Owner) readStoredState() {
	o.enter(starting)
	o.cancelWait = o.env.Link.Call(&wire.Read{Target: o.collection.Target}, func(reply *wire.Reply, err error) {
		if err != nil {
			o.restartAfterFailure(err)
			return
		}
		o.start(reply.States[0])
	}).Cancel
}

func (o *Owner) start(stored wire.State) {
	o.enter(started)
	if stored.Loaded {
		o.status.State = wire.Ready
		o.status.LastSyncedAt = max(o.status.LastSyncedAt, stored.SyncedAt)
	} else if stored.Partition != "" && stored.Seq == 0 {
		// The partition may have been evicted.
		o.status.State = wire.Loading
		o.status.LastSyncedAt = 0
	}
	runID := o.env.TabID + "/" + strconv.FormatUint(o.env.NextID(), 10)
	o.run = source.NewRun(o.runEnv(), runID, stored)
	o.run.ConfirmThrough = o.confirmer.beginRun(stored)
	if definition := o.collection.Source; definition != nil {
		o.source = definition.New(o.host)
	} else {
		o.app = &appSource{env: o.env, collection: o.collection, confirmer: o.confirmer}
		o.source = o.app
	}
	o.run.Start(o.source)
}

func (o *Owner) runEnv() source.Env {
	c := o.collection
	return source.Env{
		Declaration:      c.Declaration,
		OnDemand:         c.Source != nil && c.Source.OnDemand,
		Partition:        c.Values,
		PartitionParams:  o.partitionParams,
		Limits:           o.limits,
		Clock:            o.env.Clock,
		Waits:            o.env.Waits,
		Status:           &o.status,
		Send:             o.send,
		Reserve:          func() func() { return c.HoldTurn(c.Gate.Reserve()) },
		ReserveForCommit: func() func() { return c.HoldTurn(c.Gate.ReserveForCommit()) },
		OnRow:            o.demands.noteRow,
		OnSubsetsStopped: o.demands.endAll,
		Reset:            o.reset,
		OnInterrupted:    o.onInterrupted,
	}
}

// send hands one of the run's requests to the store.
func (o *Owner) send(request wire.SourceRequest, done func(*wire.Reply, error)) {
	call := o.env.Link.Call
	commit, isCommit := request.(*wire.Commit)
	if isCommit {
		commit.AwaitsNoCoverage = len(o.demands.jobs) == 0
	}
	if isCommit && o.app != nil {
		// The app may commit a row and then write to it, without awaiting the first.
		call = o.env.Link.CallInOrder
	}
	o.confirmer.noteSent(request)
	onAnswer := func(reply *wire.Reply, err error) {
		if err == nil {
			o.confirmer.noteStored(request)
			if wire.EndsTransaction(request) {
				o.failures = 0
			}
		}
		done(reply, err)
	}
	if !o.host.Group.Gather(request, onAnswer) {
		call(request, onAnswer)
	}
}

func (o *Owner) reset() {
	o.env.Link.Call(&wire.Reset{Target: o.collection.Target}, func(_ *wire.Reply, err error) {
		if err != nil {
			o.onInterrupted(err)
		}
	})
}

func (o *Owner) askHeaders(done func(map[string]string, error)) (cancel func()) {
	return o.env.Page.Ask(&page.AskHeaders{Collection: o.collection.Name()}, func(answer *page.Answer) {
		done(answer.Headers, answer.Error.Err())
	})
}

func (o *Owner) onInterrupted(err error) {
	// A restart that is under way already will see whatever caused this.
	if !o.isRestarting() {
		o.restartAfterFailure(err)
	}
}

// restartAfterFailure restarts a run that could not commit. Being behind the store is no
// error (D4), and costs no pause unless it keeps happening.
func (o *Owner) restartAfterFailure(err error) {
	o.failures++
	code := fault.From(err).Code
	isOnlyBehind := code == fault.Stale || code == fault.Aborted || code == fault.StoreLost
	switch {
	case !isOnlyBehind:
		o.reportConnecting(err)
		o.restartAfter(o.env.Clock.Backoff(o.failures, time.Second, 30*time.Second), err)
	case o.failures > 1:
		o.restartAfter(o.env.Clock.Backoff(o.failures, 25*time.Millisecond, 5*time.Second), err)
	default:
		o.Restart(err)
	}
}

// Retry restarts a source that has failed, and cuts any backoff short.
func (o *Owner) Retry() {
	hasFailed := o.phase == started && !o.isRunning() && o.status.Error.Code != ""
	if o.phase == backingOff || hasFailed {
		o.Restart(o.status.Error)
	}
	o.Wake()
}

// Wake cuts the source's own backoff short, if it has one.
func (o *Owner) Wake() {
	if waker, canWake := o.source.(source.Waker); canWake && o.isRunning() {
		waker.Wake()
	}
}

// poller returns the source if it is running and can poll, and otherwise nil.
func (o *Owner) poller() source.Poller {
	if poller, canPoll := o.source.(source.Poller); canPoll && o.isRunning() {
		return poller
	}
	return nil
}

// Update lets the owner look again at whether any write needs confirming, or its rows evicting.
func (o *Owner) Update() {
	o.confirmer.update()
	o.evictIfForbidden()
}

// OnDemand takes a tab's demand, if the source fetches subsets.
func (o *Owner) OnDemand(m *wire.Demand) {
	if o.servingRun() != "" {
		o.demands.serve(o.run, m)
	}
}

// OnCancelDemand ends the work on a demand.
func (o *Owner) OnCancelDemand(m *wire.CancelDemand) { o.demands.cancel(m.DemandID) }

// servingRun names the run that takes demands, if there is one.
func (o *Owner) servingRun() string {
	if o.run == nil || o.run.FetchSubset == nil {
		return ""
	}
	return o.run.ID
}

// OnSourceCommand takes a command of the source that the app wrote. It reports whether the command
// may have changed anything outside its transaction.
func (o *Owner) OnSourceCommand(command page.SourceCommand) (reachesTab bool) {
	if o.app == nil || o.run.ID != command.AsRun().Run {
		o.env.Page.Refuse(command, fault.New(fault.Aborted, "this run of the source of %s is over, and another has begun", o.collection.Name()))
		return true
	}
	return o.app.onCommand(command)
}
