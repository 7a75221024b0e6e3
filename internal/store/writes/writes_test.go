package writes_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/storetest"
	"github.com/tabstep/tabstep/internal/store/writes"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func create(d *disk.Disk) (*store.Store, error) { return store.Open(store.Config{Disk: d}) }

// A fixture has the synced collections notes and tasks, and the local drafts. The server has the note a.
type fixture struct{ *storetest.File }

func newFixture(t *testing.T, ofNotes ...catalog.Event) fixture {
	f := fixture{storetest.Open(t, create, storetest.Notes("notes"), storetest.Notes("tasks"), storetest.LocalNotes("drafts"))}
	f.PutServerRows("notes", storetest.Upsert("a", "server"))
	f.ApplyEvents("notes", ofNotes...)
	return f
}

func (f fixture) edit(name string, ops ...table.Op) wire.CollectionOps {
	return wire.CollectionOps{Target: wire.TargetOf(f.Collection(name).Declaration), Ops: storetest.Batch(ops...)}
}

func (f fixture) write(id string, edits ...wire.CollectionOps) {
	f.Commit(func(ch *change.Change) error {
		return writes.Make(ch, &wire.Write{ID: id, Meta: "null", Edits: edits}, 0)
	})
}

func (f fixture) record(outcome wire.RecordOutcome) {
	f.Commit(func(ch *change.Change) error { return writes.RecordOutcomes(ch, outcome) })
}

func (f fixture) accept(id, inTransaction string) {
	f.record(wire.RecordOutcome{ID: id, Outcome: wire.Accepted, Txid: inTransaction, At: 99})
}

// show does what a source's commit does once its rows are stored.
func (f fixture) show(name string, evidence writes.Evidence) {
	c := f.Collection(name)
	f.Commit(func(ch *change.Change) error {
		committed := []writes.Committed{{Collection: c, Draft: ch.NewDraft(c)}}
		return errors.Join(c.Txids().Add(evidence.Txids), writes.ConfirmByCommit(ch, committed, evidence))
	})
}

func echoOf(entry string) writes.Evidence { return writes.Evidence{Txids: []string{entry}} }

func (f fixture) entries() []string {
	return f.Select("select id, state from tabstep_writes order by n")
}

func (f fixture) counts() wire.OutboxCounts { return f.Collection(outbox.Name).Counts }

func TestOnlyTheSyncedOpsOfAWriteGoToTheOutboxAndOnlyOnce(t *testing.T) {
	f := newFixture(t)
	f.write("local", f.edit("drafts", storetest.Upsert("d", "draft")))
	mixed := &wire.Write{ID: "mixed", Meta: "{}", At: 5, Repeated: true, Edits: []wire.CollectionOps{
		f.edit("drafts", storetest.Update("d", "sent")), f.edit("notes", storetest.Update("a", "mine")),
	}}
	for range 2 {
		f.Commit(func(ch *change.Change) error { return writes.Make(ch, mixed, 0) })
	}
	entries, err := writes.Entries(f.DB, "")
	require.NoError(t, err)
	const ops = `[{"collection":"notes","op":"update","key":{"id":"a"},"values":{"title":"mine"}}]`
	assert.Equal(t, []outbox.Entry{{N: 2, ID: "mixed", State: outbox.Pending, Created: 5, Meta: "{}", Content: ops}}, entries)
	assert.Equal(t, []string{"d sent"}, f.Shown("drafts"))
	assert.Equal(t, []string{"a mine"}, f.Shown("notes"))
}

func TestAWriteIsCheckedAgainstTheRowsAsTheyAreShown(t *testing.T) {
	f := newFixture(t)
	f.write("earlier", f.edit("notes", storetest.Delete("a"), storetest.Upsert("b", "mine")))
	for want, edit := range map[fault.Code]wire.CollectionOps{
		fault.MissingRow:   f.edit("notes", storetest.Update("a", "deleted")),
		fault.DuplicateKey: f.edit("notes", storetest.Upsert("b", "again")),
		fault.InvalidValue: f.edit("notes", table.Op{Verb: table.Upsert, Row: storetest.Delete("c").Row}),
		fault.Outdated:     f.edit(outbox.Name),
	} {
		_, err := f.TryCommit(func(ch *change.Change) error {
			return writes.Make(ch, &wire.Write{ID: "w", Edits: []wire.CollectionOps{edit}}, 0)
		})
		assert.Equal(t, want, fault.From(err).Code)
	}
}

