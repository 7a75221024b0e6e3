package devserver

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tabstep/tabstep/electric/devserver/issues"
	"github.com/tabstep/tabstep/electric/devserver/pg"
	"github.com/tabstep/tabstep/electric/devserver/sqlfile"
	"github.com/tabstep/tabstep/electric/devserver/tables"
)

const (
	maxSeedRows = 10_000_000
	maxTraffic  = 100_000
)

// EnsureDemo seeds a table named issues, unless there is one. A table that is
// there stays as it is, since traffic will have changed its count.
func (s *Server) EnsureDemo(rows int) error {
	const name = "issues"
	if s.config.Postgres != "" {
		return needsEmbedded("--demo")
	}
	err := s.db.file.Do(func(tx *sqlfile.Tx) error {
		_, err := tables.FindByText(tx, name)
		return err
	})
	if errors.As(err, new(tables.NotFoundError)) {
		return s.seed(name, rows)
	}
	return err
}

func (s *Server) seed(table string, rows int) error {
	name, err := tableName("table", table)
	if err != nil {
		return err
	}
	if rows < 0 || rows > maxSeedRows {
		return fmt.Errorf("the number of rows must be from 0 to %d, not %d", maxSeedRows, rows)
	}
	return s.db.replaceTable(issues.Table(name), issues.Generate(rows, time.Now()))
}

func (s *Server) seedDemo(r *http.Request) (any, error) {
	var body struct {
		Table string
		Rows  *int
	}
	if err := decodeBody(r, &body); err != nil {
		return nil, err
	}
	if body.Rows == nil {
		return nil, errors.New("rows is missing")
	}
	return done{}, s.seed(body.Table, *body.Rows)
}

func (s *Server) makeTraffic(r *http.Request) (_ any, err error) {
	var body struct {
		Table   string
		Changes int
	}
	if err := decodeBody(r, &body); err != nil {
		return nil, err
	}
	if body.Changes < 1 || body.Changes > maxTraffic {
		return nil, fmt.Errorf("changes must be from 1 to %d", maxTraffic)
	}
	var at pg.Position
	for i := 0; i < body.Changes && err == nil; i++ {
		at, err = s.db.commit(func(tx *sqlfile.Tx) ([]pg.Change, error) {
			table, err := tables.FindByText(tx, body.Table)
			if err != nil {
				return nil, err
			}
			change, err := issues.NextChange(table.Table, table.Recent, time.Now())
			if err != nil {
				return nil, err
			}
			return []pg.Change{change}, table.Write(change.Old, change.New)
		})
	}
	return receipt(at, err)
}
