package disk

import (
	"bytes"
	"io"
	"testing"

	"github.com/ncruces/go-sqlite3/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type flusher struct {
	Memory
	flushes int
	err     error
}

func (f *flusher) Flush() error {
	f.flushes++
	return f.err
}

func TestPrepare(t *testing.T) {
	const page = 8
	for name, c := range map[string]struct{ database, wal, kept, flushes int }{
		"new":                {},
		"torn at creation":   {database: page},
		"closed":             {database: 2 * page, kept: 2 * page},
		"all but in the WAL": {database: page, wal: 1, kept: page, flushes: 1},
	} {
		database, wal := &Memory{make([]byte, c.database)}, &flusher{Memory: Memory{make([]byte, c.wal)}}
		require.NoError(t, New(database, wal, &Memory{}).Prepare(page))
		assert.Len(t, database.Data, c.kept, name)
		assert.Equal(t, c.flushes, wal.flushes, name)
	}
}

func TestAFailedFlushLeavesTheDiskUnsureForGood(t *testing.T) {
	wal := &flusher{}
	d := New(&Memory{}, wal, &Memory{})
	for _, c := range []struct {
		err    error
		unsure bool
	}{{nil, false}, {assert.AnError, true}, {nil, true}} {
		wal.err = c.err
		assert.Equal(t, c.err, d.wal.Sync(0))
		assert.Equal(t, c.unsure, d.Unsure())
	}
}

func TestTemporaryFilesShareTheScratchFile(t *testing.T) {
	scratch := &Memory{}
	d := New(&Memory{}, &Memory{}, scratch)
	files, contents := map[byte]vfs.File{}, map[byte][]byte{}
	// Parts of this size straddle extents, and files that grow in turn interleave them.
	grow := func(name byte) {
		if files[name] == nil {
			files[name], _, _ = d.Open("", vfs.OPEN_TEMP_JOURNAL)
		}
		part := bytes.Repeat([]byte{name, byte(len(contents[name])), 7}, extentSize/5)
		_, err := files[name].WriteAt(part, int64(len(contents[name])))
		require.NoError(t, err)
		contents[name] = append(contents[name], part...)
	}
	finish := func(name byte) {
		got := make([]byte, len(contents[name])+1)
		n, err := files[name].ReadAt(got, 0)
		assert.Equal(t, io.EOF, err)
		assert.True(t, bytes.Equal(contents[name], got[:n]), "file %c is garbled", name)
		require.NoError(t, files[name].Close())
	}

	grow('a')
	assert.Empty(t, scratch.Data, "a short file went to the disk")
	for _, name := range []byte("bababab") {
		grow(name)
	}
	finish('a')
	for _, name := range []byte("cccc") {
		grow(name)
	}
	assert.LessOrEqual(t, len(scratch.Data), 4*extentSize, "the closed file's extents were not used again")
	finish('b')
	finish('c')
	assert.Empty(t, scratch.Data)
}
