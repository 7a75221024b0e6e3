package overlay

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/relative"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// An Op is one op of an app's write.
type Op struct {
	Verb table.Verb
	Row  table.Row
	// Changes has an update's relative changes, by the positions of their columns.
	Changes map[int]relative.Change
	// Replaces tells the app's upsert from its insert, which have the same verb.
	Replaces bool
	// IsSent is true once the server may have applied the changes.
	IsSent bool
}

// Inserts reports whether the op makes a row that the server cannot have had.
func (op Op) Inserts() bool { return op.Verb == table.Upsert && !op.Replaces }

// ReadOp takes an op apart, as a tab sends it and as the file keeps it. It returns the terms too, for what the op expects.
func ReadOp(d *table.Declaration, given table.Op) (Op, wire.OpTerms, error) {
	op := Op{Verb: given.Verb, Row: given.Row}
	var terms wire.OpTerms
	if given.Note == "" {
		return op, terms, nil
	}
	if err := json.Unmarshal([]byte(given.Note), &terms); err != nil {
		return op, terms, err
	}
	op.Replaces, op.IsSent = terms.Upsert, terms.Sent
	op.Changes = map[int]relative.Change{}
	for _, change := range terms.Changes {
		column, err := d.Column(change.Column)
		if err != nil {
			return op, terms, err
		}
		if op.Verb != table.Update || op.Row[column].Class != table.Absent || slices.Contains(d.PartitionBy, column) {
			return op, terms, fault.New(fault.InvalidValue, "%s.%s needs a plain value here, and not %s()", d.Name, change.Column, change.Kind)
		}
		operand, err := d.ParseCell(column, change.Operand)
		if err != nil {
			return op, terms, err
		}
		op.Changes[column] = relative.Change{Kind: relative.Kind(change.Kind), Operand: operand}
	}
	return op, terms, nil
}

// DecodeWriteOp reads an op of tabstep_ops.
func DecodeWriteOp(d *table.Declaration, stored table.Value) (Op, error) {
	given, err := DecodeOp(d, stored)
	if err != nil {
		return Op{}, err
	}
	op, _, err := ReadOp(d, given)
	return op, err
}

// encode undoes [DecodeWriteOp]. An op that format 1 knows has no note.
func (op Op) encode(d *table.Declaration) table.Value {
	stored := table.Op{Verb: op.Verb, Row: op.Row}
	if len(op.Changes) > 0 || op.Replaces {
		terms := wire.OpTerms{Upsert: op.Replaces, Sent: op.IsSent}
		for _, column := range op.ChangedColumns() {
			change, c := op.Changes[column], d.Columns[column]
			terms.Changes = append(terms.Changes, wire.RelativeChange{Column: c.Name, Kind: string(change.Kind), Operand: c.Type.AppendCell(nil, change.Operand)})
		}
		note, _ := json.Marshal(terms)
		stored.Note = string(note)
	}
	return sqlite.OpBlob(stored)
}

// ChangedColumns returns those that have a relative change, in order.
func (op Op) ChangedColumns() []int { return slices.Sorted(maps.Keys(op.Changes)) }

// On returns a row with the op applied. It never fails: an update skips a row that is gone, and a
// relative change skips a value that it does not fit, or that is absent.
func (op Op) On(d *table.Declaration, row table.Op) table.Op {
	switch {
	case op.Replaces && row.Verb == table.Upsert:
		replaced := slices.Clone(op.Row)
		for column, value := range row.Row {
			if d.IsServerSet(column) && !slices.Contains(d.Key, column) {
				replaced[column] = value
			}
		}
		return table.Op{Verb: table.Upsert, Row: replaced}
	case op.Verb != table.Update:
		return table.Op{Verb: op.Verb, Row: op.Row}
	case row.Verb != table.Upsert:
		return row
	}
	row.Row = slices.Clone(row.Row)
	row.Row.Merge(op.Row)
	for column, change := range op.Changes {
		if old := row.Row[column]; old.Class != table.Absent {
			// With an error, Apply returns the old value.
			row.Row[column], _ = change.Apply(d.Columns[column].Type, old)
		}
	}
	return row
}

// Then returns one op that does what op and then an update do. It is false if there is none.
func (op Op) Then(d *table.Declaration, update Op) (Op, bool) {
	joined := Op{Verb: op.Verb, Row: slices.Clone(op.Row), Replaces: op.Replaces, Changes: map[int]relative.Change{}}
	joined.Row.Merge(update.Row)
	if slices.ContainsFunc(slices.Concat(op.ChangedColumns(), update.ChangedColumns()), d.IsServerSet) {
		// The change could end up in a value that is not uploaded.
		return op, false
	}
	for column, change := range op.Changes {
		if update.Row[column].Class == table.Absent {
			joined.Changes[column] = change
		}
	}
	for column, change := range update.Changes {
		t := d.Columns[column].Type
		earlier, hasEarlier := joined.Changes[column]
		fits := true
		switch {
		case hasEarlier:
			joined.Changes[column], fits = earlier.Then(t, change)
		case joined.Row[column].Class != table.Absent:
			var err error
			joined.Row[column], err = change.Apply(t, joined.Row[column])
			fits = err == nil
		default:
			joined.Changes[column] = change
		}
		if !fits {
			return op, false
		}
	}
	return joined, op.Verb != table.Delete
}

// refit returns an op that was made under an old declaration as d has it. It is false if too little is left.
func (op Op) refit(d, old *table.Declaration) (Op, bool) {
	plain, fits := d.Refit(old, table.Op{Verb: op.Verb, Row: op.Row})
	refitted := Op{Verb: op.Verb, Row: plain.Row, Replaces: op.Replaces, IsSent: op.IsSent, Changes: map[int]relative.Change{}}
	for oldColumn, change := range op.Changes {
		column, err := d.Column(old.Columns[oldColumn].Name)
		if err != nil || refitted.Row[column].Class != table.Absent || slices.Contains(d.PartitionBy, column) {
			continue
		}
		operand, err := d.ParseCell(column, old.Columns[oldColumn].Type.AppendCell(nil, change.Operand))
		if err == nil {
			refitted.Changes[column] = relative.Change{Kind: change.Kind, Operand: operand}
		}
	}
	return refitted, fits
}
