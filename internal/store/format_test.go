package store

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/writes"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// testdata has a file of each format, as a tab that was killed would leave it. RECORD_FORMAT=1
// makes the present format's. One that has been released is never made again.
func fixturePath(format int) string { return fmt.Sprintf("testdata/format-%d.zip", format) }

// kinds has a column of each way of storing values.
func kinds() (table.Spec, table.Row) {
	spec := table.Spec{Name: "kinds", Key: []string{"a numeric", "b text"}, Shape: "on demand"}
	var texts []string
	for i, column := range [][2]string{
		{"numeric", "-10.50"}, {"text", "naïve"}, {"bool", "t"}, {"int8", "9007199254740993"}, {"float8", "NaN"}, {"bytea", `\x00ff`},
		{"jsonb", `{"a": [1]}`}, {"timestamptz", "0044-03-15 12:00:00.25+00 BC"}, {"interval", "P1DT2H"}, {"timetz", "05:06:07+02"}, {"int4[]", "{{1},{NULL}}"},
	} {
		spec.Columns, texts = append(spec.Columns, table.ColumnSpec{Name: fmt.Sprintf("%c %s", 'a'+i, column[0]), Type: column[0]}), append(texts, column[1])
	}
	d, _ := table.Declare(spec)
	row := make(table.Row, len(texts))
	for i, text := range texts {
		row[i], _ = d.Parse(i, text)
	}
	return spec, row
}

func searchedNotes() table.Spec {
	spec := notes()
	spec.Search = []string{"title"}
	return spec
}

const trueFlags = `{"where":{"op":"eq","column":"c bool","values":[true]}}`

func recordFixture(t *testing.T) {
	var database, wal disk.Memory
	c := connect(t, disk.New(&database, &wal, &disk.Memory{}), DefaultLimits)
	spec, row := kinds()
	c.declare(spec)
	c.must(&wire.Declare{Version: 7})
	c.send(&wire.Commit{Changes: wire.Changes{Ops: upserts(row), Cursor: "log", Loaded: true}, Coverage: query.Coverage{Filter: c.query(trueFlags).Filter}.Encode(c.d)})
	c.must(&wire.Declare{Version: 7, Specs: append(declaring(drafts()).Specs, declaring(searchedNotes()).Specs...)})
	c.d, _ = table.Declare(searchedNotes())
	c.must(&wire.Read{Target: wire.TargetOf(c.d)})
	c.commit(wire.Changes{Ops: upserts(note(1, "one"), note(2, "two")), Cursor: "published", Loaded: true, Whole: true, Txids: []string{"41"}})
	c.must(inserting("draft", drafts(), note(1, "half a thought")))
	c.must(inserting("accepted", notes(), note(3, "three")))
	c.must(&wire.RecordOutcome{ID: "accepted", Outcome: wire.Accepted, Txid: "42"})
	c.must(inserting("rejected", notes(), note(4, "four")))
	c.must(&wire.RecordOutcome{ID: "rejected", Outcome: wire.Rejected, Error: fault.Error{Code: fault.WriteRejected, Message: "no"}})
	c.sql(0, "pragma wal_checkpoint(truncate)")
	c.send(&wire.StageSlice{First: true, Replace: true, Ops: upserts(note(1, "one again"), note(3, "three")), Cursor: "staged"})
	edits := table.Batch(nil).Append(table.Op{Verb: table.Update, Row: note(1, "edited")}).Append(table.Op{Verb: table.Delete, Row: c.d.KeyOf(note(2, ""))})
	c.must(&wire.Write{ID: "unsent", Meta: `{"why":"because"}`, Edits: []wire.CollectionOps{{Target: c.state.Target, Ops: edits}}})
	recordFormat2(c)

	file, err := os.Create(fixturePath(Format))
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	for i, data := range [][]byte{database.Data, wal.Data} {
		entry, err := archive.Create([]string{"database.sqlite", "database.sqlite-wal"}[i])
		require.NoError(t, err)
		_, err = entry.Write(data)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, file.Close())
}

func format2Specs() []table.Spec { return append(listSpecs("int4"), tasks()) }

// stages is a local collection with an index on an enum.
func stages() table.Spec {
	spec := drafts()
	spec.Name = "stages"
	spec.Columns[1].Labels = []string{"todo", "doing", "done"}
	return spec
}

