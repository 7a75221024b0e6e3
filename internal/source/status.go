package source

import (
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
)

// Report says how the source's connection is, and what is wrong with it, if anything.
func (r *Run) Report(connection string, err error) {
	if r.reason == nil {
		r.Status.Connection, r.Status.Error = connection, fault.From(err)
	}
}

// Fail stops the source until the app asks for it to be retried.
func (r *Run) Fail(err error) {
	if r.reason != nil {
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
	if r.reason != nil || r.ready {
		return
	}
	if r.Subsets == nil && r.Stored.Partial && !r.replaced {
		// The source used to be on demand, so its cursor stands for only some of the rows.
		r.Reset()
		return
	}
	r.ready = true
	if known := r.Stored.Loaded && (r.Subsets != nil || r.Stored.Whole && !r.replaced); !known || r.Vouch != 0 {
		t := r.Begin()
		t.Vouch()
		t.Commit("", func(error) {})
	}
	r.InStep()
}

// InStep says that the source has committed all that its server has. The status
// follows when that is on disk.
func (r *Run) InStep() {
	at, last := r.Clock.Now().Milliseconds(), r.base.Count
	r.Waits.Until(func() bool { return r.base.Count-uint64(r.unanswered) >= last }, func(err error) {
		if err == nil && r.broken == nil {
			r.Status.State, r.Status.LastSyncedAt = wire.Ready, at
		}
	})
}
