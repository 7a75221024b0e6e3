package store

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/evict"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// smallPieces is a little more than a new file, which is therefore still rewritten when it is declared.
var smallPieces = limitsWith(func(l *Limits) { l.Piece.Bytes, l.SetAside = 32*sqlite.PageSize, 2<<20 })

func (c *client) settle() {
	for c.store.Busy() {
		c.hear(c.step())
	}
}

func (c *client) canShrink() bool { return c.sql(0, "pragma auto_vacuum")[0] != "0" }

func (c *client) checkpoint() { c.sql(0, "pragma wal_checkpoint(truncate)") }

// longPosts returns posts of about a page each, whose ids begin at a thousand times the room's.
func longPosts(room, count int) (ops table.Batch) {
	for i := range count {
		ops = append(ops, upserts(post(1000*room+i, room, fmt.Sprint("room", room, strings.Repeat(" ", sqlite.PageSize))))...)
	}
	return ops
}

func withoutIndexes(spec table.Spec) table.Spec {
	spec.Indexes = nil
	return spec
}

func (q *quota) newDisk() *disk.Disk { return disk.New(q.newFile(), q.newFile(), q.newFile()) }

// filesWith names those of a disk's files that have a text in their bytes.
func (q *quota) filesWith(text string) (names []string) {
	for i, name := range []string{"database", "wal", "scratch"} {
		if bytes.Contains(q.files[i].Data, []byte(text)) {
			names = append(names, name)
		}
	}
	return names
}

func TestTheTextOfEvictedRowsLeavesTheDisk(t *testing.T) {
	// The index leaves out what a word shares with the one before it, so each begins differently.
	title := func(id int, word string) string {
		return fmt.Sprintf("%x%s %s", uint32(id)*2654435761, word, strings.Repeat("-", id*37%400))
	}
	for name, load := range map[string]func(c *chat){
		"a few rows": func(c *chat) {
			c.follow(1, 5, upserts(post(1, 1, title(1, "secret"))))
			c.follow(2, 5, upserts(post(2, 2, title(2, "public"))))
		},
		"rows that share pages with others": func(c *chat) {
			// Rows that come in no order, and change their size, have SQLite move them between pages.
			random := rand.New(rand.NewPCG(1, 2))
			for range 60 {
				room, word := 1+random.IntN(4), "public"
				if room == 1 {
					word = "secret"
				}
				var ops table.Batch
				for range random.IntN(150) {
					ops = append(ops, upserts(post(4*random.IntN(5000)+room, room, title(random.IntN(1<<20), word)))...)
				}
				c.follow(room, 5, ops)
			}
		},
		"a stage, a hidden copy and a deleted row": func(c *chat) {
			c.follow(2, 50, upserts(post(1, 2, title(1, "public"))))
			c.follow(1, 5, upserts(post(1, 1, title(1, "secret")), post(2, 1, title(2, "secret"))))
			c.follow(1, 6, c.batchOf(`delete {"id":2}`))
			c.sendIn(1, &wire.StageSlice{First: true, Ops: upserts(post(3, 1, strings.Repeat("secret ", 10_000)))})
		},
		"rows that have been in the scratch file": func(c *chat) {
			c.follow(2, 5, upserts(post(1, 2, title(1, "public"))))
			var ops table.Batch
			for id := range 20 {
				ops = append(ops, upserts(post(10+id, 1, strings.Repeat("secret"+strings.Repeat(" ", 994), 100)))...)
			}
			c.follow(1, 5, ops)
			c.sql(0, "pragma cache_size = 10")
			require.NoError(c.t, evict.Rewrite(c.store.db))
		},
	} {
		t.Run(name, func(t *testing.T) {
			var q quota
			c := chatOn(t, q.newDisk(), smallPieces, postsByRoom())
			load(c)
			require.NotEmpty(t, q.filesWith("secret"))
			c.evict(inRoom(1))
			c.settle()
			assert.Empty(t, q.filesWith("secret"))
			assert.Equal(t, []string{"database"}, q.filesWith("public"))
			assert.Equal(t, []string{"ok"}, c.sql(0, "pragma integrity_check"))
		})
	}
}

func TestTheFileShrinksInPiecesWithOtherWorkBetweenThem(t *testing.T) {
	var q quota
	c := chatOn(t, q.newDisk(), smallPieces, withoutIndexes(postsByRoom()))
	c.follow(1, 5, longPosts(1, 150))
	c.follow(2, 5, longPosts(2, 10))
	c.checkpoint()
	full := len(q.files[0].Data)
	c.evict(inRoom(1))

	pages := func() int64 {
		count, err := c.store.db.Int("pragma page_count")
		require.NoError(t, err)
		return count
	}
	shrinks := 0
	for lsn := uint64(6); c.store.Busy(); lsn++ {
		require.Less(t, lsn, uint64(100), "the shrinking does not end")
		before := pages()
		c.step()
		assert.LessOrEqual(t, before-pages(), int64(32))
		if pages() < before {
			shrinks++
		}
		c.post(c.nextIn(2, committing(wire.Changes{LSN: lsn})))
		require.NotNil(t, c.hear(c.step()), "a commit waited for the shrinking")
	}
	assert.GreaterOrEqual(t, shrinks, 4)
	assert.Less(t, len(q.files[0].Data), full-140*sqlite.PageSize)
	assert.Len(t, c.found("room2"), 10)
}

