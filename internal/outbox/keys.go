package outbox

import "github.com/tabstep/tabstep/internal/table"

// KeysName is the name of the collection of temporary keys. A file has it once any tab has declared a key that the server sets.
const KeysName = "tabstep_keys"

// KeysDeclaration is part of the file format. Its columns are listed by name, which is their order in a row.
var KeysDeclaration = table.DeclareOwn(table.Spec{
	Name: KeysName, Key: []string{"collection", "column", "temporary"}, Indexes: [][]string{{"write"}}, Local: true,
	Columns: []table.ColumnSpec{
		{Name: "collection", Type: "text"}, {Name: "column", Type: "text"}, {Name: "outcome", Type: "text"},
		{Name: "state", Type: "text"}, {Name: "temporary", Type: "text"}, {Name: "write", Type: "int8"},
	},
})

// A KeyState is what has become of a temporary key.
type KeyState string

// The states of a key.
const (
	KeyWaiting  KeyState = "waiting"
	KeyReplaced KeyState = "replaced"
	// KeyFailed keys never get a real one.
	KeyFailed KeyState = "failed"
)

// A KeyName tells one temporary key from all others. Temporary is the value as text.
type KeyName struct{ Collection, Column, Temporary string }

// A Key is the record of a value that stands in a key column until the server has set the real one.
type Key struct {
	KeyName
	State KeyState
	// Outcome is the real value as text, or why there is none.
	Outcome string
	// Write numbers the write that inserts the row.
	Write uint64
}

// Row returns k as a row of [KeysDeclaration].
func (k Key) Row() table.Row {
	text := table.TextValue
	return table.Row{text(k.Collection), text(k.Column), text(k.Outcome), text(string(k.State)), text(k.Temporary), table.IntValue(int64(k.Write))}
}

// ReadKey returns the key in a row of [KeysDeclaration].
func ReadKey(row table.Row) Key {
	name := KeyName{Collection: row[0].Bytes, Column: row[1].Bytes, Temporary: row[4].Bytes}
	return Key{KeyName: name, Outcome: row[2].Bytes, State: KeyState(row[3].Bytes), Write: uint64(row[5].Int)}
}
