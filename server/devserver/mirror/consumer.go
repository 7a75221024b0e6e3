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

// Consumer keeps the log of one shape current with the replication stream. Its fields never change once it has been
// returned.
type Consumer struct {
	Shape  *shapes.Shape
	Handle string

	mirror   *Mirror
	relation *postgres.Relation
	// relations holds the shape's own relation, and those of the filter's subqueries.
	relations map[pg.Name]*postgres.Relation
	filter    *subquery.Filter
	// tracker is nil unless the filter has a subquery.
	tracker *subqueryTracker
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
	return compileShape(relation, definition)
}

// compileShape checks a definition's columns, but not its filter, which Postgres evaluates.
func compileShape(relation *postgres.Relation, definition shapes.Definition) (*shapes.Shape, error) {
	named := slices.Concat(definition.Columns, definition.Queryable)
	for _, column := range relation.Generated {
		selectsAll := len(named) == 0
		if selectsAll || slices.Contains(named, column) {
			return nil, shapes.ParamError{Param: "columns", Err: fmt.Errorf(
				"tabstep-dev does not support generated columns such as %q, which Postgres does not replicate; list the others", column)}
		}
	}
	return shapes.CompileUnfiltered(relation.Table, definition)
}

// ConsumerFor returns a shape's consumer. If the shape has none, it publishes the shape's tables and creates its log.
func (m *Mirror) ConsumerFor(ctx context.Context, name pg.Name, definition shapes.Definition) (*Consumer, error) {
	for {
		consumer, err := m.tryConsumerFor(ctx, name, definition)
		if errors.Is(err, errUnpublished) {
			// Publishing waits for the table's writers, so it runs without mu, where it holds up no other log.
			if err := m.db.Publish(ctx, consumer.unpublishedTable()); err != nil {
				return nil, shapes.ParamError{Param: "table", Err: err}
			}
		} else if !errors.Is(err, shapes.ErrTableChanged) {
			return consumer, err
		}
	}
}

// tryConsumerFor makes one attempt. With errUnpublished it also returns the unfinished consumer, which knows the table
// to publish.
func (m *Mirror) tryConsumerFor(ctx context.Context, name pg.Name, definition shapes.Definition) (consumer *Consumer, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.Connected() {
		return nil, fmt.Errorf("%w: replication has stopped, and is being started again", postgres.ErrUnavailable)
	}
	consumer = &Consumer{mirror: m}
	consumer.relation, err = m.refreshTable(ctx, name)
	if err != nil {
		return nil, shapes.ParamError{Param: "table", Err: err}
	}
	consumer.Shape, err = compileShape(consumer.relation, definition)
	if err != nil {
		return nil, err
	}
	var log *shapes.Log
	err = m.config.Read(func(tx *sqlfile.Tx) (err error) {
		log, err = consumer.Shape.FindLog(tx)
		return err
	})
	if err != nil {
		return nil, err
	}
	if log != nil {
		return m.consumers[log.Handle].refreshSubqueryTables(ctx)
	}
	if err := consumer.compileFilter(ctx, definition); err != nil {
		return nil, shapes.ParamError{Param: "where", Err: err}
	}
	if consumer.unpublishedTable() != nil {
		return consumer, errUnpublished
	}
	if err := consumer.createLog(ctx); err != nil {
		return nil, err
	}
	m.consumers[consumer.Handle] = consumer
	return consumer, nil
}

// refreshSubqueryTables returns the consumer, or ErrTableChanged if the table of a subquery has changed. The caller
// holds mu.
func (c *Consumer) refreshSubqueryTables(ctx context.Context) (*Consumer, error) {
	for name, relation := range c.relations {
		if relation == c.relation {
			continue
		}
		current, err := c.mirror.refreshTable(ctx, name)
		if err != nil {
			return nil, shapes.ParamError{Param: "where", Err: err}
		}
		if !relation.Equal(current) {
			return nil, shapes.ErrTableChanged
		}
	}
	return c, nil
}

// compileFilter checks the shape's filter. It has Postgres try the filter on no rows, so that a bad request fails
// before it changes anything in the database.
func (c *Consumer) compileFilter(ctx context.Context, definition shapes.Definition) (err error) {
	c.relations = map[pg.Name]*postgres.Relation{c.relation.Name: c.relation}
	c.filter, err = subquery.Compile(c.relation.Table, definition.Where, definition.Params, func(name pg.Name) (*pg.Table, error) {
		if c.relations[name] == nil {
			relation, err := c.mirror.db.Describe(ctx, name)
			if err != nil {
				return nil, err
			}
			c.relations[name] = relation
		}
		return c.relations[name].Table, nil
	})
	if err != nil {
		return err
	}
	if len(c.filter.Subqueries()) == 0 {
		_, err = c.mirror.db.FilterRows(ctx, c.relation, c.filter.Checked, nil)
		return err
	}
	c.tracker = &subqueryTracker{consumer: c, tagger: subquery.NewTagger(c.filter)}
	c.Shape = c.Shape.WithTags(c.tracker.tagger.Tags)
	return c.tracker.validateConditions(ctx)
}

// unpublishedTable returns one of the consumer's tables whose changes do not reach the stream, or nil.
func (c *Consumer) unpublishedTable() *postgres.Relation {
	for _, relation := range c.relations {
		if !relation.Published() {
			return relation
		}
	}
	return nil
}

// createLog copies a snapshot into a new log.
func (c *Consumer) createLog(ctx context.Context) error {
	sql := c.filter.NewSQL()
	query := c.rowsQuery(sql, "WHERE "+sql.Filter(c.filter.Checked))
	return c.withSnapshot(ctx, c.relations, func(snapshotTx *postgres.SnapshotTx) error {
		if c.tracker != nil {
			if err := c.tracker.load(ctx, snapshotTx); err != nil {
				return shapes.ParamError{Param: "where", Err: err}
			}
		}
		return c.mirror.config.Write(func(tx *sqlfile.Tx) error {
			log, err := c.Shape.CreateLog(tx, snapshotTx.Rows(ctx, query), snapshotTx.Snapshot, c.mirror.config.ChunkBytes)
			if err != nil {
				return shapes.ParamError{Param: "where", Err: err}
			}
			c.Handle = log.Handle
			c.snapshot = snapshotTx.Snapshot
			return nil
		})
	})
}

// rowsQuery returns the query for a snapshot or a subset, given the clauses that were printed with sql.
func (c *Consumer) rowsQuery(sql *where.SQLBuilder, clauses string) postgres.Query {
	query := postgres.Query{Table: c.relation.Table, Columns: c.Shape.Columns(), Clauses: clauses}
	if c.tracker != nil {
		query.Columns = c.filter.Columns(query.Columns)
		query.Extra = c.filter.TermResultsSQL(sql)
		query.ReplicationFormat = true
	}
	query.Args = sql.Args
	return query
}

// withSnapshot runs work on a snapshot of some of the consumer's tables that sees every commit logged so far.
func (c *Consumer) withSnapshot(ctx context.Context, relations map[pg.Name]*postgres.Relation, work func(*postgres.SnapshotTx) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.mirror.lifetime, cancel)()
	names := slices.Collect(maps.Keys(relations))
	logged := *c.mirror.recentCommits.Load()
	return c.mirror.db.WithSnapshot(ctx, names, logged, func(snapshotTx *postgres.SnapshotTx) error {
		for name, relation := range relations {
			current, err := snapshotTx.Describe(ctx, name)
			if err != nil {
				return err
			}
			if !relation.Equal(current) {
				return shapes.ErrTableChanged
			}
		}
		return work(snapshotTx)
	})
}
