package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// publication has one name for all servers, so that a killed one leaves nothing new behind.
const publication = "tabstep_dev"

func (db *DB) ensurePublication(ctx context.Context) error {
	return db.createIfMissing(ctx, `SELECT EXISTS (SELECT FROM pg_publication WHERE pubname = '`+publication+`')`, `CREATE PUBLICATION `+publication)
}

// createIfMissing runs create unless the query finds that its object exists.
func (db *DB) createIfMissing(ctx context.Context, query, create string) error {
	var exists bool
	err := db.pool.QueryRow(ctx, query).Scan(&exists)
	if err != nil || exists {
		return err
	}
	_, err = db.pool.Exec(ctx, create)
	if isDuplicate(err) {
		return nil // another server or request was quicker
	}
	if err != nil {
		return fmt.Errorf("%s: %w", create, err)
	}
	db.notices.Printf("ran %s; it stays until you drop it", create)
	return nil
}

// isDuplicate reports whether an error is duplicate_object, duplicate_schema, duplicate_table or unique_violation.
func isDuplicate(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains([]string{"42710", "42P06", "42P07", "23505"}, pgErr.Code)
}

// Published reports whether the table's changes reach the stream, with whole old rows.
func (r *Relation) Published() bool { return len(r.publishStatements()) == 0 }

func (r *Relation) publishStatements() (statements []string) {
	if r.entry.Identity != "f" {
		statements = append(statements, `ALTER TABLE `+r.Name.SQL()+` REPLICA IDENTITY FULL`)
	}
	if r.entry.Membership == 0 {
		statements = append(statements, `ALTER PUBLICATION `+publication+` ADD TABLE ONLY `+r.Name.SQL())
	}
	return statements
}

// Publish adds the table to the publication, and sets its replica identity to FULL. That changes its description, so r
// is then out of date.
func (db *DB) Publish(ctx context.Context, r *Relation) error {
	var statements []string
	err := pgx.BeginFunc(ctx, db.pool, func(tx pgx.Tx) error {
		// A writer that began earlier would be in neither the stream nor the next snapshot, so wait for them all.
		if _, err := tx.Exec(ctx, `LOCK TABLE ONLY `+r.Name.SQL()+` IN ACCESS EXCLUSIVE MODE`); err != nil {
			return err
		}
		current, err := describe(ctx, tx, r.Name)
		if err != nil {
			return err
		}
		statements = current.publishStatements()
		for _, statement := range statements {
			if _, err := tx.Exec(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot publish %s, which takes its owner and a moment with no open transaction on it: %w", r.Name, classifyError(err))
	}
	for _, statement := range statements {
		db.notices.Printf("ran %s", statement)
	}
	return nil
}
