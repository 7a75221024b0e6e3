// Package catalog owns what the file says of each collection, apart from its rows: its
// declaration, its numbers and cursor, its [Life], its coverage, and the server's transactions that it has.
package catalog

import (
	"encoding/json"
	"errors"

	"github.com/ncruces/go-sqlite3/ext/fts5"

	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// OutboxSpec stands in the file for [outbox.Declaration], which the format fixes.
const OutboxSpec = "outbox"

// A Catalog reads collections from the file, through one connection.
type Catalog struct {
	db *sqlite.Conn
	// declarations caches parsed specs by their text.
	declarations map[string]*table.Declaration
	// records caches the last that was read of each collection, by its name. Every request reads
	// records, and most find them as they were.
	records map[string]cachedRecord
	hasFTS5 bool
	// marks has those of each collection whose rows age, by its name.
	marks map[string]*Marks
}

type cachedRecord struct {
	text   string
	record record
}

// New returns the catalog of a new connection, which knows no declaration yet.
func New(db *sqlite.Conn) *Catalog {
	return &Catalog{
		db:           db,
		declarations: map[string]*table.Declaration{OutboxSpec: outbox.Declaration},
		records:      map[string]cachedRecord{},
		marks:        map[string]*Marks{},
	}
}

// All returns every collection, in order of name.
func (c *Catalog) All() ([]*Collection, error) { return c.read("order by name") }

// Find returns the collection of a name, or nil.
func (c *Catalog) Find(name string) (*Collection, error) {
	return first(c.read("where name = ?", table.TextValue(name)))
}

// FindIgnoringCase is [Catalog.Find] as SQLite would find a table.
func (c *Catalog) FindIgnoringCase(name string) (*Collection, error) {
	return first(c.read("where name = ? collate nocase", table.TextValue(name)))
}

func first(found []*Collection, err error) (*Collection, error) {
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// Target returns a collection, or one of its partitions, for a tab whose declaration of it is still the stored one.
func (c *Catalog) Target(target wire.Target) (*Collection, error) {
	found, err := c.Find(target.Collection)
	if err != nil {
		return nil, err
	}
	if found == nil || found.Declaration.Identity != target.Identity {
		return nil, target.Outdated()
	}
	if target.Partition != "" {
		return found.FindPartition(target.Partition)
	}
	return found, nil
}

func (c *Catalog) read(clause string, args ...table.Value) ([]*Collection, error) {
	found, err := c.db.Rows("select name, state, spec from tabstep_collections "+clause, args...)
	if err != nil {
		return nil, err
	}
	all := make([]*Collection, len(found))
	for i, row := range found {
		all[i], err = c.Decode(row)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Decode returns the collection in a row of tabstep_collections.
func (c *Catalog) Decode(row table.Row) (*Collection, error) {
	name, text, spec := row[0].Bytes, row[1].Bytes, row[2].Bytes
	cached, isCached := c.records[name]
	if !isCached || cached.text != text {
		cached = cachedRecord{text: text}
		if err := json.Unmarshal([]byte(text), &cached.record); err != nil {
			return nil, err
		}
		c.records[name] = cached
	}
	d, err := c.Parse(spec)
	if err != nil {
		return nil, err
	}
	return cached.record.collection(c.db, d, spec), nil
}

// Parse reads a spec, and readies the connection for its table.
func (c *Catalog) Parse(text string) (*table.Declaration, error) {
	if d := c.declarations[text]; d != nil {
		return d, nil
	}
	var spec table.Spec
	if err := json.Unmarshal([]byte(text), &spec); err != nil {
		return nil, err
	}
	if spec.Name == outbox.KeysName {
		return outbox.KeysDeclaration, nil
	}
	d, err := table.Declare(spec)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(rows.DefineCollations(c.db, d), c.loadFTS5(d)); err != nil {
		return nil, err
	}
	c.declarations[text] = d
	return d, nil
}

// loadFTS5 loads the extension for the first declaration that needs it.
func (c *Catalog) loadFTS5(d *table.Declaration) error {
	if len(d.Search) == 0 || c.hasFTS5 {
		return nil
	}
	err := fts5.Register(c.db.Raw)
	c.hasFTS5 = err == nil
	return err
}

// NewCollection returns a collection that the file does not have yet.
func (c *Catalog) NewCollection(d *table.Declaration, spec string, appVersion int64) *Collection {
	created := &Collection{db: c.db, Declaration: d, Spec: spec, Generation: 1, AppVersion: appVersion, KeyRefs: d.Spec.KeyRefs}
	if d.Spec.Local {
		created.Life.Apply(LoadEnded, Completed)
	}
	return created
}
