package store

import (
	"fmt"
	"testing"

	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// BenchmarkLoad is a first sync as the store sees it. docs/internals/build.md compares builds with it.
func BenchmarkLoad(b *testing.B) {
	const sliceCount, perSlice = 50, 400
	spec := table.Spec{Name: "issues", Key: []string{"id"}, Indexes: [][]string{{"status", "title"}}, Search: []string{"title"}}
	for _, name := range []string{"id", "status", "title"} {
		spec.Columns = append(spec.Columns, table.ColumnSpec{Name: name, Type: "text"})
	}
	batches := make([]table.Batch, sliceCount)
	for i := range sliceCount * perSlice {
		id, status := fmt.Sprintf("%x", uint32(i)*2654435761), fmt.Sprint("status ", i%5)
		title := fmt.Sprintf("issue %d is about word%d and word%d", i, i%97, i%1009)
		row := table.Row{table.TextValue(id), table.TextValue(status), table.TextValue(title)}
		batches[i/perSlice] = batches[i/perSlice].Append(table.Op{Verb: table.Upsert, Row: row})
	}
	for b.Loop() {
		c := connect(b, memoryDisk(), DefaultLimits)
		c.declare(spec)
		for i, ops := range batches {
			c.send(&wire.StageSlice{First: i == 0, Replace: true, Ops: ops})
		}
		c.send(publishing(wire.Changes{Replace: true, Whole: true}))
	}
}
