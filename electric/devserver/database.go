package devserver

import (
	"iter"
	"sync"

	"github.com/tabstep/tabstep/electric/devserver/pg"
	"github.com/tabstep/tabstep/electric/devserver/shapes"
	"github.com/tabstep/tabstep/electric/devserver/sqlfile"
	"github.com/tabstep/tabstep/electric/devserver/tables"
)

// database joins tables to logs. A change and its log entries are one SQLite
// transaction and nothing is kept in memory, so a restart loses nothing.
type database struct {
	file *sqlfile.File

	mu sync.Mutex
	// written is closed and replaced after every write.
	written chan struct{}
}

func openDatabase(path string) (*database, error) {
	file, err := sqlfile.Open(path, tables.Schema+shapes.Schema)
	if err != nil {
		return nil, err
	}
	return &database{file: file, written: make(chan struct{})}, nil
}

// nextWrite is taken before reading, so that no write falls between the read and the wait.
func (d *database) nextWrite() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.written
}

// write runs a transaction and wakes the waiting polls.
func (d *database) write(work func(*sqlfile.Tx) error) error {
	if err := d.file.Do(work); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	close(d.written)
	d.written = make(chan struct{})
	return nil
}

// commit logs the changes that work made as one transaction.
func (d *database) commit(work func(*sqlfile.Tx) ([]pg.Change, error)) (at pg.Position, err error) {
	err = d.write(func(tx *sqlfile.Tx) error {
		changes, err := work(tx)
		if err != nil {
			return err
		}
		transaction, err := tables.Commit(tx, changes)
		if err != nil {
			return err
		}
		at = transaction.Position
		return shapes.Append(tx, transaction)
	})
	return at, err
}

// replaceTable creates a table that holds rows, and expires the logs of its predecessor.
func (d *database) replaceTable(definition *pg.Table, rows iter.Seq[pg.Row]) error {
	return d.write(func(tx *sqlfile.Tx) error {
		table, err := tables.Create(tx, definition)
		if err != nil {
			return err
		}
		for row := range rows {
			if err := table.Write(nil, row); err != nil {
				return err
			}
		}
		return shapes.Expire(tx, definition.Name)
	})
}

// compileShape checks a request's definition against its table.
func compileShape(tx *sqlfile.Tx, name pg.Name, definition shapes.Definition) (*tables.Table, *shapes.Shape, error) {
	table, err := tables.Find(tx, name)
	if err != nil {
		return nil, nil, shapes.ParamError{Param: "table", Err: err}
	}
	shape, err := shapes.Compile(table.Table, definition)
	return table, shape, err
}

// openShape checks a definition and makes sure that it has a log.
func (d *database) openShape(name pg.Name, definition shapes.Definition, chunkBytes int) (shape *shapes.Shape, handle string, err error) {
	err = d.file.Do(func(tx *sqlfile.Tx) (err error) {
		var table *tables.Table
		if table, shape, err = compileShape(tx, name, definition); err != nil {
			return err
		}
		at, err := tables.Position(tx)
		if err != nil {
			return err
		}
		log, err := shape.Find(tx)
		if err == nil && log == nil {
			log, err = shape.Create(tx, table.Rows(), at, chunkBytes)
		}
		if err == nil {
			handle = log.Handle
		}
		return err
	})
	return shape, handle, err
}

// reading is what a log held at one moment.
type reading struct {
	// handle is empty if the shape has no log, and then so is the rest.
	handle string
	head   shapes.Offset
	page   shapes.Page
	// lsn is the whole database's position.
	lsn int64
}

func (d *database) read(shape *shapes.Shape, request shapeRequest, chunkBytes int) (r reading, err error) {
	err = d.file.Do(func(tx *sqlfile.Tx) error {
		log, err := shape.Find(tx)
		if err != nil || log == nil {
			return err
		}
		at, err := tables.Position(tx)
		if err != nil {
			return err
		}
		r.handle, r.lsn = log.Handle, at.LSN
		if r.head, err = log.Head(); err != nil {
			return err
		}
		if request.now {
			request.offset = r.head
		}
		r.page, err = log.Read(request.offset, chunkBytes)
		return err
	})
	return r, err
}
