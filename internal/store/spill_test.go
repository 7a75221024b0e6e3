package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A cappedFile cannot grow past most, unless that is 0.
type cappedFile struct {
	disk.Memory
	most int64
}

func (f *cappedFile) Write(p []byte, at int64) (int, error) {
	if f.most > 0 && at+int64(len(p)) > f.most {
		return 0, disk.ErrFull
	}
	return f.Memory.Write(p, at)
}

func TestWhatAFailedCommitSpilledTakesNoRoomFromTheNext(t *testing.T) {
	wal := &cappedFile{}
	c := connect(t, disk.New(&disk.Memory{}, wal, &disk.Memory{}), DefaultLimits)
	c.declare(tableOf("words", "id text"))
	c.sql(0, "pragma cache_size = 5")
	wal.most = int64(len(wal.Data)) + 100<<10

	var ops table.Batch
	for i := range 600 {
		ops = append(ops, upserts(c.rowOf(fmt.Sprintf("%0200d", i)))...)
	}
	refusal := c.ask(c.next(committing(wire.Changes{Ops: ops[:len(ops)-1]}))).Error
	require.NotEmpty(t, refusal.Code)
	require.NotEqualValues(t, "storage-full", refusal.Code)

	c.commit(wire.Changes{Ops: upserts(c.rowOf("a"))})
	assert.Equal(t, []string{"a"}, c.sql(0, "select id from words"))
}
