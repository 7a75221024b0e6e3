package declarations

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// A Choice names schemas and tables as SQL does. An empty one stands for the schema public.
type Choice struct {
	Schemas, Tables []string
}

// ledger is the table in which an app's server records its uploads.
const ledger = "tabstep_writes"

// among returns the chosen tables in their given order. A name that matches nothing is an error.
func (c Choice) among(all []Table) ([]Table, error) {
	if len(c.Schemas)+len(c.Tables) == 0 {
		c.Schemas = []string{"public"}
	}
	chosen := map[pg.Name]bool{}
	for _, given := range c.Schemas {
		name, rest, ok := pg.CutIdentifier(given)
		var others []string
		found := false
		for _, t := range all {
			switch {
			case t.Incidental || t.Table == ledger || !t.isTable():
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
	for _, given := range c.Tables {
		name, err := pg.ParseName(given)
		if err != nil {
			return nil, fmt.Errorf("--table: %w", err)
		}
		if !slices.ContainsFunc(all, func(t Table) bool { return t.Name == name }) {
			return nil, fmt.Errorf("there is no table %s%s", name, hint(all, name))
		}
		chosen[name] = true
	}
	return slices.DeleteFunc(all, func(t Table) bool { return !chosen[t.Name] }), nil
}

// hint finds a table that the shell's or SQL's rules for quotes may have hidden.
func hint(all []Table, missing pg.Name) string {
	if i := slices.IndexFunc(all, func(t Table) bool { return strings.EqualFold(t.Table, missing.Table) }); i >= 0 {
		return fmt.Sprintf(" (did you mean --table '%s'?)", all[i].Name)
	}
	return "; leave --table out to see all that are in public"
}

func (t Table) isTable() bool { return t.Kind == "r" || t.Kind == "p" }
