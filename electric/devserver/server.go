// Package devserver owns the HTTP side of tabstep-dev: Electric's shape
// protocol, the control routes under /dev/, faults and static files. Rows come
// from package tables and logs from package shapes, which meet only here.
package devserver

import (
	"fmt"
	"net/http"
	"os"
	"time"
)

// Electric's defaults, and the largest chunk that fits in SQLite's memory here.
const (
	DefaultChunkBytes  = 10 << 20
	DefaultPollTimeout = 20 * time.Second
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
}

func (c Config) check() error {
	if c.ChunkBytes < 1 || c.ChunkBytes > maxChunkBytes {
		return fmt.Errorf("the chunk size must be from 1 to %d bytes, not %d", maxChunkBytes, c.ChunkBytes)
	}
	if c.PollTimeout <= 0 {
		return fmt.Errorf("the poll timeout must be positive, not %s", c.PollTimeout)
	}
	if c.StaticDir != "" {
		if info, err := os.Stat(c.StaticDir); err != nil || !info.IsDir() {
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
	faults   faultSet
	requests requestLog
}

// Open opens the file and returns a server for it.
func Open(config Config) (*Server, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	db, err := openDatabase(config.File)
	if err != nil {
		return nil, err
	}
	s := &Server{config: config, db: db}
	mux := http.NewServeMux()
	mux.Handle("/v1/", s.protocolRoutes())
	mux.Handle("/dev/", s.controlRoutes())
	if config.StaticDir != "" {
		mux.Handle("/", staticFiles(config.StaticDir))
	}
	s.Handler = mux
	return s, nil
}

// Close rolls back the work in progress and closes the file. It may be called again.
func (s *Server) Close() error { return s.db.file.Close() }
