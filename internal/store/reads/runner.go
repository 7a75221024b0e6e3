package reads

import (
	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// A Runner runs compiled statements on one connection.
type Runner struct {
	db *sqlite.Conn
	// conditions are those of the statement that is running.
	conditions []goCondition
}

// A goCondition is a leaf of a filter that Go evaluates. SQLite's own LIKE differs from
// Postgres's, and it has no arrays.
type goCondition struct {
	leaf       query.Filter
	columnType table.Type
}

// NewRunner gives a connection the function through which a statement evaluates such a leaf.
func NewRunner(db *sqlite.Conn) (*Runner, error) {
	r := &Runner{db: db}
	return r, db.Raw.CreateFunction("tabstep_condition", 2, sqlite3.DIRECTONLY, r.evaluate)
}

// evaluate is given the number of a condition, and a column's value.
func (r *Runner) evaluate(ctx sqlite3.Context, args ...sqlite3.Value) {
	condition, value := r.conditions[args[0].Int()], args[1]
	if value.Type() == sqlite3.NULL {
		ctx.ResultBool(false)
		return
	}
	ctx.ResultBool(condition.leaf.Test(condition.columnType, table.TextValue(sqlite.Borrow(value.RawText()))))
}

func (r *Runner) run(statement *Statement, visit func(table.Row) error) error {
	stmt, _, err := r.db.Raw.Prepare(statement.SQL())
	if err != nil {
		return err
	}
	defer stmt.Close()
	r.conditions = statement.conditions
	return sqlite.Step(stmt, statement.Args, visit)
}
