package upload

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
)

// Table is what a collection may write to.
type Table struct {
	// Name is SQL, such as `public.todos`.
	Name string
	// Key is the primary key, and Columns are the other columns that a client may set, change or expect.
	Key, Columns []string
	// ServerSetKey lists the columns of Key that the table's defaults fill. Only they may hold a temporary key, and an
	// insert must leave them out of its values. An upsert can then change a row, but not add one.
	ServerSetKey []string
	// AllowClientKey lets an insert bring its own value for those all the same, as older builds of an app do.
	AllowClientKey bool
	// ReadOnly lists further columns that a client may expect, but not write.
	ReadOnly []string
	// RejectMissing rejects an update of a row that is gone. Otherwise such an update changes nothing.
	RejectMissing bool
}

// apply runs a write's action, or else those of its ops that the app allows.
func (h Handler) apply(ctx context.Context, tx pgx.Tx, user string, write Write) ([]KeyChange, error) {
	if write.Malformed != nil {
		return nil, write.Malformed
	}
	if write.Action != "" {
		action := h.Actions[write.Action]
		if action == nil {
			return nil, refusef("there is no action %q", write.Action)
		}
		return action(ctx, tx, ActionCall{User: user, Args: write.Args, Meta: write.Meta, Ops: write.Ops})
	}
	return write.EachOp(func(op Op) (Fields, error) {
		table, listed := h.Tables[op.Collection]
		if !listed {
			return nil, refusef("cannot write to the collection %q, which the handler's tables do not list", op.Collection)
		}
		if err := table.check(op); err != nil {
			return nil, err
		}
		for column, value := range op.Key {
			if !slices.Contains(op.temporary, column) {
				op.Values[column] = value
			}
		}
		if h.Authorize == nil {
			return nil, errors.New("the Handler has no Authorize function")
		}
		if err := h.Authorize(ctx, tx, user, op); err != nil {
			return nil, err
		}
		return RowWriter{Table: table}.Apply(ctx, tx, op)
	})
}

// check refuses an op that names a column which the table does not offer.
func (t Table) check(op Op) error {
	if !slices.Equal(sortedNames(op.Key), slices.Sorted(slices.Values(t.Key))) {
		return refusef("the key must be %q", t.Key)
	}
	addsRow := op.Op == "insert" || op.Op == "upsert"
	for _, column := range sortedNames(op.Values) {
		repeatsKey := addsRow && slices.Contains(t.Key, column)
		if !repeatsKey && !slices.Contains(t.Columns, column) {
			return refusef("cannot write to the column %q, which is not among its table's writable columns", column)
		}
	}
	for _, column := range sortedNames(op.Changes) {
		if !slices.Contains(t.Columns, column) || slices.Contains(t.Key, column) {
			return refusef("cannot write to the column %q, which is not among its table's writable columns", column)
		}
	}
	for _, column := range sortedNames(op.Expect) {
		if !t.offers(column) {
			return refusef("cannot expect a value of the column %q", column)
		}
	}
	if op.Op == "insert" {
		return t.checkTemporaryKey(op)
	}
	return nil
}

func (t Table) checkTemporaryKey(insert Op) error {
	for _, column := range t.Key {
		isTemporary := slices.Contains(insert.temporary, column)
		isServerSet := slices.Contains(t.ServerSetKey, column)
		switch {
		case isTemporary && !isServerSet:
			return refusef("the server does not set the key column %q, so an insert needs a value for it; if it should, list it in the table's serverSetKey", column)
		case isServerSet && !isTemporary && !t.AllowClientKey:
			return refusef("the server sets the key column %q, so the collection must list it in serverSet", column)
		}
	}
	return nil
}

// offers reports whether a client may name a column at all.
func (t Table) offers(column string) bool {
	return slices.Contains(t.Key, column) || slices.Contains(t.Columns, column) || slices.Contains(t.ReadOnly, column)
}

func sortedNames[V any](byName map[string]V) []string { return slices.Sorted(maps.Keys(byName)) }
