package runtime

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/nested"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// A reference is a server's tables in a SQLite database of their own. It answers a nested query with
// one statement, and shares no SQL with the product.
type reference struct {
	t      require.TestingT
	db     *sqlite.Conn
	tables map[string]table.Spec
	// aliases counts those that have been given out.
	aliases int
}

func newReference(t require.TestingT, specs []table.Spec) *reference {
	db, err := sqlite.Open(emptyDisk())
	require.NoError(t, err)
	r := &reference{t: t, db: db, tables: map[string]table.Spec{}}
	for _, spec := range specs {
		r.tables[spec.Name] = spec
		r.run(fmt.Sprintf("create table %s (%s, primary key (%s))", spec.Name, strings.Join(columnNames(spec), ", "), strings.Join(spec.Key, ", ")))
	}
	return r
}

func columnNames(spec table.Spec) (names []string) {
	for _, column := range spec.Columns {
		names = append(names, column.Name)
	}
	return names
}

func (r *reference) run(sql string) { require.NoError(r.t, r.db.Exec(sql), sql) }

// literal writes a cell as SQL. The generated texts have no quotes in them.
func literal(cell json.RawMessage) string { return strings.ReplaceAll(string(cell), `"`, "'") }

func (r *reference) apply(edit page.Edit) {
	spec := r.tables[edit.Collection]
	var values, assignments, isRow []string
	for _, name := range columnNames(spec) {
		cell, isGiven := edit.Row[name]
		if !isGiven {
			continue
		}
		values = append(values, literal(cell))
		assignments = append(assignments, name+" = "+literal(cell))
		if slices.Contains(spec.Key, name) {
			isRow = append(isRow, name+" = "+literal(cell))
		}
	}
	where := " where " + strings.Join(isRow, " and ")
	r.run(map[page.Verb]string{
		page.InsertVerb: "replace into " + spec.Name + " values (" + strings.Join(values, ", ") + ")",
		page.UpdateVerb: "update " + spec.Name + " set " + strings.Join(assignments, ", ") + where,
		page.DeleteVerb: "delete from " + spec.Name + where,
	}[edit.Op])
}

// answer returns the JSON of a query's rows, with some writes on top. A row is a list of its cells and of what it includes.
func (r *reference) answer(spec nested.Spec, writes []page.Edit) string {
	r.run("begin")
	defer r.run("rollback")
	for _, edit := range writes {
		r.apply(edit)
	}
	sql := "select " + r.selectLevel(spec, "") + " || ''"
	found, err := r.db.Rows(sql)
	require.NoError(r.t, err, sql)
	if spec.Count {
		return "[[" + found[0][0].Bytes + "]]"
	}
	return found[0][0].Bytes
}

// subset returns the server's rows for a query of one collection.
func (r *reference) subset(collection string, q query.Spec) (rows []page.Cells) {
	var found [][][]json.RawMessage
	require.NoError(r.t, json.Unmarshal([]byte(r.answer(nested.Spec{Collection: collection, Query: q}, nil)), &found))
	for _, row := range found {
		cells := page.Cells{}
		for i, name := range columnNames(r.tables[collection]) {
			cells[name] = row[0][i]
		}
		rows = append(rows, cells)
	}
	return rows
}

func (r *reference) newAlias() string {
	r.aliases++
	return fmt.Sprint("t", r.aliases)
}

// selectLevel returns an expression for a level's count or list, given the alias of the level above.
func (r *reference) selectLevel(spec nested.Spec, above string) string {
	alias := r.newAlias()
	matches := r.fromMatches(spec, alias, above)
	if spec.Count {
		return "(select count(*) " + matches + ")"
	}
	parts := []string{"json_array(" + alias + "." + strings.Join(columnNames(r.tables[spec.Collection]), ", "+alias+".") + ")"}
	for _, included := range spec.Include {
		parts = append(parts, "json("+r.selectLevel(included, alias)+")")
	}
	limit := -1
	if spec.Query.Limit != nil {
		limit = *spec.Query.Limit
	}
	nearestFirst := r.orderBy(spec, alias, spec.Query.Before != nil)
	return fmt.Sprintf("(select json_group_array(json_array(%s) order by %s) from (select * %s order by %s limit %d) %s)",
		strings.Join(parts, ", "), r.orderBy(spec, alias, false), matches, nearestFirst, limit, alias)
}

