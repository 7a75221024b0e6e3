package salvage_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/salvage"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/store/storetest"
	"github.com/tabstep/tabstep/internal/store/writes"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func create(d *disk.Disk) (*store.Store, error) { return store.Open(store.Config{Disk: d}) }

const reportStart = "the database file was damaged, and is kept beside a new one; synced rows are being fetched again. "

func write(f *storetest.File, id, name string, ops ...table.Op) {
	edit := wire.CollectionOps{Target: wire.TargetOf(f.Collection(name).Declaration), Ops: storetest.Batch(ops...)}
	f.Commit(func(ch *change.Change) error {
		return writes.Make(ch, &wire.Write{ID: id, Meta: "null", Edits: []wire.CollectionOps{edit}}, 0)
	})
}

// oldFile has a synced row, a local row, and an unsent write whose number is 42.
func oldFile(t *testing.T) *storetest.File {
	f := storetest.Open(t, create, storetest.Notes("notes"), storetest.LocalNotes("drafts"))
	f.PutServerRows("notes", storetest.Upsert("a", "synced"))
	f.ApplyEvents("notes", catalog.LoadEnded, catalog.Completed)
	f.Seq = 40
	write(f, "local", "drafts", storetest.Upsert("a", "draft"))
	write(f, "unsent", "notes", storetest.Upsert("b", "mine"))
	return f
}

func bytesOf(f *storetest.File) []byte {
	f.DB.TruncateWAL()
	return slices.Clone(f.Database.Data)
}

// damagePageWith flips a bit of the one page that has a text, and returns that page.
func damagePageWith(t *testing.T, file []byte, text string) []byte {
	require.Equal(t, 1, bytes.Count(file, []byte(text)))
	start := bytes.Index(file, []byte(text)) / sqlite.PageSize * sqlite.PageSize
	page := file[start : start+sqlite.PageSize]
	page[len(page)-1] ^= 1
	return page
}

// salvaged returns the new file that takes the place of a damaged one.
func salvaged(t *testing.T, file []byte) (f *storetest.File, info wire.StoreInfo) {
	f = storetest.Open(t, create)
	remains := &disk.Memory{Data: slices.Clone(file)}
	ch := f.NewChange()
	soundPage := bytesOf(f)[:sqlite.PageSize]
	require.NoError(t, f.DB.Transaction(func() error {
		return salvage.Run(ch, &salvage.Remains{Database: remains, WAL: &disk.Memory{}}, soundPage)
	}))
	require.True(t, bytes.Equal(file, remains.Data), "the damaged file was changed")
	require.Equal(t, fault.StorageDamaged, ch.Info.Loss.Code)
	f.Seq = ch.SeqAfter()
	return f, ch.Info
}

func TestAFileWithoutItsHeaderGivesUpAllThatExistsNowhereElse(t *testing.T) {
	file := bytesOf(oldFile(t))
	clear(file[:100])
	f, info := salvaged(t, file)
	assert.Equal(t, reportStart+"Saved: 1 unsent writes and 1 local rows. Nothing was lost", info.Loss.Message)
	assert.Equal(t, []string{"a draft"}, f.Shown("drafts"))
	assert.Equal(t, []string{"b mine"}, f.Shown("notes"))
	assert.Zero(t, f.Collection("notes").Life, "the synced rows must be fetched again")
	assert.Equal(t, []string{"local", "unsent"}, f.Select("select id from tabstep_written order by n"))

	write(f, "later", "notes", storetest.Update("b", "edited"))
	assert.Equal(t, []string{"42 unsent", "44 later"}, f.Select("select n, id from tabstep_writes order by n"))
	assert.Equal(t, wire.OutboxCounts{Pending: 2}, f.Collection(outbox.Name).Counts)
}

func TestOnlyTheRowsOfADamagedPageAreLost(t *testing.T) {
	old := oldFile(t)
	var drafts []table.Op
	for i := range 80 {
		drafts = append(drafts, storetest.Upsert(fmt.Sprintf("d%02d", i), fmt.Sprintf("title %02d %s", i, strings.Repeat("x", 1000))))
	}
	write(old, "many", "drafts", drafts...)
	file := bytesOf(old)
	page := damagePageWith(t, file, "title 40")
	want := []string{"a"}
	for _, draft := range drafts {
		if !bytes.Contains(page, []byte(draft.Row[1].Bytes)) {
			want = append(want, draft.Row[0].Bytes)
		}
	}
	require.Contains(t, want, "d79", "the damage must be in the middle of the table")

	f, info := salvaged(t, file)
	assert.Equal(t, want, f.Select("select id from drafts order by id"))
	assert.Equal(t, reportStart+fmt.Sprintf("Saved: 1 unsent writes and %d local rows. Lost: rows of drafts", len(want)), info.Loss.Message)
}

func TestALostWriteIsCountedAndNotShown(t *testing.T) {
	file := bytesOf(oldFile(t))
	damagePageWith(t, file, `"op":"insert"`)
	f, info := salvaged(t, file)
	assert.Equal(t, reportStart+"Saved: 0 unsent writes and 1 local rows. Lost: 1 unsent writes", info.Loss.Message)
	assert.Empty(t, f.Shown("notes"))
}

func TestALostRejectionIsReported(t *testing.T) {
	old := oldFile(t)
	old.Commit(func(ch *change.Change) error {
		refusal := fault.Error{Code: fault.WriteRejected, Message: "not allowed"}
		return writes.RecordOutcomes(ch, wire.RecordOutcome{ID: "unsent", Outcome: wire.Rejected, Error: refusal})
	})
	file := bytesOf(old)
	damagePageWith(t, file, "not allowed")
	_, info := salvaged(t, file)
	assert.Equal(t, reportStart+"Saved: 0 unsent writes and 1 local rows. Lost: the record of writes that the server has accepted or rejected", info.Loss.Message)
}

func TestAFileOfJunkIsReportedAsLostWhole(t *testing.T) {
	_, info := salvaged(t, bytes.Repeat([]byte{0xA5}, 30*sqlite.PageSize))
	const lost = "Lost: declarations, and with them perhaps whole local collections; any other unsent writes"
	assert.Equal(t, reportStart+"Saved: 0 unsent writes and 0 local rows. "+lost, info.Loss.Message)
}

func TestTheAppsVersionAndAnEarlierLossAreCarriedOver(t *testing.T) {
	old := oldFile(t)
	earlier := reportStart + "Saved: 0 unsent writes and 0 local rows. Lost: 3 unsent writes"
	require.NoError(t, old.DB.Run("update tabstep_store set version = 7, loss = ?", table.TextValue(earlier)))
	_, info := salvaged(t, bytesOf(old))
	assert.EqualValues(t, 7, info.Version)
	assert.Equal(t, reportStart+"Saved: 1 unsent writes and 1 local rows. Lost: at an earlier damage, 3 unsent writes", info.Loss.Message)
}
