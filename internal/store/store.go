// Package store owns the SQLite file: its tables, commits, stages and reads. It is
// the only sequencer. A message goes in and packets come out; it does no I/O but
// through its disk, and builds natively as well as for the browser.
package store

import (
	"errors"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// Limits bounds what the store sends and remembers.
type Limits struct {
	// A commit that is larger than Notice makes tabs reload, unless a window has read
	// more than the commit holds. One that is larger than LargestNotice always does.
	Notice, LargestNotice Size
	// Piece is how much one step reads or copies of something that is larger.
	Piece Size
	// WindowBytes is the most that a window may read.
	WindowBytes int
	// RebuildRatio is how many rows may be copied for each op of a staged transaction, so that
	// it can be applied in pieces.
	RebuildRatio int
	// The latest notices are kept for gap recovery, up to RingNotices and RingBytes.
	RingNotices, RingBytes int
	// Coverages is how many a collection keeps. Forgetting one costs a subset request.
	Coverages int
	// Sieve is for searches that have many matches.
	Sieve SieveLimits
	// Statement is how long the app's SQL, a search or a count may run.
	Statement time.Duration
	// Reserve is how many bytes SQLite's memory can grow to without being moved.
	Reserve int
}

// A Size measures some rows.
type Size struct{ Rows, Bytes int }

// reaches reports whether s has as many rows as the limit, or as many bytes.
func (s Size) reaches(limit Size) bool { return s.Rows >= limit.Rows || s.Bytes >= limit.Bytes }

// DefaultLimits is what the browser's store uses.
var DefaultLimits = Limits{
	Notice:        Size{Rows: 256, Bytes: 256 << 10},
	LargestNotice: Size{Rows: 16384, Bytes: 32 << 20},
	Piece:         Size{Rows: 4000, Bytes: 2 << 20},
	WindowBytes:   512 << 20,
	RebuildRatio:  32,
	RingNotices:   1024,
	RingBytes:     4 << 20,
	Coverages:     256,
	Sieve:         SieveLimits{Matches: 10_000, Block: Size{Rows: 500, Bytes: 256 << 10}, Blocks: 8},
	Statement:     3 * time.Second,
}

// Config is what a leader opens a store with.
type Config struct {
	Disk *disk.Disk
	// Term must be unique. If the file is new, it also becomes the store's id.
	Term   string
	Limits Limits
	// Now measures how long statements run. Without it, they take no time.
	Now func() time.Duration
	// Memory is true if the disk does not outlive the store.
	Memory bool
	// Established is true if the file has been opened before, so that an empty one is damaged.
	Established bool
	// Remains, if the file is new, are those of the damaged one that it replaces.
	Remains *Remains
}

// A Store is one leader's open database.
type Store struct {
	db     *conn
	disk   *disk.Disk
	limits Limits
	now    func() time.Duration
	// position moves only after SQLite has committed, so seq has no holes (W3).
	position wire.Position
	facts    wire.Facts
	lineage  wire.Lineage
	// sealed is true once the file is about to be wiped. damage is the first that was met in it.
	sealed  bool
	damage  error
	ring    ring
	ledgers map[string]*ledger
	// schedule holds the requests that wait for [Store.Step].
	schedule schedule
	// rebuilds holds those that are under way, and largestWindow the most that a window has
	// read in this term. Both are by the collection's name.
	rebuilds      map[string]*rebuild
	largestWindow map[string]Size
	// replaced has the ids of the runtimes that are known to have crashed.
	replaced map[string]bool
	// declarations caches parsed specs by their text.
	declarations map[string]*table.Declaration
	// decoded caches the last state that was read of each collection, by its name.
	decoded map[string]decodedState
	// tests holds the filter leaves that the running query evaluates in Go.
	tests []test
	// guard is set while the app's SQL compiles, and running while it runs.
	guard, running *guard
	// viewsPaid is when the views that have run will have had no more than their share.
	viewsPaid time.Duration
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
		facts: wire.Facts{Memory: config.Memory}, ledgers: map[string]*ledger{}, replaced: map[string]bool{},
		rebuilds: map[string]*rebuild{}, largestWindow: map[string]Size{},
	}
	if s.now == nil {
		s.now = func() time.Duration { return 0 }
	}
	if config.Established && s.disk.Blank(pageSize) {
		return nil, errEmptied
	}
	if err := s.connect(); err != nil {
		return nil, explain(err)
	}
	if err := s.load(config); err != nil {
		s.db.abandon()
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
	s.decoded = map[string]decodedState{}
	if err = errors.Join(s.db.reserve(s.limits.Reserve), s.defineTest(), s.definePending(), s.defineGuard()); err != nil {
		s.db.close()
	}
	return err
}

// Close closes the database. A store that is never closed loses nothing.
func (s *Store) Close() { s.db.close() }

// Announcement tells all tabs that this store has opened.
func (s *Store) Announcement() wire.Packet {
	return wire.Pack(wire.All, s.pong(0))
}

func (s *Store) pong(ping uint64) *wire.Pong {
	return &wire.Pong{Position: s.position, ID: ping, Facts: s.facts, Lineage: s.lineage}
}

// Handle takes one message from the inbox. It answers what is short at once, and leaves the
// rest to [Store.Step].
//
// After an error from either, the store must be opened anew: its requests stay unanswered,
// and the next term's file will tell whether they took effect. If the error is
// [fault.StorageDamaged], as also from [Open], that must be a new file with this one as its [Remains].
func (s *Store) Handle(data []byte) ([]wire.Packet, error) {
	// What cannot be decoded is from another release, and cannot be answered.
	message, _ := wire.Unpack(data)
	switch m := message.(type) {
	case *wire.Ping:
		pong := s.pong(m.ID)
		for _, request := range s.Queued() {
			if request.Tab == m.Tab {
				pong.Queued = append(pong.Queued, request.ID)
			}
		}
		return s.ifSound(wire.Pack(m.Tab, pong))
	case *wire.Request:
		if !s.admits(m) {
			break
		}
		if priorityOf(m.Body) == atOnce {
			return s.ifSound(s.serve(m)...)
		}
		s.schedule.add(m)
	}
	return s.ifSound()
}

// Busy reports whether there is work for [Store.Step].
func (s *Store) Busy() bool { return !s.schedule.empty() }

// Rest returns how long a busy store should wait before its next step, unless a message comes.
func (s *Store) Rest() time.Duration { return s.schedule.rest(s.now()) }

// Queued returns the requests that wait for a step.
func (s *Store) Queued() []*wire.Request { return s.schedule.all() }

// Next takes the request that a busy store works on next. It must be given to [Store.Step].
func (s *Store) Next() *wire.Request { return s.schedule.take(s.now()) }

// Step serves a request from [Store.Next], or does one piece of the work that it needs and
// queues it again. Between steps the caller hands over the messages that have come.
func (s *Store) Step(m *wire.Request) ([]wire.Packet, error) {
	if !s.admits(m) {
		return nil, nil
	}
	if s.rebuildFurther(m) {
		s.schedule.add(m)
		return s.ifSound()
	}
	return s.ifSound(s.serve(m)...)
}

func (s *Store) serve(m *wire.Request) []wire.Packet {
	facts, began := s.facts, s.now()
	out := s.request(m)
	if _, isWrite := m.Body.(*wire.Write); isWrite {
		s.schedule.noteWrite(s.now())
	}
	if priorityOf(m.Body) == rerunning {
		s.schedule.noteRerun(began, s.now())
	}
	if facts != s.facts {
		out = append(out, s.Announcement())
	}
	return out
}

// ifSound returns the packets, unless the file can no longer be trusted.
func (s *Store) ifSound(out ...wire.Packet) ([]wire.Packet, error) {
	if s.damage != nil {
		return nil, s.damage
	}
	if s.disk.Unsure() {
		return nil, fault.New(fault.StorageFailed, "the database file could not be flushed to disk")
	}
	return out, nil
}

// admits reports whether a request is for this term, and from a runtime that has not been
// replaced. The one in its place makes its calls again, and a late original would repeat them.
func (s *Store) admits(m *wire.Request) bool {
	if m.Term != s.position.Term || s.replaced[m.Tab] {
		return false
	}
	if declare, ok := m.Body.(*wire.Declare); ok {
		for _, tab := range declare.Former {
			s.replaced[tab] = true
		}
	}
	return true
}

// judge explains a request's error, and notes if it shows that the file is damaged.
func (s *Store) judge(err error) fault.Error {
	explained := explain(err)
	if explained.Code == fault.StorageDamaged {
		s.damage = explained
	}
	return explained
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
	case *wire.Explain:
		reply.Result, err = s.plan(body)
	case *wire.SQL:
		reply.Result, err = s.sql(body)
	case *wire.Unfit:
		reply.Unfit, err = s.unfit(body)
	case *wire.Pull:
		reply.Notices, reply.Gone = s.ring.since(body.Since, s.position.Seq)
	default:
		notice, outcome, taken := s.takeInTurn(m)
		if !taken {
			return nil
		}
		err = outcome
		if notice != nil {
			s.ring.add(*notice, s.limits)
			out = append(out, wire.Pack(wire.All, notice))
		}
	}
	if reply.Error = s.judge(err); err == nil || reply.Error.Code == fault.Aborted {
		if reply.States, err = s.states(m.Body); err != nil {
			if reply.Error = s.judge(err); m.Body.Changing() {
				// The outcome stands and must not be called a failure. The tab will ask again.
				return out
			}
		}
	}
	reply.Position = s.position
	return append(out, wire.Pack(m.Tab, reply))
}
