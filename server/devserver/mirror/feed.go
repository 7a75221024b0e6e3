package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/postgres"
	"github.com/tabstep/tabstep/server/devserver/shapes"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
	"github.com/tabstep/tabstep/server/devserver/subquery"
	"github.com/tabstep/tabstep/server/devserver/where"
)

// Feed is a shape whose log is being kept current. Its fields never change.
type Feed struct {
	Shape  *shapes.Shape
	Handle string

	mirror   *Mirror
	relation *postgres.Relation
	// relations holds that relation, and those of the filter's subqueries.
	relations map[pg.Name]*postgres.Relation
	filter    *subquery.Filter
	// tracker is nil unless the filter has a subquery.
	tracker *tracker
	// snapshot is where the log began. Commits that it saw are not logged again.
	snapshot pg.Snapshot
}

var errUnpublished = errors.New("the table is not published")

// Compile checks a definition against its table, and changes nothing.
func (m *Mirror) Compile(ctx context.Context, name pg.Name, definition shapes.Definition) (*shapes.Shape, error) {
	relation, err := m.db.Describe(ctx, name)
	if err != nil {
		return nil, shapes.ParamError{Param: "table", Err: err}
	}
	return project(relation, definition)
}

func project(relation *postgres.Relation, definition shapes.Definition) (*shapes.Shape, error) {
	named := slices.Concat(definition.Columns, definition.Queryable)
	for _, column := range relation.Generated {
		if len(named) == 0 || slices.Contains(named, column) {
			return nil, shapes.ParamError{Param: "columns", Err: fmt.Errorf(
				"tabstep-dev does not support generated columns such as %q, which Postgres does not replicate; list the others", column)}
		}
	}
	return shapes.Project(relation.Table, definition)
}

// Feed returns a shape's feed, and starts one if need be.
func (m *Mirror) Feed(ctx context.Context, name pg.Name, definition shapes.Definition) (*Feed, error) {
	for {
		f, err := m.tryFeed(ctx, name, definition)
		if errors.Is(err, errUnpublished) {
			// This waits for the table's writers, so it must not hold up the other logs.
			if err := m.db.Publish(ctx, f.unpublished()); err != nil {
				return nil, shapes.ParamError{Param: "table", Err: err}
			}
		} else if !errors.Is(err, shapes.ErrTableChanged) {
			return f, err
		}
	}
}

func (m *Mirror) tryFeed(ctx context.Context, name pg.Name, definition shapes.Definition) (f *Feed, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.Connected() {
		return nil, fmt.Errorf("%w: replication has stopped, and is being started again", postgres.ErrUnavailable)
	}
	f = &Feed{mirror: m}
	if f.relation, err = m.refresh(ctx, name); err != nil {
		return nil, shapes.ParamError{Param: "table", Err: err}
	}
	if f.Shape, err = project(f.relation, definition); err != nil {
		return nil, err
	}
	var log *shapes.Log
	if err := m.config.Read(func(tx *sqlfile.Tx) (err error) { log, err = f.Shape.Find(tx); return err }); err != nil {
		return nil, err
	}
	if log != nil {
		return m.feeds[log.Handle].refreshed(ctx)
	}
	if err := f.compileFilter(ctx, definition); err != nil {
		return nil, shapes.ParamError{Param: "where", Err: err}
	}
	if f.unpublished() != nil {
		return f, errUnpublished
	}
	if err := f.start(ctx); err != nil {
		return nil, err
	}
	m.feeds[f.Handle] = f
	return f, nil
}

// refreshed returns the feed unless the table of a subquery has changed. The caller holds mu.
func (f *Feed) refreshed(ctx context.Context) (*Feed, error) {
	for name, relation := range f.relations {
		if relation == f.relation {
			continue
		}
		current, err := f.mirror.refresh(ctx, name)
		if err != nil {
			return nil, shapes.ParamError{Param: "where", Err: err}
		}
		if !relation.Same(current) {
			return nil, shapes.ErrTableChanged
		}
	}
	return f, nil
}

// compileFilter also has Postgres try the filter on no rows, so that a bad request changes nothing in the database.
func (f *Feed) compileFilter(ctx context.Context, definition shapes.Definition) (err error) {
	f.relations = map[pg.Name]*postgres.Relation{f.relation.Name: f.relation}
	f.filter, err = subquery.Compile(f.relation.Table, definition.Where, definition.Params, func(name pg.Name) (*pg.Table, error) {
		if f.relations[name] == nil {
			relation, err := f.mirror.db.Describe(ctx, name)
			if err != nil {
				return nil, err
			}
			f.relations[name] = relation
		}
		return f.relations[name].Table, nil
	})
	if err != nil {
		return err
	}
	if len(f.filter.Subqueries()) == 0 {
		_, err = f.mirror.db.Judge(ctx, f.relation, f.filter.Checked, nil)
		return err
	}
	f.tracker = &tracker{feed: f, tagger: subquery.NewTagger(f.filter)}
	f.Shape = f.Shape.Tagged(f.tracker.tagger.Tags)
	return f.tracker.tryConditions(ctx)
}

// unpublished returns one of the feed's tables whose changes do not reach the stream, or nil.
func (f *Feed) unpublished() *postgres.Relation {
	for _, relation := range f.relations {
		if !relation.Published() {
			return relation
		}
	}
	return nil
}

// start copies a snapshot into a new log.
func (f *Feed) start(ctx context.Context) error {
	sql := f.filter.NewSQL()
	query := f.selectRows(sql, "WHERE "+sql.Filter(f.filter.Checked))
	return f.view(ctx, f.relations, func(v *postgres.View) error {
		if f.tracker != nil {
			if err := f.tracker.load(ctx, v); err != nil {
				return shapes.ParamError{Param: "where", Err: err}
			}
		}
		return f.mirror.config.Write(func(tx *sqlfile.Tx) error {
			log, err := f.Shape.Create(tx, v.Rows(ctx, query), v.Snapshot, f.mirror.config.ChunkBytes)
			if err != nil {
				return shapes.ParamError{Param: "where", Err: err}
			}
			f.Handle, f.snapshot = log.Handle, v.Snapshot
			return nil
		})
	})
}

// selectRows returns the query for a snapshot or a subset, given the clauses that were printed with sql.
func (f *Feed) selectRows(sql *where.SQL, clauses string) postgres.Query {
	query := postgres.Query{Table: f.relation.Table, Columns: f.Shape.Columns(), Clauses: clauses}
	if f.tracker != nil {
		query.Columns = f.filter.Columns(query.Columns)
		query.Extra = f.filter.VerdictsSQL(sql)
		query.AsStreamed = true
	}
	query.Args = sql.Args
	return query
}

// view runs work on a snapshot of some of the feed's tables that sees every commit logged so far.
func (f *Feed) view(ctx context.Context, relations map[pg.Name]*postgres.Relation, work func(*postgres.View) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.mirror.life, cancel)()
	return f.mirror.db.View(ctx, slices.Collect(maps.Keys(relations)), *f.mirror.recent.Load(), func(v *postgres.View) error {
		for name, relation := range relations {
			current, err := v.Describe(ctx, name)
			if err != nil {
				return err
			}
			if !relation.Same(current) {
				return shapes.ErrTableChanged
			}
		}
		return work(v)
	})
}
