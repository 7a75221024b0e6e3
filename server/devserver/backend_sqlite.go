package devserver

import (
	"context"
	"reflect"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/shapes"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
	"github.com/tabstep/tabstep/server/devserver/tables"
	"github.com/tabstep/tabstep/server/devserver/writes"
)

// sqliteBackend is the backend whose tables are in the SQLite file, beside the logs.
type sqliteBackend struct {
	db         *database
	chunkBytes int
}

// withShape compiles a definition, and runs work in the same transaction, so that the table cannot change in between.
func (b sqliteBackend) withShape(name pg.Name, definition shapes.Definition,
	work func(*sqlfile.Tx, *tables.Table, *shapes.Shape, pg.Snapshot) error,
) error {
	return b.db.file.Transact(func(tx *sqlfile.Tx) error {
		table, err := tables.Find(tx, name)
		if err != nil {
			return shapes.ParamError{Param: "table", Err: err}
		}
		shape, err := shapes.Compile(table.Table, definition)
		if err != nil {
			return err
		}
		position, err := tables.LatestCommit(tx)
		if err != nil {
			return err
		}
		return work(tx, table, shape, position.Snapshot())
	})
}

func (b sqliteBackend) compile(_ context.Context, name pg.Name, definition shapes.Definition) (compiled *shapes.Shape, err error) {
	err = b.withShape(name, definition, func(_ *sqlfile.Tx, _ *tables.Table, shape *shapes.Shape, _ pg.Snapshot) error {
		compiled = shape
		return nil
	})
	return compiled, err
}

func (b sqliteBackend) open(_ context.Context, name pg.Name, definition shapes.Definition) (active activeShape, err error) {
	err = b.withShape(name, definition, func(tx *sqlfile.Tx, table *tables.Table, shape *shapes.Shape, now pg.Snapshot) error {
		log, err := shape.FindLog(tx)
		if err == nil && log == nil {
			log, err = shape.CreateLog(tx, table.Rows(), now, b.chunkBytes)
		}
		if err == nil {
			active.shape, active.handle = shape, log.Handle
		}
		return err
	})
	active.querySubset = func(_ context.Context, subset shapes.Subset) (rows []pg.Row, snapshot pg.Snapshot, err error) {
		err = b.withShape(name, definition, func(_ *sqlfile.Tx, table *tables.Table, shape *shapes.Shape, now pg.Snapshot) (err error) {
			// The caller will encode the rows with the columns that the table had when the shape was opened.
			if !reflect.DeepEqual(shape.QueryableTable(), active.shape.QueryableTable()) {
				return shapes.ErrTableChanged
			}
			snapshot = now
			rows, err = shape.ScanSubset(table.Rows(), subset)
			return err
		})
		return rows, snapshot, err
	}
	return active, err
}

func (sqliteBackend) lsn(tx *sqlfile.Tx) (int64, error) {
	position, err := tables.LatestCommit(tx)
	return position.LSN, err
}

func (b sqliteBackend) expire(_ context.Context, name pg.Name, edits []tables.Edit) (any, error) {
	return commitResult(b.db.commit(func(tx *sqlfile.Tx) ([]pg.Change, error) {
		if _, err := tables.Find(tx, name); err != nil {
			return nil, err
		}
		if err := shapes.Expire(tx, name); err != nil {
			return nil, err
		}
		return tables.Apply(tx, edits)
	}))
}

func (b sqliteBackend) upload(_ context.Context, w writes.Write) (outcome writes.Outcome, err error) {
	err = b.db.write(func(tx *sqlfile.Tx) (err error) {
		var commit pg.Transaction
		outcome, commit, err = tables.Upload(tx, w)
		if err != nil || len(commit.Changes) == 0 {
			return err
		}
		return shapes.AppendToLogs(tx, commit)
	})
	return outcome, err
}

func (sqliteBackend) ready() bool { return true }
func (sqliteBackend) close()      {}
