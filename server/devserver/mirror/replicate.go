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
	reconnectInterval = 250 * time.Millisecond
	// maxBatch bounds the commits that share one query to Postgres for each filter.
	maxBatch = 256
	// maxRecentCommits is far more than can be committed between the moment that Postgres streams a commit and the
	// moment that queries see it.
	maxRecentCommits = 1024
)

func (m *Mirror) connect(ctx context.Context) (*postgres.Stream, error) {
	stream, err := m.db.Replicate(ctx)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	// Logs that could not be dropped when the last stream ended must not outlive the gap.
	if err := m.dropLogs(func(*Consumer) bool { return true }); err != nil {
		stream.Close()
		return nil, err
	}
	m.lsn.Store(stream.Start)
	m.recentCommits.Store(&[]pg.CommitPosition{})
	m.connected.Store(true)
	return stream, nil
}

// replicate follows the stream, and reconnects when it fails. The commits between two streams are lost, so every log
// is dropped then.
func (m *Mirror) replicate(stream *postgres.Stream) {
	for {
		err := m.followStream(stream)
		if m.lifetime.Err() != nil {
			return
		}
		m.mu.Lock()
		m.connected.Store(false)
		err = errors.Join(err, m.dropLogs(func(*Consumer) bool { return true }))
		m.mu.Unlock()
		m.config.Notices.Printf("replication stopped, so every handle has expired: %v", err)
		stream = m.reconnect()
		if stream == nil {
			return
		}
		m.config.Notices.Print("replication has resumed")
	}
}

// reconnect tries until it has a new stream. It returns nil if the mirror closes first.
func (m *Mirror) reconnect() *postgres.Stream {
	lastReported := ""
	for m.sleep(reconnectInterval) {
		stream, err := m.connect(m.lifetime)
		if err == nil {
			return stream
		}
		closing := m.lifetime.Err() != nil
		if !closing && err.Error() != lastReported {
			lastReported = err.Error()
			m.config.Notices.Printf("still trying to replicate: %v", err)
		}
	}
	return nil
}

// followStream logs a stream's commits until something fails, and then closes it.
func (m *Mirror) followStream(stream *postgres.Stream) error {
	ctx, fail := context.WithCancelCause(m.lifetime)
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
	pending := &backlog{db: m.db, incoming: commits}
	for batch := pending.nextBatch(); len(batch) > 0; batch = pending.nextBatch() {
		if ctx.Err() != nil {
			continue // Drain the channel, so that the goroutine above can end.
		}
		if err := m.applyBatch(ctx, batch, pending); err != nil {
			fail(err)
		}
	}
	return context.Cause(ctx)
}

// applyBatch appends a batch of commits to every log that it affects. It drops a log that cannot follow the batch.
func (m *Mirror) applyBatch(ctx context.Context, batch []*postgres.Commit, pending *backlog) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	// As in Electric, a keepalive does not move the position. The next commit may have the very LSN that it names.
	batch = slices.DeleteFunc(batch, func(commit *postgres.Commit) bool { return commit.TxID == 0 })
	if len(batch) == 0 {
		return nil
	}
	lsn := batch[len(batch)-1].LSN
	// The query of a move-in must see the commit that caused it.
	m.rememberCommits(batch)
	effects := map[*Consumer][]shapes.Effects{}
	broken := map[*Consumer]bool{}
	for _, consumer := range m.consumers {
		commits, err := consumer.effectsOf(ctx, consumer.notInSnapshot(batch), pending)
		switch {
		case errors.Is(err, postgres.ErrUnavailable):
			return err
		case err != nil:
			broken[consumer] = true
			m.config.Notices.Printf("a shape of %s has expired: %v", consumer.relation.Name, err)
		case len(commits) > 0:
			effects[consumer] = commits
		}
	}
	if err := m.dropLogs(func(consumer *Consumer) bool { return broken[consumer] }); err != nil {
		return err
	}
	return m.config.Write(func(tx *sqlfile.Tx) error {
		for consumer, commits := range effects {
			if err := m.appendToLog(tx, consumer, commits); err != nil {
				return err
			}
		}
		// Inside the transaction, so that no reader finds the position behind the logs or ahead of them.
		m.lsn.Store(lsn)
		return nil
	})
}

// rememberCommits adds a batch to recentCommits, so that every later snapshot waits until it sees the batch.
func (m *Mirror) rememberCommits(batch []*postgres.Commit) {
	recent := *m.recentCommits.Load()
	recent = slices.Clone(recent[max(0, len(recent)-maxRecentCommits):])
	for _, commit := range batch {
		recent = append(recent, commit.CommitPosition)
	}
	m.recentCommits.Store(&recent)
}

func (m *Mirror) appendToLog(tx *sqlfile.Tx, consumer *Consumer, commits []shapes.Effects) error {
	log, err := shapes.FindLogByHandle(tx, consumer.Handle)
	if err == nil && log == nil {
		delete(m.consumers, consumer.Handle) // a client deleted the shape
		return nil
	}
	for i := 0; i < len(commits) && err == nil; i++ {
		err = consumer.Shape.Append(log, commits[i])
	}
	return err
}
