package store

import (
	"errors"
	"fmt"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
)

// maxResultBytes bounds an answer to SQL or a search, and any one value in it.
const maxResultBytes = 32 << 20

// A deadline interrupts SQLite. It is a context that looks at the store's clock when it
// is asked, since no timer can fire while the worker's one thread runs a statement.
type deadline struct {
	now func() time.Duration
	at  time.Duration
}

func (d deadline) Err() error {
	if d.now() > d.at {
		return sqlite3.INTERRUPT
	}
	return nil
}

func (deadline) Deadline() (time.Time, bool) { return time.Time{}, false }
func (deadline) Done() <-chan struct{}       { return nil }
func (deadline) Value(any) any               { return nil }

// bounded runs a read whose cost the app decides, so that it cannot keep the store from
// the other tabs for long, or take it down.
func (s *Store) bounded(result *wire.Result, read func() error) (err error) {
	began := s.now()
	usual := s.db.SetInterrupt(deadline{s.now, began + s.limits.Statement})
	defer func() {
		s.db.SetInterrupt(usual)
		if thrown := recover(); thrown != nil {
			err = s.survive(thrown)
		}
		switch {
		case errors.Is(err, sqlite3.INTERRUPT):
			err = fault.New(fault.TooSlow, "the statement was stopped after %v, since all tabs wait for it; narrow it or declare an index, or call db.retry()", s.limits.Statement)
		case errors.Is(err, sqlite3.TOOBIG):
			err = fault.New(fault.TooLarge, "the statement's result is over %d MiB, or it needs too much memory on the way; give it a limit", maxResultBytes>>20)
		}
		took := s.now() - began
		if result.Took, result.Rest = int64(took), int64(s.charge(began, took)); err != nil {
			result.Rows = nil
		}
	}()
	return read()
}

// Reruns of all tabs' views together get a third of the store's time, so that commits keep
// theirs. A quick view is not made to wait long for what slow ones have used.
const (
	viewShare    = 3
	maxViewDebt  = 10 * time.Second
	maxRestRatio = 60
)

// charge counts a run against that share, and returns how long its view should rest.
func (s *Store) charge(began, took time.Duration) time.Duration {
	s.viewsPaid = min(max(s.viewsPaid, began), began+maxViewDebt) + viewShare*took
	return min(s.viewsPaid-began-took, maxRestRatio*took)
}

// survive names a panic in a read, and replaces the connection, which it may have left
// in any state. The binding panics when SQLite runs out of memory, or off the end of its
// stack of 64 KiB. A crash would not do: the tab would send its statement to each new leader.
func (s *Store) survive(thrown any) error {
	// Close drops a connection that was stopped in mid-call, and refuses a sound one that has statements.
	if s.db.Close() != nil {
		s.db.close()
	}
	if err := s.connect(); err != nil {
		panic(err)
	}
	if fmt.Sprint(thrown) == "sqlite3: out of memory" {
		return sqlite3.TOOBIG
	}
	return fault.New(fault.InvalidQuery, "SQLite gave up, most likely because the statement or its JSON is nested too deeply (%v)", thrown)
}

func addRow(result *wire.Result, size *int, cells []byte) error {
	// Each row also costs a string's header here and in the tab.
	if *size += len(cells) + 16; *size > maxResultBytes {
		return sqlite3.TOOBIG
	}
	result.Rows = append(result.Rows, string(cells))
	return nil
}
