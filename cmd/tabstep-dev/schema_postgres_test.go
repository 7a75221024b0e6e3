//go:build postgres

package main

import (
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func execute(t *testing.T, address string, statements ...string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), address)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	for _, sql := range statements {
		_, err = conn.Exec(t.Context(), sql)
		require.NoError(t, err)
	}
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	return readFile(t, "testdata/"+name)
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// newDatabase returns the URL of a role that may do nothing in it but connect.
func newDatabase(t *testing.T, options, tables string) *url.URL {
	t.Helper()
	cluster := os.Getenv("TABSTEP_TEST_POSTGRES")
	name := "test_" + strings.ToLower(rand.Text())
	require.NotEmpty(t, cluster, "run this under: node web/scripts/postgres.mjs run")
	execute(t, cluster, "CREATE DATABASE "+name+options, "CREATE ROLE "+name+" LOGIN PASSWORD 'hush'")
	address, err := url.Parse(cluster)
	require.NoError(t, err)
	address.Path = name
	execute(t, address.String(), tables)
	address.User = url.UserPassword(name, "hush")
	return address
}

func TestSchema(t *testing.T) {
	address := newDatabase(t, "", testdata(t, "tables.sql"))
	code, out, stderr := runSchema(t, "--postgres", address.String(), "--schema", "public", "--schema", "billing")
	assert.Zero(t, code)
	assert.Equal(t, testdata(t, "tables.ts.txt"), out)
	assert.Regexp(t, `^tabstep-dev: .*'by_json'.*JSON.*\n.*'cache'.*unlogged.*\n.*'logs'.*no primary key.*\n$`, stderr)

	declared := regexp.MustCompile(`(?m)^  (.*): collection`)
	for args, want := range map[string]string{
		`--table billing.invoices --table KINDS --table kinds`: "kinds 'billing.invoices'",
		`--schema "Archive" --table "Order"`:                   "Order 'Archive.events'",
		`--table "Archive".early --table tabstep_writes`:       "_tabstep_writes 'Archive.early'",
	} {
		code, out, _ := runSchema(t, strings.Fields("--url https://example.com/shape --postgres "+address.String()+" "+args)...)
		var names []string
		for _, match := range declared.FindAllStringSubmatch(out, -1) {
			names = append(names, match[1])
		}
		assert.Zero(t, code, args)
		assert.Equal(t, want, strings.Join(names, " "), args)
		assert.Contains(t, out, "const url = 'https://example.com/shape'", args)
	}

	absent, stranger := *address, *address
	absent.Path = "absent"
	stranger.User = url.UserPassword("stranger", "hush")
	for args, want := range map[string]string{
		"--table invoices":                "did you mean --table 'billing.invoices'?",
		"--table kinds --table absent":    "there is no table absent",
		"--table a-b":                     "not a valid identifier",
		"--table ranks":                   "is not replicated",
		"--table logs":                    "no primary key",
		"--omit kinds.absent":             `kinds has no column "absent"`,
		"--omit members.team":             "is in the primary key",
		"--omit billing.invoices.id":      "billing.invoices is not among the chosen tables",
		"--omit kinds":                    "neither table.column nor",
		"--schema Archive":                `one of "public", "Archive", "billing"`,
		"--postgres " + absent.String():   `database "absent" does not exist`,
		"--postgres " + stranger.String(): `role "stranger" does not exist`,
	} {
		code, out, stderr := runSchema(t, strings.Fields("--postgres "+address.String()+" "+args)...)
		assert.Equal(t, 1, code, args)
		assert.Empty(t, out, args)
		assert.Contains(t, stderr, want, args)
		assert.NotContains(t, stderr, "hush", args)
	}
}

