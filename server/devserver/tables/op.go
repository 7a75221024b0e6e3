package tables

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
	"github.com/tabstep/tabstep/server/devserver/writes"
	"github.com/tabstep/tabstep/server/upload"
)

// opApplier applies the ops of one write, and gathers their changes.
type opApplier struct {
	tx            *sqlfile.Tx
	rejectMissing bool
	// now is the same for all the ops, as in a transaction of Postgres's.
	now     time.Time
	changes []pg.Change
}

func refusef(format string, args ...any) error { return upload.Refusal(fmt.Sprintf(format, args...)) }

// apply returns what the table's defaults gave to the op's temporary key.
func (a *opApplier) apply(op upload.Op) (serverSet upload.Fields, err error) {
	name, err := writes.TableName(op)
	if err != nil {
		return nil, err
	}
	t, err := Find(a.tx, name)
	if err != nil {
		return nil, err
	}
	key, values, err := writes.Resolve(op, t.Table)
	if err != nil {
		return nil, err
	}
	var before, after pg.Row
	if op.Op != "insert" {
		before, err = t.findByKey(t.KeyOf(withFields(make(pg.Row, len(t.Columns)), key)))
		if err != nil {
			return nil, err
		}
	}
	if op.Op == "insert" || op.Op == "upsert" {
		after, err = a.insertedRow(t, before, values)
	} else {
		after, err = a.changedRow(t, before, op, values)
	}
	if err != nil || before == nil && after == nil {
		return nil, err
	}
	change, err := t.checkAndWrite(before, after)
	if err != nil {
		return nil, err
	}
	a.changes = append(a.changes, change)
	serverSet = upload.Fields{}
	for i, column := range t.Columns {
		if slices.Contains(op.TemporaryColumns(), column.Name) {
			serverSet[column.Name] = writes.KeyJSON(column.Type, after[i].Text)
		}
	}
	return serverSet, t.checkReferences(before, after)
}

// insertedRow returns the row that an insert or an upsert leaves. existing is the row that an upsert has found, or nil.
func (a *opApplier) insertedRow(t *Table, existing pg.Row, values []writes.Field) (pg.Row, error) {
	row, err := t.newRow(values, a.now)
	if err != nil || existing == nil {
		return row, err
	}
	// Postgres checks the row that it would insert before it finds the conflict.
	return withFields(existing, values), t.checkNotNull(row)
}

// changedRow returns the row that an update or a delete leaves of before. Either row is nil if it is gone.
func (a *opApplier) changedRow(t *Table, before pg.Row, op upload.Op, values []writes.Field) (pg.Row, error) {
	changes, err := t.resolveChanges(op.Changes)
	if err != nil {
		return nil, err
	}
	expected, err := t.resolveExpect(op.Expect)
	if err != nil {
		return nil, err
	}
	mustExist := op.Expect != nil || op.Op == "update" && (a.rejectMissing || t.Rules.RejectMissing)
	switch {
	case before == nil && mustExist:
		return nil, upload.Refusal(cmp.Or(t.Rules.MissingReason, fmt.Sprintf("the row of %q is gone", op.Collection)))
	case before == nil:
		return nil, nil
	}
	if err := t.checkExpected(before, expected); err != nil || op.Op == "delete" {
		return nil, err
	}
	after := withFields(before, values)
	for _, change := range changes {
		after[change.Column], err = change.applyTo(t.Columns[change.Column], before[change.Column])
		if err != nil {
			return nil, err
		}
	}
	return after, nil
}

func (t *Table) resolveExpect(expect upload.Fields) (expected []writes.Field, err error) {
	for _, name := range slices.Sorted(maps.Keys(expect)) {
		column, err := t.ColumnIndex(name)
		if err != nil {
			return nil, err
		}
		field := writes.Field{Column: column}
		switch {
		case string(expect[name]) == "null":
		case t.Columns[column].Type.Element().IsJSON():
			err = refusef("the JSON column %q can only be expected to be null", name)
		default:
			field, err = writes.ResolveField(t.Table, name, expect[name])
		}
		if err != nil {
			return nil, err
		}
		expected = append(expected, field)
	}
	return expected, nil
}

func (t *Table) checkExpected(row pg.Row, expected []writes.Field) error {
	for _, field := range expected {
		column := t.Columns[field.Column]
		actual := row[field.Column]
		if column.Type.IsJSON() && strings.TrimSpace(actual.Text) == "null" {
			// A browser cannot tell JSON's null from SQL's.
			actual = pg.Value{}
		}
		if !column.Type.NotDistinct(actual, field.Value) {
			return refusef("the column %q does not have the expected value", column.Name)
		}
	}
	return nil
}

func withFields(base pg.Row, fields []writes.Field) pg.Row {
	row := slices.Clone(base)
	for _, field := range fields {
		row[field.Column] = field.Value
	}
	return row
}
