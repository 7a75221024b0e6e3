package devserver

import (
	"context"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/shapes"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
	"github.com/tabstep/tabstep/server/devserver/tables"
	"github.com/tabstep/tabstep/server/devserver/writes"
)

// backend is where rows and changes come from: the SQLite file, or Postgres. With either, the shape logs are in the
// SQLite file.
type backend interface {
	// compile checks a definition against its table.
	compile(context.Context, pg.Name, shapes.Definition) (*shapes.Shape, error)
	// open compiles a definition, and makes sure that the shape has a log.
	open(context.Context, pg.Name, shapes.Definition) (activeShape, error)
	// lsn returns the position of the latest commit that the logs have taken in, whichever tables it changed.
	lsn(*sqlfile.Tx) (int64, error)
	// expire drops a table's logs, then applies the edits, which those logs never see. It returns the response body of
	// POST /dev/expire.
	expire(context.Context, pg.Name, []tables.Edit) (any, error)
	// upload applies or refuses a write, once for each id. After an error the write is neither applied nor refused.
	upload(context.Context, writes.Write) (writes.Outcome, error)
	// ready reports whether changes are reaching the logs.
	ready() bool
	// close may be called more than once.
	close()
}

// activeShape is a shape and the handle of its log. The log may be dropped at any time after open has returned.
type activeShape struct {
	shape  *shapes.Shape
	handle string
	// querySubset answers a subset from a snapshot that sees everything logged so far.
	querySubset func(context.Context, shapes.Subset) ([]pg.Row, pg.Snapshot, error)
}
