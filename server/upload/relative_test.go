//go:build postgres

package upload_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tabstep/tabstep/internal/relative"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/table/tabletest"
	"github.com/tabstep/tabstep/server/upload"
)

// A changedColumn is a type, with generators of Postgres's text for its values and for the operands of their changes.
type changedColumn struct {
	typeName       string
	kinds          []relative.Kind
	olds, operands *rapid.Generator[string]
}

// storable leaves out the samples with a NUL, which Postgres's text cannot hold.
func storable(samples []tabletest.Datum) []tabletest.Datum {
	return slices.DeleteFunc(samples, func(d tabletest.Datum) bool { return strings.Contains(d.Text, "\x00") })
}

func textsOf(samples []tabletest.Datum) *rapid.Generator[string] {
	return rapid.Map(rapid.SampledFrom(storable(samples)), func(d tabletest.Datum) string { return d.Text })
}

func asText[Number any](numbers *rapid.Generator[Number]) *rapid.Generator[string] {
	return rapid.Map(numbers, func(n Number) string { return fmt.Sprint(n) })
}

func numberColumn(typeName string, others ...*rapid.Generator[string]) changedColumn {
	values := rapid.OneOf(append(others, textsOf(tabletest.Scalars(typeName)))...)
	return changedColumn{typeName: typeName, kinds: []relative.Kind{relative.Increment}, olds: values, operands: values}
}

func arrayColumn(elementType string) changedColumn {
	arraysOf := func(elements []tabletest.Datum) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(elements), 0, 6), func(chosen []tabletest.Datum) string { return tabletest.Array(chosen...).Text })
	}
	scalars := storable(tabletest.Scalars(elementType))
	unusual := textsOf(tabletest.Arrays(elementType))
	return changedColumn{
		typeName: elementType + "[]",
		kinds:    []relative.Kind{relative.Add, relative.Remove},
		olds:     rapid.OneOf(arraysOf(append(slices.Clone(scalars), tabletest.Null)), unusual),
		operands: rapid.OneOf(arraysOf(scalars), arraysOf(scalars), unusual),
	}
}

func jsonColumn(typeName string) changedColumn {
	values := rapid.SampledFrom([]string{
		`{}`, `{"a":1}`, `{"a":null,"b":{"c":1}}`, `{"b":{"d":[2]},"é":1.50}`, ` {"\u0061" : 2, "a": 9007199254740993} `, `null`, ` null `, `[]`, `"a"`, `1`,
	})
	return changedColumn{typeName: typeName, kinds: []relative.Kind{relative.Merge}, olds: values, operands: values}
}

// columnGroups returns all types that have relative changes. Those of a group share one run of the property.
func columnGroups() map[string][]changedColumn {
	groups := map[string][]changedColumn{
		"integers": {
			numberColumn("int2", asText(rapid.Int16())),
			numberColumn("int4", asText(rapid.Int32())),
			numberColumn("int8", asText(rapid.Int64())),
		},
		"float4":  {numberColumn("float4", asText(rapid.Float32()), rapid.SampledFrom([]string{"3e38", "-3e38", "16777216", "1", "1e-45"}))},
		"float8":  {numberColumn("float8", asText(rapid.Float64()), rapid.SampledFrom([]string{"1e308", "-1e308", "0.1", "0.2", "5e-324"}))},
		"numeric": {numberColumn("numeric", rapid.StringMatching(`-?(0|[1-9][0-9]{0,25})(\.[0-9]{1,25})?`))},
		"json":    {jsonColumn("json"), jsonColumn("jsonb")},
	}
	for _, typeName := range tabletest.Types {
		group := "other arrays"
		// Values of these types can be equal though their texts differ.
		if slices.Contains([]string{"bpchar", "interval", "numeric"}, typeName) {
			group = "arrays of " + typeName
		}
		if tabletest.Ordered(typeName) {
			groups[group] = append(groups[group], arrayColumn(typeName))
		}
	}
	return groups
}

