package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/writes"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// withChain has a new list, a new item of it, a link between the two, and a local bookmark.
// The list and the item have the same temporary key, which must not mix them up.
func withChain(t *testing.T) *board {
	b := withLists(t)
	b.write("list", newList(-1))
	b.write("item", `items insert {"id":-1,"list":-1}`)
	b.write("link", `links insert {"list":-1,"item":-1}`)
	b.write("bookmark", `bookmarks insert {"list":-1,"label":"mine"}`)
	return b
}

// R2
func TestRealKeysGoDownAChain(t *testing.T) {
	for name, interrupt := range map[string]func(*testing.T, *board){
		"in one term":      func(*testing.T, *board) {},
		"after a handover": func(_ *testing.T, b *board) { b.handOver() },
		"after a salvage":  func(t *testing.T, b *board) { b.salvage(t) },
	} {
		t.Run(name, func(t *testing.T) {
			b := withChain(t)
			interrupt(t, b)
			assert.Equal(t, "2", b.format())
			assert.Equal(t, `{"v":2,"id":"list","meta":null,"ops":[{"collection":"lists","op":"insert","key":{"id":-1},"values":{"parent":null}}]}`, b.beginOne())
			seq := b.store.position.Seq
			b.accept("list", "7", realKey("lists", -1, 31))
			assert.Equal(t, seq+1, b.store.position.Seq)
			assert.Equal(t, `[31,null,1]`, b.rowsIn("lists"))
			assert.Equal(t, `[-1,31,1]`, b.rowsIn("items"))
			assert.Equal(t, `[31,-1,1]`, b.rowsIn("links"))
			assert.Equal(t, `[31,"mine"]`, b.rowsIn("bookmarks"))
			assert.Equal(t, `[{"collection":"items","op":"insert","key":{"id":-1},"values":{"list":31}}]`, b.opsOf("item"))

			b.accept("item", "8", realKey("items", -1, 52))
			const link = `{"v":1,"id":"link","meta":null,"ops":[{"collection":"links","op":"insert","key":{"list":31,"item":52},"values":{"list":31,"item":52}}]}`
			assert.Equal(t, link, b.beginOne())
			b.accept("link", "9")
			b.sync("7", newList(31))
			b.sync("8", `items insert {"id":52,"list":31}`)
			b.sync("9", `links insert {"list":31,"item":52}`)
			assert.Empty(t, b.fates())
			assert.Equal(t, `[52,31]`, b.rowsIn("items"))
			assert.Equal(t, `[31,52]`, b.rowsIn("links"))
		})
	}
}

func TestAFailedInsertTakesItsChainWithIt(t *testing.T) {
	b := withChain(t)
	b.write("unrelated", newList(-11))
	b.reject("list")
	assert.Equal(t, []string{"list rejected", "item rejected", "link rejected", "unrelated pending"}, b.fates())
	assert.Empty(t, b.rowsIn("items")+b.rowsIn("links"))
	assert.Equal(t, `[-1,"mine"]`, b.rowsIn("bookmarks"))
	assert.Equal(t, fault.MissingRow, b.refusal(`items insert {"id":-2,"list":-1}`).Code)
	assert.Equal(t, fault.MissingRow, b.refusal(`links insert {"list":5,"item":-1}`).Code)
	b.write("local", `bookmarks delete {"list":-1}`)
}

func TestEachTypeOfKeyIsReplaced(t *testing.T) {
	const uuid = `"0b6f0000-0000-4000-8000-00000000000`
	for _, c := range []struct{ keyType, temporary, returned, real string }{
		{"int8", `"-5"`, `"9007199254740993"`, `"9007199254740993"`},
		{"int8", `"-5"`, `9007199254740993`, `"9007199254740993"`},
		{"int4", `-5`, `"31"`, `31`},
		{"uuid", uuid + `a"`, uuid + `B"`, uuid + `b"`},
		{"text", `"temporary-\"é\\"`, `"it's \"real\""`, `"it's \"real\""`},
	} {
		b := newBoard(t, listSpecs(c.keyType)...)
		b.write("list", newList(c.temporary))
		b.write("item", `items insert {"id":-1,"list":`+c.temporary+`}`)
		b.accept("list", "7", realKey("lists", c.temporary, c.returned))
		assert.Equal(t, `[-1,`+c.real+`,1]`, b.rowsIn("items"))
		assert.Equal(t, `[{"collection":"items","op":"insert","key":{"id":-1},"values":{"list":`+c.real+`}}]`, b.opsOf("item"))
	}
}

