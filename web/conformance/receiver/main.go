// Command receiver serves a Go upload handler for upload.test.mjs. Its arguments are "example" or "library", a
// database's URL, and the tables as JSON. It prints its own URL, and ends when its standard input does.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tabstep/tabstep/web/examples/upload"
)

func main() {
	pool, err := pgxpool.New(context.Background(), os.Args[2]+"&pool_max_conns=10")
	if err != nil {
		log.Fatal(err)
	}
	newHandler := exampleHandler
	if os.Args[1] == "library" {
		newHandler = libraryHandler
	}
	handler, err := newHandler(pool, []byte(os.Args[3]))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(httptest.NewServer(handler).URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func exampleHandler(pool *pgxpool.Pool, tables []byte) (http.Handler, error) {
	handler := upload.Handler{Pool: pool, Authenticate: authenticate, Authorize: authorize}
	err := json.Unmarshal(tables, &handler.Tables)
	return handler, err
}

func authenticate(r *http.Request) string { return r.Header.Get("Test-User") }

// authorize is the rule of examples/upload/rules.ts.
func authorize(ctx context.Context, tx pgx.Tx, user string, op upload.Op) error {
	if user == "dawdler" {
		// This user waits until Postgres hangs up, between two queries.
		_, err := tx.Exec(ctx, `SET LOCAL idle_in_transaction_session_timeout = 1`)
		_, _ = tx.Conn().WaitForNotification(ctx)
		return err
	}
	if op.Collection != "todos" {
		return nil
	}
	rows, _ := tx.Query(ctx, `SELECT owner FROM todos WHERE id = ($1::json->>'id')::int4 FOR UPDATE`, op.Key)
	owners, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if op.Op != "insert" && len(owners) == 0 {
		owners = []string{""}
	}
	if raw := op.Values["owner"]; op.Op == "insert" || raw != nil {
		var owner string
		_ = json.Unmarshal(raw, &owner) // what is not a string is nobody
		owners = append(owners, owner)
	}
	if err == nil && slices.ContainsFunc(owners, func(owner string) bool { return owner != user }) {
		return upload.Refusal("that todo is gone, or not yours")
	}
	return err
}
