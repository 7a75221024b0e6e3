package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/writes"
	"github.com/tabstep/tabstep/server/upload"
)

// outcomesTable holds each uploaded id's outcome, and keysTable the keys that the server set for it. They are in the
// database so that they commit with the write.
const (
	outcomesSchema    = "tabstep_dev"
	outcomesTable     = outcomesSchema + ".writes"
	createOutcomesSQL = `CREATE SCHEMA IF NOT EXISTS ` + outcomesSchema + `; CREATE TABLE ` + outcomesTable +
		` (id text PRIMARY KEY, txid int8 NOT NULL, refusal text NOT NULL DEFAULT '')`
	keysTable     = outcomesSchema + ".keys"
	createKeysSQL = `CREATE TABLE ` + keysTable + ` (id text PRIMARY KEY, keys json NOT NULL)`
)

// Upload applies or refuses a write, unless its id is known. Any error is an ErrUnavailable.
func (db *DB) Upload(ctx context.Context, w writes.Write) (outcome writes.Outcome, err error) {
	err = db.createIfMissing(ctx, `SELECT to_regclass('`+outcomesTable+`') IS NOT NULL`, createOutcomesSQL)
	if err == nil && w.HasTemporaryKey() {
		err = db.createIfMissing(ctx, `SELECT to_regclass('`+keysTable+`') IS NOT NULL`, createKeysSQL)
	}
	if err == nil {
		// Under READ COMMITTED, an upload that waited for another with the same id goes on to see that one's outcome.
		err = pgx.BeginTxFunc(ctx, db.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) (err error) {
			outcome, err = uploadOnce(ctx, tx, w)
			return err
		})
	}
	if err != nil && !errors.Is(err, ErrUnavailable) {
		err = fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return outcome, err
}

func uploadOnce(ctx context.Context, tx pgx.Tx, w writes.Write) (outcome writes.Outcome, err error) {
	err = tx.QueryRow(ctx, `INSERT INTO `+outcomesTable+` (id, txid) VALUES ($1, pg_current_xact_id()::text::int8)
		ON CONFLICT DO NOTHING RETURNING txid`, w.ID).Scan(&outcome.TxID)
	if errors.Is(err, pgx.ErrNoRows) {
		return recordedOutcome(ctx, tx, w)
	}
	if err == nil {
		_, err = tx.Exec(ctx, `SAVEPOINT ops`)
	}
	if err != nil {
		return outcome, err
	}
	keys, err := applyWrite(ctx, tx, w)
	switch {
	case errors.Is(err, ErrUnavailable):
		return outcome, err
	case err != nil:
		outcome.Refusal = cmp.Or(err.Error(), "the server refused the write")
		_, err = tx.Exec(ctx, `ROLLBACK TO ops`)
		if err == nil {
			_, err = tx.Exec(ctx, `UPDATE `+outcomesTable+` SET refusal = $2 WHERE id = $1`, w.ID, outcome.Refusal)
		}
	case w.HasTemporaryKey() && len(keys) > 0:
		outcome.Keys = keys
		_, err = tx.Exec(ctx, `INSERT INTO `+keysTable+` VALUES ($1, $2)`, w.ID, keys)
	}
	return outcome, err
}

func recordedOutcome(ctx context.Context, tx pgx.Tx, w writes.Write) (writes.Outcome, error) {
	outcome := writes.Outcome{Repeated: true}
	err := tx.QueryRow(ctx, `SELECT txid, refusal FROM `+outcomesTable+` WHERE id = $1`, w.ID).Scan(&outcome.TxID, &outcome.Refusal)
	if err == nil && w.HasTemporaryKey() {
		err = tx.QueryRow(ctx, `SELECT (SELECT keys FROM `+keysTable+` WHERE id = $1)`, w.ID).Scan(&outcome.Keys)
	}
	return outcome, err
}

func applyWrite(ctx context.Context, tx pgx.Tx, w writes.Write) (keys []upload.KeyChange, err error) {
	switch {
	case w.Refusal() != nil:
		err = w.Refusal()
	case w.Action != "":
		keys, err = callAction(ctx, tx, w.Write)
	default:
		keys, err = applyOps(ctx, tx, w)
	}
	if err != nil {
		return nil, err
	}
	// A deferred constraint must fail while the refusal can still be recorded.
	_, err = tx.Exec(ctx, `SET CONSTRAINTS ALL IMMEDIATE`)
	return keys, classifyWriteError(err)
}

func applyOps(ctx context.Context, tx pgx.Tx, w writes.Write) ([]upload.KeyChange, error) {
	described := map[pg.Name]*Relation{}
	return w.EachOp(func(op upload.Op) (upload.Fields, error) {
		name, err := writes.TableName(op)
		if err == nil && name.Schema == outcomesSchema {
			err = fmt.Errorf("%s is the server's own, and takes no uploads", name)
		}
		if err == nil && described[name] == nil {
			described[name], err = describe(ctx, tx, name)
		}
		if err != nil {
			return nil, err
		}
		table := described[name].Table
		if _, _, err := writes.Resolve(op, table); err != nil {
			return nil, err
		}
		serverSet, err := rowWriter(table, w.RejectMissing).Apply(ctx, tx, op)
		return serverSet, classifyWriteError(err)
	})
}

// rowWriter offers every column of a table, and reads values as the SQLite backend does.
func rowWriter(t *pg.Table, rejectMissing bool) upload.RowWriter {
	table := upload.Table{Name: t.Name.SQL(), RejectMissing: rejectMissing}
	for _, column := range t.Columns {
		table.Columns = append(table.Columns, column.Name)
	}
	for _, column := range t.Key {
		table.Key = append(table.Key, t.Columns[column].Name)
	}
	text := func(column string, value json.RawMessage) (*string, error) {
		field, err := writes.ResolveField(t, column, value)
		if err != nil {
			return nil, upload.Refusal(err.Error())
		}
		if !field.Value.Valid {
			return nil, nil
		}
		return &field.Value.Text, nil
	}
	return upload.RowWriter{Table: table, Only: true, Text: text}
}

// classifyWriteError is classifyError for a write, whose refusal it words for the user. It also takes as refusals the
// errors that only a write gets: those of constraints (class 23), of check options (44), and those that a trigger
// raises (P0).
func classifyWriteError(err error) error {
	if errors.As(err, new(upload.Refusal)) {
		return err
	}
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return classifyError(err)
	}
	err = classifyError(err)
	isWriteRefusal := slices.Contains([]string{"23", "44", "P0"}, pgErr.Code[:2])
	if errors.Is(err, ErrUnavailable) && !isWriteRefusal {
		return err
	}
	if pgErr.Detail != "" {
		return errors.New(pgErr.Message + ": " + pgErr.Detail)
	}
	return errors.New(pgErr.Message)
}
