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

// Query has Postgres answer a subset of the shape.
func (f *Feed) Query(ctx context.Context, subset shapes.Subset) (rows []pg.Row, snapshot pg.Snapshot, err error) {
	sql := f.filter.NewSQL()
	clauses, err := f.clauses(sql, subset)
	if err != nil {
		return nil, snapshot, err
	}
	err = f.view(ctx, f.relations, func(v *postgres.View) error {
		snapshot = v.Snapshot
		for row, err := range v.Rows(ctx, f.selectRows(sql, clauses)) {
			if err != nil {
				return queryFailure(err)
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, snapshot, err
}

func (f *Feed) clauses(sql *where.SQL, subset shapes.Subset) (string, error) {
	filter, order, err := f.Shape.CheckSubset(subset)
	if err != nil {
		return "", err
	}
	clauses := "WHERE " + sql.Subset(f.filter.Checked, filter)
	if len(order) > 0 {
		clauses += " ORDER BY " + where.OrderSQL(f.relation.Table, order)
	}
	if subset.Limit > 0 {
		clauses += " LIMIT " + sql.Bind(strconv.Itoa(subset.Limit))
	}
	return clauses + " OFFSET " + sql.Bind(strconv.Itoa(subset.Offset)), nil
}

// queryFailure reports an error of Postgres's as Electric does. It expects only that of
// a value that its type cannot read, such as a label that an enum lacks, and fails on the others.
func queryFailure(err error) error {
	switch {
	case errors.Is(err, postgres.ErrUnavailable):
		return err
	case postgres.IsInvalidText(err):
		return shapes.SubsetError("where", shapes.BareError{Err: err})
	}
	return fmt.Errorf("%w when Postgres refuses a subset: %w", where.ErrElectricFails, err)
}