func TestWritesFollowATemporaryKeyInKeysValuesAndExpectations(t *testing.T) {
	const edit = `lists update {"id":-1,"parent":-1} {"expect":{"id":-1}}`
	const want = `[{"collection":"lists","op":"update","key":{"id":31},"values":{"parent":31},"expect":{"id":31}}]`
	b := withLists(t)
	b.write("list", newList(-1))
	b.write("before", edit)
	b.accept("list", "7", realKey("lists", -1, 31))
	b.write("after", edit)
	assert.Equal(t, want, b.opsOf("before"))
	assert.Equal(t, want, b.opsOf("after"))
}

func TestOnlyTheKeysOfTheSameWriteAreNamedInRefs(t *testing.T) {
	b := withLists(t)
	b.write("earlier", newList(-1))
	b.write("w", `items insert {"id":-2,"list":-1}`, `links insert {"list":-1,"item":-2}`)
	assert.JSONEq(t, `[
		{"collection": "items", "op": "insert", "key": {"id": -2}, "values": {"list": -1}},
		{"collection": "links", "op": "insert", "key": {"item": -2, "list": -1}, "values": {"item": -2, "list": -1},
			"refs": {"item": {"collection": "items", "column": "id"}}}]`, b.opsOf("w"))
	b.accept("earlier", "7", realKey("lists", -1, 31))
	assert.Contains(t, b.opsOf("w"), `"values":{"list":31,"item":-2},"refs":{"item":`)
	b.accept("w", "8", realKey("items", -2, 52))
	assert.Equal(t, `[31,52,1]`, b.rowsIn("links"))
}

func TestAWaitingKeyCannotBeInsertedAgain(t *testing.T) {
	b := withLists(t)
	b.write("list", newList(-1))
	b.write("delete", `lists delete {"id":-1}`)
	assert.Equal(t, fault.DuplicateKey, b.refusal(newList(-1)).Code)
}

func TestRowsThatACascadeHidesGetTheRealKeyToo(t *testing.T) {
	b := withChain(t)
	remove := b.request("delete", `lists delete {"id":-1}`)
	remove.Cascades = []wire.Cascade{{From: "lists", To: "links", Join: []table.ColumnPair{{From: "id", To: "list"}}}}
	b.must(remove)
	b.accept("list", "7", realKey("lists", -1, 31))
	b.accept("item", "8", realKey("items", -1, 52))
	assert.Empty(t, b.rowsIn("lists")+b.rowsIn("links"))
	b.reject("delete")
	assert.Equal(t, `[31,null,1]`, b.rowsIn("lists"))
	assert.Equal(t, `[31,52,1]`, b.rowsIn("links"))
}

func TestALocalRowIsNotOverwrittenByOneThatGetsItsKey(t *testing.T) {
	b := withChain(t)
	b.write("other", `bookmarks insert {"list":31,"label":"other"}`)
	b.accept("list", "7", realKey("lists", -1, 31))
	assert.Equal(t, `[-1,"mine"] [31,"other"]`, b.rowsIn("bookmarks"))
}

func TestARowMovesToThePartitionOfTheRealKey(t *testing.T) {
	specs := listSpecs("int4")
	rooms := postsByRoom()
	rooms.KeyRefs = []table.KeyRef{{Column: "room", Collection: "lists", KeyColumn: "id"}}
	b := newBoard(t, append(specs, rooms)...)
	b.write("list", newList(-1))
	b.write("post", `posts insert {"id":1,"room":-1,"title":"a"}`)
	b.accept("list", "7", realKey("lists", -1, 31))
	b.accept("post", "8")
	assert.Equal(t, `[1,31,"a",1]`, b.rowsIn("posts"))
	b.sendIn(31, committing(wire.Changes{Ops: upserts(post(1, 31, "a")), LSN: 5, Cursor: "log", Loaded: true, Whole: true, Txids: []string{"8"}}))
	assert.Equal(t, `[1,31,"a"]`, b.rowsIn("posts"))
	assert.Equal(t, []string{"list accepted"}, b.fates())
}

func TestAnUploadWithoutValidKeysHasFailed(t *testing.T) {
	b := withLists(t)
	b.write("w", newList(-1))
	for i, keys := range []string{
		``, `null`, `{}`, `[`, `[1]`, `[{"collection":"lists"}]`,
		`[{"collection":"lists","from":{"id":-1}}]`,
		"[" + realKey("items", -1, 31) + "]",
		"[" + realKey("lists", -2, 31) + "]",
		"[" + realKey("lists", -1, "null") + "]",
		"[" + realKey("lists", -1, `"x"`) + "]",
		"[" + realKey("lists", -1, `[31]`) + "]",
		"[" + realKey("lists", -1, int64(1)<<31) + "]",
	} {
		b.must(&wire.RecordOutcome{ID: "w", Outcome: wire.Accepted, Txid: "7", Keys: keys})
		require.Equal(t, []string{"w pending"}, b.fates(), keys)
		assert.EqualValues(t, i+1, b.entry("w").Attempts)
		assert.Contains(t, b.entry("w").Error.Message, "no valid key for the temporary lists.id -1")
	}
}

