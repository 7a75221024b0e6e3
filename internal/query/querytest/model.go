package querytest

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/table/tabletest"
)

// A truth is a value of SQL's logic. In this order, AND is min and OR is max.
type truth int

const (
	no truth = iota - 1
	unknown
	yes
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

// Select answers a query over rows. The key breaks ties.
func (m *Table) Select(rows []Row, spec query.Spec) []Row {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return spec.Where != nil && !m.Matches(*spec.Where, row) })
	slices.SortFunc(rows, func(a, b Row) int {
		for _, term := range spec.OrderBy {
			if order := m.compare(term.Column, a[term.Column], b[term.Column]); order != 0 && term.Descending {
				return -order
			} else if order != 0 {
				return order
			}
		}
		return m.compareKeys(a, b)
	})
	if spec.Limit != nil {
		return rows[:min(len(rows), *spec.Limit)]
	}
	return rows
}

// Split returns the one of rows that has the key of row, if any, and the others.
func (m *Table) Split(rows []Row, row Row) (found Row, others []Row) {
	for _, other := range rows {
		if m.compareKeys(row, other) == 0 {
			found = other
		} else {
			others = append(others, other)
		}
	}
	return found, others
}

// Matches reports whether f is true of row.
func (m *Table) Matches(f query.FilterSpec, row Row) bool { return m.judge(f, row) == yes }

// Values returns rows, whole or partial, as the product reads them from a server.
func (m *Table) Values(t require.TestingT, rows ...Row) []table.Row {
	all := make([]table.Row, len(rows))
	for i, row := range rows {
		all[i] = make(table.Row, len(m.Columns))
		for j, c := range m.Columns {
			if datum, present := row[c.Name]; datum.IsNull() {
				all[i][j] = table.NullValue
			} else if present {
				var err error
				all[i][j], err = m.Parse(j, datum.Text)
				require.NoError(t, err)
			}
		}
	}
	return all
}

func (m *Table) column(name string) table.Column {
	i, _ := m.Column(name)
	return m.Columns[i]
}

func (m *Table) compareKeys(a, b Row) int {
	for _, name := range m.Spec.Key {
		if order := m.compare(name, a[name], b[name]); order != 0 {
			return order
		}
	}
	return 0
}

func (m *Table) compare(column string, a, b tabletest.Datum) int {
	order := tabletest.Compare(a, b)
	if m.Collate == nil || order == 0 || a.IsNull() || b.IsNull() || m.column(column).Portable {
		return order
	}
	return m.Collate(a.Text, b.Text)
}

// operand finds the sample that a cell stands for.
func (m *Table) operand(column string, cell json.RawMessage) tabletest.Datum {
	values := m.values[column]
	if m.column(column).Type.Labels() != nil {
		// A plan names labels that no row has.
		values = tabletest.Scalars("enum")
	}
	if string(cell) == tabletest.Null.Cell {
		return tabletest.Null
	}
	return values[slices.IndexFunc(values, func(d tabletest.Datum) bool { return d.Cell == string(cell) })]
}

func (m *Table) judge(f query.FilterSpec, row Row) truth {
	value := row[f.Column]
	switch f.Op {
	case query.Not:
		return -m.judge(f.Args[0], row)
	case query.NotIn:
		f.Op = query.In
		return -m.judge(f, row)
	case query.In:
		for i := range f.Values {
			f.Args = append(f.Args, query.FilterSpec{Op: query.Eq, Column: f.Column, Values: f.Values[i : i+1]})
		}
		fallthrough
	case query.Or:
		result := no
		for _, arg := range f.Args {
			result = max(result, m.judge(arg, row))
		}
		return result
	case query.And:
		result := yes
		for _, arg := range f.Args {
			result = min(result, m.judge(arg, row))
		}
		return result
	case query.IsNull:
		return truthOf(value.IsNull())
	}
	if value.IsNull() || string(f.Values[0]) == tabletest.Null.Cell {
		return unknown
	}
	return truthOf(m.holds(f, value))
}

func (m *Table) holds(f query.FilterSpec, value tabletest.Datum) bool {
	if f.Op == query.Like || f.Op == query.ILike {
		return likeness(f).MatchString(value.Text)
	}
	operand := m.operand(f.Column, f.Values[0])
	order := m.compare(f.Column, value, operand)
	switch {
	case f.Op != query.Contains:
		return slices.Contains(comparisons[f.Op], order)
	case m.column(f.Column).Type.Array:
		return tabletest.Contains(value, operand)
	}
	return strings.Contains(value.Text, operand.Text)
}

var comparisons = map[query.Operator][]int{
	query.Eq: {0}, query.Ne: {-1, 1}, query.Gt: {1}, query.Gte: {0, 1}, query.Lt: {-1}, query.Lte: {-1, 0},
}

var patternToken = regexp.MustCompile(`(?s)\\?.`)

// likeness turns a pattern into a regular expression.
func likeness(f query.FilterSpec) *regexp.Regexp {
	var pattern string
	_ = json.Unmarshal(f.Values[0], &pattern)
	pattern = patternToken.ReplaceAllStringFunc(pattern, func(token string) string {
		return cmp.Or(map[string]string{"%": ".*", "_": "."}[token], regexp.QuoteMeta(strings.TrimPrefix(token, `\`)))
	})
	if f.Op == query.ILike {
		return regexp.MustCompile("(?is)^" + pattern + "$")
	}
	return regexp.MustCompile("(?s)^" + pattern + "$")
}
