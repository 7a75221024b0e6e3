// Package store owns the SQLite file: its tables, commits, stages and reads. It is
// the only sequencer. A message goes in and packets come out; it does no I/O but
// through its disk, and builds natively as well as for the browser.
package store

import (
	"errors"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// Limits bounds what the store sends and remembers.
type Limits struct {
	// A commit of more than NoticeRows rows or NoticeBytes makes tabs reload.
	NoticeRows, NoticeBytes int
	// The latest notices are kept for gap recovery, up to RingNotices and RingBytes.
	RingNotices, RingBytes int
	// Coverages is how many a collection keeps. Forgetting one costs a subset request.
	Coverages int
	// Statement is how long the app's SQL, a search or a count may run.
	Statement time.Duration
}

// DefaultLimits is what the browser's store uses.
var DefaultLimits = Limits{
	NoticeRows: 256, NoticeBytes: 256 << 10, RingNotices: 1024, RingBytes: 4 << 20, Coverages: 256, Statement: 3 * time.Second,
}

// Config is what a leader opens a store with.
type Config struct {
	Disk *disk.Disk
	// Term must be unique. If the file is new, it also becomes the store's id.
	Term   string
	Limits Limits
	// Now measures how long statements run. Without it, they take no time.
	Now func() time.Duration
}

// A Store is one leader's open database.
type Store struct {
	db     *conn
	disk   *disk.Disk
	limits Limits
	now    func() time.Duration
	// position moves only after SQLite has committed, so seq has no holes (W3).
	position wire.Position
	ring     ring
	ledgers  map[string]*ledger
	// declarations caches parsed specs by their text.
	declarations map[string]*table.Declaration
	// tests holds the filter leaves that the running query evaluates in Go.
	tests []test
	// guard is set while the app's SQL compiles, and running while it runs.
	guard, running *guard
	// searching is true once FTS5 is loaded.
	searching bool
}

type test struct {
	leaf query.Filter
	of   table.Type
}

// Open opens the database on a disk, creating it if the disk is empty. Opening an
// existing one writes nothing, so it works even when the quota is used up.
func Open(config Config) (*Store, error) {
	s := &Store{
		disk: config.Disk, limits: config.Limits, now: config.Now, position: wire.Position{Term: config.Term},
		ledgers: map[string]*ledger{},
	}
	if s.now == nil {
		s.now = func() time.Duration { return 0 }
	}
	if err := s.connect(); err != nil {
		return nil, explain(err)
	}
	if err := s.load(config.Term); err != nil {
		s.db.close()
		return nil, explain(err)
	}
	return s, nil
}

// connect gives the store a new connection, which knows no declaration yet.
func (s *Store) connect() (err error) {
	if s.db, err = openConn(s.disk); err != nil {
		return err
	}
	s.declarations, s.searching = map[string]*table.Declaration{outboxSpec: outbox.Declaration}, false
	if err = errors.Join(s.defineTest(), s.definePending(), s.defineGuard()); err != nil {
		s.db.close()
	}
	return err
}

// Close closes the database. A store that is never closed loses nothing.
func (s *Store) Close() { s.db.close() }

// Announcement tells all tabs that this store has opened.
func (s *Store) Announcement() wire.Packet {
	return wire.Pack(wire.All, &wire.Pong{Position: s.position})
}

// Handle acts on one message from the inbox. After an error the store must be
// opened anew: the request stays unanswered, and the next term's file will tell
// whether it took effect.
func (s *Store) Handle(data []byte) ([]wire.Packet, error) {
	var out []wire.Packet
	// What cannot be decoded is from another release, and cannot be answered.
	message, _ := wire.Unpack(data)
	switch m := message.(type) {
	case *wire.Ping:
		out = append(out, wire.Pack(m.Tab, &wire.Pong{Position: s.position, ID: m.ID}))
	case *wire.Request:
		if m.Term == s.position.Term {
			out = s.request(m)
		}
	}
	if s.disk.Unsure() {
		return nil, fault.New(fault.StorageFailed, "the database file could not be flushed to disk")
	}
	return out, nil
}

func (s *Store) request(m *wire.Request) (out []wire.Packet) {
	reply := &wire.Reply{ID: m.ID}
	var err error
	switch body := m.Body.(type) {
	case *wire.Read:
		err = s.read(body, reply)
	case *wire.Seen:
		reply.Found, err = s.seen(body)
	case *wire.Unechoed:
		reply.Doubt, err = s.unechoed(body)
	case *wire.Select:
		reply.Result, err = s.selection(body)
	case *wire.SQL:
		reply.Result, err = s.sql(body)
	case *wire.Pull:
		reply.Notices, reply.Gone = s.ring.since(body.Since, s.position.Seq)
	default:
		notices, outcome, taken := s.takeInTurn(m)
		if !taken {
			return nil
		}
		err = outcome
		for _, notice := range notices {
			s.ring.add(notice, s.limits)
			out = append(out, wire.Pack(wire.All, &notice))
		}
	}
	if reply.Error = explain(err); err == nil || reply.Error.Code == fault.Aborted {
		if reply.States, err = s.states(m.Body); err != nil {
			if m.Body.Changing() {
				// The outcome stands and must not be called a failure. The tab will ask again.
				return out
			}
			reply.Error = explain(err)
		}
	}
	reply.Position = s.position
	return append(out, wire.Pack(m.Tab, reply))
}

// A change is one SQLite transaction in the making.
type change struct {
	*Store
	notices []wire.Notice
	edits   []*edit
	// dirty is false while nothing has been written, so that a request which changes
	// nothing needs neither a flush nor room on the disk.
	dirty bool
	// bulky is set by a change that leaves a long WAL behind.
	bulky bool
}

// change runs a changing request, and has record note its success, in one transaction.
func (s *Store) change(body wire.Body, record func() error) ([]wire.Notice, error) {
	ch := &change{Store: s}
	err := s.db.transaction(func() error {
		if err := ch.do(body); err != nil {
			return err
		}
		if err := ch.announceEdits(); err != nil || !ch.dirty {
			return err
		}
		if len(ch.notices) > 0 {
			if err := s.db.run("update tabstep_store set seq = ?", table.IntValue(int64(ch.seq()))); err != nil {
				return err
			}
		}
		return record()
	})
	if err != nil {
		return nil, err
	}
	s.position.Seq = ch.seq()
	if ch.bulky {
		// The commit stands whether or not this works.
		_, _, _ = s.db.WALCheckpoint("", sqlite3.CHECKPOINT_TRUNCATE)
	}
	return ch.notices, nil
}

func (ch *change) do(body wire.Body) error {
	switch body := body.(type) {
	case *wire.Declare:
		return ch.declare(body)
	case *wire.Commit:
		return ch.commit(body)
	case *wire.Reset:
		c, err := ch.target(body.Target)
		if err != nil {
			return err
		}
		if c.d.Spec.Local {
			return fault.New(fault.Unsupported, "%s is local, so there is nothing to load its rows from again", c.d.Name)
		}
		return ch.reset(c)
	case *wire.Write:
		return ch.write(body)
	case *wire.Settle:
		return ch.settle(body)
	}
	return nil
}

func (ch *change) seq() uint64 { return ch.position.Seq + uint64(len(ch.notices)) }

// announce takes the next seq for a visible change to c.
func (ch *change) announce(c *collection, notice wire.Notice) {
	c.Seq = ch.seq() + 1
	notice.Position = wire.Position{Store: ch.position.Store, Term: ch.position.Term, Seq: c.Seq}
	notice.Target, notice.Generation, notice.Tally = wire.TargetOf(c.d), c.Generation, c.Tally
	ch.notices = append(ch.notices, notice)
}
