package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/table"
)

// A relation is a SQLite table that holds a collection's rows: the one that readers
// see, or the shadow that a replacing stage fills.
type relation struct {
	d    *table.Declaration
	name string
	// swaps is the collection's count of swaps while readers see this table.
	swaps int
}

func (c *collection) table() relation { return relation{c.d, c.d.Name, c.Swaps} }

func (c *collection) shadow() relation {
	return relation{c.d, "tabstep_stage_" + c.d.Name, c.Swaps + 1}
}

var quote = sqlite3.QuoteIdentifier

// Floats get no type, because a REAL column would drop the sign of -0.
var sqlTypes = map[table.Class]string{table.Integer: "integer", table.Text: "text", table.Blob: "blob"}

func (r relation) columnList(columns []int, suffix, separator string) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = quote(r.d.Columns[column].Name) + suffix
	}
	return strings.Join(names, separator)
}

func (r relation) whereKey() string { return " where " + r.columnList(r.d.Key, " = ?", " and ") }

// defineCollations teaches SQLite the order of each type whose stored form does not show it.
func (s *Store) defineCollations(d *table.Declaration) error {
	for _, c := range d.Columns {
		if name := c.Type.Collation(); name != "" {
			err := s.db.CreateCollation(name, func(a, b []byte) int {
				return c.Type.Compare(table.TextValue(borrow(a)), table.TextValue(borrow(b)))
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// create makes the table anew, empty and without its declared indexes. Columns are
// not marked NOT NULL: rows are checked before they get here, and a constraint that
// can fail would make SQLite journal every statement.
func (ch *change) create(r relation) error {
	var columns strings.Builder
	for _, c := range r.d.Columns {
		columns.WriteString(quote(c.Name) + " " + sqlTypes[c.Type.Class()])
		if collation := c.Type.Collation(); collation != "" {
			columns.WriteString(" collate " + collation)
		}
		columns.WriteString(", ")
	}
	return ch.db.Exec(fmt.Sprintf("drop table if exists %[1]s; create table %[1]s (%sprimary key (%s))",
		quote(r.name), &columns, r.columnList(r.d.Key, "", ", ")))
}

func (ch *change) createTable(c *collection) error {
	if err := ch.create(c.table()); err != nil {
		return err
	}
	return ch.buildIndexes(c.table(), allIndexes)
}

const allIndexes = -1

// buildIndexes drops the indexes that are no longer declared, and builds up to most
// of those that are missing. Each ends in the key, which breaks ties in every order.
func (ch *change) buildIndexes(r relation, most int) error {
	rows, err := ch.db.rows("select name from sqlite_schema where type = 'index' and tbl_name = ? and sql is not null", table.TextValue(r.name))
	if err != nil {
		return err
	}
	var existing, declared []string
	for _, row := range rows {
		existing = append(existing, row[0].Bytes)
	}
	var script strings.Builder
	for _, columns := range r.d.Indexes {
		name := fmt.Sprintf("tabstep_index %s %d %v", r.d.Name, r.swaps, columns)
		if !slices.Contains(existing, name) && !slices.Contains(declared, name) && most != 0 {
			most--
			rest := slices.DeleteFunc(slices.Clone(r.d.Key), func(key int) bool { return slices.Contains(columns, key) })
			fmt.Fprintf(&script, "create index %s on %s (%s);", quote(name), quote(r.name), r.columnList(slices.Concat(columns, rest), "", ", "))
		}
		declared = append(declared, name)
	}
	for _, name := range existing {
		if !slices.Contains(declared, name) {
			script.WriteString("drop index " + quote(name) + ";")
		}
	}
	return ch.db.Exec(script.String())
}

// apply runs ops on the table, and tells changed of each row as it now stands.
func (ch *change) apply(r relation, ops table.Batch, changed func(table.Op)) error {
	name, width := quote(r.name), len(r.d.Columns)
	upsert, err := ch.db.statement("replace into " + name + " values (?" + strings.Repeat(", ?", width-1) + ")")
	if err != nil {
		return err
	}
	find, remove := "select * from "+name+r.whereKey(), "delete from "+name+r.whereKey()
	key := make([]table.Value, len(r.d.Key))
	return ops.Each(width, func(op table.Op) error {
		for i, column := range r.d.Key {
			key[i] = op.Row[column]
		}
		switch op.Verb {
		case table.Delete:
			changed(op)
			return ch.db.run(remove, key...)
		case table.Update:
			stored, err := ch.db.rows(find, key...)
			if err != nil || len(stored) == 0 {
				return err
			}
			stored[0].Merge(op.Row)
			op = table.Op{Verb: table.Upsert, Row: stored[0]}
		}
		changed(op)
		return step(upsert, op.Row, nil)
	})
}