func TestSchemaOfRelatedTables(t *testing.T) {
	address := newDatabase(t, "", testdata(t, "related.sql")).String()
	folder := t.TempDir()
	collections, tables := filepath.Join(folder, "src", "generated.ts"), filepath.Join(folder, "tables.ts")
	generate := func(flags ...string) {
		code, out, stderr := runSchema(t, append(flags, "--postgres", address, "--out", collections, "--upload-tables", tables)...)
		require.Zero(t, code, stderr)
		assert.Empty(t, out+stderr)
	}

	generate("--table", "tasks", "--table", "users", "--omit", "tasks.parent_id")
	some := readFile(t, collections)
	assert.Contains(t, some, "assignee: { one: 'users'")
	assert.NotContains(t, some, "labels", "a relation leads only to a chosen table")
	assert.Contains(t, some, "'tasks_parent_id_fkey' has no relation")

	generate("--omit", "users.password_hash")
	assert.Equal(t, testdata(t, "related.ts.txt"), readFile(t, collections))
	assert.Equal(t, testdata(t, "related-uploads.ts.txt"), readFile(t, tables))
}

func TestSchemaInCamelCase(t *testing.T) {
	address := newDatabase(t, "", `
		CREATE TABLE task_lists (list_id serial PRIMARY KEY);
		CREATE TABLE sub_tasks (id int4 PRIMARY KEY, in_list_id int4 REFERENCES task_lists, due_at date, "dueAt" date);
		CREATE INDEX ON sub_tasks (due_at)`)
	tables := filepath.Join(t.TempDir(), "tables.ts")
	code, out, stderr := runSchema(t, "--postgres", address.String(), "--camel-case", "--upload-tables", tables)
	require.Zero(t, code, stderr)
	for _, line := range []string{
		"subTasks: { inListId: 'in_list_id', dueAt: 'due_at', _dueAt: 'dueAt' },",
		"key: 'listId',",
		"indexes: [['dueAt']],",
		"serverSet: ['listId'],",
		"inList: { one: 'taskLists', on: { inListId: 'listId' } },",
		"subTasks: { many: 'subTasks', on: { listId: 'inListId' } },",
		"params: { table: 'task_lists' }, columnNames: columnNames.taskLists }",
	} {
		assert.Contains(t, out, line)
	}
	assert.Contains(t, readFile(t, tables), "taskLists: {\n    name: '\"public\".\"task_lists\"',\n    key: ['list_id'],")
}

func TestSchemaReplacesNoFileOfTheApps(t *testing.T) {
	address := newDatabase(t, "", "CREATE TABLE notes (id int4 PRIMARY KEY)").String()
	folder := t.TempDir()
	fresh, own := filepath.Join(folder, "generated.ts"), filepath.Join(folder, "server.ts")
	require.NoError(t, os.WriteFile(own, []byte("// Mine.\n"), 0o600))

	code, _, stderr := runSchema(t, "--postgres", address, "--out", fresh, "--upload-tables", own)
	assert.Equal(t, 1, code)
	assert.Contains(t, stderr, "server.ts is not a generated file")
	assert.Equal(t, "// Mine.\n", readFile(t, own))
	assert.NoFileExists(t, fresh)

	code, _, stderr = runSchema(t, "--postgres", address, "--out", fresh, "--upload-tables", fresh)
	assert.Equal(t, 2, code)
	assert.Contains(t, stderr, "a file of their own")
}

func TestSchemaRelatesAPartitionedTableOnce(t *testing.T) {
	address := newDatabase(t, "", `
		CREATE TABLE events (id int4 PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE early PARTITION OF events DEFAULT;
		CREATE TABLE notes (id int4 PRIMARY KEY, event_id int4 REFERENCES events)`)
	_, out, _ := runSchema(t, "--postgres", address.String(), "--schema", "public", "--table", "early")
	assert.Contains(t, out, "event: { one: 'events', on: { event_id: 'id' } },")
	assert.NotContains(t, out, "one: 'early'")
}

func TestSchemaOfADatabaseThatSortsByBytes(t *testing.T) {
	address := newDatabase(t, " TEMPLATE template0 LOCALE_PROVIDER libc LOCALE 'C'",
		`CREATE TABLE notes (id text PRIMARY KEY, title text COLLATE "en-x-icu"); CREATE SCHEMA other; CREATE TABLE other.t (id int4 PRIMARY KEY)`)
	_, out, _ := runSchema(t, "--postgres", address.String())
	assert.Contains(t, out, "collate: { id: 'C' },")
	assert.NotContains(t, out, "other")
}
