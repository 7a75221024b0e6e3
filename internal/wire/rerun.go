package wire

import (
	"encoding/json"

	"github.com/tabstep/tabstep/internal/table"
)

// Select runs a query that no window could keep current: a search, a count, or both.
type Select struct {
	Target
	Query string
	// Search is what a person typed. Ranked puts the best matches before the query's order.
	Search        string
	Ranked, Count bool
	// Columns is the order of the cells in a row. Tabs may list the same columns differently.
	Columns []string
	// Refresh is true if the tab shows an earlier answer meanwhile.
	Refresh bool
}

// ChangesStore implements [Body].
func (*Select) ChangesStore() bool { return false }

func (m *Select) code(c *codec) {
	m.Target.code(c)
	text(c, &m.Query, &m.Search)
	c.flags(&m.Ranked, &m.Count, &m.Refresh)
	c.texts(&m.Columns)
}

// Explain asks how SQLite would run a query or a [Select]. It reads no rows.
type Explain struct{ Select }

// SQL runs the app's own statement, which may read the given collections and nothing else.
type SQL struct {
	Targets []Target
	Text    string
	Args    []Argument
	// Plan asks only which collections the statement reads, and is not a hydration.
	Plan bool
	// Refresh is true if the tab shows an earlier answer meanwhile.
	Refresh bool
}

// An Argument is a value to bind: a cell, and the name of its type.
type Argument struct {
	Type string          `json:"type"`
	Cell json.RawMessage `json:"cell"`
}

// ChangesStore implements [Body].
func (*SQL) ChangesStore() bool { return false }

func (m *SQL) code(c *codec) {
	list(c, &m.Targets, (*Target).code)
	text(c, &m.Text)
	list(c, &m.Args, func(a *Argument, c *codec) {
		text(c, &a.Type)
		text(c, &a.Cell)
	})
	c.flags(&m.Plan, &m.Refresh)
}

// A Result is the answer to a [Select] or an [SQL].
type Result struct {
	// Rows holds a JSON array of cells for each row.
	Rows []string
	// Reads and Columns answer SQL. A column that comes from no table has no type. There,
	// and wherever a value is not of its column's type, a cell that JSON cannot say is an [Argument].
	Reads   []string
	Columns []table.ColumnSpec
	// Whole is true if the store has every server row that bears on the answer.
	Whole bool
	// Took is how long the store was busy, and Cooldown how long the tab should wait before it
	// asks again, in nanoseconds.
	Took, Cooldown int64
}

func (m *Result) code(c *codec) {
	c.texts(&m.Rows)
	c.texts(&m.Reads)
	list(c, &m.Columns, func(column *table.ColumnSpec, c *codec) {
		text(c, &column.Name, &column.Type, &column.Collation)
		c.texts(&column.Labels)
	})
	c.flags(&m.Whole)
	number(c, &m.Took, &m.Cooldown)
}
