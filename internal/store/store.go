// Package store is the only sequencer. It takes each request in its turn, hands it to the package
// below that does the work, commits, and numbers the commit. A message goes in and packets come out;
// it does no I/O but through its disk, and builds natively as well as for the browser.
package store

import (
	"errors"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/appsql"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/evict"
	"github.com/tabstep/tabstep/internal/store/reads"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/store/stage"
	"github.com/tabstep/tabstep/internal/wire"
)

// Config is what a leader opens a store with.
type Config struct {
	Disk *disk.Disk
	// Term must be unique. If the file is new, it also becomes the store's id.
	Term   string
	Limits Limits
	// Now measures how long statements run. Without it, they take no time.
	Now func() time.Duration
	// Date tells how old rows are. Without it, none grows old.
	Date func() time.Time
	// OnMadeRoom is for the oracle. It follows each commit that the store makes by itself, within another request.
	OnMadeRoom func()
	// Memory is true if the disk does not outlive the store.
	Memory bool
	// Established is true if the file has been opened before, so that an empty one is damaged.
	Established bool
	// Remains, if the file is new, are those of the damaged one that it replaces.
	Remains *Remains
}

// A Store is one leader's open database.
type Store struct {
	disk   *disk.Disk
	limits Limits
	now    func() time.Duration
	// date returns Unix milliseconds.
	date func() int64
	// onMadeRoom may be nil.
	onMadeRoom func()

	// These belong to one connection, and are replaced together.
	db      *sqlite.Conn
	catalog *catalog.Catalog
	queries *reads.Runner
	appSQL  *appsql.Runner

	// These move only after SQLite has committed, so seq has no holes (W3).
	position wire.Position
	info     wire.StoreInfo
	terms    wire.TermHistory

	ledgers      ledgers
	schedule     schedule
	ring         ring
	budget       *reads.Budget
	rebuilds     *stage.Rebuilds
	noticeLimits *change.NoticeLimits
	space        space
	uploads      uploads
	// crashed has the ids of the runtimes that are known to have been replaced.
	crashed map[string]bool
	// sealed is true once the file is about to be wiped.
	sealed bool
	// damage is set once any has been met in the file.
	damage error
}

// Open opens the database on a disk, creating it if the disk is empty. Opening an
// existing one writes nothing, so it works even when the quota is used up.
func Open(config Config) (*Store, error) {
	if config.Established && config.Disk.Blank(sqlite.PageSize) {
		return nil, errEmptied
	}
	s := newStore(config)
	if err := s.connect(); err != nil {
		return nil, sqlite.Explain(err)
	}
	err := s.load(config)
	if err == nil {
		err = s.resumeUploads()
	}
	if err != nil {
		s.db.Abandon()
		return nil, sqlite.Explain(err)
	}
	return s, nil
}

func newStore(config Config) *Store {
	limits := config.Limits
	s := &Store{
		disk:         config.Disk,
		limits:       limits,
		now:          config.Now,
		ledgers:      ledgers{},
		position:     wire.Position{Term: config.Term},
		info:         wire.StoreInfo{Memory: config.Memory},
		noticeLimits: change.NewNoticeLimits(limits.Notice, limits.LargestNotice),
		crashed:      map[string]bool{},
	}
	if s.now == nil {
		s.now = func() time.Duration { return 0 }
	}
	s.onMadeRoom = config.OnMadeRoom
	s.date = func() int64 { return 0 }
	if config.Date != nil {
		s.date = func() int64 { return config.Date().UnixMilli() }
	}
	s.budget = &reads.Budget{Now: s.now, Timeout: limits.Statement, Reconnect: s.connect}
	hasRoom := func(bytes int64) bool { return !config.Memory && config.Disk.HasRoom(bytes) }
	s.rebuilds = stage.NewRebuilds(stage.RebuildLimits{Piece: limits.Piece, Ratio: limits.RebuildRatio, HasRoom: hasRoom})
	s.space = space{shrinker: evict.Shrinker{PieceBytes: limits.Piece.Bytes, HasRoom: hasRoom}, lastSweeps: map[string]*wire.Sweep{}, newTabs: map[string]bool{}}
	return s
}

