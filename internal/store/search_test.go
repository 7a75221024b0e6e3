package store

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// selecting asks for a search. The options are a query as the page sends it.
func (c *client) selecting(typed, options string) *wire.Select {
	var spec query.Spec
	require.NoError(c.t, json.Unmarshal([]byte(options), &spec))
	q, err := query.Parse(c.d, spec)
	require.NoError(c.t, err)
	return &wire.Select{Target: wire.TargetOf(c.d), Query: q.Encode(c.d), Search: typed, Ranked: len(spec.OrderBy) == 0, Columns: c.d.DeclaredOrder()}
}

func (c *client) found(typed string) []string { return c.foundWith(typed, "{}") }

// foundWith returns the cell of each match's first declared column.
func (c *client) foundWith(typed, options string) (ids []string) {
	for _, row := range c.must(c.selecting(typed, options)).Result.Rows {
		var cells []any
		require.NoError(c.t, json.Unmarshal([]byte(row), &cells))
		ids = append(ids, fmt.Sprint(cells[0]))
	}
	return ids
}

func (c *client) counted(typed, options string) string {
	m := c.selecting(typed, options)
	m.Count = true
	return strings.Join(c.must(m).Result.Rows, " ")
}

func withTitles(t tester, titles ...string) *client {
	c := connect(t, memoryDisk(), DefaultLimits)
	spec := tableOf("notes", "id int4, title text")
	spec.Search = []string{"title"}
	c.declare(spec)
	var ops table.Batch
	for i, title := range titles {
		ops = append(ops, upserts(note(i+1, title))...)
	}
	c.commit(wire.Changes{Ops: ops})
	return c
}

func TestWhatAPersonTypesIsText(t *testing.T) {
	tab := withTitles(t, "cats and dogs", "cats or dogs", "not near the Café", `say "c0" e-mail`, "cats 😀", "東京都 привет")
	for typed, want := range map[string]string{
		"cats": "1 2 5", "DOG ca": "1 2", "ats": "", "cafe": "3", "ПРИВ": "6", "東京": "6", "京都": "",
		"cats AND dogs": "1", "cats OR dogs": "2", "NOT": "3", "cats NOT dogs": "", "NEAR(the cafe)": "3", "NEAR(cats dogs)": "",
		"c0:cats": "", "c0:": "4", "{c0}: say": "4", "-cats": "1 2 5", "^dogs": "1 2", "cats + dogs": "1 2", "(cats": "1 2 5", "c*ts": "",
		`"`: "", `"cats`: "1 2 5", `say"c0`: "4", `" OR "`: "2", "'; --": "", "e-ma": "4", "*": "", "cats ...": "1 2 5", "... cats": "1 2 5",
		"cats\x00dogs": "1 2", "😀": "", "cats😀": "1 2 5", "": "1 2 3 4 5 6", " \t\x00": "1 2 3 4 5 6",
		strings.Repeat("cats ", 1<<18): "1 2 5", strings.Repeat("é", 1<<20): "", strings.Repeat("c-", 1<<20): "",
	} {
		assert.ElementsMatch(t, strings.Fields(want), tab.found(typed), "%.40q", typed)
	}
	rapid.Check(t, func(t *rapid.T) {
		noise := rapid.StringMatching(`[-"'*^:(){}+,.\\ \x00]{0,6}`)
		require.Equal(t, []string{"3"}, tab.found(noise.Draw(t, "before")+"near"+noise.Draw(t, "after")))
		require.NoError(t, tab.ask(tab.selecting(rapid.String().Draw(t, "typed"), "{}")).Error.Err())
	})
}

