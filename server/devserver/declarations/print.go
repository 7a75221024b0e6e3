package declarations

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Print returns a TypeScript module that declares the tables, with sources at shapeURL.
// A table that cannot be synced is a comment there, and one of the omissions.
func Print(tables []Table, shapeURL string) (module string, omissions []string) {
	var out strings.Builder
	fmt.Fprintf(&out, "import { collection, electric } from 'tabstep'\n\nconst url = %s\n\nexport const collections = {\n", quote(shapeURL))
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = strings.TrimPrefix(t.Schema+".", "public.") + t.Table
	}
	for i, name := range usableNames(names, reservedCollection) {
		t := tables[i]
		c, err := newCollection(t)
		if err != nil {
			omission := fmt.Sprintf("the table %s is left out: %s", quote(t.String()), err)
			omissions = append(omissions, omission)
			fmt.Fprintf(&out, "  // T%s.\n", omission[1:])
			continue
		}
		if name != t.String() {
			c.notes = append(c.notes, fmt.Sprintf("Uploads have this collection's name, which stands for the table %s.", quote(t.String())))
		}
		c.print(&out, name, t.String())
	}
	return out.String() + "}\n", omissions
}

func (c collection) print(out *strings.Builder, name, table string) {
	for _, note := range c.notes {
		fmt.Fprintf(out, "  // %s\n", note)
	}
	key := quoteAll(c.key)
	if len(c.key) > 1 {
		key = "[" + key + "]"
	}
	fmt.Fprintf(out, "  %s: collection({\n    key: %s,\n    columns: {\n", property(name), key)
	var serverNames, renamed, indexes, collate []string
	for _, f := range c.fields {
		fmt.Fprintf(out, "      %s: '%s',", property(f.name), f.declaredType)
		if f.note != "" {
			out.WriteString(" // " + f.note)
		}
		out.WriteString("\n")
		serverNames = append(serverNames, f.serverName)
		if f.name != f.serverName {
			renamed = append(renamed, property(f.name)+": "+quote(f.serverName))
		}
	}
	out.WriteString("    },\n")
	for _, index := range c.indexes {
		indexes = append(indexes, "["+quoteAll(index)+"]")
	}
	for _, name := range c.collate {
		collate = append(collate, property(name)+": 'C'")
	}
	out.WriteString(formatList("    indexes: [%s],\n", indexes) + formatList("    collate: { %s },\n", collate))
	params := "table: " + quote(table)
	if c.omitsColumns {
		params += ", columns: [" + quoteAll(serverNames) + "]"
	}
	fmt.Fprintf(out, "    source: electric({ url, params: { %s }%s }),\n  }),\n", params, formatList(", columnNames: { %s }", renamed))
}

// formatList puts the items, with commas between them, into format. It returns nothing if there are none.
func formatList(format string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return fmt.Sprintf(format, strings.Join(items, ", "))
}

var identifier = regexp.MustCompile(`^[A-Za-z_$][\w$]*$`)

// property writes a name as the key of an object literal.
func property(name string) string {
	if identifier.MatchString(name) {
		return name
	}
	return quote(name)
}

// quote writes a string literal. It has no line break or invisible character, so it is safe in a comment too.
func quote(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\'' || r == '\\':
			out.WriteString(`\` + string(r))
		case unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, `\u{%x}`, r)
		}
	}
	return "'" + out.String() + "'"
}

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return strings.Join(quoted, ", ")
}
