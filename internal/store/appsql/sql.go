// Package appsql runs the SQL that an app writes. A statement may read the collections that its
// tab declares, and do nothing else.
package appsql

import (
	"errors"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/reads"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// limits hold while the app's SQL runs. SQLite's stack is small here, and one
// instruction on a long value cannot be interrupted.
var limits = []struct {
	category sqlite3.LimitCategory
	most     int
}{
	{sqlite3.LIMIT_LENGTH, reads.MaxResultBytes},
	{sqlite3.LIMIT_SQL_LENGTH, 256 << 10},
	{sqlite3.LIMIT_EXPR_DEPTH, 100},
	{sqlite3.LIMIT_COMPOUND_SELECT, 100},
	{sqlite3.LIMIT_LIKE_PATTERN_LENGTH, 1000},
}

// A Runner runs the app's statements on one connection.
type Runner struct {
	db      *sqlite.Conn
	catalog *catalog.Catalog
	// compiling is set while SQLite compiles such a statement, and running while it runs one.
	compiling, running *authorizer
}

// NewRunner gives a connection its authorizer and the function pending(). The authorizer is set
// only once, since setting it expires every prepared statement.
func NewRunner(db *sqlite.Conn, collections *catalog.Catalog) (*Runner, error) {
	r := &Runner{db: db, catalog: collections}
	return r, errors.Join(db.Raw.CreateFunction("pending", -1, sqlite3.DIRECTONLY, r.pending), db.Raw.SetAuthorizer(r.authorize))
}

// Run answers a request.
func (r *Runner) Run(m *wire.SQL, budget *reads.Budget) (result wire.Result, err error) {
	stored, err := r.catalog.All()
	if err != nil {
		return result, err
	}
	auth := newAuthorizer(stored, m.Targets)
	if !m.Plan {
		// The plan has narrowed the targets to those that are read.
		if err := auth.noteReadOfAll(); err != nil {
			return result, err
		}
	}
	err = budget.Run(r.db, &result, func(found *reads.ResultRows) error { return r.run(auth, m, &result, found) })
	result.Whole = true
	for _, c := range auth.read {
		result.Reads = append(result.Reads, c.Name())
		result.Whole = result.Whole && c.Life.IsWhole()
	}
	return result, explain(err)
}

// explain blames the statement for the errors of SQLite that are its fault.
func explain(err error) error {
	switch {
	case errors.Is(err, sqlite3.AUTH):
		return errNotARead
	case errors.Is(err, sqlite3.ERROR) || errors.Is(err, sqlite3.MISMATCH):
		message := strings.TrimPrefix(err.Error(), "sqlite3: ")
		return fault.New(fault.InvalidQuery, "SQLite says: %s", strings.TrimPrefix(message, "SQL logic error: "))
	}
	return err
}

func (r *Runner) run(auth *authorizer, m *wire.SQL, result *wire.Result, found *reads.ResultRows) error {
	for _, limit := range limits {
		usual := r.db.Raw.Limit(limit.category, limit.most)
		defer r.db.Raw.Limit(limit.category, usual)
	}
	if strings.Contains(m.Text, "\x00") {
		return fault.New(fault.InvalidQuery, "the text of a statement cannot have a NUL; pass such a string as a value")
	}
	stmt, tail, err := r.prepare(auth, m.Text)
	if err != nil {
		return err
	}
	defer stmt.Close()
	second, _, err := r.prepare(auth, tail)
	second.Close()
	isOneStatement := stmt != nil && second == nil && err == nil
	if !isOneStatement || !stmt.ReadOnly() || stmt.ColumnCount() == 0 {
		return errNotARead
	}
	if stmt.BindCount() != len(m.Args) {
		const message = "the statement has %d places for values, and was given %d; write each value as ${value}, outside quotes and comments"
		return fault.New(fault.InvalidQuery, message, stmt.BindCount(), len(m.Args))
	}
	types, err := describeColumns(stmt, auth.stored, result)
	if err != nil {
		return err
	}
	if m.Plan {
		return r.noteOpenedTables(auth, m.Text)
	}
	args, err := parseArguments(m.Args)
	if err != nil {
		return err
	}
	r.running = auth
	defer func() { r.running = nil }()
	var cells []byte
	return sqlite.Step(stmt, args, func(row table.Row) error {
		cells = appendRow(cells[:0], types, row)
		return found.Add(cells)
	})
}

// prepare compiles the first statement of a text under an authorizer.
func (r *Runner) prepare(auth *authorizer, text string) (*sqlite3.Stmt, string, error) {
	r.compiling = auth
	defer func() { r.compiling = nil }()
	stmt, tail, err := r.db.Raw.Prepare(text)
	if auth.refusal != nil {
		stmt.Close()
		return nil, "", auth.refusal
	}
	return stmt, tail, err
}

// authorize is SQLite's callback. It lets the store's own statements do anything.
func (r *Runner) authorize(action sqlite3.AuthorizerActionCode, first, second, _, _ string) sqlite3.AuthorizerReturnCode {
	if r.running != nil && action == sqlite3.AUTH_PRAGMA {
		// A pragma_ function compiles its pragma as it runs, and a natural join hides it until then.
		return sqlite3.AUTH_DENY
	}
	if r.compiling == nil || r.compiling.allows(action, first, second) {
		return sqlite3.AUTH_OK
	}
	return sqlite3.AUTH_DENY
}

// noteOpenedTables notes the tables that a statement's program opens. The authorizer is not
// told of one whose only columns in use are those of a natural join or a using clause.
func (r *Runner) noteOpenedTables(auth *authorizer, text string) error {
	program, _, err := r.db.Raw.Prepare("explain " + text)
	switch {
	case err == nil:
	case !errors.Is(err, sqlite3.ERROR):
		return err
	case strings.Contains(strings.ToLower(err.Error()), `near "explain"`):
		// The statement is itself an explain, and opens nothing.
		return nil
	default:
		// The statement has compiled once already, so it must begin with a semicolon.
		return errNotARead
	}
	defer program.Close()
	return sqlite.Step(program, nil, func(instruction table.Row) error {
		opcode, rootPage := instruction[1].Bytes, instruction[3]
		if opcode != "OpenRead" && opcode != "ReopenIdx" {
			return nil
		}
		found, err := r.db.Rows("select coalesce((select tbl_name from sqlite_schema where rootpage = ?), 'sqlite_schema')", rootPage)
		if err != nil {
			return err
		}
		return auth.noteRead(found[0][0].Bytes)
	})
}

// pending is SQL's pending(collection, key…), which is true of a row that an unsettled write has changed.
func (r *Runner) pending(ctx sqlite3.Context, args ...sqlite3.Value) {
	var c *catalog.Collection
	if len(args) > 0 {
		c = findCollection(r.running.read, args[0].Text())
	}
	if c == nil || len(args) != 1+len(c.Declaration.Key) {
		ctx.ResultError(errors.New("pending() takes the name of a collection that the statement reads, and then each column of a row's key"))
		return
	}
	key := make(table.Row, len(c.Declaration.Columns))
	for i, column := range c.Declaration.Key {
		key[column] = sqlite.Argument(args[1+i])
	}
	isPending, err := r.running.isPending(c, key)
	if err != nil {
		ctx.ResultError(err)
		return
	}
	ctx.ResultBool(isPending)
}
