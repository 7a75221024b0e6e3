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

// tracker is the part of a feed that only a shape with subqueries has. It keeps their
// results as of the log's head, so that each commit is logged with exactly the moves that it causes.
type tracker struct {
	feed   *Feed
	tagger *subquery.Tagger
	// members changes under the mirror's mu.
	members *subquery.Members
}

// tryConditions has Postgres judge no rows by the ordinary conditions at every depth.
func (t *tracker) tryConditions(ctx context.Context) error {
	for _, s := range t.feed.filter.Subqueries() {
		if _, err := t.judge(ctx, s.Filter, nil); err != nil {
			return err
		}
	}
	_, err := t.judge(ctx, t.feed.filter, nil)
	return err
}

// load reads what the subqueries select in the feed's first snapshot.
func (t *tracker) load(ctx context.Context, v *postgres.View) (err error) {
	t.members, err = subquery.NewMembers(t.feed.filter, func(s *subquery.Subquery) iter.Seq2[pg.Row, error] {
		sql := s.Filter.NewSQL()
		clauses := "WHERE " + s.Filter.CandidatesSQL(sql)
		verdicts := s.Filter.OrdinaryVerdictsSQL(sql)
		return v.Rows(ctx, postgres.Query{
			Table: s.Filter.Table, Columns: s.Columns(), Extra: verdicts, Clauses: clauses, Args: sql.Args, AsStreamed: true,
		})
	})
	return err
}

// news returns what some commits, none of which the feed's snapshot saw, do to the shape.
func (t *tracker) news(ctx context.Context, batch []*postgres.Commit, later *backlog) ([]shapes.Commit, error) {
	own, err := t.judgeChanges(ctx, t.feed.filter, batch)
	if err != nil {
		return nil, err
	}
	inner := map[*subquery.Subquery][]pg.Transaction{}
	for _, s := range t.feed.filter.Subqueries() {
		inner[s], err = t.judgeChanges(ctx, s.Filter, batch)
		if err != nil {
			return nil, err
		}
	}
	var news []shapes.Commit
	for i, transaction := range own {
		outs, ins, err := t.members.Commit(func(s *subquery.Subquery) []pg.Change { return inner[s][i].Changes })
		if err != nil {
			return nil, err
		}
		commit := shapes.Commit{Transaction: transaction}
		for _, move := range outs {
			commit.MovesOut = append(commit.MovesOut, t.tagger.Patterns(move))
		}
		for _, place := range rowPlaces(transaction) {
			*place = t.members.Admit(*place)
		}
		for _, move := range ins {
			moveIn, err := t.moveIn(ctx, move, batch[i+1:], later)
			if err != nil {
				// This hides ErrUnavailable, which would end every log, when a locked table is no reason to.
				return nil, fmt.Errorf("cannot read the rows of a move-in: %s", err.Error())
			}
			commit.MovesIn = append(commit.MovesIn, moveIn)
		}
		if len(outs)+len(transaction.Changes)+len(ins) > 0 {
			news = append(news, commit)
		}
	}
	return news, nil
}

// judgeChanges returns each commit's changes to a filter's table, as judged rows.
func (t *tracker) judgeChanges(ctx context.Context, filter *subquery.Filter, batch []*postgres.Commit) ([]pg.Transaction, error) {
	transactions, err := changesTo(t.feed.relations[filter.Table.Name], batch)
	if err != nil {
		return nil, err
	}
	places := rowPlaces(transactions...)
	if len(places) == 0 {
		return transactions, nil
	}
	judged, err := t.judge(ctx, filter, rowsAt(places))
	for i, row := range judged {
		*places[i] = row
	}
	return transactions, err
}

// judge has Postgres apply a filter's ordinary conditions to rows.
func (t *tracker) judge(ctx context.Context, filter *subquery.Filter, rows []pg.Row) ([]pg.Row, error) {
	sql := filter.NewSQL()
	expression := filter.OrdinaryVerdictsSQL(sql)
	verdicts, err := t.feed.mirror.db.Evaluate(ctx, t.feed.relations[filter.Table.Name], sql, expression, rows)
	if err != nil {
		return nil, err
	}
	judged := make([]pg.Row, len(rows))
	for i, row := range rows {
		judged[i] = subquery.Judged(row, verdicts[i])
	}
	return judged, nil
}

// moveIn finds the rows that a move brings, as they were just after the commit that caused it.
// Postgres can show them only as they are now, so the commits since then are undone:
// the rest of the batch, and those in the backlog.
func (t *tracker) moveIn(ctx context.Context, move subquery.Move, rest []*postgres.Commit, later *backlog) (shapes.MoveIn, error) {
	f := t.feed
	rows, snapshot, err := t.queryMove(ctx, move)
	if err != nil {
		return shapes.MoveIn{}, err
	}
	waiting, err := later.through(ctx, snapshot.LSN)
	if err != nil {
		return shapes.MoveIn{}, err
	}
	undone := slices.DeleteFunc(f.unseen(slices.Concat(rest, waiting)), func(commit *postgres.Commit) bool {
		return !snapshot.Sees(commit.Position)
	})
	transactions, err := changesTo(f.relation, undone)
	if err != nil {
		return shapes.MoveIn{}, err
	}
	var changes []pg.Change
	for _, transaction := range transactions {
		changes = append(changes, transaction.Changes...)
		snapshot = snapshot.Without(transaction.Position)
	}
	judged, err := t.judge(ctx, f.filter, f.filter.Rewind(move, rows, changes))
	if err != nil {
		return shapes.MoveIn{}, err
	}
	return shapes.MoveIn{Patterns: t.tagger.Patterns(move), Rows: t.members.MoveIn(move, judged), Snapshot: snapshot}, nil
}

// queryMove returns the whole rows that have one of a move's values now.
func (t *tracker) queryMove(ctx context.Context, move subquery.Move) (rows []pg.Row, snapshot pg.Snapshot, err error) {
	f := t.feed
	sql := f.filter.NewSQL()
	clauses := "WHERE " + f.filter.MoveSQL(sql, move)
	query := postgres.Query{Table: f.relation.Table, Clauses: clauses, Args: sql.Args, AsStreamed: true}
	for column := range f.relation.Columns {
		query.Columns = append(query.Columns, column)
	}
	err = f.view(ctx, map[pg.Name]*postgres.Relation{f.relation.Name: f.relation}, func(v *postgres.View) error {
		snapshot = v.Snapshot
		for row, err := range v.Rows(ctx, query) {
			if err != nil {
				return err
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, snapshot, err
}
