package store

import (
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/evict"
	"github.com/tabstep/tabstep/internal/store/salvage"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// Format is the latest version of the file's layout, which is kept as SQLite's user_version. Format 2 only adds to
// format 1: temporary keys, writes of version 2, and enums. So a file begins in format 1, and stays there until it needs more.
const Format = 2

// Besides these, the file has a table for each collection, the outbox among them, under its own name.
const schema = `
	create table tabstep_store (id text not null, seq integer not null, version integer not null, loss text not null);
	create table tabstep_collections (name text primary key, state text not null, spec text not null);
	create table tabstep_coverage (n integer primary key, collection text not null, coverage text not null);
	create table tabstep_staged (n integer primary key, collection text not null, ops blob not null);
	create table tabstep_seen (n integer primary key, collection text not null, seen text not null, staged integer not null);
	create table tabstep_tags (relation text, row blob, slot text, tags text, primary key (relation, row, slot)) without rowid;
	create index tabstep_slots on tabstep_tags (relation, slot);
	create table tabstep_ops (n integer primary key, write integer, collection text, slot integer, inserts integer, op blob);
	create index tabstep_ops_of_write on tabstep_ops (write);
	create index tabstep_ops_on_row on tabstep_ops (collection, slot);
	create table tabstep_written (n integer primary key, id text not null);
	create table tabstep_tabs (tab text primary key, turn integer not null, outcomes text not null) without rowid;`

var errEmptied = fault.New(fault.StorageDamaged, "the database file has lost its contents")

// load reads what the file says of itself, first creating it if it is new.
func (s *Store) load(config Config) error {
	format, err := s.db.Int("pragma user_version")
	switch {
	case err != nil:
		return err
	case format > Format:
		return fault.New(fault.Outdated, "the database was written by a newer release of tabstep (format %d; this one reads %d); reload the page", format, Format)
	case format == 0 && config.Established:
		return errEmptied
	case format == 0:
		if err := s.db.Transaction(func() error { return create(s.newChange(), config) }); err != nil {
			return err
		}
	}
	found, err := s.db.Rows("select * from tabstep_store")
	if err != nil {
		return err
	}
	if len(found) != 1 {
		return errEmptied
	}
	row := found[0]
	s.position.Store = row[0].Bytes
	s.position.Seq = uint64(row[1].Int)
	s.info.Version = row[2].Int
	if loss := row[3].Bytes; loss != "" {
		s.info.Loss = fault.Error{Code: fault.StorageDamaged, Message: loss}
	}
	s.terms, err = decodeTerms(row)
	return err
}

// create is one transaction with any salvage, so one that is cut short is begun again.
func create(ch *change.Change, config Config) error {
	if err := ch.DB.Exec(schema + "pragma user_version = 1;"); err != nil {
		return err
	}
	if err := ch.DB.Run("insert into tabstep_store values (?, 0, 0, '')", table.TextValue(config.Term)); err != nil {
		return err
	}
	if err := ch.Add(ch.Catalog.NewCollection(outbox.Declaration, catalog.OutboxSpec, 0)); err != nil {
		return err
	}
	if config.Remains != nil {
		if err := salvage.Run(ch, config.Remains, soundFirstPage(config.Remains.CanShrink())); err != nil {
			return err
		}
	}
	return saveSeqAndInfo(ch)
}

// soundFirstPage returns the first page of a new file, or nil if none can be made. In a file that has been
// rewritten so that it can shrink, the tables begin on other pages.
func soundFirstPage(canShrink bool) []byte {
	var file disk.Memory
	model, err := Open(Config{Disk: disk.New(&file, &disk.Memory{}, &disk.Memory{})})
	if err != nil {
		return nil
	}
	if canShrink {
		err = evict.Rewrite(model.db)
	}
	model.Close()
	if err != nil {
		return nil
	}
	return file.Data[:sqlite.PageSize]
}

func saveSeqAndInfo(ch *change.Change) error {
	return ch.DB.Run("update tabstep_store set seq = ?, version = ?, loss = ?",
		sqlite.Uint(ch.SeqAfter()), table.IntValue(ch.Info.Version), table.TextValue(ch.Info.Loss.Message))
}
