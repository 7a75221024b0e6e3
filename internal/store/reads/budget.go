package reads

import (
	"errors"
	"fmt"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/wire"
)

// MaxResultBytes bounds an answer to SQL or a search, and any one value in it.
const MaxResultBytes = 32 << 20

// The rerun queries of all tabs together get a third of the store's time, so that commits keep
// theirs. A quick one is not made to wait long for what slow ones have used.
const (
	timeShare        = 3
	maxDebt          = 10 * time.Second
	maxCooldownRatio = 60
)

// A Budget runs the reads whose cost the app decides, so that none can keep the store from the
// other tabs for long, or take it down.
type Budget struct {
	Now func() time.Duration
	// Timeout is how long one read may run.
	Timeout time.Duration
	// Reconnect replaces the store's connection, after a panic.
	Reconnect func() error
	// paidAt is when the reads that have run will have had no more than their share.
	paidAt time.Duration
}

// Run runs a read, and gives the result its rows, the time that it took and its cooldown.
func (b *Budget) Run(db *sqlite.Conn, result *wire.Result, read func(*ResultRows) error) error {
	began := b.Now()
	var found ResultRows
	err := b.runUntil(db, began+b.Timeout, func() error { return read(&found) })
	took := b.Now() - began
	result.Took = int64(took)
	result.Cooldown = int64(b.charge(began, took))
	switch {
	case errors.Is(err, sqlite3.INTERRUPT):
		return fault.New(fault.TooSlow, "the statement was stopped after %v, since all tabs wait for it; narrow it or declare an index, or call db.retry()", b.Timeout)
	case errors.Is(err, sqlite3.TOOBIG):
		return fault.New(fault.TooLarge, "the statement's result is over %d MiB, or it needs too much memory on the way; give it a limit", MaxResultBytes>>20)
	case err == nil:
		result.Rows = found.rows
	}
	return err
}

func (b *Budget) runUntil(db *sqlite.Conn, end time.Duration, read func() error) (err error) {
	usual := db.Raw.SetInterrupt(deadline{now: b.Now, at: end})
	defer func() {
		db.Raw.SetInterrupt(usual)
		if thrown := recover(); thrown != nil {
			err = b.survive(db, thrown)
		}
	}()
	return read()
}

// charge counts a run against the share, and returns how long its query should wait before the next.
func (b *Budget) charge(began, took time.Duration) time.Duration {
	b.paidAt = min(max(b.paidAt, began), began+maxDebt) + timeShare*took
	return min(b.paidAt-began-took, maxCooldownRatio*took)
}

// survive names a panic in a read, and replaces the connection. The binding panics when SQLite runs
// out of memory, or off the end of its stack of 64 KiB. A crash would not do: the tab would send its
// statement to each new leader.
func (b *Budget) survive(db *sqlite.Conn, thrown any) error {
	db.CloseAfterPanic()
	if err := b.Reconnect(); err != nil {
		panic(err)
	}
	if fmt.Sprint(thrown) == "sqlite3: out of memory" {
		return sqlite3.TOOBIG
	}
	return fault.New(fault.InvalidQuery, "SQLite gave up, most likely because the statement or its JSON is nested too deeply (%v)", thrown)
}

// ResultRows gathers the rows of a result, up to [MaxResultBytes].
type ResultRows struct {
	rows  []string
	bytes int
}

// Add copies a row, which is a JSON array of cells.
func (r *ResultRows) Add(cells []byte) error {
	// Each row also costs a string's header here and in the tab.
	const headerBytes = 16
	r.bytes += len(cells) + headerBytes
	if r.bytes > MaxResultBytes {
		return sqlite3.TOOBIG
	}
	r.rows = append(r.rows, string(cells))
	return nil
}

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
