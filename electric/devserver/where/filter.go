// Package where owns the SQL that clients send: filters and orders. It compiles
// a small part of it to Go functions over rows, or checks a larger part and
// spells it anew for Postgres. A client's own text reaches no database. It does no I/O.
package where

import (
	"strings"

	"github.com/tabstep/tabstep/electric/devserver/pg"
)

// Filter reports whether a row is in a shape.
type Filter func(pg.Row) bool

// truth is SQL's three-valued logic, ordered so that AND is min and OR is max.
type truth int8

const (
	no      truth = -1
	unknown truth = 0
	yes     truth = 1
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

type condition func(pg.Row) truth

func and(a, b condition) condition { return func(r pg.Row) truth { return min(a(r), b(r)) } }
func or(a, b condition) condition  { return func(r pg.Row) truth { return max(a(r), b(r)) } }
func not(a condition) condition    { return func(r pg.Row) truth { return -a(r) } }

// Compile checks text against table. params are the values of $1, $2 and so on.
// An empty text passes every row.
func Compile(table *pg.Table, text string, params []string) (Filter, error) {
	if strings.TrimSpace(text) == "" {
		text = "true"
	}
	p, err := newParser(table, text, params)
	if err != nil {
		return nil, err
	}
	test, err := p.disjunction()
	if err != nil {
		return nil, err
	}
	if p.peek().kind != end {
		return nil, p.unexpected()
	}
	return func(row pg.Row) bool { return test(row) == yes }, p.checkParamsUsed()
}
