package electric

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/table"
)

func TestFieldsMayComeInAnyOrder(t *testing.T) {
	log, err := resumed(t).source.readChunk(` [ {"headers": {"last": true, "op_position": 2, "new": [{}], "operation": "update", "lsn": "20"},
		"old_value": {"title": "old"}, "value": {"other": null, "title": "\u00e9", "id": "7"}} ] `, 0, false)
	require.NoError(t, err)
	ops := table.Batch{}.Append(table.Op{Verb: table.Update, Row: table.Row{table.IntValue(7), table.TextValue("é")}})
	require.Equal(t, chunk{parts: []part{{ops: ops, count: 1, lsn: 20, end: "20_2"}}, offset: "20_2", lsn: 20}, log)
}

func FuzzReadChunk(f *testing.F) {
	for _, seed := range []string{
		"", changes("+1 +2 +3 +4") + "," + snapshotEnd, changes("~1@20_0 -2@20_2! +3@30_0") + "," + upToDate, mustRefetch,
		`{"headers":{"event":"move-out","patterns":[{"pos":1,"value":"c41e"}]}}`, `{"headers":{"operation":"delete","lsn":"0/1A","op_position":0,"last":true},"value":{"id":"1"}}`,
	} {
		f.Add("[" + seed + "]")
	}
	f.Fuzz(func(t *testing.T, body string) {
		log, err := resumed(t).source.readChunk(body, 0, false)
		if err != nil {
			return
		}
		require.True(t, json.Valid([]byte(body)))
		for _, part := range log.parts {
			ops, err := part.ops.Ops(len(todos.Columns))
			require.NoError(t, err)
			require.Len(t, ops, part.count)
			require.LessOrEqual(t, part.count, limits.ReplacingSlice.Ops)
			require.Regexp(t, `^(\d+_(\d+|inf))?$`, part.end)
			for _, op := range ops {
				if op.Verb != table.Move {
					require.NoError(t, todos.Check(op))
				}
			}
		}
	})
}
