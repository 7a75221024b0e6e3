package mirror

import (
	"context"
	"slices"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/postgres"
	"github.com/tabstep/tabstep/server/devserver/shapes"
)

// unseen returns those of the commits that are transactions, and that the feed's snapshot lacks.
func (f *Feed) unseen(commits []*postgres.Commit) []*postgres.Commit {
	return slices.DeleteFunc(slices.Clone(commits), func(commit *postgres.Commit) bool {
		return commit.TxID == 0 || f.snapshot.Sees(commit.Position)
	})
}

// news returns unseen commits as the shape sees them: a row outside its filter is no row.
func (f *Feed) news(ctx context.Context, batch []*postgres.Commit, later *backlog) ([]shapes.Commit, error) {
	if f.tracker != nil {
		return f.tracker.news(ctx, batch, later)
	}
	transactions, err := changesTo(f.relation, batch)
	if err != nil {
		return nil, err
	}
	var news []shapes.Commit
	for _, transaction := range transactions {
		if len(transaction.Changes) > 0 {
			news = append(news, shapes.Commit{Transaction: transaction})
		}
	}
	places := rowPlaces(transactions...)
	if len(places) == 0 || f.filter.Checked.Root == nil {
		return news, nil
	}
	passes, err := f.mirror.db.Judge(ctx, f.relation, f.filter.Checked, rowsAt(places))
	for i, passed := range passes {
		if !passed {
			*places[i] = nil
		}
	}
	return news, err
}

// changesTo returns a transaction for each commit, with its changes to one table.
func changesTo(relation *postgres.Relation, commits []*postgres.Commit) ([]pg.Transaction, error) {
	transactions := make([]pg.Transaction, len(commits))
	for i, commit := range commits {
		transaction, ok := commit.Transaction(relation)
		if !ok {
			return nil, shapes.ErrTableChanged
		}
		transactions[i] = transaction
	}
	return transactions, nil
}

// rowPlaces points to every old and new row of some transactions, so that each can be replaced.
func rowPlaces(transactions ...pg.Transaction) []*pg.Row {
	var places []*pg.Row
	for _, transaction := range transactions {
		for i := range transaction.Changes {
			change := &transaction.Changes[i]
			places = append(places, &change.Old, &change.New)
		}
	}
	return slices.DeleteFunc(places, func(place *pg.Row) bool { return *place == nil })
}

func rowsAt(places []*pg.Row) []pg.Row {
	rows := make([]pg.Row, len(places))
	for i, place := range places {
		rows[i] = *place
	}
	return rows
}
