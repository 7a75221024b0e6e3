package runtime

import (
	"errors"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/hydration"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A reading is the store's answer to some queries, at one position.
type reading struct {
	wire.Position
	state wire.State
	// rows and reach have an entry for each query.
	rows  [][]table.Row
	reach []query.Reach
}

// read is the only way to rows for windows and sources, and takes a pass from the gate (T1).
func (c *collection) read(_ hydration.Pass, request *wire.Read, queries []query.Query, done func(reading, error)) *coordinator.Call {
	request.Target = c.target
	c.trace("hydration", 0, len(queries))
	for _, q := range queries {
		request.Queries = append(request.Queries, q.Encode(c.d))
	}
	return c.tab.link.Call(request, func(reply *wire.Reply, err error) {
		if err != nil {
			done(reading{}, err)
			return
		}
		r := reading{Position: reply.Position, state: reply.States[0]}
		for _, answer := range reply.Answers {
			var rows []table.Row
			rowsErr := answer.Rows.Each(len(c.d.Columns), func(op table.Op) error {
				rows = append(rows, op.Kept().Clone())
				return nil
			})
			reach, reachErr := c.coverage(answer.Covered)
			r.rows, r.reach, err = append(r.rows, rows), append(r.reach, reach), errors.Join(err, rowsErr, reachErr)
		}
		done(r, err)
	})
}

func (c *collection) coverage(texts []string) (all []query.Coverage, err error) {
	all = make([]query.Coverage, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		all[i], err = query.DecodeCoverage(c.d, texts[i])
	}
	return all, err
}
