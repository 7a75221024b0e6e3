package runtime

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/tabstep/tabstep/internal/nested"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/query/querytest"
	"github.com/tabstep/tabstep/internal/table"
)

// A generator draws a schema, and queries and changes of it. Columns take few values, so that rows tie and joins meet.
type generator struct {
	t      *rapid.T
	tables []table.Spec
}

func (g *generator) oneIn(n int) bool { return querytest.Pick(g.t, append(make([]bool, n-1), true)...) }

func newGenerator(t *rapid.T) *generator {
	g := &generator{t: t}
	for i := range querytest.Pick(t, 1, 2, 3, 3, 4) {
		spec := table.Spec{Name: fmt.Sprint("c", i), Shape: "custom", Columns: []table.ColumnSpec{{Name: "id", Type: "int4"}}}
		spec.Key = []string{"id"}
		for j := range querytest.Pick(t, 2, 3, 4) {
			column := table.ColumnSpec{Name: fmt.Sprint("f", j), Type: querytest.Pick(t, "int2", "int4", "int4", "text", "varchar")}
			if isText(column) && g.oneIn(2) {
				column.Collation = "C"
			}
			if j == 0 && g.oneIn(2) {
				spec.Key = slices.Insert(spec.Key, querytest.Pick(t, 0, 1), column.Name)
			} else if g.oneIn(2) {
				column.Type += "?"
			}
			if g.oneIn(3) {
				spec.Indexes = append(spec.Indexes, []string{column.Name})
			}
			spec.Columns = append(spec.Columns, column)
		}
		g.tables = append(g.tables, spec)
	}
	return g
}

func isText(column table.ColumnSpec) bool { return !strings.HasPrefix(column.Type, "int") }

func (g *generator) value(column table.ColumnSpec) json.RawMessage {
	switch {
	case isText(column):
		return json.RawMessage(querytest.Pick(g.t, `"a"`, `"b"`, `"B"`, `""`))
	case column.Name == "id" && g.oneIn(2):
		return json.RawMessage(fmt.Sprint(10*querytest.Pick(g.t, 1, 2, 3) + querytest.Pick(g.t, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9)))
	}
	return json.RawMessage(fmt.Sprint(querytest.Pick(g.t, 0, 1, 2, 3, 4, 5)))
}

func (g *generator) row(spec table.Spec) page.Cells {
	cells := page.Cells{}
	for _, column := range spec.Columns {
		cells[column.Name] = g.value(column)
		if strings.HasSuffix(column.Type, "?") && g.oneIn(5) {
			cells[column.Name] = json.RawMessage("null")
		}
	}
	return cells
}

// edit draws a change of a row, which may not exist.
func (g *generator) edit(spec table.Spec, verbs ...page.Verb) page.Edit {
	edit := page.Edit{Collection: spec.Name, Op: querytest.Pick(g.t, verbs...), Row: g.row(spec)}
	changed := spec.Columns[len(spec.Columns)-1].Name
	for _, name := range columnNames(spec) {
		isKept := edit.Op == page.InsertVerb || slices.Contains(spec.Key, name) || edit.Op == page.UpdateVerb && name == changed
		if !isKept {
			delete(edit.Row, name)
		}
	}
	return edit
}

// query draws a whole nested query.
func (g *generator) query() nested.Spec {
	top := querytest.Pick(g.t, g.tables...)
	spec := g.shown(top, 0)
	spec.Query.Limit = g.limit(0, 1, 3, 3, 8)
	switch querytest.Pick(g.t, "", "", "", "after", "before", "count") {
	case "after":
		spec.Query.After = g.row(top)
	case "before":
		spec.Query.Before = g.row(top)
	case "count":
		spec = g.filtered(top, 0)
		spec.Count = true
	}
	return spec
}

func (g *generator) limit(limits ...int) *int {
	if g.oneIn(len(limits) + 1) {
		return nil
	}
	return new(querytest.Pick(g.t, limits...))
}

const maxGeneratedDepth = 2

func (g *generator) shown(of table.Spec, depth int) nested.Spec {
	spec := g.filtered(of, depth)
	for range querytest.Pick(g.t, 0, 1, 1, 2) {
		spec.Query.OrderBy = append(spec.Query.OrderBy, query.TermSpec{Column: querytest.Pick(g.t, of.Columns...).Name, Descending: g.oneIn(2)})
	}
	for range querytest.Pick(g.t, 0, 1, 1, 2) {
		if depth < maxGeneratedDepth {
			spec.Include = append(spec.Include, g.included(of, depth+1))
		}
	}
	return spec
}

func (g *generator) included(above table.Spec, depth int) nested.Spec {
	target := querytest.Pick(g.t, g.tables...)
	var spec nested.Spec
	if g.oneIn(4) {
		spec = g.filtered(target, depth)
		spec.Count = true
	} else {
		spec = g.shown(target, depth)
		spec.Query.Limit = g.limit(1, 2, 3)
	}
	if g.oneIn(3) {
		junction := querytest.Pick(g.t, g.tables...)
		spec.Through = &nested.Spec{Collection: junction.Name, Join: g.join(above, junction)}
		above = junction
	}
	spec.Join = g.join(above, target)
	return spec
}

// join leads to the target's whole key about half the time.
func (g *generator) join(source, target table.Spec) (pairs []table.ColumnPair) {
	toKey := g.oneIn(2)
	for _, to := range target.Columns {
		alike := slices.DeleteFunc(slices.Clone(source.Columns), func(from table.ColumnSpec) bool { return isText(from) != isText(to) })
		isWanted := toKey && slices.Contains(target.Key, to.Name) || !toKey && len(pairs) < 2 && g.oneIn(3)
		if isWanted && len(alike) > 0 {
			pairs = append(pairs, table.ColumnPair{From: querytest.Pick(g.t, alike...).Name, To: to.Name})
		}
	}
	if len(pairs) == 0 {
		return []table.ColumnPair{{From: "id", To: "id"}}
	}
	return pairs
}

func (g *generator) filtered(of table.Spec, depth int) nested.Spec {
	spec := nested.Spec{Collection: of.Name}
	if g.oneIn(2) {
		spec.Query.Where = new(g.filter(of, &spec.Tests, depth))
	}
	return spec
}

func (g *generator) filter(of table.Spec, tests *[]nested.Spec, depth int) query.FilterSpec {
	inner := func() query.FilterSpec { return g.filter(of, tests, depth+1) }
	op := querytest.Pick(g.t, query.Some, query.Some, query.Not, query.And, query.Or, query.Eq)
	if depth > maxGeneratedDepth || op == query.Eq {
		column := querytest.Pick(g.t, of.Columns...)
		op = querytest.Pick(g.t, query.Eq, query.Ne, query.Gte, query.Lte)
		return query.FilterSpec{Op: op, Column: column.Name, Values: []json.RawMessage{g.value(column)}}
	}
	switch op {
	case query.Some:
		target := querytest.Pick(g.t, g.tables...)
		test := g.filtered(target, depth+1)
		test.Join = g.join(of, target)
		*tests = append(*tests, test)
		return query.FilterSpec{Op: op, Test: len(*tests) - 1}
	case query.Not:
		return query.FilterSpec{Op: op, Args: []query.FilterSpec{inner()}}
	}
	return query.FilterSpec{Op: op, Args: []query.FilterSpec{inner(), inner()}}
}
