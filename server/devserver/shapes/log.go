package shapes

import (
	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
)

// CreateSQL creates this package's tables in the SQLite file. Messages are stored as they
// are sent, so serving a log is a copy.
const CreateSQL = `
	CREATE TABLE IF NOT EXISTS logs (
		id INTEGER PRIMARY KEY, handle TEXT NOT NULL UNIQUE, relation TEXT NOT NULL, definition TEXT NOT NULL,
		UNIQUE (relation, definition));
	CREATE TABLE IF NOT EXISTS chunks (
		log INTEGER NOT NULL REFERENCES logs ON DELETE CASCADE, number INTEGER NOT NULL,
		rows INTEGER NOT NULL, messages BLOB NOT NULL, PRIMARY KEY (log, number));
	CREATE TABLE IF NOT EXISTS entries (
		log INTEGER NOT NULL REFERENCES logs ON DELETE CASCADE, lsn INTEGER NOT NULL, op INTEGER NOT NULL,
		message BLOB NOT NULL, PRIMARY KEY (log, lsn, op));
	PRAGMA foreign_keys = on;`

// Log is a shape's log. It is valid only in the transaction that returned it.
type Log struct {
	Handle string
	id     int64
	tx     *sqlfile.Tx
}

// FindLog returns the shape's log, or nil if it has none.
func (s *Shape) FindLog(tx *sqlfile.Tx) (*Log, error) {
	return findLog(tx, `relation = ? AND definition = ?`, s.table.Name.String(), s.identity)
}

// FindLogByHandle returns the log that has a handle, or nil.
func FindLogByHandle(tx *sqlfile.Tx, handle string) (*Log, error) {
	return findLog(tx, `handle = ?`, handle)
}

func findLog(tx *sqlfile.Tx, condition string, args ...any) (log *Log, err error) {
	_, err = tx.First(func(row *sqlite3.Stmt) {
		log = &Log{id: row.ColumnInt64(0), Handle: row.ColumnText(1), tx: tx}
	}, `SELECT id, handle FROM logs WHERE `+condition, args...)
	return log, err
}

func (l *Log) add(at Offset, message []byte) error {
	return l.tx.Exec(`INSERT INTO entries VALUES (?, ?, ?, ?)`, l.id, at.LSN, at.Op, message)
}

// Delete drops the log.
func (l *Log) Delete() error { return l.tx.Exec(`DELETE FROM logs WHERE id = ?`, l.id) }

// Expire drops every log of a table.
func Expire(tx *sqlfile.Tx, table pg.Name) error {
	return tx.Exec(`DELETE FROM logs WHERE relation = ?`, table.String())
}
