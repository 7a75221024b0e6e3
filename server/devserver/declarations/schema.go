package declarations

import (
	"fmt"
	"strings"
)

// A Schema is what is declared for a set of tables.
type Schema struct {
	collections []*collection
	// Omissions has a sentence for each table that cannot be synced.
	Omissions []string
}

// NewSchema declares each table that can be synced, and the relations among those.
func NewSchema(tables []Table, naming Naming) Schema {
	var schema Schema
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = naming(strings.TrimPrefix(t.Schema+".", "public.") + t.Table)
	}
	for i, name := range usableNames(names, reservedCollection) {
		t := tables[i]
		c, err := newCollection(name, t, naming)
		if err != nil {
			schema.Omissions = append(schema.Omissions, fmt.Sprintf("the table %s is left out: %s", quote(t.String()), err))
			continue
		}
		if name != naming(t.String()) {
			c.notes = append(c.notes, fmt.Sprintf("Uploads have this collection's name, which stands for the table %s.", quote(t.String())))
		}
		schema.collections = append(schema.collections, c)
	}
	addRelations(schema.collections, naming)
	return schema
}

// IsEmpty reports whether no table could be declared.
func (s Schema) IsEmpty() bool { return len(s.collections) == 0 }
