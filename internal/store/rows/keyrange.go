package rows

import (
	"fmt"

	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// A KeyRange holds the keys after one and through another. A nil bound is no bound.
type KeyRange struct{ After, Through []table.Value }

// Where returns the range as an SQL clause on the given key columns.
func (k KeyRange) Where(columns string) (clause string, args []table.Value) {
	// SQLite would take the word true for a column, if the table had one of that name.
	clause = " where 1"
	if k.After != nil {
		clause += fmt.Sprintf(" and (%s) > %s", columns, sqlite.Parameters(len(k.After)))
		args = append(args, k.After...)
	}
	if k.Through != nil {
		clause += fmt.Sprintf(" and (%s) <= %s", columns, sqlite.Parameters(len(k.Through)))
		args = append(args, k.Through...)
	}
	return clause, args
}
