package evict

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/wire"
)

// This file gives back the space that evicted rows took. https://sqlite.org/pragma.html#pragma_auto_vacuum

// A Shrinker makes the file smaller, a piece at a time. Only the store's memory knows how far it has got.
type Shrinker struct {
	// PieceBytes is how much one piece moves.
	PieceBytes int
	// HasRoom reports whether the quota leaves so many more bytes.
	HasRoom func(bytes int64) bool

	// merges has the search indexes that still hold the words of evicted rows.
	merges []merge
}

// A merge rewrites one collection's search index.
type merge struct {
	collection string
	hasBegun   bool
}

// NoteEviction is told of a collection that has lost rows.
func (s *Shrinker) NoteEviction(collection string) {
	for i := range s.merges {
		if s.merges[i].collection == collection {
			s.merges[i].hasBegun = false
			return
		}
	}
	s.merges = append(s.merges, merge{collection: collection})
}

// ResumeMerge takes up the merge of a collection that an earlier term left, and reports whether there is one.
func (s *Shrinker) ResumeMerge(c *catalog.Collection) bool {
	isUnderWay := slices.ContainsFunc(s.merges, func(m merge) bool { return m.collection == c.Name() })
	awaitsMerge := c.AwaitsMerge && c.Table().Search().IsDeclared()
	if awaitsMerge && !isUnderWay {
		s.NoteEviction(c.Name())
	}
	return awaitsMerge
}

// IsMostlyFree reports whether so much of the file is free that it should shrink, though nothing has been evicted in this term.
func (s *Shrinker) IsMostlyFree(db *sqlite.Conn) (bool, error) {
	used, free, err := measure(db)
	return free > int64(s.PieceBytes) && free > used/4, err
}

func measure(db *sqlite.Conn) (usedBytes, freeBytes int64, err error) {
	usedBytes, usedErr := db.UsedBytes()
	freePages, freeErr := db.Int("pragma freelist_count")
	return usedBytes, freePages * sqlite.PageSize, errors.Join(usedErr, freeErr)
}

// Advance does the next piece, and reports whether another may be left.
func (s *Shrinker) Advance(db *sqlite.Conn, collections *catalog.Catalog) (hasMore bool, err error) {
	pages := max(1, s.PieceBytes/sqlite.PageSize)
	if len(s.merges) > 0 {
		return true, s.mergeNext(db, collections, pages)
	}
	canShrink, err := canShrink(db)
	if err != nil {
		return false, err
	}
	used, free, err := measure(db)
	if err != nil {
		return false, err
	}
	all, err := collections.All()
	wasAsked := slices.ContainsFunc(all, func(c *catalog.Collection) bool { return c.Evictions.Asked > 0 })
	switch {
	case err != nil:
	case canShrink && free > 0:
		return true, db.Exec(fmt.Sprintf("pragma incremental_vacuum(%d)", pages))
	// A rewrite is one long step, which a little space is not worth. But rows that were forbidden must not stay on free pages.
	case !canShrink && (free > used/8 || wasAsked):
		err = s.rewrite(db, collections, used)
	}
	db.TruncateWAL()
	return false, err
}

// mergeNext merges some pages of a search index. https://sqlite.org/fts5.html#the_merge_command
func (s *Shrinker) mergeNext(db *sqlite.Conn, collections *catalog.Catalog, pages int) error {
	next := s.merges[0]
	s.merges = s.merges[1:]
	c, err := collections.Find(next.collection)
	if c == nil || !c.Table().Search().IsDeclared() {
		return err
	}
	if !next.hasBegun {
		// A negative number begins to merge all segments into one.
		pages = -pages
	}
	changesBefore, index := db.Raw.TotalChanges(), c.Table().Search().Quoted()
	if err := db.Exec(fmt.Sprintf("insert into %[1]s (%[1]s, rank) values ('merge', %[2]d)", index, pages)); err != nil {
		return err
	}
	if hasWorked := db.Raw.TotalChanges()-changesBefore >= 2; hasWorked {
		s.merges = append(s.merges, merge{collection: next.collection, hasBegun: true})
		return nil
	}
	c.AwaitsMerge = false
	return c.Save()
}

// canShrink reports whether the file keeps the map of its pages that lets them be moved.
func canShrink(db *sqlite.Conn) (bool, error) {
	mode, err := db.Int("pragma auto_vacuum")
	return mode != 0, err
}

// PrepareIfSmall rewrites a file that cannot shrink while that takes no time to speak of.
func (s *Shrinker) PrepareIfSmall(db *sqlite.Conn, collections *catalog.Catalog) error {
	canShrink, err := canShrink(db)
	if err != nil || canShrink {
		return err
	}
	used, err := db.UsedBytes()
	if err != nil || used > int64(s.PieceBytes) {
		return err
	}
	return s.rewrite(db, collections, used)
}

// rewrite does nothing unless there is room for a copy, and for as much again in the WAL.
func (s *Shrinker) rewrite(db *sqlite.Conn, collections *catalog.Catalog, usedBytes int64) error {
	// This also defines the collations that the copy needs.
	all, err := collections.All()
	if err != nil || !s.HasRoom(2*usedBytes+int64(s.PieceBytes)) {
		return err
	}
	for _, c := range all {
		// A search index names rows by their rowids, which a rewrite keeps only in a table that has an index. A stage's may have none.
		if c.Life.Stage() != wire.NoStage && c.Table().Search().IsDeclared() {
			return nil
		}
	}
	return Rewrite(db)
}

// Rewrite makes a file one that can shrink. It is one transaction, so a crash leaves the file as it was or as it becomes.
func Rewrite(db *sqlite.Conn) error {
	err := db.Exec("pragma auto_vacuum = incremental; vacuum")
	db.TruncateWAL()
	return err
}