// A comparison has the handler change the column "value" in the one row of a table, which is named for that column's type.
type comparison struct {
	*rapid.T
	app        *app
	columnType table.Type
}

func (c comparison) tableName() string { return tableFor(c.columnType.String()) }

func tableFor(typeName string) string { return "of_" + strings.Replace(typeName, "[]", "_array", 1) }

func (c comparison) parse(text string) table.Value {
	value, isValue := c.columnType.Parse(text)
	require.True(c, isValue, "%q is no %s", text, c.columnType)
	return value
}

// textOf returns the value of an SQL expression as text. JSON is written as jsonb is, which orders its fields.
func (c comparison) textOf(expression string, args ...any) (text string) {
	if !c.columnType.Ordered() {
		expression += "::jsonb"
	}
	require.NoError(c, c.app.Pool.QueryRow(c.Context(), "SELECT quote_nullable("+expression+") FROM "+c.tableName(), args...).Scan(&text))
	return text
}

func (c comparison) argument(value table.Value) *string {
	if value.Class == table.Null {
		return nil
	}
	return new(c.columnType.PostgresText(value))
}

func (c comparison) requireStored(want table.Value) {
	require.Equal(c, c.textOf("value"), c.textOf("$1::text::"+c.columnType.String(), c.argument(want)))
}

// apply makes a change both here and in Postgres, which must agree. It returns false if both refuse it.
func (c comparison) apply(old table.Value, change relative.Change) (table.Value, bool) {
	_, err := c.app.Pool.Exec(c.Context(), "UPDATE "+c.tableName()+" SET value = $1::text::"+c.columnType.String(), c.argument(old))
	require.NoError(c, err)
	changes := fmt.Sprintf(`"changes":{"value":{%q:%s}}`, change.Kind, c.columnType.AppendForServer(nil, change.Operand))
	reply := c.app.post(write(op("update", c.tableName(), `{"id":1}`, changes)))

	result, err := change.Apply(c.columnType, old)
	status := http.StatusOK
	if err != nil {
		status = http.StatusUnprocessableEntity
	}
	require.Equal(c, status, reply.Code, "%s: here %v, there %s %v", changes, err, reply.Body, c.app.failures)
	require.True(c, c.columnType.Holds(result), "%v is not as it would be stored", result)
	c.requireStored(result)
	return result, err == nil
}

func (c comparison) run(column changedColumn) {
	drawChange := func() relative.Change {
		return relative.Change{Kind: rapid.SampledFrom(column.kinds).Draw(c.T, "kind"), Operand: c.parse(column.operands.Draw(c.T, "operand"))}
	}
	old := table.NullValue
	if rapid.IntRange(0, 5).Draw(c.T, "5 for null") < 5 {
		old = c.parse(column.olds.Draw(c.T, "old"))
	}
	first, second := drawChange(), drawChange()
	between, firstFits := c.apply(old, first)
	last, secondFits := c.apply(between, second)
	joined, canJoin := first.Then(c.columnType, second)
	if firstFits && secondFits && canJoin {
		c.apply(old, joined)
		c.requireStored(last)
	}
}

func TestTheBrowserComputesRelativeChangesAsPostgresDoes(t *testing.T) {
	a := startApp(t)
	for group, columns := range columnGroups() {
		for _, column := range columns {
			name := tableFor(column.typeName)
			a.exec(fmt.Sprintf("CREATE TABLE %s (id int4 PRIMARY KEY, value %s); INSERT INTO %[1]s VALUES (1)", name, column.typeName))
			a.Tables[name] = upload.Table{Name: name, Key: []string{"id"}, Columns: []string{"value"}}
		}
		t.Run(group, rapid.MakeCheck(func(t *rapid.T) {
			column := columns[rapid.IntRange(0, len(columns)-1).Draw(t, "column")]
			t.Log(column.typeName)
			columnType, _ := table.ParseType(column.typeName + "?")
			comparison{T: t, app: a, columnType: columnType}.run(column)
		}))
	}
}