func TestAnActionNeedNotReturnKeys(t *testing.T) {
	b := withLists(t)
	action := b.request("action", newList(-1), newList(-2))
	action.Action = "make"
	b.must(action)
	b.write("named", `links insert {"list":-1,"item":1}`)
	b.write("unnamed", `links insert {"list":-2,"item":1}`)
	b.accept("action", "7", realKey("lists", -1, 31))
	assert.Equal(t, []string{"action accepted", "named pending", "unnamed rejected"}, b.fates())
	assert.Equal(t, `[-2,null,1] [31,null,1]`, b.rowsIn("lists"))
	b.sync("7", newList(31), newList(32))
	assert.Equal(t, `[31,null] [32,null]`, b.rowsIn("lists"))
}

// insertLists makes and accepts a write of the lists from -first to -last, whose real keys are the positive ones.
// Before it is accepted, another write refers to the last of them.
func (b *board) insertLists(first, last int) {
	var edits, keys []string
	for id := first; id <= last; id++ {
		edits = append(edits, newList(-id))
		keys = append(keys, realKey("lists", -id, id))
	}
	id := fmt.Sprint("lists to ", last)
	b.write(id, edits...)
	b.write("link of "+id, fmt.Sprintf(`links insert {"list":%d,"item":1}`, -last))
	b.accept(id, "", keys...)
}

func TestTheOldestKeysWithAnOutcomeAreForgotten(t *testing.T) {
	b := withLists(t)
	b.write("waiting", `items insert {"id":-1,"list":5}`)
	b.insertLists(1, 1)
	b.insertLists(2, writes.KeptKeys)
	assert.Equal(t, `[1,1,1] [1024,1,1]`, b.rowsIn("links"))
	assert.Equal(t, []string{"items -1 waiting", "lists -1 replaced 1"}, b.keyStates()[:2])

	b.insertLists(2000, 2000)
	states := b.keyStates()
	assert.Len(t, states, writes.KeptKeys+1)
	assert.Contains(t, states, "items -1 waiting")
	assert.NotContains(t, states, "lists -1 replaced 1")
}

// The numbers of writes decide which keys are the oldest, and whose they are.
func TestWritesAfterASalvageAreNumberedAboveAllKeys(t *testing.T) {
	b := withLists(t)
	b.write("old", newList(-1))
	b.accept("old", "7", realKey("lists", -1, 31))
	b.sync("7", newList(31))
	require.Empty(t, b.fates())
	b.salvage(t)
	assert.Contains(t, b.store.info.Loss.Message, "0 local rows", "keys are no rows of the app's")
	b.write("new", newList(-2))
	assert.Equal(t, []string{"lists -1 replaced 31", "lists -2 waiting"}, b.keyStates())
}

func TestUnsentWritesGetTheirKeysWhateverALaterPageDeclares(t *testing.T) {
	b := withChain(t)
	specs := listSpecs("int4")
	specs[1].ServerSet, specs[1].KeyRefs = nil, nil
	specs[2].KeyRefs = specs[2].KeyRefs[1:]
	b.deploy(specs...)
	b.must(&wire.Declare{Drop: []string{"links", "bookmarks"}})
	b.handOver()
	b.accept("list", "7", realKey("lists", -1, 31))
	assert.Equal(t, `[{"collection":"items","op":"insert","key":{"id":-1},"values":{"list":31}}]`, b.opsOf("item"))
	assert.Contains(t, b.opsOf("link"), `"values":{"list":31,"item":-1}`)

	b.write("own key", newList(5))
	assert.Equal(t, []string{"lists -1 replaced 31", "items -1 waiting"}, b.keyStates())
}

func TestATabThatDisagreesOnWhatTheServerSetsIsOutdated(t *testing.T) {
	b := withLists(t)
	insert := b.request("list", newList(-1))
	specs := listSpecs("int4")
	specs[1].ServerSet = nil
	b.deploy(specs...)
	assert.Equal(t, fault.Outdated, b.ask(insert).Error.Code)
}

func TestAnInsertCannotReferToItsOwnTemporaryKey(t *testing.T) {
	refusal := withLists(t).refusal(`lists insert {"id":-1,"parent":-1}`)
	assert.EqualError(t, refusal, "invalid-value: lists.parent cannot have the row's own temporary key in its insert; set it with an update")
}

func TestASalvageThatLosesAnInsertFailsItsKey(t *testing.T) {
	b := withChain(t)
	b.sql(0, "delete from tabstep_writes where id = 'list'")
	b.salvage(t)
	assert.Equal(t, []string{"item rejected", "link rejected"}, b.fates())
	assert.Equal(t, "lists -1 failed its insert was lost with a damaged file", b.keyStates()[0])
}
