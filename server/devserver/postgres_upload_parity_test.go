//go:build postgres

package devserver_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tabstep/tabstep/server/devserver"
	"github.com/tabstep/tabstep/server/upload"
)

// parityColumn is a nullable column of the table items, and the JSON that generated writes give it.
type parityColumn struct {
	declared string
	// values are set and expected.
	values []string
	// changes are its relative changes.
	changes []string
}

func increments(amounts ...string) (changes []string) {
	for _, amount := range amounts {
		changes = append(changes, `{"increment":`+amount+`}`)
	}
	return changes
}

var parityColumns = map[string]parityColumn{
	"small":  {"int2", []string{`0`, `32766`, `-32768`}, increments(`1`, `-1`, `"2"`, `1.5`, `40000`)},
	"big":    {"int8", []string{`"9007199254740993"`, `"9223372036854775806"`}, increments(`"1"`, `"2"`, `"-9007199254740993"`)},
	"exact":  {"numeric", []string{`"0.10"`, `"0.1"`, `"NaN"`, `"Infinity"`}, increments(`"0.2"`, `"-0.1"`, `"1e-20"`, `"1e3"`, `"-Infinity"`)},
	"price":  {"numeric(5,2)", []string{`"0.00"`, `"999.98"`, `"-1.00"`}, increments(`"0.005"`, `"-0.004"`, `"-0.015"`, `"0.015"`, `"-1000"`, `"Infinity"`)},
	"single": {"float4", []string{`0.1`, `999999`, `3e+38`}, increments(`0.2`, `1`, `3e38`, `1e39`)},
	"double": {"float8", []string{`0.1`, `999999999999999`, `1e+308`}, increments(`0.2`, `1`, `-0.09999`, `1e308`, `"NaN"`)},
	"title":  {"text", []string{`"a"`, `""`}, []string{`{"increment":1}`, `{"add":["a"]}`, `{"merge":{}}`}},
	"tags": {"text[]", []string{`[]`, `["a","b","a"]`, `["b",null]`, `[["a"],["b"]]`, `["a","b"]`},
		[]string{`{"add":["c,\"{","a","c,\"{"]}`, `{"add":[]}`, `{"add":["NULL","","\\"]}`, `{"remove":["a","NULL"]}`, `{"remove":[]}`, `{"increment":1}`}},
	"sizes": {"numeric[]", []string{`["1.0","2"]`, `["1","2"]`}, []string{`{"add":["1.00","3","3.0"]}`, `{"remove":[1]}`, `{"add":["x"]}`}},
	"doc": {"jsonb", []string{`{"a":{"b":1},"c":2}`, `[1]`, `"s"`},
		[]string{`{"merge":{"a":{"d":null}}}`, `{"merge":{"c":null,"<":1}}`, `{"merge":{}}`, `{"merge":{"a":"\u0000"}}`, `{"add":[1]}`}},
}

// The counter stands in for a sequence, so that a rejected write uses up no number, as with SQLite.
const parityListsSQL = `
	CREATE TABLE counter AS SELECT 0 AS n;
	CREATE FUNCTION next_id() RETURNS int4 LANGUAGE sql AS 'UPDATE counter SET n = n + 1 RETURNING n';
	CREATE TABLE lists (id int8 PRIMARY KEY DEFAULT next_id(), title text NOT NULL DEFAULT 'new');`

// receiver is one of the servers that must agree.
type receiver struct {
	reset func()
	send  func(body string) string
	rows  func(table string) []map[string]any
}

func TestEveryReceiverGivesTheSameOutcomesAndRows(t *testing.T) {
	sqlite := sqliteReceiver(t)
	others := map[string]receiver{"tabstep-dev --postgres": postgresReceiver(t, false), "the library": postgresReceiver(t, true)}
	counts := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		batch := drawBatch(t)
		t.Log(batch)
		sqlite.reset()
		want := comparableOutcomes(t, sqlite.send(batch))
		for name, other := range others {
			other.reset()
			require.Equal(t, want, comparableOutcomes(t, other.send(batch)), name)
			for _, table := range []string{"lists", "items"} {
				require.ElementsMatch(t, comparableRows(t, sqlite.rows(table)), comparableRows(t, other.rows(table)), name)
			}
		}
		for _, outcome := range want {
			counts[outcome.Rejected == ""]++
		}
	})
	assert.Greater(t, min(counts[true], counts[false]), (counts[true]+counts[false])/10, "too few writes of one outcome: %v", counts)
}

func sqliteReceiver(t *testing.T) receiver {
	h := start(t, devserver.Config{})
	columns := ""
	for name, column := range parityColumns {
		columns += fmt.Sprintf(`,%q:"%s?"`, name, column.declared)
	}
	reset := func() {
		h.post("/dev/tables", `{"name":"lists","key":["id"],"columns":{"id":"int8","title":"text"},
			"defaults":{"id":"serial","title":{"value":"new"}}}`)
		h.post("/dev/tables", `{"name":"items","key":["id"],"references":{"list":{"table":"lists"}},
			"columns":{"id":"int4","owner":"text","list":"int8?"`+columns+`}}`)
	}
	return receiver{reset, func(body string) string { return h.send(body).body }, h.rows}
}

