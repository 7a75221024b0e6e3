package page

import (
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
)

// These limits protect the store, and the runtime enforces them. The page checks them too, so
// that a mistake throws at the call.
const (
	// MaxFilterConditions is how many conditions a filter can have. With many more, SQLite takes seconds to plan.
	MaxFilterConditions = 1000
	// MaxFilterValues is how many values they can have in all, which is well below SQLite's limit on parameters.
	MaxFilterValues = 10_000
	// MaxWriteOps is how many inserts, updates and deletes an app can put in one write. The store
	// applies it in one step, during which it answers no tab.
	MaxWriteOps = 10_000
)

// MaxFilterDepth is how deeply an app can nest a filter, which is well below SQLite's limit on the
// depth of an expression. Only the page sees the filter as the app wrote it.
const MaxFilterDepth = 32

// ParseQuery is [query.Parse] for a query of one collection that comes from the page.
func ParseQuery(d *table.Declaration, spec query.Spec) (query.Query, error) {
	q, err := ParseLevel(d, spec)
	if slices.ContainsFunc(q.Filter.Leaves(), func(condition query.Filter) bool { return condition.Op == query.Some }) {
		return q, fault.New(fault.InvalidQuery, "only a nested query can test related rows")
	}
	return q, err
}

// ParseLevel is the same for a level of a nested query.
func ParseLevel(d *table.Declaration, spec query.Spec) (query.Query, error) {
	var conditions, values int
	if spec.Where != nil {
		conditions, values = measure(*spec.Where)
	}
	switch {
	case conditions > MaxFilterConditions:
		return query.Query{}, fault.New(fault.InvalidQuery, "a filter can have at most %d conditions; put many values in one `in` list", MaxFilterConditions)
	case values > MaxFilterValues:
		return query.Query{}, fault.New(fault.InvalidQuery, "a filter can have at most %d values; split the query", MaxFilterValues)
	}
	return query.Parse(d, spec)
}

func measure(filter query.FilterSpec) (conditions, values int) {
	if filter.Column != "" {
		return 1, len(filter.Values)
	}
	for _, arg := range filter.Args {
		argConditions, argValues := measure(arg)
		conditions += argConditions
		values += argValues
	}
	return conditions, values
}

// CheckEditCount refuses a write of too many ops.
func CheckEditCount(edits []Edit) error {
	if len(edits) > MaxWriteOps {
		return fault.New(fault.TooLarge, "a write can have at most %d ops; split it", MaxWriteOps)
	}
	return nil
}
