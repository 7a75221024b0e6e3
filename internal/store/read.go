package store

import (
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func (s *Store) read(m *wire.Read, reply *wire.Reply) error {
	c, err := s.target(m.Target)
	if err != nil || len(m.Queries) == 0 {
		return err
	}
	coverage, err := s.coverage(c)
	if err != nil {
		return err
	}
	for _, text := range m.Queries {
		q, err := query.Decode(c.d, text)
		if err != nil {
			return err
		}
		var answer wire.Answer
		if answer.Rows, err = s.selectRows(c.d, q); err != nil {
			return err
		}
		if answer.Covered, err = covering(c.d, coverage, q, answer.Rows); err != nil {
			return err
		}
		reply.Answers = append(reply.Answers, answer)
	}
	return nil
}

func (s *Store) selectRows(d *table.Declaration, q query.Query) (rows table.Batch, err error) {
	c := compile(d, q)
	stmt, _, err := s.db.Prepare(c.String())
	if err != nil {
		return nil, err
	}
	defer stmt.Close()
	s.tests = c.tests
	err = step(stmt, c.args, func(row table.Row) error {
		rows = rows.Append(table.Op{Verb: table.Upsert, Row: row})
		return nil
	})
	return rows, err
}

// defineTest lets SQL hand a text to a leaf of the running query. SQLite's own LIKE
// differs from Postgres's, and it has no arrays.
func (s *Store) defineTest() error {
	return s.db.CreateFunction("tabstep_test", 2, sqlite3.DIRECTONLY, func(ctx sqlite3.Context, args ...sqlite3.Value) {
		t := s.tests[args[0].Int()]
		ctx.ResultBool(args[1].Type() != sqlite3.NULL && t.leaf.Test(t.of, table.TextValue(borrow(args[1].RawText()))))
	})
}

// A compiled query is SQL in which every value is a parameter.
type compiled struct {
	strings.Builder
	d     *table.Declaration
	args  []table.Value
	tests []test
}

func compile(d *table.Declaration, q query.Query) *compiled {
	c := &compiled{d: d}
	c.WriteString("select * from " + quote(d.Name) + " where ")
	c.filter(q.Filter)
	separator := " order by "
	for _, term := range q.Order {
		column, direction, nulls := d.Columns[term.Column], " asc", " nulls last"
		if term.Descending {
			direction, nulls = " desc", " nulls first"
		}
		// SQLite's indexes hold NULL first, so saying where it goes can cost a sort.
		if !column.Type.Nullable {
			nulls = ""
		}
		c.WriteString(separator + quote(column.Name) + direction + nulls)
		separator = ", "
	}
	fmt.Fprintf(c, " limit %d", q.Limit)
	return c
}

var comparisons = map[query.Operator]string{query.Eq: " = ", query.Gt: " > ", query.Gte: " >= ", query.Lt: " < ", query.Lte: " <= ", query.In: " in "}

func (c *compiled) filter(f query.Filter) {
	if f.IsGroup() {
		c.group(f.Op, f.Args)
		return
	}
	column := c.d.Columns[f.Column]
	comparison, inSQL := comparisons[f.Op]
	if !inSQL && f.Op != query.IsNull {
		fmt.Fprintf(c, "tabstep_test(%d, %s)", len(c.tests), quote(column.Name))
		c.tests = append(c.tests, test{f, column.Type})
		return
	}
	if f.Negated {
		c.WriteString("not ")
	}
	if c.WriteString(quote(column.Name)); f.Op == query.IsNull {
		c.WriteString(" is null")
		return
	}
	c.WriteString(comparison + "(" + strings.TrimSuffix(strings.Repeat("?,", len(f.Values)), ",") + ")")
	c.args = append(c.args, f.Values...)
}

// group nests its halves, since SQLite limits the depth of an expression.
func (c *compiled) group(op query.Operator, args []query.Filter) {
	switch half := len(args) / 2; {
	case len(args) == 0 && op == query.And:
		c.WriteString("1")
	case len(args) == 0:
		c.WriteString("0")
	case len(args) == 1:
		c.filter(args[0])
	default:
		c.WriteString("(")
		c.group(op, args[:half])
		c.WriteString(" " + string(op) + " ")
		c.group(op, args[half:])
		c.WriteString(")")
	}
}
