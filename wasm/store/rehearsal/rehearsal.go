// Package rehearsal runs a store in memory through what a leader does first.
//
// A browser compiles each function of a module when that is first called, which is most of the time
// that a store takes to open. A tab that may lead next rehearses, so that it has the code by then.
package rehearsal

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

const (
	tab  = "rehearsal"
	term = "rehearsal"
)

var spec = table.Spec{
	Name:    "notes",
	Key:     []string{"id"},
	Columns: []table.ColumnSpec{{Name: "id", Type: "int4"}, {Name: "title", Type: "text"}},
	Indexes: [][]string{{"title"}},
}

// A rehearsal does nothing more once it has an error.
type rehearsal struct {
	database, wal *disk.Memory
	store         *store.Store
	// lastNumbers has that of the last changing request in each lane.
	lastNumbers map[wire.Lane]uint64
	err         error
}

// Run rehearses. It touches no file, and sends no message.
func Run() error {
	notes, err := table.Declare(spec)
	if err != nil {
		return err
	}
	specText, _ := json.Marshal(spec)
	target := wire.TargetOf(notes)
	r := &rehearsal{database: &disk.Memory{}, wal: &disk.Memory{}, lastNumbers: map[wire.Lane]uint64{}}

	r.open()
	r.ask(&wire.Declare{Specs: []string{string(specText)}})
	r.commit(target, note(table.Upsert, 1, "first"))

	r.crash()
	r.open()
	r.ask(&wire.Read{Target: target, Queries: []string{query.Query{Filter: query.Everything, Limit: 1}.Encode(notes)}})
	r.commit(target, note(table.Update, 1, "changed"))
	write := &wire.Write{ID: "write", Meta: "null"}
	write.Add(target, note(table.Upsert, 2, "written"))
	r.ask(write)
	if r.store != nil {
		r.store.Close()
	}
	return r.err
}

func note(verb table.Verb, id int64, title string) table.Op {
	return table.Op{Verb: verb, Row: table.Row{table.IntValue(id), table.TextValue(title)}}
}

func (r *rehearsal) open() {
	if r.err != nil {
		return
	}
	files := disk.New(r.database, r.wal, &disk.Memory{})
	r.store, r.err = store.Open(store.Config{Disk: files, Term: term, Limits: store.DefaultLimits})
}

// crash leaves the files as a next leader finds them, with commits that are still in the WAL.
func (r *rehearsal) crash() {
	if r.err != nil {
		return
	}
	r.database = &disk.Memory{Data: slices.Clone(r.database.Data)}
	r.wal = &disk.Memory{Data: slices.Clone(r.wal.Data)}
	r.store.Close()
}

// commit sends an op as a source would, on top of what is stored.
func (r *rehearsal) commit(target wire.Target, op table.Op) {
	reply := r.ask(&wire.Read{Target: target})
	if r.err != nil {
		return
	}
	stored := reply.States[0]
	r.ask(&wire.Commit{
		SourceHeader: wire.SourceHeader{Target: target, Generation: stored.Generation, BuiltOn: stored.Revision, Writer: tab},
		Changes:      wire.Changes{Ops: table.Batch(nil).Append(op), Cursor: "{}", Txids: []string{"1"}, Loaded: true, Whole: true},
	})
}

func (r *rehearsal) ask(body wire.Body) *wire.Reply {
	if r.err != nil {
		return nil
	}
	request := &wire.Request{Tab: tab, Term: term, Body: body}
	if body.ChangesStore() {
		r.lastNumbers[wire.LaneOf(body)]++
		request.Number = r.lastNumbers[wire.LaneOf(body)]
	}
	packets, err := r.store.Handle(wire.Pack("store", request).Data)
	for err == nil && r.store.Busy() {
		packets, err = r.store.Step(r.store.Next())
	}
	reply, replyErr := replyAmong(packets)
	r.err = cmp.Or(err, replyErr)
	return reply
}

func replyAmong(packets []wire.Packet) (*wire.Reply, error) {
	for _, packet := range packets {
		message, _ := wire.Unpack(packet.Data)
		if reply, isReply := message.(*wire.Reply); isReply {
			return reply, reply.Error.Err()
		}
	}
	return nil, errors.New("the store gave no reply")
}
