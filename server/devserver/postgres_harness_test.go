//go:build postgres

package devserver_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
)

const todosSQL = `CREATE TABLE todos (id int4 PRIMARY KEY, title text NOT NULL, done bool NOT NULL, note text);
	INSERT INTO todos VALUES (1, 'one', true), (2, 'two', false);`

func init() {
	backends["postgres"] = func(t *testing.T, config devserver.Config) *harness {
		return startPostgres(t, config, todosSQL).harness
	}
}

// database is a server with a Postgres database of its own.
type database struct {
	*harness
	address string
	conn    *pgx.Conn
	// clock follows a table that only finish writes to.
	clock *follower
}

func connect(t *testing.T, address string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func startPostgres(t *testing.T, config devserver.Config, schema string) *database {
	t.Helper()
	cluster := os.Getenv("TABSTEP_TEST_POSTGRES")
	require.NotEmpty(t, cluster, "run this under: node web/scripts/postgres.mjs run")
	address, err := url.Parse(cluster)
	require.NoError(t, err)
	admin := connect(t, cluster)
	name := "test_" + strings.ToLower(rand.Text())
	_, err = admin.Exec(t.Context(), "CREATE DATABASE "+name)
	require.NoError(t, err)
	// Defaults unlike Electric's show whether the server sets its own.
	for _, setting := range []string{"TimeZone = 'Asia/Tokyo'", "DateStyle = 'German'", "bytea_output = 'escape'", "extra_float_digits = -3"} {
		_, err = admin.Exec(t.Context(), "ALTER DATABASE "+name+" SET "+setting)
		require.NoError(t, err)
	}
	require.NoError(t, admin.Close(t.Context()))
	address.Path = name

	d := &database{address: address.String(), conn: connect(t, address.String())}
	_, err = d.conn.Exec(t.Context(), "CREATE TABLE clock (id serial PRIMARY KEY);"+schema)
	require.NoError(t, err)
	config.Postgres = d.address
	d.harness = start(t, config)
	d.commit = d.editTodos
	d.startClock()
	return d
}

func (d *database) startClock() {
	d.clock = d.follow("table=clock")
	d.clock.catchUp()
}

func (d *database) exec(sql string, args ...any) {
	d.Helper()
	_, err := d.conn.Exec(d.Context(), sql, args...)
	require.NoError(d, err, sql)
}

// run commits statements as one transaction and waits until the server has logged it.
func (d *database) run(sql string) receipt {
	d.Helper()
	d.exec("BEGIN;" + sql)
	return d.finish()
}

// finish commits the open transaction, with a tick of the clock to recognise it by.
func (d *database) finish() (at receipt) {
	d.Helper()
	require.NoError(d, d.conn.QueryRow(d.Context(), "INSERT INTO clock DEFAULT VALUES RETURNING pg_current_xact_id()::text::int4").Scan(&at.TxID))
	d.exec("COMMIT")
	d.ok(d.get(d.clock.path() + "&live=true"))
	ticks := d.clock.catchUp()
	require.Len(d, ticks, 1)
	require.Equal(d, []any{float64(at.TxID)}, ticks[0].Headers["txids"])
	at.LSN = fmt.Sprint(ticks[0].Headers["lsn"])
	return at
}

// editTodos does in SQL what /dev/changes does for the SQLite backend.
func (d *database) editTodos(lines []string) receipt {
	const match = " WHERE id = ($1::json->>'id')::int4"
	statements := map[string]string{
		"insert": "INSERT INTO todos SELECT * FROM json_populate_record(NULL::todos, $1)",
		"update": "UPDATE todos SET (id, title, done, note) = (SELECT * FROM json_populate_record(todos, $1))" + match,
		"delete": "DELETE FROM todos" + match,
	}
	d.exec("BEGIN")
	for _, line := range lines {
		op, row, _ := strings.Cut(line, " ")
		d.exec(statements[op], row)
	}
	return d.finish()
}
