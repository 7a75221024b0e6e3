package store

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A board is a client of several collections, which plays the app, the uploader and the server.
type board struct {
	*client
	specs     []table.Spec
	file, wal *disk.Memory
	now       time.Duration
}

func newBoard(t *testing.T, specs ...table.Spec) *board {
	b := &board{client: &client{t: t}, file: &disk.Memory{}, wal: &disk.Memory{}}
	b.open()
	b.deploy(specs...)
	return b
}

func (b *board) open() {
	now := func() time.Duration { return b.now }
	s, err := Open(Config{Disk: disk.New(b.file, b.wal, &disk.Memory{}), Term: "term", Limits: DefaultLimits, Now: now})
	require.NoError(b.t, err)
	b.t.Cleanup(s.Close)
	b.store = s
}

// handOver opens a copy of the file, as the next leader would after a crash.
func (b *board) handOver() {
	b.file = &disk.Memory{Data: slices.Clone(b.file.Data)}
	b.wal = &disk.Memory{Data: slices.Clone(b.wal.Data)}
	b.open()
}

// salvage goes on with what is saved from the file.
func (b *board) salvage(t *testing.T) { b.store = salvaged(t, b.file.Data, b.wal.Data).store }

func (b *board) deploy(specs ...table.Spec) {
	b.specs = specs
	for _, spec := range specs {
		b.use(spec.Name)
		b.must(&wire.Declare{Version: b.store.info.Version, Specs: declaring(spec).Specs})
	}
}

// use makes a collection the one that the client's methods are about.
func (b *board) use(name string) {
	b.d = outbox.KeysDeclaration
	if name == outbox.KeysName {
		return
	}
	spec := b.specs[slices.IndexFunc(b.specs, func(spec table.Spec) bool { return spec.Name == name })]
	var err error
	b.d, err = table.Declare(spec)
	require.NoError(b.t, err)
}

// edit reads an op, which may have terms after its cells: `tasks update {"id":1} {"expect":{"votes":0}}`.
func (b *board) edit(text string) (wire.Target, table.Op) {
	words := strings.SplitN(text, " ", 3)
	b.use(words[0])
	cells, terms, hasTerms := strings.Cut(words[2], "} {")
	if !hasTerms {
		return b.root(), b.opOf(words[1] + " " + cells)
	}
	op := b.opOf(words[1] + " " + cells + "}")
	op.Note = "{" + terms
	return b.root(), op
}

func (b *board) request(id string, edits ...string) *wire.Write {
	m := &wire.Write{ID: id, Meta: "null"}
	for _, text := range edits {
		m.Add(b.edit(text))
	}
	return m
}

func (b *board) write(id string, edits ...string) { b.must(b.request(id, edits...)) }

// refusal returns the error of a write.
func (b *board) refusal(edits ...string) fault.Error {
	return b.ask(b.request("refused", edits...)).Error
}

// coalesce returns the id of the write that an update has joined, if any.
func (b *board) coalesce(id, edit string) string {
	m := b.request(id, edit)
	m.Coalesce = true
	return b.must(m).JoinedWrite
}

// changes returns some ops of one collection as its source would bring them.
func (b *board) changes(txid string, edits ...string) wire.Changes {
	changes := wire.Changes{Cursor: "here", Loaded: true, Whole: true}
	if txid != "" {
		changes.Txids = []string{txid}
	}
	for _, text := range edits {
		_, op := b.edit(text)
		changes.Ops = changes.Ops.Append(op)
	}
	b.state = b.stateOf(b.root())
	return changes
}

// sync commits the server's transaction, whose id may be empty.
func (b *board) sync(txid string, edits ...string) { b.commit(b.changes(txid, edits...)) }

// refetch replaces all rows of a collection.
func (b *board) refetch(edits ...string) {
	changes := b.changes("", edits...)
	b.send(&wire.StageSlice{First: true, Replace: true, Ops: changes.Ops, Cursor: "staged"})
	b.send(publishing(wire.Changes{Replace: true, Cursor: "here", Loaded: true, Whole: true}))
}

func (b *board) rowsIn(name string) string {
	b.use(name)
	return b.shown()
}

// beginOne returns the body that is given out for an upload.
func (b *board) beginOne() string {
	uploads := b.must(&wire.BeginUpload{}).Uploads
	require.Len(b.t, uploads, 1)
	return uploads[0].Body
}

