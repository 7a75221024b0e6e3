// Package change owns one SQLite transaction in the making, and the notice that tells tabs of it.
// Whatever changes the file does so through a [Change].
package change

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store/apply"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A Change is one SQLite transaction in the making.
type Change struct {
	DB      *sqlite.Conn
	Catalog *catalog.Catalog
	// NoticeLimits and OnPut outlive the change. OnPut is told of each row that is stored or deleted.
	NoticeLimits *NoticeLimits
	OnPut        func(rows.Table, table.Row)

	// At is the time, in Unix milliseconds.
	At int64
	// SeqBefore is the store's seq before the change.
	SeqBefore uint64
	// Info takes the place of the store's once the change is committed.
	Info wire.StoreInfo
	// Dirty is false while nothing has been written, so that a request which changes
	// nothing needs neither a flush nor room on the disk.
	Dirty bool
	// LeavesLongWAL is set by a change that has written much.
	LeavesLongWAL bool
	// HasPutWrittenRow is true once a partition has changed its copy of a row that a write touches.
	HasPutWrittenRow bool
	// Evicted names the collections that the change evicts rows of.
	Evicted []string

	parts       []wire.Part
	editors     []*Editor
	afterCommit []func()
}

// AfterCommit has a function called if the change is committed. It is for what the store keeps in memory.
func (ch *Change) AfterCommit(do func()) { ch.afterCommit = append(ch.afterCommit, do) }

// Committed calls those functions.
func (ch *Change) Committed() {
	for _, do := range ch.afterCommit {
		do()
	}
}

// NextSeq is the seq that the change takes if readers will see it, however many collections it touches.
func (ch *Change) NextSeq() uint64 { return ch.SeqBefore + 1 }

// IsVisible reports whether readers will see the change.
func (ch *Change) IsVisible() bool { return len(ch.parts) > 0 }

// SeqAfter is the store's seq once the change is committed.
func (ch *Change) SeqAfter() uint64 {
	if ch.IsVisible() {
		return ch.NextSeq()
	}
	return ch.SeqBefore
}

// Parts returns what readers will be told of each collection.
func (ch *Change) Parts() []wire.Part { return ch.parts }

// Announce adds a visible change of a collection to the notice.
func (ch *Change) Announce(c *catalog.Collection, part wire.Part) {
	c.Seq = ch.NextSeq()
	c.Root().Seq = c.Seq
	if c.Life.IsObsolete() && !c.Declaration.IsPartitioned() {
		ch.Catalog.Marks(c.Declaration).NoteLossOfCoverage(ch.At)
	}
	part.Evictions = c.Root().Evictions
	part.Target = wire.TargetOf(c.Declaration)
	part.Generation = c.Generation
	part.Counts = c.Counts
	i := slices.IndexFunc(ch.parts, func(other wire.Part) bool { return other.Collection == part.Collection })
	if i < 0 {
		ch.parts = append(ch.parts, part)
		return
	}
	// A window takes one part for each seq, so a collection that changes twice is reloaded.
	part.Effect = max(wire.Reloaded, part.Effect, ch.parts[i].Effect)
	part.Changes, part.Old, part.Covered = nil, nil, nil
	ch.parts[i] = part
}

// AnnounceNew adds the making of a collection to the notice. The collection's own seq stays 0,
// which says that it has never had a row.
func (ch *Change) AnnounceNew(c *catalog.Collection) {
	ch.Announce(c, wire.Part{Effect: wire.Reloaded})
	c.Seq = 0
}

// Save writes a collection to the file.
func (ch *Change) Save(c *catalog.Collection) error {
	ch.Dirty = true
	if c.Partition != nil {
		c.Partition.UsedAt = cmp.Or(c.Partition.UsedAt, ch.At)
	}
	return c.Save()
}

// Add gives a new collection its tables, and saves it.
func (ch *Change) Add(c *catalog.Collection) error {
	if c.Declaration == outbox.KeysDeclaration {
		if err := ch.NeedFormat2(); err != nil {
			return err
		}
	}
	if err := ch.CreateTables(c); err != nil {
		return err
	}
	return ch.Save(c)
}

// NeedFormat2 is called before the file gets something that a release which reads only format 1 would misread.
func (ch *Change) NeedFormat2() error {
	format, err := ch.DB.Int("pragma user_version")
	if err != nil || format >= 2 {
		return err
	}
	return ch.DB.Exec("pragma user_version = 2")
}

