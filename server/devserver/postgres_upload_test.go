//go:build postgres

package devserver_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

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
