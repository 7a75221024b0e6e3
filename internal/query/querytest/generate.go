// Package querytest generates declarations, rows and queries for property tests,
// and answers queries with a naive model. The model reads a query as the app wrote
// it, and knows values only by their samples, so it shares no logic with the product.
package querytest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/table/tabletest"
)

// A Row holds a model's values by column name.
type Row map[string]tabletest.Datum

// A Table is a generated declaration.
type Table struct {
	*table.Declaration
	// Collate, if set, orders the text columns that are not declared to be "C".
	Collate func(a, b string) int

	// values holds the few that each column takes, so that rows tie and filters hit.
	values  map[string][]tabletest.Datum
	ordered []string
}

// below scatters what rapid draws, which leans to small numbers and so to short lists.
func below(t *rapid.T, n int) int {
	return int(rapid.Uint64().Draw(t, "pick") * 0x9e3779b97f4a7c15 >> 33 % uint64(n))
}

// Pick draws one of the items.
func Pick[T any](t *rapid.T, items ...T) T { return items[below(t, len(items))] }

func some[T any](t *rapid.T, fewest, most int, draw func() T) []T {
	items := make([]T, fewest+below(t, most-fewest+1))
	for i := range items {
		items[i] = draw()
	}
	return items
}

func distinct(names []string) (kept []string) {
	for _, name := range names {
		if !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}
	return kept
}

// NewTable draws a declaration whose columns are of the given scalar types.
func NewTable(t *rapid.T, types ...string) *Table {
	m := &Table{values: map[string][]tabletest.Datum{"n": tabletest.Scalars("int4")}, ordered: []string{"n"}}
	spec := table.Spec{Name: "things", Columns: []table.ColumnSpec{{Name: "n", Type: "int4"}}}
	for i := range Pick(t, 1, 2, 3, 4) {
		scalar := Pick(t, types...)
		column, all := table.ColumnSpec{Name: fmt.Sprint("c", i), Type: scalar, Collation: Pick(t, "", "C")}, tabletest.Scalars(scalar)
		if scalar == "enum" {
			column.Type, column.Labels = "text", tabletest.EnumLabels
		}
		if Pick(t, false, false, true) {
			column.Type, all = column.Type+"[]", tabletest.Arrays(scalar)
		}
		values := Pick(t, all, some(t, 2, 5, func() tabletest.Datum { return Pick(t, all...) }))
		if tabletest.Ordered(scalar) {
			m.ordered = append(m.ordered, column.Name)
		}
		switch role := Pick(t, "plain", "key", "nullable", "nullable"); {
		case role == "key" && tabletest.Ordered(scalar):
			spec.Key, values = append(spec.Key, column.Name), all
		case role == "nullable":
			column.Type, values = column.Type+"?", append(values, slices.Repeat([]tabletest.Datum{tabletest.Null}, 1+len(values)/3)...)
		}
		spec.Columns, m.values[column.Name] = append(spec.Columns, column), values
	}
	if len(spec.Key) == 0 || Pick(t, true, false) {
		spec.Key = slices.Insert(spec.Key, Pick(t, 0, len(spec.Key)), "n")
	}
	spec.Indexes = some(t, 0, 3, func() []string {
		return distinct(some(t, 1, 3, func() string { return Pick(t, m.ordered...) }))
	})
	var err error
	m.Declaration, err = table.Declare(spec)
	require.NoError(t, err)
	return m
}

// Row draws a whole row.
func (m *Table) Row(t *rapid.T) Row {
	row := Row{}
	for _, c := range m.Columns {
		row[c.Name] = Pick(t, m.values[c.Name]...)
	}
	return row
}

// Query draws a query without a limit.
func (m *Table) Query(t *rapid.T) query.Spec {
	spec := query.Spec{OrderBy: some(t, 0, 3, func() query.TermSpec {
		return query.TermSpec{Column: Pick(t, m.ordered...), Descending: Pick(t, false, true)}
	})}
	if depth := Pick(t, -1, 0, 0, 1, 2, 3); depth >= 0 {
		spec.Where = new(m.Filter(t, depth))
	}
	return spec
}

// Filter draws a filter that is nested up to depth.
func (m *Table) Filter(t *rapid.T, depth int) query.FilterSpec {
	inner := func() query.FilterSpec { return m.Filter(t, depth-1) }
	switch op := Pick(t, "", query.And, query.Or, query.Or, query.Not); {
	case op == query.Not:
		return query.FilterSpec{Op: op, Args: []query.FilterSpec{inner()}}
	case op == "" || depth <= 0:
		return m.leaf(t)
	default:
		return query.FilterSpec{Op: op, Args: some(t, Pick(t, 2, 2, 2, 0), 3, inner)}
	}
}

func (m *Table) leaf(t *rapid.T) query.FilterSpec {
	c := Pick(t, m.Columns...)
	ops := []query.Operator{query.IsNull}
	if c.Type.Ordered() {
		ops = append(ops, query.Eq, query.Ne, query.Gt, query.Gte, query.Lt, query.Lte, query.In, query.NotIn)
		if c.Type.Array {
			ops = append(ops, query.Contains, query.Contains, query.Contains)
		} else if c.Type.Textual() {
			ops = append(ops, query.Like, query.Like, query.ILike, query.ILike, query.Contains, query.Contains)
		}
	}
	present := slices.DeleteFunc(slices.Clone(m.values[c.Name]), tabletest.Datum.IsNull)
	var operands []tabletest.Datum
	f := query.FilterSpec{Op: Pick(t, ops...), Column: c.Name}
	switch f.Op {
	case query.IsNull:
	case query.In, query.NotIn:
		operands = some(t, 0, 4, func() tabletest.Datum {
			return Pick(t, Pick(t, present, present, present, []tabletest.Datum{tabletest.Null})...)
		})
	case query.Like, query.ILike:
		pattern := blur(t, Pick(t, present...).Text)
		cell, _ := json.Marshal(pattern)
		operands = append(operands, tabletest.Datum{Text: pattern, Cell: string(cell)})
	default:
		operands = append(operands, Pick(t, present...))
	}
	for _, operand := range operands {
		f.Values = append(f.Values, json.RawMessage(operand.Cell))
	}
	return f
}

// blur draws a pattern that is near enough to text to match it often.
func blur(t *rapid.T, text string) string {
	var pattern strings.Builder
	for _, r := range text {
		escaped := `\` + string(r)
		plain := strings.ReplaceAll(string(r), `\`, `\\`)
		pattern.WriteString(Pick(t, plain, plain, escaped, strings.ToUpper(plain), "_", "%", "%"+plain))
	}
	return pattern.String() + Pick(t, "", "", "%", "%", "_")
}
