package upload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// permanentCode matches Postgres's codes for bad values, constraints, generated columns, limits of size, and what a
// trigger raises.
var permanentCode = regexp.MustCompile(`^(22|23|428C9|44|54|P0)`)

// applyOnce applies a write and records its outcome in one transaction, unless its id has an outcome already.
func (h Handler) applyOnce(ctx context.Context, user string, write Write) (outcome Outcome, err error) {
	// At this level a concurrent repeat waits at the INSERT, and then sees the first one's row.
	options := pgx.TxOptions{IsoLevel: pgx.ReadCommitted}
	err = pgx.BeginTxFunc(ctx, h.Pool, options, func(tx pgx.Tx) error {
		const claim = `INSERT INTO tabstep_writes (user_id, id) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING txid`
		var txid int64
		err := tx.QueryRow(ctx, claim, user, write.ID).Scan(&txid)
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			outcome, err = recordedOutcome(ctx, tx, user, write)
		case err == nil:
			outcome, err = h.applyAndRecord(ctx, tx, user, write, uint32(txid))
		}
		return err
	})
	return outcome, err
}

func (h Handler) applyAndRecord(ctx context.Context, tx pgx.Tx, user string, write Write, txid uint32) (Outcome, error) {
	if _, err := tx.Exec(ctx, `SAVEPOINT tabstep_write`); err != nil {
		return Outcome{}, err
	}
	keys, err := h.apply(ctx, tx, user, write)
	if err == nil {
		// A deferred constraint must fail while its refusal can still be recorded.
		_, err = tx.Exec(ctx, `SET CONSTRAINTS ALL IMMEDIATE`)
	}
	if reason := refusalReason(h.inAppsWords(err)); reason != "" {
		return Outcome{Rejected: reason}, recordRefusal(ctx, tx, user, write.ID, reason)
	}
	if err != nil {
		return Outcome{}, err
	}
	// A repeat looks for keys only if the write has a temporary key. So any other write gets none, even from an action.
	if !write.HasTemporaryKey() || len(keys) == 0 {
		return Outcome{TxID: txid}, nil
	}
	return Outcome{TxID: txid, Keys: keys}, recordKeys(ctx, tx, user, write.ID, keys)
}

// inAppsWords turns the error of a constraint that has a message into a refusal, and returns any other as it is.
func (h Handler) inAppsWords(err error) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || !permanentCode.MatchString(failure.Code) {
		return err
	}
	if message := h.ConstraintMessages[failure.ConstraintName]; message != "" {
		return Refusal(message)
	}
	return err
}

// refusalReason returns what to tell the client of an error that a repeat would get too, and "" for any other.
func refusalReason(err error) string {
	const unexplained = "the server refused the write"
	if refusal, ok := errors.AsType[Refusal](err); ok {
		// The app's reason may quote the client, and Postgres cannot store every string.
		storable := strings.ToValidUTF8(strings.ReplaceAll(string(refusal), "\x00", "\uFFFD"), "\uFFFD")
		return cmp.Or(storable, unexplained)
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && permanentCode.MatchString(failure.Code) {
		return cmp.Or(failure.Message, unexplained)
	}
	return ""
}

func recordRefusal(ctx context.Context, tx pgx.Tx, user, id, reason string) error {
	if _, err := tx.Exec(ctx, `ROLLBACK TO tabstep_write`); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `UPDATE tabstep_writes SET refusal = $3 WHERE (user_id, id) = ($1, $2)`, user, id, reason)
	return err
}

func recordKeys(ctx context.Context, tx pgx.Tx, user, id string, keys []KeyChange) error {
	encoded, err := json.Marshal(keys)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `INSERT INTO tabstep_keys (user_id, id, keys) VALUES ($1, $2, $3)`, user, id, string(encoded))
	return err
}

func recordedOutcome(ctx context.Context, tx pgx.Tx, user string, write Write) (Outcome, error) {
	const thisWrite = ` WHERE (user_id, id) = ($1, $2)`
	var txid int64
	var refusal *string
	err := tx.QueryRow(ctx, `SELECT txid, refusal FROM tabstep_writes`+thisWrite, user, write.ID).Scan(&txid, &refusal)
	if err != nil {
		return Outcome{}, err
	}
	if refusal != nil {
		return Outcome{Rejected: refusalReason(Refusal(*refusal))}, nil
	}
	outcome := Outcome{TxID: uint32(txid)}
	if !write.HasTemporaryKey() {
		return outcome, nil
	}
	err = tx.QueryRow(ctx, `SELECT keys FROM tabstep_keys`+thisWrite, user, write.ID).Scan(&outcome.Keys)
	if errors.Is(err, pgx.ErrNoRows) {
		return outcome, nil
	}
	return outcome, err
}
