package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// Stream is a replication connection. Its slot is temporary, so nothing can resume it.
type Stream struct {
	// Start is the position from which commits arrive.
	Start   int64
	conn    *pgconn.PgConn
	decoder decoder
}

// Replicate starts a stream. Postgres first waits for the transactions that are writing.
func (db *DB) Replicate(ctx context.Context) (*Stream, error) {
	if err := db.ensurePublication(ctx); err != nil {
		return nil, err
	}
	config := db.pool.Config().ConnConfig.Config
	config.RuntimeParams["replication"] = "database"
	// The stream is not read while a snapshot is copied, however long that takes.
	config.RuntimeParams["wal_sender_timeout"] = "0"
	conn, err := pgconn.ConnectConfig(ctx, &config)
	if err != nil {
		return nil, fmt.Errorf("cannot replicate, which takes a role with REPLICATION: %w", err)
	}
	s := &Stream{conn: conn, decoder: decoder{layouts: map[uint32]*pglogrepl.RelationMessage{}}}
	if err := s.start(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot start replication, which waits for open transactions to end: %w", err)
	}
	return s, nil
}

func (s *Stream) start(ctx context.Context) error {
	slot, err := pglogrepl.CreateReplicationSlot(ctx, s.conn, publication+"_"+strings.ToLower(rand.Text()), "pgoutput",
		pglogrepl.CreateReplicationSlotOptions{Temporary: true, SnapshotAction: "NOEXPORT_SNAPSHOT"})
	if err != nil {
		return err
	}
	start, err := pglogrepl.ParseLSN(slot.ConsistentPoint)
	if err != nil {
		return err
	}
	s.Start = int64(start)
	return pglogrepl.StartReplication(ctx, s.conn, slot.SlotName, start, pglogrepl.StartReplicationOptions{
		PluginArgs: []string{"proto_version '1'", "publication_names '" + publication + "'"},
	})
}

// FlushWAL commits an empty message, which changes no table. Postgres streams only the
// WAL that it has flushed, and may otherwise leave the end of it in memory for many seconds.
func (db *DB) FlushWAL(ctx context.Context) error {
	_, err := db.pool.Exec(ctx, `SELECT set_config('synchronous_commit', 'local', true), pg_logical_emit_message(true, $1, ''::text)`, publication)
	return classifyError(err)
}

// Next waits for a commit. A commit with no TxID is a keepalive, which only says that every commit before its LSN has
// been sent.
func (s *Stream) Next(ctx context.Context) (commit *Commit, err error) {
	for commit == nil && err == nil {
		var received pgproto3.BackendMessage
		received, err = s.conn.ReceiveMessage(ctx)
		switch m := received.(type) {
		case *pgproto3.CopyData:
			commit, err = s.read(ctx, m.Data)
		case *pgproto3.ErrorResponse:
			err = pgconn.ErrorResponseToPgError(m)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			err = errors.New("the database ended the stream")
		}
	}
	return commit, err
}

// read decodes WAL data or a keepalive. It returns nil if the message completes no commit.
func (s *Stream) read(ctx context.Context, data []byte) (*Commit, error) {
	if data[0] == pglogrepl.XLogDataByteID {
		record, err := pglogrepl.ParseXLogData(data[1:])
		if err != nil {
			return nil, err
		}
		return s.decoder.decode(record.WALData)
	}
	keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
	if err != nil || s.decoder.current != nil {
		return nil, err
	}
	progress := &Commit{}
	progress.LSN = int64(keepalive.ServerWALEnd)
	// Confirming at once lets Postgres recycle its log, of which nothing will be asked for again.
	return progress, pglogrepl.SendStandbyStatusUpdate(ctx, s.conn, pglogrepl.StandbyStatusUpdate{WALWritePosition: keepalive.ServerWALEnd})
}

// Close ends the connection, and with it the slot.
func (s *Stream) Close() { _ = s.conn.Close(context.Background()) }
