package store

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

const precious = 120

func bulky(kind string, id int) table.Row {
	return note(id, fmt.Sprintf("%s %03d %s", kind, id, strings.Repeat("x", 600)))
}

// fullFile has synced rows, local rows and unsent writes, each over several pages, and an empty WAL.
func fullFile(t *testing.T) []byte {
	var database disk.Memory
	c := connect(t, disk.New(&database, &disk.Memory{}, &disk.Memory{}), DefaultLimits)
	local, synced := drafts(), notes()
	local.Indexes, synced.Indexes = nil, nil
	c.declare(local)
	c.declare(synced)
	for id := range precious {
		c.commit(wire.Changes{Ops: upserts(bulky("synced", id)), Cursor: "here", Whole: true})
		c.must(inserting(fmt.Sprint("draft", id), local, bulky("local", id)))
		c.must(inserting(fmt.Sprintf("w%03d", id), synced, bulky("written", 1000+id)))
	}
	c.sql(0, "pragma wal_checkpoint(truncate)")
	return slices.Clone(database.Data)
}

// meetsDamage opens a file and reads all of it, as tabs would in time.
func meetsDamage(t *testing.T, file []byte) bool {
	s, err := Open(Config{Disk: disk.New(&disk.Memory{Data: slices.Clone(file)}, &disk.Memory{}, &disk.Memory{}), Term: "term", Established: true})
	if err != nil {
		require.Equal(t, fault.StorageDamaged, fault.From(err).Code, "%v", err)
		return true
	}
	defer s.Close()
	verdict, err := s.db.Rows("pragma integrity_check")
	return err != nil || verdict[0][0].Bytes != "ok"
}

func salvaged(t *testing.T, file, wal []byte) *client {
	old, oldWAL, d := &disk.Memory{Data: slices.Clone(file)}, &disk.Memory{Data: slices.Clone(wal)}, memoryDisk()
	s, err := Open(Config{Disk: d, Term: "next", Limits: DefaultLimits, Remains: &Remains{Database: old, WAL: oldWAL}})
	require.NoError(t, err)
	s.Close()
	require.True(t, bytes.Equal(file, old.Data) && bytes.Equal(wal, oldWAL.Data), "the damaged file was changed")
	c := connect(t, d, DefaultLimits)
	require.Equal(t, fault.StorageDamaged, c.store.info.Loss.Code, "the report did not outlast the term")
	require.Equal(t, []string{"ok"}, c.sql(0, "pragma integrity_check"))
	return c
}

func (c *client) localTitles() []string {
	if len(c.sql(0, "select 1 from sqlite_schema where name = 'drafts'")) == 0 {
		return nil
	}
	return c.sql(0, "select title from drafts order by id")
}

// Whichever page is damaged, it is noticed, nothing is made up, and a loss is reported if and only if there may be one.
func TestDamageToEachPage(t *testing.T) {
	file := fullFile(t)
	require.False(t, meetsDamage(t, file))
	outcomes := map[string]int{}
	for page := range len(file) / sqlite.PageSize {
		damaged := slices.Clone(file)
		damaged[page*sqlite.PageSize+sqlite.PageSize-500] ^= 1
		require.True(t, meetsDamage(t, damaged), "a flipped bit in page %d went unnoticed", page+1)

		c := salvaged(t, damaged, nil)
		unsent, local, report := c.unsentIDs(), c.localTitles(), c.store.info.Loss.Message
		assert.Contains(t, report, fmt.Sprintf("Saved: %d unsent writes and %d local rows", len(unsent), len(local)))
		assert.True(t, slices.IsSorted(unsent))
		for _, title := range local {
			assert.Regexp(t, `^local \d{3} x{600}$`, title)
		}
		lostWrites, lostRows := precious-len(unsent), precious-len(local)
		assert.Equal(t, lostWrites+lostRows == 0, strings.Contains(report, "Nothing was lost"), report)
		switch {
		case lostWrites > 0:
			assert.Contains(t, report, fmt.Sprintf("Lost: %d unsent writes", lostWrites))
			outcomes[fmt.Sprint("writes, at most a page: ", lostWrites < 30)]++
		case lostRows > 0:
			outcomes[fmt.Sprint("rows, at most a page: ", lostRows < 30)]++
		default:
			outcomes["nothing"]++
		}
	}
	// All is lost only with a table's root, or for local rows with their declaration.
	assert.Equal(t, 1, outcomes["writes, at most a page: false"], outcomes)
	assert.LessOrEqual(t, outcomes["rows, at most a page: false"], 3, outcomes)
	assert.Greater(t, min(outcomes["writes, at most a page: true"], outcomes["rows, at most a page: true"], outcomes["nothing"]), 3, outcomes)
}

