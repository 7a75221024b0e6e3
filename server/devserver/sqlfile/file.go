// Package sqlfile owns the development server's one SQLite connection and the
// lock around it. It knows nothing of what is stored.
package sqlfile

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/ncruces/go-sqlite3"
)

// ErrStorage marks every failure of the file, as opposed to a caller's mistake.
var ErrStorage = errors.New("storage")

var errClosed = fmt.Errorf("%w: the server is shutting down", ErrStorage)

// A rollback journal writes a snapshot's new pages once where WAL would write
// them twice. Without fsync the file survives a killed process but not a power
// cut. The exclusive lock keeps a second server out.
const settings = `
	PRAGMA page_size = 16384;
	PRAGMA locking_mode = exclusive;
	PRAGMA synchronous = off;
	PRAGMA journal_size_limit = 1048576;
	PRAGMA cache_size = -65536;
	BEGIN EXCLUSIVE; COMMIT;`

// File is an open SQLite file. It runs one transaction at a time.
type File struct {
	mu sync.Mutex
	tx Tx
}

// Open opens or creates the file at path and runs schema on it.
func Open(path, schema string) (*File, error) {
	conn, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE)
	if err == nil {
		err = conn.Exec(settings + schema)
		if err != nil {
			_ = conn.Close()
		}
	}
	if errors.Is(err, sqlite3.BUSY) {
		return nil, fmt.Errorf("%s is in use by another process", path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	return &File{tx: Tx{conn: conn, statements: map[string]*sqlite3.Stmt{}}}, nil
}

// Transact runs work in a transaction, which commits unless work fails.
func (f *File) Transact(work func(*Tx) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.tx.Exec("BEGIN"); err != nil {
		return err
	}
	defer func() {
		if !f.tx.conn.GetAutocommit() {
			_ = f.tx.conn.Exec("ROLLBACK")
		}
	}()
	if err := work(&f.tx); err != nil {
		return err
	}
	return f.tx.Exec("COMMIT")
}

// Close aborts the transaction in progress and closes the file. It may be called more than once.
func (f *File) Close() error {
	f.tx.closing.Store(true)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, statement := range f.tx.statements {
		_ = statement.Close()
	}
	clear(f.tx.statements)
	return f.tx.conn.Close()
}

// Tx runs statements. It is valid only inside the call to Transact that passed it.
type Tx struct {
	conn       *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
	// closing is set without the lock, so that a long snapshot does not delay a shutdown.
	closing atomic.Bool
}
