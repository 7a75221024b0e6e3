// Package postgres owns all that the development server sends to Postgres and reads from it:
// the catalogue, the publication, snapshots and the replication stream. Values
// stay in text form and travel as parameters. It knows nothing of logs or HTTP.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// ErrUnavailable marks a failure that is not the request's fault, and that may be temporary.
var ErrUnavailable = errors.New("the database is unavailable")

// settings fix the text of values as Electric does, on every connection.
var settings = map[string]string{
	"bytea_output":       "hex",
	"datestyle":          "ISO, DMY",
	"timezone":           "UTC",
	"intervalstyle":      "iso_8601",
	"extra_float_digits": "1",
	"client_encoding":    "UTF8",
	"application_name":   "tabstep-dev",
	// Replication ignores row security, so a snapshot must fail rather than obey it.
	"row_security": "off",
}

// DB is a pool of connections to one database.
type DB struct {
	pool    *pgxpool.Pool
	notices *log.Logger
}

// Connect checks that the database at url can be replicated. notices is told of every change made to it.
func Connect(ctx context.Context, url string, notices *log.Logger) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("--postgres: %w", err)
	}
	params := config.ConnConfig.RuntimeParams
	maps.DeleteFunc(params, func(name, _ string) bool { return settings[strings.ToLower(name)] != "" })
	maps.Copy(params, settings)
	// Waiting for a table's lock makes the table's other users wait too.
	params["lock_timeout"] = "5s"
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	var level string
	err = pool.QueryRow(ctx, `SHOW wal_level`).Scan(&level)
	if err == nil && level != "logical" {
		err = fmt.Errorf("wal_level is %s, but must be logical: run ALTER SYSTEM SET wal_level = logical, then restart Postgres", level)
	}
	if err != nil {
		pool.Close()
		return nil, err
	}
	return &DB{pool, notices}, nil
}

// Close waits for the queries in progress and closes the connections.
func (db *DB) Close() { db.pool.Close() }

// IsInvalidText reports whether Postgres could not read a value as its type.
func IsInvalidText(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == "22P02"
}

// classifyError wraps an error in ErrUnavailable, unless the same request would get it again. Those are the errors of
// missing features (class 0A), data (22), syntax and privileges (42), and limits (54).
func classifyError(err error) error {
	if err == nil {
		return nil
	}
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if ok && slices.Contains([]string{"0A", "22", "42", "54"}, pgErr.Code[:2]) {
		return pgErr
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
