package table

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPendingOpSurvivesABatch(t *testing.T) {
	sent := []Op{
		{Verb: Upsert, Row: Row{IntValue(1)}, Pending: true},
		{Verb: Upsert, Row: Row{IntValue(2)}},
		{Verb: Update, Row: Row{IntValue(3)}, Pending: true, Note: `{"keyChanged":true}`},
		{Verb: Delete, Row: Row{IntValue(4)}, Pending: true},
	}
	ops, err := batchOf(sent...).Ops(1)
	require.NoError(t, err)
	require.Equal(t, sent, ops)
	assert.Equal(t, ShownRow{Row: Row{IntValue(1)}, Pending: true}, ops[0].Shown())
	assert.Equal(t, ShownRow{Row: Row{IntValue(2)}}, ops[1].Shown())
}
