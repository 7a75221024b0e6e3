package writes

import (
	"slices"

	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// joinLastWrite makes a lone update a part of the outbox's last write, and returns that one's id. It
// returns none unless that write has not been sent (R3), has the same meta, and is one op on the same row.
func (mk *maker) joinLastWrite(editor *change.Editor, update overlay.Op) (id string, err error) {
	found, err := Entries(mk.change.DB, "order by n desc limit 1")
	if len(found) == 0 {
		return "", err
	}
	last := found[0]
	isUnsent := last.State == outbox.Pending && last.N > mk.sentThrough
	if !isUnsent || last.Meta != mk.request.Meta || update.Verb != table.Update {
		return "", nil
	}
	ops, err := editor.Writer.OpsOf(last.N)
	if err != nil || len(ops) != 1 {
		return "", err
	}
	d, earlier := editor.Collection.Declaration, ops[0]
	// The body differs if the write has more to it than this op: other ops, an action, an expectation, or columns that have since been dropped.
	if contentOfLoneOp(d, earlier) != last.Content || d.CompareKeys(earlier.Row, update.Row) != 0 {
		return "", nil
	}
	refersToItself, err := refersToKeyOf(mk.change.DB, last.N, editor.Collection, update)
	if err != nil || refersToItself {
		return "", err
	}
	joined, canJoin := earlier.Then(d, update)
	if !canJoin {
		return "", nil
	}
	if err := editor.Writer.ReplaceOnlyOp(last.N, joined); err != nil {
		return "", err
	}
	last.Content = contentOfLoneOp(d, joined)
	return last.ID, OutboxOf(mk.change).put(last, outbox.Pending)
}

// refersToKeyOf reports whether an update sets a column to a temporary key of a write. Within that write's
// insert, the server could not replace it.
func refersToKeyOf(db *sqlite.Conn, write uint64, c *catalog.Collection, update overlay.Op) (bool, error) {
	keys, err := waitingKeys(db, write)
	byName := keysByName(keys)
	return slices.ContainsFunc(keysHeldIn(c, update.Row), func(held heldKey) bool {
		_, isOfWrite := byName[held.name]
		return isOfWrite && !slices.Contains(c.Declaration.Key, held.column)
	}), err
}

func contentOfLoneOp(d *table.Declaration, op overlay.Op) string {
	var content outbox.Content
	addToContent(&content, d, op, nil, nil)
	return content.Encode()
}
