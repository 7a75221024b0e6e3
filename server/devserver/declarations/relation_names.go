package declarations

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// nameRelations gives each relation a name that no column and no other relation has, even in another case. A name that
// two relations of one kind would like is ambiguous, so it goes to neither, nor to one of a later kind.
func (c *collection) nameRelations(naming Naming) {
	taken := map[string]bool{}
	for _, f := range c.fields {
		taken[strings.ToLower(f.name)] = true
	}
	isFree := func(name string) bool { return !reservedColumn.MatchString(name) && !taken[strings.ToLower(name)] }
	slices.SortStableFunc(c.relations, func(a, b *relation) int { return cmp.Compare(a.kind, b.kind) })
	for _, r := range c.relations {
		isContested := slices.ContainsFunc(c.relations, func(other *relation) bool {
			return other != r && other.kind <= r.kind && strings.EqualFold(naming(other.plainName), naming(r.plainName))
		})
		r.name = naming(r.plainName)
		if isContested || !isFree(r.name) {
			r.name = naming(r.longName)
		}
		for number := 2; !isFree(r.name); number++ {
			r.name = naming(fmt.Sprintf("%s_%d", r.longName, number))
		}
		taken[strings.ToLower(r.name)] = true
	}
}

// idSuffix matches a name such as author_id or authorId.
var idSuffix = regexp.MustCompile(`^(?s:(.+)_(?i:id|uuid)|(.*[a-z\d])(?:Id|ID))$`)

// role names what the parent is to the child: "author" for author_id, or else "user" for the table users.
func (r *reference) role() string {
	// A column that has the same name in both tables, such as a tenant's id, says nothing of this key.
	telling := slices.DeleteFunc(slices.Clone(r.key.Pairs), func(p pair) bool { return p.From == p.To })
	if len(telling) != 1 {
		return singular(r.parent.table.Table)
	}
	column := telling[0].From
	if match := idSuffix.FindStringSubmatch(column); match != nil {
		return match[1] + match[2]
	}
	return column
}

// pluralEndings are tried in order. An ending that maps to itself is not a plural's.
var pluralEndings = []struct{ plural, singular string }{
	{"ies", "y"}, {"sses", "ss"}, {"tuses", "tus"}, {"xes", "x"}, {"ches", "ch"}, {"shes", "sh"},
	{"ss", "ss"}, {"us", "us"}, {"is", "is"}, {"s", ""},
}

// singular undoes the regular plurals of English, and leaves any other name as it is.
func singular(name string) string {
	for _, ending := range pluralEndings {
		if stem, found := strings.CutSuffix(name, ending.plural); found && stem != "" {
			return stem + ending.singular
		}
	}
	return name
}
