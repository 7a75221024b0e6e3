package writes

import (
	"math"

	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// A batch has at most so many writes and bytes. A write that is larger goes alone.
const (
	MaxBatchWrites = 250
	MaxBatchBytes  = 512 << 10
)

// envelopeBytes is more than a body has besides its meta and content.
const envelopeBytes = 100

// BeginUpload returns the writes that are next to be uploaded, and pins their relative changes (R1). The writes up to sentThrough
// may have been sent before. A batch that begins with one of those has no others, which can still be coalesced while uploads fail.
func BeginUpload(ch *change.Change, asBatch bool, sentThrough uint64) ([]outbox.Entry, error) {
	most := int64(1)
	if asBatch {
		most = MaxBatchWrites
	}
	const findPending = "select n, octet_length(ops) + octet_length(meta) from tabstep_writes where state = ? order by n limit ?"
	pending, err := ch.DB.Rows(findPending, stateValue(outbox.Pending), table.IntValue(most))
	if len(pending) == 0 {
		return nil, err
	}
	next := batch{db: ch.DB, through: math.MaxUint64, inserted: map[rowName]bool{}}
	if uint64(pending[0][0].Int) <= sentThrough {
		next.through = sentThrough
	}
	for _, row := range pending {
		hasRoomLeft, err := next.add(uint64(row[0].Int), row[1].Int+envelopeBytes)
		if err != nil {
			return nil, err
		}
		if !hasRoomLeft {
			break
		}
	}
	return next.entries, pin(ch, next.entries)
}

// A rowName tells a row that has a base from all others.
type rowName struct{ collection, slot table.Value }

// A batch is the writes that go to the server together. docs/reference/uploads.md says where one ends, and why.
type batch struct {
	db *sqlite.Conn
	// through numbers the last write that it may have.
	through uint64
	entries []outbox.Entry
	bytes   int64
	// inserted has the rows that its writes insert.
	inserted map[rowName]bool
}

// add adds a write unless that has to wait, and reports whether the batch can go on.
func (b *batch) add(write uint64, bytes int64) (hasRoomLeft bool, err error) {
	b.bytes += bytes
	if len(b.entries) > 0 && (write > b.through || b.bytes > MaxBatchBytes) {
		return false, nil
	}
	const findOps = "select collection, slot, inserts = 1 from tabstep_ops where write = ? and slot != ? and inserts is not null"
	ops, err := b.db.Rows(findOps, sqlite.Uint(write), overlay.NoSlot)
	if err != nil {
		return false, err
	}
	for _, op := range ops {
		if b.inserted[rowName{collection: op[0], slot: op[1]}] {
			return false, nil
		}
	}
	for _, op := range ops {
		if inserts := op[2].Int == 1; inserts {
			b.inserted[rowName{collection: op[0], slot: op[1]}] = true
		}
	}
	found, err := Entries(b.db, "where n = ?", sqlite.Uint(write))
	if err != nil {
		return false, err
	}
	b.entries = append(b.entries, found...)
	keys, err := waitingKeys(b.db, write)
	return len(keys) == 0, err
}

func pin(ch *change.Change, entries []outbox.Entry) error {
	first, last := entries[0].N, entries[len(entries)-1].N
	const findCollections = `select distinct +collection from tabstep_ops where write in (
		select n from tabstep_writes where n between ? and ? and ops like '{%'
	) order by 1`
	names, err := ch.DB.Rows(findCollections, sqlite.Uint(first), sqlite.Uint(last))
	if err != nil {
		return err
	}
	for _, name := range names {
		editor, err := ch.Editor(name[0].Bytes)
		if err != nil {
			return err
		}
		hasChanged, err := editor.Writer.Pin(first, last)
		if err != nil {
			return err
		}
		ch.Dirty = ch.Dirty || hasChanged
	}
	return nil
}

// AwaitingKeys returns the collections in which a pending write's echo would show a row twice,
// because the write has temporary keys that the server has yet to replace.
func AwaitingKeys(db *sqlite.Conn, write uint64) (collections []string, err error) {
	keys, err := waitingKeys(db, write)
	if len(keys) == 0 {
		return nil, err
	}
	return collectionsOf(db, write)
}
