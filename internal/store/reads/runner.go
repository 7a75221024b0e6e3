package reads

import (
	"encoding/json"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/fault"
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
	prepared, err := r.prepare(statement)
	if err != nil {
		return err
	}
	defer prepared.Close()
	return prepared.Run(nil, visit)
}

// A Prepared is a statement that can be run several times, until it is closed.
type Prepared struct {
	runner    *Runner
	statement *Statement
	stmt      *sqlite3.Stmt
}

func (r *Runner) prepare(statement *Statement) (*Prepared, error) {
	stmt, _, err := r.db.Raw.Prepare(statement.SQL())
	if err != nil && strings.Contains(err.Error(), "Expression tree is too large") {
		err = fault.New(fault.InvalidQuery, "a filter of %s is nested too deeply for SQLite; use fewer levels of some and none", statement.declaration.Name)
	}
	return &Prepared{runner: r, statement: statement, stmt: stmt}, err
}

// Run visits the statement's rows. The values of key take the place of its first arguments.
func (p *Prepared) Run(key []table.Value, visit func(table.Row) error) error {
	copy(p.statement.Args, key)
	p.runner.conditions = p.statement.conditions
	return sqlite.Step(p.stmt, p.statement.Args, visit)
}

// Close frees the statement.
func (p *Prepared) Close() { p.stmt.Close() }

// explain returns SQLite's plan for a statement, each line as a JSON array that ends with the given cells.
// https://sqlite.org/eqp.html
func (r *Runner) explain(statement *Statement, lastCells ...any) (lines []string, err error) {
	explained := &Statement{Args: statement.Args, declaration: statement.declaration}
	explained.write("explain query plan " + statement.SQL())
	err = r.run(explained, func(row table.Row) error {
		cells, err := json.Marshal(append([]any{row[0].Int, row[1].Int, row[2].Int, row[3].Bytes}, lastCells...))
		lines = append(lines, string(cells))
		return err
	})
	return lines, err
}
