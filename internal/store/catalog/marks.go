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
	// keys has those of the rows, if the collection has no partitions. They count until the reader's tab has told the owner.
	keys map[string]bool
	// sweptKeys has those that earlier sweeps have seen. They count for a while yet, since a second owner's sweep may follow at once.
	sweptKeys []sweptKeys
	// AnyRowAt is when a reader last came to show rows that have no mark, in Unix milliseconds.
	AnyRowAt int64
	// HasAnyRow is true if a statement has read the collection since the last sweep. It may show any row.
	HasAnyRow bool
	// HasSparedRows is true if the last search for old rows left any that only a write or a mark kept.
	HasSparedRows bool
}

// sweptKeys count until a time, in Unix milliseconds.
type sweptKeys struct {
	keys  map[string]bool
	until int64
}

// Marks returns those of a collection, or nil if its rows do not age.
func (c *Catalog) Marks(d *table.Declaration) *Marks {
	if _, ages := d.KeepFor(); !ages {
		return nil
	}
	if c.marks[d.Name] == nil {
		c.marks[d.Name] = &Marks{partitions: map[string]bool{}, entries: map[int64]bool{}, keys: map[string]bool{}}
	}
	return c.marks[d.Name]
}

// NotePartition marks a partition as read.
func (m *Marks) NotePartition(name string) {
	if m != nil {
		m.partitions[name] = true
	}
}

// NoteRow marks a row of a collection that has no partitions as read.
func (m *Marks) NoteRow(d *table.Declaration, row table.Row) { m.keys[keyText(d, row)] = true }

// HasRow reports whether one has been, and still counts.
func (m *Marks) HasRow(d *table.Declaration, row table.Row, now int64) bool {
	key := keyText(d, row)
	return m.keys[key] || slices.ContainsFunc(m.sweptKeys, func(swept sweptKeys) bool { return now < swept.until && swept.keys[key] })
}

func keyText(d *table.Declaration, row table.Row) string {
	return string(table.Batch(nil).Append(table.Op{Row: row.Pick(d.Key)}))
}

// NoteLossOfCoverage follows a refetch, through which readers keep rows that no coverage holds (T2).
func (m *Marks) NoteLossOfCoverage(at int64) {
	if m != nil {
		m.AnyRowAt = at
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

// Clear follows a sweep, which has recorded them. The rows' marks count for so many more milliseconds.
func (m *Marks) Clear(now, rowsCountFor int64) {
	m.sweptKeys = slices.DeleteFunc(m.sweptKeys, func(swept sweptKeys) bool { return now >= swept.until })
	m.sweptKeys = append(m.sweptKeys, sweptKeys{keys: m.keys, until: now + rowsCountFor})
	clear(m.partitions)
	clear(m.entries)
	m.keys = map[string]bool{}
	m.HasAnyRow = false
}
