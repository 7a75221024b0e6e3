package oracle

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// D1: a leader that stops at any write or flush leaves the store before or after the
// commit. The oracle judges each opening; this makes sure that it sees every one.
func TestCrashAtEveryOperation(t *testing.T) {
	for name, work := range map[string]string{
		"creating the file": "open A; deliver A all",
		"a small commit":    "open A; deliver A all; server set 1 v5; | deliver A all",
		"a staged batch":    "open A; deliver A all; server fill 48; | deliver A all",
		"a replacement":     "open A; deliver A all; server delete 3 to 9; deploy; | deliver A all",
		"a write":           "with writes; open A; deliver A all; | write A update 1 v2 and insert notes 1 v3 and insert drafts 1 v4",
		"a rejection":       "with writes; open A; deliver A all; write A insert 40 v2; write A delete 40; | upload A rejected",
		"a confirmation":    "with writes; open A; deliver A all; write A update 1 v2; upload A; | deliver A all",
		"a reset":           "open A; deliver A all; | resync A",
	} {
		for _, mishap := range []string{"error", "kill", "power"} {
			t.Run(name+"/"+mishap, func(t *testing.T) {
				t.Parallel()
				before, during, found := strings.Cut(work, "|")
				if !found {
					before, during = "", strings.Replace(work, "deliver", "maybe deliver", 1)
				}
				struck := 0
				for ; ; struck++ {
					s := tell(t, fmt.Sprintln("server fill 30;", before, "disk", mishap, "after", struck, ";", during))
					if s.disk.mishap != "" {
						break
					}
					s.play("settle")
					s.requireSoundFile()
				}
				assert.GreaterOrEqual(t, struck, 2, "the least commit is one write and one flush")
			})
		}
	}
}

// requireSoundFile has plain SQLite check the file.
func (s story) requireSoundFile() {
	s.stopLeader()
	path := filepath.Join(s.t.TempDir(), "database")
	for i, suffix := range []string{"", "-wal"} {
		require.NoError(s.t, os.WriteFile(path+suffix, s.disk.files[i].shown.Data, 0o600))
	}
	db, err := sqlite3.Open(path)
	require.NoError(s.t, err)
	defer db.Close()
	check, _, err := db.Prepare("select integrity_check, (select count(*) from items) from pragma_integrity_check")
	require.NoError(s.t, err)
	defer check.Close()
	require.True(s.t, check.Step())
	assert.Equal(s.t, "ok", check.ColumnText(0))
	assert.Len(s.t, s.books.last.rows["items"], check.ColumnInt(1))
}
