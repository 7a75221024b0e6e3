// Package writes owns the life of an app's write in the store. [Make] applies it and puts it in
// the outbox, [BeginUpload] gives it out, [RecordOutcomes] takes what became of its upload, and confirm.go
// takes it off the rows once the server's versions have its effect.
package writes

import (
	"slices"

	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/sqlite"
)

// collectionsOf names those in which a write is still on top of the server's rows.
func collectionsOf(db *sqlite.Conn, write uint64) ([]string, error) {
	found, err := db.Rows("select distinct +collection from tabstep_ops where write = ? order by 1", sqlite.Uint(write))
	names := make([]string, len(found))
	for i, row := range found {
		names[i] = row[0].Bytes
	}
	return names, err
}

// eachEditor visits the collections in which a write is still on top of the server's rows.
func eachEditor(ch *change.Change, write uint64, visit func(*change.Editor) error) error {
	names, err := collectionsOf(ch.DB, write)
	if err != nil {
		return err
	}
	for _, name := range names {
		editor, err := ch.Editor(name)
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
