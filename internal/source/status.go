package source

import (
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
)

// Report says how the source's connection is, and what is wrong with it, if anything.
func (r *Run) Report(connection wire.Connection, err error) {
	if r.endReason == nil {
		r.Status.Connection, r.Status.Error = connection, fault.From(err)
	}
}

// Fail stops the source until the app asks for it to be retried.
func (r *Run) Fail(err error) {
	if r.endReason != nil {
		return
	}
	r.Report(wire.Stopped, err)
	if r.Status.State != wire.Ready {
		r.Status.State = wire.Failed
	}
	r.End(err)
}

// Finish ends a source that has nothing more to bring.
func (r *Run) Finish() {
	r.MarkReady()
	r.Report(wire.Stopped, nil)
	r.End(fault.New(fault.Aborted, "the source of %s has returned, and can commit no more", r.Declaration.Name))
}

// MarkReady says that what has been committed completes the first load.
func (r *Run) MarkReady() {
	if r.endReason != nil || r.ready {
		return
	}
	if r.bringsAllRows() && r.Stored.OnDemandCursor && !r.replaced {
		// The source used to be on demand, so its cursor stands for only some of the rows.
		r.Reset()
		return
	}
	r.ready = true
	isStoredWhole := r.Stored.Whole && !r.replaced
	storeKnows := r.Stored.Loaded && (!r.bringsAllRows() || isStoredWhole)
	if !storeKnows || r.ConfirmThrough != 0 {
		t := r.Begin()
		t.ConfirmRunWrites()
		t.Commit("", func(error) {})
	}
	r.ReportUpToDate()
}

// ReportUpToDate says that the source has committed all that its server has. The status
// follows when that is on disk.
func (r *Run) ReportUpToDate() {
	at, lastSent := r.Clock.Now().Milliseconds(), r.revision.Count
	areAnswered := func() bool {
		lastAnswered := r.revision.Count - uint64(r.unanswered)
		return lastAnswered >= lastSent
	}
	r.Waits.Until(areAnswered, func(err error) {
		if err == nil && r.firstFailure == nil {
			r.Status.State, r.Status.LastSyncedAt = wire.Ready, at
		}
	})
}
