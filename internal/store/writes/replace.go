package writes

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/scan"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// This file puts the server's keys in the place of temporary ones, in the commit that accepts their write (R2).

// A keyChange is one element of the keys that an upload has resolved with.
type keyChange struct {
	Collection string
	From, To   map[string]json.RawMessage
}

// readRealKeys returns a write's temporary keys with their outcomes, given the JSON that its upload has returned.
// An action need not name them all. For any other write, that is a failure of the upload.
func readRealKeys(ch *change.Change, entry outbox.Entry, returned string) ([]outbox.Key, error) {
	if !entry.IsVersion2() {
		return nil, nil
	}
	keys, err := waitingKeys(ch.DB, entry.N)
	if len(keys) == 0 {
		return nil, err
	}
	content, err := entry.DecodeContent()
	if err != nil {
		return nil, err
	}
	realKeys := parseKeyChanges(returned)
	for i, key := range keys {
		real, isValid, err := normalKey(ch, key.KeyName, realKeys[key.KeyName])
		switch {
		case err != nil:
			return nil, err
		case isValid:
			keys[i].State, keys[i].Outcome = outbox.KeyReplaced, real
		case content.Action != "":
			keys[i].State, keys[i].Outcome = outbox.KeyFailed, "the action "+content.Action+" returned no key for it"
		default:
			const message = "the server has the write, but the upload gave no valid key for the temporary %s.%s %s; resolve with the whole answer, { txid, keys }"
			return nil, fault.New(fault.UploadFailed, message, key.Collection, key.Column, key.Temporary)
		}
	}
	return keys, nil
}

// parseKeyChanges returns the JSON of each real value. It leaves out what has the wrong form.
func parseKeyChanges(returned string) map[outbox.KeyName]string {
	var changes []keyChange
	_ = json.Unmarshal([]byte(returned), &changes)
	realKeys := map[outbox.KeyName]string{}
	for _, one := range changes {
		for column, temporary := range one.From {
			name := outbox.KeyName{Collection: one.Collection, Column: column, Temporary: scan.New(string(temporary)).Scalar()}
			realKeys[name] = string(one.To[column])
		}
	}
	return realKeys
}

// normalKey returns a real key as text, if it is a value of its column. One whose column is gone is taken as it is.
func normalKey(ch *change.Change, name outbox.KeyName, cell string) (text string, isValid bool, err error) {
	keyType, _ := table.ParseType("text")
	c, err := ch.Catalog.Find(name.Collection)
	if c != nil {
		if column, err := c.Declaration.Column(name.Column); err == nil {
			keyType = c.Declaration.Columns[column].Type
		}
	}
	value, isValid := keyType.ParseCell(cell)
	if !isValid || value.Class == table.Null {
		return "", false, err
	}
	return keyType.PostgresText(value), true, err
}

// replaceKeys gives the real keys to the write that inserted the rows, to the later writes and to the local rows.
func replaceKeys(ch *change.Change, entry outbox.Entry, keys []outbox.Key) error {
	if len(keys) == 0 {
		return nil
	}
	if err := keysOf(ch).settle(keys); err != nil {
		return err
	}
	replaced := slices.DeleteFunc(slices.Clone(keys), func(key outbox.Key) bool { return key.State != outbox.KeyReplaced })
	failed := slices.DeleteFunc(keys, func(key outbox.Key) bool { return key.State != outbox.KeyFailed })
	if err := rejectReferrers(ch, failed); err != nil {
		return err
	}
	rewritten, err := replaceInBodies(ch, replaced)
	if err != nil {
		return err
	}
	return replaceInRows(ch, append(rewritten, sqlite.Uint(entry.N)), keysByName(replaced))
}

// FailKeysOfLostWrites follows a salvage. It gives up the temporary keys whose inserts were not saved, and the writes that have them.
func FailKeysOfLostWrites(ch *change.Change) error {
	const withoutWrite = "where state = ? and write not in (select n from tabstep_writes where state = ?) order by write"
	lost, err := readKeys(ch.DB, withoutWrite, table.TextValue(string(outbox.KeyWaiting)), stateValue(outbox.Pending))
	if err != nil {
		return err
	}
	for i := range lost {
		lost[i].State, lost[i].Outcome = outbox.KeyFailed, "its insert was lost with a damaged file"
	}
	if err := keysOf(ch).settle(lost); err != nil {
		return err
	}
	return rejectReferrers(ch, lost)
}

