package writes

import (
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// RecordOutcome takes what has become of a write. Two uploaders may both report an outcome, and the first stands.
func RecordOutcome(ch *change.Change, m *wire.RecordOutcome) error {
	found, err := Entries(ch.DB, "where id = ?", table.TextValue(m.ID))
	if len(found) == 0 {
		return err
	}
	entry := found[0]
	switch {
	case entry.State == outbox.Pending:
		return recordForPending(ch, entry, m)
	case entry.State == outbox.Accepted && m.Outcome == wire.Discarded:
		if err := undo(ch, entry.N); err != nil {
			return err
		}
		return OutboxOf(ch).RemoveConfirmed(sqlite.Uint(entry.N))
	case entry.State == outbox.Rejected && (m.Outcome == wire.Dismissed || m.Outcome == wire.Discarded):
		if err := OutboxOf(ch).put(dismissed(entry), outbox.Rejected); err != nil {
			return err
		}
		return OutboxOf(ch).pruneDismissed()
	}
	return nil
}

func recordForPending(ch *change.Change, entry outbox.Entry, m *wire.RecordOutcome) error {
	switch m.Outcome {
	case wire.Accepted:
		entry.State = outbox.Accepted
		entry.Txid = m.Txid
		entry.Accepted = m.At
		entry.Error = fault.Error{}
		if err := OutboxOf(ch).put(entry, outbox.Pending); err != nil {
			return err
		}
		return confirmIfEchoed(ch, entry)
	case wire.UploadFailed:
		entry.Attempts++
		entry.Error = m.Error
		return OutboxOf(ch).put(entry, outbox.Pending)
	case wire.Rejected:
		entry.State = outbox.Rejected
		entry.Error = m.Error
		return rollBack(ch, entry)
	case wire.Discarded:
		entry.Error = fault.Error{Code: fault.WriteDiscarded, Message: "the app discarded the write before the server accepted it"}
		if err := rollBack(ch, dismissed(entry)); err != nil {
			return err
		}
		return OutboxOf(ch).pruneDismissed()
	}
	return nil
}

// dismissed returns an entry with only what a lagging tab needs of it.
func dismissed(entry outbox.Entry) outbox.Entry {
	entry.State = outbox.Dismissed
	entry.Meta = "null"
	entry.Ops = "[]"
	return entry
}

// undo takes one write off the rows of all its collections.
func undo(ch *change.Change, write uint64) error {
	return eachEditor(ch, write, func(editor *change.Editor) error {
		if err := editor.Writer.RemoveWrites(sqlite.Uint(write)); err != nil || !editor.Collection.Declaration.IsPartitioned() {
			return err
		}
		// A later write to one of its rows may have waited only for this one.
		return Settle(ch, editor.Collection, editor.Writer)
	})
}

// rollBack undoes a pending write that is given up. The later writes to rows that it
// inserted would go to the server as writes to other people's rows, so they fail with it.
func rollBack(ch *change.Change, first outbox.Entry) error {
	cause := fault.Error{
		Code:    fault.WriteRejected,
		Message: "it changes a row that the write " + first.ID + " was to insert, and that write failed: " + first.Error.Message,
	}
	for queue := []outbox.Entry{first}; len(queue) > 0; queue = queue[1:] {
		entry := queue[0]
		if err := OutboxOf(ch).put(entry, outbox.Pending); err != nil {
			return err
		}
		dependents, err := findDependents(ch.DB, entry.N)
		if err != nil {
			return err
		}
		for _, dependent := range dependents {
			dependent.State = outbox.Rejected
			dependent.Error = cause
			isQueued := slices.ContainsFunc(queue, func(other outbox.Entry) bool { return other.N == dependent.N })
			if !isQueued {
				queue = append(queue, dependent)
			}
		}
		if err := undo(ch, entry.N); err != nil {
			return err
		}
	}
	return nil
}

// findDependents returns the later pending writes to rows that a write inserts. A cascade does not count, since it is not uploaded.
func findDependents(db *sqlite.Conn, write uint64) ([]outbox.Entry, error) {
	const clause = `where +state = ?2 and n in (
		select later.write from tabstep_ops own join tabstep_ops later using (collection, slot)
		where own.write = ?1 and own.inserts and own.slot != ?3 and later.write > ?1 and later.inserts is not null
	) order by n`
	return Entries(db, clause, sqlite.Uint(write), stateValue(outbox.Pending), overlay.NoSlot)
}
