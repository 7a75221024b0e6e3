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

// RecordOutcomes takes what has become of some writes, in their order. Two uploaders may both report an outcome, and the first stands.
func RecordOutcomes(ch *change.Change, outcomes ...wire.RecordOutcome) error {
	var accepted []outbox.Entry
	for _, m := range outcomes {
		found, err := Entries(ch.DB, "where id = ?", table.TextValue(m.ID))
		if err != nil {
			return err
		}
		switch {
		case len(found) == 0:
		case found[0].State == outbox.Pending && m.Outcome == wire.Accepted:
			var entry outbox.Entry
			entry, err = accept(ch, found[0], m)
			if entry.State == outbox.Accepted {
				accepted = append(accepted, entry)
			}
		default:
			err = record(ch, found[0], m)
		}
		if err != nil {
			return err
		}
	}
	// The last echo that has come confirms all writes before it at once.
	for _, entry := range slices.Backward(accepted) {
		if err := confirmIfEchoed(ch, entry); err != nil {
			return err
		}
	}
	return nil
}

// accept returns the entry as it then is. It stays pending if the upload has not named its keys.
func accept(ch *change.Change, entry outbox.Entry, m wire.RecordOutcome) (outbox.Entry, error) {
	keys, err := readRealKeys(ch, entry, m.Keys)
	if fault.Is(err, fault.UploadFailed) {
		return entry, record(ch, entry, wire.RecordOutcome{Outcome: wire.UploadFailed, Error: fault.From(err)})
	}
	if err != nil {
		return entry, err
	}
	entry.State = outbox.Accepted
	entry.Txid = m.Txid
	entry.Accepted = m.At
	entry.Error = fault.Error{}
	if err := OutboxOf(ch).put(entry, outbox.Pending); err != nil {
		return entry, err
	}
	return entry, replaceKeys(ch, entry, keys)
}

// record takes any outcome but an acceptance.
func record(ch *change.Change, entry outbox.Entry, m wire.RecordOutcome) error {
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

func recordForPending(ch *change.Change, entry outbox.Entry, m wire.RecordOutcome) error {
	switch m.Outcome {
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
	entry.Content = "[]"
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

// rollBack undoes pending writes that are given up. The later writes to rows that they inserted would go to the server as writes
// to other people's rows, so they fail too. So do those that have their temporary keys.
func rollBack(ch *change.Change, givenUp ...outbox.Entry) error {
	first := givenUp[0]
	cause := fault.Error{
		Code:    fault.WriteRejected,
		Message: "it changes or refers to a row that the write " + first.ID + " was to insert, and that write failed: " + first.Error.Message,
	}
	for queue := givenUp; len(queue) > 0; queue = queue[1:] {
		entry := queue[0]
		if err := OutboxOf(ch).put(entry, outbox.Pending); err != nil {
			return err
		}
		dependents, err := findDependents(ch.DB, entry.N)
		if err != nil {
			return err
		}
		referrers, err := failKeys(ch, entry)
		if err != nil {
			return err
		}
		for _, one := range referrers {
			dependents = append(dependents, one.entry)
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

// failKeys records that the temporary keys of a write never get real ones, and returns the later writes that have them.
func failKeys(ch *change.Change, entry outbox.Entry) ([]referrer, error) {
	keys, err := waitingKeys(ch.DB, entry.N)
	if err != nil {
		return nil, err
	}
	for i := range keys {
		keys[i].State, keys[i].Outcome = outbox.KeyFailed, fault.Excerpt(entry.Error.Message)
	}
	if err := keysOf(ch).settle(keys); err != nil {
		return nil, err
	}
	return keysOf(ch).findReferrers(keys)
}

// findDependents returns the later pending writes to rows that a write inserts. A cascade does not count, since it is not uploaded.
func findDependents(db *sqlite.Conn, write uint64) ([]outbox.Entry, error) {
	const clause = `where +state = ?2 and n in (
		select later.write from tabstep_ops own join tabstep_ops later using (collection, slot)
		where own.write = ?1 and own.inserts = 1 and own.slot != ?3 and later.write > ?1 and later.inserts is not null
	) order by n`
	return Entries(db, clause, sqlite.Uint(write), stateValue(outbox.Pending), overlay.NoSlot)
}
