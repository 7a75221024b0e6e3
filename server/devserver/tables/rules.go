package tables

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/upload"
)

// Rules stand in for what a schema and an app's handler do with the uploads to a table. Edits are not held to them.
type Rules struct {
	// Defaults fill the columns that an insert or an upsert leaves out.
	Defaults map[string]Default `json:"defaults,omitempty"`
	// References says, for some columns, whose key they must hold.
	References map[string]Reference `json:"references,omitempty"`
	// RejectMissing refuses an update of a row that is gone.
	RejectMissing bool `json:"rejectMissing,omitempty"`
	// MissingReason, unless empty, words the refusal of an op whose row is gone.
	MissingReason string `json:"missingReason,omitempty"`
}

// Reference is the half of a foreign key that checks the referring row. It does nothing when the other row is deleted.
type Reference struct {
	Table string `json:"table"`
	// Reason, unless empty, words the refusal.
	Reason string `json:"reason,omitempty"`
}

// SetRules checks rules, and stores them in place of the table's present ones.
func (t *Table) SetRules(rules Rules) error {
	for name, given := range rules.Defaults {
		column, err := t.ColumnIndex(name)
		if err == nil {
			err = given.check(t.Table, t.Columns[column])
		}
		if err != nil {
			return fmt.Errorf("defaults: %w", err)
		}
	}
	for name, reference := range rules.References {
		_, columnErr := t.ColumnIndex(name)
		_, tableErr := t.referredTable(reference)
		if err := cmp.Or(columnErr, tableErr); err != nil {
			return fmt.Errorf("references: %w", err)
		}
	}
	encoded, err := json.Marshal(rules)
	if err != nil {
		return err
	}
	t.Rules = rules
	if err := t.tx.Exec(`DELETE FROM serials WHERE storage = ?`, t.storageName); err != nil {
		return err
	}
	return t.tx.Exec(`INSERT OR REPLACE INTO rules VALUES (?, ?)`, t.storageName, string(encoded))
}

func (t *Table) loadRules() error {
	var decodeErr error
	_, err := t.tx.First(func(row *sqlite3.Stmt) { decodeErr = row.ColumnJSON(0, &t.Rules) },
		`SELECT rules FROM rules WHERE storage = ?`, t.storageName)
	return errors.Join(err, decodeErr)
}

func (t *Table) referredTable(reference Reference) (*Table, error) {
	other, err := FindByText(t.tx, reference.Table)
	if err == nil && len(other.Key) != 1 {
		err = fmt.Errorf("the key of %s has more than one column", other.Name)
	}
	return other, err
}

// checkReferences refuses a row that has come to refer to one that does not exist. The row is stored already, so it
// may refer to itself.
func (t *Table) checkReferences(before, after pg.Row) error {
	if after == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(t.Rules.References)) {
		column, _ := t.ColumnIndex(name) // SetRules has checked it.
		value := after[column]
		if !value.Valid || before != nil && before[column] == value {
			continue
		}
		reference := t.Rules.References[name]
		other, err := t.referredTable(reference)
		if err != nil {
			return err
		}
		referred, err := other.findByKey(pg.Row{value})
		if err != nil {
			return err
		}
		if referred == nil {
			plain := fmt.Sprintf("the column %q refers to %q, which is not in the table %s", name, value.Text, other.Name)
			return upload.Refusal(cmp.Or(reference.Reason, plain))
		}
	}
	return nil
}
