package tables

import (
	"errors"
	"slices"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
	"github.com/tabstep/tabstep/server/devserver/writes"
)

// Upload applies or refuses a write, unless its id is known. The caller logs the
// commit, which has no changes unless the write was applied just now.
func Upload(tx *sqlfile.Tx, w writes.Write) (outcome writes.Outcome, commit pg.Transaction, err error) {
	outcome.Repeated, err = tx.First(func(row *sqlite3.Stmt) {
		outcome.TxID = row.ColumnInt64(0)
		outcome.Refusal = row.ColumnText(1)
	}, `SELECT txid, refusal FROM writes WHERE id = ?`, w.ID)
	if err != nil || outcome.Repeated {
		return outcome, commit, err
	}
	if err := tx.Exec(`SAVEPOINT ops`); err != nil {
		return outcome, commit, err
	}
	var changes []pg.Change
	err = w.EachOp(func(op writes.Op) error {
		made, err := applyOp(tx, op)
		changes = append(changes, made...)
		return err
	})
	if err == nil {
		commit, err = Commit(tx, changes)
		outcome.TxID = commit.TxID
	} else if !errors.Is(err, sqlfile.ErrStorage) {
		outcome.Refusal = err.Error()
		err = tx.Exec(`ROLLBACK TO ops`)
	}
	if err == nil {
		err = tx.Exec(`INSERT INTO writes VALUES (?, ?, ?)`, w.ID, outcome.TxID, outcome.Refusal)
	}
	return outcome, commit, err
}

// applyOp returns the op's change, or none if its row is gone.
func applyOp(tx *sqlfile.Tx, op writes.Op) ([]pg.Change, error) {
	name, err := op.Table()
	if err != nil {
		return nil, err
	}
	t, err := Find(tx, name)
	if err != nil {
		return nil, err
	}
	key, values, err := op.Resolve(t.Table)
	if err != nil {
		return nil, err
	}
	blank := make(pg.Row, len(t.Columns))
	var before, after pg.Row
	if op.Op == "insert" {
		after = withFields(blank, values)
	} else {
		before, err = t.findByKey(t.KeyOf(withFields(blank, key)))
		if before == nil {
			return nil, err
		}
		if op.Op == "update" {
			after = withFields(before, values)
		}
	}
	change, err := t.checkAndWrite(before, after)
	return []pg.Change{change}, err
}

func withFields(base pg.Row, fields []writes.Field) pg.Row {
	row := slices.Clone(base)
	for _, field := range fields {
		row[field.Column] = field.Value
	}
	return row
}
