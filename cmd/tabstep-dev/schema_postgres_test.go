//go:build postgres

package main

import (
	"crypto/rand"
	"net/url"
	"os"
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
	text, err := os.ReadFile("testdata/" + name)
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

func TestSchemaOfADatabaseThatSortsByBytes(t *testing.T) {
	address := newDatabase(t, " TEMPLATE template0 LOCALE_PROVIDER libc LOCALE 'C'",
		`CREATE TABLE notes (id text PRIMARY KEY, title text COLLATE "en-x-icu"); CREATE SCHEMA other; CREATE TABLE other.t (id int4 PRIMARY KEY)`)
	_, out, _ := runSchema(t, "--postgres", address.String())
	assert.Contains(t, out, "collate: { id: 'C' },")
	assert.NotContains(t, out, "other")
}
