package electric

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/table"
)

// A serverColumn is an entry of the electric-schema header.
type serverColumn struct {
	Type       string `json:"type"`
	Dimensions int    `json:"dims"`
	KeyIndex   *int   `json:"pk_index"`
}

// checkSchema compares the declaration with the server's columns, when they are given.
func (s *Source) checkSchema(header string) error {
	if header == "" || header == s.schema {
		return nil
	}
	var columns map[string]serverColumn
	if err := json.Unmarshal([]byte(header), &columns); err != nil {
		return fmt.Errorf("its electric-schema header is unreadable: %w", err)
	}
	if err := s.fits(columns); err != nil {
		return err
	}
	s.schema, s.columns = header, columns
	return nil
}

func (s *Source) fits(columns map[string]serverColumn) error {
	d := s.run.Declaration
	var names, key []string
	for name, column := range columns {
		if names = append(names, name); column.KeyIndex != nil {
			key = append(key, name)
		}
	}
	slices.Sort(names)
	slices.Sort(key)
	for i, c := range d.Columns {
		column, ok := columns[s.names[i]]
		if !ok {
			return fault.New(fault.SchemaMismatch, "%s declares the column %q, which the server's shape lacks; it has %s", d.Name, s.names[i], strings.Join(names, ", "))
		}
		if array := column.Dimensions > 0; !c.Type.Accepts(column.Type, array) {
			actual := table.Type{Name: column.Type, Array: array}
			return fault.New(fault.SchemaMismatch, "%s.%s is declared as %s, but on the server it is %s; change the declaration", d.Name, c.Name, c.Type, actual)
		}
	}
	// Updates and deletes name their row by the primary key alone.
	var declared []string
	for _, i := range d.Key {
		declared = append(declared, s.names[i])
	}
	if slices.Sort(declared); len(key) > 0 && !slices.Equal(key, declared) {
		return fault.New(fault.SchemaMismatch, "%s declares the key (%s), but the server's primary key is (%s); change the declaration",
			d.Name, strings.Join(declared, ", "), strings.Join(key, ", "))
	}
	return nil
}
