package rows

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/tags"
)

// Tags holds the tags of a table's rows, which say why each is in a shape that has a subquery.
//
// tabstep_tags has, for each tagged row, one entry under the empty slot that holds its
// tags, and one under each slot by which a move could find it.
type Tags struct{ of Table }

// Tags returns the tags of the table's rows.
func (t Table) Tags() Tags { return Tags{of: t} }

// relation names the table in tabstep_tags. A shadow's name there is the one that it will have
// after its swap, so its tags need not move.
func (t Tags) relation() table.Value {
	return table.TextValue(t.of.Declaration.Name + " " + strconv.Itoa(t.of.swaps) + t.of.Partition)
}

// ArrivalsRelation names the entries of tabstep_tags that tell apart the table's rows which share a key.
func (t Tags) ArrivalsRelation() table.Value {
	return table.TextValue(t.relation().Bytes + " arrivals")
}

// RowName returns how tabstep_tags names a row: by its delete.
func (t Tags) RowName(row table.Row) table.Value {
	return sqlite.OpBlob(table.Op{Verb: table.Delete, Row: t.of.Declaration.KeyOf(row)})
}

// Clear removes all that tabstep_tags has of the table.
func (t Tags) Clear() error {
	if err := t.ClearArrivals(); err != nil {
		return err
	}
	return t.of.DB.Run("delete from tabstep_tags where relation = ?", t.relation())
}

// ClearArrivals removes the entries of [Tags.ArrivalsRelation].
func (t Tags) ClearArrivals() error {
	return t.of.DB.Run("delete from tabstep_tags where relation = ?", t.ArrivalsRelation())
}

// Any reports whether any row has tags.
func (t Tags) Any() (bool, error) {
	return t.of.DB.Exists("select 1 from tabstep_tags where relation = ? limit 1", t.relation())
}

// Get returns the tags of the row with a [Tags.RowName].
func (t Tags) Get(rowName table.Value) (set tags.Set, err error) {
	const find = "select tags from tabstep_tags where relation = ? and row = ? and slot = ''"
	err = t.of.DB.Query(find, []table.Value{t.relation(), rowName}, func(found table.Row) error {
		return json.Unmarshal([]byte(found[0].Bytes), &set)
	})
	return set, err
}

// Set replaces the tags of the row with a [Tags.RowName].
func (t Tags) Set(rowName table.Value, set tags.Set) error {
	db := t.of.DB
	if err := db.Run("delete from tabstep_tags where relation = ? and row = ?", t.relation(), rowName); err != nil {
		return err
	}
	if len(set.Tags) == 0 {
		return nil
	}
	const insert = "insert into tabstep_tags values (?, ?, ?, ?)"
	for _, slot := range set.Slots() {
		if err := db.Run(insert, t.relation(), rowName, table.TextValue(slot), table.NullValue); err != nil {
			return err
		}
	}
	text, _ := json.Marshal(set)
	return db.Run(insert, t.relation(), rowName, table.TextValue(""), table.TextValue(string(text)))
}

// Change applies a change to a row's tags.
func (t Tags) Change(row table.Row, delta tags.Change) error {
	if delta.Empty() {
		return nil
	}
	rowName := t.RowName(row)
	set, err := t.Get(rowName)
	if err != nil {
		return err
	}
	set.Change(delta)
	return t.Set(rowName, set)
}

// Move applies a move to the tags, and returns the deletes of the rows that it takes out of the shape.
func (t Tags) Move(move tags.Move) (deletes table.Batch, err error) {
	const find = "select row from tabstep_tags indexed by tabstep_slots where relation = ? and slot = ?"
	found, err := t.of.DB.Rows(find, t.relation(), table.TextValue(move.Slot()))
	if err != nil {
		return nil, err
	}
	for _, entry := range found {
		rowName := entry[0]
		set, err := t.Get(rowName)
		if err != nil {
			return nil, err
		}
		stays := set.Move(move)
		if !stays {
			deletes = append(deletes, rowName.Bytes...)
		} else if err := t.Set(rowName, set); err != nil {
			return nil, err
		}
	}
	return deletes, nil
}

// CopyToShadow copies up to so many entries to the table's shadow, starting after the one that the
// last call returned. It returns nil once none is left.
func (t Tags) CopyToShadow(after table.Row, most int) (last table.Row, err error) {
	db, shadow := t.of.DB, t.of.Shadow().Tags()
	where, args := KeyRange{After: after}.Where("row, slot")
	args = slices.Concat([]table.Value{shadow.relation()}, args, []table.Value{t.relation(), table.IntValue(int64(most))})
	statement := "insert into tabstep_tags select ?, row, slot, tags from tabstep_tags" + where + " and relation = ? order by row, slot limit ?"
	if err := db.Run(statement, args...); err != nil || db.Raw.Changes() == 0 {
		return nil, err
	}
	const findLast = "select row, slot from tabstep_tags where relation = ? order by row desc, slot desc limit 1"
	found, err := db.Rows(findLast, shadow.relation())
	if err != nil {
		return nil, err
	}
	return found[0], nil
}
