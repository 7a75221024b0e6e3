//go:build postgres

package upload_test

import (
	"context"
	"crypto/rand"
	_ "embed"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/upload"
)

//go:embed ledger.sql
var ledgerSQL string

const tablesSQL = `
	CREATE DOMAIN positive AS int4 CHECK (VALUE > 0);
	CREATE TABLE lists (id int8 GENERATED ALWAYS AS IDENTITY (START 9007199254740993) PRIMARY KEY, title text NOT NULL DEFAULT 'new');
	CREATE TABLE items (id int4 PRIMARY KEY, list int8 REFERENCES lists DEFERRABLE INITIALLY DEFERRED, title text, secret text,
		votes int8, price numeric(5, 2), stock positive, tags varchar(3)[], doc json, spot point);
	INSERT INTO items (id, title, votes, price, stock) VALUES (1, 'one', 9007199254740992, -999, 5);`

// app is a handler with a schema of its own.
type app struct {
	*testing.T
	upload.Handler
	failures []error
}

func startApp(t *testing.T) *app {
	t.Helper()
	address := os.Getenv("TABSTEP_TEST_POSTGRES")
	require.NotEmpty(t, address, "run this under: node web/scripts/postgres.mjs run")
	config, err := pgxpool.ParseConfig(address)
	require.NoError(t, err)
	schema := "test_" + strings.ToLower(rand.Text())
	config.ConnConfig.RuntimeParams["search_path"] = schema
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	a := &app{T: t}
	a.Handler = upload.Handler{
		Pool: pool,
		Tables: map[string]upload.Table{
			"lists": {Name: "lists", Key: []string{"id"}, Columns: []string{"title"}, ServerSetKey: []string{"id"}, RejectMissing: true},
			"items": {Name: "items", Key: []string{"id"}, Columns: strings.Fields("list title votes price stock tags doc spot")},
		},
		Authenticate: func(*http.Request) string { return "ann" },
		Authorize:    func(context.Context, pgx.Tx, string, upload.Op) error { return nil },
		OnError:      func(err error) { a.failures = append(a.failures, err) },
	}
	a.exec("CREATE SCHEMA " + schema + ";" + ledgerSQL + tablesSQL)
	return a
}

func (a *app) exec(sql string) {
	a.Helper()
	_, err := a.Pool.Exec(a.Context(), sql)
	require.NoError(a, err)
}

// text returns the one value that a query selects.
func (a *app) text(query string) (value string) {
	a.Helper()
	require.NoError(a, a.Pool.QueryRow(a.Context(), "SELECT ("+query+")::text").Scan(&value))
	return value
}

func (a *app) post(body string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	a.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
	return reply
}

// answer posts a body, and returns the text of an answer that has this status.
func (a *app) answer(status int, body string) string {
	a.Helper()
	reply := a.post(body)
	assert.Equal(a, status, reply.Code, "%.200s: %s %v", body, reply.Body, a.failures)
	return reply.Body.String()
}

// write returns a body of version 2 with a new id.
func write(ops ...string) string { return body(2, rand.Text(), ops...) }

func updateItem(fields string) string { return op("update", "items", `{"id":1}`, fields) }
