package store

import (
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/store/writes"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// MaxKeyWait is how long the server's commits wait for the keys of an insert that has been sent (R2).
const MaxKeyWait = 3 * time.Second

// hopelessAttempts is how many of a write's uploads must have failed for the next to be more than MaxKeyWait away.
const hopelessAttempts = 2

// uploads is what a store knows, in memory, of the writes that are on their way to the server.
type uploads struct {
	// sentThrough numbers the last write that may have been sent, and so can no longer change (R3).
	// A term takes all writes of earlier terms for sent, so nothing of this needs to be on disk.
	sentThrough uint64
	// begun has the writes that a request has just been given, until its reply is made.
	begun   []wire.Upload
	keyWait keyWait
}

// A keyWait holds back the commits that may bring the echo of a row with a temporary key. Until the upload's
// reply has named the real key, the store would take that for another row. Its zero value holds back nothing.
type keyWait struct {
	// write numbers the insert, and attempts counts its uploads that had failed when it was last sent.
	write       uint64
	attempts    int64
	collections []string
	until       time.Duration
	// held is in the order of arrival.
	held []heldRequest
}

// A heldRequest has a time of its own, since the wait begins anew with each upload.
type heldRequest struct {
	request *wire.Request
	until   time.Duration
}

// resumeUploads is called as the store opens. An earlier term may have sent the first write with temporary keys just now.
func (s *Store) resumeUploads() error {
	s.uploads.sentThrough = s.position.Seq
	first, err := writes.FirstWithKeys(s.db)
	if len(first) == 0 {
		return err
	}
	collections, err := writes.AwaitingKeys(s.db, first[0].N)
	s.awaitKeys(first[0].N, first[0].Attempts, collections)
	return err
}

func (s *Store) beginUpload(ch *change.Change, m *wire.BeginUpload) error {
	entries, err := writes.BeginUpload(ch, m.AsBatch, s.uploads.sentThrough)
	if err != nil || len(entries) == 0 {
		return err
	}
	// Only the last write of a batch can have temporary keys.
	last := entries[len(entries)-1]
	collections, err := writes.AwaitingKeys(ch.DB, last.N)
	ch.AfterCommit(func() {
		for _, entry := range entries {
			s.uploads.begun = append(s.uploads.begun, wire.Upload{ID: entry.ID, Body: entry.Body()})
		}
		s.uploads.sentThrough = max(s.uploads.sentThrough, last.N)
		s.awaitKeys(last.N, last.Attempts, collections)
	})
	return err
}

func (s *Store) awaitKeys(write uint64, attempts int64, collections []string) {
	if len(collections) > 0 {
		held := s.uploads.keyWait.held
		s.uploads.keyWait = keyWait{write: write, attempts: attempts, collections: collections, until: s.now() + MaxKeyWait, held: held}
	}
}

// holdsBack keeps a request for later, if it has to wait for keys.
func (s *Store) holdsBack(m *wire.Request) bool {
	s.releaseHeld(s.now())
	wait := &s.uploads.keyWait
	if s.now() >= wait.until || wire.LaneOf(m.Body) != wire.SyncLane {
		return false
	}
	mayBringEcho := func(request wire.SourceRequest) bool {
		_, publishes := request.(*wire.PublishStage)
		return slices.Contains(wait.collections, request.About().Collection) && (publishes || len(request.Contents().Ops) > 0)
	}
	// A tab's commits keep their order.
	isBehindAnother := slices.ContainsFunc(wait.held, func(other heldRequest) bool { return other.request.Tab == m.Tab })
	if !isBehindAnother && !slices.ContainsFunc(wire.SourceRequestsIn(m.Body), mayBringEcho) {
		return false
	}
	wait.held = append(wait.held, heldRequest{request: m, until: wait.until})
	return true
}

// endKeyWaitIfAnswered follows a change of the outbox.
func (s *Store) endKeyWaitIfAnswered() {
	wait := &s.uploads.keyWait
	if wait.write == 0 {
		return
	}
	const isWorthWaiting = "select 1 from tabstep_writes where n = ? and state = ? and attempts < ?"
	mostAttempts := max(hopelessAttempts, wait.attempts+1)
	// If the outbox cannot be read, the wait ends.
	goesOn, _ := s.db.Exists(isWorthWaiting, sqlite.Uint(wait.write), table.TextValue(string(outbox.Pending)), table.IntValue(mostAttempts))
	if !goesOn {
		s.releaseHeld(wait.until)
		*wait = keyWait{}
	}
}

// releaseHeld queues the requests whose time is up.
func (s *Store) releaseHeld(now time.Duration) {
	wait := &s.uploads.keyWait
	for len(wait.held) > 0 && wait.held[0].until <= now {
		s.schedule.add(wait.held[0].request)
		wait.held = wait.held[1:]
	}
}

// Held returns the requests that wait for keys.
func (s *Store) Held() (requests []*wire.Request) {
	for _, one := range s.uploads.keyWait.held {
		requests = append(requests, one.request)
	}
	return requests
}
