//go:build postgres

package devserver_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
)

func TestPostgresJudgesUploads(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, todosSQL+`
		CREATE TABLE "odd""; name" ("a""b" int4, b text, todo int4 REFERENCES todos DEFERRABLE INITIALLY DEFERRED,
			size varchar(3) CHECK (size <> 'no'), PRIMARY KEY (b, "a""b"));
		CREATE TABLE keyless (n int4);
		CREATE FUNCTION judge() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF NEW.title = 'busy' THEN RAISE deadlock_detected; END IF;
			RAISE 'Titles are final'; END $$;
		CREATE TRIGGER judge BEFORE UPDATE OF title ON todos FOR EACH ROW EXECUTE FUNCTION judge();`)
	const odd, key = `"odd""; name"`, `{"a\"b":1,"b":"x"}`
	first := d.ok(d.upload("a", op(odd, "insert", key, `{"a\"b":1,"b":"x","todo":3}`), addTodo(3), op(odd, "update", key, `{"size":"ok"}`)))
	for bad, want := range map[string]string{
		op(odd, "update", key, `{"todo":9}`):                   "Key (todo)=(9) is not present",
		op(odd, "update", key, `{"size":"no"}`):                "check constraint",
		op(odd, "update", key, `{"size":"long"}`):              "too long",
		op("todos", "update", `{"id":1}`, `{"title":"x"}`):     "ops[1]: Titles are final",
		op("keyless", "delete", `{"n":1}`, `{}`):               "no primary key",
		op("tabstep_dev.writes", "delete", `{"id":"a"}`, `{}`): "takes no uploads",
		op("pg_catalog.pg_class", "delete", `{"oid":1}`, `{}`): "system",
	} {
		d.refused(d.upload(bad, addTodo(4), bad), want)
	}
	assert.Equal(t, http.StatusServiceUnavailable, d.upload("b", addTodo(4), op("todos", "update", `{"id":1}`, `{"title":"busy"}`)).status)
	d.ok(d.upload("b", addTodo(4)))

	d.stop()
	again := start(t, devserver.Config{Postgres: d.address})
	assert.Equal(t, first.body, again.upload("a", addTodo(3)).body)
}

func TestPostgresRunsActions(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, todosSQL+`
		CREATE SCHEMA tabstep_actions;
		CREATE FUNCTION tabstep_actions."add; one"(args jsonb, ops jsonb) RETURNS jsonb LANGUAGE sql AS $$
			INSERT INTO todos VALUES (7, args->>'title', false)
			RETURNING jsonb_build_array(jsonb_build_object('collection', 'todos', 'from', ops->0->'key', 'to', jsonb_build_object('id', id))) $$;
		CREATE FUNCTION tabstep_actions.finish(args jsonb, ops jsonb) RETURNS void LANGUAGE sql AS 'UPDATE todos SET done = true';
		CREATE FUNCTION tabstep_actions.refuse(args jsonb, ops jsonb) RETURNS void LANGUAGE plpgsql AS $$ BEGIN RAISE 'Not today'; END $$;
		CREATE FUNCTION tabstep_actions.busy(args jsonb, ops jsonb) RETURNS void LANGUAGE plpgsql AS $$ BEGIN RAISE deadlock_detected; END $$;
		CREATE FUNCTION tabstep_actions.helper(n int4) RETURNS int4 RETURN n;`)
	add := actionBody("a", "add; one", op("todos", "insert", `{"id":-1}`, `{"title":"predicted"}`))
	first := d.ok(d.send(add))
	assert.Contains(t, first.body, `"keys":[{"collection":"todos","from":{"id":-1},"to":{"id":7}}]`)
	assert.Equal(t, first.body, d.send(add).body)
	d.refused(d.send(actionBody("b", "refuse")), "Not today")
	d.refused(d.send(actionBody("c", "helper")), `there is no action "helper"`)

	busy := actionBody("d", "busy")
	assert.Equal(t, http.StatusServiceUnavailable, d.send("["+busy+"]").status)
	assert.Len(t, decode[[]receipt](d.harness, d.send("["+actionBody("e", "finish")+","+busy+","+add+"]")), 1)
	var titles string
	require.NoError(t, d.conn.QueryRow(t.Context(), `SELECT string_agg(title, ' ' ORDER BY id) FROM todos WHERE done`).Scan(&titles))
	assert.Equal(t, "one two given", titles)
}

func TestUploadsFollowAChangeOfType(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, `CREATE TABLE todos (id int4 PRIMARY KEY, n int4); INSERT INTO todos VALUES (1, 1)`)
	d.ok(d.upload("a", op("todos", "update", `{"id":1}`, `{"n":2}`)))
	d.exec(`ALTER TABLE todos ALTER n TYPE text`)
	d.ok(d.upload("b", op("todos", "update", `{"id":1}`, `{"n":"two"}`)))
}

func TestElementsCanBeAddedToADomainOverAnArray(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, `CREATE DOMAIN pair AS text[] CHECK (cardinality(VALUE) = 2);
		CREATE TABLE todos (id int4 PRIMARY KEY, pair pair); INSERT INTO todos VALUES (1, NULL)`)
	const add = `{"collection":"todos","op":"update","key":{"id":1},"changes":{"pair":{"add":%s}}}`
	d.ok(d.send(version2Body("a", fmt.Sprintf(add, `["a","b","a"]`))))
	d.refused(d.send(version2Body("b", fmt.Sprintf(add, `["c"]`))), "pair_check")
}
