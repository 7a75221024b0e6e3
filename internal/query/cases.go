package query

import (
	"slices"

	"github.com/tabstep/tabstep/internal/sorting"
	"github.com/tabstep/tabstep/internal/table"
)

// This file finds the columns that a filter fixes. The store files coverage under their values.

// maxCases bounds the cases of one split, and maxCaseConditions the conditions that each repeats.
const (
	maxCases          = 1000
	maxCaseConditions = 32
)

// conjuncts returns the filters that must all hold for f to.
func (f Filter) conjuncts() []Filter {
	if f.Op == And {
		return f.Args
	}
	return []Filter{f}
}

// Equals returns the condition that a column has a value, which is not NULL.
func Equals(column int, value table.Value) Filter {
	return Filter{Op: Eq, Column: column, Values: []table.Value{value}}
}

// Fixed returns a row with the values that f requires columns to have, and the rest of f.
func (f Filter) Fixed(d *table.Declaration) (values table.Row, rest Filter) {
	values = make(table.Row, len(d.Columns))
	var others []Filter
	for _, condition := range f.conjuncts() {
		if condition.Op == Eq && !condition.Negated && values[condition.Column].Class == table.Absent {
			values[condition.Column] = condition.Values[0]
		} else {
			others = append(others, condition)
		}
	}
	return values, Join(And, others...)
}

// FixesTwice reports whether f requires a column to have two different values, so that no row matches it.
func (f Filter) FixesTwice(d *table.Declaration) bool {
	values, rest := f.Fixed(d)
	return slices.ContainsFunc(rest.conjuncts(), func(condition Filter) bool {
		isEquality := condition.Op == Eq && !condition.Negated
		return isEquality && d.Columns[condition.Column].Type.Compare(condition.Values[0], values[condition.Column]) != 0
	})
}

// Key returns the key that q fixes, so that one row is all of its answer. It is nil if there is none.
func (q Query) Key(d *table.Declaration) table.Row {
	values, _ := q.Filter.Fixed(d)
	if slices.ContainsFunc(d.Key, func(column int) bool { return values[column].Class == table.Absent }) {
		return nil
	}
	return d.KeyOf(values)
}

// Splits returns the ways to cut f into cases, the finest first. The cases of one way together
// match the same rows as f, and each fixes a column that f lists several values for.
func (f Filter) Splits() (ways [][]Filter) {
	conjuncts := f.conjuncts()
	if len(conjuncts) > maxCaseConditions {
		return nil
	}
	for i, conjunct := range conjuncts {
		choices := conjunct.choices()
		if len(choices) == 0 || len(choices) > maxCases {
			continue
		}
		cases := make([]Filter, len(choices))
		for j, choice := range choices {
			cases[j] = Join(And, slices.Concat(conjuncts[:i], []Filter{choice}, conjuncts[i+1:])...)
		}
		ways = append(ways, cases)
	}
	sorting.StablyBy(ways, func(a, b []Filter) int { return len(b) - len(a) })
	return ways
}

// choices returns the alternatives of a list or an Or, unless one of them fixes no column.
func (f Filter) choices() (all []Filter) {
	if f.Op == In && !f.Negated {
		for _, value := range f.Values {
			if value.Class != table.Null {
				all = append(all, Equals(f.Column, value))
			}
		}
		return all
	}
	if f.Op != Or {
		return nil
	}
	fixes := func(condition Filter) bool { return condition.Op == Eq && !condition.Negated }
	for _, arg := range f.Args {
		if ways := arg.Splits(); len(ways) > 0 {
			all = append(all, ways[0]...)
		} else if slices.ContainsFunc(arg.conjuncts(), fixes) {
			all = append(all, arg)
		} else {
			return nil
		}
	}
	return all
}

// AnyOf returns the filter for the rows whose columns have one of some lists of values, none of which is NULL.
func AnyOf(d *table.Declaration, columns []int, lists [][]table.Value) Filter {
	compare := func(count int, a, b []table.Value) int { return d.CompareValues(columns[:count], a, b) }
	lists = slices.Clone(lists)
	sorting.By(lists, func(a, b []table.Value) int { return compare(len(columns), a, b) })
	lists = slices.CompactFunc(lists, func(a, b []table.Value) bool { return compare(len(columns), a, b) == 0 })
	// The lists that differ only in their last value share one condition on it.
	last := len(columns) - 1
	var groups []Filter
	for len(lists) > 0 {
		first := lists[0]
		lastValues := Filter{Op: In, Column: columns[last]}
		for len(lists) > 0 && compare(last, first, lists[0]) == 0 {
			lastValues.Values = append(lastValues.Values, lists[0][last])
			lists = lists[1:]
		}
		var conditions []Filter
		for i, column := range columns[:last] {
			conditions = append(conditions, Equals(column, first[i]))
		}
		if len(lastValues.Values) == 1 {
			lastValues.Op = Eq
		}
		groups = append(groups, Join(And, append(conditions, lastValues)...))
	}
	return Join(Or, groups...)
}
