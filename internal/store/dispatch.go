package store

import (
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/reads"
	"github.com/tabstep/tabstep/internal/store/writes"
	"github.com/tabstep/tabstep/internal/txid"
	"github.com/tabstep/tabstep/internal/wire"
)

// This file takes a request to the package that does its work, and makes the reply.

func (s *Store) serve(m *wire.Request) []wire.Packet {
	if declare, isDeclare := m.Body.(*wire.Declare); isDeclare {
		for _, tab := range declare.CrashedRuntimes {
			s.crashed[tab] = true
		}
	}
	infoBefore, began := s.info, s.now()
	out := s.answer(m)
	if _, isWrite := m.Body.(*wire.Write); isWrite {
		s.schedule.noteWrite(s.now())
	}
	if priorityOf(m.Body) == refreshing {
		s.schedule.noteRefresh(began, s.now())
	}
	if s.info != infoBefore {
		out = append(out, s.Announcement())
	}
	return out
}

// answer returns the notice of a request's commit, if it has one, and then its reply.
func (s *Store) answer(m *wire.Request) (out []wire.Packet) {
	reply := &wire.Reply{ID: m.ID}
	if m.Body.ChangesStore() {
		result, isTaken := s.changeOnce(m)
		for _, notice := range result.notices {
			s.ring.add(*notice, s.limits)
			out = append(out, wire.Pack(wire.All, notice))
		}
		if !isTaken {
			return out
		}
		reply.Error = s.explain(result.err)
		reply.Uploads, s.uploads.begun = s.uploads.begun, nil
		s.endKeyWaitIfAnswered()
	} else {
		reply.Error = s.explain(s.read(m.Body, reply))
	}

	// A tab whose commit a reset has aborted learns the new generation from the states.
	if reply.Error.Code == "" || reply.Error.Code == fault.Aborted {
		var err error
		reply.States, err = s.states(m.Body)
		if write, isWrite := m.Body.(*wire.Write); isWrite && write.Coalesce && err == nil {
			reply.JoinedWrite, _, err = writes.FindMade(s.db, write.ID)
		}
		if err != nil {
			reply.Error = s.explain(err)
		}
		if err != nil && m.Body.ChangesStore() {
			// The outcome stands and must not be called a failure. The tab will ask again.
			return out
		}
	}
	reply.Position = s.position
	return append(out, wire.Pack(m.Tab, reply))
}

// read serves a request that changes nothing.
func (s *Store) read(body wire.Body, reply *wire.Reply) (err error) {
	switch m := body.(type) {
	case *wire.FetchNotices:
		reply.Notices, reply.NoticesGone = s.ring.since(m.Since, s.position.Seq)
	case *wire.SQL:
		err = s.runSQL(m, reply)
	case *wire.FindRowsToMigrate:
		reply.RowsToMigrate, err = findRowsToMigrate(s.catalog, m)
	case *wire.ReadNested:
		err = s.readNested(m, reply)
	case wire.CollectionRequest:
		err = s.readCollection(m, reply)
	}
	return err
}

func (s *Store) runSQL(m *wire.SQL, reply *wire.Reply) (err error) {
	reply.Result, err = s.appSQL.Run(m, s.budget)
	if err != nil {
		return err
	}
	for _, name := range reply.Result.Reads {
		c, err := s.catalog.Find(name)
		if err != nil {
			return err
		}
		s.catalog.Marks(c.Declaration).NoteAnyRow(s.date())
	}
	return nil
}

func (s *Store) readNested(m *wire.ReadNested, reply *wire.Reply) error {
	var readers []reads.Reader
	for _, target := range m.Targets {
		c, err := s.catalog.Target(target)
		if err != nil {
			return err
		}
		readers = append(readers, s.readerOf(c))
	}
	read, err := reads.NewNestedRead(m, readers)
	if err != nil {
		return err
	}
	if m.Explain {
		reply.Result, err = read.Explain()
		return err
	}
	for _, d := range read.Plan.Declarations() {
		s.noticeLimits.KeepOldColumns(d, read.Plan.OldColumns(d))
	}
	reply.Windows, reply.Result, err = read.Read(m.Windows, s.budget)
	return err
}

