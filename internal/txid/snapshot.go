// Package txid owns Postgres's transaction ids, and what a snapshot sees of them.
// It imports nothing of tabstep's.
package txid

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// An ID is a transaction's id as a log gives it: the low 32 bits, which wrap around.
type ID uint32

// ParseID reads an id of 32 or 64 bits.
func ParseID(text string) (ID, bool) {
	n, err := strconv.ParseUint(text, 10, 64)
	return ID(n), err == nil
}

func (id ID) String() string { return strconv.FormatUint(uint64(id), 10) }

// IsAfter reports whether id was given out later than other, taking the shorter way round.
func (id ID) IsAfter(other ID) bool { return int32(id-other) > 0 }

// A Snapshot says which transactions had ended when a query ran. Its ids have 64 bits.
// https://www.postgresql.org/docs/current/functions-info.html#FUNCTIONS-PG-SNAPSHOT-PARTS
type Snapshot struct {
	Xmin, Xmax uint64
	Running    []uint64
}

// ParseSnapshot reads Postgres's text form, such as 10:20:10,14.
func ParseSnapshot(text string) (s Snapshot, ok bool) {
	parts := strings.Split(text, ":")
	if len(parts) != 3 {
		return s, false
	}
	running := strings.FieldsFunc(parts[2], func(r rune) bool { return r == ',' })
	var ids []uint64
	for _, field := range slices.Concat(parts[:2], running) {
		n, err := strconv.ParseUint(field, 10, 64)
		if err != nil {
			return s, false
		}
		ids = append(ids, n)
	}
	return Snapshot{ids[0], ids[1], ids[2:]}, true
}

// Beyond returns how far id lies past the ids that the snapshot knows of, which is
// negative for one before them. It widens id to the 64-bit id nearest to Xmax.
func (s Snapshot) Beyond(id ID) int64 { return int64(int32(id - ID(s.Xmax))) }

// maxDistance is how far from its Xmax an id may be for a snapshot to place it. Ids wrap around, so one that is
// further off may as well be from long after the snapshot as from long before it.
const maxDistance = 1 << 24

// Judges reports whether an id is near enough for the snapshot to know if it had ended.
func (s Snapshot) Judges(id ID) bool {
	return -maxDistance <= s.Beyond(id) && s.Beyond(id) < maxDistance
}

// Sees reports whether the transaction is known to have ended when the snapshot was taken.
func (s Snapshot) Sees(id ID) bool { return s.Judges(id) && s.hadEnded(id) }

// Misses reports whether the transaction is known not to have ended when the snapshot was taken.
func (s Snapshot) Misses(id ID) bool { return s.Judges(id) && !s.hadEnded(id) }

func (s Snapshot) hadEnded(id ID) bool {
	beyond := s.Beyond(id)
	return beyond < 0 && !slices.Contains(s.Running, s.Xmax+uint64(beyond))
}

// NewerThan reports whether s sees a transaction that other does not.
func (s Snapshot) NewerThan(other Snapshot) bool {
	return cmp.Or(cmp.Compare(s.Xmax, other.Xmax), cmp.Compare(len(other.Running), len(s.Running))) > 0
}
