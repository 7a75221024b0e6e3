package declarations

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// A Selection names schemas and tables as SQL does. An empty one stands for the schema public.
type Selection struct {
	Schemas, Tables []string
	// OmittedColumns are each table.column or schema.table.column.
	OmittedColumns []string
}

// uploadTables are the tables in which an app's server records its uploads.
var uploadTables = []string{"tabstep_writes", "tabstep_keys"}

// pick returns the selected tables, in the order of all. A name that matches nothing is an error.
func (s Selection) pick(all []Table) ([]Table, error) {
	if len(s.Schemas)+len(s.Tables) == 0 {
		s.Schemas = []string{"public"}
	}
	chosen := map[pg.Name]bool{}
	for _, given := range s.Schemas {
		names, err := tablesInSchema(all, given)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			chosen[name] = true
		}
	}
	for _, given := range s.Tables {
		name, err := pg.ParseName(given)
		if err != nil {
			return nil, fmt.Errorf("--table: %w", err)
		}
		if !slices.ContainsFunc(all, func(t Table) bool { return t.Name == name }) {
			return nil, fmt.Errorf("there is no table %s%s", name, missingTableHint(all, name))
		}
		chosen[name] = true
	}
	tables := slices.DeleteFunc(all, func(t Table) bool { return !chosen[t.Name] })
	for _, given := range s.OmittedColumns {
		if err := omitColumn(tables, given); err != nil {
			return nil, fmt.Errorf("--omit: %w", err)
		}
	}
	return tables, nil
}

// omitColumn marks the column that --omit was given. It is an error if there is none, since a misspelt name would
// otherwise sync what was meant to stay on the server.
func omitColumn(tables []Table, given string) error {
	parts, err := pg.SplitIdentifiers(given, ".")
	if err != nil {
		return err
	}
	if len(parts) == 2 {
		parts = slices.Insert(parts, 0, "public")
	}
	if len(parts) != 3 {
		return fmt.Errorf("%q is neither table.column nor schema.table.column", given)
	}
	name, columnName := pg.Name{Schema: parts[0], Table: parts[1]}, parts[2]
	tableIndex := slices.IndexFunc(tables, func(t Table) bool { return t.Name == name })
	if tableIndex < 0 {
		return fmt.Errorf("%s is not among the chosen tables", name)
	}
	t := tables[tableIndex]
	columnIndex := slices.IndexFunc(t.Columns, func(c column) bool { return c.Name == columnName })
	switch {
	case columnIndex < 0:
		return fmt.Errorf("%s has no column %s", name, pg.Quote(columnName))
	case slices.Contains(t.Key, columnName):
		return fmt.Errorf("%s is in the primary key of %s, which a collection needs", pg.Quote(columnName), name)
	}
	t.Columns[columnIndex].Omitted = true
	return nil
}

// tablesInSchema returns the app's own tables in the schema that --schema was given. It is an error if there are none.
func tablesInSchema(all []Table, given string) ([]pg.Name, error) {
	schema, rest, ok := pg.CutIdentifier(given)
	wellFormed := ok && rest == ""
	var names []pg.Name
	var otherSchemas []string
	for _, t := range all {
		if t.Incidental || slices.Contains(uploadTables, t.Table) || !t.isTable() {
			continue
		}
		if wellFormed && t.Schema == schema {
			names = append(names, t.Name)
		} else {
			otherSchemas = append(otherSchemas, pg.Quote(t.Schema))
		}
	}
	switch {
	case len(names) > 0:
		return names, nil
	case len(otherSchemas) == 0:
		return nil, fmt.Errorf("this database has no tables; check the database's name in --postgres")
	}
	return nil, fmt.Errorf("there are no tables in a schema %s; give --schema one of %s", given, strings.Join(slices.Compact(otherSchemas), ", "))
}

// missingTableHint suggests a table of a similar name, since the shell's or SQL's rules for quotes may have changed
// the name's case.
func missingTableHint(all []Table, missing pg.Name) string {
	if i := slices.IndexFunc(all, func(t Table) bool { return strings.EqualFold(t.Table, missing.Table) }); i >= 0 {
		return fmt.Sprintf(" (did you mean --table '%s'?)", all[i].Name)
	}
	return "; leave --table out to see all that are in public"
}

// isTable reports whether the relation is an ordinary or a partitioned table.
func (t Table) isTable() bool { return t.Kind == "r" || t.Kind == "p" }
