package upload

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// columnType is a column's type, without its domains and its modifiers.
type columnType struct {
	// name is the catalogue's name, such as int4. For an array it is the element's.
	name    string
	isArray bool
	// sql is the whole type, as Postgres has quoted it for a cast.
	sql string
}

const columnTypesSQL = `
	WITH RECURSIVE typed (name, type) AS (
		SELECT attname::text, atttypid FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped
		UNION ALL
		SELECT name, typbasetype FROM typed JOIN pg_type ON oid = type WHERE typtype = 'd')
	SELECT typed.name, coalesce(element.typname, base.typname)::text, element.oid IS NOT NULL, format_type(base.oid, -1)
	FROM typed JOIN pg_type base ON base.oid = typed.type AND base.typtype <> 'd'
	LEFT JOIN pg_type element ON element.oid = base.typelem AND element.typarray = base.oid`

// readColumnTypes asks Postgres each time, so that a migration needs no restart.
func readColumnTypes(ctx context.Context, tx pgx.Tx, table string) (map[string]columnType, error) {
	rows, err := tx.Query(ctx, columnTypesSQL, table)
	if err != nil {
		return nil, err
	}
	types := map[string]columnType{}
	var column string
	var found columnType
	_, err = pgx.ForEachRow(rows, []any{&column, &found.name, &found.isArray, &found.sql}, func() error {
		types[column] = found
		return nil
	})
	return types, err
}
