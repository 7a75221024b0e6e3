package appsql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

var errNotARead = fault.New(fault.InvalidQuery, "db.sql runs one statement that only reads, such as a select; change rows with insert(), update() and delete()")

// An authorizer judges one statement while SQLite compiles it. https://sqlite.org/c3ref/set_authorizer.html
type authorizer struct {
	// stored has every collection of the file, and allowed names the tab's.
	stored  []*catalog.Collection
	allowed []wire.Target
	// read lists the collections that the statement reads, and refusal is its first offence.
	read    []*catalog.Collection
	refusal error
	// bases spares pending() a query for each row.
	bases map[*catalog.Collection]*overlay.Bases
}

func newAuthorizer(stored []*catalog.Collection, allowed []wire.Target) *authorizer {
	return &authorizer{stored: stored, allowed: allowed, bases: map[*catalog.Collection]*overlay.Bases{}}
}

func (a *authorizer) allows(action sqlite3.AuthorizerActionCode, first, second string) bool {
	err := a.check(action, first, second)
	a.refusal = cmp.Or(a.refusal, err)
	return err == nil
}

func (a *authorizer) check(action sqlite3.AuthorizerActionCode, first, second string) error {
	switch action {
	case sqlite3.AUTH_SELECT, sqlite3.AUTH_RECURSIVE:
		return nil
	case sqlite3.AUTH_READ:
		return a.noteRead(first)
	case sqlite3.AUTH_FUNCTION:
		if !isReserved(second) || strings.EqualFold(second, "sqlite_version") {
			return nil
		}
		return fault.New(fault.InvalidQuery, "SQL cannot call %s()", second)
	}
	return errNotARead
}

var reservedPrefixes = []string{"tabstep_", "sqlite_", "pragma_", "fts5"}

func isReserved(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(reservedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// noteRead notes a table, or refuses it. A name that is not in the file is a subquery's, or a function's such as json_each.
func (a *authorizer) noteRead(name string) error {
	c := findCollection(a.stored, name)
	if c == nil && !isReserved(name) {
		return nil
	}
	i := slices.IndexFunc(a.allowed, func(target wire.Target) bool { return c != nil && target.Collection == c.Name() })
	switch {
	case i < 0 || c.Declaration == outbox.Declaration:
		return fault.New(fault.InvalidQuery, "SQL can read only the collections that this tab declares, and %q is not one", name)
	case a.allowed[i].Identity != c.Declaration.Identity:
		return a.allowed[i].Outdated()
	case !slices.Contains(a.read, c):
		a.read = append(a.read, c)
	}
	return nil
}

// noteReadOfAll notes every collection that is allowed.
func (a *authorizer) noteReadOfAll() error {
	for _, target := range a.allowed {
		if findCollection(a.stored, target.Collection) == nil {
			return target.Outdated()
		}
		if err := a.noteRead(target.Collection); err != nil {
			return err
		}
	}
	return nil
}

func (a *authorizer) isPending(c *catalog.Collection, key table.Row) (bool, error) {
	if a.bases[c] == nil {
		bases, err := overlay.BasesOf(c.Table())
		if err != nil {
			return false, err
		}
		a.bases[c] = bases
	}
	base, err := a.bases[c].Of(key)
	return base != nil, err
}

// findCollection finds a collection as SQLite finds a table.
func findCollection(all []*catalog.Collection, name string) *catalog.Collection {
	i := slices.IndexFunc(all, func(c *catalog.Collection) bool { return c.Name() == name })
	if i < 0 {
		i = slices.IndexFunc(all, func(c *catalog.Collection) bool { return strings.EqualFold(c.Name(), name) })
	}
	if i < 0 {
		return nil
	}
	return all[i]
}
