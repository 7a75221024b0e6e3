package store

import (
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/wire"
)

// This file runs each changing request once, in one SQLite transaction, and gives it its seq.

// A changeResult is what became of a changing request.
type changeResult struct {
	// notices tells of the commits that have just been made, and that readers can see. Any but the last made room.
	notices []*wire.Notice
	err     error
}

// changeOnce serves a changing request if its number is next, and repeats the outcome if it was
// served before. One that is early is not taken, and the tab sends it again. Nor is one that is so
// late that its outcome has been forgotten.
func (s *Store) changeOnce(m *wire.Request) (result changeResult, isTaken bool) {
	l, err := s.ledgers.of(s.db, m)
	if err != nil {
		s.noteDamage(err)
		return result, false
	}
	l.noteAnswered(m.Answered)
	switch {
	case m.Number <= l.Answered || m.Number > l.Last+1:
		return result, false
	case m.Number <= l.Last:
		return changeResult{err: l.failureOf(m.Number)}, true
	}
	l.Last = m.Number
	result = s.commitMakingRoom(m.Body, l)
	isRefusedForRows := fault.Is(result.err, fault.MissingRow) || fault.Is(result.err, fault.DuplicateKey)
	if m.PassesStage && isRefusedForRows {
		// The write may need the stage's rows. The tab sends it again once those are published.
		l.Last--
		return changeResult{notices: result.notices}, false
	}
	if result.err != nil {
		l.Failures = append(l.Failures, failure{Number: m.Number, Error: sqlite.Explain(result.err)})
	}
	return result, true
}

// commitMakingRoom tries a request again if the quota is full, and rows that are past their time could be evicted.
func (s *Store) commitMakingRoom(body wire.Body, l *ledger) (result changeResult) {
	notice, err := s.commit(body, l)
	if sqlite.Explain(err).Code == fault.StorageFull {
		var mayWorkNow bool
		result.notices, mayWorkNow = s.makeRoom(body)
		if mayWorkNow {
			notice, err = s.commitInRoomMade(body, l)
		}
	}
	if notice != nil {
		result.notices = append(result.notices, notice)
	}
	if err == nil {
		s.prepareForEviction(body)
	}
	result.err = err
	return result
}

// commit applies a request and saves its ledger, which may be nil, in one transaction. It returns the notice
// of the commit, or nil if readers cannot see that.
func (s *Store) commit(body wire.Body, l *ledger) (*wire.Notice, error) {
	ch := s.newChange()
	terms := s.terms
	err := s.transaction(func() (err error) {
		if err := s.apply(ch, body); err != nil {
			return err
		}
		if err := ch.AnnounceEdits(); err != nil {
			return err
		}
		if !ch.Dirty {
			return nil
		}
		if ch.IsVisible() || ch.Info != s.info {
			if err := saveSeqAndInfo(ch); err != nil {
				return err
			}
		}
		if ch.IsVisible() {
			terms, err = recordTerm(s.db, terms, wire.CommitID{Seq: ch.NextSeq(), Term: s.position.Term})
			if err != nil {
				return err
			}
		}
		if l == nil {
			return nil
		}
		return l.save(s.db)
	})
	if err != nil {
		return nil, err
	}
	s.position.Seq = ch.SeqAfter()
	s.info = ch.Info
	s.terms = terms
	ch.Committed()
	s.noteEvictions(ch.Evicted)
	if l == nil && len(ch.Evicted) > 0 && s.onMadeRoom != nil && s.isSound() {
		s.onMadeRoom()
	}
	if ch.LeavesLongWAL {
		s.db.TruncateWAL()
	}
	if !ch.IsVisible() {
		return nil, nil
	}
	return &wire.Notice{Position: s.position, Parts: ch.Parts()}, nil
}

// prepareToPublish does one piece of the rebuilds that are to come before a request. It returns false if there is none.
func (s *Store) prepareToPublish(request *wire.Request) bool {
	for _, part := range wire.SourceRequestsIn(request.Body) {
		m, publishes := part.(*wire.PublishStage)
		if publishes && !s.sealed && s.advanceRebuild(m, request) {
			return true
		}
	}
	return false
}

func (s *Store) advanceRebuild(m *wire.PublishStage, request *wire.Request) bool {
	c, err := checkBuiltOn(s.catalog, m.Header())
	if err != nil || c.Life.Stage() != wire.Appending || c.Partition != nil {
		return false
	}
	rebuild := s.rebuilds.For(c, m, request, s.Queued())
	if rebuild == nil {
		return true
	}
	if rebuild.IsOver() {
		return false
	}
	if err := s.transaction(func() error { return rebuild.Advance(s.newChange(), c) }); err != nil {
		// Damage ends the store, and any other error only the rebuild.
		s.noteDamage(err)
		rebuild.GiveUp()
		// If this fails too, publishing drops the shadow.
		_ = s.transaction(c.Shadow().Drop)
	}
	return true
}

func (s *Store) newChange() *change.Change {
	return &change.Change{
		DB:           s.db,
		Catalog:      s.catalog,
		NoticeLimits: s.noticeLimits,
		OnPut:        s.rebuilds.NoteRow,
		At:           s.date(),
		SeqBefore:    s.position.Seq,
		Info:         s.info,
	}
}

func (s *Store) transaction(do func() error) error {
	err := s.db.Transaction(do)
	if err != nil {
		s.disk.RolledBack()
	}
	return err
}