// beginBatch returns the ids of the writes that are given out.
func (b *board) beginBatch() (ids []string) {
	for _, upload := range b.must(&wire.BeginUpload{AsBatch: true}).Uploads {
		ids = append(ids, upload.ID)
	}
	return ids
}

// accept is given the elements of the upload's keys.
func (b *board) accept(id, txid string, keys ...string) {
	b.must(&wire.RecordOutcome{ID: id, Outcome: wire.Accepted, Txid: txid, Keys: "[" + strings.Join(keys, ",") + "]"})
}

func (b *board) reject(id string) {
	b.must(&wire.RecordOutcome{ID: id, Outcome: wire.Rejected, Error: fault.Error{Code: fault.WriteRejected, Message: "no"}})
}

func (b *board) failUpload(id string) {
	b.must(&wire.RecordOutcome{ID: id, Outcome: wire.UploadFailed, Error: fault.Error{Code: fault.UploadFailed, Message: "offline"}})
}

func (b *board) entry(id string) outbox.Entry {
	entries := b.outbox()
	i := slices.IndexFunc(entries, func(entry outbox.Entry) bool { return entry.ID == id })
	require.NotEqual(b.t, -1, i, "the outbox lacks %s", id)
	return entries[i]
}

// opsOf returns the list of ops in a write's body.
func (b *board) opsOf(id string) string {
	var body struct{ Ops json.RawMessage }
	require.NoError(b.t, json.Unmarshal([]byte(b.entry(id).Body()), &body))
	return string(body.Ops)
}

func (b *board) keyStates() []string {
	return b.sql(0, "select concat_ws(' ', collection, temporary, state, nullif(outcome, '')) from tabstep_keys order by write, 1")
}

func (c *client) format() string { return c.sql(0, "pragma user_version")[0] }

func tasks() table.Spec { return tableOf("tasks", "id int4, title text?, votes int4?") }

// withOneTask has the task 1, with 10 votes.
func withOneTask(t *testing.T) *board {
	b := newBoard(t, tasks())
	b.sync("", votesAre(10))
	return b
}

func votesAre(votes int) string {
	return fmt.Sprintf(`tasks insert {"id":1,"title":"a","votes":%d}`, votes)
}

func changing(collection, column, kind, operand string) string {
	return fmt.Sprintf(`%s update {"id":1} {"changes":[{"column":%q,"kind":%q,"operand":%s}]}`, collection, column, kind, operand)
}

func vote(amount int) string { return changing("tasks", "votes", "increment", fmt.Sprint(amount)) }

// votes returns those of the task 1, which a test expects to be the only one.
func (b *board) votes() string { return strings.Join(b.sql(0, "select votes from tasks"), " ") }

// listSpecs returns lists and items, whose keys the server sets, and collections that refer to them.
func listSpecs(keyType string) []table.Spec {
	toList := func(column string) table.KeyRef {
		return table.KeyRef{Column: column, Collection: "lists", KeyColumn: "id"}
	}
	toItem := func(column string) table.KeyRef {
		return table.KeyRef{Column: column, Collection: "items", KeyColumn: "id"}
	}
	lists := tableOf("lists", "id "+keyType+", parent "+keyType+"?")
	lists.ServerSet = []string{"id"}
	lists.KeyRefs = []table.KeyRef{toList("id"), toList("parent")}

	items := tableOf("items", "id int4, list "+keyType)
	items.ServerSet = []string{"id"}
	items.KeyRefs = []table.KeyRef{toList("list"), toItem("id")}

	links := tableOf("links", "list "+keyType+", item int4")
	links.Key = []string{"list", "item"}
	links.KeyRefs = []table.KeyRef{toList("list"), toItem("item")}

	bookmarks := tableOf("bookmarks", "list "+keyType+", label text")
	bookmarks.Local = true
	bookmarks.KeyRefs = []table.KeyRef{toList("list")}
	return []table.Spec{outbox.KeysDeclaration.Spec, lists, items, links, bookmarks}
}

func withLists(t *testing.T) *board { return newBoard(t, listSpecs("int4")...) }

func newList(id any) string { return fmt.Sprintf(`lists insert {"id":%v,"parent":null}`, id) }

func realKey(collection string, from, to any) string {
	return fmt.Sprintf(`{"collection":%q,"from":{"id":%v},"to":{"id":%v}}`, collection, from, to)
}
