package store

import (
	"time"

	"github.com/tabstep/tabstep/internal/store/reads"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/salvage"
)

// These are the types of the store's parts that its users need.
type (
	// A Size measures some rows.
	Size = rows.Size
	// SieveLimits says which searches are answered by looking at rows.
	SieveLimits = reads.SieveLimits
	// Remains are the files of a database that was found damaged.
	Remains = salvage.Remains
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
	// Coverages is how many a collection keeps of filters that fix the same values. Forgetting one costs a subset request.
	Coverages int
	// Sieve is for searches that have many matches.
	Sieve SieveLimits
	// Statement is how long the app's SQL, a search or a count may run.
	Statement time.Duration
	// Reserve is how many bytes SQLite's memory can grow to without being moved.
	Reserve int
	// SetAside is how many bytes of the quota are kept for evicting rows once it is full.
	SetAside int64
}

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
	SetAside:      8 << 20,
}
