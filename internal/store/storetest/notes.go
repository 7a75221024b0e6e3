package storetest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/table"
)

// Notes returns the spec of a synced collection of notes. A note has an id, which is its key, and a title.
func Notes(name string) table.Spec {
	return table.Spec{Name: name, Key: []string{"id"}, Columns: []table.ColumnSpec{{Name: "id", Type: "text"}, {Name: "title", Type: "text?"}}}
}

// LocalNotes is [Notes] for a collection that has no source.
func LocalNotes(name string) table.Spec {
	spec := Notes(name)
	spec.Local = true
	return spec
}

// Upsert returns the op that stores a note.
func Upsert(id, title string) table.Op {
	return table.Op{Verb: table.Upsert, Row: table.Row{table.TextValue(id), table.TextValue(title)}}
}

// Update returns the op that changes a note's title.
func Update(id, title string) table.Op {
	return table.Op{Verb: table.Update, Row: Upsert(id, title).Row}
}

// Delete returns the op that removes a note, and has only its key.
func Delete(id string) table.Op {
	return table.Op{Verb: table.Delete, Row: table.Row{table.TextValue(id), {}}}
}

// Pending returns a note as it is shown while an unsettled write has changed it.
func Pending(id, title string) table.Op {
	op := Upsert(id, title)
	op.Pending = true
	return op
}

// Batch encodes ops.
func Batch(ops ...table.Op) (batch table.Batch) {
	for _, op := range ops {
		batch = batch.Append(op)
	}
	return batch
}

// Ops decodes a batch of ops on notes.
func Ops(t *testing.T, batch table.Batch) []table.Op {
	t.Helper()
	ops, err := batch.Ops(2)
	require.NoError(t, err)
	return ops
}
