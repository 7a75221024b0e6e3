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

		entries, err := writes.Entries(c.store.db, "order by n")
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
