package upload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// RowWriter applies ops to one table. It authorises nothing and records nothing, so apps use a Handler instead.
type RowWriter struct {
	Table
	// Only leaves alone the tables that inherit from this one.
	Only bool
	// Text, unless nil, turns a column's JSON value into Postgres's text, or into nil for NULL. Otherwise Postgres
	// converts the value, with json_populate_record. It is not used for relative changes.
	Text func(column string, value json.RawMessage) (*string, error)
}

// Apply applies an op, and returns what the server gave to its TemporaryColumns. A new row is made of op.Values, which
// must therefore include the key. Values for columns that the table does not list are left out.
func (w RowWriter) Apply(ctx context.Context, tx pgx.Tx, op Op) (serverSet Fields, err error) {
	types, err := w.typesFor(ctx, tx, op)
	if err != nil {
		return nil, err
	}
	run := opRun{writer: w, tx: tx, op: op, types: types}
	switch {
	case op.Op == "insert":
		return run.insert(ctx)
	case op.Op == "upsert" && len(w.ServerSetKey) == 0:
		return nil, run.upsert(ctx)
	}
	err = run.updateOrDelete(ctx)
	if len(op.Changes)+len(op.Expect) > 0 && lacksOperator(err) {
		return nil, Refusal("expect, add and remove need a column whose values Postgres can compare")
	}
	return nil, err
}

// typesFor returns the table's types, or nil for an op that needs none.
func (w RowWriter) typesFor(ctx context.Context, tx pgx.Tx, op Op) (map[string]columnType, error) {
	needed := slices.Concat(sortedNames(op.Changes), sortedNames(op.Expect), op.temporary)
	if len(needed) == 0 {
		return nil, nil
	}
	types, err := readColumnTypes(ctx, tx, w.Name)
	if err != nil {
		return nil, err
	}
	for _, column := range needed {
		if !w.offers(column) {
			return nil, refusef("cannot write to the column %q", column)
		}
		if _, exists := types[column]; !exists {
			// This is no refusal, since a migration may be on its way.
			return nil, fmt.Errorf("the table %s has no column %q", w.Name, column)
		}
	}
	return types, nil
}

// lacksOperator reports whether the statement itself, and not a trigger, compared values of a type without equality.
func lacksOperator(err error) bool {
	const undefinedFunction = "42883"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == undefinedFunction && failure.Where == ""
}

// opRun is one op on its way into a table.
type opRun struct {
	writer RowWriter
	tx     pgx.Tx
	op     Op
	types  map[string]columnType
}

func (r opRun) newStatement() *statement { return &statement{writer: r.writer, types: r.types} }

func (r opRun) exec(ctx context.Context, s *statement, sql string) error {
	if s.err != nil {
		return s.err
	}
	_, err := r.tx.Exec(ctx, sql, s.arguments()...)
	return err
}

// scan runs a statement that returns one row, or else pgx.ErrNoRows.
func (r opRun) scan(ctx context.Context, s *statement, sql string, into any) error {
	if s.err != nil {
		return s.err
	}
	return r.tx.QueryRow(ctx, sql, s.arguments()...).Scan(into)
}

func (r opRun) insert(ctx context.Context) (serverSet Fields, err error) {
	s := r.newStatement()
	sql := s.insert(r.op.Values)
	if len(r.op.temporary) == 0 {
		return nil, r.exec(ctx, s, sql)
	}
	var values []json.RawMessage
	err = r.scan(ctx, s, sql+` RETURNING `+s.keyValues(r.op.temporary), &values)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, Refusal("a trigger skipped the insert, so the row has no key")
	}
	serverSet = Fields{}
	for i, value := range values {
		serverSet[r.op.temporary[i]] = value
	}
	return serverSet, err
}

func (r opRun) upsert(ctx context.Context) error {
	s := r.newStatement()
	return r.exec(ctx, s, s.upsert(r.op.Values))
}

func (r opRun) updateOrDelete(ctx context.Context) error {
	s := r.newStatement()
	var sql string
	if r.op.Op == "delete" {
		sql = s.delete(r.op.Key)
	} else {
		sql = s.update(r.op)
	}
	if s.err != nil {
		return s.err
	}
	isGone, err := r.checkRow(ctx)
	if err != nil || sql == "" {
		return err
	}
	if isGone {
		// Postgres still refuses a bad amount or element. A row that has appeared since was not checked, and stays as it is.
		sql += ` AND false`
	}
	return r.exec(ctx, s, sql)
}

// checkRow refuses the op unless its row is as the op needs it. It locks the row, so that this stays true. For an op
// that needs nothing of its row, it does not look.
func (r opRun) checkRow(ctx context.Context) (isGone bool, err error) {
	// An upsert comes here if the server sets the key, and so the client may not choose the key of a new row.
	mustExist := r.op.Expect != nil || r.op.Op == "upsert" || r.op.Op == "update" && r.writer.RejectMissing
	s := r.newStatement()
	requirements := s.requirements(r.op)
	if !mustExist && len(requirements) == 0 {
		return false, nil
	}
	var met []bool
	err = r.scan(ctx, s, s.lockAndTest(r.op.Key, requirements), &met)
	isGone = errors.Is(err, pgx.ErrNoRows)
	switch {
	case isGone && mustExist:
		return true, refusef("the row of %q is gone", r.op.Collection)
	case isGone:
		return true, nil
	case err != nil:
		return false, err
	}
	if i := slices.Index(met, false); i >= 0 {
		return false, requirements[i].refusal
	}
	return false, nil
}
