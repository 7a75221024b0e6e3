package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/where"
)

// FilterRows reports which rows pass a filter. Postgres decides, with each column's own
// type and collation, so a changed row is filtered exactly as a snapshot's row is.
func (db *DB) FilterRows(ctx context.Context, r *Relation, checked *where.CheckedFilter, rows []pg.Row) ([]bool, error) {
	var sql where.SQLBuilder
	results, err := db.Evaluate(ctx, r, &sql, `EXISTS (SELECT WHERE `+sql.Filter(checked)+`)`, rows)
	passes := make([]bool, len(results))
	for i, result := range results {
		passes[i] = result == "t"
	}
	return passes, err
}

// Evaluate returns the value, for each row, of an expression that was printed with sql.
func (db *DB) Evaluate(ctx context.Context, r *Relation, sql *where.SQLBuilder, expression string, rows []pg.Row) ([]string, error) {
	// The rows go as one array for each column that the expression reads, and are joined again by position.
	sources := []string{`generate_series(1, ` + sql.Bind(fmt.Sprint(len(rows))) + `::int4)`}
	names := []string{"n"}
	var typed []string
	for _, column := range sql.Columns {
		values := make([]pg.Value, len(rows))
		for i, row := range rows {
			values[i] = row[column]
		}
		a := r.attributes[column]
		name := fmt.Sprint("c", column)
		value := `given.` + name + `::` + a.Declared
		if a.Collation != "" {
			value += ` COLLATE ` + a.Collation
		}
		sources = append(sources, `unnest(`+sql.Bind(pg.ArrayOf(values))+`::text[])`)
		names = append(names, name)
		typed = append(typed, value+` AS `+pg.Quote(a.Name))
	}
	query := fmt.Sprintf(`SELECT (SELECT %s FROM (SELECT %s) typed) FROM ROWS FROM (%s) given(%s) ORDER BY given.n`,
		expression, strings.Join(typed, ", "), strings.Join(sources, ", "), strings.Join(names, ", "))

	conn, err := db.pool.Acquire(ctx)
	if err != nil {
		return nil, classifyError(err)
	}
	defer conn.Release()
	result := queryText(ctx, conn.Conn().PgConn(), query, sql.Args).Read()
	results := make([]string, len(result.Rows))
	for i, row := range result.Rows {
		results[i] = string(row[0])
	}
	return results, classifyError(result.Err)
}
