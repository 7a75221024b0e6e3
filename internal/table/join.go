package table

import (
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
)

// A ColumnPair names a column of one collection, and the column of another that has the same value in related rows.
type ColumnPair struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// A Join leads from a row of one collection to its related rows in another.
type Join struct {
	// From and To have the positions of each pair's columns.
	From, To       []int
	source, target *Declaration
	pairs          []ColumnPair
}

// joinFamilies groups the types whose values are stored alike, and so can be joined.
var joinFamilies = map[string]string{"int2": "int8", "int4": "int8", "varchar": "text"}

func (t Type) joinFamily() string {
	if family, isGrouped := joinFamilies[t.Name]; isGrouped {
		return family
	}
	return t.Name
}

// ParseJoin checks the pairs of a join between two collections.
func ParseJoin(source, target *Declaration, pairs []ColumnPair) (Join, error) {
	join := Join{source: source, target: target, pairs: pairs}
	if len(pairs) == 0 {
		return join, fault.New(fault.InvalidDeclaration, "a relation of %s to %s names no column", source.Name, target.Name)
	}
	for _, pair := range pairs {
		from, err := source.OrderedColumn(pair.From)
		if err != nil {
			return join, err
		}
		to, err := target.OrderedColumn(pair.To)
		if err != nil {
			return join, err
		}
		fromType, toType := source.Columns[from].Type, target.Columns[to].Type
		if fromType.Array || toType.Array || fromType.joinFamily() != toType.joinFamily() || slices.Contains(join.To, to) {
			return join, fault.New(fault.InvalidDeclaration, "%s.%s is %s, and cannot be joined to %s.%s, which is %s", source.Name, pair.From, fromType, target.Name, pair.To, toType)
		}
		join.From = append(join.From, from)
		join.To = append(join.To, to)
	}
	return join, nil
}

// KeyFrom returns the values that the related rows of a row have. It is false if no row can have them.
func (j Join) KeyFrom(row Row) ([]Value, bool) {
	key := row.Pick(j.From)
	for i, value := range key {
		fromType, toType := j.source.Columns[j.From[i]].Type, j.target.Columns[j.To[i]].Type
		// An int8 may be too large for an int4.
		if value.Class == Null || value.Class == Absent || fromType.Name != toType.Name && !toType.Holds(value) {
			return nil, false
		}
	}
	return key, true
}

// LeadsToOneRow reports whether the join fixes the whole key of its target.
func (j Join) LeadsToOneRow() bool { return hasAll(j.To, j.target.Key) }

func hasAll[Column comparable](columns, wanted []Column) bool {
	return !slices.ContainsFunc(wanted, func(column Column) bool { return !slices.Contains(columns, column) })
}
