// Package tables owns the tables of the SQLite backend: it stands in for Postgres, in the SQLite file. It knows
// nothing of shapes or HTTP.
package tables

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
)

// CreateSQL creates this package's tables in the SQLite file. The txid and LSN counters start far apart, so that a
// client which mixes them up fails.
const CreateSQL = `
	CREATE TABLE IF NOT EXISTS catalog (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, definition TEXT NOT NULL);
	CREATE TABLE IF NOT EXISTS position (txid INTEGER NOT NULL, lsn INTEGER NOT NULL);
	CREATE TABLE IF NOT EXISTS writes (id TEXT PRIMARY KEY, txid INTEGER NOT NULL, refusal TEXT NOT NULL) WITHOUT ROWID;
	CREATE TABLE IF NOT EXISTS write_keys (id TEXT PRIMARY KEY, keys TEXT NOT NULL) WITHOUT ROWID;
	CREATE TABLE IF NOT EXISTS actions (name TEXT PRIMARY KEY) WITHOUT ROWID;
	CREATE TABLE IF NOT EXISTS rules (storage TEXT PRIMARY KEY, rules TEXT NOT NULL) WITHOUT ROWID;
	CREATE TABLE IF NOT EXISTS serials (storage TEXT, name TEXT, last INTEGER NOT NULL, PRIMARY KEY (storage, name)) WITHOUT ROWID;
	INSERT INTO position SELECT 700, 24000000 WHERE NOT EXISTS (SELECT 1 FROM position);`

// Table is a stored table. It is valid only in the transaction that returned it.
type Table struct {
	*pg.Table
	Rules Rules
	tx    *sqlfile.Tx
	// storageName names the SQLite table that has the rows. It is made from a
	// number, so no name that a user chose is ever part of a statement.
	storageName string
}

// NotFoundError reports a table that does not exist.
type NotFoundError struct{ Name pg.Name }

func (e NotFoundError) Error() string { return fmt.Sprintf("table %s does not exist", e.Name) }

// Create makes an empty table, in place of any that has its name.
func Create(tx *sqlfile.Tx, definition *pg.Table) (*Table, error) {
	encoded, err := json.Marshal(definition)
	if err != nil {
		return nil, err
	}
	const upsert = `INSERT INTO catalog (name, definition) VALUES (?, ?)
		ON CONFLICT (name) DO UPDATE SET definition = excluded.definition`
	if err := tx.Exec(upsert, definition.Name.String(), string(encoded)); err != nil {
		return nil, err
	}
	t, err := Find(tx, definition.Name)
	if err != nil {
		return nil, err
	}
	if err := t.SetRules(Rules{}); err != nil {
		return nil, err
	}
	if err := tx.Exec(`DROP TABLE IF EXISTS ` + t.storageName); err != nil {
		return nil, err
	}
	return t, tx.Exec(`CREATE TABLE ` + t.storageName + ` (id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, row BLOB NOT NULL)`)
}

// Find returns the named table, or a NotFoundError.
func Find(tx *sqlfile.Tx, name pg.Name) (*Table, error) {
	for row, err := range tx.Query(`SELECT id, definition FROM catalog WHERE name = ?`, name.String()) {
		if err != nil {
			return nil, err
		}
		return decodeTable(tx, row)
	}
	return nil, NotFoundError{name}
}

// All returns every table, by name.
func All(tx *sqlfile.Tx) ([]*Table, error) {
	var all []*Table
	for row, err := range tx.Query(`SELECT id, definition FROM catalog ORDER BY name`) {
		if err != nil {
			return nil, err
		}
		t, err := decodeTable(tx, row)
		if err != nil {
			return nil, err
		}
		all = append(all, t)
	}
	return all, nil
}

func decodeTable(tx *sqlfile.Tx, row *sqlite3.Stmt) (*Table, error) {
	t := &Table{tx: tx, storageName: "rows_" + strconv.FormatInt(row.ColumnInt64(0), 10)}
	if err := row.ColumnJSON(1, &t.Table); err != nil {
		return nil, err
	}
	return t, t.loadRules()
}
