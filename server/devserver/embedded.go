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

// embedded is the backend whose tables are in the file, beside the logs.
type embedded struct {
	db         *database
	chunkBytes int
}

// withShape runs work in the transaction that checked the definition.
func (e embedded) withShape(name pg.Name, definition shapes.Definition,
	work func(*sqlfile.Tx, *tables.Table, *shapes.Shape, pg.Snapshot) error,
) error {
	return e.db.file.Do(func(tx *sqlfile.Tx) error {
		table, err := tables.Find(tx, name)
		if err != nil {
			return shapes.ParamError{Param: "table", Err: err}
		}
		shape, err := shapes.Compile(table.Table, definition)
		if err != nil {
			return err
		}
		at, err := tables.Position(tx)
		if err != nil {
			return err
		}
		return work(tx, table, shape, at.Snapshot())
	})
}

func (e embedded) compile(_ context.Context, name pg.Name, definition shapes.Definition) (compiled *shapes.Shape, err error) {
	err = e.withShape(name, definition, func(_ *sqlfile.Tx, _ *tables.Table, shape *shapes.Shape, _ pg.Snapshot) error {
		compiled = shape
		return nil
	})
	return compiled, err
}

func (e embedded) open(_ context.Context, name pg.Name, definition shapes.Definition) (open openShape, err error) {
	err = e.withShape(name, definition, func(tx *sqlfile.Tx, table *tables.Table, shape *shapes.Shape, now pg.Snapshot) error {
		log, err := shape.Find(tx)
		if err == nil && log == nil {
			log, err = shape.Create(tx, table.Rows(), now, e.chunkBytes)
		}
		if err == nil {
			open.shape, open.handle = shape, log.Handle
		}
		return err
	})
	open.query = func(_ context.Context, subset shapes.Subset) (rows []pg.Row, snapshot pg.Snapshot, err error) {
		err = e.withShape(name, definition, func(_ *sqlfile.Tx, table *tables.Table, shape *shapes.Shape, now pg.Snapshot) (err error) {
			// The caller will spell the rows with the columns that it knows.
			if !reflect.DeepEqual(shape.Queryable(), open.shape.Queryable()) {
				return shapes.ErrTableChanged
			}
			snapshot = now
			rows, err = shape.Scan(table.Rows(), subset)
			return err
		})
		return rows, snapshot, err
	}
	return open, err
}

func (embedded) lsn(tx *sqlfile.Tx) (int64, error) {
	at, err := tables.Position(tx)
	return at.LSN, err
}

func (e embedded) expire(_ context.Context, name pg.Name, edits []tables.Edit) (any, error) {
	return receipt(e.db.commit(func(tx *sqlfile.Tx) ([]pg.Change, error) {
		if _, err := tables.Find(tx, name); err != nil {
			return nil, err
		}
		if err := shapes.Expire(tx, name); err != nil {
			return nil, err
		}
		return tables.Apply(tx, edits)
	}))
}

func (e embedded) upload(_ context.Context, w writes.Write) (outcome writes.Outcome, err error) {
	err = e.db.write(func(tx *sqlfile.Tx) (err error) {
		var commit pg.Transaction
		if outcome, commit, err = tables.Upload(tx, w); err != nil || len(commit.Changes) == 0 {
			return err
		}
		return shapes.Append(tx, commit)
	})
	return outcome, err
}

func (embedded) ready() bool { return true }
func (embedded) close()      {}
