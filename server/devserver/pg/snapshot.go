package pg

import "slices"

// Snapshot says which transactions a query saw, as pg_current_snapshot does.
type Snapshot struct {
	Xmin, Xmax int64
	InProgress []int64
	// LSN is past the commit of every transaction that was seen.
	LSN int64
}

// Snapshot returns what a query sees just after this commit, if no other transaction is in progress.
func (p CommitPosition) Snapshot() Snapshot {
	return Snapshot{Xmin: p.TxID + 1, Xmax: p.TxID + 1, LSN: p.LSN + 1}
}

// Sees reports whether a commit's effects are in the snapshot. Only the low 32
// bits of its id count, since replication reports no more.
func (s Snapshot) Sees(commit CommitPosition) bool {
	id := s.widen(commit.TxID)
	return commit.LSN < s.LSN && id < s.Xmax && !slices.Contains(s.InProgress, id)
}

// Without returns the snapshot as it would be had a commit that it sees still been in progress.
func (s Snapshot) Without(commit CommitPosition) Snapshot {
	id := s.widen(commit.TxID)
	index, _ := slices.BinarySearch(s.InProgress, id)
	s.InProgress = slices.Insert(slices.Clone(s.InProgress), index, id)
	s.Xmin = min(s.Xmin, id)
	return s
}

// widen returns the 64-bit id nearest to Xmax that has the low 32 bits of txid.
func (s Snapshot) widen(txid int64) int64 { return s.Xmax + int64(int32(uint32(txid)-uint32(s.Xmax))) }
