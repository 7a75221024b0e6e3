//go:build postgres

package devserver_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/server/devserver"
)

func TestPostgresSchemaIsElectrics(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, `CREATE DOMAIN email AS varchar(80); CREATE DOMAIN words AS text[];
		CREATE EXTENSION citext;
		CREATE TABLE model (tags text[], codes varchar(4)[]) PARTITION BY LIST (tags);
		CREATE TABLE part PARTITION OF model DEFAULT;
		CREATE TABLE alike (LIKE model);
		CREATE TABLE copied AS TABLE model;
		CREATE TABLE odd (a email, b words, c email[], d citext, e timestamp(0), f varbit, g point, h varchar(4)[])`)
	const undeclared = `{"tags":{"type":"_text"},"codes":{"type":"_varchar","type_mod":8}}`
	for table, want := range map[string]string{
		"part": undeclared, "alike": undeclared, "copied": undeclared,
		"odd": `{"a":{"type":"email"},"b":{"type":"words"},"c":{"type":"email","dims":1},"d":{"type":"citext"},
			"e":{"type":"timestamp","type_mod":0},"f":{"type":"varbit","length":-1},"g":{"type":"point"},
			"h":{"type":"varchar","dims":1,"max_length":4}}`,
	} {
		assert.JSONEq(t, want, d.ok(d.get("/v1/shape?offset=-1&table="+table)).header.Get("Electric-Schema"), table)
	}
	d.exec(`INSERT INTO model VALUES ('{a}')`)
	assert.Len(t, decode[subsetReply](d.harness, d.post("/v1/shape?offset=now&table=part", subsetBody("tags @> $1", "{a}"))).Data, 1)
}

func TestPostgresSnapshotsCastToText(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, `CREATE DOMAIN flag AS bool; CREATE DOMAIN code AS char(3)`)
	for i, tc := range []struct{ declared, literal, snapshot, change string }{
		{"bool", "yes", "true", "t"},
		{"flag", "no", "false", "f"},
		{"bool[]", "{yes}", "{t}", "{t}"},
		{"inet", "192.0.2.7", "192.0.2.7/32", "192.0.2.7"},
		{"char(3)", "a", "a  ", "a  "},
		{"code", "a", "a", "a  "},
		{"box[]", "{(2,2),(1,1);(9,9),(8,8)}", "{(2,2),(1,1);(9,9),(8,8)}", "{(2,2),(1,1);(9,9),(8,8)}"},
	} {
		table := fmt.Sprint("t", i)
		d.exec(fmt.Sprintf(`CREATE TABLE %s (id int4 PRIMARY KEY, v %s DEFAULT '%s'); INSERT INTO %[1]s VALUES (1)`, table, tc.declared, tc.literal))
		f := d.follow("where=v+IS+NOT+NULL&table=" + table)
		snapshot := []string{fmt.Sprintf(`insert {"id":"1","v":%q}`, tc.snapshot)}
		assert.Equal(t, snapshot, summary(f.catchUp()), tc.declared)
		assert.Equal(t, snapshot, summary(decode[subsetReply](d.harness, d.post(f.path(), subsetBody("true"))).Data), tc.declared)
		d.run(`INSERT INTO ` + table + ` VALUES (2)`)
		assert.Equal(t, []string{fmt.Sprintf(`insert {"id":"2","v":%q}`, tc.change)}, summary(f.catchUp()), tc.declared)
	}
}

func TestPostgresRunsSubsetsAsElectricSendsThem(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, `CREATE TYPE mood AS ENUM ('calm', 'angry'); CREATE DOMAIN email AS text;
		CREATE SCHEMA hidden; CREATE TYPE hidden.size AS ENUM ('big'); CREATE EXTENSION citext;
		CREATE TABLE todos (id int4 PRIMARY KEY, code char(5), mood mood, size hidden.size, mail email, nick citext,
			weight float4, at timestamptz, ids int8[], doc json);
		INSERT INTO todos VALUES (9, 'ab', 'calm', 'big', 'a', 'a', 0.1, '2026-03-04 05:06:07Z', '{4,5}'), (10, 'c', 'angry', NULL, NULL, NULL, 2, NULL, NULL)`)
	for _, tc := range []struct{ filter, param, want string }{
		{`code = $1`, "ab   ", ""},
		{`code = ANY($1)`, `{"ab   "}`, ""},
		{`code = $1`, "ab", "9"},
		{`code = 'ab   '`, "", "9"},
		{`mood = $1`, "angry", "10"},
		{`mood = ANY($1)`, "{calm}", "9"},
		{`size::text = $1`, "big", "9"},
		{`weight = $1`, "0.1", "9"},
		{`at - interval '1 day' < $1 AND at AT TIME ZONE 'UTC' > '2026-03-04 00:00:00'`, "2026-03-04T00:00:00Z", "9"},
		{`ids[$1] = 5 AND ids[:1] = ARRAY[4::int8] AND ids || 6 @> '{6}'`, "2", "9"},
		{`concat(code::text, '-', $1) IN ('c-d') AND 'a' IS NOT NULL AND (id, code) IS NOT NULL`, "d", "10"},
		{`coalesce(-weight, $1) NOT BETWEEN SYMMETRIC 0 AND -1 AND 'abc'::varchar(1) = 'a'`, "0", "10"},
	} {
		assert.Equal(t, tc.want, decode[subsetReply](d.harness, d.post(nowPath, subsetBody(tc.filter, tc.param))).ids(), tc.filter)
	}
	assert.Equal(t, "910", decode[subsetReply](d.harness, d.post(nowPath, `{"order_by":"id"}`)).ids(), "numbers are not ordered as text")

	for _, tc := range []struct {
		body   string
		status int
		want   string
	}{
		{subsetBody(`mail = $1`, "a"), 400, `"where":["Electric refuses = on email`},
		{subsetBody(`nick::text = $1`, "a"), 400, `"where":["Electric refuses casting citext to text`},
		{subsetBody(`mood > $1`, "calm"), 400, `on enum mood`},
		{subsetBody(`mood = $1`, "sleepy"), 400, `{"subset":{"where":"ERROR: invalid input value for enum`},
		{subsetBody(`size = $1`, "big"), 500, `does not exist`},
		{subsetBody(`weight < $1`, "1e39"), 500, `out of range`},
		{`{"order_by":"doc"}`, 500, `ordering operator`},
	} {
		r := d.do(http.MethodPost, nowPath, tc.body)
		assert.Equal(t, tc.status, r.status, tc.body)
		assert.Contains(t, r.body, tc.want)
	}
}

func TestPostgresKeysThatPassEachOther(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, `CREATE TABLE t (id int4 PRIMARY KEY DEFERRABLE); INSERT INTO t VALUES (1), (2)`)
	f := d.follow("table=t")
	assert.Contains(t, d.get(f.path()).header.Get("Electric-Schema"), `"pk_index":0`)
	f.catchUp()
	d.run(`UPDATE t SET id = id + 1`)
	var lines []string
	for _, m := range f.catchUp() {
		line := fmt.Sprintln(m.Headers["operation"], m.Key, m.Headers["key_change_from"], m.Headers["key_change_to"])
		lines = append(lines, strings.TrimSpace(strings.ReplaceAll(line, `"public"."t"/`, "")))
	}
	assert.Equal(t, []string{`delete "1" <nil> "2"`, `insert "2" "1" <nil>`, `delete "2" <nil> "3"`, `insert "3" "2" <nil>`}, lines)
}
