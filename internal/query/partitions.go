package query

import (
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/table"
)

// This file finds the partitions that a filter's rows can be in.

// MaxPartitions is how many partitions of one collection can be synced at once, for all tabs together.
const MaxPartitions = 256

// Partitions names the partitions that f fixes, by equalities and lists. It is false if f's rows may be in any.
func (f Filter) Partitions(d *table.Declaration) (names []string, areFixed bool, err error) {
	search := partitionSearch{d: d}
	for _, values := range search.narrowEach([]table.Row{make(table.Row, len(d.Columns))}, []Filter{f}) {
		name := d.PartitionOf(values)
		if name == "" && search.hasTooMany {
			const message = "a query of %s names over %d partitions, which is more than can be synced at once; ask for fewer"
			return nil, false, fault.New(fault.TooLarge, message, d.Name, MaxPartitions)
		}
		if name == "" {
			return nil, false, nil
		}
		if rest := f.given(d, values); rest.Op != Or || len(rest.Args) > 0 {
			names = append(names, name)
		}
	}
	return names, true, nil
}

// A partitionSearch lists the values that a filter allows in the partition columns.
type partitionSearch struct {
	d *table.Declaration
	// hasTooMany is true once a condition has been passed over, because it allows too many.
	hasTooMany bool
}

// narrow returns the ways in which a row with some known values can match f. Each has those values, and perhaps more.
func (s *partitionSearch) narrow(known table.Row, f Filter) (ways []table.Row) {
	isListed := (f.Op == Eq || f.Op == In) && !f.Negated && slices.Contains(s.d.PartitionBy, f.Column)
	switch {
	case f.Op == And:
		ways = []table.Row{known}
		for _, arg := range f.Args {
			ways = s.narrowEach(ways, []Filter{arg})
		}
	case f.Op == Or:
		ways = s.narrowEach([]table.Row{known}, f.Args)
	case !isListed || known[f.Column].Class != table.Absent:
		if !isListed || f.Match(s.d, known) {
			ways = append(ways, known)
		}
	default:
		for _, value := range f.Values {
			if value.Class != table.Null {
				way := slices.Clone(known)
				way[f.Column] = value
				ways = append(ways, way)
			}
		}
	}
	return ways
}

// narrowEach returns the distinct ways in which any of some rows can match any of some filters.
func (s *partitionSearch) narrowEach(rows []table.Row, filters []Filter) (ways []table.Row) {
	for _, known := range rows {
		for _, f := range filters {
			for _, way := range s.narrow(known, f) {
				if !slices.ContainsFunc(ways, func(other table.Row) bool { return s.d.InSamePartition(way, other) }) {
					ways = append(ways, way)
				}
				if len(ways) > MaxPartitions {
					s.hasTooMany = true
					return rows
				}
			}
		}
	}
	return ways
}

// given returns what is left of f for the rows of the partition that has these values.
func (f Filter) given(d *table.Declaration, values table.Row) Filter {
	switch {
	case f.IsGroup():
		args := make([]Filter, len(f.Args))
		for i, arg := range f.Args {
			args[i] = arg.given(d, values)
		}
		return Join(f.Op, args...)
	case !slices.Contains(d.PartitionBy, f.Column):
		return f
	case f.Match(d, values):
		return Everything
	}
	return Filter{Op: Or}
}

// Within returns the filter for those of f's rows that are in the partition with these values.
func (f Filter) Within(d *table.Declaration, values table.Row) Filter {
	var conditions []Filter
	for _, column := range d.PartitionBy {
		conditions = append(conditions, Equals(column, values[column]))
	}
	return Join(And, append(conditions, f.given(d, values))...)
}
