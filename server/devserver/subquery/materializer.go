package subquery

import (
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// ErrNullMoved reports a change that no patterns can describe: while a NOT IN subquery
// selects a NULL, the condition holds for no row at all.
var ErrNullMoved = errors.New("a NULL has entered or left the result of a NOT IN subquery")

// Materializer holds what each subquery of a filter selects, as of the last commit that it was given.
type Materializer struct {
	filter *Filter
	// candidates holds, for each subquery, the evaluated rows of its table that it might select.
	candidates map[*Subquery]rowMultiset
	selected   map[*Subquery]valueSet
	// pendingMoveIns holds the values whose move-in is not in the log yet. They admit no row until then.
	pendingMoveIns map[*Subquery]valueSet
}

// Move says that a subquery of the shape's own filter has begun or ceased to admit some values.
type Move struct {
	subquery *Subquery
	values   valueSet
}

// NewMaterializer starts from a snapshot. read yields the evaluated rows of a subquery's table
// that pass [Filter.CandidatesSQL].
func NewMaterializer(filter *Filter, read func(*Subquery) iter.Seq2[pg.Row, error]) (*Materializer, error) {
	m := &Materializer{
		filter:         filter,
		candidates:     map[*Subquery]rowMultiset{},
		selected:       map[*Subquery]valueSet{},
		pendingMoveIns: map[*Subquery]valueSet{},
	}
	for _, subquery := range filter.Subqueries() {
		m.candidates[subquery] = rowMultiset{}
		for row, err := range read(subquery) {
			if err != nil {
				return nil, err
			}
			m.countCandidate(subquery, row, +1)
		}
		m.selected[subquery] = m.evaluate(subquery)
	}
	return m, nil
}

// countCandidate adds or removes an evaluated row, and reports whether it is a candidate.
func (m *Materializer) countCandidate(subquery *Subquery, row pg.Row, change int) bool {
	if row == nil || !subquery.Filter.passes(termResultsOf(row)) {
		return false
	}
	kept := make(pg.Row, len(row))
	for _, column := range append(subquery.Columns(), len(row)-1) {
		kept[column] = row[column]
	}
	m.candidates[subquery].add(kept, change)
	return true
}

// evaluate runs a subquery on its candidates.
func (m *Materializer) evaluate(subquery *Subquery) valueSet {
	values := valueSet{}
	for _, candidate := range m.candidates[subquery] {
		if subquery.Filter.passes(m.termResults(subquery.Filter, candidate.row)) {
			values.add(pickColumns(candidate.row, subquery.selects))
		}
	}
	return values
}

// termResults returns an evaluated row's term results, with those of the subqueries filled in.
func (m *Materializer) termResults(filter *Filter, row pg.Row) string {
	termResults := []byte(termResultsOf(row))
	for i, term := range filter.terms {
		if term.subquery == nil {
			continue
		}
		values := pickColumns(row, term.columns)
		admitted := m.selected[term.subquery].admits(values, term.subquery.negated)
		awaitsMoveIn := m.pendingMoveIns[term.subquery].has(values)
		termResults[i] = termFalse
		if admitted && !awaitsMoveIn {
			termResults[i] = termTrue
		}
	}
	return string(termResults)
}

// Apply takes one transaction's evaluated changes to the table of each subquery, and returns the moves that they
// cause. A move-out takes effect at once. A move-in takes effect when it is given to CompleteMoveIn, which must happen
// before the next Apply.
func (m *Materializer) Apply(changes func(*Subquery) []pg.Change) (movesOut, movesIn []Move, err error) {
	before := maps.Clone(m.selected)
	changed := map[*Subquery]bool{}
	for _, subquery := range m.filter.Subqueries() {
		stale := slices.ContainsFunc(subquery.Filter.subqueries, func(inner *Subquery) bool { return changed[inner] })
		for _, change := range changes(subquery) {
			removed := m.countCandidate(subquery, change.Old, -1)
			added := m.countCandidate(subquery, change.New, +1)
			stale = stale || removed || added
		}
		if stale {
			m.selected[subquery] = m.evaluate(subquery)
			changed[subquery] = true
		}
	}
	for _, subquery := range m.filter.subqueries {
		if !changed[subquery] {
			continue
		}
		leaving, entering, err := difference(subquery, before[subquery], m.selected[subquery])
		if err != nil {
			return nil, nil, err
		}
		if len(leaving) > 0 {
			movesOut = append(movesOut, Move{subquery, leaving})
		}
		if len(entering) > 0 {
			movesIn = append(movesIn, Move{subquery, entering})
			m.pendingMoveIns[subquery] = entering
		}
	}
	return movesOut, movesIn, nil
}

// difference returns the values that a subquery has ceased to admit, and those that it has begun to.
func difference(subquery *Subquery, before, after valueSet) (leaving, entering valueSet, err error) {
	affected := maps.Clone(before)
	maps.Copy(affected, after)
	if subquery.negated && before.has(nullRow) != after.has(nullRow) {
		return nil, nil, ErrNullMoved
	}
	if subquery.outerNullable {
		// NULL NOT IN (...) is true exactly while the result is empty.
		affected.add(nullRow)
	}
	leaving, entering = valueSet{}, valueSet{}
	for _, values := range affected {
		was := before.admits(values, subquery.negated)
		is := after.admits(values, subquery.negated)
		switch {
		case was && !is:
			leaving.add(values)
		case is && !was:
			entering.add(values)
		}
	}
	return leaving, entering, nil
}

// Admit returns an evaluated row of the shape's table with all its term results filled in, or nil if the row is
// outside the shape.
func (m *Materializer) Admit(row pg.Row) pg.Row {
	if row == nil {
		return nil
	}
	termResults := m.termResults(m.filter, row)
	if !m.filter.passes(termResults) {
		return nil
	}
	return WithTermResults(row[:len(row)-1], termResults)
}

// CompleteMoveIn lets a move-in take effect, and returns those of the evaluated rows that it brings into the shape.
func (m *Materializer) CompleteMoveIn(move Move, rows []pg.Row) []pg.Row {
	var outside, brought []pg.Row
	for _, row := range rows {
		if m.Admit(row) == nil {
			outside = append(outside, row)
		}
	}
	delete(m.pendingMoveIns, move.subquery)
	for _, row := range outside {
		admitted := m.Admit(row)
		if admitted != nil {
			brought = append(brought, admitted)
		}
	}
	return brought
}
