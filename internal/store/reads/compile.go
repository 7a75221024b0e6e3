package reads

import (
	"fmt"
	"strings"

	"github.com/tabstep/tabstep/internal/nested"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// A Statement is a query as SQL, in which every value is a parameter.
type Statement struct {
	Args        []table.Value
	declaration *table.Declaration
	text        strings.Builder
	conditions  []goCondition
	// level and alias are those of the table whose filter is being written, if that may have tests.
	level *nested.Level
	alias string
}

// Compile returns the statement for a query's rows.
func Compile(d *table.Declaration, q query.Query) *Statement { return compileColumns(d, q, "*") }

func compileColumns(d *table.Declaration, q query.Query, columns string) *Statement {
	s := &Statement{declaration: d}
	s.writef("select %s from %s where ", columns, sqlite.Quote(d.Name))
	s.writeFilter(q.Where(d))
	s.writeOrderAndLimit("", q)
	return s
}

// SQL returns the statement's text.
func (s *Statement) SQL() string { return s.text.String() }

func (s *Statement) write(sql string) { s.text.WriteString(sql) }

func (s *Statement) writef(format string, args ...any) { fmt.Fprintf(&s.text, format, args...) }

// writeOrderAndLimit puts an expression, if one is given, before the query's own order.
func (s *Statement) writeOrderAndLimit(first string, q query.Query) {
	separator := " order by "
	if first != "" {
		separator += first + ", "
	}
	for _, term := range q.Order {
		column := s.declaration.Columns[term.Column]
		direction, nulls := " asc", " nulls last"
		if term.Descending {
			direction, nulls = " desc", " nulls first"
		}
		// SQLite's indexes hold NULL first, so saying where it goes can cost a sort.
		if !column.Type.Nullable {
			nulls = ""
		}
		s.write(separator + sqlite.Quote(column.Name) + direction + nulls)
		separator = ", "
	}
	// A sum hides the limit from the planner. It knows that a small one makes a sort cheap, but not
	// that it ends an index's walk early, and so would read the whole table for a few rows.
	s.writef(" limit %d + 0", q.Limit)
}

var comparisons = map[query.Operator]string{
	query.Eq: " = ", query.Gt: " > ", query.Gte: " >= ", query.Lt: " < ", query.Lte: " <= ", query.In: " in ",
}

func (s *Statement) writeFilter(f query.Filter) {
	if f.IsGroup() {
		s.writeGroup(f.Op, f.Args)
		return
	}
	if f.Op == query.Some {
		s.writeTest(f)
		return
	}
	column := s.declaration.Columns[f.Column]
	comparison, isComparison := comparisons[f.Op]
	if !isComparison && f.Op != query.IsNull {
		s.writef("tabstep_condition(%d, %s)", len(s.conditions), sqlite.Quote(column.Name))
		s.conditions = append(s.conditions, goCondition{leaf: f, columnType: column.Type})
		return
	}
	if f.Negated {
		s.write("not ")
	}
	s.write(sqlite.Quote(column.Name))
	if f.Op == query.IsNull {
		s.write(" is null")
		return
	}
	s.write(comparison + sqlite.Parameters(len(f.Values)))
	s.Args = append(s.Args, f.Values...)
}

// writeGroup nests its halves, since SQLite limits the depth of an expression.
func (s *Statement) writeGroup(op query.Operator, args []query.Filter) {
	switch {
	case len(args) == 0 && op == query.And:
		s.write("1")
	case len(args) == 0:
		s.write("0")
	case len(args) == 1:
		s.writeFilter(args[0])
	default:
		half := len(args) / 2
		s.write("(")
		s.writeGroup(op, args[:half])
		s.write(" " + string(op) + " ")
		s.writeGroup(op, args[half:])
		s.write(")")
	}
}
