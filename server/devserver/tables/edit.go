package tables

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
)

// Edit is a user's request to change one row.
type Edit struct {
	Table string `json:"table"`
	// Op is insert, update, upsert or delete.
	Op  string `json:"op"`
	Row Fields `json:"row"`
	// Key finds the row of an update that changes its key.
	Key Fields `json:"key"`
}

// Fields holds JSON values by column name.
type Fields map[string]json.RawMessage

// Apply checks and stores edits in order. After an error the caller must roll back.
func Apply(tx *sqlfile.Tx, edits []Edit) ([]pg.Change, error) {
	changes := make([]pg.Change, len(edits))
	found := map[string]*Table{}
	for i, edit := range edits {
		var err error
		if found[edit.Table] == nil {
			found[edit.Table], err = FindByText(tx, edit.Table)
		}
		if err == nil {
			changes[i], err = found[edit.Table].apply(edit)
		}
		if err != nil {
			return nil, fmt.Errorf("changes[%d]: %w", i, err)
		}
	}
	return changes, nil
}

// FindByText is Find for a name that is not parsed yet.
func FindByText(tx *sqlfile.Tx, text string) (*Table, error) {
	name, err := pg.ParseName(text)
	if err != nil {
		return nil, fmt.Errorf("table: %w", err)
	}
	return Find(tx, name)
}

func (t *Table) apply(edit Edit) (pg.Change, error) {
	before, err := t.targetRow(edit)
	if err != nil {
		return pg.Change{}, err
	}
	var after pg.Row
	if edit.Op != "delete" {
		after, err = t.overlay(before, edit.Row)
		if err != nil {
			return pg.Change{}, err
		}
	}
	return t.checkAndWrite(before, after)
}

// checkAndWrite is Write for a change that must be checked first.
func (t *Table) checkAndWrite(before, after pg.Row) (pg.Change, error) {
	if after != nil {
		if err := t.checkConstraints(before, after); err != nil {
			return pg.Change{}, err
		}
	}
	return pg.Change{Table: t.Table, Old: before, New: after}, t.Write(before, after)
}

// targetRow returns the stored row that edit changes, or nil if it adds one.
func (t *Table) targetRow(edit Edit) (pg.Row, error) {
	if !slices.Contains([]string{"insert", "update", "upsert", "delete"}, edit.Op) {
		return nil, fmt.Errorf("op is %q, but must be insert, update, upsert or delete", edit.Op)
	}
	fields := edit.Row
	if edit.Key != nil {
		if edit.Op != "update" {
			return nil, errors.New("key is only for an update; give the key columns in row")
		}
		fields = edit.Key
	}
	named, err := t.overlay(nil, fields)
	if err != nil || edit.Op == "insert" {
		return nil, err
	}
	if i := slices.Index(t.KeyOf(named), pg.Value{}); i >= 0 {
		return nil, fmt.Errorf("key column %q needs a value", t.Columns[t.Key[i]].Name)
	}
	before, err := t.findByKey(t.KeyOf(named))
	if err == nil && before == nil && edit.Op != "upsert" {
		err = fmt.Errorf("table %s has no row with %s", t.Name, t.describeKey(named))
	}
	return before, err
}

// overlay returns a copy of base, which may be nil, with fields set.
func (t *Table) overlay(base pg.Row, fields Fields) (pg.Row, error) {
	row := make(pg.Row, len(t.Columns))
	copy(row, base)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		i, err := t.ColumnIndex(name)
		if err != nil {
			return nil, err
		}
		row[i], err = t.Columns[i].Type.FromJSON(fields[name])
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", name, err)
		}
	}
	return row, nil
}

// checkConstraints enforces NOT NULL and the primary key.
func (t *Table) checkConstraints(before, after pg.Row) error {
	if err := t.checkNotNull(after); err != nil {
		return err
	}
	if before != nil && slices.Equal(t.KeyOf(before), t.KeyOf(after)) {
		return nil
	}
	existing, err := t.findByKey(t.KeyOf(after))
	if existing != nil {
		return fmt.Errorf("table %s already has a row with %s", t.Name, t.describeKey(after))
	}
	return err
}

func (t *Table) checkNotNull(row pg.Row) error {
	for i, column := range t.Columns {
		if !row[i].Valid && !column.Type.Nullable {
			return fmt.Errorf("column %q is not nullable and needs a value", column.Name)
		}
	}
	return nil
}

func (t *Table) describeKey(row pg.Row) string {
	parts := make([]string, len(t.Key))
	for i, column := range t.Key {
		parts[i] = fmt.Sprintf("%s = %q", t.Columns[column].Name, row[column].Text)
	}
	return strings.Join(parts, " and ")
}
