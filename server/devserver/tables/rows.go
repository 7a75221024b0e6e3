package tables

import (
	"encoding/binary"
	"iter"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// Rows yields the rows in the order of their insertion, holding one at a time.
func (t *Table) Rows() iter.Seq2[pg.Row, error] {
	return func(yield func(pg.Row, error) bool) {
		for stored, err := range t.tx.Query(`SELECT row FROM ` + t.storageName + ` ORDER BY id`) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(t.decodeRow(stored), nil) {
				return
			}
		}
	}
}

// Count returns the number of rows.
func (t *Table) Count() (n int, err error) {
	_, err = t.tx.First(func(row *sqlite3.Stmt) { n = row.ColumnInt(0) }, `SELECT count(*) FROM `+t.storageName)
	return n, err
}

// NthNewest returns the row inserted n rows before the last one, or nil.
func (t *Table) NthNewest(n int) (pg.Row, error) {
	return t.first(`ORDER BY id DESC LIMIT 1 OFFSET ?`, n)
}

func (t *Table) findByKey(key pg.Row) (pg.Row, error) {
	return t.first(`WHERE key = ?`, encodeRow(key))
}

func (t *Table) first(clause string, arg any) (row pg.Row, err error) {
	_, err = t.tx.First(func(stored *sqlite3.Stmt) { row = t.decodeRow(stored) },
		`SELECT row FROM `+t.storageName+` `+clause, arg)
	return row, err
}

// Write stores one change, unchecked: before is nil for an insert and after for a delete.
func (t *Table) Write(before, after pg.Row) error {
	if after != nil {
		if err := t.advanceSerials(after); err != nil {
			return err
		}
	}
	key := func(row pg.Row) []byte { return encodeRow(t.KeyOf(row)) }
	switch {
	case before == nil:
		return t.tx.Exec(`INSERT INTO `+t.storageName+` (key, row) VALUES (?, ?)`, key(after), encodeRow(after))
	case after == nil:
		return t.tx.Exec(`DELETE FROM `+t.storageName+` WHERE key = ?`, key(before))
	}
	return t.tx.Exec(`UPDATE `+t.storageName+` SET key = ?, row = ? WHERE key = ?`, key(after), encodeRow(after), key(before))
}

// encodeRow packs a row in one blob, so that a snapshot makes one call into
// SQLite for each row. Each value follows its length plus one; zero is NULL.
func encodeRow(row pg.Row) []byte {
	var blob []byte
	for _, value := range row {
		if value.Valid {
			blob = append(binary.AppendUvarint(blob, uint64(len(value.Text))+1), value.Text...)
		} else {
			blob = append(blob, 0)
		}
	}
	return blob
}

func (t *Table) decodeRow(stored *sqlite3.Stmt) pg.Row {
	blob := stored.ColumnRawBlob(0)
	text := string(blob) // one copy, which all the values share
	row := make(pg.Row, len(t.Columns))
	at := 0
	for i := range row {
		size, width := binary.Uvarint(blob[at:])
		at += width
		if size > 0 {
			row[i] = pg.Text(text[at : at+int(size)-1])
			at += int(size) - 1
		}
	}
	return row
}
