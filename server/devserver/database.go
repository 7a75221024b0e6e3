package devserver

import (
	"iter"
	"sync"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/shapes"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
	"github.com/tabstep/tabstep/server/devserver/tables"
)

// database is the SQLite file, which holds the shape logs and, without Postgres, the tables. A change and its log
// entries are one SQLite transaction and nothing is kept in memory, so a restart loses nothing.
type database struct {
	file *sqlfile.File

	mu sync.Mutex
	// written is closed and replaced after every write.
	written chan struct{}
}

func openDatabase(path string) (*database, error) {
	file, err := sqlfile.Open(path, tables.CreateSQL+shapes.CreateSQL)
	if err != nil {
		return nil, err
	}
	return &database{file: file, written: make(chan struct{})}, nil
}

// nextWrite returns a channel that the next write closes. Call it before reading, so that no write falls between the
// read and the wait.
func (d *database) nextWrite() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.written
}

// write runs a transaction and wakes the waiting polls.
func (d *database) write(work func(*sqlfile.Tx) error) error {
	if err := d.file.Transact(work); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	close(d.written)
	d.written = make(chan struct{})
	return nil
}

// commit logs the changes that work made as one transaction.
func (d *database) commit(work func(*sqlfile.Tx) ([]pg.Change, error)) (position pg.CommitPosition, err error) {
	err = d.write(func(tx *sqlfile.Tx) error {
		changes, err := work(tx)
		if err != nil {
			return err
		}
		transaction, err := tables.Commit(tx, changes)
		if err != nil {
			return err
		}
		position = transaction.CommitPosition
		return shapes.AppendToLogs(tx, transaction)
	})
	return position, err
}

// replaceTable creates a table that holds rows, in place of any table of that name, whose logs it expires.
func (d *database) replaceTable(definition *pg.Table, rows iter.Seq[pg.Row]) error {
	return d.write(func(tx *sqlfile.Tx) error {
		table, err := createEmptyTable(tx, definition)
		if err != nil {
			return err
		}
		for row := range rows {
			if err := table.Write(nil, row); err != nil {
				return err
			}
		}
		return nil
	})
}

func createEmptyTable(tx *sqlfile.Tx, definition *pg.Table) (*tables.Table, error) {
	if err := shapes.Expire(tx, definition.Name); err != nil {
		return nil, err
	}
	return tables.Create(tx, definition)
}
