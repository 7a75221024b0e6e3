package declarations

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/internal/table"
)

// A collection is what is declared for one table. Its lists hold the app's names for the columns.
type collection struct {
	name         string
	table        Table
	fields       []field
	key, collate []string
	indexes      [][]string
	relations    []*relation
	// omitsColumns is true if columns are left out, so that the shape must list the others.
	omitsColumns bool
	notes        []string
}

// A field is one declared column.
type field struct {
	// name is the app's name for the column.
	name   string
	column column
	// scalar is tabstep's type for one value, or enumScalar.
	scalar  string
	ordered bool
	// localDefault is the TypeScript for what an insert gives the column, or "" if the app must give it.
	localDefault string
	serverSet    bool
	note         string
}

const enumScalar = "enum"

// These are the names that tabstep refuses, beside those that differ from another only in case.
var (
	reservedColumn     = regexp.MustCompile(`^(AND|OR|NOT|__proto__)$`)
	reservedCollection = regexp.MustCompile(`^(?i:sqlite_|tabstep_)|^__proto__$`)
)

// usableNames returns the names, with underscores added to those that tabstep would refuse.
func usableNames(names []string, reserved *regexp.Regexp) []string {
	usable := make([]string, len(names))
	taken := map[string]bool{}
	isFree := func(name string) bool { return !reserved.MatchString(name) && !taken[strings.ToLower(name)] }
	// The first pass gives out the names that can stay as they are, so that no altered name takes one of them.
	for _, alter := range []bool{false, true} {
		for i, name := range names {
			for alter && !isFree(name) {
				name = "_" + name
			}
			if usable[i] == "" && isFree(name) {
				usable[i] = name
				taken[strings.ToLower(name)] = true
			}
		}
	}
	return usable
}

// newCollection fails for a table that cannot be synced.
func newCollection(name string, t Table, naming Naming) (*collection, error) {
	c := &collection{name: name, table: t}
	switch {
	case !t.isTable() || t.Unlogged:
		return nil, errors.New("a view, a foreign table or an unlogged table is not replicated")
	case len(t.Key) == 0:
		return nil, errors.New("it has no primary key, which a collection needs; add one with ALTER TABLE")
	case t.Kind == "p":
		c.notes = append(c.notes, "It is partitioned, and tabstep-dev serves only its partitions.")
	}
	var names []string
	for _, column := range t.Columns {
		names = append(names, naming(column.Name))
	}
	for i, name := range usableNames(names, reservedColumn) {
		c.addColumn(name, t.Columns[i])
	}
	c.key = c.sortablePrefix(t.Key)
	if len(c.key) < len(t.Key) {
		return nil, fmt.Errorf("its key has the column %s, which is JSON or generated", quote(t.Key[len(c.key)]))
	}
	for _, index := range t.Indexes {
		c.addIndex(c.sortablePrefix(index))
	}
	return c, nil
}

func (c *collection) addColumn(name string, column column) {
	if column.Generated || column.Omitted {
		c.omitsColumns = true
		if !column.Omitted {
			c.notes = append(c.notes, fmt.Sprintf("The column %s is left out: it is generated, and Postgres does not replicate it.", quote(column.Name)))
		}
		return
	}
	f := field{name: name, column: column, scalar: "text", ordered: true}
	baseType, known := table.ParseType(column.Base)
	switch {
	case column.Labels != nil:
		f.scalar = enumScalar
	case !known || !column.Builtin:
		f.note = fmt.Sprintf("tabstep has no type for %s, so this is Postgres's text for it", quote(column.Declared))
	case column.Domain && column.Base != "text" && column.Base != "varchar":
		// A shape's schema names only the domain, and a source takes a name that it does not know only as text.
		f.note = fmt.Sprintf("%s is a domain over %s, and a domain syncs and sorts as text", quote(column.Declared), column.Base)
	default:
		f.scalar = column.Base
		f.ordered = baseType.Ordered()
		if baseType.Textual() && column.Bytewise && !column.Array {
			c.collate = append(c.collate, name)
		}
	}
	f.setDefault(c.table)
	c.fields = append(c.fields, f)
}

// field finds a field by Postgres's name for it. A column that is left out has none.
func (c *collection) field(serverName string) (field, bool) {
	i := slices.IndexFunc(c.fields, func(f field) bool { return f.column.Name == serverName })
	if i < 0 {
		return field{}, false
	}
	return c.fields[i], true
}

// sortablePrefix returns the app's names for these columns, up to the first that no key or index can have.
func (c *collection) sortablePrefix(serverNames []string) (names []string) {
	for _, serverName := range serverNames {
		f, declared := c.field(serverName)
		if !declared || !f.ordered || slices.Contains(names, f.name) {
			break
		}
		names = append(names, f.name)
	}
	return names
}

// addIndex adds an index, and keeps none that is a prefix of the key or of another index, since each index slows a
// first sync.
func (c *collection) addIndex(index []string) {
	startsWith := func(long, short []string) bool {
		return len(short) <= len(long) && slices.Equal(long[:len(short)], short)
	}
	if startsWith(c.key, index) || slices.ContainsFunc(c.indexes, func(other []string) bool { return startsWith(other, index) }) {
		return
	}
	c.indexes = append(slices.DeleteFunc(c.indexes, func(other []string) bool { return startsWith(index, other) }), index)
}
