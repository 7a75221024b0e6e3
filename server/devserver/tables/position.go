package tables

import (
	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
)

// LatestCommit returns the latest commit.
func LatestCommit(tx *sqlfile.Tx) (at pg.CommitPosition, err error) {
	_, err = tx.First(func(row *sqlite3.Stmt) {
		at = pg.CommitPosition{TxID: row.ColumnInt64(0), LSN: row.ColumnInt64(1)}
	}, `SELECT txid, lsn FROM position`)
	return at, err
}

// Commit gives changes the next position. LSNs leave gaps, as in Postgres,
// where they count bytes.
func Commit(tx *sqlfile.Tx, changes []pg.Change) (pg.Transaction, error) {
	if err := tx.Exec(`UPDATE position SET txid = txid + 1, lsn = lsn + ?`, 48+136*len(changes)); err != nil {
		return pg.Transaction{}, err
	}
	at, err := LatestCommit(tx)
	return pg.Transaction{CommitPosition: at, Changes: changes}, err
}
