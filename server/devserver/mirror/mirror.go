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

// schemaPollInterval is how often the catalogue is read, since a schema change is not in the stream until a row
// follows it.
const schemaPollInterval = 250 * time.Millisecond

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
	// lifetime ends at Close.
	lifetime   context.Context
	stop       context.CancelFunc
	goroutines sync.WaitGroup

	// mu is held to start, extend or drop a log, so no commit passes a snapshot that is being copied.
	mu sync.Mutex
	// consumers is by handle, and empty unless connected.
	consumers map[string]*Consumer

	// These change under mu, but are read without it.
	connected atomic.Bool
	lsn       atomic.Int64
	// recentCommits holds the latest commits that were logged. The slice is replaced, never changed.
	recentCommits atomic.Pointer[[]pg.CommitPosition]
}

// Open connects and starts replicating. ctx bounds only the connecting.
func Open(ctx context.Context, config Config) (*Mirror, error) {
	db, err := postgres.Connect(ctx, config.URL, config.Notices)
	if err != nil {
		return nil, err
	}
	m := &Mirror{config: config, db: db, consumers: map[string]*Consumer{}}
	stream, err := m.connect(ctx)
	if err != nil {
		db.Close()
		return nil, err
	}
	m.lifetime, m.stop = context.WithCancel(context.WithoutCancel(ctx))
	m.goroutines.Go(func() { m.replicate(stream) })
	m.goroutines.Go(m.watchSchemas)
	return m, nil
}

// Close stops replicating. It may be called more than once.
func (m *Mirror) Close() {
	m.stop()
	m.goroutines.Wait()
	m.db.Close()
}

// DB returns the database that is mirrored.
func (m *Mirror) DB() *postgres.DB { return m.db }

// Connected reports whether changes are arriving.
func (m *Mirror) Connected() bool { return m.connected.Load() }

// LSN returns the position of the latest commit that was logged, or of the stream's start if there is none.
func (m *Mirror) LSN() int64 { return m.lsn.Load() }

// Expire drops a table's logs, and those that have a subquery on it.
func (m *Mirror) Expire(ctx context.Context, name pg.Name) error {
	if _, err := m.db.Describe(ctx, name); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.dropLogs(func(consumer *Consumer) bool { return consumer.relations[name] != nil })
}

// dropLogs removes the consumers for which shouldDrop is true, and deletes their logs. The caller holds mu.
func (m *Mirror) dropLogs(shouldDrop func(*Consumer) bool) error {
	for handle, consumer := range m.consumers {
		if !shouldDrop(consumer) {
			continue
		}
		err := m.config.Write(func(tx *sqlfile.Tx) error {
			log, err := shapes.FindLogByHandle(tx, handle)
			if log == nil {
				return err
			}
			return log.Delete()
		})
		if err != nil {
			return err
		}
		delete(m.consumers, handle)
	}
	return nil
}

// refreshTable describes a table, and drops the logs that were made for an earlier state
// of it. The caller holds mu, so no log is newer than the description.
func (m *Mirror) refreshTable(ctx context.Context, name pg.Name) (*postgres.Relation, error) {
	relation, err := m.db.Describe(ctx, name)
	if errors.Is(err, postgres.ErrUnavailable) {
		return nil, err
	}
	outdated := func(consumer *Consumer) bool {
		known := consumer.relations[name]
		return known != nil && !known.Equal(relation)
	}
	if err := m.dropLogs(outdated); err != nil {
		return nil, err
	}
	return relation, err
}

// watchSchemas drops the logs of tables whose definitions have changed, until the mirror closes.
func (m *Mirror) watchSchemas() {
	for m.sleep(schemaPollInterval) {
		m.mu.Lock()
		checked := map[pg.Name]bool{}
		for _, consumer := range m.consumers {
			for name := range consumer.relations {
				if !checked[name] {
					checked[name] = true
					_, _ = m.refreshTable(m.lifetime, name) // the next request for the table reports any error
				}
			}
		}
		m.mu.Unlock()
	}
}

// sleep waits for d or until the mirror closes, and reports whether it is still open.
func (m *Mirror) sleep(d time.Duration) bool {
	select {
	case <-m.lifetime.Done():
	case <-time.After(d):
	}
	return m.lifetime.Err() == nil
}
