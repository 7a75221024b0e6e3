package mirror

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/postgres"
	"github.com/tabstep/tabstep/server/devserver/shapes"
	"github.com/tabstep/tabstep/server/devserver/subquery"
)

// subqueryTracker is the part of a consumer that only a shape with subqueries has. It keeps their results as of the
// log's head, so that each commit is logged with exactly the moves that it causes.
type subqueryTracker struct {
	consumer *Consumer
	tagger   *subquery.Tagger
	// materializer changes under the mirror's mu.
	materializer *subquery.Materializer
}

// validateConditions has Postgres evaluate the ordinary conditions, at every depth, on no rows. That finds the errors
// in them.
func (t *subqueryTracker) validateConditions(ctx context.Context) error {
	for _, s := range t.consumer.filter.Subqueries() {
		if _, err := t.evaluate(ctx, s.Filter, nil); err != nil {
			return err
		}
	}
	_, err := t.evaluate(ctx, t.consumer.filter, nil)
	return err
}

// load reads what the subqueries select in the consumer's first snapshot.
func (t *subqueryTracker) load(ctx context.Context, snapshotTx *postgres.SnapshotTx) (err error) {
	t.materializer, err = subquery.NewMaterializer(t.consumer.filter, func(s *subquery.Subquery) iter.Seq2[pg.Row, error] {
		sql := s.Filter.NewSQL()
		clauses := "WHERE " + s.Filter.CandidatesSQL(sql)
		termResults := s.Filter.OrdinaryTermResultsSQL(sql)
		return snapshotTx.Rows(ctx, postgres.Query{
			Table: s.Filter.Table, Columns: s.Columns(), Extra: termResults, Clauses: clauses, Args: sql.Args, ReplicationFormat: true,
		})
	})
	return err
}

// effectsOf returns what some commits, none of which the consumer's snapshot saw, do to the shape.
func (t *subqueryTracker) effectsOf(ctx context.Context, batch []*postgres.Commit, pending *backlog) ([]shapes.Effects, error) {
	shapeTransactions, err := t.evaluateChanges(ctx, t.consumer.filter, batch)
	if err != nil {
		return nil, err
	}
	subqueryTransactions := map[*subquery.Subquery][]pg.Transaction{}
	for _, s := range t.consumer.filter.Subqueries() {
		subqueryTransactions[s], err = t.evaluateChanges(ctx, s.Filter, batch)
		if err != nil {
			return nil, err
		}
	}
	var effects []shapes.Effects
	for i, transaction := range shapeTransactions {
		movesOut, movesIn, err := t.materializer.Apply(func(s *subquery.Subquery) []pg.Change { return subqueryTransactions[s][i].Changes })
		if err != nil {
			return nil, err
		}
		commit := shapes.Effects{Transaction: transaction}
		for _, move := range movesOut {
			commit.MovesOut = append(commit.MovesOut, t.tagger.Patterns(move))
		}
		for _, pointer := range rowPointers(transaction) {
			*pointer = t.materializer.Admit(*pointer)
		}
		for _, move := range movesIn {
			moveIn, err := t.moveIn(ctx, move, batch[i+1:], pending)
			if err != nil {
				// The error is not wrapped: as an ErrUnavailable it would drop every log, and a locked table is no reason for that.
				return nil, fmt.Errorf("cannot read the rows of a move-in: %s", err.Error())
			}
			commit.MovesIn = append(commit.MovesIn, moveIn)
		}
		if len(movesOut)+len(transaction.Changes)+len(movesIn) > 0 {
			effects = append(effects, commit)
		}
	}
	return effects, nil
}

// evaluateChanges returns each commit's changes to a filter's table, as evaluated rows.
func (t *subqueryTracker) evaluateChanges(ctx context.Context, filter *subquery.Filter, batch []*postgres.Commit) ([]pg.Transaction, error) {
	transactions, err := changesTo(t.consumer.relations[filter.Table.Name], batch)
	if err != nil {
		return nil, err
	}
	pointers := rowPointers(transactions...)
	if len(pointers) == 0 {
		return transactions, nil
	}
	evaluated, err := t.evaluate(ctx, filter, rowsAt(pointers))
	for i, row := range evaluated {
		*pointers[i] = row
	}
	return transactions, err
}

// evaluate has Postgres apply a filter's ordinary conditions to rows, and returns each row with its term results.
func (t *subqueryTracker) evaluate(ctx context.Context, filter *subquery.Filter, rows []pg.Row) ([]pg.Row, error) {
	sql := filter.NewSQL()
	expression := filter.OrdinaryTermResultsSQL(sql)
	termResults, err := t.consumer.mirror.db.Evaluate(ctx, t.consumer.relations[filter.Table.Name], sql, expression, rows)
	if err != nil {
		return nil, err
	}
	evaluated := make([]pg.Row, len(rows))
	for i, row := range rows {
		evaluated[i] = subquery.WithTermResults(row, termResults[i])
	}
	return evaluated, nil
}

// moveIn finds the rows that a move brings, as they were just after the commit that caused it.
// Postgres can show them only as they are now, so the commits since then are undone:
// the rest of the batch, and those in the backlog.
func (t *subqueryTracker) moveIn(ctx context.Context, move subquery.Move, rest []*postgres.Commit, pending *backlog) (shapes.MoveIn, error) {
	consumer := t.consumer
	rows, snapshot, err := t.queryMove(ctx, move)
	if err != nil {
		return shapes.MoveIn{}, err
	}
	waiting, err := pending.waitThrough(ctx, snapshot.LSN)
	if err != nil {
		return shapes.MoveIn{}, err
	}
	undone := slices.DeleteFunc(consumer.notInSnapshot(slices.Concat(rest, waiting)), func(commit *postgres.Commit) bool {
		return !snapshot.Sees(commit.CommitPosition)
	})
	transactions, err := changesTo(consumer.relation, undone)
	if err != nil {
		return shapes.MoveIn{}, err
	}
	var changes []pg.Change
	for _, transaction := range transactions {
		changes = append(changes, transaction.Changes...)
		snapshot = snapshot.Without(transaction.CommitPosition)
	}
	evaluated, err := t.evaluate(ctx, consumer.filter, consumer.filter.Rewind(move, rows, changes))
	if err != nil {
		return shapes.MoveIn{}, err
	}
	return shapes.MoveIn{Patterns: t.tagger.Patterns(move), Rows: t.materializer.CompleteMoveIn(move, evaluated), Snapshot: snapshot}, nil
}

// queryMove returns the whole rows that have one of a move's values now.
func (t *subqueryTracker) queryMove(ctx context.Context, move subquery.Move) (rows []pg.Row, snapshot pg.Snapshot, err error) {
	consumer := t.consumer
	sql := consumer.filter.NewSQL()
	clauses := "WHERE " + consumer.filter.MoveSQL(sql, move)
	query := postgres.Query{Table: consumer.relation.Table, Clauses: clauses, Args: sql.Args, ReplicationFormat: true}
	for column := range consumer.relation.Columns {
		query.Columns = append(query.Columns, column)
	}
	err = consumer.withSnapshot(ctx, map[pg.Name]*postgres.Relation{consumer.relation.Name: consumer.relation}, func(snapshotTx *postgres.SnapshotTx) error {
		snapshot = snapshotTx.Snapshot
		for row, err := range snapshotTx.Rows(ctx, query) {
			if err != nil {
				return err
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, snapshot, err
}