func TestARejectedInsertTakesTheLaterWritesToItsRowWithIt(t *testing.T) {
	f := newFixture(t)
	f.write("insert", f.edit("notes", storetest.Upsert("b", "new"), storetest.Update("a", "first")))
	f.write("child", f.edit("notes", storetest.Update("b", "edited"), storetest.Upsert("c", "new")))
	f.write("grandchild", f.edit("notes", storetest.Delete("c")))
	f.write("unrelated", f.edit("notes", storetest.Update("a", "mine")))
	f.record(wire.RecordOutcome{ID: "insert", Outcome: wire.Rejected, Error: fault.Error{Code: fault.WriteRejected, Message: "no"}})
	f.accept("insert", "7") // A second uploader's outcome comes too late.
	f.record(wire.RecordOutcome{ID: "child", Outcome: wire.Dismissed})
	assert.Equal(t, []string{"insert rejected", "child dismissed", "grandchild rejected", "unrelated pending"}, f.entries())
	assert.Equal(t, []string{"a mine"}, f.Shown("notes"))
	assert.Equal(t, wire.OutboxCounts{Pending: 1}, f.counts())
}

func TestAWriteIsReportedAsFailingFromItsThirdAttemptUntilItIsAccepted(t *testing.T) {
	f := newFixture(t)
	f.write("w", f.edit("notes", storetest.Delete("a")))
	offline := fault.Error{Code: fault.UploadFailed, Message: "offline"}
	for _, want := range []wire.FailingWrite{{}, {}, {ID: "w", Attempts: 3, Error: offline}} {
		f.record(wire.RecordOutcome{ID: "w", Outcome: wire.UploadFailed, Error: offline})
		assert.Equal(t, wire.OutboxCounts{Pending: 1, Failing: want}, f.counts())
	}
	f.accept("w", "7")
	assert.Equal(t, wire.OutboxCounts{Accepted: 1}, f.counts())
}

func TestAnEchoConfirmsEarlierWritesButEachCollectionMustHaveIt(t *testing.T) {
	f := newFixture(t, catalog.Completed)
	f.write("first", f.edit("notes", storetest.Update("a", "first")))
	f.write("both", f.edit("notes", storetest.Update("a", "both")), f.edit("tasks", storetest.Delete("t")))
	f.accept("first", "7")
	f.accept("both", "8")
	f.show("notes", echoOf("8"))
	assert.Equal(t, []string{"a server"}, f.Shown("notes"))
	assert.Equal(t, []string{"both accepted"}, f.entries())
	f.show("tasks", echoOf("8"))
	assert.Empty(t, f.entries())
	assert.Zero(t, f.counts())
}

func TestWhatConfirmsAWriteWhetherItComesBeforeOrAfterTheUploadsAnswer(t *testing.T) {
	update, insert, waiting := storetest.Update("a", "mine"), storetest.Upsert("b", "mine"), []string{"w accepted"}
	for name, test := range map[string]struct {
		event catalog.Event
		op    table.Op
		entry string
		want  []string
	}{
		"its echo":                            {catalog.RowsCommitted, update, "7", nil},
		"not another transaction":             {catalog.Completed, update, "8", waiting},
		"not its echo over obsolete rows":     {catalog.Invalidated, update, "7", waiting},
		"a snapshot of all rows":              {catalog.Completed, update, "8:8:", nil},
		"not a snapshot of some rows":         {catalog.RowsCommitted, update, "8:8:", waiting},
		"an echo without the row if whole":    {catalog.Completed, insert, "7", nil},
		"not an echo without the row in part": {catalog.RowsCommitted, insert, "7", waiting},
	} {
		for _, comesFirst := range []bool{true, false} {
			f := newFixture(t, test.event)
			f.write("w", f.edit("notes", test.op))
			if comesFirst {
				f.show("notes", echoOf(test.entry))
				f.accept("w", "7")
			} else {
				f.accept("w", "7")
				f.show("notes", echoOf(test.entry))
			}
			assert.Equal(t, test.want, f.entries(), "%s; before the answer: %t", name, comesFirst)
		}
	}
}

func TestAProbeIsGivenTheServersRowsAndConfirmsOnlyAcceptedWrites(t *testing.T) {
	f := newFixture(t)
	f.write("first", f.edit("notes", storetest.Update("a", "mine"), storetest.Upsert("b", "new"), storetest.Delete("a")))
	f.write("second", f.edit("notes", storetest.Upsert("c", "new")))
	f.write("unsent", f.edit("notes", storetest.Upsert("d", "new")))
	f.accept("first", "")
	f.accept("second", "")
	found, err := writes.FindUnconfirmed(f.Collection("notes"), 1)
	require.NoError(t, err)
	serverRows := storetest.Batch(storetest.Upsert("a", "server"), storetest.Delete("b"))
	assert.Equal(t, wire.UnconfirmedWrites{First: 1, Through: 1, Rows: serverRows, Last: 2, AcceptedAt: 99}, found)

	f.show("notes", writes.Evidence{ConfirmThrough: 3})
	assert.Equal(t, []string{"unsent pending"}, f.entries())
	assert.Equal(t, []string{"a server", "d new"}, f.Shown("notes"))
}
