package tables

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
	"github.com/tabstep/tabstep/server/devserver/writes"
)

// Upload applies or refuses a write, unless its id is known. The caller logs the
// commit, which has no changes unless the write was applied just now.
func Upload(tx *sqlfile.Tx, w writes.Write) (outcome writes.Outcome, commit pg.Transaction, err error) {
	outcome, err = recordedOutcome(tx, w.ID)
	if err != nil || outcome.Repeated {
		return outcome, commit, err
	}
	if err := tx.Exec(`SAVEPOINT ops`); err != nil {
		return outcome, commit, err
	}
	applier := opApplier{tx: tx, rejectMissing: w.RejectMissing, now: time.Now()}
	err = w.Refusal()
	if err == nil && w.Action != "" {
		err = checkAction(tx, w.Action)
	}
	if err == nil {
		outcome.Keys, err = w.EachOp(applier.apply)
	}
	if err == nil {
		commit, err = Commit(tx, applier.changes)
		outcome.TxID = commit.TxID
	} else if !errors.Is(err, sqlfile.ErrStorage) {
		outcome.Refusal = err.Error()
		err = tx.Exec(`ROLLBACK TO ops`)
	}
	if err == nil {
		err = recordOutcome(tx, w.ID, outcome)
	}
	return outcome, commit, err
}

// recordedOutcome returns an outcome that is not Repeated if the id is new.
func recordedOutcome(tx *sqlfile.Tx, id string) (outcome writes.Outcome, err error) {
	var keys string
	outcome.Repeated, err = tx.First(func(row *sqlite3.Stmt) {
		outcome.TxID = row.ColumnInt64(0)
		outcome.Refusal = row.ColumnText(1)
		keys = row.ColumnText(2)
	}, `SELECT txid, refusal, keys FROM writes LEFT JOIN write_keys USING (id) WHERE id = ?`, id)
	if err == nil && keys != "" {
		err = json.Unmarshal([]byte(keys), &outcome.Keys)
	}
	return outcome, err
}

func recordOutcome(tx *sqlfile.Tx, id string, outcome writes.Outcome) error {
	err := tx.Exec(`INSERT INTO writes VALUES (?, ?, ?)`, id, outcome.TxID, outcome.Refusal)
	if err != nil || len(outcome.Keys) == 0 {
		return err
	}
	keys, err := json.Marshal(outcome.Keys)
	if err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO write_keys VALUES (?, ?)`, id, string(keys))
}

// AddAction lets writes name an action. There is no function to run here, so such a write's predicted ops are applied.
func AddAction(tx *sqlfile.Tx, name string) error {
	return tx.Exec(`INSERT OR IGNORE INTO actions VALUES (?)`, name)
}

func checkAction(tx *sqlfile.Tx, name string) error {
	found, err := tx.First(func(*sqlite3.Stmt) {}, `SELECT 1 FROM actions WHERE name = ?`, name)
	if err == nil && !found {
		return fmt.Errorf("there is no action %q: register it with POST /dev/actions", name)
	}
	return err
}
