package appsql_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/store/appsql"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/reads"
	"github.com/tabstep/tabstep/internal/store/storetest"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func create(d *disk.Disk) (*store.Store, error) { return store.Open(store.Config{Disk: d}) }

// A fixture is a tab that declares notes, which is whole, and tasks. The file also has the collection others.
type fixture struct {
	*storetest.File
	runner *appsql.Runner
}

func newFixture(t *testing.T) fixture {
	f := storetest.Open(t, create, storetest.Notes("notes"), storetest.Notes("tasks"), storetest.Notes("others"))
	f.PutServerRows("notes", storetest.Upsert("a", "one"), storetest.Upsert("b", "two"))
	f.ApplyEvents("notes", catalog.Completed)
	runner, err := appsql.NewRunner(f.DB, f.Catalog)
	require.NoError(t, err)
	return fixture{f, runner}
}

func (f fixture) targets(names ...string) (targets []wire.Target) {
	for _, name := range names {
		targets = append(targets, wire.TargetOf(f.Collection(name).Declaration))
	}
	return targets
}

func (f fixture) send(m wire.SQL) (wire.Result, error) {
	return f.runner.Run(&m, &reads.Budget{Now: func() time.Duration { return 0 }})
}

// run plans a statement, and then runs it on the collections that it reads, as a tab does.
func (f fixture) run(text string, args ...wire.Argument) (wire.Result, error) {
	plan, err := f.send(wire.SQL{Targets: f.targets("notes", "tasks"), Text: text, Args: args, Plan: true})
	if err != nil {
		return plan, err
	}
	return f.send(wire.SQL{Targets: f.targets(plan.Reads...), Text: text, Args: args})
}

func TestAResultNamesItsColumnsAndWhatItRead(t *testing.T) {
	result, err := newFixture(t).run("select title, length(title) as size from notes where id > ?", wire.Argument{Type: "text", Cell: []byte(`"a"`)})
	require.NoError(t, err)
	assert.Equal(t, wire.Result{
		Rows:    []string{`["two",3]`},
		Columns: []table.ColumnSpec{{Name: "title", Type: "text"}, {Name: "size"}},
		Reads:   []string{"notes"},
		Whole:   true,
	}, result)
}

func TestAPlanFindsATableThatOnlyANaturalJoinUses(t *testing.T) {
	f := newFixture(t)
	f.PutServerRows("tasks", storetest.Upsert("a", "one"))
	plan, err := f.send(wire.SQL{Targets: f.targets("notes", "tasks"), Text: "select notes.id from notes natural join tasks", Plan: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"notes", "tasks"}, plan.Reads)
	assert.False(t, plan.Whole)
	assert.Empty(t, plan.Rows)
}

func TestACellNamesItsTypeWhereThePageCouldNotTell(t *testing.T) {
	f := newFixture(t)
	for text, want := range map[string]string{
		"select 9007199254740991, 1.5, 'x', null": `[9007199254740991,1.5,"x",null]`,
		"select 9007199254740992":                 `[{"type":"int8","cell":"9007199254740992"}]`,
		"select 1e999":                            `[{"type":"float8","cell":"Infinity"}]`,
		"select x'00ff'":                          `[{"type":"bytea","cell":"\\x00ff"}]`,

		"select title from tasks union all select 7": `[{"type":"int4","cell":7}]`,
	} {
		result, err := f.run(text)
		require.NoError(t, err, text)
		assert.Equal(t, []string{want}, result.Rows, text)
	}
}

func TestPendingIsTrueOfTheRowsThatAWriteHasChanged(t *testing.T) {
	f := newFixture(t)
	f.AddWrite("notes", 1, storetest.Update("b", "mine"))
	result, err := f.run("select id, pending('notes', id) from notes order by id")
	require.NoError(t, err)
	assert.Equal(t, []string{`["a",0]`, `["b",1]`}, result.Rows)
}

func TestAStatementMayOnlyReadTheTabsCollections(t *testing.T) {
	f := newFixture(t)
	const notARead = "db.sql runs one statement that only reads"
	for text, want := range map[string]string{
		"delete from notes returning id": notARead,
		"pragma user_version":            notARead,
		"select 1; select 2":             notARead,
		"":                               notARead,
		"select * from others":           `"others" is not one`,
		"select notes.id from notes natural join others": `"others" is not one`,
		"select * from tabstep_writes":                   `"tabstep_writes" is not one`,
		"select * from tabstep_store":                    `"tabstep_store" is not one`,
		"select sqlite_source_id()":                      "SQL cannot call sqlite_source_id()",
		"select ?":                                       "has 1 places for values, and was given 0",
		"select id, title as id from notes":              `two columns named "id"`,
		"select missing from notes":                      "SQLite says: no such column: missing",
		"select pending('tasks', id) from notes":         "pending() takes the name of a collection that the statement reads",
	} {
		_, err := f.run(text)
		assert.Equal(t, fault.InvalidQuery, fault.From(err).Code, text)
		assert.ErrorContains(t, err, want, text)
	}
	assert.Equal(t, []string{"a one", "b two"}, f.Shown("notes"))

	_, err := f.send(wire.SQL{Targets: []wire.Target{{Collection: "notes", Identity: "older"}}, Text: "select * from notes"})
	assert.Equal(t, fault.Outdated, fault.From(err).Code)
}

func TestTheLimitsOnAnAppsStatementDoNotHoldForTheStoresOwn(t *testing.T) {
	f := newFixture(t)
	deep := "select 1" + strings.Repeat(" + 1", 100)
	_, err := f.run(deep)
	require.ErrorContains(t, err, "maximum depth 100")
	assert.Equal(t, []string{"101"}, f.Select(deep))
	assert.Equal(t, []string{"1"}, f.Select("select count(*) from tabstep_store"))
}