func (r *reference) fromMatches(spec nested.Spec, alias, above string) string {
	conditions := []string{joinCondition(spec.Join, above, alias)}
	if spec.Through != nil {
		link := r.newAlias()
		conditions[0] = "exists (select 1 " + r.fromMatches(*spec.Through, link, above) + " and " + joinCondition(spec.Join, link, alias) + ")"
	}
	if spec.Query.Where != nil {
		conditions = append(conditions, r.filter(spec, *spec.Query.Where, alias))
	}
	if spec.Query.After != nil {
		conditions = append(conditions, r.beyond(spec, alias, spec.Query.After, false))
	}
	if spec.Query.Before != nil {
		conditions = append(conditions, r.beyond(spec, alias, spec.Query.Before, true))
	}
	return "from " + spec.Collection + " " + alias + " where " + strings.Join(conditions, " and ")
}

func joinCondition(pairs []table.ColumnPair, from, to string) string {
	conditions := []string{"true"}
	for _, pair := range pairs {
		conditions = append(conditions, from+"."+pair.From+" = "+to+"."+pair.To)
	}
	return strings.Join(conditions, " and ")
}

var comparisonSigns = map[query.Operator]string{query.Eq: "=", query.Ne: "!=", query.Gt: ">", query.Gte: ">=", query.Lt: "<", query.Lte: "<="}

func (r *reference) filter(spec nested.Spec, f query.FilterSpec, alias string) string {
	var inner []string
	for _, arg := range f.Args {
		inner = append(inner, r.filter(spec, arg, alias))
	}
	for _, value := range f.Values {
		inner = append(inner, literal(value))
	}
	column := alias + "." + f.Column
	switch f.Op {
	case query.And:
		return "(" + strings.Join(append(inner, "true"), " and ") + ")"
	case query.Or:
		return "(" + strings.Join(append(inner, "false"), " or ") + ")"
	case query.Not:
		return "(not " + inner[0] + ")"
	case query.Some:
		return "exists (select 1 " + r.fromMatches(spec.Tests[f.Test], r.newAlias(), alias) + ")"
	case query.IsNull:
		return "(" + column + " is null)"
	case query.In:
		return "(" + column + " in (" + strings.Join(inner, ", ") + "))"
	}
	return "(" + column + " " + comparisonSigns[f.Op] + " " + inner[0] + ")"
}

// terms returns a level's order, with the key to break ties. Once the whole key has come, no further term counts.
func (r *reference) terms(spec nested.Spec) (terms []query.TermSpec) {
	unsorted := slices.Clone(r.tables[spec.Collection].Key)
	for _, term := range spec.Query.OrderBy {
		if len(unsorted) > 0 {
			terms = append(terms, term)
		}
		unsorted = slices.DeleteFunc(unsorted, func(column string) bool { return column == term.Column })
	}
	for _, column := range unsorted {
		terms = append(terms, query.TermSpec{Column: column})
	}
	return terms
}

// sortable puts NULL last, as Postgres does. SQLite sorts a blob after all numbers and texts.
func sortable(expression string) string { return "coalesce(" + expression + ", x'')" }

func (r *reference) orderBy(spec nested.Spec, alias string, reversed bool) string {
	var terms []string
	for _, term := range r.terms(spec) {
		direction := map[bool]string{false: " asc", true: " desc"}[term.Descending != reversed]
		terms = append(terms, sortable(alias+"."+term.Column)+direction)
	}
	return strings.Join(terms, ", ")
}

// beyond returns the condition that a row sorts after a place, or before it if reversed.
func (r *reference) beyond(spec nested.Spec, alias string, place page.Cells, reversed bool) string {
	condition := "false"
	for _, term := range slices.Backward(r.terms(spec)) {
		own, bound := sortable(alias+"."+term.Column), sortable(literal(place[term.Column]))
		sign := map[bool]string{false: ">", true: "<"}[term.Descending != reversed]
		condition = fmt.Sprintf("(%s %s %s or %s = %s and %s)", own, sign, bound, own, bound, condition)
	}
	return condition
}
