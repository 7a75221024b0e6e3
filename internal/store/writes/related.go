package writes

import (
	"fmt"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// This file has what a write does to the rows that are related to its own.

// maxHiddenRows is how many synced rows one write hides by cascade. Any others go when the server deletes them.
const maxHiddenRows = 10_000

// follow returns the collection that a relation leads to, and the join. The collection is nil if
// another tab has dropped it, or declared it so that the relation no longer fits.
func follow(ch *change.Change, d *table.Declaration, to string, pairs []table.ColumnPair) (*catalog.Collection, table.Join, error) {
	related, err := ch.Catalog.Find(to)
	if related == nil {
		return nil, table.Join{}, err
	}
	join, misfit := table.ParseJoin(d, related.Declaration, pairs)
	if misfit != nil {
		return nil, join, nil
	}
	return related, join, nil
}

// A deletion is a row that a write has deleted, as it was shown. If it was not stored, it has only its key.
type deletion struct {
	editor *change.Editor
	row    table.Row
}

// A cascade takes away the rows that belong to those which a write has deleted.
type cascade struct {
	change *change.Change
	write  uint64
	along  []wire.Cascade
	// deleted has the rows whose related ones have yet to be taken away.
	deleted []deletion
	hidden  int
}

func (c *cascade) noteDeleted(editor *change.Editor, row table.Row) {
	if len(c.along) > 0 {
		c.deleted = append(c.deleted, deletion{editor: editor, row: row})
	}
}

// run comes after all of the write's own ops.
func (c *cascade) run() error {
	for ; len(c.deleted) > 0; c.deleted = c.deleted[1:] {
		parent := c.deleted[0]
		now, err := parent.editor.Writer.Rows.Get(parent.row)
		if err != nil {
			return err
		}
		// The row may have been inserted again, as an upsert's is.
		if now.Verb == table.Upsert {
			continue
		}
		for _, relation := range c.along {
			if err := c.takeAway(parent, relation); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *cascade) takeAway(parent deletion, relation wire.Cascade) error {
	parentDeclaration := parent.editor.Collection.Declaration
	if relation.From != parentDeclaration.Name {
		return nil
	}
	related, join, err := follow(c.change, parentDeclaration, relation.To, relation.Join)
	// A rejection could not bring a local row back, and no write would take a synced one off again.
	if related == nil || related.Declaration.Spec.Local != parentDeclaration.Spec.Local {
		return err
	}
	key, exists := join.KeyFrom(parent.row)
	if !exists {
		return nil
	}
	editor, err := c.change.Editor(related.Name())
	if err != nil {
		return err
	}
	d, t := related.Declaration, related.Table()
	most := maxHiddenRows - c.hidden
	if d.Spec.Local {
		most = query.NoLimit
	}
	find := fmt.Sprintf("select %s from %s where (%s) = %s limit ?", t.ColumnList(d.Key), t.Quoted(), t.ColumnList(join.To), sqlite.Parameters(len(key)))
	childKeys, err := c.change.DB.Rows(find, append(key, table.IntValue(int64(most)))...)
	if err != nil {
		return err
	}
	for _, childKey := range childKeys {
		if err := c.takeAwayRow(editor, d.RowOf(d.Key, childKey)); err != nil {
			return err
		}
	}
	return nil
}

func (c *cascade) takeAwayRow(editor *change.Editor, key table.Row) error {
	shown, err := editor.Writer.Rows.Get(key)
	if err != nil {
		return err
	}
	c.noteDeleted(editor, shown.Row)
	if editor.Collection.Declaration.Spec.Local {
		return editor.Writer.Rows.Put(table.Op{Verb: table.Delete, Row: key})
	}
	c.hidden++
	return editor.Writer.AddCascade(c.write, shown, overlay.Op{Verb: table.Delete, Row: key})
}

// coverNewRows records that the store has every row which refers to those that some confirmed writes have
// inserted. There were none before the insert, and a log that has brought all changes since then has brought the others.
func coverNewRows(ch *change.Change, d *table.Declaration, through uint64) error {
	for _, relation := range d.ForeignKeys() {
		related, join, err := follow(ch, d, relation.Collection, relation.Join)
		if err != nil {
			return err
		}
		if related == nil || related.FollowedSince == 0 {
			continue
		}
		const findInserts = "select op" + fromAcceptedOps + "and inserts = 1 and slot != ? and write >= ?"
		inserts, err := ch.DB.Rows(findInserts, table.TextValue(d.Name), sqlite.Uint(through), overlay.NoSlot, sqlite.Uint(related.FollowedSince))
		if err != nil {
			return err
		}
		for _, stored := range inserts {
			if err := coverNewRow(d, stored[0], related, join); err != nil {
				return err
			}
		}
	}
	return nil
}

func coverNewRow(d *table.Declaration, storedOp table.Value, related *catalog.Collection, join table.Join) error {
	insert, err := overlay.DecodeOp(d, storedOp)
	if err != nil {
		return err
	}
	key, exists := join.KeyFrom(insert.Row)
	if !exists {
		return nil
	}
	// This coverage includes any other of its key.
	const mostForKey = 1
	return related.Coverage().Add(query.Coverage{Filter: query.AnyOf(related.Declaration, join.To, [][]table.Value{key})}, mostForKey)
}
