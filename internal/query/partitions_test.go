package query_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/query/querytest"
	"github.com/tabstep/tabstep/internal/table"
)

func postsBy(partitionBy ...string) *table.Declaration {
	columns := []table.ColumnSpec{{Name: "id", Type: "int4"}, {Name: "room", Type: "int4?"}, {Name: "team", Type: "int4?"}}
	d, _ := table.Declare(table.Spec{Name: "posts", Key: []string{"id"}, Columns: columns, PartitionBy: partitionBy})
	return d
}

func leafText(op, column, values string) string {
	return fmt.Sprintf(`{"op":%q,"column":%q,"values":[%s]}`, op, column, values)
}

func groupText(op string, args ...string) string {
	return fmt.Sprintf(`{"op":%q,"args":[%s]}`, op, strings.Join(args, ","))
}

func inFirst(column string, count int) string {
	values := make([]string, count)
	for i := range values {
		values[i] = fmt.Sprint(i)
	}
	return leafText("in", column, strings.Join(values, ","))
}

func filterOf(t require.TestingT, d *table.Declaration, text string) query.Filter {
	q, err := query.Decode(d, `{"where":`+text+`}`)
	require.NoError(t, err)
	return q.Filter
}

func TestAFilterFixesPartitionsByEqualitiesAndLists(t *testing.T) {
	const notFixed = "not fixed"
	d := postsBy("room")
	one, few, byID := leafText("eq", "room", "1"), leafText("in", "room", "3,1,2,null"), leafText("eq", "id", "5")
	for text, want := range map[string]string{
		one:                         `{"room":1}`,
		few:                         `{"room":1} {"room":2} {"room":3}`,
		groupText("and", byID, one): `{"room":1}`,
		groupText("and", few, one):  `{"room":1}`,
		groupText("or", one, few):   `{"room":1} {"room":2} {"room":3}`,
		groupText("and", few, leafText("gt", "room", "2")): `{"room":3}`,
		groupText("and", one, leafText("eq", "room", "2")): ``,
		leafText("in", "room", ""):                         ``,
		groupText("and"):                                   notFixed,
		groupText("or", one, byID):                         notFixed,
		groupText("not", one):                              notFixed,
		leafText("gt", "room", "1"):                        notFixed,
		leafText("null", "room", ""):                       notFixed,
	} {
		names, areFixed, err := filterOf(t, d, text).Partitions(d)
		require.NoError(t, err)
		if !areFixed {
			names = append(names, notFixed)
		}
		assert.Equal(t, want, strings.Join(names, " "), text)
	}
}

func TestAFilterMayNameOnlySoManyPartitions(t *testing.T) {
	const most, tooMany = query.MaxPartitions, -1
	byRoom, byBoth := postsBy("room"), postsBy("room", "team")
	for name, c := range map[string]struct {
		d    *table.Declaration
		text string
		want int
	}{
		"a full list":             {byRoom, inFirst("room", most), most},
		"a longer list":           {byRoom, inFirst("room", most+1), tooMany},
		"that and another column": {byRoom, groupText("and", inFirst("room", most+1), inFirst("id", 2)), tooMany},
		"that and an equality":    {byRoom, groupText("and", inFirst("room", most+1), leafText("eq", "room", "7")), 1},
		"a full list or one more": {byRoom, groupText("or", inFirst("room", most), leafText("eq", "room", "-1")), tooMany},
		"all pairs of two lists":  {byBoth, groupText("and", inFirst("room", 16), inFirst("team", 16)), most},
		"more pairs":              {byBoth, groupText("and", inFirst("room", 16), inFirst("team", 17)), tooMany},
	} {
		names, _, err := filterOf(t, c.d, c.text).Partitions(c.d)
		assert.Equal(t, c.want == tooMany, fault.Is(err, fault.TooLarge), name)
		assert.Equal(t, max(0, c.want), len(names), name)
	}
}

func drawFilterText(t *rapid.T, depth int) string {
	switch op := querytest.Pick(t, "and", "and", "or", "not", "leaf"); {
	case depth == 0 || op == "leaf":
	case op == "not":
		return groupText(op, drawFilterText(t, depth-1))
	default:
		return groupText(op, drawFilterText(t, depth-1), drawFilterText(t, depth-1))
	}
	column := querytest.Pick(t, "id", "room", "room", "team")
	switch op := querytest.Pick(t, "eq", "eq", "in", "in", "notIn", "gt", "null"); op {
	case "null":
		return leafText(op, column, "")
	case "in", "notIn":
		return leafText(op, column, querytest.Pick(t, "", "0", "0,1", "1,2", "2,null"))
	default:
		return leafText(op, column, querytest.Pick(t, "0", "1", "2"))
	}
}

func allPosts() (rows []table.Row) {
	values := []table.Value{table.IntValue(0), table.IntValue(1), table.IntValue(2), table.IntValue(3), table.NullValue}
	for _, id := range values[:4] {
		for _, room := range values {
			for _, team := range values {
				rows = append(rows, table.Row{id, room, team})
			}
		}
	}
	return rows
}

func TestTheNamedPartitionsHoldEveryMatchingRow(t *testing.T) {
	rows := allPosts()
	rapid.Check(t, func(t *rapid.T) {
		d := querytest.Pick(t, postsBy("room"), postsBy("room", "team"))
		for range 10 {
			f := filterOf(t, d, drawFilterText(t, 3))
			names, areFixed, err := f.Partitions(d)
			require.NoError(t, err)
			require.Len(t, slices.Compact(slices.Sorted(slices.Values(names))), len(names), "a partition is named twice")
			values := table.Row{{}, table.IntValue(querytest.Pick[int64](t, 0, 1, 2)), table.IntValue(querytest.Pick[int64](t, 0, 1, 2))}
			within := f.Within(d, values)
			for _, row := range rows {
				matches := f.Match(d, row)
				if matches && areFixed {
					require.Contains(t, names, d.PartitionOf(row))
				}
				require.Equal(t, matches && d.InSamePartition(row, values), within.Match(d, row), row)
			}
		}
	})
}

// One partition's coverage may end at a value of the first sorted column, and another's at a whole row.
func TestTwoSetsIntersectAtTheEarlierEndWhateverTheLengthOfTheirOrders(t *testing.T) {
	d := postsBy()
	q, err := query.Decode(d, `{"orderBy":[{"column":"room"}]}`)
	require.NoError(t, err)
	require.Len(t, q.Order, 2)
	rows := slices.DeleteFunc(allPosts(), func(row table.Row) bool { return row[2] != table.NullValue })
	var sets []query.CoverageSet
	for _, end := range rows {
		for _, order := range []query.Order{q.Order[:1], q.Order} {
			sets = append(sets, query.CoverageSet{}.With(d, q, query.Coverage{Filter: query.Everything, Order: order, Through: end}))
		}
	}
	for _, a := range append(sets, query.CoverageSet{query.Whole}, nil) {
		for _, b := range sets {
			both := a.Intersect(d, b)
			for _, row := range rows {
				require.Equal(t, a.Reaches(d, row) && b.Reaches(d, row), both.Reaches(d, row), "%v and %v at %v", a, b, row)
			}
		}
	}
}
