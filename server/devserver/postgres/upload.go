package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/writes"
)

// outcomesTable holds each uploaded id's outcome. It is in the database so that it commits with the write.
const (
	outcomesSchema    = "tabstep_dev"
	outcomesTable     = outcomesSchema + ".writes"
	createOutcomesSQL = `CREATE SCHEMA IF NOT EXISTS ` + outcomesSchema + `; CREATE TABLE ` + outcomesTable +
		` (id text PRIMARY KEY, txid int8 NOT NULL, refusal text NOT NULL DEFAULT '')`
)

// Upload applies or refuses a write, unless its id is known. Any error is an ErrUnavailable.
func (db *DB) Upload(ctx context.Context, w writes.Write) (outcome writes.Outcome, err error) {
	err = db.createIfMissing(ctx, `SELECT to_regclass('`+outcomesTable+`') IS NOT NULL`, createOutcomesSQL)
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
	outcome.Repeated = errors.Is(err, pgx.ErrNoRows)
	if outcome.Repeated {
		err = tx.QueryRow(ctx, `SELECT txid, refusal FROM `+outcomesTable+` WHERE id = $1`, w.ID).Scan(&outcome.TxID, &outcome.Refusal)
		return outcome, err
	}
	if err == nil {
		_, err = tx.Exec(ctx, `SAVEPOINT ops`)
	}
	if err != nil {
		return outcome, err
	}
	err = applyOps(ctx, tx, w)
	if err == nil || errors.Is(err, ErrUnavailable) {
		return outcome, err
	}
	outcome.Refusal = err.Error()
	_, err = tx.Exec(ctx, `ROLLBACK TO ops`)
	if err == nil {
		_, err = tx.Exec(ctx, `UPDATE `+outcomesTable+` SET refusal = $2 WHERE id = $1`, w.ID, outcome.Refusal)
	}
	return outcome, err
}

func applyOps(ctx context.Context, tx pgx.Tx, w writes.Write) error {
	described := map[pg.Name]*Relation{}
	err := w.EachOp(func(op writes.Op) error {
		name, err := op.Table()
		if err == nil && name.Schema == outcomesSchema {
			err = fmt.Errorf("%s is the server's own, and takes no uploads", name)
		}
		if err == nil && described[name] == nil {
			described[name], err = describe(ctx, tx, name)
		}
		if err != nil {
			return err
		}
		sql, args, err := opStatement(described[name].Table, op)
		if err != nil || sql == "" {
			return err
		}
		return classifyWriteError(tx.Conn().PgConn().ExecParams(ctx, sql, args, nil, nil, nil).Read().Err)
	})
	if err != nil {
		return err
	}
	// A deferred constraint must fail while the refusal can still be recorded.
	_, err = tx.Exec(ctx, `SET CONSTRAINTS ALL IMMEDIATE`)
	return classifyWriteError(err)
}

// opStatement returns the SQL for an op, with the catalogue's names and with its values as parameters. The SQL is
// empty if there is nothing to do.
func opStatement(t *pg.Table, op writes.Op) (sql string, args [][]byte, err error) {
	key, values, err := op.Resolve(t)
	if err != nil {
		return "", nil, err
	}
	if op.Op == "update" && len(values) == 0 {
		return "", nil, nil
	}
	bind := func(fields []writes.Field) (columns, parameters string) {
		var names, numbers []string
		for _, field := range fields {
			var arg []byte // nil is NULL.
			if field.Value.Valid {
				arg = []byte(field.Value.Text)
			}
			args = append(args, arg)
			names = append(names, pg.Quote(t.Columns[field.Column].Name))
			numbers = append(numbers, fmt.Sprint("$", len(args)))
		}
		return "(" + strings.Join(names, ", ") + ")", "(" + strings.Join(numbers, ", ") + ")"
	}
	columns, parameters := bind(values)
	keyColumns, keyParameters := bind(key)
	where := ` WHERE ` + keyColumns + ` = ` + keyParameters
	switch op.Op {
	case "insert":
		return `INSERT INTO ` + t.Name.SQL() + ` ` + columns + ` VALUES ` + parameters, args, nil
	case "update":
		return `UPDATE ONLY ` + t.Name.SQL() + ` SET ` + columns + ` = ROW` + parameters + where, args, nil
	}
	return `DELETE FROM ONLY ` + t.Name.SQL() + where, args, nil
}

// classifyWriteError is classifyError for a write, whose refusal it words for the user. It also takes as refusals the
// errors that only a write gets: those of constraints (class 23), of check options (44), and those that a trigger
// raises (P0).
func classifyWriteError(err error) error {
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
