package page

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
)

func todos(t *testing.T) *table.Declaration {
	d, err := table.Declare(table.Spec{Name: "todos", Key: []string{"id"}, Columns: []table.ColumnSpec{{Name: "id", Type: "int4"}}})
	require.NoError(t, err)
	return d
}

func TestAFiltersConditionsAndValuesAreCountedAtEveryDepth(t *testing.T) {
	in := func(values int) query.FilterSpec {
		return query.FilterSpec{Op: query.In, Column: "id", Values: slices.Repeat([]json.RawMessage{[]byte("1")}, values)}
	}
	anyOf := func(conditions int) query.FilterSpec {
		return query.FilterSpec{Op: query.Or, Args: slices.Repeat([]query.FilterSpec{in(1)}, conditions)}
	}
	parseAll := func(args ...query.FilterSpec) error {
		_, err := ParseQuery(todos(t), query.Spec{Where: &query.FilterSpec{Op: query.And, Args: args}})
		return err
	}
	assert.NoError(t, parseAll(anyOf(500), anyOf(500)))
	assert.EqualError(t, parseAll(anyOf(500), anyOf(501)), "invalid-query: a filter can have at most 1000 conditions; put many values in one `in` list")
	assert.NoError(t, parseAll(in(9_998), anyOf(2)))
	assert.EqualError(t, parseAll(in(9_999), anyOf(2)), "invalid-query: a filter can have at most 10000 values; split the query")
}

func TestAWriteHasABoundedNumberOfOps(t *testing.T) {
	assert.NoError(t, CheckEditCount(make([]Edit, 10_000)))
	assert.EqualError(t, CheckEditCount(make([]Edit, 10_001)), "too-large: a write can have at most 10000 ops; split it")
}