// recordFormat2 leaves in a file all that format 2 adds.
func recordFormat2(c *client) {
	c.must(&wire.Declare{Version: 7, Specs: declaring(stages()).Specs})
	c.must(inserting("stages", stages(), note(1, "done"), note(2, "todo")))

	b := &board{client: c}
	b.deploy(format2Specs()...)
	b.sync("", votesAre(10))
	b.write("replaced", newList(-1))
	b.accept("replaced", "43", realKey("lists", -1, 31))
	b.write("failed", newList(-2))
	b.reject("failed")
	b.write("sent change", vote(100))
	b.beginBatch()
	b.sync("44", votesAre(110))
	b.write("unsent change", vote(1))
	b.write("upsert", `tasks insert {"id":2,"title":"mine","votes":0} {"upsert":true}`)
	b.must(&wire.Write{ID: "action", Meta: "null", Action: "finish", Args: `{"id":1}`})
	b.write("waiting", newList(-3), `links insert {"list":-3,"item":1}`)
	b.write("referrer", `lists update {"id":31,"parent":-3} {"expect":{"parent":null}}`)
	b.write("last", retitle)
	b.coalesce("joined", `tasks update {"id":1,"title":"c"}`)
}

func openFixture(t *testing.T, format int) *client {
	archive, err := zip.OpenReader(fixturePath(format))
	require.NoError(t, err)
	defer archive.Close()
	file := func(name string) *disk.Memory {
		data, err := fs.ReadFile(archive, name)
		require.NoError(t, err)
		return &disk.Memory{Data: data}
	}
	c := connect(t, disk.New(file("database.sqlite"), file("database.sqlite-wal"), &disk.Memory{}), DefaultLimits)
	c.numbers = [wire.Lanes]uint64{1000, 1000}
	return c
}

func (c *client) cells(text string) (rows []string) {
	for _, row := range c.shownRows(text) {
		rows = append(rows, string(c.d.AppendCells(nil, row)))
	}
	return rows
}

func TestAFileOfEachFormatOpensWhole(t *testing.T) {
	if os.Getenv("RECORD_FORMAT") != "" {
		recordFixture(t)
	}
	for format := 1; format <= Format; format++ {
		c := openFixture(t, format)
		use := func(spec table.Spec) wire.State {
			c.d, _ = table.Declare(spec)
			c.must(&wire.Declare{Version: 7, Specs: declaring(spec).Specs})
			return c.must(&wire.Read{Target: wire.TargetOf(c.d)}).States[0]
		}
		assert.EqualValues(t, 7, c.store.info.Version)

		spec, _ := kinds()
		assert.Equal(t, "log", use(spec).Cursor)
		assert.Equal(t, []string{`["-10.50","naïve",true,"9007199254740993","NaN","\\x00ff","{\"a\": [1]}","-000043-03-15T12:00:00.250000Z","P1DT2H","05:06:07+02",[[1],[null]]]`}, c.cells(trueFlags))
		assert.Len(t, c.must(&wire.Read{Target: c.state.Target, Queries: []string{trueFlags}}).Answers[0].Covered, 1)
		use(drafts())
		assert.Equal(t, []string{`[1,"half a thought"]`}, c.cells(`{}`))

		state := use(searchedNotes())
		require.Empty(t, c.notices, "declaring what is stored changed it")
		assert.Equal(t, []any{"published", true, wire.Replacing, "staged"}, []any{state.Cursor, state.Whole, state.Stage, state.StageCursor})
		assert.Equal(t, []string{`[1,"edited",1]`, `[3,"three",1]`}, c.cells(`{}`))
		assert.True(t, c.must(&wire.HasTxid{Target: state.Target, Txid: 41}).HasTxid)
		assert.Equal(t, []string{`[1,"edited",1]`}, c.must(&wire.Select{Target: state.Target, Query: `{}`, Search: "edit", Columns: []string{"id", "title"}}).Result.Rows)

		entries, err := writes.Entries(c.store.db, "order by n limit 3")
		require.NoError(t, err)
		require.Len(t, entries, 3)
		assert.Equal(t, []any{outbox.Accepted, "42", outbox.Rejected, "no", outbox.Pending}, []any{entries[0].State, entries[0].Txid, entries[1].State, entries[1].Error.Message, entries[2].State})
		assert.JSONEq(t, `{"v": 1, "id": "unsent", "meta": {"why": "because"}, "ops": [
			{"collection": "notes", "op": "update", "key": {"id": 1}, "values": {"title": "edited"}},
			{"collection": "notes", "op": "delete", "key": {"id": 2}, "values": {}}]}`, entries[2].Body())

		// What was under way carries on: the stage is published, and the writes are settled.
		c.send(publishing(wire.Changes{Replace: true, Whole: true, Ops: upserts(note(2, "two again")), Txids: []string{"42"}}))
		assert.Equal(t, []string{`[1,"edited",1]`, `[3,"three"]`}, c.cells(`{}`))
		c.must(&wire.RecordOutcome{ID: "unsent", Outcome: wire.Discarded})
		assert.Equal(t, []string{`[1,"one again"]`, `[2,"two again"]`, `[3,"three"]`}, c.cells(`{}`))
		assert.Equal(t, []string{"ok"}, c.sql(0, "pragma integrity_check"))
	}
}

