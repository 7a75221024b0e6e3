package devserver

import (
	"context"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/shapes"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
	"github.com/tabstep/tabstep/server/devserver/tables"
	"github.com/tabstep/tabstep/server/devserver/writes"
)

// backend is where rows and changes come from. Logs are in the file either way.
type backend interface {
	// compile checks a definition against its table.
	compile(context.Context, pg.Name, shapes.Definition) (*shapes.Shape, error)
	// open also makes sure that the shape has a log.
	open(context.Context, pg.Name, shapes.Definition) (activeShape, error)
	// lsn is a position before which every commit is in the logs.
	lsn(*sqlfile.Tx) (int64, error)
	// expire drops a table's logs, makes edits that they never see, and returns the route's answer.
	expire(context.Context, pg.Name, []tables.Edit) (any, error)
	// upload applies or refuses a write, once for each id. An error decides nothing.
	upload(context.Context, writes.Write) (writes.Outcome, error)
	ready() bool
	// close may be called again.
	close()
}

// activeShape is a shape that had a log a moment ago.
type activeShape struct {
	shape  *shapes.Shape
	handle string
	// querySubset answers a subset from a snapshot that sees everything logged so far.
	querySubset func(context.Context, shapes.Subset) ([]pg.Row, pg.Snapshot, error)
}
