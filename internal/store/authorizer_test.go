package store

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/wire"
)

func TestSQLCanOnlyReadTheTabsCollections(t *testing.T) {
	file, wal := &disk.Memory{}, &disk.Memory{}
	tab := trackerOn(t, disk.New(file, wal, &disk.Memory{}))
	before := slices.Concat(file.Data, wal.Data)
	for want, texts := range map[string][]string{
		"one statement that only reads": {
			"", " -- nothing", "select 1; select 2", "select 1; delete from tasks", "select 1; nonsense", "select 1;; pragma cache_size = 1",
			"insert into people values (9, 'x')", "replace into people values (1, 'x') returning *", "update tasks set title = ''",
			"delete from tasks", "with x as (select 1) delete from tasks returning id", "explain delete from tasks",
			"create table x (a)", "create temp table x as select 1", "create view x as select 1", "create index x on tasks (title)",
			"create virtual table x using fts5(a)", "create trigger x after insert on tasks begin select 1; end",
			"drop table tasks", "drop table if exists x", "alter table tasks add x", "analyze", "reindex",
			"pragma user_version", "pragma user_version = 9", "pragma cache_size = 1", "pragma wal_checkpoint",
			"attach ':memory:' as x", "detach main", "vacuum", "vacuum into 'x'", "begin", "commit", "rollback", "savepoint x", "release x",
			"select 1 from pragma_user_version natural join (select 1 user_version)",
			"; select 1 from tasks natural join people",
		},
		"only the collections that this tab declares": {
			"select * from secrets", "select count(*) from SECRETS", "select title from tasks join secrets using (id)",
			"select 1 where 1 in (select id from secrets)", "with secrets as (select 1) select count(*) from main.secrets",
			"select * from tabstep_writes", "select count(*) from tabstep_store", "select * from tabstep_aside_tasks",
			`select rowid from "tabstep_search 0 tasks."`, `select * from "tabstep_search 0 tasks._data"`,
			"select * from sqlite_schema", "select count(*) from sqlite_master", "select * from sqlite_temp_schema",
			"select 1 from people natural join sqlite_schema", "select 1 from tasks natural join tabstep_store",
			"select * from pragma_table_info('tasks')", "select count(*) from pragma_optimize",
		},
		"SQL cannot call": {"select tabstep_condition(0, '')", "select TABSTEP_CONDITION(0, '')", "select fts5(1)", "select sqlite_log(1, '')"},
	} {
		for _, text := range texts {
			_, failure := tab.try(text)
			assert.Equal(t, fault.InvalidQuery, failure.Code, text)
			assert.Contains(t, failure.Message, want, text)
		}
	}
	assert.True(t, bytes.Equal(before, slices.Concat(file.Data, wal.Data)), "the file has changed")
	assert.True(t, tab.store.db.Raw.GetAutocommit())
	assert.Equal(t, []string{"-8192"}, tab.sql(0, "pragma cache_size"))

	tab.commit(wire.Changes{Ops: upserts(tab.rowOf("5", "1", "more", "{}", "1"))})
	assert.Equal(t, "[5]", tab.answers("select count(*) from tasks"))
}