// CreateTables makes a collection's tables anew, empty and with their indexes.
func (ch *Change) CreateTables(c *catalog.Collection) error {
	if c.Declaration.Enums() != nil {
		if err := ch.NeedFormat2(); err != nil {
			return err
		}
	}
	if err := c.Table().Create(true); err != nil {
		return err
	}
	if err := overlay.Create(c.Table()); err != nil {
		return err
	}
	if c.Declaration.IsPartitioned() {
		if err := catalog.CreatePartitionTables(c.Table().DB); err != nil {
			return err
		}
	}
	return c.Table().BuildIndexes()
}

// Resort makes a collection's tables anew with all that they hold, because the order of an enum has changed.
// SQLite cannot change a column's collation in place. The rows' tags are lost, so the collection must then be reset.
func (ch *Change) Resort(c *catalog.Collection) error {
	tables := []string{c.Table().Quoted()}
	if !c.Declaration.Spec.Local {
		tables = append(tables, overlay.BasesTable(c.Table()))
	}
	var setAside, putBack string
	for i, name := range tables {
		setAside += fmt.Sprintf("create table tabstep_resorted_%d as select * from %s;", i, name)
		putBack += fmt.Sprintf("insert into %s select * from tabstep_resorted_%d; drop table tabstep_resorted_%[2]d;", name, i)
	}
	if err := ch.DB.Exec(setAside); err != nil {
		return err
	}
	if err := ch.CreateTables(c); err != nil {
		return err
	}
	if err := ch.DB.Exec(putBack); err != nil {
		return err
	}
	return c.Table().Search().Build()
}

// Writer returns a writer whose rows are listed in a draft of the notice.
func (ch *Change) Writer(t rows.Table, draft *Draft) (*overlay.Writer, error) {
	w, err := overlay.NewWriter(t, func(op table.Op) {
		draft.add(op)
		ch.OnPut(t, op.Row)
	})
	if err == nil {
		w.Rows.OldRows = draft
	}
	return w, err
}

// UnlistedWriter returns a writer for a shadow, or for a table that tabs will reload.
func (ch *Change) UnlistedWriter(t rows.Table) (*overlay.Writer, error) {
	return overlay.NewWriter(t, func(op table.Op) { ch.OnPut(t, op.Row) })
}

// ReapplyWrites puts the unsettled writes on a table that has just been left with the server's rows alone.
func (ch *Change) ReapplyWrites(t rows.Table) error {
	w, err := ch.UnlistedWriter(t)
	if err != nil {
		return err
	}
	return w.Reapply()
}

// Applier returns an applier for the rows that readers see. With fromEmpty, it removes the server's rows first.
func (ch *Change) Applier(c *catalog.Collection, fromEmpty bool, draft *Draft) (*apply.Applier, error) {
	if c.Partition != nil {
		return ch.partitionApplier(c, fromEmpty, draft)
	}
	if fromEmpty {
		if err := c.Table().Clear(); err != nil {
			return nil, err
		}
		if err := ch.ReapplyWrites(c.Table()); err != nil {
			return nil, err
		}
	}
	w, err := ch.Writer(c.Table(), draft)
	if err != nil {
		return nil, err
	}
	return apply.New(w)
}

func (ch *Change) partitionApplier(c *catalog.Collection, fromEmpty bool, draft *Draft) (*apply.Applier, error) {
	copies, err := ch.Copies(c, draft)
	if err == nil && fromEmpty {
		err = copies.Clear()
	}
	if err != nil {
		return nil, err
	}
	// Rows move out when a membership ends, so they must leave the file as evicted ones do.
	return apply.ForPartition(copies, func() { ch.NoteEvicted(c.Root()) })
}

// NoteEvicted has what is left of some of a collection's rows cleared from the file, after the commit.
func (ch *Change) NoteEvicted(c *catalog.Collection) {
	c.AwaitsMerge = c.Table().Search().IsDeclared()
	ch.Evicted = append(ch.Evicted, c.Name())
}

// Copies returns a partition's versions of the server's rows, whose changes are listed in a draft.
func (ch *Change) Copies(c *catalog.Collection, draft *Draft) (apply.Copies, error) {
	w, err := ch.Writer(c.Table(), draft)
	known := map[string]uint64{}
	lsnOf := func(name string) (uint64, error) {
		if _, isKnown := known[name]; !isKnown {
			other, err := c.Root().FindPartition(name)
			if err != nil {
				return 0, err
			}
			known[name] = other.Partition.LSN
		}
		return known[name], nil
	}
	copies := apply.Copies{Writer: w, Values: c.Partition.Values, LSN: max(c.Partition.LSN, c.Partition.SubsetLSN), LSNOf: lsnOf}
	copies.OnWrittenRow = func() { ch.HasPutWrittenRow = true }
	return copies, err
}
