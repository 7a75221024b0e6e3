// Package storetest gives the tests of the store's parts a file to work on, with no Store around it.
package storetest

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A File is an open database in memory. Its methods that return no error fail the test instead.
type File struct {
	DB      *sqlite.Conn
	Catalog *catalog.Catalog
	// Database holds the file's bytes, without those that are still in the WAL.
	Database *disk.Memory
	// Seq, NoticeLimits and OnPut go to each new change.
	Seq          uint64
	NoticeLimits *change.NoticeLimits
	OnPut        func(rows.Table, table.Row)

	t *testing.T
}

// Open returns a new file that has the given collections. Only package store knows the schema, and
// this package may not import it, so create opens a store on the disk. That store is closed at once.
func Open[Store interface{ Close() }](t *testing.T, create func(*disk.Disk) (Store, error), specs ...table.Spec) *File {
	t.Helper()
	database := &disk.Memory{}
	d := disk.New(database, &disk.Memory{}, &disk.Memory{})
	creator, err := create(d)
	require.NoError(t, err)
	creator.Close()

	db, err := sqlite.Open(d)
	require.NoError(t, err)
	t.Cleanup(db.Close)
	roomy := rows.Size{Rows: 1000, Bytes: 1 << 20}
	f := &File{
		DB:           db,
		Catalog:      catalog.New(db),
		Database:     database,
		NoticeLimits: change.NewNoticeLimits(roomy, roomy),
		OnPut:        func(rows.Table, table.Row) {},
		t:            t,
	}
	for _, spec := range specs {
		text, err := json.Marshal(spec)
		require.NoError(t, err)
		declaration, err := f.Catalog.Parse(string(text))
		require.NoError(t, err)
		f.Commit(func(ch *change.Change) error { return ch.Add(f.Catalog.NewCollection(declaration, string(text), 0)) })
	}
	return f
}

// NewChange returns a change that follows the last commit.
func (f *File) NewChange() *change.Change {
	return &change.Change{DB: f.DB, Catalog: f.Catalog, NoticeLimits: f.NoticeLimits, OnPut: f.OnPut, SeqBefore: f.Seq}
}

// TryCommit runs a change in one transaction, and returns the parts of its notice.
func (f *File) TryCommit(do func(*change.Change) error) ([]wire.Part, error) {
	ch := f.NewChange()
	err := f.DB.Transaction(func() error {
		if err := do(ch); err != nil {
			return err
		}
		return ch.AnnounceEdits()
	})
	if err != nil {
		return nil, err
	}
	f.Seq = ch.SeqAfter()
	return ch.Parts(), nil
}

// Commit is [File.TryCommit] for a change that must succeed.
func (f *File) Commit(do func(*change.Change) error) []wire.Part {
	f.t.Helper()
	parts, err := f.TryCommit(do)
	require.NoError(f.t, err)
	return parts
}

// Collection reads a collection that the file has.
func (f *File) Collection(name string) *catalog.Collection {
	f.t.Helper()
	c, err := f.Catalog.Find(name)
	require.NoError(f.t, err)
	require.NotNil(f.t, c, "the file has no collection %s", name)
	return c
}

// ApplyEvents changes the life of a collection, and saves it.
func (f *File) ApplyEvents(name string, events ...catalog.Event) {
	f.t.Helper()
	c := f.Collection(name)
	c.Life.Apply(events...)
	require.NoError(f.t, c.Save())
}

// Writer returns a new writer for the rows that readers see.
func (f *File) Writer(name string) *overlay.Writer {
	f.t.Helper()
	w, err := f.NewChange().UnlistedWriter(f.Collection(name).Table())
	require.NoError(f.t, err)
	return w
}

// PutServerRows stores upserts and deletes as the server's versions of their rows.
func (f *File) PutServerRows(name string, ops ...table.Op) {
	f.t.Helper()
	w := f.Writer(name)
	for _, op := range ops {
		base, err := w.Bases.Of(op.Row)
		require.NoError(f.t, err)
		require.NoError(f.t, w.PutServerRow(base, op))
	}
}

// AddWrite puts the ops of an unsettled write on top of the rows. The outbox is not told.
func (f *File) AddWrite(name string, number uint64, ops ...table.Op) {
	f.t.Helper()
	w := f.Writer(name)
	for _, op := range ops {
		shown, err := w.Rows.Get(op.Row)
		require.NoError(f.t, err)
		require.NoError(f.t, w.AddOp(number, shown, overlay.Op{Verb: op.Verb, Row: op.Row}))
	}
}

// Select runs SQL, and returns each row as its texts, integers and nulls, with spaces between them.
func (f *File) Select(sql string) (lines []string) {
	f.t.Helper()
	found, err := f.DB.Rows(sql)
	require.NoError(f.t, err)
	for _, row := range found {
		words := make([]string, len(row))
		for i, v := range row {
			switch v.Class {
			case table.Null:
				words[i] = "null"
			case table.Integer:
				words[i] = strconv.FormatInt(v.Int, 10)
			default:
				words[i] = v.Bytes
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

// Shown is [File.Select] for all rows of a table of notes, in order of id.
func (f *File) Shown(name string) []string {
	f.t.Helper()
	return f.Select("select * from " + sqlite.Quote(name) + " order by id")
}
