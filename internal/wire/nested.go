package wire

import "github.com/tabstep/tabstep/internal/table"

// ReadNested reads some windows of a nested query, and all that they include, at one seq.
type ReadNested struct {
	// Targets has every collection that the query reads, and Spec is the query as JSON.
	Targets []Target
	Spec    string
	Windows []LevelKeys
	// Explain asks only for SQLite's plan of each level, and is not a hydration.
	Explain bool
}

// ChangesStore implements [Body].
func (*ReadNested) ChangesStore() bool { return false }

func (m *ReadNested) code(c *codec) {
	list(c, &m.Targets, (*Target).code)
	text(c, &m.Spec)
	list(c, &m.Windows, (*LevelKeys).code)
	c.flags(&m.Explain)
}

// LevelKeys has some keys of one level of a nested query, each as the row of an op.
type LevelKeys struct {
	Level int
	Keys  table.Batch
}

func (m *LevelKeys) code(c *codec) {
	number(c, &m.Level)
	text(c, &m.Keys)
}

// A NestedWindow is the rows, or their count, that one level has for one key.
type NestedWindow struct {
	LevelKeys
	Rows    table.Batch
	Count   int
	Covered []string
	// Links has the keys that a junction leads to, if HasLinks says that they are few enough to list.
	Links    table.Batch
	HasLinks bool
	// Lacks has what must be fetched next for the window to become complete.
	Lacks []Lack
	// Assumed has the rows whose unsettled writes stand in for coverage.
	Assumed []Assumption
	// Partitions has those whose rows bear on the window.
	Partitions []PartitionUse
}

func (m *NestedWindow) code(c *codec) {
	m.LevelKeys.code(c)
	text(c, &m.Rows, &m.Links)
	number(c, &m.Count)
	c.texts(&m.Covered)
	c.flags(&m.HasLinks)
	list(c, &m.Lacks, (*Lack).code)
	list(c, &m.Assumed, (*Assumption).code)
	list(c, &m.Partitions, (*PartitionUse).code)
}

// An Assumption names a row of a level. Key is one op, which has at least that row's key.
type Assumption struct {
	Level int
	Key   table.Batch
}

func (m *Assumption) code(c *codec) {
	number(c, &m.Level)
	text(c, &m.Key)
}

// A Lack names rows that the store has no coverage of.
type Lack struct {
	LevelKeys
	// Limit is how many rows are wanted of each key, or negative for all.
	Limit int
}

func (m *Lack) code(c *codec) {
	m.LevelKeys.code(c)
	number(c, &m.Limit)
}
