package postgres

import (
	"errors"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// Commit is a transaction from the stream. Its TxID has 32 bits.
type Commit struct {
	pg.CommitPosition
	changes   []change
	truncated []uint32
}

type change struct {
	// layout is the table as it was when the row changed.
	layout   *pglogrepl.RelationMessage
	old, new pg.Row
}

// Transaction returns the commit's changes to a table. A change to another table is left as an empty one, so that
// every change keeps its index. It reports false if the table was truncated, or no longer has r's definition.
func (c *Commit) Transaction(r *Relation) (pg.Transaction, bool) {
	t := pg.Transaction{CommitPosition: c.CommitPosition}
	var checked *pglogrepl.RelationMessage
	for i, change := range c.changes {
		if change.layout.RelationID != r.entry.OID {
			continue
		}
		if change.layout != checked && !r.matchesLayout(change.layout) {
			return t, false
		}
		checked = change.layout
		for len(t.Changes) < i {
			t.Changes = append(t.Changes, pg.Change{Table: r.Table})
		}
		t.Changes = append(t.Changes, pg.Change{Table: r.Table, Old: change.old, New: change.new})
	}
	return t, !slices.Contains(c.truncated, r.entry.OID)
}

// matchesLayout reports whether the stream describes the table as r does, and sends whole old rows for it.
func (r *Relation) matchesLayout(layout *pglogrepl.RelationMessage) bool {
	hasFullIdentity := layout.ReplicaIdentity == 'f'
	sameName := r.Name == pg.Name{Schema: layout.Namespace, Table: layout.RelationName}
	sameColumn := func(a attribute, c *pglogrepl.RelationMessageColumn) bool {
		return a.Name == c.Name && a.TypeOID == c.DataType && a.TypeMod == c.TypeModifier
	}
	return hasFullIdentity && sameName && slices.EqualFunc(r.attributes, layout.Columns, sameColumn)
}

// decoder gathers pgoutput's messages into commits.
type decoder struct {
	layouts map[uint32]*pglogrepl.RelationMessage
	// current is nil between transactions.
	current *Commit
}

// decode returns a commit if the message completes one.
func (d *decoder) decode(data []byte) (done *Commit, err error) {
	message, err := pglogrepl.Parse(data)
	if err != nil {
		return nil, err
	}
	switch m := message.(type) {
	case *pglogrepl.RelationMessage:
		d.layouts[m.RelationID] = m
	case *pglogrepl.BeginMessage:
		d.current = &Commit{CommitPosition: pg.CommitPosition{TxID: int64(m.Xid), LSN: int64(m.FinalLSN)}}
	case *pglogrepl.InsertMessage:
		err = d.add(m.RelationID, nil, m.Tuple)
	case *pglogrepl.UpdateMessage:
		err = d.add(m.RelationID, m.OldTuple, m.NewTuple)
	case *pglogrepl.DeleteMessage:
		err = d.add(m.RelationID, m.OldTuple, nil)
	case *pglogrepl.TruncateMessage:
		d.current.truncated = append(d.current.truncated, m.RelationIDs...)
	case *pglogrepl.CommitMessage:
		done = d.current
		d.current = nil
	}
	return done, err
}

func (d *decoder) add(relation uint32, before, after *pglogrepl.TupleData) error {
	if d.current == nil || d.layouts[relation] == nil {
		return errors.New("the stream sent a change before its transaction or its table")
	}
	old := decodeRow(before, nil)
	d.current.changes = append(d.current.changes, change{d.layouts[relation], old, decodeRow(after, old)})
	return nil
}

// decodeRow converts a tuple. Postgres does not repeat the large (TOASTed) values that an update left alone, so those
// come from old.
func decodeRow(tuple *pglogrepl.TupleData, old pg.Row) pg.Row {
	if tuple == nil {
		return nil
	}
	row := make(pg.Row, len(tuple.Columns))
	for i, column := range tuple.Columns {
		switch {
		case column.DataType == pglogrepl.TupleDataTypeText:
			row[i] = pg.Text(string(column.Data))
		case column.DataType == pglogrepl.TupleDataTypeToast && old != nil:
			row[i] = old[i]
		}
	}
	return row
}
