package catalog

import (
	"maps"
	"slices"

	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// This file takes coverage away, for the eviction of rows that were fetched on demand.

// Prepare puts all of the coverage on shelves that can say when an entry was last used. It comes before the other methods here.
func (l *CoverageList) Prepare(most int) error {
	db := l.of.db
	if err := db.Exec(createShelves); err != nil {
		return err
	}
	hasTimes, err := db.Exists("select 1 from pragma_table_info('tabstep_shelves') where name = 'used'")
	if err == nil && !hasTimes {
		err = db.Exec("alter table tabstep_shelves add column used integer")
	}
	if err != nil {
		return err
	}
	older, err := l.readOlder()
	if err != nil {
		return err
	}
	for _, entry := range older {
		if err := l.Add(entry.coverage, most); err != nil {
			return err
		}
	}
	return db.Run("delete from tabstep_coverage where collection = ?", l.of.RecordName())
}

// Stamp records a time for the entries that have been read, and for those that are new.
func (l *CoverageList) Stamp(read *Marks, at int64) error {
	db, time := l.of.db, table.IntValue(at)
	for _, rowID := range slices.Sorted(maps.Keys(read.entries)) {
		if err := db.Run("update tabstep_shelves set used = ? where n = ?", time, table.IntValue(rowID)); err != nil {
			return err
		}
	}
	return db.Run("update tabstep_shelves set used = ? where collection = ? and used is null", time, l.of.RecordName())
}

// DropUsedBefore removes the entries that have not been used since a time, and reports whether there were any.
func (l *CoverageList) DropUsedBefore(at int64) (bool, error) {
	err := l.of.db.Run("delete from tabstep_shelves where collection = ? and used < ?", l.of.RecordName(), table.IntValue(at))
	return err == nil && l.of.db.Raw.Changes() > 0, err
}

// IsEmpty reports whether the shelves have no entry.
func (l *CoverageList) IsEmpty() (bool, error) {
	hasAny, err := l.of.db.Exists("select 1 from tabstep_shelves where collection = ? limit 1", l.of.RecordName())
	return !hasAny, err
}

// DropHolding removes the entries within which a whole row lies.
func (l *CoverageList) DropHolding(row table.Row) error {
	holding, err := l.holding(row)
	if err != nil {
		return err
	}
	for _, entry := range holding {
		if err := l.of.db.Run("delete from tabstep_shelves where n = ?", entry.rowID); err != nil {
			return err
		}
	}
	return nil
}

// BeginEpoch keeps the coverage that is stored, and makes void any that is on its way, whose rows may have gone.
func (c *Collection) BeginEpoch() error {
	c.Epoch++
	c.RowsEpoch = c.Epoch
	c.FollowedSince = 0
	const carryOver = "update tabstep_shelves set epoch = ?1 where collection = ?2 and epoch = ?1 - 1"
	return c.db.Run(carryOver, sqlite.Uint(c.Epoch), c.RecordName())
}
