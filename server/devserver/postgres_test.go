//go:build postgres

package devserver_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/postgres"
)

func TestPostgresChanges(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, todosSQL)
	// Under the cluster's collation, unlike byte order, "one" sorts before "P" and "Zed" after it.
	plain, full := d.synced("&columns=id,title,done&where=title<$1&params[1]=P"), d.synced("&replica=full")
	now := d.follow("table=todos&log=changes_only")
	now.offset = "now"
	assert.Empty(t, now.catchUp())

	d.run(`UPDATE todos SET done = false WHERE id = 1; UPDATE todos SET note = 'n' WHERE id = 1;
		UPDATE todos SET title = 'a' WHERE id = 2; UPDATE todos SET title = 'Zed' WHERE id = 1`)
	at := d.run(`INSERT INTO todos VALUES (9, 'Z', true); UPDATE todos SET id = 3 WHERE id = 2`)
	changes := plain.catchUp()
	require.Equal(t, []string{
		`update {"id":"1","done":"f"}`, `insert {"id":"2","title":"a","done":"f"}`, `delete {"id":"1"}`,
		`delete {"id":"2"}`, `insert {"id":"3","title":"a","done":"f"}`,
	}, summary(changes))
	assert.Equal(t, map[string]any{
		"operation": "insert", "relation": []any{"public", "todos"}, "key_change_from": `"public"."todos"/"2"`,
		"lsn": at.LSN, "op_position": 3.0, "txids": []any{float64(at.TxID)}, "last": true,
	}, changes[4].Headers)
	assert.Equal(t, `update {"id":"1","title":"one","done":"f","note":null} was {"done":"t"}`, summary(full.catchUp())[0])
	assert.Len(t, now.catchUp(), 7)

	elsewhere := d.run("")
	assert.Equal(t, elsewhere.LSN, d.watermark(plain.next()))
}

// A keepalive names the end of the WAL, which is where the commit of an open transaction may then be written.
func TestPostgresWatermarkStaysBelowAnOpenTransaction(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, todosSQL+"CREATE TABLE unpublished (id int4)")
	f := d.synced("")
	latest := d.run("")
	writer := connect(t, d.address)
	_, err := writer.Exec(t.Context(), "BEGIN; DELETE FROM todos WHERE id = 1")
	require.NoError(t, err)

	// This commit flushes the WAL, and reaches the server only as a keepalive.
	d.exec("INSERT INTO unpublished VALUES (1)")
	const keepaliveAnswered = `SELECT bool_and(write_lsn >= pg_current_wal_flush_lsn())
		FROM pg_stat_replication JOIN pg_replication_slots ON active_pid = pid WHERE database = current_database()`
	require.Eventually(t, func() bool {
		var answered bool
		err := d.conn.QueryRow(t.Context(), keepaliveAnswered).Scan(&answered)
		return err == nil && answered
	}, 5*time.Second, time.Millisecond)
	announced := receipt{LSN: d.watermark(f.next())}
	assert.Equal(t, latest.LSN, announced.LSN)

	_, err = writer.Exec(t.Context(), "COMMIT")
	require.NoError(t, err)
	change := decode[[]message](d.harness, d.get(f.path()+"&live=true"))[0]
	committed := receipt{LSN: fmt.Sprint(change.Headers["lsn"])}
	assert.Less(t, announced.lsn(), committed.lsn())
}

func TestPostgresToastedValues(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, todosSQL+`ALTER TABLE todos ALTER note SET STORAGE EXTERNAL;
		UPDATE todos SET note = repeat('x', 20000)`)
	plain, full := d.synced(""), d.synced("&replica=full&where=done+AND+note+LIKE+'x%25'")
	d.run(`UPDATE todos SET done = true WHERE id = 2`)
	assert.Equal(t, []string{`update {"id":"2","done":"t"}`}, summary(plain.catchUp()))
	assert.Equal(t, []string{`insert {"id":"2","title":"two","done":"t","note":"` + strings.Repeat("x", 20000) + `"}`}, summary(full.catchUp()))
}

