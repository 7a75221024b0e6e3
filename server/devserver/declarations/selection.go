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

// uploadsTable is the table in which an app's server records its uploads.
const uploadsTable = "tabstep_writes"

// pick returns the chosen tables in their given order. A name that matches nothing is an error.
func (s Selection) pick(all []Table) ([]Table, error) {
	if len(s.Schemas)+len(s.Tables) == 0 {
		s.Schemas = []string{"public"}
	}
	chosen := map[pg.Name]bool{}
	for _, given := range s.Schemas {
		name, rest, ok := pg.CutIdentifier(given)
		var others []string
		found := false
		for _, t := range all {
			switch {
			case t.Incidental || t.Table == uploadsTable || !t.isTable():
			case ok && rest == "" && t.Schema == name:
				chosen[t.Name], found = true, true
			default:
				others = append(others, pg.Quote(t.Schema))
			}
		}
		if !found && len(others) == 0 {
			return nil, fmt.Errorf("this database has no tables; check the database's name in --postgres")
		} else if !found {
			return nil, fmt.Errorf("there are no tables in a schema %s; give --schema one of %s", given, strings.Join(slices.Compact(others), ", "))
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

// missingTableHint finds a table that the shell's or SQL's rules for quotes may have hidden.
func missingTableHint(all []Table, missing pg.Name) string {
	if i := slices.IndexFunc(all, func(t Table) bool { return strings.EqualFold(t.Table, missing.Table) }); i >= 0 {
		return fmt.Sprintf(" (did you mean --table '%s'?)", all[i].Name)
	}
	return "; leave --table out to see all that are in public"
}

func (t Table) isTable() bool { return t.Kind == "r" || t.Kind == "p" }
