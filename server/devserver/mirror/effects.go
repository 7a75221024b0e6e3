package mirror

import (
	"context"
	"slices"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/postgres"
	"github.com/tabstep/tabstep/server/devserver/shapes"
)

// notInSnapshot returns those of the commits that are transactions, and that the consumer's snapshot lacks.
func (c *Consumer) notInSnapshot(commits []*postgres.Commit) []*postgres.Commit {
	return slices.DeleteFunc(slices.Clone(commits), func(commit *postgres.Commit) bool {
		return commit.TxID == 0 || c.snapshot.Sees(commit.CommitPosition)
	})
}

// effectsOf returns what a batch of commits does to the shape. An old or new row that fails the filter becomes nil, so
// an update can turn into an insert or a delete. pending holds the commits after the batch.
func (c *Consumer) effectsOf(ctx context.Context, batch []*postgres.Commit, pending *backlog) ([]shapes.Effects, error) {
	if c.tracker != nil {
		return c.tracker.effectsOf(ctx, batch, pending)
	}
	transactions, err := changesTo(c.relation, batch)
	if err != nil {
		return nil, err
	}
	var effects []shapes.Effects
	for _, transaction := range transactions {
		if len(transaction.Changes) > 0 {
			effects = append(effects, shapes.Effects{Transaction: transaction})
		}
	}
	pointers := rowPointers(transactions...)
	if len(pointers) == 0 || c.filter.Checked.Root == nil {
		return effects, nil
	}
	passes, err := c.mirror.db.FilterRows(ctx, c.relation, c.filter.Checked, rowsAt(pointers))
	for i, passed := range passes {
		if !passed {
			*pointers[i] = nil
		}
	}
	return effects, err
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

// rowPointers points to every old and new row of some transactions, so that each can be replaced.
func rowPointers(transactions ...pg.Transaction) []*pg.Row {
	var pointers []*pg.Row
	for _, transaction := range transactions {
		for i := range transaction.Changes {
			change := &transaction.Changes[i]
			pointers = append(pointers, &change.Old, &change.New)
		}
	}
	return slices.DeleteFunc(pointers, func(pointer *pg.Row) bool { return *pointer == nil })
}

func rowsAt(pointers []*pg.Row) []pg.Row {
	rows := make([]pg.Row, len(pointers))
	for i, pointer := range pointers {
		rows[i] = *pointer
	}
	return rows
}
