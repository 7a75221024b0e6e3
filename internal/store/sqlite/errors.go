package sqlite

import (
	"errors"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/fault"
)

// Explain gives an error from SQLite the code and words that a user needs. An error that has a code keeps it,
// and any other is a bug in tabstep.
func Explain(err error) fault.Error {
	var known fault.Error
	switch {
	case err == nil || errors.As(err, &known):
	case errors.Is(err, sqlite3.FULL):
		err = fault.New(fault.StorageFull, "the browser's storage quota is used up, and nothing was saved; free some space")
	case errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB) || errors.Is(err, sqlite3.IOERR_DATA):
		err = fault.New(fault.StorageDamaged, "the database file is damaged (%v)", err)
	case errors.As(err, new(sqlite3.ErrorCode)):
		err = fault.New(fault.StorageFailed, "the database file could not be read or written, and nothing was saved (%v)", err)
	}
	return fault.From(err)
}
