package store

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/ncruces/go-sqlite3/ext/fts5"

	"github.com/tabstep/tabstep/internal/table"
)

// A relation's full-text index is an FTS5 table that holds no text of its own, and names
// rows by their rowids. https://sqlite.org/fts5.html#contentless_delete_tables

// These bound a search, so that a pasted page costs no more than a sentence.
const searchWords, searchBytes = 32, 1000

// defineSearch loads FTS5 for the first declaration that needs it.
func (s *Store) defineSearch(d *table.Declaration) error {
	if len(d.Search) == 0 || s.searching {
		return nil
	}
	err := fts5.Register(s.db.Conn)
	s.searching = err == nil
	return err
}

// tokenizer is the option that says what a word is.
const tokenizer = "tokenize = 'unicode61 remove_diacritics 2'"

func (r relation) searchTable() string { return quote(r.searchName()) }

// searchName stays the same when a stage is swapped in. Two names take turns, so that
// prepared statements do not pile up. The dot keeps it apart from the tables that FTS5
// makes by adding to such a name.
func (r relation) searchName() string {
	return fmt.Sprintf("tabstep_search %d %s.", r.swaps%2, r.d.Name)
}

func (r relation) searchColumns() string {
	names := make([]string, len(r.d.Search))
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	return strings.Join(names, ", ")
}

// buildSearch makes the index anew from the relation's rows, if one is declared.
func (ch *change) buildSearch(r relation) error {
	if err := ch.dropSearch(r); err != nil || len(r.d.Search) == 0 {
		return err
	}
	return ch.db.Exec(fmt.Sprintf(`
		create virtual table %s using fts5(%s, content = '', contentless_delete = 1, %s);
		%s order by 1`, r.searchTable(), r.searchColumns(), tokenizer, r.fillSearch()))
}

// fillSearch returns the start of a statement that indexes the relation's rows.
func (r relation) fillSearch() string { return r.fillIndex(r.searchTable()) }

// fillIndex is [relation.fillSearch] for any FTS5 table with the same columns.
func (r relation) fillIndex(name string) string {
	return fmt.Sprintf("insert into %s (rowid, %s) select %s, %s from %s",
		name, r.searchColumns(), r.d.RowID(), r.columnList(r.d.Search, "", ", "), quote(r.name))
}

func (ch *change) dropSearch(r relation) error {
	return ch.db.Exec("drop table if exists " + r.searchTable())
}

// An indexer holds the statements that change a row together with its index.
type indexer struct{ find, upsert, add, remove string }

func (r relation) indexer() *indexer {
	if len(r.d.Search) == 0 {
		return nil
	}
	assignments := make([]string, len(r.d.Columns))
	for i, c := range r.d.Columns {
		assignments[i] = quote(c.Name) + " = excluded." + quote(c.Name)
	}
	return &indexer{
		find: "select " + r.d.RowID() + ", " + r.columnList(r.d.Search, "", ", ") + " from " + quote(r.name) + r.whereKey(),
		// Unlike replace, this keeps the rowid.
		upsert: "insert into " + quote(r.name) + " as stored values " + parameters(len(r.d.Columns)) + " on conflict do update set " + strings.Join(assignments, ", "),
		add:    "insert into " + r.searchTable() + " (rowid, " + r.searchColumns() + ") values " + parameters(1+len(r.d.Search)),
		remove: "delete from " + r.searchTable() + " where rowid = ?",
	}
}

func (w *writer) putIndexed(op table.Op) error {
	old, err := w.db.rows(w.search.find, w.key...)
	if err != nil {
		return err
	}
	if op.Verb == table.Delete {
		err = w.db.run(w.remove, w.key...)
	} else {
		err = w.db.run(w.search.upsert, op.Row...)
	}
	entry := table.Row{table.IntValue(w.db.LastInsertRowID())}
	for _, column := range w.r.d.Search {
		entry = append(entry, op.Row[column])
	}
	if err == nil && len(old) > 0 {
		if entry[0] = old[0][0]; op.Verb == table.Upsert && slices.Equal(entry, old[0]) {
			return nil
		}
		err = w.db.run(w.search.remove, entry[0])
	}
	if err != nil || op.Verb == table.Delete {
		return err
	}
	return w.db.run(w.search.add, entry...)
}

// match writes what a person typed as an FTS5 query in which nothing is syntax: each
// word is a quoted string, and may be the start of a longer one. It is empty for blanks.
func match(typed string) string {
	typed = strings.ToValidUTF8(typed[:min(len(typed), searchBytes)], "")
	words := strings.FieldsFunc(typed, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	words = words[:min(len(words), searchWords)]
	for i, word := range words {
		words[i] = `"` + strings.ReplaceAll(word, `"`, `""`) + `"*`
	}
	return strings.Join(words, " ")
}