func TestASearchIsRankedUnlessItIsOrdered(t *testing.T) {
	tab := withTitles(t, "a crash among a great many other words", "crash crash", "a crash here", "a crash here", "b", "c", "d", "e", "f")
	const later = `{"where": {"op": "gt", "column": "id", "values": [2]}}`
	assert.Equal(t, []string{"2", "3", "4", "1"}, tab.found("crash"))
	assert.Equal(t, []string{"2", "3"}, tab.foundWith("crash", `{"limit": 2}`))
	assert.Equal(t, []string{"4", "3", "2", "1"}, tab.foundWith("crash", `{"orderBy": [{"column": "id", "descending": true}]}`))
	assert.Equal(t, []string{"3", "4"}, tab.foundWith("crash", later))
	assert.Equal(t, "[9] [7] [4] [2]", strings.Join([]string{tab.counted("", "{}"), tab.counted("", later), tab.counted("crash", "{}"), tab.counted("crash", later)}, " "))
}

// A searchModel is a collection whose rows have an id and two texts.
type searchModel struct {
	*client
	spec table.Spec
	// server and stage map ids to texts. stage is nil unless one is being filled.
	server, stage map[string][]string
	// writes has the unsettled ones, in order. No two touch one row.
	writes []searchWrite
	made   int
}

type searchWrite struct {
	write, id string
	texts     []string
	inserts   bool
}

var (
	searchTexts = rapid.SliceOfN(rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"ant", "anvil", "bee"}), 0, 2), func(words []string) string {
		if len(words) == 0 {
			return "NULL"
		}
		return strings.Join(words, " ")
	}), 2, 2)
	searchIDs = rapid.SampledFrom([]string{"-1", "0", "1", "2", "3", "4"})
)

func (m *searchModel) op(verb table.Verb, id string, texts []string) table.Op {
	row := m.rowOf(id, "NULL", "NULL", "part")
	if texts != nil {
		row = m.rowOf(id, texts[0], texts[1], "part")
	}
	if verb == table.Delete {
		row = m.d.KeyOf(row)
	}
	return table.Op{Verb: verb, Row: row}
}

func (m *searchModel) drawOps(t *rapid.T, rows map[string][]string) (ops table.Batch) {
	for range rapid.IntRange(1, 4).Draw(t, "ops") {
		id, texts := searchIDs.Draw(t, "id"), searchTexts.Draw(t, "texts")
		verb := rapid.SampledFrom([]table.Verb{table.Upsert, table.Upsert, table.Update, table.Delete}).Draw(t, "verb")
		ops = ops.Append(m.op(verb, id, texts))
		if verb == table.Delete {
			delete(rows, id)
		} else if verb == table.Upsert || rows[id] != nil {
			rows[id] = texts
		}
	}
	return ops
}

func (m *searchModel) direct(t *rapid.T) {
	replace := rapid.IntRange(0, 4).Draw(t, "replace") == 0
	m.stage = nil
	if replace || m.state.Obsolete {
		clear(m.server)
	}
	m.commit(wire.Changes{Replace: replace, Ops: m.drawOps(t, m.server)})
}

func (m *searchModel) slice(t *rapid.T) {
	first := m.stage == nil
	if first {
		m.stage = map[string][]string{}
	}
	m.send(&wire.StageSlice{First: first, Replace: true, Ops: m.drawOps(t, m.stage)})
}

func (m *searchModel) publish(t *rapid.T) {
	if m.stage == nil {
		m.slice(t)
	}
	m.send(publishing(wire.Changes{Replace: true, Ops: m.drawOps(t, m.stage)}))
	m.server, m.stage = m.stage, nil
}

func (m *searchModel) write(t *rapid.T) {
	m.made++
	w := searchWrite{write: fmt.Sprint(m.made), id: searchIDs.Draw(t, "id")}
	if slices.ContainsFunc(m.writes, func(other searchWrite) bool { return other.id == w.id }) {
		t.Skip()
	}
	verb := table.Delete
	if rapid.Bool().Draw(t, "keeps") {
		verb, w.texts, w.inserts = table.Update, searchTexts.Draw(t, "texts"), m.server[w.id] == nil
		if w.inserts {
			verb = table.Upsert
		}
	}
	m.writeOps(w.write, m.op(verb, w.id, w.texts))
	m.writes = append(m.writes, w)
}

