package owner

import (
	"cmp"
	"slices"
	"time"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// maxFailedSubsets is how often in a row a subset handler may fail to bring a write's rows, before
// the write is confirmed without them.
const maxFailedSubsets = 3

// An appConfirmer confirms the writes of [source.Run.ConfirmThrough] for an app's source that is on
// demand. That source's log need not bring a row that no query has asked for, and an inserted row
// would then go with its write (D7). So the rows that the store lacks are first fetched as a subset.
type appConfirmer struct {
	env       *env.Env
	target    wire.Target
	confirmer *confirmer
	run       *source.Run
	// through is the number of the last write to confirm.
	through uint64

	// It waits for one of these at a time, or for its commit.
	call         *coordinator.Call
	cancelSubset func()
	pause        *wait.Timer
}

func (a *appConfirmer) stop() {
	a.call.Cancel()
	a.pause.Stop()
	if a.cancelSubset != nil {
		a.cancelSubset()
	}
}

// askStore finds which of the writes are still unconfirmed, and what is stored of their rows.
func (a *appConfirmer) askStore() {
	if a.run.EndReason() != nil {
		return
	}
	a.call = a.env.Link.Call(&wire.FindUnconfirmed{Target: a.target, Through: a.through}, func(reply *wire.Reply, err error) {
		if err != nil {
			a.askStoreLater()
			return
		}
		a.fetchLackingRows(reply.Unconfirmed, reply.States[0].Revision)
	})
}

func (a *appConfirmer) askStoreLater() {
	delay := a.env.Clock.Backoff(a.confirmer.progress.failedSubsets+1, echoWait, 30*time.Second)
	a.pause = a.env.Clock.After(delay, a.askStore)
}

func (a *appConfirmer) fetchLackingRows(unconfirmed wire.UnconfirmedWrites, at wire.Revision) {
	d, progress := a.run.Declaration, &a.confirmer.progress
	// The store made the batch, and a row that cannot be read cannot be fetched either.
	stored, _ := unconfirmed.Rows.Ops(len(d.Columns))
	lacking := slices.DeleteFunc(stored, func(op table.Op) bool { return op.Verb != table.Delete })
	if len(lacking) == 0 || progress.failedSubsets >= maxFailedSubsets {
		a.confirm(unconfirmed, at)
		return
	}
	// The subset counts as failed until it has come, since a restart may cut it short.
	progress.failedSubsets++
	a.cancelSubset = a.run.FetchSubset(query.OfKeys(d, lacking), func(_ query.Query, err error) {
		a.cancelSubset = nil
		if err != nil {
			a.askStoreLater()
			return
		}
		progress.failedSubsets = 0
		a.confirm(unconfirmed, at)
	})
}

func (a *appConfirmer) confirm(unconfirmed wire.UnconfirmedWrites, at wire.Revision) {
	if a.confirmer.wasInvalidatedSince(at) {
		a.askStoreLater()
		return
	}
	// The store lists only so many rows, so the writes may take several rounds.
	through := cmp.Or(unconfirmed.Through, a.through)
	tx := a.run.Begin()
	tx.Claim(source.Claims{ConfirmThrough: through})
	tx.Commit("", func(err error) {
		if err == nil && through < a.through {
			a.askStore()
		}
	})
}
