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
	return slices.DeleteFunc(all, func(t Table) bool { return !chosen[t.Name] }), nil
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
