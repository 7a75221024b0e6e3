package subquery

import (
	"maps"
	"slices"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// Rewind takes the whole rows that a query with [Filter.MoveSQL] found, and the changes to
// the table that the query saw but the log has yet to reach. It returns the rows that the
// query would have found without those changes.
func (f *Filter) Rewind(move Move, found []pg.Row, later []pg.Change) []pg.Row {
	rows := rowMultiset{}
	for _, row := range found {
		rows.add(row, +1)
	}
	for _, change := range later {
		if f.hasMovedValue(move, change.New) {
			rows.add(change.New, -1)
		}
		if f.hasMovedValue(move, change.Old) {
			rows.add(change.Old, +1)
		}
	}
	var rewound []pg.Row
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		for range rows[name].count {
			rewound = append(rewound, rows[name].row)
		}
	}
	return rewound
}

// hasMovedValue reports whether a row has one of a move's values. It agrees with [Filter.MoveSQL].
func (f *Filter) hasMovedValue(move Move, row pg.Row) bool {
	return row != nil && slices.ContainsFunc(f.terms, func(term term) bool {
		return term.subquery == move.subquery && move.values.has(pickColumns(row, term.columns))
	})
}
