package oracle

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
)

// This file turns the model's rows and questions into the page's, and back.

// columns is in the order of the product's rows, which is by name.
var columns = []string{"group", "id", "rank", "v"}

func (r row) values() []int { return []int{r.Group, r.ID, r.Rank, r.V} }

func (r row) value(column string) int { return r.values()[slices.Index(columns, column)] }

func rowOf(v []int) row { return row{Group: v[0], ID: v[1], Rank: v[2], V: v[3], Pending: len(v) > 4} }

func specOf(name string) table.Spec {
	spec := table.Spec{Name: name, Key: []string{"id"}, Indexes: [][]string{{"group", "rank"}}, Shape: "oracle", Relations: relationsOf(name)}
	for _, column := range columns {
		spec.Columns = append(spec.Columns, table.ColumnSpec{Name: column, Type: "int4"})
	}
	return spec
}

func cell(n int) json.RawMessage { return json.RawMessage(strconv.Itoa(n)) }

// sent returns the columns that a server sends for the change.
func (c change) sent() []string {
	return map[string][]string{"upsert": columns, "update": {"id", "v"}, "delete": {"id"}}[c.verb]
}

func (c change) cells() page.Cells {
	cells := page.Cells{}
	for _, column := range c.sent() {
		cells[column] = cell(c.row.value(column))
	}
	return cells
}

func (q question) spec() query.Spec {
	spec := query.Spec{OrderBy: []query.TermSpec{{Column: "rank", Descending: q.descending}}}
	if q.group != all {
		spec.Where = &query.FilterSpec{Op: "eq", Column: "group", Values: []json.RawMessage{cell(q.group)}}
	}
	if q.listed != "" {
		spec.Where = &query.FilterSpec{Op: "in", Column: "group"}
		for _, group := range q.groups() {
			spec.Where.Values = append(spec.Where.Values, cell(group))
		}
	}
	if q.id != 0 {
		spec.Where = &query.FilterSpec{Op: "eq", Column: "id", Values: []json.RawMessage{cell(q.id)}}
	}
	if place := (page.Cells{"rank": cell(q.after), "id": cell(q.after)}); q.backward {
		spec.Before = place
	} else if q.after != 0 {
		spec.After = place
	}
	if q.limit != all {
		spec.Limit = &q.limit
	}
	return spec
}

// entrySpec asks the outbox for one write, unless it was dismissed.
func entrySpec(id string) query.Spec {
	is := func(op query.Operator, column, value string) query.FilterSpec {
		return query.FilterSpec{Op: op, Column: column, Values: []json.RawMessage{[]byte(strconv.Quote(value))}}
	}
	return query.Spec{Where: &query.FilterSpec{Op: "and", Args: []query.FilterSpec{is("eq", "id", id), is("ne", "state", "dismissed")}}}
}

// readRows reads an event's rows. last is the result that they may keep rows of.
func readRows(text json.RawMessage, last []row) []row {
	return readList(text, last, func(cells string) row {
		var values []int
		for value := range strings.SplitSeq(cells[1:len(cells)-1], ",") {
			values = append(values, number(value))
		}
		return rowOf(values)
	})
}

func readList[T any](text json.RawMessage, last []T, parse func(cells string) T) (read []T) {
	var entries []json.RawMessage
	must(json.Unmarshal(text, &entries))
	for _, entry := range entries {
		if entry[0] == '{' {
			var kept page.Kept
			must(json.Unmarshal(entry, &kept))
			read = append(read, last[kept.From:kept.From+kept.Count]...)
			continue
		}
		read = append(read, parse(string(entry)))
	}
	return read
}

// runSubset answers a subset as a server would.
func runSubset(spec query.Spec, from rows) []row {
	found := slices.DeleteFunc(from.list(), func(r row) bool { return !holds(*spec.Where, r) })
	for _, term := range slices.Backward(spec.OrderBy) {
		slices.SortStableFunc(found, func(a, b row) int {
			if term.Descending {
				a, b = b, a
			}
			return cmp.Compare(a.value(term.Column), b.value(term.Column))
		})
	}
	if spec.Limit != nil {
		found = found[:min(len(found), *spec.Limit)]
	}
	return found
}

func holds(f query.FilterSpec, r row) bool {
	switch f.Op {
	case "and":
		return !slices.ContainsFunc(f.Args, func(arg query.FilterSpec) bool { return !holds(arg, r) })
	case "or":
		return slices.ContainsFunc(f.Args, func(arg query.FilterSpec) bool { return holds(arg, r) })
	case "in":
		return slices.ContainsFunc(f.Values, func(value json.RawMessage) bool { return r.value(f.Column) == number(string(value)) })
	}
	holding := map[int][]query.Operator{-1: {"lt", "lte"}, 0: {"eq", "lte", "gte"}, 1: {"gt", "gte"}}
	return slices.Contains(holding[cmp.Compare(r.value(f.Column), number(string(f.Values[0])))], f.Op)
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	must(err)
	return n
}

// must is for what cannot fail unless the oracle or a script is wrong.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
