package store

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func (s *Store) selected(m *wire.Select) (c *collection, q query.Query, err error) {
	if c, err = s.target(m.Target); err == nil {
		q, err = query.Decode(c.d, m.Query)
	}
	return c, q, err
}

// selection answers a search or a count.
func (s *Store) selection(m *wire.Select) (result wire.Result, err error) {
	c, q, err := s.selected(m)
	if err != nil {
		return result, err
	}
	coverage, err := s.coverage(c)
	if err != nil {
		return result, err
	}
	result.Whole = slices.ContainsFunc(coverage, func(has storedCoverage) bool { return has.Includes(c.d, query.Coverage{Filter: q.Filter}) })

	words := match(m.Search)
	if words != "" && len(c.d.Search) == 0 {
		return result, m.Outdated()
	}
	asked, err := c.d.InOrder(m.Columns)
	if err != nil {
		return result, err
	}
	err = s.bounded(&result, func() error {
		sql, err := s.quickestSelect(c.table(), q, words, m)
		if err != nil {
			return err
		}
		if m.Count {
			return s.runCompiled(sql, func(row table.Row) error {
				result.Rows = append(result.Rows, "["+strconv.FormatInt(row[0].Int, 10)+"]")
				return nil
			})
		}
		size := 0
		return s.selectRows(c, sql, func(op table.Op) error {
			return addRow(&result, &size, asked.AppendCells(nil, op.Kept()))
		})
	})
	return result, err
}

// quickestSelect returns the statement that answers a selection, through a sieve if that works.
func (s *Store) quickestSelect(r relation, q query.Query, words string, m *wire.Select) (*compiled, error) {
	if words != "" && !m.Count {
		sifted, err := sieve{Store: s, r: r, words: words, ranked: m.Ranked}.answer(q)
		if sifted != nil || err != nil {
			return sifted, err
		}
	}
	return compileSelect(r, q, words, m), nil
}

func compileSelect(r relation, q query.Query, words string, m *wire.Select) *compiled {
	c, columns := &compiled{d: r.d}, "stored.*"
	if m.Count {
		columns = "count(*)"
	}
	c.WriteString("select " + columns + " from ")
	var first string
	if words == "" {
		c.WriteString(quote(r.name) + " stored where ")
	} else {
		// Ranking costs as much again as finding, so it is asked for only when it is used.
		rank := "0"
		if m.Ranked && !m.Count {
			rank, first = "rank", `found."tabstep rank"`
		}
		fmt.Fprintf(c, `(select rowid "tabstep row", %s "tabstep rank" from %s(?)) found cross join %s stored where stored.%s = found."tabstep row" and `,
			rank, r.searchTable(), quote(r.name), r.d.RowID())
		c.args = append(c.args, table.TextValue(words))
	}
	if c.filter(q.Filter); !m.Count {
		c.orderAndLimit(first, q)
	}
	return c
}
