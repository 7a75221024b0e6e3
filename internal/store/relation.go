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
func (ch *change) create(r relation, keyed bool) error {
	var parts []string
	for _, c := range r.d.Columns {
		parts = append(parts, quote(c.Name)+definition(c.Type))
	}
	if keyed {
		parts = append(parts, "primary key ("+r.columnList(r.d.Key, "", ", ")+")")
	}
	if err := ch.drop(r); err != nil {
		return err
	}
	if err := ch.db.Exec("create table " + quote(r.name) + " (" + strings.Join(parts, ", ") + ")"); err != nil {
		return err
	}
	return ch.buildSearch(r)
}

// definition returns what follows a column's name in a table's.
func definition(t table.Type) string {
	if collation := t.Collation(); collation != "" {
		return " " + sqlTypes[t.Class()] + " collate " + collation
	}
	return " " + sqlTypes[t.Class()]
}

func (ch *change) drop(r relation) error {
	if err := ch.clearTags(r); err != nil {
		return err
	}
	if err := ch.dropSearch(r); err != nil {
		return err
	}
	return ch.db.Exec("drop table if exists " + quote(r.name))
}

// empty removes the server's rows.
func (ch *change) empty(r relation) error {
	if err := ch.clearTags(r); err != nil {
		return err
	}
	if err := ch.db.run("delete from " + quote(r.name)); err != nil {
		return err
	}
	if err := ch.buildSearch(r); err != nil {
		return err
	}
	return ch.overlayAnew(r)
}

func (ch *change) createTable(c *collection) error {
	if err := ch.create(c.table(), true); err != nil {
		return err
	}
	if err := ch.createAsides(c.table()); err != nil {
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
	existing, declared := []string{}, []string{r.keyIndex()}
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
