package subquery

import (
	"maps"
	"slices"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// valueSet holds the distinct results of a subquery, by their keys.
type valueSet map[string]pg.Row

// nullRow is the NULL result of a subquery that selects one column.
var nullRow = pg.Row{{}}

// pickColumns returns some columns of a row.
func pickColumns(row pg.Row, columns []int) pg.Row {
	values := make(pg.Row, len(columns))
	for i, column := range columns {
		values[i] = row[column]
	}
	return values
}

// key returns a map key, which is the same for two lists of values only if their texts and NULLs are.
func key(values pg.Row) string { return pg.ArrayOf(values) }

func keyOf(row pg.Row, columns []int) string { return key(pickColumns(row, columns)) }

func hasNull(values pg.Row) bool {
	return slices.ContainsFunc(values, func(value pg.Value) bool { return !value.Valid })
}

func (s valueSet) add(values pg.Row) { s[key(values)] = values }

func (s valueSet) has(values pg.Row) bool {
	_, found := s[key(values)]
	return found
}

func (s valueSet) sortedKeys() []string { return slices.Sorted(maps.Keys(s)) }

// admits reports whether Postgres finds `values IN s` true or, if negated, `values NOT IN s`.
// A negated list of several values never meets a NULL, because Compile refuses that.
func (s valueSet) admits(values pg.Row, negated bool) bool {
	if !negated {
		return !hasNull(values) && s.has(values)
	}
	if len(s) == 0 {
		return true
	}
	return !hasNull(values) && !s.has(nullRow) && !s.has(values)
}

// rowMultiset counts rows that may repeat, as those of a table without a key do.
type rowMultiset map[string]countedRow

type countedRow struct {
	row   pg.Row
	count int
}

// add changes the count of a row, which may pass below zero on the way.
func (b rowMultiset) add(row pg.Row, change int) {
	name := key(row)
	count := b[name].count + change
	if count == 0 {
		delete(b, name)
		return
	}
	b[name] = countedRow{row, count}
}