func TestDamageToTheWholeFile(t *testing.T) {
	file := fullFile(t)
	junk := func(size int) []byte { return append(bytes.Repeat([]byte{0xA5}, size), file[size:]...) }
	const some = -1
	for name, want := range map[string]struct {
		file          []byte
		unsent, local int
	}{
		"its header":     {junk(100), precious, precious},
		"its first page": {junk(sqlite.PageSize), precious, 0},
		"its first two":  {junk(2 * sqlite.PageSize), precious, 0},
		"all of it":      {junk(len(file)), 0, 0},
		"cut short":      {file[:len(file)*3/4+100], some, some},
		"cut to a page":  {file[:sqlite.PageSize], 0, 0},
		"cut to nothing": {nil, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			require.True(t, meetsDamage(t, want.file))
			c := salvaged(t, want.file, nil)
			unsent, local := len(c.unsentIDs()), len(c.localTitles())
			if want.unsent == some {
				assert.True(t, unsent > 0 && unsent < precious && local > 0 && local < precious, "%d and %d were saved", unsent, local)
			} else {
				assert.Equal(t, []int{want.unsent, want.local}, []int{unsent, local})
			}
			assert.Equal(t, unsent+local < 2*precious, strings.Contains(c.store.info.Loss.Message, "Lost: "), c.store.info.Loss.Message)
		})
	}
}

func TestAStoreThatMeetsDamageEndsAndItsSuccessorCarriesOn(t *testing.T) {
	database, wal := &disk.Memory{Data: fullFile(t)}, &disk.Memory{}
	database.Data[bytes.Index(database.Data, []byte("synced 060"))]++
	c, spec := connect(t, disk.New(database, wal, &disk.Memory{}), DefaultLimits), notes()
	spec.Indexes = nil
	c.numbers = [wire.Lanes]uint64{10 * precious, 10 * precious}
	c.declare(spec)
	c.must(inserting("x in the WAL", spec, note(2000, "last")))
	read := &wire.Request{Tab: "tab", Term: "term", Body: &wire.Read{Target: c.state.Target, Queries: []string{`{}`}}}
	packets, err := c.store.Handle(wire.Pack(wire.Inbox, read).Data)
	assert.Empty(t, packets)
	require.Equal(t, fault.StorageDamaged, fault.From(err).Code)

	c = salvaged(t, database.Data, wal.Data)
	c.declare(spec)
	assert.False(t, c.state.Loaded)
	assert.Empty(t, c.must(&wire.Read{Target: c.state.Target}).States[0].Cursor)
	rows := c.shownRows(`{}`)
	require.Len(t, rows, precious+1, "the unsent writes are shown, and no synced row")
	assert.True(t, rows[precious].Pending)

	again := inserting("x in the WAL", spec, note(2000, "last"))
	again.Repeated = true
	c.must(again)
	c.must(inserting("y", spec, note(3000, "later")))
	assert.Equal(t, []string{"x in the WAL", "y"}, c.unsentIDs()[precious:])
	c.must(&wire.RecordOutcome{ID: "w000", Outcome: wire.Rejected, Error: fault.Error{Code: fault.WriteRejected}})
	assert.Len(t, c.rows(`{}`), precious+1)
	c.must(&wire.AcknowledgeLoss{})
	assert.Empty(t, c.store.info.Loss)
}

func TestASecondSalvageStillTellsOfTheFirstOnesLoss(t *testing.T) {
	var database, wal disk.Memory
	file := fullFile(t)
	s, err := Open(Config{Disk: disk.New(&database, &wal, &disk.Memory{}), Remains: &Remains{Database: &disk.Memory{Data: file[:len(file)*3/4]}, WAL: &disk.Memory{}}})
	require.NoError(t, err)
	s.Close()
	assert.Regexp(t, `Lost: at an earlier damage, .*\d+ unsent writes`, salvaged(t, database.Data, wal.Data).store.info.Loss.Message)
}
