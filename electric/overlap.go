package electric

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"
	"slices"
	"sort"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/sorting"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/txid"
)

// A subset is read from Postgres, and the log from its WAL, so either can be ahead of the
// other. This file keeps a row from ever going back (Q4), without pausing the log:
//
//   - If the log is ahead, the subset's version of a row that the log changed is left out.
//   - If the subset is ahead, it leaves a guard, which drops the changes that it has already.
//
// The exception is a subset that is ahead of a move. Its rows are replayed from that move on.

const (
	// keptRecent is how many of the log's transactions a subset is checked against.
	keptRecent = 64
	// guardLife bounds a guard on an idle database, whose log never reports having passed it.
	guardLife = time.Minute
)

// A keyHash stands for a row's key in a guard, which is stored with every commit.
type keyHash [8]byte

func encodeKey(d *table.Declaration, row table.Row) []byte {
	return table.Batch(nil).Append(table.Op{Row: d.AppendKey(nil, row)})
}

func hashKey(d *table.Declaration, row table.Row) (hash keyHash) {
	h := fnv.New64a()
	h.Write(encodeKey(d, row))
	binary.BigEndian.PutUint64(hash[:], h.Sum64())
	return hash
}

// A guard protects one subset's rows until the log has passed it. It is part of the
// cursor, so the next owner has it too.
type guard struct {
	Snapshot string `json:"snapshot"`
	LSN      uint64 `json:"lsn,string"`
	// Until is in Unix milliseconds.
	Until int64 `json:"until"`
	// Keys holds hashes end to end, sorted.
	Keys []byte `json:"keys"`
	// ManyReasons is true if the subset's rows can be in the shape by one subquery or by another.
	ManyReasons bool `json:"manyReasons,omitempty"`
}

func (g guard) snapshot() txid.Snapshot {
	snapshot, _ := txid.ParseSnapshot(g.Snapshot)
	return snapshot
}

func (g guard) has(key keyHash) bool {
	_, found := sort.Find(len(g.Keys)/len(key), func(i int) int { return bytes.Compare(key[:], g.Keys[i*len(key):][:len(key)]) })
	return found
}

// guardsWhere returns those whose snapshots meet a condition.
func (st *stream) guardsWhere(holds func(txid.Snapshot) bool) []guard {
	return slices.DeleteFunc(slices.Clone(st.at.Guards), func(g guard) bool { return !holds(g.snapshot()) })
}

func guarded(guards []guard, key keyHash) bool {
	return slices.ContainsFunc(guards, func(g guard) bool { return g.has(key) })
}

// dropGuarded returns a part of the log without the changes that subsets have brought already.
func (st *stream) dropGuarded(p part) part {
	declaration := st.run.Declaration
	id, named := p.transaction()
	if p.move != noMove {
		st.unguardForMove(p)
	}
	var fetches []*subsetFetch
	if st.forSubsets != nil {
		fetches = st.forSubsets.fetches
		st.forSubsets.remember(p)
	}
	ahead := st.guardsWhere(func(s txid.Snapshot) bool { return named && s.Sees(id) })
	kept := p
	if len(ahead)+len(fetches) > 0 {
		kept.ops, kept.count = nil, 0
		// The batch was made by the reader a moment ago, and cannot be damaged.
		_ = p.ops.Each(len(declaration.Columns), func(op table.Op) error {
			key := hashKey(declaration, op.Row)
			for _, f := range fetches {
				last, touched := f.changed[key]
				f.changed[key] = keyChange{by: id, unsure: touched && last.by == id && op.Verb == table.Delete}
				f.sawUnnamedChange = f.sawUnnamedChange || !named
			}
			if !guarded(ahead, key) {
				kept.ops, kept.count = kept.ops.Append(op), kept.count+1
			}
			return nil
		})
	}
	// A transaction that began after a snapshot follows all that the snapshot sees.
	st.at.Guards = slices.DeleteFunc(st.at.Guards, func(g guard) bool {
		return p.lsn > g.LSN || named && g.snapshot().Beyond(id) >= 0
	})
	return kept
}

