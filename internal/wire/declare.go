package wire

import "github.com/tabstep/tabstep/internal/table"

// AnyVersion stands for the version of a tab that is no page of the app's, and so is never outdated.
const AnyVersion = -1

// Declare creates, changes and drops collections.
type Declare struct {
	// Specs holds a [table.Spec] as JSON for each collection.
	Specs []string
	Drop  []string
	// Version is the app's. Repeated is true if the tab has declared before, and then
	// replaces only what a lower version stored.
	Version    int64
	Repeated   bool
	Migrations []Migration
	// StopWriters declares nothing yet. It outdates the tabs that write to the local collections
	// which need a migration, so that the next one cannot be overtaken.
	StopWriters bool
	// CrashedRuntimes has the ids of the page's earlier runtimes, which have crashed.
	CrashedRuntimes []string
}

// ChangesStore implements [Body].
func (*Declare) ChangesStore() bool { return true }

func (m *Declare) code(c *codec) {
	c.texts(&m.Specs)
	c.texts(&m.Drop)
	c.texts(&m.CrashedRuntimes)
	number(c, &m.Version)
	c.flags(&m.Repeated, &m.StopWriters)
	list(c, &m.Migrations, func(m *Migration, c *codec) {
		text(c, &m.Collection)
		number(c, &m.Seq)
		text(c, &m.Rows)
	})
}

// A Migration has the new rows of a local collection, made from those that it had at Seq.
type Migration struct {
	Collection string
	Seq        uint64
	Rows       table.Batch
}

// FindRowsToMigrate asks for the rows of each local collection that no longer fit its spec in Specs.
type FindRowsToMigrate struct{ Specs []string }

// ChangesStore implements [Body].
func (*FindRowsToMigrate) ChangesStore() bool { return false }
func (m *FindRowsToMigrate) code(c *codec)    { c.texts(&m.Specs) }

// RowsToMigrate answers a [FindRowsToMigrate] for one collection.
type RowsToMigrate struct {
	// Spec is the stored one, and Version the app's when its columns were declared.
	Spec    string
	Version int64
	Seq     uint64
	Rows    table.Batch
}

func (m *RowsToMigrate) code(c *codec) {
	text(c, &m.Spec)
	number(c, &m.Version)
	number(c, &m.Seq)
	text(c, &m.Rows)
}

// SealForWipe readies the store to be wiped: unless it has unsent writes, it changes no more.
type SealForWipe struct{}

// ChangesStore implements [Body].
func (*SealForWipe) ChangesStore() bool { return true }
func (*SealForWipe) code(*codec)        {}

// AcknowledgeLoss says that the app has taken note of [StoreInfo.Loss].
type AcknowledgeLoss struct{}

// ChangesStore implements [Body].
func (*AcknowledgeLoss) ChangesStore() bool { return true }
func (*AcknowledgeLoss) code(*codec)        {}
