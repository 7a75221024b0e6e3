// Package query owns filters, ordering, coverage, and the window that keeps a
// result current from notices. It reads nothing itself: rows are handed to it.
package query

import (
	"slices"
	"strings"

	"github.com/tabstep/tabstep/internal/table"
)

// An Operator is the kind of a [Filter].
type Operator string

// The operators. Not and NotIn occur only in a [FilterSpec], as does Ne.
const (
	And      Operator = "and"
	Or       Operator = "or"
	Not      Operator = "not"
	IsNull   Operator = "null"
	Eq       Operator = "eq"
	Ne       Operator = "ne"
	Gt       Operator = "gt"
	Gte      Operator = "gte"
	Lt       Operator = "lt"
	Lte      Operator = "lte"
	In       Operator = "in"
	NotIn    Operator = "notIn"
	Like     Operator = "like"
	ILike    Operator = "ilike"
	Contains Operator = "contains"
	// Some is true of a row that has a related row which passes a test. Its Column numbers that test.
	// Only package nested has such leaves, and it takes them out before a filter is matched or compared.
	Some Operator = "some"
)

// A Filter is a condition on a row. Negation stands only on its leaves, so SQL's
// "unknown" can be treated as false throughout.
type Filter struct {
	Op Operator
	// Args belongs to And and Or. The other fields belong to leaves.
	Args    []Filter
	Column  int
	Negated bool
	// Values has one value, except that IsNull has none and In has any number,
	// sorted and distinct.
	Values []table.Value
}

// Everything matches every row.
var Everything = Filter{Op: And}

// Join returns the And or Or of args, without needless nesting.
func Join(op Operator, args ...Filter) Filter {
	joined := Filter{Op: op}
	for _, arg := range args {
		switch {
		case arg.Op == op:
			joined.Args = append(joined.Args, arg.Args...)
		case arg.IsGroup() && len(arg.Args) == 0:
			// True in an Or and false in an And settle the matter.
			return arg
		default:
			joined.Args = append(joined.Args, arg)
		}
	}
	if len(joined.Args) == 1 {
		return joined.Args[0]
	}
	return joined
}

// IsGroup reports whether f is an And or an Or.
func (f Filter) IsGroup() bool { return f.Op == And || f.Op == Or }

// Match reports whether f is true of row.
func (f Filter) Match(d *table.Declaration, row table.Row) bool {
	if !f.IsGroup() {
		return f.Test(d.Columns[f.Column].Type, row[f.Column])
	}
	for _, arg := range f.Args {
		if arg.Match(d, row) == (f.Op == Or) {
			return f.Op == Or
		}
	}
	return f.Op == And
}

// Test reports whether the leaf f is true of a value of its column.
func (f Filter) Test(t table.Type, v table.Value) bool {
	switch {
	case f.Op == IsNull:
		return (v.Class == table.Null) != f.Negated
	case f.Op == In && len(f.Values) == 0:
		return f.Negated
	case v.Class == table.Null:
		return false
	case f.Op == In && f.Negated && f.Values[len(f.Values)-1].Class == table.Null:
		return false
	}
	return f.holds(t, v) != f.Negated
}

func (f Filter) holds(t table.Type, v table.Value) bool {
	switch operand := f.Values[0]; f.Op {
	case Gt:
		return t.Compare(v, operand) > 0
	case Gte:
		return t.Compare(v, operand) >= 0
	case Lt:
		return t.Compare(v, operand) < 0
	case Lte:
		return t.Compare(v, operand) <= 0
	case Like, ILike:
		return like(operand.Bytes, v.Bytes, f.Op == ILike)
	case Contains:
		if t.Array {
			return t.Contains(v, operand)
		}
		return strings.Contains(v.Bytes, operand.Bytes)
	}
	_, found := slices.BinarySearchFunc(f.Values, v, t.Compare)
	return found
}

// Equal reports whether f and g are written alike.
func (f Filter) Equal(g Filter) bool {
	return f.Op == g.Op && f.Column == g.Column && f.Negated == g.Negated &&
		slices.Equal(f.Values, g.Values) && slices.EqualFunc(f.Args, g.Args, Filter.Equal)
}

// Implies reports whether every row that matches f matches g. It may say no when
// the answer is yes, which costs a subset request and nothing more.
func (f Filter) Implies(d *table.Declaration, g Filter) bool {
	impliesG := func(arg Filter) bool { return arg.Implies(d, g) }
	followsF := func(arg Filter) bool { return f.Implies(d, arg) }
	switch {
	case f.Equal(g):
		return true
	case g.Op == And:
		return every(g.Args, followsF)
	case f.Op == Or:
		return every(f.Args, impliesG)
	case f.Op == And || g.Op == Or:
		return slices.ContainsFunc(f.Args, impliesG) || slices.ContainsFunc(g.Args, followsF)
	}
	// A list of values can be tried one by one, except against a pattern: padded
	// texts that are equal can match different patterns.
	listed := (f.Op == Eq || f.Op == In) && !f.Negated
	pattern := g.Op == Like || g.Op == ILike || g.Op == Contains
	return listed && !pattern && f.Column == g.Column &&
		every(f.Values, func(v table.Value) bool { return g.Test(d.Columns[g.Column].Type, v) })
}

func every[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

// Leaves returns the conditions of f.
func (f Filter) Leaves() (leaves []Filter) {
	if !f.IsGroup() {
		return []Filter{f}
	}
	for _, arg := range f.Args {
		leaves = append(leaves, arg.Leaves()...)
	}
	return leaves
}

// Keep returns f with only the conditions that pass a test. The others count as true, so the
// result matches every row that f does. If all pass, it is f itself.
func (f Filter) Keep(passes func(condition Filter) bool) Filter {
	if !f.IsGroup() {
		if passes(f) {
			return f
		}
		return Everything
	}
	args := make([]Filter, len(f.Args))
	for i, arg := range f.Args {
		args[i] = arg.Keep(passes)
	}
	if slices.EqualFunc(args, f.Args, Filter.Equal) {
		return f
	}
	return Join(f.Op, args...)
}
