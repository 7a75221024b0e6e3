package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
)

const endless = "with recursive n(i) as (select 1 union all select i + 1 from n) "

// tick makes the store's clock move on each time that it is read.
func (c *client) tick(by time.Duration) {
	var now time.Duration
	c.store.now = func() time.Duration {
		now += by
		return now
	}
	c.store.budget.Now = c.store.now
}

// stillWorks checks that the tracker takes a commit, and answers SQL and a search.
func (c *sqlTab) stillWorks() {
	c.tick(0)
	c.commit(wire.Changes{Ops: upserts(c.rowOf("5", "1", "more", "{z}", "1"))})
	assert.Equal(c.t, "[5,0]", c.answers("select tasks.id, pending('tasks', tasks.id) from tasks, json_each(labels) where labels > '[\"c\"]'"))
	assert.Len(c.t, c.found("more"), 1)
	assert.Equal(c.t, []string{"ok"}, c.sql(0, "pragma integrity_check"))
}

func chainOfCTEs(count int, each string) string {
	var text strings.Builder
	text.WriteString("with c0 as (select id from tasks)")
	for i := range count {
		fmt.Fprintf(&text, ", c%d as (%s)", i+1, strings.ReplaceAll(each, "@", fmt.Sprint("c", i)))
	}
	return fmt.Sprintf("%s select * from c%d", &text, count)
}

func TestARunawayStatementIsStopped(t *testing.T) {
	for _, text := range []string{
		endless + "select count(*) from n",
		endless + "select i from n",
		endless + "select i from n order by -i",
		endless + "select sum(pending('tasks', i)) from n cross join tasks",
	} {
		tab := trackerOn(t, memoryDisk())
		tab.tick(100 * time.Millisecond)
		result, failure := tab.try(text)
		assert.Equal(t, fault.TooSlow, failure.Code, text)
		assert.Empty(t, result.Rows)
		assert.InDelta(t, DefaultLimits.Statement, result.Took, float64(time.Second))
		tab.stillWorks()
	}
}

func TestASlowSearchIsStopped(t *testing.T) {
	tab := trackerOn(t, memoryDisk())
	tab.tick(time.Second)
	assert.Equal(t, fault.TooSlow, tab.ask(tab.selecting("plan", "{}")).Error.Code)
	tab.stillWorks()
}

func TestAStatementThatNeedsTooMuchIsNamed(t *testing.T) {
	nest := func(before, middle, after string, depth int) string {
		return strings.Repeat(before, depth) + middle + strings.Repeat(after, depth)
	}
	var wide []string
	for i := range 12 {
		wide = append(wide, fmt.Sprintf("cast(zeroblob(30e6 + id + %d) as text)", i))
	}
	for name, c := range map[string]struct {
		text string
		want fault.Code
	}{
		"many rows":   {endless + "select printf('%100000d', i) from n", fault.TooLarge},
		"a long blob": {"select zeroblob(40e6)", fault.TooLarge},
		"a long cell": {"select zeroblob(20e6)", fault.TooLarge},
		"a long text": {endless + "select length(group_concat(printf('%100000d', i))) from (select i from n limit 400)", fault.TooLarge},
		"memory":      {"select " + strings.Join(wide, ", ") + " from tasks", fault.TooLarge},
		"statement":   {"select 1" + strings.Repeat(" ", 300<<10), fault.TooLarge},
		"sums":        {"select 1" + strings.Repeat("+1", 5000), fault.InvalidQuery},
		"brackets":    {"select " + nest("(", "1", ")", 50000), fault.InvalidQuery},
		"calls":       {"select " + nest("abs(", "1", ")", 500), fault.InvalidQuery},
		"unions":      {"select 1" + strings.Repeat(" union select 1", 500), fault.InvalidQuery},
		"scalars":     {nest("select (", "select 1", ")", 300), fault.InvalidQuery},
		"subqueries":  {nest("select distinct * from (", "select id from tasks", ") limit 9", 400), fault.InvalidQuery},
		"CTEs":        {chainOfCTEs(5000, "select * from @"), fault.InvalidQuery},
		"doubling":    {chainOfCTEs(30, "select a.id from @ a, @ b"), fault.InvalidQuery},
		"JSON":        {"select json('" + nest("[", "", "]", 50000) + "')", fault.InvalidQuery},
		"JSON paths":  {"select json_set('{}', '$" + strings.Repeat(".a", 50000) + "', 1) from tasks", fault.InvalidQuery},
		"patterns":    {"select '" + strings.Repeat("a", 5000) + "' like '" + strings.Repeat("%a", 5000) + "'", fault.InvalidQuery},
	} {
		t.Run(name, func(t *testing.T) {
			tab := trackerOn(t, memoryDisk())
			result, failure := tab.try(c.text)
			require.Equal(t, c.want, failure.Code, failure.Message)
			assert.Empty(t, result.Rows)
			tab.stillWorks()
		})
	}
}
