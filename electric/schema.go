package electric

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/sorting"
	"github.com/tabstep/tabstep/internal/table"
)

// A schemaEntry is what the electric-schema header says of one column.
type schemaEntry struct {
	Type       string `json:"type"`
	Dimensions int    `json:"dims"`
	KeyIndex   *int   `json:"pk_index"`
}

// typeAs returns the entry's type, for a column with the given declaration.
//
// Postgres keeps no dimensions for the arrays of a partition, or of a table made with LIKE
// or AS. Electric then gives the array's own type name, which is its elements' behind an
// underscore. An enum's name may begin with one too, so the declaration decides.
func (e schemaEntry) typeAs(declared table.Type) table.Type {
	element, underscored := strings.CutPrefix(e.Type, "_")
	if e.Dimensions == 0 && underscored && declared.Array {
		return table.Type{Name: element, Array: true}
	}
	return table.Type{Name: e.Type, Array: e.Dimensions > 0}
}

// checkSchema compares the declaration with the server's columns, when they are given.
func (s *Source) checkSchema(header string) error {
	if header == "" || header == s.schema {
		return nil
	}
	var entries map[string]schemaEntry
	if err := json.Unmarshal([]byte(header), &entries); err != nil {
		return fmt.Errorf("its electric-schema header is unreadable: %w", err)
	}
	columns, err := s.matchColumns(entries)
	if err != nil {
		return err
	}
	primaryKey := primaryKeyOf(entries)
	if err := s.checkKey(primaryKey); err != nil {
		return err
	}
	s.schema = header
	s.columns = columns
	s.keyMayRepeat = len(primaryKey) == 0 && len(s.run.Declaration.Key) < len(entries)
	return nil
}

// matchColumns returns the declared columns with their types on the server.
func (s *Source) matchColumns(entries map[string]schemaEntry) ([]column, error) {
	d := s.run.Declaration
	columns := slices.Clone(s.columns)
	for i, c := range columns {
		entry, found := entries[c.name]
		if !found {
			names := strings.Join(sortedNames(entries), ", ")
			return nil, fault.New(fault.SchemaMismatch, "%s declares the column %q, which the server's shape lacks; it has %s", d.Name, c.name, names)
		}
		actual := entry.typeAs(c.declared)
		if !c.declared.Accepts(actual.Name, actual.Array) {
			return nil, fault.New(fault.SchemaMismatch, "%s.%s is declared as %s, but on the server it is %s; change the declaration", d.Name, d.Columns[i].Name, c.declared, actual)
		}
		columns[i].serverType = actual.Name
	}
	return columns, nil
}

// primaryKeyOf returns the names of the primary key's columns, sorted.
func primaryKeyOf(entries map[string]schemaEntry) []string {
	var names []string
	for name, entry := range entries {
		if entry.KeyIndex != nil {
			names = append(names, name)
		}
	}
	sorting.By(names, strings.Compare)
	return names
}

// checkKey requires the declared key to be the primary key, if the table has one, since
// updates and deletes name their row by that alone.
func (s *Source) checkKey(primaryKey []string) error {
	d := s.run.Declaration
	var declared []string
	for _, i := range d.Key {
		declared = append(declared, s.columns[i].name)
	}
	sorting.By(declared, strings.Compare)
	if len(primaryKey) == 0 || slices.Equal(primaryKey, declared) {
		return nil
	}
	return fault.New(fault.SchemaMismatch, "%s declares the key (%s), but the server's primary key is (%s); change the declaration",
		d.Name, strings.Join(declared, ", "), strings.Join(primaryKey, ", "))
}
