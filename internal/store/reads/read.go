// Package reads answers the queries that tabstep compiles to SQL itself: windows, which are read in
// pieces, and searches and counts, which run within a [Budget]. It changes nothing in the file.
package reads

import (
	"errors"
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// Limits bounds a read.
type Limits struct {
	// Piece is how much of a window one step reads.
	Piece rows.Size
	// WindowBytes is the most that a window may read.
	WindowBytes int
	Sieve       SieveLimits
}

// A Reader reads one collection.
type Reader struct {
	Runner     *Runner
	Collection *catalog.Collection
	Limits     Limits
	// Marks is nil unless the rows age, and the read is for a live query.
	Marks *catalog.Marks
	// Now measures how long statements run.
	Now func() time.Duration
	// OnWindow is told how much a window has read so far.
	OnWindow func(collection string, read rows.Size)
}

// Read answers each query of a request with its rows, and the coverage that serves it.
func (r Reader) Read(m *wire.Read) (answers []wire.Answer, err error) {
	if len(m.Queries) == 0 {
		return nil, nil
	}
	stored := r.coverage()
	bases, err := overlay.BasesOf(r.Collection.Table())
	if err != nil {
		return nil, err
	}
	for i, text := range m.Queries {
		q, err := query.Decode(r.Collection.Declaration, text)
		if err != nil {
			return answers, err
		}
		var answer wire.Answer
		if i < len(m.Pieces) {
			answer, err = r.readPiece(q, m.Pieces[i])
		} else {
			answer.Rows, err = r.readAll(q)
		}
		if err == nil && m.ServerRowsOnly {
			answer.Rows, err = r.withoutWrites(q, answer.Rows, bases)
		}
		if err != nil {
			return answers, err
		}
		coverage, err := r.coverageOf(q, answer.Rows, stored, bases)
		if err != nil {
			return answers, err
		}
		answer.Covered = encodeCoverage(r.Collection.Declaration, coverage)
		answers = append(answers, answer)
	}
	return answers, nil
}

func (r Reader) coverage() *catalog.CoverageList {
	list := r.Collection.Coverage()
	list.Marks = r.Marks
	return list
}

func (r Reader) readAll(q query.Query) (found table.Batch, err error) {
	err = r.eachRow(Compile(r.Collection.Declaration, q), func(op table.Op) error {
		found = found.Append(op)
		return nil
	})
	return found, err
}

// eachRow visits the whole rows that a statement selects, marking those that are pending.
func (r Reader) eachRow(statement *Statement, visit func(table.Op) error) error {
	prepared, err := r.Runner.prepare(statement)
	if err != nil {
		return err
	}
	defer prepared.Close()
	bases, err := overlay.BasesOf(r.Collection.Table())
	if err != nil {
		return err
	}
	return eachRowOf(prepared, nil, bases, r.marking(visit))
}

func eachRowOf(statement *Prepared, key []table.Value, bases *overlay.Bases, visit func(table.Op) error) error {
	return statement.Run(key, func(row table.Row) error {
		base, err := bases.Of(row)
		if err != nil {
			return err
		}
		return visit(table.Op{Verb: table.Upsert, Row: row, Pending: base != nil})
	})
}

// withoutWrites turns the answer to a query with no limit into what it would be without the unsettled writes.
func (r Reader) withoutWrites(q query.Query, shown table.Batch, bases *overlay.Bases) (serverRows table.Batch, err error) {
	d := r.Collection.Declaration
	if bases.IsEmpty() {
		return shown, nil
	}
	ops, err := shown.Ops(len(d.Columns))
	if err != nil {
		return nil, err
	}
	ops = slices.DeleteFunc(ops, func(op table.Op) bool { return op.Pending })
	err = bases.Each(func(base *overlay.Base) error {
		if op := base.ServerVersion(d); op.Verb == table.Upsert && q.Matches(d, op.Row) {
			ops = append(ops, op)
		}
		return nil
	})
	slices.SortFunc(ops, func(a, b table.Op) int { return q.Order.Compare(d, a.Row, b.Row) })
	for _, op := range ops {
		serverRows = serverRows.Append(op)
	}
	return serverRows, err
}

// coverageOf returns the coverage that serves a query, whose stored rows are given. A row
// that any coverage holds is the whole answer to a query for its key, so an app can
// open an entry of a list without asking the server.
func (r Reader) coverageOf(q query.Query, found table.Batch, stored *catalog.CoverageList, bases *overlay.Bases) (query.CoverageSet, error) {
	coverage, err := stored.Serving(q)
	if err != nil || coverage.IsWhole() {
		return coverage, err
	}
	key := q.Key(r.Collection.Declaration)
	// A row that a write hides may come back in any partition.
	if key == nil || len(found) == 0 && r.Collection.Declaration.IsPartitioned() {
		return coverage, nil
	}
	onlyRow, err := serverVersion(key, found, bases)
	if onlyRow == nil {
		return coverage, err
	}
	isHeld, err := stored.Holds(onlyRow)
	if isHeld {
		coverage = query.CoverageSet{query.Whole}
	}
	return coverage, err
}

func encodeCoverage(d *table.Declaration, coverage query.CoverageSet) (texts []string) {
	for _, c := range coverage {
		texts = append(texts, c.Encode(d))
	}
	return texts
}

// serverVersion returns the server's version of the one row that a query found, or that a write hides from it.
func serverVersion(key table.Row, found table.Batch, bases *overlay.Bases) (table.Row, error) {
	base, baseErr := bases.Of(key)
	ops, opsErr := found.Ops(len(key))
	if err := errors.Join(baseErr, opsErr); err != nil {
		return nil, err
	}
	if base != nil {
		ops = []table.Op{base.Op}
	}
	if len(ops) == 0 || ops[0].Verb == table.Delete {
		return nil, nil
	}
	return ops[0].Row, nil
}
