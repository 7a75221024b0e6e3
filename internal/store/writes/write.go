// Package writes owns the life of an app's write in the store. [Make] applies it and puts it in
// the outbox, [RecordOutcome] takes what became of its upload, and confirm.go takes it off the
// rows once the server's versions have its effect.
package writes

import (
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// Make applies an app's write, and appends what is not local to the outbox (D6).
func Make(ch *change.Change, m *wire.Write) error {
	if m.Repeated {
		wasMade, err := ch.DB.Exists("select 1 from tabstep_written where id = ?", table.TextValue(m.ID))
		if err != nil || wasMade {
			return err
		}
	}
	if err := rememberID(ch.DB, m.ID); err != nil {
		return err
	}
	// The write takes this seq, so no other has the number.
	entry := outbox.Entry{N: ch.NextSeq(), ID: m.ID, State: outbox.Pending, Created: m.At, Meta: m.Meta}
	// uploaded has the ops that go to the server as JSON, each with a comma before it.
	var uploaded []byte
	cascade := cascade{change: ch, write: entry.N, along: m.Cascades}
	for _, group := range m.Edits {
		editor, err := ch.Editor(group.Collection)
		if err != nil {
			return err
		}
		d := editor.Collection.Declaration
		if d.Identity != group.Identity || d == outbox.Declaration {
			return group.Outdated()
		}
		err = group.Ops.Each(len(d.Columns), func(op table.Op) error {
			if !d.Spec.Local {
				uploaded = outbox.AppendOp(append(uploaded, ','), d, op)
			}
			shown, err := editor.Writer.Rows.Get(op.Row)
			if err != nil {
				return err
			}
			if op.Verb == table.Delete {
				cascade.noteDeleted(editor, shown.Row)
			}
			return applyOp(editor.Writer, entry.N, shown, op)
		})
		if err != nil {
			return err
		}
	}
	if err := cascade.run(); err != nil || len(uploaded) == 0 {
		return err
	}
	entry.Ops = "[" + string(uploaded[1:]) + "]"
	return OutboxOf(ch).Add(entry)
}

// The ids of the latest writes are kept, for a page whose runtime crashed before it could say that they were made.
const (
	keptIDs       = 4096
	pruneIDsEvery = 64
)

func rememberID(db *sqlite.Conn, id string) error {
	if err := db.Run("insert into tabstep_written (id) values (?)", table.TextValue(id)); err != nil {
		return err
	}
	count := db.Raw.LastInsertRowID()
	if count%pruneIDsEvery != 0 {
		return nil
	}
	return db.Run("delete from tabstep_written where n <= ?", table.IntValue(count-keptIDs))
}

// applyOp checks one op of a write against its row as that is shown, and applies it.
func applyOp(w *overlay.Writer, write uint64, shown, op table.Op) error {
	d := w.Table.Declaration
	switch {
	case op.Verb == table.Upsert && shown.Verb == table.Upsert:
		return fault.New(fault.DuplicateKey, "%s has a row with the key %s already, and nothing of the write was kept; update that row, or use another key", d.Name, d.ShowKey(op.Row))
	case op.Verb == table.Update && shown.Verb == table.Delete:
		return fault.New(fault.MissingRow, "%s has no stored row with the key %s to update, and nothing of the write was kept", d.Name, d.ShowKey(op.Row))
	}
	row := overlay.WithOp(shown, op)
	if err := d.Check(row); err != nil {
		return err
	}
	if d.Spec.Local {
		return w.Rows.Put(row)
	}
	return w.AddOp(write, shown, op)
}

// eachEditor visits the collections in which a write is still on top of the server's rows.
func eachEditor(ch *change.Change, write uint64, visit func(*change.Editor) error) error {
	names, err := ch.DB.Rows("select distinct +collection from tabstep_ops where write = ? order by 1", sqlite.Uint(write))
	if err != nil {
		return err
	}
	for _, row := range names {
		editor, err := ch.Editor(row[0].Bytes)
		if err != nil {
			return err
		}
		if err := visit(editor); err != nil {
			return err
		}
	}
	return nil
}

// Release lets go of the unsettled writes to a collection that no source will confirm any
// more. Its rows stay as they are shown, and the writes are still uploaded.
func Release(ch *change.Change, c *catalog.Collection) error {
	numbers, err := ch.DB.Rows("select distinct write from tabstep_ops where collection = ? order by write", c.NameValue())
	if err != nil {
		return err
	}
	if err := ch.DB.Run("delete from tabstep_ops where collection = ?", c.NameValue()); err != nil {
		return err
	}
	if err := overlay.Drop(c.Table()); err != nil {
		return err
	}
	return OutboxOf(ch).RemoveConfirmed(slices.Concat(numbers...)...)
}
