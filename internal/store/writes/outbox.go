package writes

import (
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// KeptDismissed bounds the entries that only tell a lagging tab of a rejection.
const KeptDismissed = 1024

// reportedAttempts is how many of a write's uploads must fail before the database's status shows it.
const reportedAttempts = 3

// absent is the state of an entry that the outbox does not have.
const absent outbox.State = ""

// An Outbox is the list of writes, as one change sees it. It keeps the list's counts too.
type Outbox struct{ change *change.Change }

// OutboxOf returns the outbox within a change.
func OutboxOf(ch *change.Change) Outbox { return Outbox{change: ch} }

// Entries returns the outbox's entries that an SQL clause picks.
func Entries(db *sqlite.Conn, clause string, args ...table.Value) ([]outbox.Entry, error) {
	found, err := db.Rows("select * from tabstep_writes "+clause, args...)
	entries := make([]outbox.Entry, len(found))
	for i, row := range found {
		entries[i] = outbox.Read(row)
	}
	return entries, err
}

func stateValue(state outbox.State) table.Value { return table.TextValue(string(state)) }

// Add stores a new entry.
func (o Outbox) Add(entry outbox.Entry) error { return o.put(entry, absent) }

func (o Outbox) remove(number uint64, was outbox.State) error {
	return o.put(outbox.Entry{N: number, State: absent}, was)
}

// put stores an entry that was in another state.
func (o Outbox) put(entry outbox.Entry, was outbox.State) error {
	editor, err := o.change.Editor(outbox.Name)
	if err != nil {
		return err
	}
	if entry.IsVersion2() {
		if err := o.change.NeedFormat2(); err != nil {
			return err
		}
	}
	updateCounts(&editor.Collection.Counts, entry, was)
	if entry.State == absent {
		return editor.Writer.Rows.Put(table.Op{Verb: table.Delete, Row: outbox.Declaration.KeyOf(entry.Row())})
	}
	return editor.Writer.Rows.Put(table.Op{Verb: table.Upsert, Row: entry.Row()})
}

func updateCounts(counts *wire.OutboxCounts, entry outbox.Entry, was outbox.State) {
	byState := map[outbox.State]*int{outbox.Pending: &counts.Pending, outbox.Accepted: &counts.Accepted}
	if count := byState[was]; count != nil {
		*count--
	}
	if count := byState[entry.State]; count != nil {
		*count++
	}
	if entry.State == outbox.Pending && entry.Attempts >= reportedAttempts {
		counts.Failing = wire.FailingWrite{ID: entry.ID, Attempts: entry.Attempts, Error: entry.Error}
	} else if counts.Failing.ID == entry.ID {
		counts.Failing = wire.FailingWrite{}
	}
}

// RemoveConfirmed removes the entries of those accepted writes that no collection waits for any
// more. That an entry is gone is how tabs learn that its write is confirmed.
func (o Outbox) RemoveConfirmed(numbers ...table.Value) error {
	const find = "select 1 from tabstep_writes where state = ?2 and n = ?1 and not exists (select 1 from tabstep_ops where write = ?1)"
	for _, write := range numbers {
		isConfirmed, err := o.change.DB.Exists(find, write, stateValue(outbox.Accepted))
		if err != nil {
			return err
		}
		if !isConfirmed {
			continue
		}
		if err := o.remove(uint64(write.Int), outbox.Accepted); err != nil {
			return err
		}
	}
	return nil
}

func (o Outbox) pruneDismissed() error {
	const olderThanKept = "where state = ? order by n desc limit -1 offset ?"
	old, err := Entries(o.change.DB, olderThanKept, stateValue(outbox.Dismissed), table.IntValue(KeptDismissed))
	if err != nil {
		return err
	}
	for _, entry := range old {
		if err := o.remove(entry.N, outbox.Dismissed); err != nil {
			return err
		}
	}
	return nil
}
