package mirror

import (
	"context"
	"errors"

	"github.com/tabstep/tabstep/server/devserver/postgres"
)

// backlog holds the commits that Postgres has streamed, and that are not in the shape logs yet.
type backlog struct {
	db       *postgres.DB
	incoming <-chan *postgres.Commit
	// waiting holds the commits that were taken from incoming, in order.
	waiting []*postgres.Commit
	// receivedLSN is a position before which every commit was taken from incoming.
	receivedLSN int64
}

// nextBatch waits for at least one commit. It returns none when the stream has ended.
func (b *backlog) nextBatch() []*postgres.Commit {
	if len(b.waiting) == 0 {
		b.receive()
	}
	b.receiveReady()
	size := min(len(b.waiting), maxBatch)
	batch := b.waiting[:size:size]
	b.waiting = b.waiting[size:]
	return batch
}

// waitThrough waits until every commit before lsn has been streamed, and returns all the waiting commits. They stay in
// the backlog.
func (b *backlog) waitThrough(ctx context.Context, lsn int64) ([]*postgres.Commit, error) {
	b.receiveReady()
	if b.receivedLSN < lsn {
		if err := b.db.FlushWAL(ctx); err != nil {
			return nil, err
		}
	}
	for b.receivedLSN < lsn {
		open := b.receive()
		if !open {
			return nil, errors.New("the stream has ended")
		}
	}
	return b.waiting, nil
}

// receiveReady takes the commits that have arrived already, without waiting.
func (b *backlog) receiveReady() {
	for range len(b.incoming) {
		b.receive()
	}
}

// receive waits for one commit, and reports false if the stream has ended instead.
func (b *backlog) receive() bool {
	commit, open := <-b.incoming
	if open {
		b.waiting = append(b.waiting, commit)
		b.receivedLSN = max(b.receivedLSN, commit.LSN)
	}
	return open
}