func rejectReferrers(ch *change.Change, failed []outbox.Key) error {
	referrers, err := keysOf(ch).findReferrers(failed)
	if len(referrers) == 0 {
		return err
	}
	entries := make([]outbox.Entry, len(referrers))
	for i, one := range referrers {
		entries[i] = one.entry
		entries[i].State = outbox.Rejected
		entries[i].Error = fault.Error{Code: fault.WriteRejected, Message: "it refers to a row by a temporary key, and " + one.uses[0].key.Outcome}
	}
	return rollBack(ch, entries...)
}

// replaceInBodies returns the numbers of the writes that it has changed. None has been sent, since each is behind the insert.
func replaceInBodies(ch *change.Change, keys []outbox.Key) (numbers []table.Value, err error) {
	referrers, err := keysOf(ch).findReferrers(keys)
	if err != nil {
		return nil, err
	}
	for _, one := range referrers {
		for _, use := range one.uses {
			use.field.JSON = spellLike(use.field.JSON, use.key.Outcome)
		}
		one.entry.Content = one.content.Encode()
		if err := OutboxOf(ch).put(one.entry, outbox.Pending); err != nil {
			return nil, err
		}
		numbers = append(numbers, sqlite.Uint(one.entry.N))
	}
	return numbers, nil
}

// spellLike returns a real key as JSON. It is a number if the temporary one was, and otherwise a string.
func spellLike(temporaryJSON, real string) string {
	if _, err := strconv.ParseInt(real, 10, 64); err == nil && !strings.HasPrefix(temporaryJSON, `"`) {
		return real
	}
	return scan.Quote(real)
}

func replaceInRows(ch *change.Change, numbers []table.Value, keys map[outbox.KeyName]outbox.Key) error {
	collections, err := ch.Catalog.All()
	if err != nil {
		return err
	}
	for _, c := range collections {
		d := c.Declaration
		if len(c.KeyRefs) == 0 {
			continue
		}
		editor, err := ch.Editor(d.Name)
		if err != nil {
			return err
		}
		if d.Spec.Local {
			err = replaceInLocalRows(editor, keys)
		} else {
			err = editor.Writer.Rewrite(numbers, func(row table.Row) bool { return replaceInRow(c, row, keys) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// replaceInRow reports whether the row had any of the keys.
func replaceInRow(c *catalog.Collection, row table.Row, keys map[outbox.KeyName]outbox.Key) (hasChanged bool) {
	for _, held := range keysHeldIn(c, row) {
		key, isTemporary := keys[held.name]
		if value, fits := c.Declaration.Columns[held.column].Type.Parse(key.Outcome); isTemporary && fits {
			row[held.column] = value
			hasChanged = true
		}
	}
	return hasChanged
}

func replaceInLocalRows(editor *change.Editor, keys map[outbox.KeyName]outbox.Key) error {
	t, d := editor.Collection.Table(), editor.Collection.Declaration
	for _, ref := range editor.Collection.KeyRefs {
		column, err := d.Column(ref.Column)
		if err != nil {
			// A deploy has dropped the column.
			continue
		}
		for _, temporary := range temporariesFor(ref, d.Columns[column].Type, keys) {
			found, err := t.DB.Rows("select * from "+t.Quoted()+" where "+t.ColumnList([]int{column})+" = ?", temporary)
			if err != nil {
				return err
			}
			for _, row := range found {
				if err := replaceInLocalRow(editor, row, keys); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// temporariesFor returns those of the keys that a column can hold, in the order of their text.
func temporariesFor(ref table.KeyRef, columnType table.Type, keys map[outbox.KeyName]outbox.Key) (values []table.Value) {
	for name := range keys {
		value, fits := columnType.Parse(name.Temporary)
		if fits && name.Collection == ref.Collection && name.Column == ref.KeyColumn {
			values = append(values, value)
		}
	}
	slices.SortFunc(values, columnType.Compare)
	return values
}

func replaceInLocalRow(editor *change.Editor, old table.Row, keys map[outbox.KeyName]outbox.Key) error {
	d, rows := editor.Collection.Declaration, editor.Writer.Rows
	row := slices.Clone(old)
	replaceInRow(editor.Collection, row, keys)
	if d.CompareKeys(row, old) != 0 {
		// If another row has the new key, both stay, since neither exists anywhere else.
		other, err := rows.Get(row)
		if err != nil || other.Verb == table.Upsert {
			return err
		}
		if err := rows.Put(table.Op{Verb: table.Delete, Row: d.KeyOf(old)}); err != nil {
			return err
		}
	}
	return rows.Put(table.Op{Verb: table.Upsert, Row: row})
}
