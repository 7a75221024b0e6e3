package wire

import "github.com/tabstep/tabstep/internal/table"

// A Notice tells every tab of one visible commit, whole (M1).
type Notice struct {
	Position
	// Parts has one entry for each collection that the commit changed. The outbox's is the last.
	Parts []Part
}

func (m *Notice) code(c *codec) {
	m.Position.code(c)
	list(c, &m.Parts, (*Part).code)
}

// Size returns how many bytes of rows the notice carries.
func (m *Notice) Size() int {
	size := 0
	for _, part := range m.Parts {
		size += len(part.Changes) + len(part.Old)
	}
	return size
}

// An Effect says what a commit did to a collection. Each includes the ones before it.
type Effect uint8

// The effects.
const (
	// Changed parts carry the changed rows.
	Changed Effect = iota
	// Reloaded parts do not: there were too many, or coverage was invalidated.
	Reloaded
	// WasReset parts begin a new generation.
	WasReset
)

// A Part is what a commit did to one collection.
type Part struct {
	Target
	Generation uint64
	Effect     Effect
	// Changes holds whole rows and deletes. Covered is the coverage gained.
	Changes table.Batch
	Covered []string
	// Old has, for each of Changes, some columns of the row that it replaced, or a delete if there was
	// none. It is empty unless a nested query has asked for those columns in this term.
	Old       table.Batch
	Counts    OutboxCounts
	Evictions Evictions
}

func (m *Part) code(c *codec) {
	m.Target.code(c)
	number(c, &m.Generation)
	number(c, &m.Effect)
	m.Counts.code(c)
	m.Evictions.code(c)
	text(c, &m.Changes, &m.Old)
	c.texts(&m.Covered)
}