func TestPostgresTypes(t *testing.T) {
	cases := []struct{ declared, literal, text, schema string }{
		{"int8", "9007199254740993", "9007199254740993", `"type":"int8"`},
		{"float4", "0.1", "0.1", `"type":"float4"`},
		{"float8", "0.30000000000000004", "0.30000000000000004", `"type":"float8"`},
		{"numeric(8,2)", "10.5", "10.50", `"precision":8,"scale":2,"type":"numeric"`},
		{"char(3)", "a", "a  ", `"length":3,"type":"bpchar"`},
		{"varchar(8)", "é", "é", `"max_length":8,"type":"varchar"`},
		{"date", "2026-03-04", "2026-03-04", `"type":"date"`},
		{"timestamptz(2)", "2026-03-04 07:06:07.25+02", "2026-03-04 05:06:07.25+00", `"precision":2,"type":"timestamptz"`},
		{"interval day to hour", "26 hours", "PT26H", `"fields":"DAY TO HOUR","type":"interval"`},
		{"mood", "so so", "so so", `"type":"mood"`},
		{"mood[]", `{"so so",NULL}`, `{"so so",NULL}`, `"dims":1,"type":"mood"`},
		{"int4[][]", "{{1},{2}}", "{{1},{2}}", `"dims":2,"type":"int4"`},
		{"bytea", `\x0aff`, `\x0aff`, `"type":"bytea"`},
		{"timetz", "05:06+02", "05:06:00+02", `"type":"timetz"`},
		{"jsonb", `{"a":1}`, `{"a": 1}`, `"type":"jsonb"`},
	}
	d := startPostgres(t, devserver.Config{}, `CREATE TYPE mood AS ENUM ('so so', 'bad')`)
	for i, tc := range cases {
		table := fmt.Sprintf(`"T %d"`, i)
		d.exec(fmt.Sprintf(`CREATE TABLE %s (id int4, "V" %s DEFAULT '%s', z int4 DEFAULT 0, PRIMARY KEY (z, id));
			INSERT INTO %[1]s VALUES (1)`, table, tc.declared, tc.literal))
		filter := `"V" = $1`
		switch tc.declared {
		case "mood":
			filter = `"V"::text = $1`
		case "char(3)":
			filter = `"V" LIKE $1`
		case "mood[]", "bytea", "timetz", "jsonb":
			filter = `"V" IS NOT NULL`
		}
		query := url.Values{"table": {table}, "where": {filter}, "params[1]": {tc.text}}
		f := d.follow(query.Encode())
		assert.JSONEq(t, `{"V":{`+tc.schema+`},"id":{"type":"int4","not_null":true,"pk_index":1},"z":{"type":"int4","not_null":true,"pk_index":0}}`,
			d.ok(d.get(f.path())).header.Get("Electric-Schema"))
		d.run(`INSERT INTO ` + table + ` VALUES (2, DEFAULT), (3, NULL)`)
		assert.Equal(t, []string{
			fmt.Sprintf(`insert {"id":"1","V":%q,"z":"0"}`, tc.text), fmt.Sprintf(`insert {"id":"2","V":%q,"z":"0"}`, tc.text),
		}, summary(f.catchUp()))
		body := fmt.Sprintf(`{"where":%q,"params":{"1":%q},"order_by":"\"V\", id DESC"}`, filter, tc.text)
		assert.Equal(t, "21", decode[subsetReply](d.harness, d.post(f.path(), body)).ids(), body)
	}
}

func TestPostgresTableWithoutAKey(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, `CREATE TABLE loose (a text, b text); INSERT INTO loose VALUES ('x', NULL)`)
	f := d.follow("table=loose")
	assert.NotContains(t, d.get(f.path()).header.Get("Electric-Schema"), "pk_index")
	d.run(`UPDATE loose SET b = 'y'`)
	var keys []string
	for _, m := range f.catchUp() {
		keys = append(keys, fmt.Sprint(m.Headers["operation"], strings.TrimPrefix(m.Key, `"public"."loose"`)))
	}
	assert.Equal(t, []string{`insert/"x"/_`, `delete/"x"/_`, `insert/"x"/"y"`}, keys)
}

func TestPostgresExpiresHandles(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, todosSQL)
	for _, sql := range []string{
		`ALTER TABLE todos ADD extra int4`,
		`ALTER TABLE todos RENAME extra TO more`,
		`ALTER TABLE todos ALTER more TYPE int4 USING 7`,
		`ALTER TABLE todos REPLICA IDENTITY DEFAULT`,
		// The catalogue ends as it began, so only the stream can tell.
		`ALTER TABLE todos ADD brief int4; UPDATE todos SET note = 'n'; ALTER TABLE todos DROP brief`,
		`ALTER PUBLICATION tabstep_dev DROP TABLE todos`,
		`TRUNCATE todos`,
	} {
		poll := d.synced("").poll()
		d.run(sql)
		assert.Equal(t, http.StatusConflict, (<-poll).status, sql)
	}
	// A poll might still be on its way in, and be told of no such table. A stream is known to be waiting.
	_, stream := d.synced("").listen()
	d.run(`DROP TABLE todos`)
	_, err := stream.ReadByte()
	assert.Equal(t, io.EOF, err)
}