// connect gives the store a new connection.
func (s *Store) connect() error {
	db, err := sqlite.Open(s.disk)
	if err != nil {
		return err
	}
	memoryErr := db.ReserveMemory(s.limits.Reserve)
	collections := catalog.New(db)
	queries, queriesErr := reads.NewRunner(db)
	appSQL, appSQLErr := appsql.NewRunner(db, collections)
	if err := errors.Join(memoryErr, queriesErr, appSQLErr); err != nil {
		db.Close()
		return err
	}
	s.db, s.catalog, s.queries, s.appSQL = db, collections, queries, appSQL
	return nil
}

// Close closes the database. A store that is never closed loses nothing.
func (s *Store) Close() { s.db.Close() }

// Announcement tells all tabs that this store has opened.
func (s *Store) Announcement() wire.Packet { return wire.Pack(wire.All, s.pong(0)) }

func (s *Store) pong(ping uint64) *wire.Pong {
	return &wire.Pong{Position: s.position, ID: ping, Info: s.info, Terms: s.terms}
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
		return s.ifSound(s.answerPing(m))
	case *wire.Request:
		if !s.isCurrent(m) {
			break
		}
		s.space.noteRequest(m)
		if priorityOf(m.Body) == atOnce {
			return s.ifSound(s.serve(m)...)
		}
		if !s.holdsBack(m) {
			s.schedule.add(m)
		}
	}
	return s.ifSound()
}

func (s *Store) answerPing(m *wire.Ping) wire.Packet {
	pong := s.pong(m.ID)
	for _, request := range s.Queued() {
		if request.Tab == m.Tab {
			pong.Queued = append(pong.Queued, request.ID)
		}
	}
	return wire.Pack(m.Tab, pong)
}

// Busy reports whether there is work for [Store.Step].
func (s *Store) Busy() bool { return !s.schedule.empty() || len(s.uploads.keyWait.held) > 0 }

// Rest returns how long a busy store should wait before its next step, unless a message comes.
func (s *Store) Rest() time.Duration {
	rest, held := s.schedule.rest(s.now()), s.uploads.keyWait.held
	if len(held) == 0 {
		return rest
	}
	left := max(0, held[0].until-s.now())
	if s.schedule.empty() {
		return left
	}
	return min(rest, left)
}

// Queued returns the requests that wait for a step.
func (s *Store) Queued() []*wire.Request { return append(s.schedule.all(), s.Held()...) }

// Next takes the request that a busy store works on next. It must be given to [Store.Step].
func (s *Store) Next() *wire.Request {
	s.releaseHeld(s.now())
	if s.schedule.empty() {
		// The caller's timer has ended a little early.
		s.releaseHeld(s.uploads.keyWait.held[0].until)
	}
	return s.schedule.take(s.now())
}

// Step serves a request from [Store.Next], or does one piece of the work that it needs and
// queues it again. Between steps the caller hands over the messages that have come.
func (s *Store) Step(m *wire.Request) ([]wire.Packet, error) {
	if !s.isCurrent(m) {
		return nil, nil
	}
	if _, shrinks := m.Body.(*wire.Shrink); shrinks {
		if s.shrinkOnePiece() {
			s.schedule.add(m)
		}
		return s.ifSound()
	}
	if s.prepareToPublish(m) {
		s.schedule.add(m)
		return s.ifSound()
	}
	return s.ifSound(s.serve(m)...)
}

// isCurrent reports whether a request is for this term, and from a runtime that has not been
// replaced. The one in its place makes its calls again, and a late original would repeat them.
func (s *Store) isCurrent(m *wire.Request) bool {
	return m.Term == s.position.Term && !s.crashed[m.Tab]
}

// isSound reports whether the file can still be trusted.
func (s *Store) isSound() bool { return s.damage == nil && !s.disk.Unsure() }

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

// noteDamage ends the store if an error shows that the file is damaged.
func (s *Store) noteDamage(err error) {
	if explained := sqlite.Explain(err); explained.Code == fault.StorageDamaged {
		s.damage = explained
	}
}

// explain returns an error as users are told of it, and notes any damage.
func (s *Store) explain(err error) fault.Error {
	s.noteDamage(err)
	return sqlite.Explain(err)
}
