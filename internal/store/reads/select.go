package reads

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// These bound a search, so that a pasted page costs no more than a sentence.
const (
	maxSearchWords = 32
	maxSearchBytes = 1000
)

// Select answers a search or a count.
func (r Reader) Select(m *wire.Select, budget *Budget) (result wire.Result, err error) {
	d := r.Collection.Declaration
	q, err := query.Decode(d, m.Query)
	if err != nil {
		return result, err
	}
	coverage, err := r.coverage().Serving(q)
	if err != nil {
		return result, err
	}
	result.Whole = coverage.IsWhole()

	words, err := r.searchWords(m)
	if err != nil {
		return result, err
	}
	asTabHasIt, err := d.InOrder(m.Columns)
	if err != nil {
		return result, err
	}
	err = budget.Run(r.Runner.db, &result, func(found *ResultRows) error {
		statement, err := r.quickestSelect(q, words, m)
		if err != nil {
			return err
		}
		if m.Count {
			return r.Runner.run(statement, func(row table.Row) error { return found.Add(fmt.Appendf(nil, "[%d]", row[0].Int)) })
		}
		return r.eachRow(statement, func(op table.Op) error { return found.Add(asTabHasIt.AppendCells(nil, op.Shown())) })
	})
	return result, err
}

// searchWords returns a request's search as FTS5 takes it. Another tab may have declared the collection without a search.
func (r Reader) searchWords(m *wire.Select) (string, error) {
	words := matchExpression(m.Search)
	if words != "" && len(r.Collection.Declaration.Search) == 0 {
		return "", m.Outdated()
	}
	return words, nil
}

// quickestSelect returns the statement that answers a request, through a sieve if that works.
func (r Reader) quickestSelect(q query.Query, words string, m *wire.Select) (*Statement, error) {
	t := r.Collection.Table()
	if words != "" && !m.Count {
		sifted, err := sieve{runner: r.Runner, table: t, limits: r.Limits.Sieve, words: words, ranked: m.Ranked}.answer(q)
		if sifted != nil || err != nil {
			return sifted, err
		}
	}
	return compileSelect(t, q, words, m), nil
}

func compileSelect(t rows.Table, q query.Query, words string, m *wire.Select) *Statement {
	s := &Statement{declaration: t.Declaration}
	firstOrder := s.writeSelect(t, words, m)
	s.writeFilter(q.Where(t.Declaration))
	if !m.Count {
		s.writeOrderAndLimit(firstOrder, q)
	}
	return s
}

// writeSelect writes a statement up to its filter. It returns the expression that ranks the rows, if they are ranked.
func (s *Statement) writeSelect(t rows.Table, words string, m *wire.Select) (firstOrder string) {
	if m.Count {
		s.write("select count(*) from ")
	} else {
		s.write("select stored.* from ")
	}
	if words == "" {
		s.write(t.Quoted() + " stored where ")
	} else {
		// Ranking costs as much again as finding, so it is asked for only when it is used.
		rank := "0"
		if m.Ranked && !m.Count {
			rank = "rank"
			firstOrder = `found."tabstep rank"`
		}
		s.writef(`(select rowid "tabstep row", %s "tabstep rank" from %s(?)) found`, rank, t.Search().Quoted())
		s.writef(` cross join %s stored where stored.%s = found."tabstep row" and `, t.Quoted(), t.Declaration.RowID())
		s.Args = append(s.Args, table.TextValue(words))
	}
	return firstOrder
}

// Explain says how SQLite would run a query, a search or a count.
func (r Reader) Explain(m *wire.Select) (result wire.Result, err error) {
	d := r.Collection.Declaration
	q, err := query.Decode(d, m.Query)
	if err != nil {
		return result, err
	}
	words, err := r.searchWords(m)
	if err != nil {
		return result, err
	}
	statement := Compile(d, q)
	if words != "" || m.Count {
		statement = compileSelect(r.Collection.Table(), q, words, m)
	}
	result.Rows, err = r.Runner.explain(statement)
	return result, err
}

// matchExpression writes what a person typed as an FTS5 query in which nothing is syntax: each
// word is a quoted string, and may be the start of a longer one. It is empty for blanks.
func matchExpression(typed string) string {
	typed = strings.ToValidUTF8(typed[:min(len(typed), maxSearchBytes)], "")
	words := strings.FieldsFunc(typed, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	words = words[:min(len(words), maxSearchWords)]
	for i, word := range words {
		words[i] = `"` + strings.ReplaceAll(word, `"`, `""`) + `"*`
	}
	return strings.Join(words, " ")
}
