package store

import (
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/table"
)

// A writer applies ops to one relation.
type writer struct {
	*change
	r relation
	// changed is told of each row as it now stands.
	changed func(table.Op)

	upsert       *sqlite3.Stmt
	find, remove string
	key          []table.Value
	// tagged is true if any row of the relation may have tags.
	tagged bool
}

func (ch *change) apply(r relation, ops table.Batch, changed func(table.Op)) (err error) {
	name, width := quote(r.name), len(r.d.Columns)
	w := writer{change: ch, r: r, changed: changed, find: "select * from " + name + r.whereKey(), remove: "delete from " + name + r.whereKey()}
	if w.upsert, err = ch.db.statement("replace into " + name + " values (?" + strings.Repeat(", ?", width-1) + ")"); err != nil {
		return err
	}
	if w.tagged, err = ch.hasTags(r); err != nil {
		return err
	}
	return ops.Each(width, w.write)
}

func (w *writer) write(op table.Op) error {
	if op.Verb == table.Move {
		gone, err := w.move(w.r, op.Note)
		if err != nil {
			return err
		}
		return gone.Each(len(op.Row), w.write)
	}
	w.key = w.key[:0]
	for _, column := range w.r.d.Key {
		w.key = append(w.key, op.Row[column])
	}
	if op.Verb == table.Update {
		stored, err := w.db.rows(w.find, w.key...)
		if err != nil || len(stored) == 0 {
			return err
		}
		stored[0].Merge(op.Row)
		op.Verb, op.Row = table.Upsert, stored[0]
	}
	if op.Note != "" || w.tagged && op.Verb == table.Delete {
		w.tagged = true
		if err := w.retag(w.r, op); err != nil {
			return err
		}
	}
	if w.changed(op); op.Verb == table.Delete {
		return w.db.run(w.remove, w.key...)
	}
	return step(w.upsert, op.Row, nil)
}
