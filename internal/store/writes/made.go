package writes

import (
	"strings"

	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// The ids of the latest writes are kept in tabstep_written, for a page whose runtime crashed before it could say that they were made.
const (
	keptIDs       = 4096
	pruneIDsEvery = 64
)

// joinedWith follows the id of a write that was coalesced, and comes before the id of the write that it joined.
// The two share a column, so that coalescing needs no new file format.
const joinedWith = " joined "

func rememberMade(db *sqlite.Conn, id, joinedID string) error {
	if joinedID != "" {
		id += joinedWith + joinedID
	}
	if err := db.Run("insert into tabstep_written (id) values (?)", table.TextValue(id)); err != nil {
		return err
	}
	count := db.Raw.LastInsertRowID()
	if count%pruneIDsEvery != 0 {
		return nil
	}
	return db.Run("delete from tabstep_written where n <= ?", table.IntValue(count-keptIDs))
}

// FindMade reports whether a write has been made, and returns the id of the one that it has joined, if any.
func FindMade(db *sqlite.Conn, id string) (joinedID string, wasMade bool, err error) {
	const find = "select id from tabstep_written where id = ? or instr(id, ?) = 1 order by n desc limit 1"
	found, err := db.Rows(find, table.TextValue(id), table.TextValue(id+joinedWith))
	if len(found) == 0 {
		return "", false, err
	}
	_, joinedID, _ = strings.Cut(found[0][0].Bytes, joinedWith)
	return joinedID, true, nil
}
