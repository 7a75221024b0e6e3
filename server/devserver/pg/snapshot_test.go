package pg_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

func TestSnapshotSeesAcrossWrappingIDs(t *testing.T) {
	const wrap = 1 << 32
	snapshot := pg.Snapshot{Xmin: wrap - 2, Xmax: wrap + 5, InProgress: []int64{wrap - 2, wrap + 3}, LSN: 100}
	for id, want := range map[int64]bool{wrap - 3: true, wrap - 2: false, wrap - 1: true, 3: false, 4: true, 5: false} {
		assert.Equal(t, want, snapshot.Sees(pg.CommitPosition{TxID: id, LSN: 99}), id)
	}
	assert.False(t, snapshot.Sees(pg.CommitPosition{TxID: 4, LSN: 100}), "the same id, a whole wrap later")
}
