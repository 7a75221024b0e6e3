package pg

import (
	"fmt"
	"regexp"
	"strings"
)

const defaultSchema = "public"

var identifier = regexp.MustCompile(`^(?:"(?:[^"\x00]|"")+"|[\pL_][\pL\pN_$]*)`)

// Name is a table's name with its schema, both unquoted.
type Name struct {
	Schema, Table string
}

// ParseName reads `name` or `schema.name`.
func ParseName(text string) (Name, error) {
	parts, err := SplitIdentifiers(text, ".")
	switch {
	case err != nil:
		return Name{}, err
	case len(parts) == 1:
		return Name{defaultSchema, parts[0]}, nil
	case len(parts) == 2:
		return Name{parts[0], parts[1]}, nil
	}
	return Name{}, fmt.Errorf("%q is neither name nor schema.name", text)
}

// String returns the shortest form that ParseName reads back.
func (n Name) String() string {
	if n.Schema == defaultSchema {
		return quoteIfNeeded(n.Table)
	}
	return quoteIfNeeded(n.Schema) + "." + quoteIfNeeded(n.Table)
}

func quoteIfNeeded(name string) string {
	if read, _, _ := CutIdentifier(name); read == name {
		return name
	}
	return Quote(name)
}

// Quote formats a name as a quoted SQL identifier.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// SQL formats the name for a statement.
func (n Name) SQL() string { return Quote(n.Schema) + "." + Quote(n.Table) }

// CutIdentifier reads the SQL identifier that text begins with. Unless it is
// quoted, it folds to lower case.
func CutIdentifier(text string) (name, rest string, ok bool) {
	raw := identifier.FindString(text)
	if strings.HasPrefix(raw, `"`) {
		return strings.ReplaceAll(raw[1:len(raw)-1], `""`, `"`), text[len(raw):], true
	}
	return strings.ToLower(raw), text[len(raw):], raw != ""
}

// SplitIdentifiers reads one or more identifiers with separator between them.
func SplitIdentifiers(text, separator string) ([]string, error) {
	var names []string
	for rest, more := text, true; more; {
		name, after, ok := CutIdentifier(strings.TrimSpace(rest))
		rest, more = strings.CutPrefix(strings.TrimSpace(after), separator)
		hasTrailingText := !more && rest != ""
		if !ok || hasTrailingText {
			return nil, fmt.Errorf("%q is not a valid identifier: use letters, digits and _, or double quotes", text)
		}
		names = append(names, name)
	}
	return names, nil
}
