// Package nested owns queries that read several collections: rows with their related rows and
// counts, and filters on related rows. A [Plan] is such a query. The store reads it, and a tab keeps
// the answer current in a [Tree]. The package itself reads nothing.
package nested

import (
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
)

// MaxLevels bounds how many includes, tests and junctions a query has in all.
const MaxLevels = 64

// A Spec is a level of a nested query as JSON, with all the levels below it.
type Spec struct {
	Collection string     `json:"collection"`
	Query      query.Spec `json:"query"`
	// Count asks for the number of rows in their place.
	Count bool `json:"count,omitempty"`
	// Search is for the top level alone.
	Search string `json:"search,omitempty"`
	// Join pairs the columns of the level above, or of Through, with this one's.
	Join []table.ColumnPair `json:"join,omitempty"`
	// Through is a junction between the level above and this one.
	Through *Spec `json:"through,omitempty"`
	// Tests has the related rows that the filter's "some" conditions look for.
	Tests   []Spec `json:"tests,omitempty"`
	Include []Spec `json:"include,omitempty"`
}

// A Plan is a checked [Spec].
type Plan struct {
	// Levels begins with the top one. Each comes before those that it includes.
	Levels []*Level
}

// A Role says what a level's rows are for.
type Role int

// The roles.
const (
	Listed   Role = iota // They are shown.
	Counted              // Their number is shown.
	Tested               // A filter asks whether there are any.
	Junction             // They link the rows of two other levels.
)

// A Level is one collection's part in a nested query.
type Level struct {
	// Index is its place in [Plan.Levels].
	Index       int
	Role        Role
	Declaration *table.Declaration
	// Filter is the whole one. Query has its conditions on the level's own columns, which every match meets.
	Filter query.Filter
	Query  query.Query
	// Search is what a person typed. Ranked puts the best matches before the query's order.
	Search string
	Ranked bool

	// Above is the level that Join starts from. It is nil for the top level.
	Above *Level
	Join  table.Join
	// Through is the junction, if there is one. It is then Above too.
	Through        *Level
	Tests, Include []*Level

	// shown is the level whose windows this one's rows bear on. It is itself if it is listed or counted.
	shown *Level
	// linking has the columns by which a row that matches Query may yet be in the level or not.
	linking []int
}

// A QueryParser checks a query of one collection.
type QueryParser func(*table.Declaration, query.Spec) (query.Query, error)

// Parse checks a spec, which may read the given collections.
func Parse(spec Spec, declarations []*table.Declaration, parseQuery QueryParser) (*Plan, error) {
	p := parser{declarations: declarations, parseQuery: parseQuery, plan: &Plan{}}
	top, err := p.parseShown(spec, nil)
	if err != nil {
		return nil, err
	}
	top.Search = spec.Search
	top.Ranked = spec.Search != "" && len(spec.Query.OrderBy) == 0
	return p.plan, nil
}

type parser struct {
	declarations []*table.Declaration
	parseQuery   QueryParser
	plan         *Plan
}

func (p parser) parseShown(spec Spec, above *Level) (level *Level, err error) {
	var junction *Level
	if spec.Through != nil && above != nil {
		junction, err = p.parseLevel(*spec.Through, Junction, above)
		if err != nil {
			return nil, err
		}
		above = junction
	}
	role := Listed
	if spec.Count {
		role = Counted
	}
	level, err = p.parseLevel(spec, role, above)
	if err != nil {
		return nil, err
	}
	level.shown = level
	if junction != nil {
		level.Through = junction
		junction.shown = level
		junction.linking = append(junction.linking, level.Join.From...)
	}
	if err := p.parseTests(spec, level); err != nil {
		return nil, err
	}
	for _, inner := range spec.Include {
		included, err := p.parseShown(inner, level)
		if err != nil {
			return nil, err
		}
		level.Include = append(level.Include, included)
	}
	return level, nil
}