func TestASweepFinishesTheShrinkingThatAnEarlierTermBegan(t *testing.T) {
	var q quota
	first := chatOn(t, q.newDisk(), smallPieces, withoutIndexes(postsByRoom()))
	first.follow(1, 5, longPosts(1, 60))
	first.evict(inRoom(1))

	c := connect(t, disk.New(copyOf(q.files[0].Memory), copyOf(q.files[1].Memory), &disk.Memory{}), smallPieces)
	c.d, c.numbers = first.d, first.numbers
	require.NotEqual(t, []string{"0"}, c.sql(0, "pragma freelist_count"))
	c.sweep()
	c.settle()
	assert.Equal(t, []string{"0"}, c.sql(0, "pragma freelist_count"))
}

// withOldFile has two rooms in a file that was already too large to be rewritten when they were declared.
func withOldFile(t *testing.T, d *disk.Disk, inFirstRoom int) *chat {
	c := chatOn(t, d, smallPieces, withoutIndexes(drafts()))
	c.must(inserting("draft", drafts(), note(1, strings.Repeat("x", smallPieces.Piece.Bytes))))
	c.declare(withoutIndexes(postsByRoom()))
	c.follow(1, 5, longPosts(1, inFirstRoom))
	c.follow(2, 5, longPosts(2, 2))
	require.False(t, c.canShrink())
	return c
}

func TestALargeFileIsRewrittenOnlyIfThatIsWorthItAndThereIsRoom(t *testing.T) {
	for name, want := range map[string]struct {
		evicted              int
		room                 int64
		isAsked, isRewritten bool
	}{
		"much grows old":   {30, 1 << 30, false, true},
		"little grows old": {2, 1 << 30, false, false},
		// Their text would stay on the free pages.
		"the app evicts little": {2, 1 << 30, true, true},
		"there is no room":      {30, 2 << 20, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			var q quota
			c := withOldFile(t, q.newDisk(), want.evicted)
			if want.isAsked {
				c.evict(inRoom(1))
			} else {
				c.pass(2 * keepFor)
				c.sweep(2)
			}
			require.Equal(t, []string{"2"}, c.storedRooms())
			c.checkpoint()
			before := len(q.files[0].Data)
			q.most = q.used() + want.room
			c.settle()
			assert.Equal(t, want.isRewritten, c.canShrink())
			assert.Equal(t, want.isRewritten, len(q.files[0].Data) < before)
			assert.Equal(t, []string{"2000", "2001"}, c.found("room2"))
		})
	}
}

// A rewrite would take several times the memory, which a module never gives back.
func TestAStoreInMemoryIsNotRewritten(t *testing.T) {
	s, err := Open(Config{Disk: memoryDisk(), Term: "term", Limits: smallPieces, Memory: true})
	require.NoError(t, err)
	t.Cleanup(s.Close)
	c := &client{t: t, store: s}
	c.declare(withoutIndexes(posts()))
	c.commit(wire.Changes{Ops: longPosts(1, 40)})
	c.evict(inRoom(1))
	c.settle()
	assert.False(t, c.canShrink())
}

func TestAnAppThatKeepsRowsForEverCanEvictWhenTheQuotaIsFull(t *testing.T) {
	var q quota
	spec := withoutIndexes(postsByRoom())
	spec.KeepFor = nil
	c := chatOn(t, q.newDisk(), smallPieces, spec)
	c.follow(1, 5, longPosts(1, 120))
	c.checkpoint()
	q.most = q.used()
	c.evict(inRoom(1))
	assert.Empty(t, c.storedRooms())
}

func TestAFileWithNothingToEvictIsLeftAsItIs(t *testing.T) {
	var q quota
	c := chatOn(t, q.newDisk(), smallPieces, posts())
	assert.False(t, c.canShrink())
	assert.Empty(t, q.files[2].Data)
}

// withFullQuota has a large room 1, a small room 2, and an unsent write.
func withFullQuota(t *testing.T) (*chat, *quota) {
	q := &quota{}
	c := chatOn(t, q.newDisk(), smallPieces, withoutIndexes(postsByRoom()))
	c.follow(1, 5, longPosts(1, 120))
	c.follow(2, 5, longPosts(2, 2))
	c.must(c.writing("unsent", `insert {"id":1,"room":2,"title":"mine"}`))
	c.checkpoint()
	q.most = q.used()
	return c, q
}

func TestAFullQuotaEvictsWhatIsPastItsTime(t *testing.T) {
	c, q := withFullQuota(t)
	c.pass(2 * keepFor)
	c.notices = nil
	c.follow(3, 5, longPosts(3, 10))
	assert.Equal(t, []string{"2", "3"}, c.storedRooms())
	assert.Equal(t, []string{"unsent"}, c.unsentIDs())
	require.Len(t, c.notices, 2)
	assert.Equal(t, c.notices[0].Seq+1, c.notices[1].Seq)
	assert.Len(t, q.files[2].Data, int(smallPieces.SetAside), "no room is kept for the next time")
}

