// Package subquery owns the rules of a shape whose filter has IN (SELECT …): which forms
// are served, what each subquery selects as transactions commit, the tags that say why a row
// is in the shape, and the moves that a commit causes. It prints SQL, and does no I/O.
//
// A term of a filter is either a subquery or an ordinary condition. Postgres evaluates the ordinary
// ones. An evaluated row has its table's columns and then one more value, its term results: a
// string with a t or an f for each term of the filter.
package subquery

import (
	"slices"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/where"
)

// Filter is the filter of a shape or of a subquery, as an OR of AND-groups of terms.
type Filter struct {
	Table   *pg.Table
	Checked *where.CheckedFilter

	terms []term
	// groups holds indexes of terms.
	groups [][]int
	// subqueries holds the distinct subqueries of the terms. byNode finds the one for each IN (SELECT …) of the tree.
	subqueries []*Subquery
	byNode     map[*where.InSubquery]*Subquery
}

// term is a condition that holds only if it is true, and so not if it is NULL.
type term struct {
	// node has any NOT that stood above it.
	node where.Node
	// subquery is nil for an ordinary condition.
	subquery *Subquery
	// columns are those that are looked for in the subquery's result.
	columns []int
}

// Subquery is a SELECT in a filter. Equal ones in one filter are one Subquery.
type Subquery struct {
	Filter *Filter
	// selects indexes the columns of the filter's table.
	selects []int
	// negated is true for NOT IN.
	negated bool
	// outerNullable is true if it is negated, and a column before its NOT IN can be NULL.
	outerNullable bool
}

// Subqueries returns the subqueries at every depth, each after those that it contains.
func (f *Filter) Subqueries() []*Subquery {
	var all []*Subquery
	for _, subquery := range f.subqueries {
		all = append(all, subquery.Filter.Subqueries()...)
		all = append(all, subquery)
	}
	return all
}

// Columns returns a list of columns together with those that the filter looks for in subqueries.
func (f *Filter) Columns(others []int) []int {
	columns := slices.Clone(others)
	for _, term := range f.terms {
		columns = append(columns, term.columns...)
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// Columns returns the columns that an evaluated row of the subquery's table must have.
func (s *Subquery) Columns() []int { return s.Filter.Columns(s.selects) }

// The letters of term results are Postgres's own for booleans.
const (
	termTrue  = 't'
	termFalse = 'f'
)

// WithTermResults returns an evaluated row: row, followed by its term results.
func WithTermResults(row pg.Row, termResults string) pg.Row {
	return append(slices.Clip(row), pg.Text(termResults))
}

func termResultsOf(evaluated pg.Row) string { return evaluated[len(evaluated)-1].Text }

// passes reports whether all the terms of some group hold.
func (f *Filter) passes(termResults string) bool {
	isFalse := func(term int) bool { return termResults[term] == termFalse }
	groupHolds := func(group []int) bool { return !slices.ContainsFunc(group, isFalse) }
	return slices.ContainsFunc(f.groups, groupHolds)
}
