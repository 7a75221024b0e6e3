package subquery

import (
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/where"
)

// NewSQL starts a statement in which the filter, or any part of it, can be printed.
func (f *Filter) NewSQL() *where.SQLBuilder {
	sql := &where.SQLBuilder{}
	f.setSubqueryPrinter(sql)
	return sql
}

// setSubqueryPrinter makes sql print the subqueries of this filter. Printing one switches sql to that subquery's own
// filter, so the printer then switches back.
func (f *Filter) setSubqueryPrinter(sql *where.SQLBuilder) {
	sql.Subquery = func(node *where.InSubquery) string {
		defer f.setSubqueryPrinter(sql)
		columns, _ := columnIndexes(f.Table, node.Columns) // Check found them.
		return "(" + columnList(f.Table, columns) + ") IN (" + f.byNode[node].selectSQL(sql) + ")"
	}
}

// selectSQL prints the subquery's SELECT. It leaves sql set to print the subquery's own filter.
func (s *Subquery) selectSQL(sql *where.SQLBuilder) string {
	s.Filter.setSubqueryPrinter(sql)
	table := s.Filter.Table
	return "SELECT " + columnList(table, s.selects) + " FROM ONLY " + table.Name.SQL() + " WHERE " + sql.Filter(s.Filter.Checked)
}

func columnList(table *pg.Table, columns []int) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = pg.Quote(table.Columns[column].Name)
	}
	return strings.Join(names, ", ")
}

// TermResultsSQL prints the expression for a row's term results, with the subqueries as the statement's snapshot shows
// them.
func (f *Filter) TermResultsSQL(sql *where.SQLBuilder) string {
	conditions := make([]string, len(f.terms))
	for i, term := range f.terms {
		conditions[i] = sql.Part(f.Checked, term.node)
	}
	return joinTermResults(conditions)
}

// OrdinaryTermResultsSQL prints the expression for a row's term results as if every subquery held. [Materializer]
// fills in the subqueries' real results.
func (f *Filter) OrdinaryTermResultsSQL(sql *where.SQLBuilder) string {
	return joinTermResults(f.ordinaryConditions(sql))
}

func joinTermResults(conditions []string) string {
	return "array_to_string(ARRAY[" + strings.Join(conditions, " IS TRUE, ") + " IS TRUE], '')"
}

func (f *Filter) ordinaryConditions(sql *where.SQLBuilder) []string {
	conditions := make([]string, len(f.terms))
	for i, term := range f.terms {
		conditions[i] = "true"
		if term.subquery == nil {
			conditions[i] = sql.Part(f.Checked, term.node)
		}
	}
	return conditions
}

// CandidatesSQL prints the condition for the rows that would pass the filter if every subquery held.
func (f *Filter) CandidatesSQL(sql *where.SQLBuilder) string {
	conditions := f.ordinaryConditions(sql)
	groups := make([]string, len(f.groups))
	for i, group := range f.groups {
		parts := make([]string, len(group))
		for j, term := range group {
			parts[j] = conditions[term]
		}
		groups[i] = strings.Join(parts, " AND ")
	}
	return strings.Join(groups, " OR ")
}

// MoveSQL prints the condition for the rows that have one of a move's values.
func (f *Filter) MoveSQL(sql *where.SQLBuilder, move Move) string {
	var conditions []string
	for _, term := range f.terms {
		if term.subquery != move.subquery {
			continue
		}
		columns := columnList(f.Table, term.columns)
		conditions = append(conditions, "("+columns+") IN ("+f.valuesSQL(sql, term.columns, move.values)+")")
		if move.values.has(nullRow) {
			conditions = append(conditions, columns+" IS NULL")
		}
	}
	return strings.Join(conditions, " OR ")
}

// valuesSQL prints a query that returns values, with the types of some of the table's columns.
func (f *Filter) valuesSQL(sql *where.SQLBuilder, columns []int, values valueSet) string {
	keys := values.sortedKeys()
	arrays := make([]string, len(columns))
	for i, column := range columns {
		elements := make([]pg.Value, len(keys))
		for j, key := range keys {
			elements[j] = values[key][i]
		}
		arrays[i] = sql.Bind(pg.ArrayOf(elements)) + "::" + pg.Quote(f.Table.Columns[column].Type.Name) + "[]"
	}
	return "SELECT * FROM unnest(" + strings.Join(arrays, ", ") + ")"
}
