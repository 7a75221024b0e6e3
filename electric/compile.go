package electric

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
)

// A compiled subset has every value as a parameter and every column quoted. As JSON it
// is the body of a POST.
type compiled struct {
	Where   string            `json:"where"`
	Params  map[string]string `json:"params,omitempty"`
	OrderBy string            `json:"order_by,omitempty"`
	Limit   int               `json:"limit,omitempty"`

	source *Source
	// widened is true if a condition was left out, so that the subset has more rows.
	widened bool
}

// Electric wants a boolean expression, and takes no bare true or false.
const (
	always = "true = true"
	never  = "true = false"
)

func (s *Source) compile(q query.Query) *compiled {
	c := &compiled{Params: map[string]string{}, source: s}
	if c.Where = c.filter(q.Filter); c.widened || q.Limit == query.NoLimit {
		return c
	}
	terms := make([]string, len(q.Order))
	for i, term := range q.Order {
		terms[i] = c.quoted(term.Column) + " ASC"
		if term.Descending {
			terms[i] = c.quoted(term.Column) + " DESC"
		}
		// An enum sorts by its declaration, whatever collation the app claims for it.
		if c.isEnum(term.Column) {
			return c
		}
	}
	c.OrderBy, c.Limit = strings.Join(terms, ", "), q.Limit
	return c
}

func (c *compiled) addTo(params url.Values) {
	params.Set("subset__where", c.Where)
	if len(c.Params) > 0 {
		values, _ := json.Marshal(c.Params)
		params.Set("subset__params", string(values))
	}
	if c.Limit > 0 {
		params.Set("subset__order_by", c.OrderBy)
		params.Set("subset__limit", strconv.Itoa(c.Limit))
	}
}

func (c *compiled) quoted(column int) string {
	return `"` + strings.ReplaceAll(c.source.names[column], `"`, `""`) + `"`
}

// isEnum reports whether a column is declared as text but has another type on the server.
func (c *compiled) isEnum(column int) bool {
	_, known := table.ParseType(c.source.columns[c.source.names[column]].Type)
	return !known
}

func (c *compiled) param(text string) string {
	n := strconv.Itoa(len(c.Params) + 1)
	c.Params[n] = text
	return "$" + n
}

func (c *compiled) filter(f query.Filter) string {
	if !f.IsGroup() {
		return c.leaf(f)
	}
	if len(f.Args) == 0 {
		return map[query.Operator]string{query.And: always, query.Or: never}[f.Op]
	}
	args := make([]string, len(f.Args))
	for i, arg := range f.Args {
		args[i] = c.filter(arg)
	}
	return "(" + strings.Join(args, " "+strings.ToUpper(string(f.Op))+" ") + ")"
}

var operators = map[query.Operator]string{
	query.Eq: " = ", query.Gt: " > ", query.Gte: " >= ", query.Lt: " < ", query.Lte: " <= ",
	query.Like: " LIKE ", query.ILike: " ILIKE ", query.Contains: " @> ",
}

var likeEscapes = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

func (c *compiled) leaf(f query.Filter) string {
	t, column := c.source.run.Declaration.Columns[f.Column].Type, c.quoted(f.Column)
	var values []string
	for _, v := range f.Values {
		if v.Class != table.Null {
			values = append(values, t.PostgresText(v))
		}
	}
	hasNUL := slices.ContainsFunc(values, func(text string) bool { return strings.Contains(text, "\x00") })
	var condition string
	switch enum := c.isEnum(f.Column); {
	case f.Op == query.IsNull:
		condition = column + " IS NULL"
	case f.Op == query.In && f.Negated && len(values) < len(f.Values):
		return never
	case len(values) == 0:
		condition = never
	case t.Name == "bytea" || t.Name == "timetz" || enum && t.Array || hasNUL:
		// Electric cannot filter by these. Negation stands only on leaves, so this only adds rows.
		c.widened = true
		return always
	case enum:
		condition = c.comparison(column+"::text", f.Op, t, values)
	default:
		condition = c.comparison(column, f.Op, t, values)
	}
	if f.Negated {
		return "NOT (" + condition + ")"
	}
	return condition
}

func (c *compiled) comparison(column string, op query.Operator, t table.Type, values []string) string {
	switch {
	case op == query.In && t.Array:
		for i, value := range values {
			values[i] = column + " = " + c.param(value)
		}
		return "(" + strings.Join(values, " OR ") + ")"
	case op == query.In:
		for i, value := range values {
			values[i] = table.ArrayElement(value)
		}
		return column + " = ANY(" + c.param("{"+strings.Join(values, ",")+"}") + ")"
	case op == query.Contains && !t.Array:
		return column + " LIKE " + c.param("%"+likeEscapes.Replace(values[0])+"%")
	}
	return column + operators[op] + c.param(values[0])
}