func postgresReceiver(t *testing.T, useLibrary bool) receiver {
	var definitions, texts string
	for name, column := range parityColumns {
		definitions += fmt.Sprintf(`, %q %s`, name, column.declared)
		texts += fmt.Sprintf(`, %q::text`, name)
	}
	d := startPostgres(t, devserver.Config{}, parityListsSQL+
		`CREATE TABLE items (id int4 PRIMARY KEY, owner text NOT NULL, list int8 REFERENCES lists`+definitions+`)`)
	d.exec(`SET extra_float_digits = 1`)
	queries := map[string]string{"lists": `SELECT id::text, title FROM lists`, "items": `SELECT id::text, owner, list::text` + texts + ` FROM items`}
	r := receiver{
		reset: func() { d.exec(`DELETE FROM items; DELETE FROM lists; UPDATE counter SET n = 0`) },
		send:  func(body string) string { return d.send(body).body },
		rows: func(table string) []map[string]any {
			found, _ := d.conn.Query(t.Context(), queries[table]) // CollectRows has the error.
			rows, err := pgx.CollectRows(found, pgx.RowToMap)
			require.NoError(t, err)
			return rows
		},
	}
	if useLibrary {
		r.send = startLibrary(d)
	}
	return r
}

// startLibrary returns a function that sends a body to an app's handler.
func startLibrary(d *database) func(body string) string {
	ledger, err := os.ReadFile("../upload/ledger.sql")
	require.NoError(d, err)
	d.exec(string(ledger))
	pool, err := pgxpool.New(d.Context(), d.address)
	require.NoError(d, err)
	d.Cleanup(pool.Close)
	key := []string{"id"}
	handler := upload.Handler{
		Pool: pool,
		Tables: map[string]upload.Table{
			"lists": {Name: "lists", Key: key, ServerSetKey: key, Columns: []string{"title"}},
			"items": {Name: "items", Key: key, Columns: append(slices.Collect(maps.Keys(parityColumns)), "owner", "list")},
		},
		Authenticate: func(*http.Request) string { return "ann" },
		Authorize:    func(context.Context, pgx.Tx, string, upload.Op) error { return nil },
	}
	return func(body string) string {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
		return reply.Body.String()
	}
}

// drawBatch returns a write that fills the first item, and then writes that mostly use a few of its columns.
func drawBatch(t *rapid.T) string {
	names := slices.Sorted(maps.Keys(parityColumns))
	inUse := rapid.SliceOfNDistinct(rapid.SampledFrom(names), 3, 3, rapid.ID).Draw(t, "columns")
	values := `"id":1,"owner":"ann"`
	for _, name := range inUse {
		values += "," + drawValue(t, name)
	}
	bodies := []string{version2Body(rand.Text(), op("items", "insert", `{"id":1}`, "{"+values+"}"))}
	for range 12 {
		ops := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string { return drawOp(t, inUse) }), 1, 2).Draw(t, "ops")
		bodies = append(bodies, version2Body(rand.Text(), ops...))
	}
	return "[" + strings.Join(bodies, ",\n") + "]"
}

func drawValue(t *rapid.T, name string) string {
	return fmt.Sprintf("%q:%s", name, rapid.SampledFrom(append(slices.Clone(parityColumns[name].values), "null")).Draw(t, "value"))
}

func drawOp(t *rapid.T, columns []string) string {
	pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "option") }
	name := pick(columns...)
	id := pick("1", "1", "1", "1", "2")
	item := func(kind, fields string) string {
		return fmt.Sprintf(`{"collection":"items","op":%q,"key":{"id":%s},%s}`, kind, id, fields)
	}
	change := fmt.Sprintf(`"changes":{%q:%s}`, name, pick(parityColumns[name].changes...))
	switch pick("change", "change", "change", "change", "expect", "set", "upsert", "delete", "list", "ref") {
	case "change":
		return item("update", change)
	case "expect":
		return item("update", change+`,"expect":{`+drawValue(t, pick(columns...))+`}`)
	case "set":
		return item("update", `"values":{`+drawValue(t, name)+pick(``, ``, `,"list":"1"`)+`}`)
	case "upsert":
		return item("upsert", `"values":{`+drawValue(t, name)+pick(`,"owner":"bob"`, `,"owner":"bob"`, ``)+`}`)
	case "delete":
		return item("delete", `"expect":{`+drawValue(t, name)+`}`)
	case "list":
		return op("lists", "insert", `{"id":"-1"}`, `{}`) + "," + op("lists", "update", `{"id":-1}`, `{"title":"renamed"}`)
	}
	refer := item("update", `"values":{"list":-1},"refs":{"list":{"collection":"lists","column":"id"}}`)
	return pick(op("lists", "insert", `{"id":"-1"}`, `{"title":"parent"}`)+",", "") + refer
}

// comparableOutcomes leaves out txids, and the wording of reasons, which is partly Postgres's.
func comparableOutcomes(t *rapid.T, answer string) (outcomes []upload.Outcome) {
	require.NoError(t, json.Unmarshal([]byte(answer), &outcomes), answer)
	for i := range outcomes {
		outcomes[i].TxID = 0
		if outcomes[i].Rejected != "" {
			outcomes[i].Rejected = "rejected"
		}
	}
	return outcomes
}

// comparableRows parses the JSON, whose spacing Postgres changes.
func comparableRows(t *rapid.T, rows []map[string]any) []map[string]any {
	for _, row := range rows {
		if text, isSet := row["doc"].(string); isSet {
			var parsed any
			require.NoError(t, json.Unmarshal([]byte(text), &parsed))
			row["doc"] = parsed
		}
	}
	return rows
}
