package apply

import (
	"encoding/json"
	"slices"

	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/tags"
	"github.com/tabstep/tabstep/internal/wire"
)

// Two of the server's rows can share a key. Under a deferrable primary key they do so within a
// transaction: "set id = id + 1" inserts the new row 2 before it deletes the old one. In a table
// with no primary key they can do so for good. The collection's table has room for one, so the
// newest stands there, and an arrival remembers the row that it displaced.

// An arrival is an insert that displaced a row, or may have, or that came from a change of key.
type arrival struct {
	wire.Origin
	// Displaced holds the upsert of the row that had the key, if one was stored.
	Displaced table.Batch `json:"displaced,omitempty"`
	Tags      tags.Set    `json:"tags,omitzero"`

	slot table.Value
}

// newArrival describes an insert over stored, which may be a delete, and reports whether a later delete could need it.
func newArrival(inserted table.Row, origin wire.Origin, stored table.Op) (arrived arrival, matters bool) {
	arrived = arrival{Origin: origin}
	if stored.Verb == table.Delete {
		return arrived, origin.KeyChanged || origin.OnDemand
	}
	arrived.Displaced = table.Batch(nil).Append(stored)
	if origin.OnDemand && slices.Equal(inserted, stored.Row) {
		// A subset may have brought this very row, which is no repeat.
		arrived.KeyMayRepeat = false
	}
	return arrived, true
}

// concerns reports whether a delete may be of a row that shares its key with the arrival.
func (a arrival) concerns(deletion wire.Origin) bool {
	return a.KeyMayRepeat || a.Transaction == deletion.Transaction
}

// olderRowOf returns the index of the arrival that displaced the row which is deleted, or -1 if
// the newest row is the one. A delete that has only the key is taken to be of the oldest, as it
// is within one statement.
func olderRowOf(arrivals []arrival, deleted, newest table.Row) int {
	oldest := slices.IndexFunc(arrivals, func(a arrival) bool { return a.Displaced != nil })
	if !hasAllColumns(deleted) {
		return oldest
	}
	if slices.Equal(deleted, newest) {
		return -1
	}
	upsert := table.Batch(nil).Append(table.Op{Verb: table.Upsert, Row: deleted})
	same := slices.IndexFunc(arrivals, func(a arrival) bool { return slices.Equal(a.Displaced, upsert) })
	if same >= 0 {
		return same
	}
	// On demand, the older row may never have been stored.
	return max(oldest, 0)
}

func hasAllColumns(row table.Row) bool {
	return !slices.ContainsFunc(row, func(v table.Value) bool { return v.Class == table.Absent })
}

// Arrivals holds one table's arrivals. They last until the next visible commit. A replacing stage may be
// adopted before then, so they are in the file: in tabstep_tags, with their number as slot.
type Arrivals struct{ of rows.Table }

// ArrivalsOf returns the arrivals of a table.
func ArrivalsOf(t rows.Table) Arrivals { return Arrivals{of: t} }

func (a Arrivals) relation() table.Value { return a.of.Tags().ArrivalsRelation() }

// AddDisplaced records a row of a table with no primary key, whose key a later row has too.
func (a Arrivals) AddDisplaced(row table.Row) error {
	displaced := table.Batch(nil).Append(table.Op{Verb: table.Upsert, Row: row})
	return a.save(a.of.Tags().RowName(row), arrival{Origin: wire.Origin{KeyMayRepeat: true}, Displaced: displaced})
}

func (a Arrivals) save(rowName table.Value, arrived arrival) error {
	text, _ := json.Marshal(arrived)
	const insert = `insert into tabstep_tags select ?1, ?2, format('%012d', coalesce(max(slot), 0) + 1), ?3
		from tabstep_tags where relation = ?1 and row = ?2`
	return a.of.DB.Run(insert, a.relation(), rowName, table.TextValue(string(text)))
}

func (a Arrivals) remove(rowName table.Value, arrived arrival) error {
	return a.of.DB.Run("delete from tabstep_tags where relation = ? and row = ? and slot = ?", a.relation(), rowName, arrived.slot)
}

// find returns those that meet an SQL condition.
func (a Arrivals) find(condition string, args ...table.Value) ([]arrival, error) {
	statement := "select slot, tags from tabstep_tags where relation = ? and " + condition
	stored, err := a.of.DB.Rows(statement, append([]table.Value{a.relation()}, args...)...)
	if err != nil {
		return nil, err
	}
	found := make([]arrival, len(stored))
	for i, row := range stored {
		found[i].slot = row[0]
		if err := json.Unmarshal([]byte(row[1].Bytes), &found[i]); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// Finish ends a visible commit. It refuses one that would hide a row behind another.
func (a Arrivals) Finish() error {
	hidden, err := a.find("tags ->> 'keyMayRepeat' and tags ->> 'displaced' is not null limit 1")
	if err != nil {
		return err
	}
	if len(hidden) == 0 {
		return a.of.Tags().ClearArrivals()
	}
	ops, err := hidden[0].Displaced.Ops(len(a.of.Declaration.Columns))
	if err != nil {
		return err
	}
	return a.of.Declaration.RepeatedKey(ops[0].Row)
}
