// Package rows owns the SQLite tables that hold a collection's rows, with their indexes, their
// full-text index and their rows' tags. It knows nothing of writes, commits or notices.
package rows

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// A Table holds a collection's rows. It is the one that readers see, or the shadow that a stage fills.
type Table struct {
	DB          *sqlite.Conn
	Declaration *table.Declaration
	Name        string
	// Partition is empty unless one partition's source is at work, which has tags of its own.
	Partition string
	// swaps is the collection's count of swaps while readers see this table.
	swaps int
}

// Visible returns the table that readers see, after so many swaps.
func Visible(db *sqlite.Conn, d *table.Declaration, swaps int) Table {
	return Table{DB: db, Declaration: d, Name: d.Name, swaps: swaps}
}

// Shadow returns the table that will take the place of a visible one at its next swap.
func (t Table) Shadow() Table {
	t.Name = "tabstep_stage_" + t.Declaration.Name
	t.swaps++
	return t
}

// IsVisible reports whether readers see the table.
func (t Table) IsVisible() bool { return t.Name == t.Declaration.Name }

// Quoted returns the table's name as SQL.
func (t Table) Quoted() string { return sqlite.Quote(t.Name) }

// ColumnList returns the names of some columns as SQL, with commas between them.
func (t Table) ColumnList(columns []int) string { return strings.Join(t.quotedColumns(columns), ", ") }

func (t Table) quotedColumns(columns []int) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = sqlite.Quote(t.Declaration.Columns[column].Name)
	}
	return names
}

func (t Table) whereKey() string {
	return " where " + strings.Join(t.quotedColumns(t.Declaration.Key), " = ? and ") + " = ?"
}

// Create makes the table anew, empty and without its declared indexes. Columns are
// not marked NOT NULL: rows are checked before they get here, and a constraint that
// can fail would make SQLite journal every statement.
func (t Table) Create(withPrimaryKey bool) error {
	var parts []string
	for _, column := range t.Declaration.Columns {
		parts = append(parts, sqlite.Quote(column.Name)+ColumnDefinition(column.Type))
	}
	if withPrimaryKey {
		parts = append(parts, "primary key ("+t.ColumnList(t.Declaration.Key)+")")
	}
	if err := t.Drop(); err != nil {
		return err
	}
	if err := t.DB.Exec("create table " + t.Quoted() + " (" + strings.Join(parts, ", ") + ")"); err != nil {
		return err
	}
	return t.Search().Build()
}

// Drop removes the table, if it exists, and all that belongs to it.
func (t Table) Drop() error {
	if err := t.Tags().Clear(); err != nil {
		return err
	}
	if err := t.Search().Drop(); err != nil {
		return err
	}
	return t.DB.Exec("drop table if exists " + t.Quoted())
}

// Clear removes the table's rows.
func (t Table) Clear() error {
	if err := t.Tags().Clear(); err != nil {
		return err
	}
	if err := t.DB.Run("delete from " + t.Quoted()); err != nil {
		return err
	}
	return t.Search().Build()
}

// KeyIndexName names the index of a table that was created without a primary key.
func (t Table) KeyIndexName() string {
	return fmt.Sprintf("tabstep_key %s %d", t.Declaration.Name, t.swaps)
}

// BuildIndexes drops the indexes that are no longer declared, and builds those that are missing.
func (t Table) BuildIndexes() error { return t.buildIndexes(len(t.Declaration.Indexes)) }

// BuildNextIndex is [Table.BuildIndexes] for only the first that is missing.
func (t Table) BuildNextIndex() error { return t.buildIndexes(1) }

func (t Table) buildIndexes(most int) error {
	const findIndexes = "select name from sqlite_schema where type = 'index' and tbl_name = ? and sql is not null"
	found, err := t.DB.Rows(findIndexes, table.TextValue(t.Name))
	if err != nil {
		return err
	}
	var existing []string
	for _, row := range found {
		existing = append(existing, row[0].Bytes)
	}
	declared := []string{t.KeyIndexName()}
	var script strings.Builder
	for _, columns := range t.Declaration.Indexes {
		name := fmt.Sprintf("tabstep_index %s %d %v", t.Declaration.Name, t.swaps, columns)
		isMissing := !slices.Contains(existing, name) && !slices.Contains(declared, name)
		if isMissing && most > 0 {
			most--
			script.WriteString(t.createIndex(name, columns))
		}
		declared = append(declared, name)
	}
	for _, name := range existing {
		if !slices.Contains(declared, name) {
			script.WriteString("drop index " + sqlite.Quote(name) + ";")
		}
	}
	return t.DB.Exec(script.String())
}

// createIndex returns the statement for an index. It ends in the key, which breaks ties in every order.
func (t Table) createIndex(name string, columns []int) string {
	restOfKey := slices.DeleteFunc(slices.Clone(t.Declaration.Key), func(key int) bool { return slices.Contains(columns, key) })
	return fmt.Sprintf("create index %s on %s (%s);", sqlite.Quote(name), t.Quoted(), t.ColumnList(slices.Concat(columns, restOfKey)))
}
