package reads

import (
	"fmt"

	"github.com/tabstep/tabstep/internal/nested"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// This file compiles the levels of a nested query. A statement's first parameters are those of a key.

// A purpose says which of a level's statements is meant.
type purpose int

const (
	forWindow     purpose = iota // The rows of a window with its spare ones, or their count.
	forJoin                      // All the rows that the level's own join leads to, whatever its tests say.
	forCandidates                // The first batch of the rows that a window would have without its tests.
)

type levelStatement struct {
	level   *nested.Level
	purpose purpose
}

// statement prepares a level's statement once for all of its keys.
func (n *NestedRead) statement(level *nested.Level, purpose purpose) (*Prepared, error) {
	name := levelStatement{level: level, purpose: purpose}
	if prepared := n.prepared[name]; prepared != nil {
		return prepared, nil
	}
	compiled, err := n.compileFor(level, purpose)
	if err != nil {
		return nil, err
	}
	prepared, err := n.of(level).Runner.prepare(compiled)
	if err == nil {
		n.prepared[name] = prepared
	}
	return prepared, err
}

func (n *NestedRead) closeStatements() {
	for _, prepared := range n.prepared {
		prepared.Close()
	}
}

func (n *NestedRead) compileFor(level *nested.Level, purpose purpose) (*Statement, error) {
	q := level.Query
	if purpose == forJoin {
		return n.compile(level, q, selection{skipsJunction: true})
	}
	if purpose == forCandidates {
		q.Limit = candidateBatch
		return n.compile(level, q, selection{inOrder: true})
	}
	q.Filter = level.Filter
	if q.Limit != query.NoLimit {
		q.Limit += level.Spare()
	}
	isCount := level.Role == nested.Counted
	return n.compile(level, q, selection{isCount: isCount, inOrder: !isCount, isRanked: level.Ranked && !isCount})
}

// A selection says what a statement returns of the rows that match.
type selection struct {
	isCount, inOrder, isRanked bool
	// skipsJunction makes the key one of the level's own join.
	skipsJunction bool
}

// compile returns the statement for a query of a level, whose filter may have the level's tests.
func (n *NestedRead) compile(level *nested.Level, q query.Query, selected selection) (*Statement, error) {
	reader := n.of(level).Reader
	request := &wire.Select{Target: wire.TargetOf(level.Declaration), Search: level.Search, Ranked: selected.isRanked, Count: selected.isCount}
	words, err := reader.searchWords(request)
	if err != nil {
		return nil, err
	}
	if words != "" && len(level.Tests) == 0 {
		return reader.quickestSelect(q, words, request)
	}
	s := &Statement{declaration: level.Declaration, level: level, alias: "stored"}
	firstOrder := s.writeSelect(reader.Collection.Table(), words, request)
	if level.Through != nil && !selected.skipsJunction {
		s.writeJunction(level)
	} else {
		s.writeKey(level)
	}
	s.writeFilter(q.Where(level.Declaration))
	if selected.inOrder {
		s.writeOrderAndLimit(firstOrder, q)
	}
	return s, nil
}

// writeKey writes a condition on each column of a level's own join, and an "and" after it.
func (s *Statement) writeKey(level *nested.Level) {
	for _, column := range level.Join.To {
		s.writef("%s = ? and ", columnName(level.Declaration, column))
		s.Args = append(s.Args, table.NullValue)
	}
}

// writeJunction writes the condition that a junction leads from a key to the row, and an "and" after it.
func (s *Statement) writeJunction(level *nested.Level) {
	junction := level.Through
	s.writef("(%s) in (select %s from %s where ", columnList(level.Declaration, level.Join.To),
		columnList(junction.Declaration, level.Join.From), sqlite.Quote(junction.Declaration.Name))
	s.writeKey(junction)
	s.write("1) and ")
}

// writeTest writes a condition on related rows.
func (s *Statement) writeTest(condition query.Filter) {
	outer, outerAlias := s.level, s.alias
	test := outer.Tests[condition.Column]
	s.level, s.declaration, s.alias = test, test.Declaration, fmt.Sprint("test", test.Index)
	if condition.Negated {
		s.write("not ")
	}
	s.writef("exists (select 1 from %s %s where ", sqlite.Quote(test.Declaration.Name), s.alias)
	for i, column := range test.Join.To {
		s.writef("%s = %s.%s and ", columnName(test.Declaration, column), outerAlias, columnName(outer.Declaration, test.Join.From[i]))
	}
	s.writeFilter(test.Filter)
	s.write(")")
	s.level, s.declaration, s.alias = outer, outer.Declaration, outerAlias
}

func columnName(d *table.Declaration, column int) string { return sqlite.Quote(d.Columns[column].Name) }

func columnList(d *table.Declaration, columns []int) string {
	list := columnName(d, columns[0])
	for _, column := range columns[1:] {
		list += ", " + columnName(d, column)
	}
	return list
}
