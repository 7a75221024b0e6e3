package stage

import (
	"slices"

	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// Rebuilds holds the rebuilds that are under way. Only the store's memory knows of a rebuild, so the
// next term begins it again.
type Rebuilds struct {
	limits       RebuildLimits
	byCollection map[string]*Rebuild
}

// RebuildLimits says when a rebuild is made, and in what pieces.
type RebuildLimits struct {
	// Piece is how much one step copies.
	Piece rows.Size
	// Ratio is how many rows may be copied for each op of the stage.
	Ratio int
	// HasRoom reports whether the file can grow by so many bytes.
	HasRoom func(bytes int64) bool
}

// NewRebuilds returns an empty set.
func NewRebuilds(limits RebuildLimits) *Rebuilds {
	return &Rebuilds{limits: limits, byCollection: map[string]*Rebuild{}}
}

// A basis is all that decides what a rebuild makes.
type basis struct {
	spec       string
	generation uint64
	// revision changes with the stage, and with the server's rows.
	revision wire.Revision
	// lastOps are those of the request that publishes the stage.
	lastOps string
	// fromEmpty is true if the stage replaces the stored rows, so that none are copied.
	fromEmpty bool
}

func basisOf(c *catalog.Collection, m *wire.PublishStage, fromEmpty bool) basis {
	return basis{spec: c.Spec, generation: c.Generation, revision: m.BuiltOn, lastOps: sqlite.Borrow(m.Ops), fromEmpty: fromEmpty}
}

// For returns the rebuild for the part of a request that publishes an appending stage, beginning one if need
// be. It returns nil if the request must wait for a rebuild that one of the queued ones is making.
func (r *Rebuilds) For(c *catalog.Collection, m *wire.PublishStage, request *wire.Request, queued []*wire.Request) *Rebuild {
	wanted := basisOf(c, m, c.Life.IsObsolete() || m.Invalidates())
	rebuild := r.byCollection[c.Name()]
	isForOther := rebuild != nil && rebuild.basis != wanted
	if isForOther && slices.Contains(queued, rebuild.request) {
		// Two owners are publishing one stage. Were each to begin anew, neither would end.
		return nil
	}
	if rebuild == nil || isForOther {
		rebuild = &Rebuild{basis: wanted, limits: r.limits}
		r.byCollection[c.Name()] = rebuild
	}
	rebuild.request = request
	return rebuild
}

// NoteRow is told of each row that is stored or deleted.
func (r *Rebuilds) NoteRow(t rows.Table, row table.Row) {
	rebuild := r.byCollection[t.Declaration.Name]
	if rebuild != nil && t.IsVisible() {
		rebuild.noteTouched(t.Declaration.KeyOf(row))
	}
}

// takeFinished ends a collection's rebuild, and reports whether the shadow table holds the rows that are to be published.
func (r *Rebuilds) takeFinished(c *catalog.Collection, wanted basis) bool {
	rebuild := r.byCollection[c.Name()]
	r.forget(c)
	return rebuild != nil && rebuild.phase == rebuilt && rebuild.basis == wanted
}

func (r *Rebuilds) forget(c *catalog.Collection) { delete(r.byCollection, c.Name()) }
