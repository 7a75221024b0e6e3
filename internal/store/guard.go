package store

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A guard judges the app's SQL while SQLite compiles it: it may read the tab's own
// collections, and do nothing else. https://sqlite.org/c3ref/set_authorizer.html
type guard struct {
	// stored has every collection of the file, and allowed names the tab's.
	stored  []*collection
	allowed []wire.Target
	// reads lists the collections that the statement reads, and refusal is its first offence.
	reads   []*collection
	refusal error
	// overlays spares pending() a query for each row.
	overlays map[*collection]overlay
}

var errNotARead = fault.New(fault.InvalidQuery, "db.sql runs one statement that only reads, such as a select; change rows with insert(), update() and delete()")

// defineGuard sets the authorizer once, since setting it expires every prepared statement.
func (s *Store) defineGuard() error {
	return s.db.SetAuthorizer(func(action sqlite3.AuthorizerActionCode, first, second, _, _ string) sqlite3.AuthorizerReturnCode {
		g := s.guard
		if s.running != nil && action == sqlite3.AUTH_PRAGMA {
			// A pragma_ function compiles its pragma as it runs, and a natural join hides it until then.
			return sqlite3.AUTH_DENY
		}
		if g == nil {
			return sqlite3.AUTH_OK
		}
		if err := g.judge(action, first, second); err != nil {
			g.refusal = cmp.Or(g.refusal, err)
			return sqlite3.AUTH_DENY
		}
		return sqlite3.AUTH_OK
	})
}

func (g *guard) judge(action sqlite3.AuthorizerActionCode, first, second string) error {
	switch action {
	case sqlite3.AUTH_SELECT, sqlite3.AUTH_RECURSIVE:
		return nil
	case sqlite3.AUTH_READ:
		return g.read(first)
	case sqlite3.AUTH_FUNCTION:
		if !reserved(second) || strings.EqualFold(second, "sqlite_version") {
			return nil
		}
		return fault.New(fault.InvalidQuery, "SQL cannot call %s()", second)
	}
	return errNotARead
}

func reserved(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"tabstep_", "sqlite_", "pragma_", "fts5"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// read notes a table. A name that is not in the file is a subquery's, or a function's such as json_each.
func (g *guard) read(name string) error {
	c := named(g.stored, name)
	if c == nil && !reserved(name) {
		return nil
	}
	i := slices.IndexFunc(g.allowed, func(t wire.Target) bool { return c != nil && t.Collection == c.d.Name })
	switch {
	case i < 0 || c.d == outbox.Declaration:
		return fault.New(fault.InvalidQuery, "SQL can read only the collections that this tab declares, and %q is not one", name)
	case g.allowed[i].Identity != c.d.Identity:
		return g.allowed[i].Outdated()
	case !slices.Contains(g.reads, c):
		g.reads = append(g.reads, c)
	}
	return nil
}

// named finds a collection as SQLite finds a table.
func named(all []*collection, name string) *collection {
	i := slices.IndexFunc(all, func(c *collection) bool { return c.d.Name == name })
	if i < 0 {
		i = slices.IndexFunc(all, func(c *collection) bool { return strings.EqualFold(c.d.Name, name) })
	}
	if i < 0 {
		return nil
	}
	return all[i]
}

// prepareGuarded compiles the app's SQL.
func (s *Store) prepareGuarded(g *guard, text string) (stmt *sqlite3.Stmt, tail string, err error) {
	s.guard = g
	defer func() { s.guard = nil }()
	if stmt, tail, err = s.db.Prepare(text); g.refusal != nil {
		stmt.Close()
		return nil, "", g.refusal
	}
	return stmt, tail, err
}

// readOpened notes the tables that a statement's program opens. The authorizer is not
// told of one whose only columns in use are those of a natural join or a using clause.
func (s *Store) readOpened(g *guard, text string) error {
	program, _, err := s.db.Prepare("explain " + text)
	switch {
	case err == nil:
	case !errors.Is(err, sqlite3.ERROR):
		return err
	case strings.Contains(strings.ToLower(err.Error()), `near "explain"`):
		// The statement is itself an explain, and opens nothing.
		return nil
	default:
		// It has compiled once already, so it must begin with a semicolon.
		return errNotARead
	}
	defer program.Close()
	return step(program, nil, func(instruction table.Row) error {
		if opcode := instruction[1].Bytes; opcode != "OpenRead" && opcode != "ReopenIdx" {
			return nil
		}
		owner, err := s.db.rows("select coalesce((select tbl_name from sqlite_schema where rootpage = ?), 'sqlite_schema')", instruction[3])
		if err != nil {
			return err
		}
		return g.read(owner[0][0].Bytes)
	})
}
