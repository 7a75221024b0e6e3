package table

import (
	"errors"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var someOps = []Op{
	{Verb: Upsert, Row: Row{IntValue(math.MinInt64), TextValue("a\x00é"), RealValue(math.Copysign(0, -1))}},
	{Verb: Update, Row: Row{IntValue(1), NullValue, {Class: Blob}}},
	{Verb: Delete, Row: Row{{}, {}, TextValue("key")}},
	{Verb: Move, Row: Row{{}, {}, {}}, Note: `{"value":"c41e"}`},
}

func batchOf(ops ...Op) (b Batch) {
	for _, op := range ops {
		b = b.Append(op)
	}
	return b
}

func TestJoinedBatchesKeepTheirOps(t *testing.T) {
	ops, err := append(batchOf(someOps[0]), batchOf(someOps[1:]...)...).Ops(3)
	require.NoError(t, err)
	assert.Equal(t, someOps, ops)
}

func TestDamagedBatchesAreRefused(t *testing.T) {
	for _, op := range someOps {
		whole := batchOf(op)
		for size := 1; size < len(whole); size++ {
			_, err := whole[:size].Ops(3)
			assert.ErrorIs(t, err, errBatch, "%v cut to %d bytes", op, size)
		}
	}
	for name, b := range map[string]Batch{
		"no verb":       {0, byte(Null)},
		"unknown verb":  {byte(Move + 1), byte(Null)},
		"unknown class": {byte(Upsert), 6},
		"absurd length": {byte(Upsert), byte(Text), 255, 255, 255, 255, 255, 255, 255, 255, 255, 1},
	} {
		_, err := b.Ops(1)
		assert.ErrorIs(t, err, errBatch, name)
	}
}

func TestEachStopsAtAVisitorsError(t *testing.T) {
	stop, visits := errors.New("stop"), 0
	assert.Equal(t, stop, batchOf(someOps...).Each(3, func(Op) error { visits++; return stop }))
	assert.Equal(t, 1, visits)
}

func FuzzBatch(f *testing.F) {
	f.Add(uint8(3), []byte(batchOf(someOps...)))
	f.Add(uint8(1), []byte{byte(Upsert), byte(Text), 200})
	f.Fuzz(func(t *testing.T, width uint8, data []byte) {
		if ops, err := Batch(data).Ops(int(width)); err == nil {
			again, err := batchOf(ops...).Ops(int(width))
			require.NoError(t, err)
			require.Equal(t, ops, again)
		}
	})
}
