package subquery

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/where"
)

// joinTypes are the types that a subquery may select. They have one text for each value, so that equal values have
// equal hashes.
var joinTypes = strings.Fields(`int2 int4 int8 text varchar uuid bool date time timestamp timestamptz`)

// Compile checks a shape's filter. describe finds the table of each subquery.
func Compile(table *pg.Table, text string, params []string, describe func(pg.Name) (*pg.Table, error)) (*Filter, error) {
	root, err := where.Parse(text)
	if err != nil {
		return nil, err
	}
	return compiler{params, describe}.filter(table, root)
}

type compiler struct {
	params   []string
	describe func(pg.Name) (*pg.Table, error)
}

func (c compiler) filter(table *pg.Table, root where.Node) (*Filter, error) {
	f := &Filter{Table: table, byNode: map[*where.InSubquery]*Subquery{}}
	checked, err := where.Check(root, where.Scope{
		Table:         table,
		Params:        c.params,
		CheckSubquery: func(node *where.InSubquery) error { return c.addSubquery(f, node) },
	})
	if err != nil {
		return nil, err
	}
	f.Checked = checked
	return f, f.decompose()
}

// addSubquery compiles a subquery of outer. If outer has an equal one already, the node shares that one.
func (c compiler) addSubquery(outer *Filter, node *where.InSubquery) error {
	subquery, err := c.subquery(node)
	if err != nil {
		return err
	}
	if err := checkJoin(outer.Table, node, subquery); err != nil {
		return err
	}
	existing := slices.IndexFunc(outer.subqueries, subquery.equals)
	if existing >= 0 {
		subquery = outer.subqueries[existing]
	} else {
		outer.subqueries = append(outer.subqueries, subquery)
	}
	outer.byNode[node] = subquery
	return nil
}

func (c compiler) subquery(node *where.InSubquery) (*Subquery, error) {
	table, err := c.describe(node.Table)
	if err != nil {
		return nil, err
	}
	selects, err := columnIndexes(table, node.Selected)
	if err != nil {
		return nil, err
	}
	sorted := slices.Compact(slices.Sorted(slices.Values(node.Selected)))
	if !slices.Equal(sorted, node.Selected) {
		return nil, fmt.Errorf("a subquery must select its columns once each and in alphabetical order, because Electric sorts them "+
			"before it pairs them: write SELECT %s, and order the columns before IN to match", strings.Join(sorted, ", "))
	}
	filter, err := c.filter(table, node.Where)
	if err != nil {
		return nil, err
	}
	return &Subquery{Filter: filter, selects: selects}, nil
}

func (s *Subquery) equals(other *Subquery) bool {
	var own, others where.SQLBuilder
	return s.selectSQL(&own) == other.selectSQL(&others) && slices.Equal(own.Args, others.Args)
}

func columnIndexes(table *pg.Table, names []string) ([]int, error) {
	columns := make([]int, len(names))
	for i, name := range names {
		column, err := table.ColumnIndex(name)
		if err != nil {
			return nil, err
		}
		columns[i] = column
	}
	return columns, nil
}

// checkJoin compares the columns on the two sides of IN.
func checkJoin(outer *pg.Table, node *where.InSubquery, subquery *Subquery) error {
	columns, err := columnIndexes(outer, node.Columns)
	if err != nil {
		return err
	}
	if len(columns) != len(subquery.selects) {
		return fmt.Errorf("IN has %d columns before it, but its subquery returns %d", len(columns), len(subquery.selects))
	}
	for i, column := range columns {
		left, right := outer.Columns[column], subquery.Filter.Table.Columns[subquery.selects[i]]
		switch {
		case !where.SameType(left.Type, right.Type):
			return fmt.Errorf("column %q is %s, but its subquery returns %s; Electric needs the same type on both sides of IN",
				left.Name, typeName(left.Type), typeName(right.Type))
		case left.Type.Dims > 0 || !slices.Contains(joinTypes, left.Type.Name):
			return fmt.Errorf("tabstep-dev does not support subqueries that select %s; it supports %s",
				typeName(left.Type), strings.Join(joinTypes, ", "))
		case left.Nondeterministic || right.Nondeterministic:
			return fmt.Errorf("tabstep-dev does not support subqueries that match %q with %q, because one has a nondeterministic collation",
				left.Name, right.Name)
		}
	}
	return nil
}

func typeName(t pg.Type) string { return t.Name + strings.Repeat("[]", t.Dims) }
