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

// postgresBackend is the backend whose tables are in Postgres.
type postgresBackend struct{ mirror *mirror.Mirror }

func openPostgresBackend(ctx context.Context, config Config, db *database) (backend, error) {
	m, err := mirror.Open(ctx, mirror.Config{
		URL:        config.Postgres,
		ChunkBytes: config.ChunkBytes,
		Read:       db.file.Transact,
		Write:      db.write,
		Notices:    log.New(cmp.Or(config.Notices, io.Discard), "tabstep-dev: ", 0),
	})
	return postgresBackend{m}, err
}

func unsupportedWithPostgres(what string) error {
	return fmt.Errorf("tabstep-dev does not support %s with --postgres; use SQL on the database", what)
}

func (b postgresBackend) compile(ctx context.Context, name pg.Name, definition shapes.Definition) (*shapes.Shape, error) {
	return b.mirror.Compile(ctx, name, definition)
}

func (b postgresBackend) open(ctx context.Context, name pg.Name, definition shapes.Definition) (activeShape, error) {
	feed, err := b.mirror.ConsumerFor(ctx, name, definition)
	if err != nil {
		return activeShape{}, err
	}
	return activeShape{feed.Shape, feed.Handle, feed.QuerySubset}, nil
}

func (b postgresBackend) expire(ctx context.Context, name pg.Name, edits []tables.Edit) (any, error) {
	if len(edits) > 0 {
		return nil, unsupportedWithPostgres("changes")
	}
	return emptyResult{}, b.mirror.Expire(ctx, name)
}

func (b postgresBackend) upload(ctx context.Context, w writes.Write) (writes.Outcome, error) {
	return b.mirror.DB().Upload(ctx, w)
}

func (b postgresBackend) lsn(*sqlfile.Tx) (int64, error) { return b.mirror.LSN(), nil }
func (b postgresBackend) ready() bool                    { return b.mirror.Connected() }
func (b postgresBackend) close()                         { b.mirror.Close() }
