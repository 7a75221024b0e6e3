package reads

import (
	"encoding/json"
	"errors"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/nested"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// maxLinks is how many of a junction's keys go with a window. With them, a tab needs no read to tell
// whether a changed row belongs there.
const maxLinks = 64

// A NestedRead is one request for the windows of a nested query.
type NestedRead struct {
	Plan *nested.Plan
	// collections has those that the plan reads.
	collections map[*table.Declaration]*nestedCollection
	// prepared has the statements that are run for many keys.
	prepared map[levelStatement]*Prepared
	// covered has the keys whose rows have been found to be all stored. Many windows may ask about one.
	covered map[levelKey]bool
	bytes   int
}

// A levelKey is a key of a level's own join, encoded.
type levelKey struct {
	level *nested.Level
	key   string
}

// A nestedCollection is what a read keeps of one collection.
type nestedCollection struct {
	Reader
	coverage *catalog.CoverageList
	bases    *overlay.Bases
	read     rows.Size
}

var errHasEnough = errors.New("enough rows have been read")

// firstRows returns copies of the rows that a statement selects for a key. It stops at most, unless that is [query.NoLimit].
func (c *nestedCollection) firstRows(statement *Prepared, key []table.Value, most int) (found []table.ShownRow, err error) {
	err = eachRowOf(statement, key, c.bases, c.marking(func(op table.Op) error {
		found = append(found, table.ShownRow{Row: op.Row.Clone(), Pending: op.Pending})
		if len(found) == most {
			return errHasEnough
		}
		return nil
	}))
	if errors.Is(err, errHasEnough) {
		err = nil
	}
	return found, err
}

// NewNestedRead checks a request, given a reader for each of its targets.
func NewNestedRead(m *wire.ReadNested, readers []Reader) (*NestedRead, error) {
	var spec nested.Spec
	if err := json.Unmarshal([]byte(m.Spec), &spec); err != nil {
		return nil, err
	}
	n := &NestedRead{collections: map[*table.Declaration]*nestedCollection{}, prepared: map[levelStatement]*Prepared{}, covered: map[levelKey]bool{}}
	var declarations []*table.Declaration
	for _, reader := range readers {
		d := reader.Collection.Declaration
		declarations = append(declarations, d)
		bases, err := overlay.BasesOf(reader.Collection.Table())
		if err != nil {
			return nil, err
		}
		n.collections[d] = &nestedCollection{Reader: reader, coverage: reader.coverage(), bases: bases}
	}
	var err error
	n.Plan, err = nested.Parse(spec, declarations, query.Parse)
	return n, err
}

func (n *NestedRead) of(level *nested.Level) *nestedCollection {
	return n.collections[level.Declaration]
}

// Read answers the given windows, and all that their shown rows include.
func (n *NestedRead) Read(windows []wire.LevelKeys, budget *Budget) (answers []wire.NestedWindow, result wire.Result, err error) {
	wanted := make([][]nested.Key, len(n.Plan.Levels))
	for _, keys := range windows {
		wanted[keys.Level] = append(wanted[keys.Level], n.Plan.Levels[keys.Level].Entry().DecodeKeys(keys.Keys)...)
	}
	err = budget.Run(n.of(n.Plan.Top()).Runner.db, &result, func(*ResultRows) error {
		defer n.closeStatements()
		for _, level := range n.Plan.Levels {
			for _, key := range level.Entry().Distinct(wanted[level.Index]) {
				answer, shown, err := n.readWindow(level, key)
				if err != nil {
					return err
				}
				answers = append(answers, answer)
				for _, included := range level.Include {
					wanted[included.Index] = append(wanted[included.Index], included.Entry().KeysFrom(shown)...)
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, result, err
	}
	for d, c := range n.collections {
		c.OnWindow(d.Name, c.read)
	}
	return answers, result, nil
}

// readWindow also returns the rows that are within the limit.
func (n *NestedRead) readWindow(level *nested.Level, key nested.Key) (answer wire.NestedWindow, shown []table.ShownRow, err error) {
	answer.LevelKeys = level.EncodeKeys(key)
	if level.Role == nested.Counted {
		answer.Count, err = n.count(level, key)
	} else {
		answer.Rows, shown, err = n.list(level, key)
	}
	if err != nil {
		return answer, nil, err
	}
	if level.Through != nil {
		if err := n.addLinks(&answer, level, key); err != nil {
			return answer, nil, err
		}
	}
	err = (&windowCheck{read: n, level: level, key: key, shown: shown, answer: &answer}).run()

	// An empty window still costs a tab about this much.
	const windowBytes = 128
	n.bytes += windowBytes + len(answer.Rows) + len(answer.Links)
	if n.bytes > MaxResultBytes {
		err = sqlite3.TOOBIG
	}
	return answer, shown, err
}

func (n *NestedRead) count(level *nested.Level, key nested.Key) (count int, err error) {
	statement, err := n.statement(level, forWindow)
	if err != nil {
		return 0, err
	}
	err = statement.Run(key, func(row table.Row) error {
		count = int(row[0].Int)
		return nil
	})
	return count, err
}

func (n *NestedRead) list(level *nested.Level, key nested.Key) (found table.Batch, shown []table.ShownRow, err error) {
	c := n.of(level)
	statement, err := n.statement(level, forWindow)
	if err != nil {
		return nil, nil, err
	}
	err = eachRowOf(statement, key, c.bases, c.marking(func(op table.Op) error {
		found = found.Append(op)
		c.read.Rows++
		if len(shown) != level.Query.Limit {
			shown = append(shown, table.ShownRow{Row: op.Row.Clone(), Pending: op.Pending})
		}
		if n.bytes+len(found) > MaxResultBytes {
			return sqlite3.TOOBIG
		}
		return nil
	}))
	c.read.Bytes += len(found)
	return found, shown, err
}

func (n *NestedRead) addLinks(answer *wire.NestedWindow, level *nested.Level, key nested.Key) error {
	junctionRows, err := n.joinedRows(level.Through, key, maxLinks+1)
	if len(junctionRows) <= maxLinks {
		answer.Links = level.EncodeKeys(level.KeysFrom(junctionRows)...).Keys
		answer.HasLinks = true
	}
	return err
}

// joinedRows returns the stored rows that a level's own join leads to from a key, and that meet the conditions on
// their own columns. It stops at most, unless that is [query.NoLimit].
func (n *NestedRead) joinedRows(level *nested.Level, key nested.Key, most int) ([]table.ShownRow, error) {
	statement, err := n.statement(level, forJoin)
	if err != nil {
		return nil, err
	}
	return n.of(level).firstRows(statement, key, most)
}

// Explain returns SQLite's plan of each level. Each line ends with the level's number.
func (n *NestedRead) Explain() (result wire.Result, err error) {
	for _, level := range n.Plan.Levels {
		statement, err := n.compile(level, level.Query, selection{isCount: level.Role == nested.Counted, inOrder: level.Role == nested.Listed})
		if err != nil {
			return result, err
		}
		lines, err := n.of(level).Runner.explain(statement, level.Index)
		if err != nil {
			return result, err
		}
		result.Rows = append(result.Rows, lines...)
	}
	return result, nil
}
