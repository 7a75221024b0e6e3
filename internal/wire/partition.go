package wire

import (
	"time"

	"github.com/tabstep/tabstep/internal/fault"
)

// UsesRenewal is how often a tab repeats its [Uses].
const UsesRenewal = 5 * time.Second

// Uses tells all tabs what one tab needs of a collection that has partitions, or whose rows are evicted by age.
// It holds for a while, so that a tab which dies leaves nothing behind.
type Uses struct {
	Target
	// Count orders the messages of the tab.
	Tab   string
	Count uint64
	// Partitions names those that are to be synced.
	Partitions []string
	// ShowsAnyRow is true while the tab has a live query of which the store cannot tell what rows it shows.
	ShowsAnyRow bool
}

func (m *Uses) code(c *codec) {
	m.Target.code(c)
	text(c, &m.Tab)
	number(c, &m.Count)
	c.texts(&m.Partitions)
	c.flags(&m.ShowsAnyRow)
}

// SweepSoon tells all tabs that an owner will sweep a collection in a term that may not know what they read.
type SweepSoon struct {
	Target
	Term string
}

func (m *SweepSoon) code(c *codec) {
	m.Target.code(c)
	text(c, &m.Term)
}

// Sweep records what of a collection is in use, and evicts some of what has been unused for too long.
type Sweep struct {
	Target
	// Partitions names those that have been synced since the last sweep.
	Partitions []string
	// ShowsAnyRow is true if it is so of any tab. Then nothing is evicted.
	ShowsAnyRow bool
	// MadeIn is the term that the owner knew of. A later one evicts nothing, since tabs have yet to read their rows in it.
	// It is empty in a sweep that the store makes by itself.
	MadeIn string
}

// ChangesStore implements [Body].
func (*Sweep) ChangesStore() bool { return true }

func (m *Sweep) code(c *codec) {
	m.Target.code(c)
	text(c, &m.MadeIn)
	c.texts(&m.Partitions)
	c.flags(&m.ShowsAnyRow)
}

// Evict takes the server's rows that match a query out of the store, with their coverage (P3).
type Evict struct {
	Target
	Query string
}

// ChangesStore implements [Body].
func (*Evict) ChangesStore() bool { return true }

func (m *Evict) code(c *codec) {
	m.Target.code(c)
	text(c, &m.Query)
}

// ConfirmUnseen has a partition that the server refuses confirm the accepted writes up to a number, since their echoes cannot come.
type ConfirmUnseen struct {
	Target
	Through uint64
}

// ChangesStore implements [Body].
func (*ConfirmUnseen) ChangesStore() bool { return true }

func (m *ConfirmUnseen) code(c *codec) {
	m.Target.code(c)
	number(c, &m.Through)
}

// FindAwaited asks which partitions have yet to confirm accepted writes.
type FindAwaited struct{ Target }

// ChangesStore implements [Body].
func (*FindAwaited) ChangesStore() bool { return false }

// An AwaitedPartition has yet to confirm some accepted writes, of which Last numbers the last.
type AwaitedPartition struct {
	Partition string
	Last      uint64
}

func (m *AwaitedPartition) code(c *codec) {
	text(c, &m.Partition)
	number(c, &m.Last)
}

// ListPartitions asks what is stored of each partition, for the inspector. Each row of the [Result] has
// a name, whether its first load is over, a count of rows, their bytes, and when it was last used.
type ListPartitions struct{ Target }

// ChangesStore implements [Body].
func (*ListPartitions) ChangesStore() bool { return false }

// Shrink gives the file's free pages back to the browser, a piece at a time. The store asks that of itself.
type Shrink struct{}

// ChangesStore implements [Body]. No row and no number changes.
func (*Shrink) ChangesStore() bool { return false }
func (*Shrink) code(*codec)        {}

// A PartitionUse names a partition that a window of a nested query has looked into. If the
// name is empty, the level fixes no partition.
type PartitionUse struct {
	Level     int
	Partition string
}

func (m *PartitionUse) code(c *codec) {
	number(c, &m.Level)
	text(c, &m.Partition)
}

// Evictions counts the commits that have evicted rows of a collection.
type Evictions struct {
	All uint64 `json:"all"`
	// Asked counts those that were not for age. No reader keeps their rows.
	Asked uint64 `json:"asked"`
}

func (m *Evictions) code(c *codec) { number(c, &m.All, &m.Asked) }

// IsRefusal reports whether a source has stopped, and will not try again by itself.
func (s Status) IsRefusal() bool { return s.Connection == Stopped && s.Error != fault.Error{} }
