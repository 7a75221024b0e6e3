package electric

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/sorting"
	"github.com/tabstep/tabstep/internal/table"
)

const (
	// maxWhereBytes is Electric's limit on a filter's text, which it counts with a statement's start.
	maxWhereBytes = 65536 - len("SELECT 1 WHERE ")
	// maxBodyBytes is the proxy's limit on a POST, which is below Electric's.
	maxBodyBytes = 4 << 20
)

// A compiled subset has every value as a parameter and every column quoted. As JSON it
// is the body of a POST.
type compiled struct {
	Where   string            `json:"where"`
	Params  map[string]string `json:"params,omitempty"`
	OrderBy string            `json:"order_by,omitempty"`
	Limit   int               `json:"limit,omitempty"`

	columns []column
	// query is what the server is asked. It has every row of the query that was compiled.
	query query.Query
	// widened is true if a condition was left out, so that the subset has more rows.
	widened bool
	// casts names the types that are cast to text, in the hope that they are enums.
	casts []string
}

// Electric wants a boolean expression, and takes no bare true or false.
const (
	always = "true = true"
	never  = "true = false"
)

// compile returns the subset for as much of a query as the server can be asked. It casts no
// type that is known not to be an enum, nor any that suspectCasts names.
func (st *stream) compile(q query.Query, suspectCasts ...string) *compiled {
	notEnums := slices.Concat(st.at.NotEnums, suspectCasts)
	filter := q.Filter.Keep(func(condition query.Filter) bool {
		return st.columns[condition.Column].canSend(condition, notEnums)
	})
	c := writeWithinLimits(st.columns, filter)
	c.widened = !c.query.Filter.Equal(q.Filter)

	unsortable := func(term query.Term) bool { return !st.columns[term.Column].canSort() }
	// With a limit, the rows that a wider filter lets in would take the places of those that are wanted.
	if q.Limit != query.NoLimit && !c.widened && !slices.ContainsFunc(q.Order, unsortable) {
		c.setPage(q.Order, q.Limit)
	}
	return c
}

// writeWithinLimits writes a filter, without its longest parts if the server would not take them.
func writeWithinLimits(columns []column, filter query.Filter) *compiled {
	c := write(columns, filter)
	if c.withinLimits() {
		return c
	}
	if filter.Op != query.And {
		return write(columns, query.Everything)
	}
	size := func(part query.Filter) int { return len(write(columns, part).body()) }
	parts := slices.Clone(filter.Args)
	sorting.StablyBy(parts, func(a, b query.Filter) int { return cmp.Compare(size(a), size(b)) })
	for !c.withinLimits() {
		parts = parts[:len(parts)/2]
		c = write(columns, query.Join(query.And, parts...))
	}
	return c
}

func write(columns []column, filter query.Filter) *compiled {
	c := &compiled{
		Params:  map[string]string{},
		columns: columns,
		query:   query.Query{Filter: filter, Limit: query.NoLimit},
	}
	c.Where = c.filter(filter)
	return c
}

func (c *compiled) withinLimits() bool {
	// The order and the limit are added later, and need far less than this.
	const reserve = 64 << 10
	return len(c.Where) <= maxWhereBytes && len(c.body()) <= maxBodyBytes-reserve
}

func (c *compiled) setPage(order query.Order, limit int) {
	terms := make([]string, len(order))
	for i, term := range order {
		direction := " ASC"
		if term.Descending {
			direction = " DESC"
		}
		terms[i] = c.columns[term.Column].quotedName() + direction
	}
	c.OrderBy = strings.Join(terms, ", ")
	c.Limit = limit
	c.query.Order = order
	c.query.Limit = limit
}

func (c *compiled) body() string {
	text, _ := json.Marshal(c)
	return string(text)
}

func (c *compiled) addTo(params queryParams) {
	params.set("subset__where", c.Where)
	if len(c.Params) > 0 {
		values, _ := json.Marshal(c.Params)
		params.set("subset__params", string(values))
	}
	if c.Limit > 0 {
		params.set("subset__order_by", c.OrderBy)
		params.set("subset__limit", strconv.Itoa(c.Limit))
	}
}