func TestAFullQuotaEvictsNothingThatMayBeInUse(t *testing.T) {
	for name, use := range map[string]func(*chat){
		"it is not old": func(*chat) {},
		"a live query has read it": func(c *chat) {
			c.pass(2 * keepFor)
			c.readLive(inRoom(1))
		},
		"a statement has read it": func(c *chat) {
			c.readBySQL()
			c.pass(2 * keepFor)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, q := withFullQuota(t)
			use(c)
			for range 2 {
				assert.Equal(t, fault.StorageFull, c.ask(c.nextIn(3, committing(wire.Changes{Ops: longPosts(3, 10)}))).Error.Code)
			}
			assert.Equal(t, []string{"1", "2"}, c.storedRooms())
			assert.Len(t, c.found("room1"), 120)
			assert.Equal(t, []string{"unsent"}, c.unsentIDs())
			assert.Len(t, q.files[2].Data, int(smallPieces.SetAside), "no room is kept for the next time")
		})
	}
}

func TestAnAppCanEvictWhenTheQuotaIsFull(t *testing.T) {
	c, q := withFullQuota(t)
	c.evict(inRoom(1))
	c.settle()
	c.follow(3, 5, longPosts(3, 10))
	assert.Equal(t, []string{"2", "3"}, c.storedRooms())
	assert.Len(t, q.files[2].Data, int(smallPieces.SetAside), "no room is kept for the next time")
}

func TestARewrittenFileIsSalvaged(t *testing.T) {
	database := &disk.Memory{Data: fullFile(t)}
	c := connect(t, disk.New(database, &disk.Memory{}, &disk.Memory{}), withLittleSetAside)
	c.numbers = [wire.Lanes]uint64{10 * precious, 10 * precious}
	c.declare(postsByRoom())
	require.True(t, c.canShrink())
	c.follow(1, 5, upserts(post(1, 1, "synced post")))
	c.must(c.writing("x", `insert {"id":2,"room":1,"title":"mine"}`))
	c.checkpoint()
	file := database.Data

	for name, want := range map[string]struct{ from, size, local int }{
		"its header":       {0, 100, precious},
		"its first page":   {0, sqlite.PageSize, 0},
		"its map of pages": {sqlite.PageSize, sqlite.PageSize, precious},
		"both":             {0, 2 * sqlite.PageSize, 0},
		"a synced row":     {bytes.Index(file, []byte("synced 060")), 1, precious},
	} {
		t.Run(name, func(t *testing.T) {
			damaged := slices.Clone(file)
			copy(damaged[want.from:], bytes.Repeat([]byte{0xA5}, want.size))
			require.True(t, meetsDamage(t, damaged))
			next := salvaged(t, damaged, nil)
			assert.Len(t, next.unsentIDs(), precious+1)
			assert.Len(t, next.localTitles(), want.local)

			next.declare(postsByRoom())
			assert.Empty(t, next.stateOf(next.room(1)).Cursor)
			next.follow(1, 6, upserts(post(1, 1, "again")))
			assert.Equal(t, []string{"1"}, next.found("again"))
		})
	}
}

func TestAsMuchRoomIsSetAsideAsTheQuotaHas(t *testing.T) {
	q := quota{most: 7 << 19}
	q.newDisk().SetAside(8 << 20)
	assert.Len(t, q.files[2].Data, 3<<20)
}

// A map of pages can look like a table's page, which the disk clears a part of. The second lies 51 MB into the file.
func TestAFileWithSeveralMapsOfPagesStaysSound(t *testing.T) {
	c := chatOn(t, memoryDisk(), smallPieces, withoutIndexes(postsByRoom()))
	require.NoError(t, c.store.db.Exec(`
		create table filler (data);
		insert into filler values (zeroblob(1e7)), (zeroblob(1e7)), (zeroblob(1e7)), (zeroblob(1e7)), (zeroblob(1e7));
		with recursive n (i) as (select 1 union all select i + 1 from n where i < 600) insert into filler select zeroblob(9000) from n;
		pragma wal_checkpoint(truncate);
		pragma shrink_memory`))
	assert.Equal(t, []string{"ok"}, c.sql(0, "pragma integrity_check"))
}

func TestEvictedWordsLeaveTheSearchIndexThoughTheirTermEndsFirst(t *testing.T) {
	var q quota
	first := chatOn(t, q.newDisk(), smallPieces, postsByRoom())
	first.follow(2, 5, upserts(post(2, 2, "public"), post(3, 2, "public"), post(4, 2, "public")))
	first.follow(1, 5, upserts(post(1, 1, "secret")))
	first.evict(inRoom(1))

	c := connect(t, disk.New(q.files[0], q.files[1], q.files[2]), smallPieces)
	c.d, c.numbers = first.d, first.numbers
	c.sweep(2)
	c.settle()
	assert.Empty(t, q.filesWith("secret"))
	c.sweep(2)
	assert.False(t, c.store.Busy(), "the index is merged at every sweep")
}
