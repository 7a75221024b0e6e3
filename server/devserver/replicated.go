package devserver

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"

	"github.com/tabstep/tabstep/server/devserver/mirror"
	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/shapes"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
	"github.com/tabstep/tabstep/server/devserver/tables"
	"github.com/tabstep/tabstep/server/devserver/writes"
)

// replicated is the backend whose tables are in Postgres.
type replicated struct{ mirror *mirror.Mirror }

func openReplicated(ctx context.Context, config Config, db *database) (backend, error) {
	m, err := mirror.Open(ctx, mirror.Config{
		URL:        config.Postgres,
		ChunkBytes: config.ChunkBytes,
		Read:       db.file.Do,
		Write:      db.write,
		Notices:    log.New(cmp.Or(config.Notices, io.Discard), "tabstep-dev: ", 0),
	})
	return replicated{m}, err
}

func needsEmbedded(what string) error {
	return fmt.Errorf("tabstep-dev does not support %s with --postgres; use SQL on the database", what)
}

func (r replicated) compile(ctx context.Context, name pg.Name, definition shapes.Definition) (*shapes.Shape, error) {
	return r.mirror.Compile(ctx, name, definition)
}

func (r replicated) open(ctx context.Context, name pg.Name, definition shapes.Definition) (openShape, error) {
	feed, err := r.mirror.Feed(ctx, name, definition)
	if err != nil {
		return openShape{}, err
	}
	return openShape{feed.Shape, feed.Handle, feed.Query}, nil
}

func (r replicated) expire(ctx context.Context, name pg.Name, edits []tables.Edit) (any, error) {
	if len(edits) > 0 {
		return nil, needsEmbedded("changes")
	}
	return done{}, r.mirror.Expire(ctx, name)
}

func (r replicated) upload(ctx context.Context, w writes.Write) (writes.Outcome, error) {
	return r.mirror.DB().Upload(ctx, w)
}

func (r replicated) lsn(*sqlfile.Tx) (int64, error) { return r.mirror.LSN(), nil }
func (r replicated) ready() bool                    { return r.mirror.Connected() }
func (r replicated) close()                         { r.mirror.Close() }
