package mirror

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/postgres"
	"github.com/tabstep/tabstep/server/devserver/shapes"
	"github.com/tabstep/tabstep/server/devserver/where"
)

// QuerySubset has Postgres answer a subset of the shape.
func (c *Consumer) QuerySubset(ctx context.Context, subset shapes.Subset) (rows []pg.Row, snapshot pg.Snapshot, err error) {
	sql := c.filter.NewSQL()
	clauses, err := c.subsetClauses(sql, subset)
	if err != nil {
		return nil, snapshot, err
	}
	err = c.withSnapshot(ctx, c.relations, func(snapshotTx *postgres.SnapshotTx) error {
		snapshot = snapshotTx.Snapshot
		for row, err := range snapshotTx.Rows(ctx, c.rowsQuery(sql, clauses)) {
			if err != nil {
				return subsetQueryError(err)
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, snapshot, err
}

func (c *Consumer) subsetClauses(sql *where.SQLBuilder, subset shapes.Subset) (string, error) {
	filter, order, err := c.Shape.CheckSubset(subset)
	if err != nil {
		return "", err
	}
	clauses := "WHERE " + sql.Subset(c.filter.Checked, filter)
	if len(order) > 0 {
		clauses += " ORDER BY " + where.OrderSQL(c.relation.Table, order)
	}
	if subset.Limit > 0 {
		clauses += " LIMIT " + sql.Bind(strconv.Itoa(subset.Limit))
	}
	return clauses + " OFFSET " + sql.Bind(strconv.Itoa(subset.Offset)), nil
}

// subsetQueryError reports a Postgres error as Electric does. Electric answers 400 only for a value that its type
// cannot read, such as a label that an enum lacks, and 500 for every other error.
func subsetQueryError(err error) error {
	switch {
	case errors.Is(err, postgres.ErrUnavailable):
		return err
	case postgres.IsInvalidText(err):
		return shapes.SubsetError("where", shapes.StringError{Err: err})
	}
	return fmt.Errorf("%w when Postgres refuses a subset: %w", where.ErrElectricFails, err)
}
