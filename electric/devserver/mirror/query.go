package mirror

import (
	"context"
	"strconv"

	"github.com/tabstep/tabstep/electric/devserver/pg"
	"github.com/tabstep/tabstep/electric/devserver/postgres"
	"github.com/tabstep/tabstep/electric/devserver/shapes"
	"github.com/tabstep/tabstep/electric/devserver/where"
)

// Query has Postgres answer a subset of the shape.
func (f *Feed) Query(ctx context.Context, subset shapes.Subset) (rows []pg.Row, snapshot pg.Snapshot, err error) {
	var sql where.SQL
	clauses, err := f.clauses(&sql, subset)
	if err != nil {
		return nil, snapshot, err
	}
	err = f.view(ctx, func(v *postgres.View) error {
		snapshot = v.Snapshot
		for row, err := range v.Rows(ctx, f.Shape.Columns(), clauses, sql.Args) {
			if err != nil {
				return shapes.SubsetError("where", err)
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, snapshot, err
}

func (f *Feed) clauses(sql *where.SQL, subset shapes.Subset) (string, error) {
	outer, err := f.filter(sql)
	if err != nil {
		return "", err
	}
	inner, err := sql.Filter(f.Shape.Queryable(), subset.Where, subset.Params)
	if err != nil {
		return "", shapes.SubsetError("where", err)
	}
	order, err := f.Shape.Order(subset)
	if err != nil {
		return "", err
	}
	clauses := "WHERE " + outer + " AND " + inner
	if len(order) > 0 {
		clauses += " ORDER BY " + where.OrderSQL(f.relation.Table, order)
	}
	if subset.Limit > 0 {
		clauses += " LIMIT " + sql.Bind(strconv.Itoa(subset.Limit))
	}
	return clauses + " OFFSET " + sql.Bind(strconv.Itoa(subset.Offset)), nil
}
