package query

import (
	"encoding/json"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/sorting"
	"github.com/tabstep/tabstep/internal/table"
)

// NoLimit is the limit of a query that wants all of its rows.
const NoLimit = -1

// A Query asks for the first Limit rows that match Filter, in Order.
type Query struct {
	Filter Filter
	Order  Order
	Limit  int
	// After, unless it is nil, has values for Order's columns. The answer begins after their place.
	After table.Row
	// Backward is true if the app asked for the rows before a place. Order is then the reverse of the
	// app's, and the answer is shown from its end.
	Backward bool
}

// Matches reports whether a row is in q's answer, were that to have no limit.
func (q Query) Matches(d *table.Declaration, row table.Row) bool {
	return q.Filter.Match(d, row) && (q.After == nil || q.Order.Compare(d, row, q.After) > 0)
}

// Where returns the filter that [Query.Matches] tests.
func (q Query) Where(d *table.Declaration) Filter {
	if q.After == nil {
		return q.Filter
	}
	return Join(And, q.Filter, q.Order.notBefore(d, q.After), q.Order.after(d, q.After))
}

// ShownOrder returns the app's order.
func (q Query) ShownOrder() Order {
	if q.Backward {
		return q.Order.Reversed()
	}
	return q.Order
}

// AsShown returns the rows of q's answer in the app's order. It does not change the given slice.
func AsShown[Rows ~[]Row, Row any](q Query, rows Rows) Rows {
	if q.Backward {
		rows = slices.Clone(rows)
		slices.Reverse(rows)
	}
	return rows
}

// A Spec is a query as JSON: how it travels between the page, the runtime and the
// store, and how the file keeps coverage.
type Spec struct {
	Where   *FilterSpec `json:"where,omitempty"`
	OrderBy []TermSpec  `json:"orderBy,omitempty"`
	Limit   *int        `json:"limit,omitempty"`
	// After or Before has a cell for each column of the order and of the key.
	After  map[string]json.RawMessage `json:"after,omitempty"`
	Before map[string]json.RawMessage `json:"before,omitempty"`
}

// Rows returns how many rows the spec asks for, or [NoLimit].
func (s Spec) Rows() int {
	if s.Limit == nil {
		return NoLimit
	}
	return max(0, *s.Limit)
}

// A FilterSpec is a filter as JSON. Its values are cells.
type FilterSpec struct {
	Op     Operator          `json:"op"`
	Args   []FilterSpec      `json:"args,omitempty"`
	Column string            `json:"column,omitempty"`
	Values []json.RawMessage `json:"values,omitempty"`
	// Test goes with "some". It numbers one of the query's tests of related rows.
	Test int `json:"test,omitempty"`
}

// A TermSpec is a term as JSON.
type TermSpec struct {
	Column     string `json:"column"`
	Descending bool   `json:"descending,omitempty"`
}

// Parse checks a spec, and completes its order so that no two rows tie.
func Parse(d *table.Declaration, spec Spec) (Query, error) {
	q, err := parse(d, spec)
	q.Order = q.Order.total(d)
	switch {
	case err != nil:
	case spec.After != nil && spec.Before != nil:
		err = fault.New(fault.InvalidQuery, "a query of %s has both after and before; put one of the two bounds in where", d.Name)
	case spec.After != nil:
		q.After, err = parsePlace(d, q.Order, spec.After)
	case spec.Before != nil:
		q.Order = q.Order.Reversed()
		q.Backward = true
		q.After, err = parsePlace(d, q.Order, spec.Before)
	}
	return q, err
}

// parsePlace reads the cells that place a row in an order.
func parsePlace(d *table.Declaration, order Order, cells map[string]json.RawMessage) (table.Row, error) {
	place, err := d.ParseCells(cells)
	if err != nil {
		return nil, err
	}
	for _, term := range order {
		column, class := d.Columns[term.Column], place[term.Column].Class
		if class == table.Absent || class == table.Null && !column.Type.Nullable {
			return nil, fault.New(fault.InvalidQuery, "after and before need a row's sort columns and key, and this one lacks %s.%s", d.Name, column.Name)
		}
	}
	return place, nil
}

// Decode is [Parse] for the text that [Query.Encode] returns.
func Decode(d *table.Declaration, text string) (Query, error) {
	var spec Spec
	if err := json.Unmarshal([]byte(text), &spec); err != nil {
		return Query{}, err
	}
	return Parse(d, spec)
}

func parse(d *table.Declaration, spec Spec) (q Query, err error) {
	q = Query{Filter: Everything, Limit: spec.Rows()}
	for _, term := range spec.OrderBy {
		column, err := d.OrderedColumn(term.Column)
		if err != nil {
			return q, err
		}
		q.Order = append(q.Order, Term{column, term.Descending})
	}
	if spec.Where != nil {
		q.Filter, err = parseFilter(d, *spec.Where, false)
	}
	return q, err
}

