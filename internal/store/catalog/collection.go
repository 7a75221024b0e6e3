package catalog

import (
	"encoding/json"
	"slices"

	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A Collection is read from the file for each request, so a rollback leaves nothing
// behind in memory. [wire.State] explains the fields that it shares.
type Collection struct {
	db          *sqlite.Conn
	Declaration *table.Declaration
	// Spec is the text that the declaration was parsed from.
	Spec string
	// AppVersion is the app's when these columns were declared.
	AppVersion int64

	Life                Life
	Generation          uint64
	Revision            wire.Revision
	Seq                 uint64
	Epoch, RowsEpoch    uint64
	Cursor, StageCursor string
	SyncedAt            int64
	Counts              wire.OutboxCounts
	// FollowedSince is the seq from which the store has been given every change to the server's rows, though
	// not all the rows themselves. It is 0 if that is not known.
	FollowedSince uint64
	// Swaps counts the times that a shadow has taken the table's place. It keeps the names of a
	// shadow's indexes apart from the table's, since an index cannot be renamed.
	Swaps     int
	Evictions wire.Evictions
	// AwaitsMerge is true while the search index may still hold the words of evicted rows.
	AwaitsMerge bool
	// KeyRefs has those of every declaration that the collection has had. An unsent write may hold a temporary
	// key in a column whose relation a later page has left out.
	KeyRefs []table.KeyRef
	// Partition is nil unless this is one partition of a collection.
	Partition *Partition
}

// Redeclare gives the collection another declaration, and the text that it was parsed from.
func (c *Collection) Redeclare(d *table.Declaration, spec string) {
	c.Declaration, c.Spec = d, spec
	for _, ref := range d.Spec.KeyRefs {
		if !slices.Contains(c.KeyRefs, ref) {
			c.KeyRefs = append(slices.Clip(c.KeyRefs), ref)
		}
	}
}

// Name returns the collection's name.
func (c *Collection) Name() string { return c.Declaration.Name }

// NameValue returns the name as an argument for SQL.
func (c *Collection) NameValue() table.Value { return table.TextValue(c.Name()) }

// Table returns the table that readers see.
func (c *Collection) Table() rows.Table {
	t := rows.Visible(c.db, c.Declaration, c.Swaps)
	t.Partition = c.target().Partition
	return t
}

func (c *Collection) target() wire.Target {
	target := wire.TargetOf(c.Declaration)
	if c.Partition != nil {
		target.Partition = c.Partition.Name
	}
	return target
}

// Shadow returns the table that a stage fills.
func (c *Collection) Shadow() rows.Table { return c.Table().Shadow() }

// State returns what tabs are told of the collection, but for its cursors.
func (c *Collection) State() wire.State {
	var lsn uint64
	if c.Partition != nil {
		lsn = c.Partition.LSN
	}
	return wire.State{
		LSN:            lsn,
		Target:         c.target(),
		Generation:     c.Generation,
		Revision:       c.Revision,
		Seq:            c.Seq,
		Epoch:          c.Epoch,
		RowsEpoch:      c.RowsEpoch,
		Obsolete:       c.Life.IsObsolete(),
		Loaded:         c.Life.IsLoaded(),
		Whole:          c.Life.IsWhole(),
		OnDemandCursor: c.Life.HasOnDemandCursor(),
		SyncedAt:       c.SyncedAt,
		Stage:          c.Life.Stage(),
		Counts:         c.Counts,
		Evictions:      c.Evictions,
	}
}

// Invalidate makes the rows obsolete and forgets all coverage. It begins an epoch in which
// no coverage that is still on its way will count.
func (c *Collection) Invalidate() error {
	c.Epoch++
	c.FollowedSince = 0
	c.Life.Apply(Invalidated)
	if c.Partition != nil {
		c.Partition.LSN, c.Partition.ConfirmedThrough = 0, 0
	}
	if err := c.Txids().dropSnapshots(); err != nil {
		return err
	}
	return c.Coverage().Clear()
}

// Reset gives up the cursor too.
func (c *Collection) Reset() error {
	c.Cursor = ""
	c.Life.Apply(Reset)
	return c.Invalidate()
}

// Save writes the collection to the file. A partition is saved with its parent.
func (c *Collection) Save() error {
	if c.Partition != nil {
		if err := c.savePartition(); err != nil {
			return err
		}
		return c.Root().Save()
	}
	state, _ := json.Marshal(recordOf(c))
	return c.db.Run("insert into tabstep_collections values (?1, ?2, ?3) on conflict do update set state = ?2, spec = ?3",
		c.NameValue(), table.TextValue(string(state)), table.TextValue(c.Spec))
}
