package change_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/storetest"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func create(d *disk.Disk) (*store.Store, error) { return store.Open(store.Config{Disk: d}) }

func edit(t *testing.T, ch *change.Change, name string, ops ...table.Op) {
	e, err := ch.Editor(name)
	require.NoError(t, err)
	for _, op := range ops {
		require.NoError(t, e.Writer.Rows.Put(op))
	}
}

func TestAChangeThatTouchesNoRowTakesNoSeqAndWritesNothing(t *testing.T) {
	f := storetest.Open(t, create, storetest.Notes("notes"))
	f.Seq = 7
	ch := f.NewChange()
	edit(t, ch, "notes")
	require.NoError(t, ch.AnnounceEdits())
	assert.False(t, ch.IsVisible())
	assert.False(t, ch.Dirty)
	assert.EqualValues(t, 7, ch.SeqAfter())

	_, err := ch.Editor("dropped")
	assert.Equal(t, fault.Outdated, fault.From(err).Code)
}

func TestEditsShareOneSeqAndTheOutboxComesLast(t *testing.T) {
	f := storetest.Open(t, create, storetest.Notes("notes"), storetest.Notes("tasks"))
	f.Seq = 7
	entry := table.Op{Verb: table.Upsert, Row: outbox.Entry{N: 8, ID: "w"}.Row()}
	ch := f.NewChange()
	edit(t, ch, outbox.Name, entry)
	edit(t, ch, "tasks", storetest.Upsert("a", "task"))
	edit(t, ch, "notes", storetest.Upsert("a", "note"))
	edit(t, ch, "tasks", storetest.Delete("b"))
	require.NoError(t, ch.AnnounceEdits())

	part := func(name string, ops ...table.Op) wire.Part {
		return wire.Part{Target: wire.TargetOf(f.Collection(name).Declaration), Generation: 1, Changes: storetest.Batch(ops...)}
	}
	assert.Equal(t, []wire.Part{
		part("tasks", storetest.Upsert("a", "task"), storetest.Delete("b")),
		part("notes", storetest.Upsert("a", "note")),
		part(outbox.Name, entry),
	}, ch.Parts())
	assert.True(t, ch.Dirty)
	assert.Equal(t, []uint64{8, 8, 8}, []uint64{ch.SeqAfter(), f.Collection("notes").Seq, f.Collection("tasks").Seq})
}

func TestACollectionThatIsAnnouncedTwiceIsAtLeastReloaded(t *testing.T) {
	f := storetest.Open(t, create, storetest.Notes("notes"))
	c := f.Collection("notes")
	for first, want := range map[wire.Effect]wire.Effect{wire.Changed: wire.Reloaded, wire.WasReset: wire.WasReset} {
		ch := f.NewChange()
		ch.Announce(c, wire.Part{Effect: first})
		ch.Announce(c, wire.Part{Changes: storetest.Batch(storetest.Delete("a")), Covered: []string{"{}"}})
		assert.Equal(t, []wire.Part{{Target: wire.TargetOf(c.Declaration), Generation: 1, Effect: want}}, ch.Parts())
	}
}

func TestANoticeListsAsMuchAsTheLargestWindowHasReadWithinItsLimits(t *testing.T) {
	f := storetest.Open(t, create, storetest.Notes("notes"))
	small, large := storetest.Upsert("a", ""), storetest.Upsert("a", strings.Repeat("x", 94))
	require.Len(t, storetest.Batch(large), 100)
	for _, test := range []struct {
		name    string
		windows []rows.Size
		op      table.Op
		listed  int
	}{
		{"the least rows", nil, small, 2},
		{"the largest window's rows", []rows.Size{{Rows: 5}, {Rows: 3}}, small, 5},
		{"the most rows", []rows.Size{{Rows: 1000}}, small, 8},
		{"the least bytes", nil, large, 1},
		{"twice the largest window's bytes", []rows.Size{{Rows: 8, Bytes: 200}, {Bytes: 1}}, large, 4},
		{"the most bytes", []rows.Size{{Rows: 8, Bytes: 1000}}, large, 6},
	} {
		f.NoticeLimits = change.NewNoticeLimits(rows.Size{Rows: 2, Bytes: 100}, rows.Size{Rows: 8, Bytes: 600})
		f.NoticeLimits.NoteWindow("other", rows.Size{Rows: 1000, Bytes: 1000})
		for _, window := range test.windows {
			f.NoticeLimits.NoteWindow("notes", window)
		}
		partOf := func(count int) wire.Part {
			return f.Commit(func(ch *change.Change) error {
				edit(t, ch, "notes", slices.Repeat([]table.Op{test.op}, count)...)
				return nil
			})[0]
		}
		assert.Len(t, storetest.Ops(t, partOf(test.listed).Changes), test.listed, test.name)
		for _, beyond := range []int{1, 2} {
			part := partOf(test.listed + beyond)
			assert.Equal(t, wire.Reloaded, part.Effect, test.name)
			assert.Empty(t, part.Changes, test.name)
		}
	}
}

func TestAnApplierThatStartsFromEmptyKeepsTheUnsettledWrites(t *testing.T) {
	f := storetest.Open(t, create, storetest.Notes("notes"))
	f.PutServerRows("notes", storetest.Upsert("a", "obsolete"))
	f.AddWrite("notes", 1, storetest.Upsert("b", "mine"))
	var told []string
	f.OnPut = func(_ rows.Table, row table.Row) { told = append(told, row[0].Bytes) }
	ch, c := f.NewChange(), f.Collection("notes")
	applier, err := ch.Applier(c, true, ch.NewDraft(c))
	require.NoError(t, err)
	require.NoError(t, applier.Op(storetest.Upsert("c", "fresh")))
	assert.Equal(t, []string{"b mine", "c fresh"}, f.Shown("notes"))
	assert.Equal(t, []string{"b", "c"}, told)
}
