package postgres

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// SnapshotTx is a read-only transaction on some tables, whose definitions cannot change while it lasts.
// It is valid only inside the call that passed it.
type SnapshotTx struct {
	Snapshot pg.Snapshot
	tx       pgx.Tx
}

// The insert position, unlike the written one, is also past commits made with synchronous_commit off.
const snapshotSQL = `SELECT pg_snapshot_xmin(s)::text::int8, pg_snapshot_xmax(s)::text::int8,
	ARRAY(SELECT pg_snapshot_xip(s)::text::int8), (pg_current_wal_insert_lsn() - '0/0')::int8
	FROM pg_current_snapshot() s`

// WithSnapshot runs work on a snapshot that sees all the given commits. Postgres streams a
// commit a moment before it shows it to queries, so that can take another try.
func (db *DB) WithSnapshot(ctx context.Context, names []pg.Name, streamed []pg.CommitPosition, work func(*SnapshotTx) error) error {
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		ran, err := db.tryWithSnapshot(ctx, names, streamed, work)
		if ran || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// tryWithSnapshot takes one snapshot, and runs work only if the snapshot sees all the streamed commits.
func (db *DB) tryWithSnapshot(ctx context.Context, names []pg.Name, streamed []pg.CommitPosition, work func(*SnapshotTx) error) (ran bool, err error) {
	tx, err := db.pool.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly})
	if err != nil {
		return false, classifyError(err)
	}
	defer func() { _ = tx.Rollback(ctx) }() // on failure it closes the connection
	// The lock comes before the snapshot, since TRUNCATE and ALTER TABLE do not respect older ones.
	for _, name := range names {
		if _, err := tx.Exec(ctx, `LOCK TABLE ONLY `+name.SQL()+` IN ACCESS SHARE MODE`); err != nil {
			return false, classifyError(err)
		}
	}
	snapshotTx := &SnapshotTx{tx: tx}
	s := &snapshotTx.Snapshot
	if err := tx.QueryRow(ctx, snapshotSQL).Scan(&s.Xmin, &s.Xmax, &s.InProgress, &s.LSN); err != nil {
		return false, classifyError(err)
	}
	if slices.ContainsFunc(streamed, func(commit pg.CommitPosition) bool { return !s.Sees(commit) }) {
		return false, nil
	}
	return true, work(snapshotTx)
}

// Describe reads the definition of one of the transaction's tables.
func (s *SnapshotTx) Describe(ctx context.Context, name pg.Name) (*Relation, error) {
	return describe(ctx, s.tx, name)
}

// Query is a SELECT on one table. Its SQL is made by package where.
type Query struct {
	Table *pg.Table
	// Columns indexes those that are filled in.
	Columns []int
	// Extra, unless empty, is an expression whose value follows the table's columns in each row.
	Extra string
	// Clauses is what follows FROM.
	Clauses string
	Args    []string
	// ReplicationFormat asks for values as replication writes them, so that they can be compared with those of
	// changes.
	ReplicationFormat bool
}

// Rows yields a query's rows.
func (s *SnapshotTx) Rows(ctx context.Context, q Query) iter.Seq2[pg.Row, error] {
	names := make([]string, len(q.Columns))
	for i, column := range q.Columns {
		names[i] = snapshotColumnSQL(q.Table.Columns[column])
		if q.ReplicationFormat {
			names[i] = pg.Quote(q.Table.Columns[column].Name)
		}
	}
	columns := q.Columns
	width := len(q.Table.Columns)
	if q.Extra != "" {
		names = append(names, q.Extra)
		columns = append(slices.Clip(columns), width)
		width++
	}
	sql := `SELECT ` + strings.Join(names, ", ") + ` FROM ONLY ` + q.Table.Name.SQL() + " " + q.Clauses
	return func(yield func(pg.Row, error) bool) {
		result := queryText(ctx, s.tx.Conn().PgConn(), sql, q.Args)
		for result.NextRow() {
			row := make(pg.Row, width)
			for i, value := range result.Values() {
				row[columns[i]] = pg.Value{Text: string(value), Valid: value != nil}
			}
			if !yield(row, nil) {
				_, _ = result.Close() // the caller has an error of its own
				return
			}
		}
		if _, err := result.Close(); err != nil {
			yield(nil, classifyError(err))
		}
	}
}

// snapshotColumnSQL selects a column as Electric does. A cast to text does not always write a
// value as replication does: it gives true for t, and adds a mask to an inet.
func snapshotColumnSQL(column pg.Column) string {
	if column.Type.Name == "bpchar" {
		return pg.Quote(column.Name) // The cast would drop the padding.
	}
	return pg.Quote(column.Name) + "::text"
}

// queryText sends arguments as text of no type, which Postgres reads as it would literals.
func queryText(ctx context.Context, conn *pgconn.PgConn, sql string, args []string) *pgconn.ResultReader {
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = []byte(arg)
	}
	return conn.ExecParams(ctx, sql, values, nil, nil, nil)
}
