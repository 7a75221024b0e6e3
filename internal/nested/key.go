package nested

import (
	"slices"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/sorting"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A Key has a value for each column of a level's join. The top level's is empty.
type Key = []table.Value

// CompareKeys orders two keys of the level's own join.
func (l *Level) CompareKeys(a, b Key) int { return l.Declaration.CompareValues(l.Join.To, a, b) }

// Distinct sorts keys of the level's own join, and drops the repeats.
func (l *Level) Distinct(keys []Key) []Key {
	sorting.By(keys, l.CompareKeys)
	return slices.CompactFunc(keys, func(a, b Key) bool { return l.CompareKeys(a, b) == 0 })
}

// KeysFrom returns the keys that some rows of the level above lead to, sorted and distinct.
func (l *Level) KeysFrom(rows []table.ShownRow) (keys []Key) {
	for _, row := range rows {
		if key, exists := l.Join.KeyFrom(row.Row); exists {
			keys = append(keys, key)
		}
	}
	return l.Distinct(keys)
}

// EncodeKeys returns keys of the level's own join as they travel.
func (l *Level) EncodeKeys(keys ...Key) wire.LevelKeys {
	encoded := wire.LevelKeys{Level: l.Index}
	for _, key := range keys {
		encoded.Keys = encoded.Keys.Append(table.Op{Verb: table.Upsert, Row: key})
	}
	return encoded
}

// DecodeKeys reads what [Level.EncodeKeys] returns. Keys come only from a tab or a store with the same plan.
func (l *Level) DecodeKeys(encoded table.Batch) (keys []Key) {
	ops, _ := encoded.Ops(len(l.Join.To))
	for _, op := range ops {
		keys = append(keys, op.Row)
	}
	return keys
}

// MaxBatch is how many keys are fetched in one subset.
const MaxBatch = 500

// batchSlack is how many rows past its limit a subset allows for each of its keys.
const batchSlack = 8

// A Lack is some rows of a level that the store has no coverage of.
type Lack struct {
	Level *Level
	Keys  []Key
	// Limit is how many rows are wanted of each key, or [query.NoLimit].
	Limit int
}

// Batch returns the one query for some lacks of a level.
//
// A server cannot limit the rows of each key, so the limits are added up. If that page is full,
// at least one key has had all that it wants, and the others are asked for again without it.
func Batch(lacks []Lack) query.Query {
	level := lacks[0].Level
	q := level.Query
	q.Limit = 0
	var keys []Key
	isUnlimited := level.Above != nil && level.Join.LeadsToOneRow()
	for _, lack := range lacks {
		keys = append(keys, lack.Keys...)
		isUnlimited = isUnlimited || lack.Limit == query.NoLimit
		q.Limit += lack.Limit
	}
	q.Limit += batchSlack * (len(lacks) - 1)
	if isUnlimited {
		q.Limit = query.NoLimit
	}
	if level.Above != nil {
		q.Filter = query.Join(query.And, query.AnyOf(level.Declaration, level.Join.To, keys), q.Filter)
	}
	return q
}
