package store

import (
	"encoding/json"

	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// plan says how SQLite would run a query, a search or a count. https://sqlite.org/eqp.html
func (s *Store) plan(m *wire.Explain) (result wire.Result, err error) {
	c, q, err := s.selected(&m.Select)
	if err != nil {
		return result, err
	}
	sql, words := compile(c.d, q), match(m.Search)
	if words != "" || m.Count {
		sql = compileSelect(c.table(), q, words, &m.Select)
	}
	explained := &compiled{d: c.d, args: sql.args}
	explained.WriteString("explain query plan " + sql.String())
	err = s.runCompiled(explained, func(row table.Row) error {
		cells, err := json.Marshal([]any{row[0].Int, row[1].Int, row[2].Int, row[3].Bytes})
		result.Rows = append(result.Rows, string(cells))
		return err
	})
	return result, err
}
