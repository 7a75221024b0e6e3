package rows

import (
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// A Writer gets and puts the rows of one table by their keys.
type Writer struct {
	// OldRows may be nil.
	OldRows OldRowTaker

	table Table
	onPut func(table.Op)

	upsert       *sqlite3.Stmt
	find, remove string
	// indexed is nil unless the table has a full-text index.
	indexed *indexedStatements
	// key is reused from one row to the next.
	key []table.Value
}

// An OldRowTaker is told what each put replaces, for as long as it wants.
type OldRowTaker interface {
	WantsOldRows() bool
	// TakeOldRow is given what [Writer.Get] returned before the put.
	TakeOldRow(table.Op)
}

// indexedStatements change a row together with its entry in the full-text index.
type indexedStatements struct{ findEntry, upsertRow, addEntry, removeEntry string }

// Writer returns a writer that tells onPut of each row as it then stands.
func (t Table) Writer(onPut func(table.Op)) (*Writer, error) {
	upsert, err := t.DB.Statement("replace into " + t.Quoted() + " values " + sqlite.Parameters(len(t.Declaration.Columns)))
	if err != nil {
		return nil, err
	}
	return &Writer{
		table:   t,
		onPut:   onPut,
		upsert:  upsert,
		find:    "select * from " + t.Quoted() + t.whereKey(),
		remove:  "delete from " + t.Quoted() + t.whereKey(),
		indexed: t.indexedStatements(),
	}, nil
}

func (t Table) indexedStatements() *indexedStatements {
	d, search := t.Declaration, t.Search()
	if !search.IsDeclared() {
		return nil
	}
	assignments := make([]string, len(d.Columns))
	for i, column := range d.Columns {
		assignments[i] = sqlite.Quote(column.Name) + " = excluded." + sqlite.Quote(column.Name)
	}
	return &indexedStatements{
		findEntry: "select " + d.RowID() + ", " + t.ColumnList(d.Search) + " from " + t.Quoted() + t.whereKey(),
		// Unlike replace, an upsert keeps the rowid.
		upsertRow: "insert into " + t.Quoted() + " as stored values " + sqlite.Parameters(len(d.Columns)) +
			" on conflict do update set " + strings.Join(assignments, ", "),
		addEntry:    "insert into " + search.Quoted() + " (rowid, " + search.Columns() + ") values " + sqlite.Parameters(1+len(d.Search)),
		removeEntry: "delete from " + search.Quoted() + " where rowid = ?",
	}
}

// Get returns the stored row that has the key of the given one: an upsert, or a delete if there is none.
func (w *Writer) Get(row table.Row) (table.Op, error) {
	d := w.table.Declaration
	w.key = d.AppendKey(w.key[:0], row)
	found, err := w.table.DB.Rows(w.find, w.key...)
	if len(found) == 0 {
		return table.Op{Verb: table.Delete, Row: d.KeyOf(row)}, err
	}
	return table.Op{Verb: table.Upsert, Row: found[0]}, err
}

// Put stores or deletes a row. Every change to a single row comes through here.
func (w *Writer) Put(op table.Op) error {
	if w.OldRows != nil && w.OldRows.WantsOldRows() {
		old, err := w.Get(op.Row)
		if err != nil {
			return err
		}
		w.OldRows.TakeOldRow(old)
	}
	w.onPut(op)
	w.key = w.table.Declaration.AppendKey(w.key[:0], op.Row)
	switch {
	case w.indexed != nil && op.Verb == table.Delete:
		return w.deleteIndexed()
	case w.indexed != nil:
		return w.upsertIndexed(op.Row)
	case op.Verb == table.Delete:
		return w.table.DB.Run(w.remove, w.key...)
	}
	return sqlite.Step(w.upsert, op.Row, nil)
}

func (w *Writer) deleteIndexed() error {
	db := w.table.DB
	old, err := db.Rows(w.indexed.findEntry, w.key...)
	if err != nil {
		return err
	}
	if err := db.Run(w.remove, w.key...); err != nil || len(old) == 0 {
		return err
	}
	return db.Run(w.indexed.removeEntry, old[0][0])
}

func (w *Writer) upsertIndexed(row table.Row) error {
	db := w.table.DB
	old, err := db.Rows(w.indexed.findEntry, w.key...)
	if err != nil {
		return err
	}
	if err := db.Run(w.indexed.upsertRow, row...); err != nil {
		return err
	}
	// An entry is a rowid, and then the searched columns.
	entry := table.Row{table.IntValue(db.Raw.LastInsertRowID())}
	for _, column := range w.table.Declaration.Search {
		entry = append(entry, row[column])
	}
	if len(old) > 0 {
		entry[0] = old[0][0]
		if slices.Equal(entry, old[0]) {
			return nil
		}
		if err := db.Run(w.indexed.removeEntry, entry[0]); err != nil {
			return err
		}
	}
	return db.Run(w.indexed.addEntry, entry...)
}
