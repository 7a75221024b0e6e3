package preview

import (
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/sorting"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// rows holds all that a source has sent. That includes a transaction which has yet to end.
type rows struct {
	declaration *table.Declaration
	byKey       map[string]table.Row
}

func newRows(d *table.Declaration) *rows {
	return &rows{declaration: d, byKey: map[string]table.Row{}}
}

// apply returns false if only a store could do what the request asks: to move rows by their tags.
func (r *rows) apply(request wire.SourceRequest) bool {
	if startsAnew(request) {
		clear(r.byKey)
	}
	ops, err := request.Contents().Ops.Ops(len(r.declaration.Columns))
	for _, op := range ops {
		key := string(table.Batch(nil).Append(table.Op{Row: r.declaration.AppendKey(nil, op.Row)}))
		switch op.Verb {
		case table.Upsert:
			r.byKey[key] = op.Row
		case table.Update:
			if row, exists := r.byKey[key]; exists {
				row.Merge(op.Row)
			}
		case table.Delete:
			delete(r.byKey, key)
		case table.Move:
			return false
		}
	}
	return err == nil
}

// startsAnew reports whether a request begins a transaction that gives up the rows before it.
func startsAnew(request wire.SourceRequest) bool {
	switch r := request.(type) {
	case *wire.StageSlice:
		return r.First && r.Replace
	case *wire.Commit:
		return r.Invalidates()
	}
	return false
}

// find returns a query's answer over the rows.
func (r *rows) find(q query.Query) (found []table.Row, hasMore bool) {
	for _, row := range r.byKey {
		if q.Matches(r.declaration, row) {
			found = append(found, row)
		}
	}
	// No two rows tie in a query's order, so the order of the map has no effect.
	sorting.By(found, func(a, b table.Row) int { return q.Order.Compare(r.declaration, a, b) })
	if q.Limit != query.NoLimit && len(found) > q.Limit {
		return query.AsShown(q, found[:q.Limit]), true
	}
	return query.AsShown(q, found), false
}
