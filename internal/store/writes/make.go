package writes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/scan"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A maker applies one write.
type maker struct {
	change  *change.Change
	request *wire.Write
	// number is the write's. The write takes this seq, so no other has the number.
	number uint64
	// sentThrough numbers the last write that may have been sent.
	sentThrough uint64

	cascade cascade
	// content has the ops that go to the server.
	content outbox.Content
	// joinedID is that of the write which this one has been coalesced with, if any.
	joinedID string
}

// Make applies an app's write, and appends what is not local to the outbox (D6). The writes up to sentThrough may have been sent.
func Make(ch *change.Change, m *wire.Write, sentThrough uint64) error {
	if m.Repeated {
		_, wasMade, err := FindMade(ch.DB, m.ID)
		if err != nil || wasMade {
			return err
		}
	}
	mk := &maker{change: ch, request: m, number: ch.NextSeq(), sentThrough: sentThrough}
	mk.cascade = cascade{change: ch, write: mk.number, along: m.Cascades}
	mk.content = outbox.Content{Action: m.Action, Args: cmp.Or(m.Args, "null")}
	for _, group := range m.Edits {
		if err := mk.applyGroup(group); err != nil {
			return err
		}
	}
	if err := mk.cascade.run(); err != nil {
		return err
	}
	if err := rememberMade(ch.DB, m.ID, mk.joinedID); err != nil {
		return err
	}
	// An action is uploaded even if it predicts nothing (R4).
	if len(mk.content.Ops) == 0 && m.Action == "" {
		return nil
	}
	entry := outbox.Entry{N: mk.number, ID: m.ID, State: outbox.Pending, Created: m.At, Meta: m.Meta, Content: mk.content.Encode()}
	return OutboxOf(ch).Add(entry)
}

func (mk *maker) applyGroup(group wire.CollectionOps) error {
	editor, err := mk.change.EditorOf(group.Target)
	if err != nil {
		return err
	}
	d := editor.Collection.Declaration
	if d == outbox.Declaration || d == outbox.KeysDeclaration {
		return group.Outdated()
	}
	return group.Ops.Each(len(d.Columns), func(given table.Op) error {
		op, terms, err := overlay.ReadOp(d, given)
		if err != nil {
			return err
		}
		expected, err := d.ParseCells(terms.Expect)
		if err != nil {
			return err
		}
		return mk.applyOp(editor, op, expected)
	})
}

// applyOp is given the values that the op expects its row to have.
func (mk *maker) applyOp(editor *change.Editor, op overlay.Op, expected table.Row) error {
	d, w := editor.Collection.Declaration, editor.Writer
	refs, err := keysOf(mk.change).prepareOp(editor.Collection, mk.number, op, expected)
	if err != nil {
		return err
	}
	shown, err := w.Rows.Get(op.Row)
	if err != nil {
		return err
	}
	if err := cmp.Or(checkExpected(d, shown, expected), checkOp(d, shown, op)); err != nil {
		return err
	}
	if op.Verb == table.Delete {
		mk.cascade.noteDeleted(editor, shown.Row)
	}
	if d.Spec.Local {
		return w.Rows.Put(op.On(d, shown))
	}
	if mk.request.Coalesce && !hasAnyValue(expected) {
		mk.joinedID, err = mk.joinLastWrite(editor, op)
		if err != nil || mk.joinedID != "" {
			return err
		}
	}
	addToContent(&mk.content, d, op, expected, refs)
	return w.AddOp(mk.number, shown, op)
}

func hasAnyValue(row table.Row) bool {
	return slices.ContainsFunc(row, func(value table.Value) bool { return value.Class != table.Absent })
}