// unguardForMove deals with the subsets that are ahead of a move, whose rows no guard can keep from it.
func (st *stream) unguardForMove(p part) {
	for i, g := range st.at.Guards {
		if !p.mayPrecede(g.snapshot()) {
			continue
		}
		// The move takes rows out, or brings them as they were then. Only the changes that follow
		// it can make them current again.
		st.at.Guards[i].Keys = nil
		if p.move == moveOut && g.ManyReasons {
			// A row may have had another reason to stay then, which it has since lost. It would be
			// deleted, and no move-in would send it again. So the queries fetch their rows anew.
			st.at.Guards = nil
			st.invalidateRows()
			return
		}
	}
}

// remember notes how far the log has come, for the subsets that are asked for later.
func (s *subsets) remember(p part) {
	s.newest = max(s.newest, p.lsn)
	for _, text := range p.txids {
		if id, ok := txid.ParseID(text); ok {
			s.recent = append(s.recent[max(0, len(s.recent)-keptRecent):], id)
		}
	}
}

// retireGuards drops the guards that an up-to-date has passed. If no cache can have held it, it
// can also show that by the time alone: that of its request, since it may be read much later.
func (st *stream) retireGuards(isFromServer bool) {
	st.at.Guards = slices.DeleteFunc(st.at.Guards, func(g guard) bool {
		hasExpired := isFromServer && st.askedAt.Milliseconds() > g.Until
		return st.lsn >= g.LSN || hasExpired
	})
}

// addGuard protects rows that were read at a snapshot, unless the log has passed it.
func (st *stream) addGuard(g guard, keys []keyHash) {
	if len(keys) == 0 || g.LSN <= st.lsn {
		return
	}
	sorting.By(keys, func(a, b keyHash) int { return bytes.Compare(a[:], b[:]) })
	for _, key := range keys {
		g.Keys = append(g.Keys, key[:]...)
	}
	g.Until = (st.run.Clock.Now() + guardLife).Milliseconds()
	st.at.Guards = append(st.at.Guards, g)
}

// commitSubset commits a subset that has landed, between two of the log's transactions.
func (s *subsets) commitSubset(f *subsetFetch) {
	found, declaration := f.arrived, s.run.Declaration
	// Postgres can stream a commit an instant before its snapshots see it.
	missed := slices.ContainsFunc(f.before, found.snapshot.Misses)
	if missed || f.sawUnnamedChange || f.hasUnsureRow(declaration) {
		s.finish(f, fault.New(fault.Aborted, "the log overtook a subset"))
		return
	}
	newer := s.log.guardsWhere(func(s txid.Snapshot) bool { return s.NewerThan(found.snapshot) })
	tx := s.run.Begin()
	tx.Claim(source.Claims{SubsetLSN: found.guard.LSN})
	var keys []keyHash
	_ = found.ops.Each(len(declaration.Columns), func(op table.Op) error {
		key := hashKey(declaration, op.Row)
		keys = append(keys, key)
		last, touched := f.changed[key]
		logIsAhead := touched && !found.snapshot.Sees(last.by)
		if logIsAhead || guarded(newer, key) {
			// The row still shows how far the page reached.
			s.run.OnRow(op.Row)
		} else {
			tx.Add(op)
		}
		return nil
	})
	s.log.addGuard(found.guard, keys)
	// The log began at "now", so only a snapshot can vouch for the transactions before that.
	if s.needsSnapshot {
		tx.AddTxid(found.guard.Snapshot)
	}
	s.needsSnapshot, s.newest = false, max(s.newest, found.guard.LSN)
	s.log.at.Received += int64(found.count)
	s.log.showProgress()
	tx.CommitInTurn(s.log.at.cursor(), ignore)
	s.finish(f, nil)
}

// hasUnsureRow reports whether the subset has a row that the log may, or may not, have deleted since.
func (f *subsetFetch) hasUnsureRow(declaration *table.Declaration) bool {
	if len(f.changed) == 0 {
		return false
	}
	found := false
	_ = f.arrived.ops.Each(len(declaration.Columns), func(op table.Op) error {
		last := f.changed[hashKey(declaration, op.Row)]
		found = found || last.unsure && !f.arrived.snapshot.Sees(last.by)
		return nil
	})
	return found
}