// opposites gives the operator that is true where another is false.
var opposites = map[Operator]Operator{And: Or, Or: And, Gt: Lte, Gte: Lt, Lt: Gte, Lte: Gt}

func parseFilter(d *table.Declaration, spec FilterSpec, negated bool) (Filter, error) {
	op := spec.Op
	switch op {
	case Not:
		op, negated = And, !negated
	case Ne:
		op, negated = Eq, !negated
	case NotIn:
		op, negated = In, !negated
	}
	f := Filter{Op: op, Negated: negated}
	if opposite, ok := opposites[op]; ok && negated {
		f = Filter{Op: opposite}
	}
	if f.Op == Some {
		f.Column = spec.Test
		return f, nil
	}
	if !f.IsGroup() {
		return parseLeaf(d, spec, f)
	}
	args := make([]Filter, len(spec.Args))
	for i, arg := range spec.Args {
		var err error
		args[i], err = parseFilter(d, arg, negated)
		if err != nil {
			return f, err
		}
	}
	return Join(f.Op, args...), nil
}

func parseLeaf(d *table.Declaration, spec FilterSpec, f Filter) (_ Filter, err error) {
	if f.Op == IsNull {
		f.Column, err = d.Column(spec.Column)
		return f, err
	}
	f.Column, err = d.OrderedColumn(spec.Column)
	if err != nil {
		return f, err
	}
	for _, cell := range spec.Values {
		v, err := d.ParseCell(f.Column, cell)
		if err != nil {
			return f, err
		}
		f.Values = append(f.Values, v)
	}
	t := d.Columns[f.Column].Type
	if f.Op == In {
		sorting.StablyBy(f.Values, t.Compare)
		f.Values = slices.CompactFunc(f.Values, func(a, b table.Value) bool { return t.Compare(a, b) == 0 })
		return f, nil
	}
	fits := len(f.Values) == 1 && f.Values[0].Class != table.Null
	switch f.Op {
	case Eq, Gt, Gte, Lt, Lte:
	case Like, ILike:
		fits = fits && t.Textual() && !t.Array && !endsInEscape(f.Values[0].Bytes)
	case Contains:
		fits = fits && (t.Textual() || t.Array)
	default:
		fits = false
	}
	if !fits {
		return f, fault.New(fault.InvalidQuery, "%s.%s cannot be filtered by %q with this value", d.Name, spec.Column, spec.Op)
	}
	return f, nil
}

// Spec returns q as JSON values.
func (q Query) Spec(d *table.Declaration) Spec {
	spec := Spec{Where: new(q.Filter.spec(d))}
	for _, term := range q.Order {
		spec.OrderBy = append(spec.OrderBy, TermSpec{d.Columns[term.Column].Name, term.Descending})
	}
	if q.Limit != NoLimit {
		spec.Limit = &q.Limit
	}
	if q.After != nil {
		spec.After = map[string]json.RawMessage{}
		for _, term := range q.Order {
			column := d.Columns[term.Column]
			spec.After[column.Name] = column.Type.AppendCell(nil, q.After[term.Column])
		}
	}
	return spec
}

// Encode returns q as JSON text.
func (q Query) Encode(d *table.Declaration) string {
	text, _ := json.Marshal(q.Spec(d))
	return string(text)
}

func (f Filter) spec(d *table.Declaration) FilterSpec {
	spec := FilterSpec{Op: f.Op}
	for _, arg := range f.Args {
		spec.Args = append(spec.Args, arg.spec(d))
	}
	if f.IsGroup() {
		return spec
	}
	column := d.Columns[f.Column]
	spec.Column = column.Name
	for _, v := range f.Values {
		spec.Values = append(spec.Values, column.Type.AppendCell(nil, v))
	}
	if f.Negated {
		return FilterSpec{Op: Not, Args: []FilterSpec{spec}}
	}
	return spec
}

// OfKeys returns the query for the rows that some ops are about.
func OfKeys(d *table.Declaration, ops []table.Op) Query {
	q := Query{Limit: NoLimit}
	if column := d.Key[0]; len(d.Key) == 1 {
		q.Filter = Filter{Op: In, Column: column}
		for _, op := range ops {
			q.Filter.Values = append(q.Filter.Values, op.Row[column])
		}
		sorting.By(q.Filter.Values, d.Columns[column].Type.Compare)
		return q
	}
	q.Filter = Filter{Op: Or}
	for _, op := range ops {
		key := Filter{Op: And}
		for _, column := range d.Key {
			key.Args = append(key.Args, Filter{Op: Eq, Column: column, Values: []table.Value{op.Row[column]}})
		}
		q.Filter.Args = append(q.Filter.Args, key)
	}
	return q
}
