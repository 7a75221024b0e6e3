// Package devserver owns the HTTP side of tabstep-dev: Electric's shape
// protocol, uploads, the control routes under /dev/, faults and static files. Rows come
// from package tables or package mirror, and logs from package shapes.
package devserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

// Electric's defaults, and the largest chunk that fits in SQLite's memory here.
const (
	DefaultChunkBytes  = 10 << 20
	DefaultPollTimeout = 20 * time.Second
	DefaultSSEDuration = time.Minute
	maxChunkBytes      = 32 << 20
)

// Config holds a server's settings.
type Config struct {
	// File is the SQLite file, which is created if need be.
	File string
	// StaticDir, unless empty, is served at /.
	StaticDir   string
	ChunkBytes  int
	PollTimeout time.Duration
	// SSEDuration is how long a stream stays open. Zero means the default.
	SSEDuration time.Duration
	// Secret, unless empty, is demanded of every shape request.
	Secret string
	// Postgres, unless empty, is the URL of the database to serve. File then holds
	// only logs, and must be new.
	Postgres string
	// RejectMissing rejects an uploaded update of a row that is gone, in every table.
	RejectMissing bool
	// Notices, unless nil, is told of each change that the server makes to that database's setup, and when the
	// connection is lost.
	Notices io.Writer
}

func (c Config) check() error {
	if c.ChunkBytes < 1 || c.ChunkBytes > maxChunkBytes {
		return fmt.Errorf("the chunk size must be from 1 to %d bytes, not %d", maxChunkBytes, c.ChunkBytes)
	}
	if c.PollTimeout <= 0 {
		return fmt.Errorf("the poll timeout must be positive, not %s", c.PollTimeout)
	}
	if c.SSEDuration < 0 {
		return fmt.Errorf("the SSE duration must be positive, not %s", c.SSEDuration)
	}
	if c.StaticDir != "" {
		info, err := os.Stat(c.StaticDir)
		if err != nil || !info.IsDir() {
			return fmt.Errorf("cannot serve static files: %s is not a directory", c.StaticDir)
		}
	}
	return nil
}

// Server is the development server's handler.
type Server struct {
	http.Handler
	config   Config
	db       *database
	backend  backend
	faults   faultSet
	requests requestLog
}

// Open opens the file, and Postgres if there is one. ctx bounds only the opening.
func Open(ctx context.Context, config Config) (*Server, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	db, err := openDatabase(config.File)
	if err != nil {
		return nil, err
	}
	config.SSEDuration = cmp.Or(config.SSEDuration, DefaultSSEDuration)
	s := &Server{config: config, db: db, backend: sqliteBackend{db, config.ChunkBytes}}
	if config.Postgres != "" {
		s.backend, err = openPostgresBackend(ctx, config, db)
		if err != nil {
			return nil, errors.Join(err, db.file.Close())
		}
	}
	mux := http.NewServeMux()
	mux.Handle("/v1/", s.protocolRoutes())
	mux.Handle("/dev/", s.controlRoutes())
	if config.StaticDir != "" {
		mux.Handle("/", staticFiles(config.StaticDir))
	}
	s.Handler = mux
	return s, nil
}

// Close rolls back the work in progress and closes the file. It may be called more than once.
func (s *Server) Close() error {
	s.backend.close()
	return s.db.file.Close()
}
