package store

import (
	"slices"

	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/evict"
	"github.com/tabstep/tabstep/internal/wire"
)

// This file evicts rows, makes room when the quota is full, and has the file shrink.

// space is what the store remembers of that within a term.
type space struct {
	shrinker evict.Shrinker
	// lastSweeps has each collection's last that its owner made in this term, by its name.
	lastSweeps map[string]*wire.Sweep
	// hasLookedAtCollections is true once the term has seen whether any has partitions or ages, which expectsEvictions says.
	hasLookedAtCollections, expectsEvictions bool
	// newTabs has those that have opened in this term. hasOlderTab is true once any other has made a
	// request. Its live queries may have been read in an earlier term, and so have left no marks.
	newTabs     map[string]bool
	hasOlderTab bool
}

func (sp *space) noteRequest(m *wire.Request) {
	if _, declares := m.Body.(*wire.Declare); declares {
		sp.newTabs[m.Tab] = true
	}
	sp.hasOlderTab = sp.hasOlderTab || !sp.newTabs[m.Tab]
}

func (s *Store) evictor(ch *change.Change, target wire.Target) (*evict.Evictor, error) {
	return evict.New(ch, s.rebuilds, evict.Limits{Rows: s.limits.Piece.Rows, Coverages: s.limits.Coverages}, target)
}

func (s *Store) evict(ch *change.Change, m *wire.Evict) error {
	evictor, err := s.evictor(ch, m.Target)
	if err != nil {
		return err
	}
	return evictor.Evict(m.Query)
}

func (s *Store) sweep(ch *change.Change, m *wire.Sweep) error {
	evictor, err := s.evictor(ch, m.Target)
	if err != nil {
		return err
	}
	if m.MadeIn == s.position.Term {
		s.space.lastSweeps[m.Collection] = m
	}
	// An earlier term may have ended before it had shrunk the file, and deletes free pages too.
	isMostlyFree, err := s.space.shrinker.IsMostlyFree(s.db)
	if err != nil {
		return err
	}
	c, err := s.catalog.Target(m.Root())
	if err != nil {
		return err
	}
	awaitsMerge := s.space.shrinker.ResumeMerge(c)
	if isMostlyFree || awaitsMerge {
		s.shrinkSoon()
	}
	if m.MadeIn != "" && m.MadeIn != s.position.Term {
		m = &wire.Sweep{Partitions: m.Partitions, ShowsAnyRow: true}
	}
	return evictor.Sweep(m)
}

// noteEvictions follows a commit that has taken rows out of some collections.
func (s *Store) noteEvictions(collections []string) {
	for _, name := range collections {
		s.space.shrinker.NoteEviction(name)
		s.shrinkSoon()
	}
}

func (s *Store) shrinkSoon() {
	s.schedule.add(&wire.Request{Term: s.position.Term, Body: &wire.Shrink{}})
}

// shrinkOnePiece reports whether another may be left. A failure only leaves the file larger.
func (s *Store) shrinkOnePiece() bool {
	if s.sealed {
		return false
	}
	hasMore, err := s.space.shrinker.Advance(s.db, s.catalog)
	s.noteFailureOfUpkeep(err)
	return hasMore && err == nil
}

func (s *Store) noteFailureOfUpkeep(err error) {
	if err != nil {
		s.disk.RolledBack()
		s.noteDamage(err)
	}
}

// prepareForEviction follows a commit. If any collection can be evicted, it makes a new file one that can shrink, and
// sets room aside, since a delete needs some in the WAL.
func (s *Store) prepareForEviction(body wire.Body) {
	if _, declares := body.(*wire.Declare); !declares && s.space.hasLookedAtCollections {
		return
	}
	s.space.hasLookedAtCollections = true
	all, err := s.catalog.All()
	s.noteDamage(err)
	s.space.expectsEvictions = slices.ContainsFunc(all, func(c *catalog.Collection) bool { return ages(c) || c.Declaration.IsPartitioned() })
	if s.space.expectsEvictions {
		s.noteFailureOfUpkeep(s.space.shrinker.PrepareIfSmall(s.db, s.catalog))
		s.setRoomAside()
	}
}

func ages(c *catalog.Collection) bool {
	_, ages := c.Declaration.KeepFor()
	return ages
}

// makeRoom follows a request that has failed on a full quota. It evicts all that is past its keepFor, and returns the
// notices of those commits. If the request may work now, the room that was set aside is left to it.
func (s *Store) makeRoom(failed wire.Body) (notices []*wire.Notice, mayWorkNow bool) {
	all, err := s.catalog.All()
	s.noteDamage(err)
	all = slices.DeleteFunc(all, func(c *catalog.Collection) bool { return !ages(c) })
	// A term can find the quota full at its first request.
	s.space.expectsEvictions = s.space.expectsEvictions || len(all) > 0
	_, evicts := failed.(*wire.Evict)
	if len(all) == 0 && !evicts || s.sealed {
		return nil, false
	}
	s.disk.SetAside(0)
	s.db.TruncateWAL()
	for _, c := range all {
		for notice := s.sweepForRoom(c); notice != nil; notice = s.sweepForRoom(c) {
			notices = append(notices, notice)
			s.shrinkAtOnce()
		}
	}
	// A sweep that evicts nothing still records what is in use.
	s.db.TruncateWAL()
	mayWorkNow = (evicts || len(notices) > 0) && s.isSound()
	if !mayWorkNow {
		s.setRoomAside()
	}
	return notices, mayWorkNow
}

// commitInRoomMade tries a request again after [Store.makeRoom], and then sets room aside for the next time.
func (s *Store) commitInRoomMade(body wire.Body, l *ledger) (*wire.Notice, error) {
	notice, err := s.commit(body, l)
	s.db.TruncateWAL()
	s.shrinkAtOnce()
	s.setRoomAside()
	return notice, err
}

// shrinkAtOnce keeps the WAL to one piece, since the quota has little room for it.
func (s *Store) shrinkAtOnce() {
	for s.shrinkOnePiece() {
		s.db.TruncateWAL()
	}
}

func (s *Store) setRoomAside() {
	if s.space.expectsEvictions && !s.info.Memory {
		s.disk.SetAside(s.limits.SetAside)
	}
}

// sweepForRoom repeats the owner's last sweep, and returns nil if that evicts nothing.
func (s *Store) sweepForRoom(c *catalog.Collection) *wire.Notice {
	if !s.isSound() {
		return nil
	}
	sweep := wire.Sweep{Target: wire.TargetOf(c.Declaration)}
	if last := s.space.lastSweeps[c.Name()]; last != nil {
		sweep.Partitions, sweep.ShowsAnyRow = last.Partitions, last.ShowsAnyRow
	} else if s.space.hasOlderTab {
		return nil
	}
	// A statement that has run since may still be live.
	sweep.ShowsAnyRow = sweep.ShowsAnyRow || s.catalog.Marks(c.Declaration).HasAnyRow
	notice, err := s.commit(&sweep, nil)
	s.noteDamage(err)
	return notice
}