func (s *Store) readerOf(c *catalog.Collection) reads.Reader {
	return reads.Reader{
		Runner:     s.queries,
		Collection: c,
		Marks:      s.catalog.Marks(c.Declaration),
		Limits:     reads.Limits{Piece: s.limits.Piece, WindowBytes: s.limits.WindowBytes, Sieve: s.limits.Sieve},
		Now:        s.now,
		OnWindow:   s.noticeLimits.NoteWindow,
	}
}

func (s *Store) readCollection(request wire.CollectionRequest, reply *wire.Reply) error {
	c, err := s.catalog.Target(request.About())
	if err != nil {
		return err
	}
	reader := s.readerOf(c)
	switch m := request.(type) {
	case *wire.Read:
		if len(m.Pieces) == 0 {
			// No live query shows the answer.
			reader.Marks = nil
		}
		reply.Answers, err = reader.Read(m)
	case *wire.Select:
		reply.Result, err = reader.Select(m, s.budget)
	case *wire.Explain:
		reply.Result, err = reader.Explain(&m.Select)
	case *wire.HasTxid:
		reply.HasTxid, err = c.HasTxid(txid.ID(m.Txid), m.Partitions)
	case *wire.FindUnconfirmed:
		reply.Unconfirmed, err = writes.FindUnconfirmed(c, m.Through)
	case *wire.FindAwaited:
		reply.Awaited, err = writes.FindAwaited(c)
	case *wire.ListPartitions:
		reply.Result, err = reader.ListPartitions()
	}
	return err
}

// states returns the state of each collection that a request is about.
func (s *Store) states(body wire.Body) ([]wire.State, error) {
	request, isAboutOne := body.(wire.CollectionRequest)
	if !isAboutOne {
		all, err := s.catalog.All()
		states := make([]wire.State, len(all))
		for i, c := range all {
			states[i] = c.State()
		}
		return states, err
	}
	c, err := s.catalog.Find(request.About().Collection)
	if partition := request.About().Partition; c != nil && partition != "" && c.Declaration.Identity == request.About().Identity {
		c, err = c.FindPartition(partition)
	}
	if c == nil || err != nil {
		return nil, err
	}
	state := c.State()
	if read, isRead := body.(*wire.Read); isRead && len(read.Queries) == 0 {
		state.Cursor, state.StageCursor = c.Cursor, c.StageCursor
	}
	return []wire.State{state}, nil
}

// apply does what a changing request asks for, within a change.
func (s *Store) apply(ch *change.Change, body wire.Body) error {
	if s.sealed {
		return fault.New(fault.Wiped, "the database was wiped; call open() to begin an empty one")
	}
	switch m := body.(type) {
	case wire.SourceRequest, *wire.CommitGroup:
		return s.takeRequests(ch, wire.SourceRequestsIn(m))
	case *wire.Declare:
		return declarer{change: ch, rebuilds: s.rebuilds}.declare(m)
	case *wire.Reset:
		return declarer{change: ch, rebuilds: s.rebuilds}.resetTarget(m.Target)
	case *wire.Write:
		return writes.Make(ch, m, s.uploads.sentThrough)
	case *wire.BeginUpload:
		return s.beginUpload(ch, m)
	case *wire.RecordOutcome:
		return writes.RecordOutcomes(ch, *m)
	case *wire.RecordOutcomes:
		return writes.RecordOutcomes(ch, m.List...)
	case *wire.ConfirmUnseen:
		return writes.ConfirmUnseen(ch, m)
	case *wire.Evict:
		return s.evict(ch, m)
	case *wire.Sweep:
		return s.sweep(ch, m)
	case *wire.SealForWipe:
		return s.seal()
	case *wire.AcknowledgeLoss:
		ch.Info.Loss = fault.Error{}
		ch.Dirty = true
	}
	return nil
}

// seal holds only for the term: it must work on a full disk, and the file is about to go.
func (s *Store) seal() error {
	c, err := s.catalog.Target(wire.TargetOf(outbox.Declaration))
	if err != nil {
		return err
	}
	if unsent := c.Counts.Pending; unsent > 0 {
		return fault.New(fault.UnsentWrites, "the database has %d unsent writes, and was not wiped; wait until they are uploaded, or pass discardWrites: true", unsent)
	}
	s.sealed = true
	return nil
}