// checkOp checks one op of a write against its row as that is shown.
func checkOp(d *table.Declaration, shown table.Op, op overlay.Op) error {
	switch {
	case op.Inserts() && shown.Verb == table.Upsert:
		return duplicateKey(d, op.Row)
	case op.Verb == table.Update && shown.Verb == table.Delete:
		return fault.New(fault.MissingRow, "%s has no stored row with the key %s to update, and nothing of the write was kept", d.Name, d.ShowKey(op.Row))
	}
	for _, column := range op.ChangedColumns() {
		c, change := d.Columns[column], op.Changes[column]
		if _, err := change.Apply(c.Type, shown.Row[column]); err != nil {
			return fault.New(fault.InvalidValue, "%s() cannot change %s.%s, which is %s: %v. Nothing of the write was kept", change.Kind, d.Name, c.Name, c.Type, err)
		}
	}
	return d.Check(op.On(d, shown))
}

func duplicateKey(d *table.Declaration, row table.Row) error {
	return fault.New(fault.DuplicateKey, "%s has a row with the key %s already, and nothing of the write was kept; update that row, or use another key", d.Name, d.ShowKey(row))
}

func checkExpected(d *table.Declaration, shown table.Op, expected table.Row) error {
	for column, want := range expected {
		c, have := d.Columns[column], shown.Row[column]
		switch {
		case want.Class == table.Absent:
		case !c.Type.Ordered() && want.Class != table.Null:
			return fault.New(fault.InvalidValue, "%s.%s is JSON, which can only be expected to be null", d.Name, c.Name)
		case shown.Verb == table.Delete:
			return fault.New(fault.WriteRejected, "the write expects values in the row %s of %s, which is not stored", d.ShowKey(shown.Row), d.Name)
		case !c.Type.Ordered() && strings.TrimSpace(have.Bytes) == "null":
			// The app cannot tell JSON's null from SQL's.
		case c.Type.Compare(have, want) != 0:
			show := func(value table.Value) string { return fault.Excerpt(string(c.Type.AppendCell(nil, value))) }
			return fault.New(fault.WriteRejected, "the write expects %s.%s to be %s, but it is %s", d.Name, c.Name, show(want), show(have))
		}
	}
	return nil
}

// addToContent adds an op as it is uploaded.
func addToContent(content *outbox.Content, d *table.Declaration, op overlay.Op, expected table.Row, refs scan.Object) {
	uploaded := outbox.Op{Collection: d.Name, Verb: verbName(op), Key: forServer(d, d.KeyOf(op.Row)), Expect: forServer(d, expected), Refs: refs}
	values := slices.Clone(op.Row)
	for column := range values {
		namesRow := op.Verb != table.Upsert && slices.Contains(d.Key, column)
		if namesRow || d.IsServerSet(column) {
			values[column] = table.Value{}
		}
	}
	uploaded.Values = forServer(d, values)
	for _, column := range op.ChangedColumns() {
		c, change := d.Columns[column], op.Changes[column]
		operand := scan.Object{{Name: string(change.Kind), JSON: string(c.Type.AppendForServer(nil, change.Operand))}}
		uploaded.Changes = append(uploaded.Changes, scan.Field{Name: c.Name, JSON: operand.String()})
	}
	lacksColumns := op.Verb == table.Upsert && len(d.Spec.ServerSet) > 0
	isPlain := !lacksColumns && !op.Replaces && len(uploaded.Changes)+len(uploaded.Expect)+len(refs) == 0
	content.IsVersion2 = content.IsVersion2 || !isPlain
	content.Ops = append(content.Ops, uploaded)
}

func verbName(op overlay.Op) string {
	switch {
	case op.Replaces:
		return "upsert"
	case op.Inserts():
		return "insert"
	case op.Verb == table.Update:
		return "update"
	}
	return "delete"
}

// forServer returns the columns that a row has, as an upload spells them.
func forServer(d *table.Declaration, row table.Row) scan.Object {
	if !hasAnyValue(row) {
		return nil
	}
	return scan.New(string(d.AppendObject(nil, row, table.Type.AppendForServer))).Object()
}
