// Package where owns the SQL that clients send: filters and orders. Parse makes a
// syntax tree, and Check applies Electric's type rules to it. A checked filter is then
// either run in Go or printed for Postgres. A client's own text reaches no database.
// The package does no I/O.
package where

import "github.com/tabstep/tabstep/server/devserver/pg"

// Node is a part of a filter's syntax tree: a pointer to one of the types in this file.
// Parentheses leave no node. A tree is never changed once it is parsed.
type Node interface{ node() }

// And has two or more arguments.
type And struct{ Args []Node }

// Or has two or more arguments.
type Or struct{ Args []Node }

// Not is NOT. It also stands above the node for NOT IN, NOT BETWEEN and IS NOT DISTINCT FROM.
type Not struct{ Arg Node }

// InSubquery is `Columns IN (SELECT Selected FROM Table WHERE Where)`.
type InSubquery struct {
	// Columns are of the outer table.
	Columns  []string
	Selected []string
	Table    pg.Name
	// Where is nil if there is none. Its parameters are those of the outer filter.
	Where Node
}

// Column is a column's exact name.
type Column struct{ Name string }

// Param is $1, $2 and so on.
type Param struct{ Number int }

// String is a quoted literal, which takes its type from its place.
type String struct{ Text string }

// Number is a numeric literal as it was written, with its sign.
type Number struct{ Text string }

// Bool is TRUE or FALSE.
type Bool struct{ Value bool }

// Null is NULL.
type Null struct{}

// Cast is `Arg::Type`, however it was written.
type Cast struct {
	Arg  Node
	Type pg.Type
}

// Operator has no Left if it is a prefix. Its Name is Postgres's own: `<>` for `!=`, and `~~` for LIKE.
type Operator struct {
	Name        string
	Left, Right Node
}

// Quantified is `Left Operator ANY (Array)`, or the same with ALL.
type Quantified struct {
	Operator    string
	All         bool
	Left, Array Node
}

// Call is a call of a function.
type Call struct {
	Name string
	Args []Node
}

// Is is `Arg IS [NOT] Test`, where Test is NULL, TRUE, FALSE or UNKNOWN.
type Is struct {
	Arg     Node
	Test    string
	Negated bool
}

// Distinct is `Left IS DISTINCT FROM Right`.
type Distinct struct{ Left, Right Node }

// In is `Arg IN (List)`.
type In struct {
	Arg  Node
	List []Node
}

// Between is `Arg BETWEEN [SYMMETRIC] Low AND High`.
type Between struct {
	Arg, Low, High Node
	Symmetric      bool
}

// Array is `ARRAY[Elements]`.
type Array struct{ Elements []Node }

// Row is `(a, b)`.
type Row struct{ Fields []Node }

// Subscript is `Arg[1][2:3]`.
type Subscript struct {
	Arg     Node
	Indexes []Index
}

// Index is one pair of brackets. It has only Upper unless it is a slice, whose bounds may both be nil.
type Index struct {
	Lower, Upper Node
	Slice        bool
}

func (*And) node()        {}
func (*Or) node()         {}
func (*Not) node()        {}
func (*InSubquery) node() {}
func (*Column) node()     {}
func (*Param) node()      {}
func (*String) node()     {}
func (*Number) node()     {}
func (*Bool) node()       {}
func (*Null) node()       {}
func (*Cast) node()       {}
func (*Operator) node()   {}
func (*Quantified) node() {}
func (*Call) node()       {}
func (*Is) node()         {}
func (*Distinct) node()   {}
func (*In) node()         {}
func (*Between) node()    {}
func (*Array) node()      {}
func (*Row) node()        {}
func (*Subscript) node()  {}
