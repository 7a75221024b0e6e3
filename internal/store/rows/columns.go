package rows

import (
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// Floats get no type, because a REAL column would drop the sign of -0.
var sqlTypes = map[table.Class]string{table.Integer: "integer", table.Text: "text", table.Blob: "blob"}

// ColumnDefinition returns what follows a column's name in a table's definition.
func ColumnDefinition(t table.Type) string {
	if collation := t.Collation(); collation != "" {
		return " " + sqlTypes[t.Class()] + " collate " + collation
	}
	return " " + sqlTypes[t.Class()]
}

// DefineCollations teaches SQLite the order of each of a declaration's types whose stored form does not show it.
func DefineCollations(db *sqlite.Conn, d *table.Declaration) error {
	for _, column := range d.Columns {
		name := column.Type.Collation()
		if name == "" {
			continue
		}
		compare := func(a, b []byte) int {
			return column.Type.Compare(table.TextValue(sqlite.Borrow(a)), table.TextValue(sqlite.Borrow(b)))
		}
		if err := db.Raw.CreateCollation(name, compare); err != nil {
			return err
		}
	}
	return nil
}