func (p parser) parseLevel(spec Spec, role Role, above *Level) (*Level, error) {
	if len(p.plan.Levels) > MaxLevels {
		return nil, fault.New(fault.InvalidQuery, "a query can use at most %d relations, where one through a junction counts twice; split it", MaxLevels)
	}
	at := slices.IndexFunc(p.declarations, func(d *table.Declaration) bool { return d.Name == spec.Collection })
	if at < 0 {
		return nil, fault.New(fault.InvalidQuery, "there is no collection %q", spec.Collection)
	}
	d := p.declarations[at]
	q, err := p.parseQuery(d, spec.Query)
	if err != nil {
		return nil, err
	}
	level := &Level{Index: len(p.plan.Levels), Role: role, Declaration: d, Filter: q.Filter, Query: q, Above: above}
	level.Query.Filter = q.Filter.Keep(func(condition query.Filter) bool { return condition.Op != query.Some })
	if role != Listed {
		level.Query.Limit = query.NoLimit
	}
	for _, condition := range level.Filter.Leaves() {
		if condition.Op == query.Some && (condition.Column < 0 || condition.Column >= len(spec.Tests)) {
			return nil, fault.New(fault.InvalidQuery, "a filter of %s names a test of related rows that it lacks", d.Name)
		}
	}
	if above != nil {
		level.Join, err = table.ParseJoin(above.Declaration, d, spec.Join)
		level.linking = slices.Clone(level.Join.To)
	}
	p.plan.Levels = append(p.plan.Levels, level)
	return level, err
}

func (p parser) parseTests(spec Spec, level *Level) error {
	for _, inner := range spec.Tests {
		test, err := p.parseLevel(inner, Tested, level)
		if err != nil {
			return err
		}
		test.shown = level.shown
		level.Tests = append(level.Tests, test)
		level.linking = append(level.linking, test.Join.From...)
		if err := p.parseTests(inner, test); err != nil {
			return err
		}
	}
	if len(level.Tests) > 0 {
		// Beside a test in an Or, any condition may decide.
		level.linking = append(level.linking, level.filteredColumns()...)
	}
	return nil
}

// Top returns the level of the query's own collection.
func (p *Plan) Top() *Level { return p.Levels[0] }

// Declarations returns those of the collections that the query reads, each once.
func (p *Plan) Declarations() (all []*table.Declaration) {
	for _, level := range p.Levels {
		if !slices.Contains(all, level.Declaration) {
			all = append(all, level.Declaration)
		}
	}
	return all
}

// OldColumns returns the columns of a collection whose values from before a change a [Tree] needs.
func (p *Plan) OldColumns(d *table.Declaration) (columns []int) {
	for _, level := range p.Levels {
		isPlainTop := level.Above == nil && len(level.Tests) == 0 && level.Role == Listed
		if level.Declaration != d || isPlainTop || level.Search != "" {
			continue
		}
		columns = slices.Concat(columns, d.Key, level.linking, level.filteredColumns())
		for _, term := range level.Query.Order {
			columns = append(columns, term.Column)
		}
	}
	return columns
}

func (l *Level) filteredColumns() (columns []int) {
	for _, condition := range l.Filter.Leaves() {
		if condition.Op != query.Some {
			columns = append(columns, condition.Column)
		}
	}
	return columns
}

// IsShown reports whether the level has windows.
func (l *Level) IsShown() bool { return l.shown == l }

// IsPlain reports whether a row's own values say if it is in the level.
func (l *Level) IsPlain() bool { return l.Through == nil && len(l.Tests) == 0 }

// Entry returns the level whose join leads to this one: its junction, or itself. A window's key is one of that join.
func (l *Level) Entry() *Level {
	if l.Through != nil {
		return l.Through
	}
	return l
}

// childSpare is how many rows an included window keeps past its limit. There are many such windows.
const childSpare = 2

// Spare returns how many rows a window of the level keeps past its limit.
func (l *Level) Spare() int {
	if l.Above == nil {
		return query.Spare
	}
	return childSpare
}

// Joined returns the query for the rows that the level's own join leads to from a key.
func (l *Level) Joined(key Key) query.Query {
	q := l.Query
	conditions := make([]query.Filter, len(key), len(key)+1)
	for i, value := range key {
		conditions[i] = query.Equals(l.Join.To[i], value)
	}
	q.Filter = query.Join(query.And, append(conditions, q.Filter)...)
	return q
}

// WindowQuery returns what the rows of the window with a key all match.
func (l *Level) WindowQuery(key Key) query.Query {
	if l.Through != nil {
		return l.Query
	}
	return l.Joined(key)
}
