package declarations

import (
	"fmt"
	"slices"
	"strings"
)

// UploadTables returns a TypeScript module with the tables option of createUploadHandler. It lets a client write what
// the collections of the same schema upload, under Postgres's names for the columns.
func (s Schema) UploadTables() string {
	var out strings.Builder
	out.WriteString("import type { Table } from 'tabstep/server'\n\nexport const tables = {\n")
	for _, c := range s.collections {
		c.printUploadTable(&out)
	}
	return out.String() + "} satisfies Record<string, Table>\n"
}

func (c *collection) printUploadTable(out *strings.Builder) {
	var columns, serverSetKey, readOnly []string
	for _, f := range c.fields {
		inKey := slices.Contains(c.key, f.name)
		name := quote(f.column.Name)
		switch {
		case inKey && f.serverSet:
			serverSetKey = append(serverSetKey, name)
		case f.serverSet:
			readOnly = append(readOnly, name)
		case !inKey:
			columns = append(columns, name)
		}
	}
	fmt.Fprintf(out, "  %s: {\n", property(c.name))
	fmt.Fprintf(out, "    name: %s,\n", quote(c.table.SQL()))
	fmt.Fprintf(out, "    key: [%s],\n", quoteAll(c.table.Key))
	fmt.Fprintf(out, "    columns: [%s],\n", strings.Join(columns, ", "))
	out.WriteString(formatList("    serverSetKey: [%s],\n", serverSetKey))
	out.WriteString(formatList("    readOnly: [%s],\n", readOnly))
	out.WriteString("  },\n")
}