func TestWhatFormat2AddsIsReadBack(t *testing.T) {
	b := &board{client: openFixture(t, 2)}
	b.deploy(format2Specs()...)
	require.Empty(t, b.notices, "declaring what is stored changed it")
	assert.Equal(t, "2", b.format())
	assert.Equal(t, []string{"lists -1 replaced 31", "lists -2 failed no", "lists -3 waiting"}, b.keyStates())
	assert.Equal(t, `[-3,null,1] [31,-3,1]`, b.rowsIn("lists"))
	assert.Equal(t, `{"v":2,"id":"action","meta":null,"action":"finish","args":{"id":1},"ops":[]}`, b.entry("action").Body())
	assert.Contains(t, b.opsOf("waiting"), `"refs":{"list":{"collection":"lists","column":"id"}}`)
	assert.Equal(t, "last", b.must(&wire.Write{ID: "joined", Repeated: true, Coalesce: true}).JoinedWrite)

	// The sent change is pinned, and the unsent one follows the server once that is confirmed.
	b.sync("45", votesAre(500))
	assert.Equal(t, `[1,"c",111,1] [2,"mine",0,1]`, b.rowsIn("tasks"))
	b.accept("sent change", "44")
	assert.Equal(t, `[1,"c",501,1] [2,"mine",0,1]`, b.rowsIn("tasks"))

	b.write("after the upsert", `tasks update {"id":2,"votes":1}`)
	b.reject("upsert")
	assert.Equal(t, outbox.Pending, b.entry("after the upsert").State, "the upsert was taken for an insert")

	assert.Equal(t, []string{"unsent", "unsent change", "action", "waiting"}, b.beginBatch())
	b.accept("waiting", "46", realKey("lists", -3, 32))
	assert.Equal(t, `[31,32,1] [32,null,1]`, b.rowsIn("lists"))
	assert.Equal(t, `[{"collection":"lists","op":"update","key":{"id":31},"values":{"parent":32},"expect":{"parent":null}}]`, b.opsOf("referrer"))
}

func TestAnEnumOfFormat2KeepsItsOrder(t *testing.T) {
	c := openFixture(t, 2)
	c.d, _ = table.Declare(stages())
	c.must(&wire.Declare{Version: 7, Specs: declaring(stages()).Specs})
	require.Empty(t, c.notices, "declaring what is stored changed it")
	c.must(inserting("later", stages(), note(3, "doing")))
	assert.Equal(t, []string{"todo", "doing", "done"}, c.sql(0, "select title from stages order by title"))
}

// R3
func TestAnUnsentWriteOfFormat1GoesOutUnchanged(t *testing.T) {
	const body = `{"v":1,"id":"unsent","meta":{"why":"because"},"ops":[` +
		`{"collection":"notes","op":"update","key":{"id":1},"values":{"title":"edited"}},` +
		`{"collection":"notes","op":"delete","key":{"id":2},"values":{}}]}`
	b := &board{client: openFixture(t, 1), specs: []table.Spec{searchedNotes()}}
	update := b.request("later", `notes update {"id":1,"title":"later"}`)
	update.Meta = `{"why":"because"}`
	update.Coalesce = true
	assert.Empty(t, b.must(update).JoinedWrite)
	// A batch ends with the last write that counts as sent.
	assert.Equal(t, []string{"unsent"}, b.beginBatch())
	assert.Equal(t, body, b.beginOne())
	assert.Equal(t, "1", b.format())
}

func TestAFileStaysInFormat1UntilItNeedsMore(t *testing.T) {
	for name, needMore := range map[string]func(*board){
		"a change":           func(b *board) { b.write("w", vote(1)) },
		"a coalesced change": func(b *board) { b.coalesce("w", vote(1)) },
		"an upsert":          func(b *board) { b.write("w", votesAre(1)+` {"upsert":true}`) },
		"an expectation":     func(b *board) { b.write("w", retitle+` {"expect":{"votes":10}}`) },
		"an action":          func(b *board) { b.must(&wire.Write{ID: "w", Meta: "null", Action: "finish"}) },
		"temporary keys":     func(b *board) { b.deploy(listSpecs("int4")...) },
	} {
		t.Run(name, func(t *testing.T) {
			b := withOneTask(t)
			b.write("sent", `tasks insert {"id":2,"title":"a","votes":0}`, `tasks delete {"id":2}`)
			b.beginBatch()
			b.write("unsent", retitle)
			b.coalesce("joined", retitle)
			require.Equal(t, fault.DuplicateKey, b.refusal(vote(1), votesAre(1)).Code)
			require.Equal(t, "1", b.format())
			needMore(b)
			b.handOver()
			assert.Equal(t, "2", b.format())
		})
	}
}