func TestPostgresLostConnection(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, todosSQL)
	old := d.synced("")
	_, stream := old.listen()
	// An open writer keeps the next slot from starting, and so the server down.
	d.exec(`BEGIN; DELETE FROM todos WHERE id = 1;
		SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE database = current_database()`)
	_, err := stream.ReadByte()
	assert.Equal(t, io.EOF, err)
	down := d.get(old.path())
	assert.Equal(t, http.StatusServiceUnavailable, down.status)
	assert.Equal(t, "1", down.header.Get("Retry-After"))
	assert.Equal(t, http.StatusAccepted, d.get("/v1/health").status)

	d.exec("COMMIT")
	require.Eventually(t, func() bool { return d.get("/v1/health").status == http.StatusOK }, 30*time.Second, 10*time.Millisecond)
	assert.Equal(t, http.StatusConflict, d.get(old.path()).status)
	d.startClock()
	fresh := d.follow("table=todos&columns=id")
	fresh.next()
	d.run(`DELETE FROM todos`)
	assert.Equal(t, []string{`delete {"id":"2"}`}, summary(fresh.catchUp()))
}

func TestPostgresShapeWaitsForEarlierWriters(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, todosSQL+`ALTER TABLE todos REPLICA IDENTITY FULL`)
	d.exec(`BEGIN; DELETE FROM todos WHERE id = 1`)
	first := d.begin(snapshotPath, func(seenRequest) bool {
		var waiting bool
		err := d.conn.QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 'todos'::regclass AND NOT granted)`).Scan(&waiting)
		return err == nil && waiting
	})
	d.finish()
	assert.NotContains(t, d.ok(<-first).body, `"one"`)
}

func TestPostgresSnapshotListsOpenTransactions(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, todosSQL)
	d.synced("")
	d.exec(`BEGIN; DELETE FROM todos WHERE id = 1`)
	_, err := connect(t, d.address).Exec(t.Context(), `DELETE FROM todos WHERE id = 2`)
	require.NoError(t, err)
	f := d.follow("table=todos&columns=id")
	snapshot := decode[[]message](d.harness, f.next())
	subset := decode[subsetReply](d.harness, d.post(f.path(), `{"where":"true"}`))
	id := fmt.Sprint(d.finish().TxID)
	assert.Contains(t, snapshot[len(snapshot)-1].Headers["xip_list"], id)
	assert.Contains(t, subset.Metadata.XipList, id)
	assert.Equal(t, []string{`delete {"id":"1"}`}, summary(f.catchUp()))
}

func TestPostgresViewWaitsUntilStreamedCommitsShow(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, todosSQL)
	db, err := postgres.Connect(t.Context(), d.address, log.Default())
	require.NoError(t, err)
	defer db.Close()
	// An open transaction stands in for one that has been streamed but does not show yet.
	var hidden pg.CommitPosition
	d.exec("BEGIN")
	require.NoError(t, d.conn.QueryRow(t.Context(), "SELECT pg_current_xact_id()::text::int8").Scan(&hidden.TxID))
	view := func(ctx context.Context) error {
		return db.WithSnapshot(ctx, []pg.Name{{Schema: "public", Table: "todos"}}, []pg.CommitPosition{hidden}, func(*postgres.SnapshotTx) error { return nil })
	}
	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	assert.Error(t, view(brief))
	d.exec("COMMIT")
	assert.NoError(t, view(t.Context()))
}

func TestPostgresRefusals(t *testing.T) {
	var notices strings.Builder
	d := startPostgres(t, devserver.Config{Notices: &notices}, todosSQL+`CREATE VIEW seen AS TABLE todos;
		CREATE TABLE parts (id int4) PARTITION BY HASH (id);
		CREATE TABLE made (id int4 PRIMARY KEY, twice int4 GENERATED ALWAYS AS (2 * id) STORED)`)
	for query, want := range map[string]string{
		"table=nope":                         "nope does not exist",
		"table=seen":                         "cannot be replicated",
		"table=parts":                        "partitioned tables",
		"table=made":                         "generated columns",
		"table=todos&where=id+IN+(SELECT+1)": "subqueries",
		"table=todos&where=id%3D'x'":         "as int4; it takes a whole number",
		"table=todos&where=title":            "must be a boolean",
	} {
		r := d.get("/v1/shape?offset=-1&" + query)
		assert.Equal(t, http.StatusBadRequest, r.status, query)
		assert.Contains(t, r.body, want)
	}
	assert.Equal(t, http.StatusForbidden, d.get(snapshotPath, "Origin", "https://site.example").status)
	assert.Contains(t, d.do(http.MethodPost, "/dev/changes", `{}`).body, "does not support POST /dev/changes with --postgres")
	assert.Contains(t, d.do(http.MethodPost, "/dev/expire", `{"table":"todos","changes":[{}]}`).body, "does not support changes")
	assert.Equal(t, `tabstep-dev: ran CREATE PUBLICATION tabstep_dev; it stays until you drop it
tabstep-dev: ran ALTER TABLE "public"."clock" REPLICA IDENTITY FULL
tabstep-dev: ran ALTER PUBLICATION tabstep_dev ADD TABLE ONLY "public"."clock"
`, notices.String(), "a refused request changes nothing")

	made := d.follow("table=made&columns=id")
	made.catchUp()
	d.run(`INSERT INTO made VALUES (1)`)
	assert.Equal(t, []string{`insert {"id":"1"}`}, summary(made.catchUp()))
}
