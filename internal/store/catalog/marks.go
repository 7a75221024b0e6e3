package catalog

import (
	"maps"
	"slices"

	"github.com/tabstep/tabstep/internal/table"
)

// Marks says what live queries have read of a collection since its last sweep. They are only in
// memory, since a read writes nothing. A nil one, as of rows that are kept for ever, notes nothing.
type Marks struct {
	partitions map[string]bool
	// entries has the rowids of coverage.
	entries map[int64]bool
	// AnyRowAt is when a statement last read the collection, in Unix milliseconds. It may show any row.
	AnyRowAt int64
	// HasAnyRow is true if that was since the last sweep.
	HasAnyRow bool
}

// Marks returns those of a collection, or nil if its rows do not age.
func (c *Catalog) Marks(d *table.Declaration) *Marks {
	if _, ages := d.KeepFor(); !ages {
		return nil
	}
	if c.marks[d.Name] == nil {
		c.marks[d.Name] = &Marks{partitions: map[string]bool{}, entries: map[int64]bool{}}
	}
	return c.marks[d.Name]
}

// NotePartition marks a partition as read.
func (m *Marks) NotePartition(name string) {
	if m != nil {
		m.partitions[name] = true
	}
}

// NoteAnyRow marks the collection as read by a statement.
func (m *Marks) NoteAnyRow(at int64) {
	if m != nil {
		m.AnyRowAt, m.HasAnyRow = at, true
	}
}

func (m *Marks) noteEntry(entry shelfEntry) {
	if m != nil {
		m.entries[entry.rowID.Int] = true
	}
}

// Partitions names those that have been read, in order.
func (m *Marks) Partitions() []string { return slices.Sorted(maps.Keys(m.partitions)) }

// Clear follows a sweep, which has recorded them.
func (m *Marks) Clear() {
	clear(m.partitions)
	clear(m.entries)
	m.HasAnyRow = false
}