func (m *searchModel) reject(t *rapid.T) {
	if len(m.writes) == 0 {
		t.Skip()
	}
	m.must(&wire.RecordOutcome{ID: m.writes[0].write, Outcome: wire.Rejected, Error: fault.Error{Code: fault.WriteRejected}})
	m.writes = m.writes[1:]
}

func (m *searchModel) redeclare(t *rapid.T) {
	a, b := m.spec.Columns[1].Name, m.spec.Columns[2].Name
	m.spec.Search = rapid.SampledFrom([][]string{{a}, {a, b}, {b}, nil}).Draw(t, "search")
	m.declare(m.spec)
}

func (m *searchModel) judge(t *rapid.T) {
	indexes := m.sql(0, "select name from sqlite_schema where sql like 'create virtual table%'")
	if len(m.spec.Search) == 0 {
		require.Empty(t, indexes)
		require.Equal(t, fault.Outdated, m.ask(m.selecting("ant", "{}")).Error.Code)
		return
	}
	require.Equal(t, m.stage != nil, len(indexes) == 2, indexes)
	shown := maps.Clone(m.server)
	for _, w := range m.writes {
		if w.inserts || shown[w.id] != nil {
			shown[w.id] = w.texts
		}
	}
	for _, typed := range []string{"an", "ant", "bee"} {
		var want []string
		for id, texts := range shown {
			for i, text := range texts {
				if slices.Contains(m.spec.Search, m.spec.Columns[1+i].Name) && strings.Contains(text, typed) && !slices.Contains(want, id) {
					want = append(want, id)
				}
			}
		}
		require.ElementsMatch(t, want, m.found(typed), typed)
	}
}

func TestSearchKeepsUpWithEveryChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &searchModel{server: map[string][]string{}, spec: tableOf("notes", rapid.SampledFrom([]string{
			"id int4, a text?, b text?, part text", "id text, rank text?, rowid text?, part text", "oid int8, c1 text?, c0 text?, ROWID text",
		}).Draw(t, "columns"))}
		if rapid.Bool().Draw(t, "composite") {
			m.spec.Key = append(m.spec.Key, m.spec.Columns[3].Name)
		}
		d := memoryDisk()
		m.client = connect(t, d, DefaultLimits)
		m.redeclare(t)
		t.Repeat(map[string]func(*rapid.T){
			"": m.judge, "direct": m.direct, "slice": m.slice, "publish": m.publish, "write": m.write, "reject": m.reject, "redeclare": m.redeclare,
			"reset": func(*rapid.T) {
				m.stage = nil
				m.must(&wire.Reset{Target: wire.TargetOf(m.d)})
			},
			"failure": func(t *rapid.T) {
				twice := upserts(m.op(table.Upsert, "9", []string{"ant", "bee"}).Row)
				reply := m.ask(&wire.Write{ID: "twice", Meta: "null", Edits: []wire.CollectionOps{{Target: wire.TargetOf(m.d), Ops: slices.Concat(twice, twice)}}})
				require.Equal(t, fault.DuplicateKey, reply.Error.Code)
			},
			"reopen": func(t *rapid.T) {
				m.store.Close()
				m.store = connect(t, d, DefaultLimits).store
			},
		})
		for _, name := range m.sql(0, "select name from sqlite_schema where sql like 'create virtual table%'") {
			require.NoError(t, m.store.db.Exec(fmt.Sprintf("insert into %[1]s (%[1]s) values ('integrity-check')", sqlite.Quote(name))))
		}
	})
}

// The work is counted in rows that SQLite changes. A new row takes three, and would take
// twice as many if FTS5 wrote a segment for each.
func TestIndexingDoesNoNeedlessWork(t *testing.T) {
	const count = 500
	tab := withTitles(t)
	var ops table.Batch
	for i := range count {
		ops = append(ops, upserts(note(i*7%count, "same"))...)
	}
	for _, perRow := range []int64{3, 1} {
		before := tab.store.db.Raw.TotalChanges()
		tab.commit(wire.Changes{Ops: ops})
		assert.InDelta(t, perRow*count, tab.store.db.Raw.TotalChanges()-before, count/5)
		assert.Len(t, tab.found("same"), count)
	}
}
