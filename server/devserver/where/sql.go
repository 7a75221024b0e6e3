package where

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// SQLBuilder collects what the filters of one Postgres statement refer to.
type SQLBuilder struct {
	// Args are the values of the statement's parameters.
	Args []string
	// Columns indexes the columns that the filters read.
	Columns []int
	// Subquery prints a subquery as a condition. It must be set if a filter was checked with CheckSubquery.
	Subquery func(*InSubquery) string
}

// Bind adds a value to the statement and returns its placeholder.
func (s *SQLBuilder) Bind(value string) string {
	s.Args = append(s.Args, value)
	return fmt.Sprintf("$%d", len(s.Args))
}

// Filter prints a whole filter.
func (s *SQLBuilder) Filter(filter *CheckedFilter) string {
	if filter.Root == nil {
		return "true"
	}
	return s.Part(filter, filter.Root)
}

// Part prints one node of a filter's tree, so that it can stand beside any operator. Every string is bound.
func (s *SQLBuilder) Part(filter *CheckedFilter, node Node) string {
	return printer{s, filter}.print(node)
}

// Subset prints the condition that Electric runs for a subset of a shape. Electric appends
// " AND (subset)" to the shape's filter, so if that is an OR, only its last arm is narrowed.
func (s *SQLBuilder) Subset(shape, subset *CheckedFilter) string {
	if or, ok := shape.Root.(*Or); ok {
		return "(" + printer{s, shape}.join(or.Args, " OR ") + " AND " + s.Filter(subset) + ")"
	}
	return "(" + s.Filter(shape) + " AND " + s.Filter(subset) + ")"
}

// printer prints only names that Check found in the table or in this package's lists.
type printer struct {
	sql    *SQLBuilder
	filter *CheckedFilter
}

func (p printer) print(node Node) string {
	switch n := node.(type) {
	case nil:
		return ""
	case *Column:
		p.noteColumn(n.Name)
		return pg.Quote(n.Name)
	case *String:
		return p.sql.Bind(n.Text)
	case *Bool:
		return strconv.FormatBool(n.Value)
	case *Null:
		return "NULL"
	case *Call:
		return p.call(n)
	}
	return "(" + p.compound(node) + ")"
}

// compound prints the nodes that need parentheses around them.
func (p printer) compound(node Node) string {
	switch n := node.(type) {
	case *And:
		return p.join(n.Args, " AND ")
	case *Or:
		return p.join(n.Args, " OR ")
	case *Not:
		return "NOT " + p.print(n.Arg)
	case *InSubquery:
		for _, name := range n.Columns {
			p.noteColumn(name)
		}
		return p.sql.Subquery(n)
	case *Number:
		return n.Text
	case *Param:
		// Electric casts a parameter to the type that it chose, which Postgres might not have.
		t := p.filter.paramTypes[n.Number]
		return p.sql.Bind(cutAtNUL(p.filter.scope.Params[n.Number-1])) + castTo(t.name, nil, t.array)
	case *Cast:
		return p.print(n.Arg) + castTo(n.Type.Name, n.Type.Modifiers, n.Type.Dims > 0)
	case *Operator:
		return p.print(n.Left) + " " + n.Name + " " + p.print(n.Right)
	case *Quantified:
		quantifier := " ANY ("
		if n.All {
			quantifier = " ALL ("
		}
		return p.print(n.Left) + " " + n.Operator + quantifier + p.print(n.Array) + ")"
	case *Is:
		return p.is(n)
	case *Distinct:
		return p.print(n.Left) + " IS DISTINCT FROM " + p.print(n.Right)
	case *In:
		return p.print(n.Arg) + " IN (" + p.join(n.List, ", ") + ")"
	case *Between:
		keyword := " BETWEEN "
		if n.Symmetric {
			keyword += "SYMMETRIC "
		}
		return p.print(n.Arg) + keyword + p.print(n.Low) + " AND " + p.print(n.High)
	case *Array:
		return "ARRAY[" + p.join(n.Elements, ", ") + "]"
	case *Row:
		return "ROW(" + p.join(n.Fields, ", ") + ")"
	case *Subscript:
		return p.subscript(n)
	}
	panic(fmt.Sprintf("where: Check passed a node of type %T", node))
}

func (p printer) join(nodes []Node, separator string) string {
	parts := make([]string, len(nodes))
	for i, node := range nodes {
		parts[i] = p.print(node)
	}
	return strings.Join(parts, separator)
}

func (p printer) noteColumn(name string) {
	column, _ := p.filter.scope.Table.ColumnIndex(name) // Check found it.
	if !slices.Contains(p.sql.Columns, column) {
		p.sql.Columns = append(p.sql.Columns, column)
	}
}

func castTo(name string, modifiers []int, array bool) string {
	to := pg.Type{Name: pg.Quote(name), Modifiers: modifiers}
	if array {
		to.Dims = 1
	}
	return "::" + to.String()
}

// typedString casts a string to text, for the places that take any type. There Postgres reads a literal as text, but
// refuses a bound value that has no type.
func typedString(node Node) Node {
	if _, ok := node.(*String); ok {
		return &Cast{node, pg.Type{Name: "text"}}
	}
	return node
}

func (p printer) is(n *Is) string {
	arg := n.Arg
	keyword := " IS "
	if n.Test == "NULL" {
		arg = typedString(arg)
	}
	if n.Negated {
		keyword += "NOT "
	}
	return p.print(arg) + keyword + n.Test
}

func (p printer) call(n *Call) string {
	name := pg.Quote(n.Name)
	args := slices.Clone(n.Args)
	switch n.Name {
	case "coalesce", "greatest", "least":
		name = n.Name // These are keywords to Postgres.
	case "concat":
		for i, arg := range args {
			args[i] = typedString(arg)
		}
	}
	return name + "(" + p.join(args, ", ") + ")"
}

func (p printer) subscript(n *Subscript) string {
	text := "(" + p.print(n.Arg) + ")"
	for _, index := range n.Indexes {
		text += "["
		if index.Slice {
			text += p.print(index.Lower) + ":"
		}
		text += p.print(index.Upper) + "]"
	}
	return text
}