// refusedCast returns the type that a refusal shows not to be an enum, if it names one. Electric
// names the first that it meets, as in "unknown cast from type email to type text".
func (c *compiled) refusedCast(refusal string) (name string, found bool) {
	for _, name := range c.casts {
		if strings.Contains(refusal, " "+name+" to ") {
			return name, true
		}
	}
	return "", false
}

func (c *compiled) param(text string) string {
	n := strconv.Itoa(len(c.Params) + 1)
	c.Params[n] = text
	return "$" + n
}

func (c *compiled) filter(f query.Filter) string {
	switch {
	case !f.IsGroup():
		return c.condition(f)
	case len(f.Args) == 0 && f.Op == query.And:
		return always
	case len(f.Args) == 0:
		return never
	}
	args := make([]string, len(f.Args))
	for i, arg := range f.Args {
		args[i] = c.filter(arg)
	}
	return "(" + strings.Join(args, " "+strings.ToUpper(string(f.Op))+" ") + ")"
}

func (c *compiled) condition(f query.Filter) string {
	column := c.columns[f.Column]
	if column.declared.Name == "bool" && slices.Contains(ranges, f.Op) {
		return c.filter(rangeAsEqualities(column.declared, f))
	}
	var test string
	switch {
	case isConstant(f) && f.Negated && len(f.Values) == 0:
		return always
	case isConstant(f):
		return never
	case f.Op == query.IsNull:
		test = c.operand(column, f) + " IS NULL"
	case column.declared.Array:
		test = c.arrayComparison(column.quotedName(), f, parameters(column, f))
	default:
		test = c.comparison(c.operand(column, f), f.Op, parameters(column, f))
	}
	if f.Negated {
		return "NOT (" + test + ")"
	}
	return test
}

// rangeAsEqualities lists the booleans that lie in a range.
func rangeAsEqualities(boolean table.Type, f query.Filter) query.Filter {
	var choices []query.Filter
	for _, value := range []table.Value{table.IntValue(0), table.IntValue(1)} {
		if f.Test(boolean, value) {
			choices = append(choices, query.Filter{Op: query.Eq, Column: f.Column, Values: []table.Value{value}})
		}
	}
	return query.Join(query.Or, choices...)
}

// parameters returns the text of each value of a condition that is not NULL.
func parameters(c column, f query.Filter) []string {
	// Electric compares a char(n) as text, which Postgres makes by cutting the padding off.
	// A pattern is matched against the padded value.
	unpadded := c.declared.Name == "bpchar" && !slices.Contains(patterns, f.Op)
	var texts []string
	for _, value := range f.Values {
		if value.Class == table.Null {
			continue
		}
		text := c.declared.PostgresText(value)
		if unpadded {
			text = strings.TrimRight(text, " ")
		}
		texts = append(texts, text)
	}
	return texts
}

func (c *compiled) operand(column column, f query.Filter) string {
	if !column.needsCast(f) {
		return column.quotedName()
	}
	if !slices.Contains(c.casts, column.serverType) {
		c.casts = append(c.casts, column.serverType)
	}
	return column.quotedName() + "::text"
}

var operatorSymbols = map[query.Operator]string{
	query.Eq: " = ", query.Gt: " > ", query.Gte: " >= ", query.Lt: " < ", query.Lte: " <= ",
	query.Like: " LIKE ", query.ILike: " ILIKE ",
}

func (c *compiled) comparison(operand string, op query.Operator, values []string) string {
	switch op {
	case query.In:
		for i, value := range values {
			values[i] = table.ArrayElement(value)
		}
		return operand + " = ANY(" + c.param("{"+strings.Join(values, ",")+"}") + ")"
	case query.Contains:
		return operand + " LIKE " + c.param("%"+table.Escape(values[0], "%_")+"%")
	}
	return operand + operatorSymbols[op] + c.param(values[0])
}

func (c *compiled) arrayComparison(operand string, f query.Filter, values []string) string {
	tests := make([]string, len(values))
	for i, value := range values {
		param := c.param(value)
		switch {
		case f.Op == query.Contains:
			tests[i] = operand + " @> " + param
		case comparesElements(f):
			tests[i] = operand + " @> " + param + " AND " + operand + " <@ " + param
		default:
			tests[i] = operand + " = " + param
		}
	}
	return "(" + strings.Join(tests, " OR ") + ")"
}
