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
	fields       []field
	key, collate []string
	indexes      [][]string
	// omitsColumns is true if columns are left out, so that the shape must list the others.
	omitsColumns bool
	notes        []string
}

// A field is one declared column. name is the app's name for it, and serverName is Postgres's.
type field struct {
	name, serverName, declaredType, note string
	ordered                              bool
}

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
func newCollection(t Table) (c collection, err error) {
	switch {
	case !t.isTable() || t.Unlogged:
		return c, errors.New("a view, a foreign table or an unlogged table is not replicated")
	case len(t.Key) == 0:
		return c, errors.New("it has no primary key, which a collection needs; add one with ALTER TABLE")
	case t.Kind == "p":
		c.notes = append(c.notes, "It is partitioned, and tabstep-dev serves only its partitions.")
	}
	var names []string
	for _, column := range t.Columns {
		names = append(names, column.Name)
	}
	for i, name := range usableNames(names, reservedColumn) {
		c.addColumn(name, t.Columns[i])
	}
	c.key = c.sortablePrefix(t.Key)
	if len(c.key) < len(t.Key) {
		return c, fmt.Errorf("its key has the column %s, which is JSON or generated", quote(t.Key[len(c.key)]))
	}
	for _, index := range t.Indexes {
		c.addIndex(c.sortablePrefix(index))
	}
	return c, nil
}

func (c *collection) addColumn(name string, column column) {
	if column.Generated {
		c.omitsColumns = true
		c.notes = append(c.notes, fmt.Sprintf("The column %s is left out: it is generated, and Postgres does not replicate it.", quote(column.Name)))
		return
	}
	f := field{name: name, serverName: column.Name, declaredType: "text", ordered: true}
	baseType, known := table.ParseType(column.Base)
	switch {
	case column.Labels != nil:
		f.note = "An enum, which sorts as text here: " + quoteAll(column.Labels)
	case !known || !column.Builtin:
		f.note = fmt.Sprintf("tabstep has no type for %s, so this is Postgres's text for it", quote(column.Declared))
	case column.Domain && column.Base != "text" && column.Base != "varchar":
		// A shape's schema names only the domain, and a source takes a name that it does not know only as text.
		f.note = fmt.Sprintf("%s is a domain over %s, and a domain syncs and sorts as text", quote(column.Declared), column.Base)
	default:
		f.declaredType = column.Base
		f.ordered = baseType.Ordered()
		if baseType.Textual() && column.Bytewise && !column.Array {
			c.collate = append(c.collate, name)
		}
	}
	if column.Array {
		f.declaredType += "[]"
	}
	if !column.NotNull {
		f.declaredType += "?"
	}
	c.fields = append(c.fields, f)
}

// sortablePrefix returns the app's names for these columns, up to the first that no key or index can have.
func (c *collection) sortablePrefix(serverNames []string) (names []string) {
	for _, serverName := range serverNames {
		i := slices.IndexFunc(c.fields, func(f field) bool { return f.serverName == serverName })
		if i < 0 || !c.fields[i].ordered || slices.Contains(names, c.fields[i].name) {
			break
		}
		names = append(names, c.fields[i].name)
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
