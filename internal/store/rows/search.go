package rows

import (
	"fmt"
	"strings"

	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// Tokenizer is the option of FTS5 that says what a word is.
const Tokenizer = "tokenize = 'unicode61 remove_diacritics 2'"

// A SearchIndex is a table's full-text index: an FTS5 table that holds no text of its own, and
// names rows by their rowids. https://sqlite.org/fts5.html#contentless_delete_tables
type SearchIndex struct{ of Table }

// Search returns the table's full-text index, which exists only if it is declared.
func (t Table) Search() SearchIndex { return SearchIndex{of: t} }

// IsDeclared reports whether the table has any column to search.
func (s SearchIndex) IsDeclared() bool { return len(s.of.Declaration.Search) > 0 }

// Name stays the same when a stage is swapped in. Two names take turns, so that
// prepared statements do not pile up. The dot keeps it apart from the tables that FTS5
// makes by adding to such a name.
func (s SearchIndex) Name() string {
	return fmt.Sprintf("tabstep_search %d %s.", s.of.swaps%2, s.of.Declaration.Name)
}

// Quoted returns the name as SQL.
func (s SearchIndex) Quoted() string { return sqlite.Quote(s.Name()) }

// Columns returns the names of the index's own columns as SQL.
func (s SearchIndex) Columns() string {
	names := make([]string, len(s.of.Declaration.Search))
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	return strings.Join(names, ", ")
}

// Build makes the index anew from the table's rows, if one is declared.
func (s SearchIndex) Build() error {
	if err := s.Drop(); err != nil || !s.IsDeclared() {
		return err
	}
	return s.of.DB.Exec(fmt.Sprintf(`
		create virtual table %s using fts5(%s, content = '', contentless_delete = 1, %s);
		%s order by 1`, s.Quoted(), s.Columns(), Tokenizer, s.InsertInto(s.Quoted())))
}

// AddRows indexes the table's rows that a where clause picks, if an index is declared.
func (s SearchIndex) AddRows(where string, args ...table.Value) error {
	if !s.IsDeclared() {
		return nil
	}
	return s.of.DB.Run(s.InsertInto(s.Quoted())+where+" order by 1", args...)
}

// InsertInto returns the start of a statement that puts the table's rows in an FTS5 table with these columns.
func (s SearchIndex) InsertInto(quotedName string) string {
	d := s.of.Declaration
	return fmt.Sprintf("insert into %s (rowid, %s) select %s, %s from %s",
		quotedName, s.Columns(), d.RowID(), s.of.ColumnList(d.Search), s.of.Quoted())
}

// Drop removes the index, if it exists.
func (s SearchIndex) Drop() error { return s.of.DB.Exec("drop table if exists " + s.Quoted()) }
