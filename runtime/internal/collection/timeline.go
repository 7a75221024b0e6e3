package collection

import (
	"encoding/json"
	"slices"

	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// A Timeline tells the inspector of notices, hydrations and commit turns. It has no row's values.
type Timeline struct {
	env *env.Env
	// followers has the ids under which inspectors are told.
	followers []uint64
}

// NewTimeline returns one that nobody follows.
func NewTimeline(e *env.Env) *Timeline { return &Timeline{env: e} }

// Follow sends the page each entry as a result, until it cancels.
func (t *Timeline) Follow(id uint64) {
	t.followers = append(t.followers, id)
	t.env.Page.Cancellable(id, func(error) {
		t.followers = slices.DeleteFunc(t.followers, func(other uint64) bool { return other == id })
	})
}

func (t *Timeline) add(name, kind string, seq uint64, count int) {
	for _, id := range t.followers {
		entry, _ := json.Marshal([][]any{{t.env.Clock.Now().Milliseconds(), name, kind, seq, count}})
		t.env.Page.Emit(&page.Result{ID: id, Rows: entry})
	}
}

func (t *Timeline) addPart(d *table.Declaration, seq uint64, part wire.Part) {
	if len(t.followers) == 0 {
		return
	}
	switch part.Effect {
	case wire.Changed:
		ops, _ := part.Changes.Ops(len(d.Columns))
		t.add(d.Name, "changes", seq, len(ops))
	case wire.Reloaded:
		t.add(d.Name, "reload", seq, 0)
	default:
		t.add(d.Name, "reset", seq, 0)
	}
}
