package mirror

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/postgres"
	"github.com/tabstep/tabstep/server/devserver/shapes"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
)

const (
	reconnectEvery = 250 * time.Millisecond
	// maxBatch bounds the commits that share one question to Postgres for each filter.
	maxBatch = 256
	// maxRecent is far more commits than can pass between one's streaming and its becoming visible.
	maxRecent = 1024
)

func (m *Mirror) connect(ctx context.Context) (*postgres.Stream, error) {
	stream, err := m.db.Replicate(ctx)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	// Logs that could not be dropped when the last stream ended must not outlive the gap.
	if err := m.drop(func(*Feed) bool { return true }); err != nil {
		stream.Close()
		return nil, err
	}
	m.lsn.Store(stream.Start)
	m.recent.Store(&[]pg.Position{})
	m.connected.Store(true)
	return stream, nil
}

// replicate follows one stream after another. Commits between two are lost, and so every log is.
func (m *Mirror) replicate(stream *postgres.Stream) {
	for {
		err := m.follow(stream)
		if m.life.Err() != nil {
			return
		}
		m.mu.Lock()
		m.connected.Store(false)
		err = errors.Join(err, m.drop(func(*Feed) bool { return true }))
		m.mu.Unlock()
		m.config.Notices.Printf("replication stopped, so every handle has expired: %v", err)
		for reported := ""; err != nil; {
			if !m.pause(reconnectEvery) {
				return
			}
			if stream, err = m.connect(m.life); err != nil && err.Error() != reported && m.life.Err() == nil {
				reported = err.Error()
				m.config.Notices.Printf("still trying to replicate: %v", err)
			}
		}
		m.config.Notices.Print("replication has resumed")
	}
}

// follow logs a stream's commits until something fails, and then closes it.
func (m *Mirror) follow(stream *postgres.Stream) error {
	ctx, fail := context.WithCancelCause(m.life)
	defer fail(nil)
	commits := make(chan *postgres.Commit, maxBatch)
	go func() {
		defer close(commits)
		defer stream.Close()
		for {
			commit, err := stream.Next(ctx)
			if err != nil {
				fail(err)
				return
			}
			commits <- commit
		}
	}()
	later := &backlog{db: m.db, incoming: commits}
	for batch := later.nextBatch(); len(batch) > 0; batch = later.nextBatch() {
		if ctx.Err() != nil {
			continue // only to let the reader end
		}
		if err := m.apply(ctx, batch, later); err != nil {
			fail(err)
		}
	}
	return context.Cause(ctx)
}

func (m *Mirror) apply(ctx context.Context, batch []*postgres.Commit, later *backlog) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	lsn := max(m.lsn.Load(), batch[len(batch)-1].LSN)
	batch = slices.DeleteFunc(batch, func(commit *postgres.Commit) bool { return commit.TxID == 0 })
	if len(batch) == 0 {
		m.lsn.Store(lsn)
		return nil
	}
	// The query of a move-in must see the commit that caused it.
	m.remember(batch)
	news, broken := map[*Feed][]shapes.Commit{}, map[*Feed]bool{}
	for _, f := range m.feeds {
		commits, err := f.news(ctx, f.unseen(batch), later)
		switch {
		case errors.Is(err, postgres.ErrUnavailable):
			return err
		case err != nil:
			broken[f] = true
			m.config.Notices.Printf("a shape of %s has expired: %v", f.relation.Name, err)
		case len(commits) > 0:
			news[f] = commits
		}
	}
	if err := m.drop(func(f *Feed) bool { return broken[f] }); err != nil {
		return err
	}
	return m.config.Write(func(tx *sqlfile.Tx) error {
		for f, commits := range news {
			if err := m.extend(tx, f, commits); err != nil {
				return err
			}
		}
		// Inside the transaction, so that no reader finds the position behind the logs or ahead of them.
		m.lsn.Store(lsn)
		return nil
	})
}

func (m *Mirror) remember(batch []*postgres.Commit) {
	recent := *m.recent.Load()
	recent = slices.Clone(recent[max(0, len(recent)-maxRecent):])
	for _, commit := range batch {
		recent = append(recent, commit.Position)
	}
	m.recent.Store(&recent)
}

func (m *Mirror) extend(tx *sqlfile.Tx, f *Feed, commits []shapes.Commit) error {
	log, err := shapes.FindHandle(tx, f.Handle)
	if err == nil && log == nil {
		delete(m.feeds, f.Handle) // a client deleted the shape
		return nil
	}
	for i := 0; i < len(commits) && err == nil; i++ {
		err = f.Shape.Append(log, commits[i])
	}
	return err
}
