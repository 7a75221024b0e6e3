package store

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A meter is a file that counts what is written, and can report what it likes instead.
type meter struct {
	disk.Memory
	written int
	fail    func(asked int) (int, error)
}

func (m *meter) Write(p []byte, at int64) (int, error) {
	if m.fail != nil {
		_, _ = m.Memory.Write(p[:len(p)/2], at)
		return m.fail(len(p))
	}
	m.written += len(p)
	return m.Memory.Write(p, at)
}

func copyOf(m disk.Memory) *disk.Memory { return &disk.Memory{Data: slices.Clone(m.Data)} }

func TestAFileThatCannotBeReadIsRefusedAndUntouched(t *testing.T) {
	var database disk.Memory
	c := withOneNote(t, disk.New(&database, &disk.Memory{}, &disk.Memory{}))
	c.sql(0, fmt.Sprint("pragma user_version = ", Format+1))
	c.sql(0, "pragma wal_checkpoint(truncate)")

	for code, file := range map[fault.Code]disk.Memory{
		fault.Outdated:       database,
		fault.StorageDamaged: {Data: bytes.Repeat([]byte("junk"), sqlite.PageSize)},
	} {
		opened := copyOf(file)
		_, err := Open(Config{Disk: disk.New(opened, &disk.Memory{}, &disk.Memory{}), Term: "next"})
		assert.Equal(t, code, fault.From(err).Code)
		assert.True(t, bytes.Equal(file.Data, opened.Data), "the file was changed")
	}
}

func TestAnyWriteCountButTheRightOneFailsTheCommit(t *testing.T) {
	for name, c := range map[string]struct {
		fail func(int) (int, error)
		code fault.Code
	}{
		"none":     {func(int) (int, error) { return 0, nil }, fault.StorageFull},
		"short":    {func(n int) (int, error) { return n - 1, nil }, fault.StorageFull},
		"absurd":   {func(int) (int, error) { return 1<<31 - 8, nil }, fault.StorageFull},
		"negative": {func(int) (int, error) { return -8, nil }, fault.StorageFull},
		"quota":    {func(n int) (int, error) { return n, disk.ErrFull }, fault.StorageFull},
		"other":    {func(n int) (int, error) { return n, assert.AnError }, fault.StorageFailed},
	} {
		t.Run(name, func(t *testing.T) {
			var database, wal meter
			tab := withOneNote(t, disk.New(&database, &wal, &disk.Memory{}))
			before := tab.state.Seq
			wal.fail = c.fail
			assert.Equal(t, c.code, tab.ask(tab.next(committing(wire.Changes{Ops: upserts(note(2, "lost"))}))).Error.Code)
			assert.Empty(t, tab.notices)

			wal.fail = nil
			tab.commit(wire.Changes{Ops: upserts(note(3, "kept"))})
			assert.Equal(t, before+1, tab.state.Seq, "a failed commit left a hole (W3)")
			next := connect(t, disk.New(copyOf(database.Memory), copyOf(wal.Memory), &disk.Memory{}), DefaultLimits)
			next.d = tab.d
			assert.Equal(t, []table.Row{note(1, "one"), note(3, "kept")}, next.rows(`{}`))
		})
	}
}

func TestASortLargerThanTheCacheUsesTheScratchFile(t *testing.T) {
	var scratch meter
	c, spec := connect(t, disk.New(&disk.Memory{}, &disk.Memory{}, &scratch), DefaultLimits), notes()
	spec.Indexes = nil
	c.declare(spec)
	// SQLite sorts at least 250 pages in memory, however small the cache.
	c.sql(0, "pragma cache_size = 10")
	const count = 3000
	want := make([]table.Row, count)
	for id := range count {
		place := id * 7 % count
		want[place] = note(id, fmt.Sprintf("%04d%s", place, strings.Repeat("x", 3000)))
	}
	c.commit(wire.Changes{Ops: upserts(want...)})
	const byTitle = `{"orderBy":[{"column":"title"}]}`

	scratch.fail = func(int) (int, error) { return 0, nil }
	assert.Equal(t, fault.StorageFull, c.ask(&wire.Read{Target: c.state.Target, Queries: []string{byTitle}}).Error.Code)

	scratch.fail = nil
	require.True(t, slices.EqualFunc(want, c.rows(byTitle), slices.Equal), "the rows are not in order")
	assert.Greater(t, scratch.written, count*3000-1<<20, "more than the first extent stayed in memory")
	assert.Empty(t, scratch.Data, "the space was not given back")
}
