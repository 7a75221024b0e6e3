// Package declarations turns the catalogue of a Postgres database into tabstep's declarations,
// as TypeScript. It reads no rows and changes nothing, so any role that can connect will do.
package declarations

import (
	"context"
	_ "embed" // for the catalogue's query
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// A Table is a relation as the catalogue describes it. Its fields, and those of column, are named in tables.sql.
type Table struct {
	pg.Name
	// Kind is pg_class.relkind.
	Kind     string
	Unlogged bool
	// Incidental is true for a partition, and for a table that an extension owns.
	Incidental bool
	Key        []string
	Columns    []column
	// Indexes lists the columns of each index, with "" for an expression.
	Indexes [][]string
	// UniqueKeys lists the sets of columns that no two rows share. Key is among them.
	UniqueKeys  [][]string
	ForeignKeys []foreignKey
}

type foreignKey struct {
	Name   string
	Parent pg.Name
	// Pairs leads from the table's columns to the parent's.
	Pairs []pair
	// Cascades is true for ON DELETE CASCADE.
	Cascades bool
	// Validated is false for NOT VALID, under which a row may lack its parent.
	Validated bool
}

// A pair names two columns that have equal values in related rows.
type pair struct {
	From, To string
}

type column struct {
	Name               string
	NotNull, Generated bool
	Identity           bool
	// Default is the default's expression as SQL, or "" if there is none.
	Default string
	// Omitted is true if the user has asked to leave the column out. The catalogue does not set it.
	Omitted bool
	// Declared is the type as SQL.
	Declared string
	// Base names the type under any array and domains. Builtin is false if it is a user's.
	Base           string
	Builtin, Array bool
	// Domain is true if there is one over the base.
	Domain bool
	// Labels is nil unless the base is an enum.
	Labels []string
	// Bytewise is true if its collation sorts by UTF-8 bytes.
	Bytewise bool
}

//go:embed tables.sql
var tablesSQL string

// settingsSQL fixes how names and defaults are spelt. It turns jit off because the planner overrates tablesSQL, and
// would take seconds to compile it.
const settingsSQL = `SET LOCAL search_path = pg_catalog; SET LOCAL client_encoding = UTF8;
SET LOCAL standard_conforming_strings = on; SET LOCAL quote_all_identifiers = off; SET LOCAL jit = off`

// plainURL allows an @ only after the password. One anywhere else means that a part of the password would be taken for
// the host or the database, which errors name.
var plainURL = regexp.MustCompile(`^postgres(ql)?://([^@/?]*@)?[^@]*$`)

// Read returns the chosen tables of the database at url. No error holds the password.
func Read(ctx context.Context, url string, selection Selection) ([]Table, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil || !plainURL.MatchString(url) {
		// The parser's own message quotes the URL, and can hide the password only in a well-formed one.
		return nil, errors.New("--postgres takes a URL such as postgres://user:password@host:5432/database; " +
			"check its port and parameters, and percent-encode any @, /, ? or % in the password")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	// Poolers may not keep named statements.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)

	var all []Table
	err = pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, settingsSQL); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, tablesSQL) // the rows carry its error
		all, err = pgx.CollectRows(rows, pgx.RowTo[Table])
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the catalogue: %w", err)
	}
	return selection.pick(all)
}
