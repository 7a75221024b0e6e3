package declarations

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Collections returns a TypeScript module that declares the tables, with sources at shapeURL.
// A table that cannot be synced is a comment there.
func (s Schema) Collections(shapeURL string) string {
	p := printer{imports: map[string]bool{"collection": true, "electric": true}}
	for _, omission := range s.Omissions {
		p.printf("  // T%s.\n", omission[1:])
	}
	for _, c := range s.collections {
		p.printCollection(c)
	}
	imports := strings.Join(slices.Sorted(maps.Keys(p.imports)), ", ")
	const module = "import { %s } from 'tabstep'\n\nconst url = %s\n\n%sexport const collections = {\n%s}\n"
	return fmt.Sprintf(module, imports, quote(shapeURL), s.columnNames(), &p.out)
}

// columnNames returns the export that the sources and uploadTo share, or nothing if no column is renamed.
func (s Schema) columnNames() string {
	var lines strings.Builder
	for _, c := range s.collections {
		if renamed := c.renamedColumns(); len(renamed) > 0 {
			fmt.Fprintf(&lines, "  %s: { %s },\n", property(c.name), strings.Join(renamed, ", "))
		}
	}
	if lines.Len() == 0 {
		return ""
	}
	const comment = "/** Postgres's names for the columns that have others here. Pass it on: uploadTo(url, { columnNames }). */"
	return fmt.Sprintf("%s\nexport const columnNames = {\n%s}\n\n", comment, &lines)
}

// A printer writes declarations, and keeps the names that they use of tabstep's.
type printer struct {
	out     strings.Builder
	imports map[string]bool
}

func (p *printer) printf(format string, args ...any) { fmt.Fprintf(&p.out, format, args...) }

// call writes a call of one of tabstep's functions.
func (p *printer) call(function, args string) string {
	p.imports[function] = true
	return function + "(" + args + ")"
}

func (p *printer) printCollection(c *collection) {
	for _, note := range c.notes {
		p.printf("  // %s\n", note)
	}
	key := quoteAll(c.key)
	if len(c.key) > 1 {
		key = "[" + key + "]"
	}
	p.printf("  %s: collection({\n    key: %s,\n", property(c.name), key)
	p.printColumns(c.fields)
	var indexes, collate []string
	for _, index := range c.indexes {
		indexes = append(indexes, "["+quoteAll(index)+"]")
	}
	for _, name := range c.collate {
		collate = append(collate, property(name)+": 'C'")
	}
	p.out.WriteString(formatList("    indexes: [%s],\n", indexes))
	p.out.WriteString(formatList("    collate: { %s },\n", collate))
	p.printRelations(c.relations)
	p.printDefaults(c.fields)
	p.printSource(c)
	p.printf("  }),\n")
}

func (p *printer) printColumns(fields []field) {
	p.printf("    columns: {\n")
	for _, f := range fields {
		p.printf("      %s: %s,", property(f.name), p.columnType(f))
		if f.note != "" {
			p.printf(" // %s", f.note)
		}
		p.printf("\n")
	}
	p.printf("    },\n")
}

func (p *printer) columnType(f field) string {
	if f.scalar == enumScalar {
		return p.enumType(f.column)
	}
	name := f.scalar
	if f.column.Array {
		name += "[]"
	}
	if !f.column.NotNull {
		name += "?"
	}
	return quote(name)
}

func (p *printer) enumType(c column) string {
	enum := p.call("enumOf", quoteAll(c.Labels))
	if c.Array {
		enum = p.call("arrayOf", enum)
	}
	if !c.NotNull {
		enum = p.call("nullable", enum)
	}
	return enum
}

func (p *printer) printRelations(relations []*relation) {
	if len(relations) == 0 {
		return
	}
	p.printf("    relations: {\n")
	for _, r := range relations {
		p.printf("      %s: { %s },\n", property(r.name), strings.Join(r.options(), ", "))
	}
	p.printf("    },\n")
}

func (r *relation) options() []string {
	options := []string{"one: " + quote(r.target.name)}
	if r.isMany {
		options = []string{"many: " + quote(r.target.name)}
	}
	if r.junction != nil {
		options = append(options, "through: "+quote(r.junction.name), "on: "+formatPairs(r.on), "to: "+formatPairs(r.to))
	} else {
		options = append(options, "on: "+formatPairs(r.on))
	}
	if r.cascade {
		options = append(options, "cascade: true")
	}
	if r.mayLackParent {
		options = append(options, "foreignKey: false")
	}
	return options
}

func formatPairs(pairs []pair) string {
	entries := make([]string, len(pairs))
	for i, p := range pairs {
		entries[i] = property(p.From) + ": " + quote(p.To)
	}
	return formatList("{ %s }", entries)
}

func (p *printer) printDefaults(fields []field) {
	var defaults, serverSet []string
	for _, f := range fields {
		if f.localDefault == uuidDefault {
			p.imports[uuidDefault] = true
		}
		if f.localDefault != "" {
			defaults = append(defaults, property(f.name)+": "+f.localDefault)
		}
		if f.serverSet {
			serverSet = append(serverSet, quote(f.name))
		}
	}
	p.out.WriteString(formatList("    defaults: { %s },\n", defaults))
	p.out.WriteString(formatList("    serverSet: [%s],\n", serverSet))
}

func (p *printer) printSource(c *collection) {
	params := "table: " + quote(c.table.String())
	if c.omitsColumns {
		var serverNames []string
		for _, f := range c.fields {
			serverNames = append(serverNames, f.column.Name)
		}
		params += ", columns: [" + quoteAll(serverNames) + "]"
	}
	renaming := ""
	if len(c.renamedColumns()) > 0 {
		renaming = ", columnNames: " + member("columnNames", c.name)
	}
	p.printf("    source: electric({ url, params: { %s }%s }),\n", params, renaming)
}

// renamedColumns returns an entry such as `_OR: 'OR'` for each column that the app has another name for.
func (c *collection) renamedColumns() (entries []string) {
	for _, f := range c.fields {
		if f.name != f.column.Name {
			entries = append(entries, property(f.name)+": "+quote(f.column.Name))
		}
	}
	return entries
}
