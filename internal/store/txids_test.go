package store

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/wire"
)

func (c *client) hasSeen(txid uint64) bool {
	return c.must(&wire.HasTxid{Target: wire.TargetOf(c.d), Txid: uint64(uint32(txid))}).HasTxid
}

func TestAnOldSnapshotSeesNoNewTransaction(t *testing.T) {
	c := withIDs(t)
	c.commit(wire.Changes{Whole: true, Txids: []string{"1000:1000:"}})
	assert.True(t, c.hasSeen(999))
	assert.False(t, c.hasSeen(1000+1<<31), "in 32 bits, this one lies before the snapshot")

	follow := func(from int) {
		for n := range catalog.PruneEvery {
			c.commit(wire.Changes{Whole: true, Txids: []string{strconv.Itoa(from + n)}})
		}
	}
	follow(2000)
	assert.True(t, c.hasSeen(999))
	follow(1 << 30)
	assert.False(t, c.hasSeen(999+1<<32), "the ids have come round")
}
