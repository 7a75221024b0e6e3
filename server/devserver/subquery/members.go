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

// Members holds what each subquery of a filter selects, as of the last commit that it was given.
type Members struct {
	filter *Filter
	// candidates holds, for each subquery, the judged rows of its table that it might select.
	candidates map[*Subquery]bag
	selected   map[*Subquery]valueSet
	// withheld holds the values whose move-in is not in the log yet. They admit no row until then.
	withheld map[*Subquery]valueSet
}

// Move says that a subquery of the shape's own filter has begun or ceased to admit some values.
type Move struct {
	subquery *Subquery
	values   valueSet
}

// NewMembers starts from a snapshot. read yields the judged rows of a subquery's table
// that pass [Filter.CandidatesSQL].
func NewMembers(filter *Filter, read func(*Subquery) iter.Seq2[pg.Row, error]) (*Members, error) {
	m := &Members{
		filter:     filter,
		candidates: map[*Subquery]bag{},
		selected:   map[*Subquery]valueSet{},
		withheld:   map[*Subquery]valueSet{},
	}
	for _, subquery := range filter.Subqueries() {
		m.candidates[subquery] = bag{}
		for row, err := range read(subquery) {
			if err != nil {
				return nil, err
			}
			m.count(subquery, row, +1)
		}
		m.selected[subquery] = m.evaluate(subquery)
	}
	return m, nil
}

// count adds or removes a judged row, and reports whether it is a candidate.
func (m *Members) count(subquery *Subquery, row pg.Row, change int) bool {
	if row == nil || !subquery.Filter.passes(verdictsOf(row)) {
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
func (m *Members) evaluate(subquery *Subquery) valueSet {
	values := valueSet{}
	for _, candidate := range m.candidates[subquery] {
		if subquery.Filter.passes(m.verdicts(subquery.Filter, candidate.row)) {
			values.add(pick(candidate.row, subquery.selects))
		}
	}
	return values
}

// verdicts completes those of a judged row with what the subqueries say of it.
func (m *Members) verdicts(filter *Filter, row pg.Row) string {
	verdicts := []byte(verdictsOf(row))
	for i, term := range filter.terms {
		if term.subquery == nil {
			continue
		}
		values := pick(row, term.columns)
		verdicts[i] = fails
		if m.selected[term.subquery].admits(values, term.subquery.negated) && !m.withheld[term.subquery].has(values) {
			verdicts[i] = holds
		}
	}
	return string(verdicts)
}

// Commit takes one transaction's judged changes to the table of each subquery. The move-outs
// count at once. Each move-in counts when it is given to MoveIn, which must precede the next commit.
func (m *Members) Commit(changes func(*Subquery) []pg.Change) (outs, ins []Move, err error) {
	before := maps.Clone(m.selected)
	changed := map[*Subquery]bool{}
	for _, subquery := range m.filter.Subqueries() {
		stale := slices.ContainsFunc(subquery.Filter.subqueries, func(inner *Subquery) bool { return changed[inner] })
		for _, change := range changes(subquery) {
			removed := m.count(subquery, change.Old, -1)
			added := m.count(subquery, change.New, +1)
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
			outs = append(outs, Move{subquery, leaving})
		}
		if len(entering) > 0 {
			ins = append(ins, Move{subquery, entering})
			m.withheld[subquery] = entering
		}
	}
	return outs, ins, nil
}

// difference returns the values that a subquery has ceased to admit, and those that it has begun to.
func difference(subquery *Subquery, before, after valueSet) (leaving, entering valueSet, err error) {
	suspects := maps.Clone(before)
	maps.Copy(suspects, after)
	if subquery.negated && before.has(null) != after.has(null) {
		return nil, nil, ErrNullMoved
	}
	if subquery.meetsNull {
		// NULL NOT IN (...) is true exactly while the result is empty.
		suspects.add(null)
	}
	leaving, entering = valueSet{}, valueSet{}
	for _, values := range suspects {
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

// Admit completes a judged row of the shape's table. It returns nil for one that is outside the shape.
func (m *Members) Admit(row pg.Row) pg.Row {
	if row == nil {
		return nil
	}
	verdicts := m.verdicts(m.filter, row)
	if !m.filter.passes(verdicts) {
		return nil
	}
	return Judged(row[:len(row)-1], verdicts)
}

// MoveIn lets a move-in count, and returns those of the judged rows that it brings into the shape.
func (m *Members) MoveIn(move Move, rows []pg.Row) []pg.Row {
	var outside, brought []pg.Row
	for _, row := range rows {
		if m.Admit(row) == nil {
			outside = append(outside, row)
		}
	}
	delete(m.withheld, move.subquery)
	for _, row := range outside {
		admitted := m.Admit(row)
		if admitted != nil {
			brought = append(brought, admitted)
		}
	}
	return brought
}
