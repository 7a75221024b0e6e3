// Package source owns what a source is, what it can ask of its tab, and its transactions: how they
// are sliced, chained to one another and ended. It knows no protocol.
//
// To add a source, write a package that implements [Source] and offers a [Kind], and register that
// in wasm/runtime. docs/internals/adding-a-source.md goes through it.
package source

import (
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/wire"
)

// A Source brings one collection's rows from a server. Each value serves one [Run]. It may also
// be a [Waker], a [Prober] or a [Poller].
type Source interface {
	Start(*Run)
	// Stop is called once, when the run ends for any reason.
	Stop(reason error)
}

// A Kind reads the settings that a collection declares for one kind of source, which are JSON.
type Kind func(settings []byte) (Definition, error)

// Kinds holds a runtime's kinds of source, by the names that declarations use.
type Kinds map[string]Kind

// A Definition is a collection's source with its settings.
type Definition struct {
	// New returns the source for one run.
	New func(Host) Source
	// OnDemand is true if the source never brings all rows: it fetches subsets, and follows changes.
	OnDemand bool
	// CanJoinGroup is true if the source makes use of [Host.Group].
	CanJoinGroup bool
	// CanPartition is true if it makes use of [Env.Partition], and AsksPartitionParams if also of [Env.PartitionParams].
	CanPartition, AsksPartitionParams bool
	// EvictsIfForbidden is true if the rows are to go after [Run.WasForbidden].
	EvictsIfForbidden bool
}

// A Host does a source's I/O. A cancelled call never calls back.
type Host struct {
	// Fetch calls onResponse any number of times with a partial response, then once with a whole one.
	Fetch func(request Request, onResponse func(Response)) (cancel func())
	// Headers asks the app for a request's headers.
	Headers func(done func(map[string]string, error)) (cancel func())
	// OnPollPause is told that a [Poller] has begun a pause between polls. It returns how many of the tab's sources poll.
	OnPollPause func() int
	// Group is nil unless the collection is in an atomic group. The source must then join it, and commit only through it.
	Group *Group
}

// A Waker is a source that waits after a failure.
type Waker interface {
	// Wake cuts that wait short, because the network may be back or the app has asked.
	Wake()
}

// A Prober is a source that can read single rows from its server, to confirm the writes whose echo
// does not come. Any other is started again after a while, and confirms them once it is up to date.
type Prober interface {
	// CanProbe reports whether Probe may be called now.
	CanProbe() bool
	// Probe tries to confirm writes, whose rows were stored as given at a revision. It calls done
	// once, with an error if the request failed or cannot be made, whether or not the run has ended.
	Probe(unconfirmed wire.UnconfirmedWrites, at wire.Revision, done func(error))
}

// A Poller is a source that asks for changes now and then, when it has no connection to hold open.
type Poller interface {
	// Polling reports whether it does so at present.
	Polling() bool
	// PollsSlowly reports whether Hurry would have any effect.
	PollsSlowly() bool
	// Hurry says that a query shows the source's rows, so that its next poll comes soon.
	Hurry()
}

// A SubsetFetcher commits the rows that a query asks for, and then calls done with the query that it fetched,
// which may be a wider one. It must return before it calls done. If it is cancelled first, it never does.
type SubsetFetcher func(subset query.Query, done func(fetched query.Query, err error)) (cancel func())
