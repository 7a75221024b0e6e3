package table

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
)

func notes(edit func(*Spec)) (*Declaration, error) {
	spec := Spec{Name: "notes", Key: []string{"id"}, Shape: "all", Columns: []ColumnSpec{
		{Name: "title", Type: "text"}, {Name: "id", Type: "int8"}, {Name: "meta", Type: "jsonb?"}, {Name: "rank", Type: "int4?"},
	}}
	if edit != nil {
		edit(&spec)
	}
	return Declare(spec)
}

func TestWrongDeclarationsAreRefusedByName(t *testing.T) {
	for want, edit := range map[string]func(*Spec){
		`invalid-declaration: notes.title has the unknown type "string"`:       func(s *Spec) { s.Columns[0].Type = "string" },
		`invalid-declaration: a key or index of notes names no column`:         func(s *Spec) { s.Key = nil },
		`unknown-column: notes has no column "nope"`:                           func(s *Spec) { s.Indexes = [][]string{{"nope"}} },
		`invalid-declaration: a key or index of notes cannot have "meta"`:      func(s *Spec) { s.Indexes = [][]string{{"meta"}} },
		`invalid-declaration: a key or index of notes lists "id" twice`:        func(s *Spec) { s.Key = []string{"id", "id"} },
		`invalid-declaration: the key column notes.rank cannot be nullable`:    func(s *Spec) { s.Key = []string{"rank"} },
		`invalid-declaration: a collection cannot be named "Tabstep_store"`:    func(s *Spec) { s.Name = "Tabstep_store" },
		`invalid-declaration: a collection cannot be named "sqlite_schema"`:    func(s *Spec) { s.Name = "sqlite_schema" },
		`invalid-declaration: a collection cannot be named ""`:                 func(s *Spec) { s.Name = "" },
		`invalid-declaration: a collection cannot be named "a\x00"`:            func(s *Spec) { s.Name = "a\x00" },
		`invalid-declaration: a column of notes cannot be named "a\x00"`:       func(s *Spec) { s.Columns[0].Name = "a\x00" },
		`invalid-declaration: notes has two columns named "id", ignoring case`: func(s *Spec) { s.Columns[0].Name = "ID" },
	} {
		_, err := notes(edit)
		assert.ErrorContains(t, err, want)
	}
}

func TestWhatChangesLayoutAndIdentity(t *testing.T) {
	base, err := notes(nil)
	require.NoError(t, err)
	for name, c := range map[string]struct {
		edit             func(*Spec)
		layout, identity bool
	}{
		"order of columns": {func(s *Spec) { slices.Reverse(s.Columns) }, false, false},
		"index":            {func(s *Spec) { s.Indexes = [][]string{{"title"}} }, false, false},
		"shape":            {func(s *Spec) { s.Shape = "mine" }, false, true},
		"collation":        {func(s *Spec) { s.Columns[0].Collation = "C" }, false, true},
		"key":              {func(s *Spec) { s.Key = []string{"title"} }, true, true},
		"name of a column": {func(s *Spec) { s.Columns[0].Name = "topic" }, true, true},
		"type":             {func(s *Spec) { s.Columns[0].Type = "text[]" }, true, true},
		"nullability":      {func(s *Spec) { s.Columns[0].Type = "text?" }, true, true},
	} {
		d, err := notes(c.edit)
		require.NoError(t, err)
		assert.Equal(t, c.layout, d.Layout != base.Layout, name)
		assert.Equal(t, c.identity, d.Identity != base.Identity, name)
	}
}

func TestRowsFromThePage(t *testing.T) {
	d, err := notes(nil)
	require.NoError(t, err)
	for _, c := range []struct {
		verb        Verb
		cells, want string
	}{
		{Upsert, `{"id":"1","title":"a","meta":null,"rank":2,"other":3}`, `["a","1",null,2]`},
		{Update, `{"id":"1","rank":null}`, `["old","1","{}",null]`},
		{Delete, `{"id":"1"}`, `["old","1","{}",7]`},
		{Upsert, `{"id":"1","title":"a","rank":2}`, `a row of notes came without its column "meta"`},
		{Update, `{"title":"a"}`, `a row of notes came without its column "id"`},
		{Update, `{"id":"1","title":null}`, `notes.title is null in a row; declare it as 'text?' to allow that`},
		{Update, `{"id":"1","rank":1.5}`, `notes.rank is declared as int4, and 1.5 is not one`},
	} {
		var cells map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(c.cells), &cells))
		row, err := d.ParseCells(cells)
		if err == nil {
			err = d.Check(Op{Verb: c.verb, Row: row})
		}
		if err != nil {
			assert.Equal(t, fault.Error{Code: fault.InvalidValue, Message: c.want}, err)
			continue
		}
		merged := Row{IntValue(1), TextValue("{}"), IntValue(7), TextValue("old")}
		merged.Merge(row)
		assert.Equal(t, c.want, string(d.AppendCells(nil, ShownRow{Row: merged})))
	}
}
