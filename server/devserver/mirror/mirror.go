// Package mirror owns the join between Postgres and shape logs: each log holds a
// snapshot and then exactly the commits that the snapshot did not see, or else it
// is dropped. It speaks to Postgres only through package postgres, and knows no HTTP.
package mirror

import (
	"context"
	"errors"
	"log"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/postgres"
	"github.com/tabstep/tabstep/server/devserver/shapes"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
)

// A schema change is not in the stream until a row follows it, so the catalogue is asked this often.
const watchEvery = 250 * time.Millisecond

// Config holds a mirror's settings.
type Config struct {
	URL        string
	ChunkBytes int
	// Read and Write run a transaction on the file of logs. Write also wakes those who wait for one.
	Read, Write func(func(*sqlfile.Tx) error) error
	Notices     *log.Logger
}

// Mirror keeps shape logs current with a database.
type Mirror struct {
	config Config
	db     *postgres.DB
	// life ends at Close.
	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	// mu is held to start, extend or drop a log, so no commit passes a snapshot that is being copied.
	mu sync.Mutex
	// feeds is by handle, and empty unless connected.
	feeds map[string]*Feed

	// These change under mu, but are read without it.
	connected atomic.Bool
	lsn       atomic.Int64
	// recent holds the latest commits that were logged. The slice is replaced, never changed.
	recent atomic.Pointer[[]pg.Position]
}

// Open connects and starts replicating. ctx bounds only that.
func Open(ctx context.Context, config Config) (*Mirror, error) {
	db, err := postgres.Connect(ctx, config.URL, config.Notices)
	if err != nil {
		return nil, err
	}
	m := &Mirror{config: config, db: db, feeds: map[string]*Feed{}}
	stream, err := m.connect(ctx)
	if err != nil {
		db.Close()
		return nil, err
	}
	m.life, m.stop = context.WithCancel(context.WithoutCancel(ctx))
	m.running.Go(func() { m.replicate(stream) })
	m.running.Go(m.watch)
	return m, nil
}

// Close stops replicating. It may be called again.
func (m *Mirror) Close() {
	m.stop()
	m.running.Wait()
	m.db.Close()
}

// DB returns the database that is mirrored.
func (m *Mirror) DB() *postgres.DB { return m.db }

// Connected reports whether changes are arriving.
func (m *Mirror) Connected() bool { return m.connected.Load() }

// LSN returns a position before which every commit is in the logs.
func (m *Mirror) LSN() int64 { return m.lsn.Load() }

// Expire drops a table's logs, and those that have a subquery on it.
func (m *Mirror) Expire(ctx context.Context, name pg.Name) error {
	if _, err := m.db.Describe(ctx, name); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.drop(func(f *Feed) bool { return f.relations[name] != nil })
}

// drop ends the feeds that are chosen, and their logs. The caller holds mu.
func (m *Mirror) drop(chosen func(*Feed) bool) error {
	for handle, f := range m.feeds {
		if !chosen(f) {
			continue
		}
		err := m.config.Write(func(tx *sqlfile.Tx) error {
			log, err := shapes.FindHandle(tx, handle)
			if log == nil {
				return err
			}
			return log.Delete()
		})
		if err != nil {
			return err
		}
		delete(m.feeds, handle)
	}
	return nil
}

// refresh describes a table, and drops the logs that were made for an earlier state
// of it. The caller holds mu, so no log is newer than the description.
func (m *Mirror) refresh(ctx context.Context, name pg.Name) (*postgres.Relation, error) {
	relation, err := m.db.Describe(ctx, name)
	if errors.Is(err, postgres.ErrUnavailable) {
		return nil, err
	}
	if err := m.drop(func(f *Feed) bool { return f.relations[name] != nil && !f.relations[name].Same(relation) }); err != nil {
		return nil, err
	}
	return relation, err
}

func (m *Mirror) watch() {
	for m.pause(watchEvery) {
		m.mu.Lock()
		checked := map[pg.Name]bool{}
		for _, f := range m.feeds {
			for name := range f.relations {
				if !checked[name] {
					checked[name] = true
					_, _ = m.refresh(m.life, name) // the next request for the table reports any error
				}
			}
		}
		m.mu.Unlock()
	}
}

// pause reports whether the mirror is still open after a while.
func (m *Mirror) pause(d time.Duration) bool {
	select {
	case <-m.life.Done():
	case <-time.After(d):
	}
	return m.life.Err() == nil
}
