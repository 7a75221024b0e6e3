package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/table"
)

// file makes a database whose index is in the order of the given collation.
func file(t *testing.T, reserved int, order func(a, b []byte) int) string {
	path := filepath.Join(t.TempDir(), "database")
	db, err := sqlite3.Open(path)
	require.NoError(t, err)
	_, err = db.FileControl("", sqlite3.FCNTL_RESERVE_BYTES, reserved)
	require.NoError(t, err)
	require.NoError(t, db.CreateCollation("pg_numeric", order))
	spec, err := json.Marshal(table.Spec{Name: "prices", Key: []string{"n"}, Columns: []table.ColumnSpec{{Name: "n", Type: "numeric"}}})
	require.NoError(t, err)
	require.NoError(t, db.Exec(`
		create table tabstep_collections (name, spec);
		insert into tabstep_collections values ('prices', `+sqlite3.Quote(string(spec))+`);
		create table prices (n text collate pg_numeric primary key, note text);
		insert into prices values ('9', 'unindexed'), ('10', ''), ('200', '')`))
	require.NoError(t, db.Close())
	return path
}

func byLength(a, b []byte) int { return len(a) - len(b) }

func TestASoundFileIsCounted(t *testing.T) {
	counts, err := check(file(t, 8, byLength))
	require.NoError(t, err)
	assert.Equal(t, map[string]json.Number{"prices": "3"}, counts)
}

func TestAnIndexOutOfOrderFails(t *testing.T) {
	_, err := check(file(t, 8, bytes.Compare))
	assert.ErrorContains(t, err, "integrity_check")
}

func TestAFileWithoutChecksumsFails(t *testing.T) {
	_, err := check(file(t, 0, byLength))
	assert.ErrorContains(t, err, "checksum_verification")
}

func TestAChangeThatOnlyAChecksumShowsFails(t *testing.T) {
	path := file(t, 8, byLength)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	data[bytes.Index(data, []byte("unindexed"))] = 'U'
	require.NoError(t, os.WriteFile(path, data, 0o600))
	_, err = check(path)
	assert.Error(t, err)
}
