package writes

import (
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/scan"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// KeptKeys is how many temporary keys are remembered after their writes have an outcome.
const KeptKeys = 1024

// temporaryKeys is the collection of temporary keys, as one change sees it.
type temporaryKeys struct{ change *change.Change }

func keysOf(ch *change.Change) temporaryKeys { return temporaryKeys{change: ch} }

// waitingKeys returns those that a pending write has inserted.
func waitingKeys(db *sqlite.Conn, write uint64) ([]outbox.Key, error) {
	return readKeys(db, "where write = ? and state = ?", sqlite.Uint(write), table.TextValue(string(outbox.KeyWaiting)))
}

// FirstWithKeys returns the oldest pending write that inserts a temporary key, or no entry.
func FirstWithKeys(db *sqlite.Conn) ([]outbox.Entry, error) {
	keys, err := readKeys(db, "where state = ? order by write limit 1", table.TextValue(string(outbox.KeyWaiting)))
	if len(keys) == 0 {
		return nil, err
	}
	return Entries(db, "where n = ?", sqlite.Uint(keys[0].Write))
}

func readKeys(db *sqlite.Conn, clause string, args ...table.Value) ([]outbox.Key, error) {
	hasKeys, err := db.Exists("select 1 from tabstep_collections where name = ?", table.TextValue(outbox.KeysName))
	if !hasKeys {
		return nil, err
	}
	found, err := db.Rows("select * from tabstep_keys "+clause, args...)
	keys := make([]outbox.Key, len(found))
	for i, row := range found {
		keys[i] = outbox.ReadKey(row)
	}
	return keys, err
}

// find returns a key with no state if the value is not a temporary one.
func (k temporaryKeys) find(name outbox.KeyName) (outbox.Key, error) {
	editor, err := k.change.Editor(outbox.KeysName)
	if err != nil {
		return outbox.Key{}, err
	}
	found, err := editor.Writer.Rows.Get(outbox.Key{KeyName: name}.Row())
	if found.Verb == table.Delete {
		return outbox.Key{}, err
	}
	return outbox.ReadKey(found.Row), err
}

func (k temporaryKeys) put(verb table.Verb, keys ...outbox.Key) error {
	for _, key := range keys {
		editor, err := k.change.Editor(outbox.KeysName)
		if err != nil {
			return err
		}
		row := key.Row()
		if verb == table.Delete {
			row = outbox.KeysDeclaration.KeyOf(row)
		}
		if err := editor.Writer.Rows.Put(table.Op{Verb: verb, Row: row}); err != nil {
			return err
		}
	}
	return nil
}

// settle stores the outcomes of one write's keys, and forgets the oldest of earlier writes.
func (k temporaryKeys) settle(keys []outbox.Key) error {
	if len(keys) == 0 {
		return nil
	}
	const pastKept = "where state != ? order by write desc limit -1 offset ?"
	old, err := readKeys(k.change.DB, pastKept, table.TextValue(string(outbox.KeyWaiting)), table.IntValue(int64(max(0, KeptKeys-len(keys)))))
	if err != nil {
		return err
	}
	if err := k.put(table.Delete, old...); err != nil {
		return err
	}
	return k.put(table.Upsert, keys...)
}

// A heldKey is a value in an op that may be a temporary key.
type heldKey struct {
	name   outbox.KeyName
	column int
}

// keysHeldIn returns each value of a row that may be a temporary key, once for each key column that it may be of.
func keysHeldIn(c *catalog.Collection, row table.Row) (held []heldKey) {
	d := c.Declaration
	for _, ref := range c.KeyRefs {
		column, err := d.Column(ref.Column)
		if err != nil || row[column].Class == table.Absent || row[column].Class == table.Null {
			continue
		}
		name := outbox.KeyName{Collection: ref.Collection, Column: ref.KeyColumn, Temporary: d.Columns[column].Type.PostgresText(row[column])}
		held = append(held, heldKey{name: name, column: column})
	}
	return held
}

// prepareOp records the temporary keys that an op of a new write inserts. In the op and in what it expects,
// it puts real keys for those that have been replaced already. It returns the op's refs.
func (k temporaryKeys) prepareOp(c *catalog.Collection, write uint64, op overlay.Op, expected table.Row) (refs scan.Object, err error) {
	d := c.Declaration
	var inserted []outbox.KeyName
	for _, row := range []table.Row{op.Row, expected} {
		for _, held := range keysHeldIn(c, row) {
			key, err := k.find(held.name)
			if err != nil {
				return nil, err
			}
			columnName := d.Columns[held.column].Name
			isOwnKey := held.name.Collection == d.Name && held.name.Column == columnName
			isNewKey := isOwnKey && op.Inserts() && d.IsServerSet(held.column)
			switch {
			case isNewKey && key.State == outbox.KeyWaiting:
				err = duplicateKey(d, op.Row)
			case slices.Contains(inserted, held.name):
				err = fault.New(fault.InvalidValue, "%s.%s cannot have the row's own temporary key in its insert; set it with an update", d.Name, columnName)
			case isNewKey:
				inserted = append(inserted, held.name)
				err = k.put(table.Upsert, outbox.Key{KeyName: held.name, State: outbox.KeyWaiting, Write: write})
			case key.State == outbox.KeyReplaced:
				row[held.column], err = d.Parse(held.column, key.Outcome)
			case d.Spec.Local:
			case key.State == outbox.KeyFailed:
				const message = "%s.%s has the temporary key of a row of %s that never got a real one (%s), and nothing of the write was kept"
				err = fault.New(fault.MissingRow, message, d.Name, columnName, key.Collection, key.Outcome)
			case key.State == outbox.KeyWaiting && key.Write == write && !isOwnKey:
				owner := scan.Object{{Name: "collection", JSON: scan.Quote(key.Collection)}, {Name: "column", JSON: scan.Quote(key.Column)}}
				refs = append(refs, scan.Field{Name: columnName, JSON: owner.String()})
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return refs.WithoutRepeats(), nil
}

// A keyUse is a field in the body of a write that has one of some temporary keys.
type keyUse struct {
	field *scan.Field
	key   outbox.Key
}

// A referrer is a pending write that has any of some temporary keys.
type referrer struct {
	entry   outbox.Entry
	content outbox.Content
	// uses point into content.
	uses []keyUse
}

// maxSearchedKeys is how many keys are worth a search each, which spares reading the writes that have none of them.
const maxSearchedKeys = 8

// findReferrers returns the later pending writes that have any of one write's keys, in order.
func (k temporaryKeys) findReferrers(keys []outbox.Key) (referrers []referrer, err error) {
	if len(keys) == 0 {
		return nil, nil
	}
	clause := "where +state = ? and n > ?"
	args := []table.Value{stateValue(outbox.Pending), sqlite.Uint(keys[0].Write)}
	if len(keys) <= maxSearchedKeys {
		clause += " and (0"
		for _, key := range keys {
			quoted := scan.Quote(key.Temporary)
			clause += " or instr(ops, ?)"
			args = append(args, table.TextValue(quoted[1:len(quoted)-1]))
		}
		clause += ")"
	}
	candidates, err := Entries(k.change.DB, clause+" order by n", args...)
	if err != nil {
		return nil, err
	}
	byName := keysByName(keys)
	for _, entry := range candidates {
		content, err := entry.DecodeContent()
		if err != nil {
			return nil, err
		}
		found := referrer{entry: entry, content: content}
		for _, op := range content.Ops {
			editor, err := k.change.Editor(op.Collection)
			if fault.Is(err, fault.Outdated) {
				// A salvage has lost the collection.
				continue
			}
			if err != nil {
				return nil, err
			}
			found.uses = append(found.uses, usesIn(editor.Collection.KeyRefs, op, byName)...)
		}
		if len(found.uses) > 0 {
			referrers = append(referrers, found)
		}
	}
	return referrers, nil
}

func keysByName(keys []outbox.Key) map[outbox.KeyName]outbox.Key {
	byName := make(map[outbox.KeyName]outbox.Key, len(keys))
	for _, key := range keys {
		byName[key.KeyName] = key
	}
	return byName
}

func usesIn(refs []table.KeyRef, op outbox.Op, keys map[outbox.KeyName]outbox.Key) (uses []keyUse) {
	for _, ref := range refs {
		fields := []*scan.Field{op.Key.Find(ref.Column), op.Values.Find(ref.Column), op.Expect.Find(ref.Column)}
		for _, field := range slices.DeleteFunc(fields, func(field *scan.Field) bool { return field == nil || field.JSON == "null" }) {
			name := outbox.KeyName{Collection: ref.Collection, Column: ref.KeyColumn, Temporary: scan.New(field.JSON).Scalar()}
			if key, isTemporary := keys[name]; isTemporary {
				uses = append(uses, keyUse{field: field, key: key})
			}
		}
	}
	return uses
}
