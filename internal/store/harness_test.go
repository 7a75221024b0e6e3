package store

import (
	"encoding/json"

	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// tester is what *testing.T and *rapid.T have in common.
type tester interface {
	require.TestingT
	Cleanup(func())
}

// A client is one tab that talks to a store by message.
type client struct {
	t     tester
	store *Store
	// d is the collection that was last declared, and state what the store last said of it.
	d     *table.Declaration
	state wire.State
	// numbers has the last of each lane.
	numbers [wire.Lanes]uint64
	lastID  uint64
	// notices holds the parts of those that the test has not taken yet.
	notices []heardPart
}

type heardPart struct {
	wire.Part
	Seq uint64
}

func memoryDisk() *disk.Disk { return disk.New(&disk.Memory{}, &disk.Memory{}, &disk.Memory{}) }

func connect(t tester, d *disk.Disk, limits Limits) *client {
	s, err := Open(Config{Disk: d, Term: "term", Limits: limits})
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return &client{t: t, store: s}
}

// post hands the store the tab's next request, and returns what it sends at once.
func (c *client) post(body wire.Body) []wire.Packet {
	number := &c.numbers[wire.LaneOf(body)]
	c.lastID++
	request := &wire.Request{Tab: "tab", Term: "term", ID: c.lastID, Answered: *number, Body: body}
	if body.ChangesStore() {
		*number++
		request.Number = *number
	}
	packets, err := c.store.Handle(wire.Pack(wire.Inbox, request).Data)
	require.NoError(c.t, err)
	return packets
}

func (c *client) step() []wire.Packet {
	packets, err := c.store.Step(c.store.Next())
	require.NoError(c.t, err)
	return packets
}

func (c *client) ask(body wire.Body) (reply *wire.Reply) {
	packets := c.post(body)
	for len(packets) == 0 && c.store.Busy() {
		packets = c.step()
	}
	reply = c.hear(packets)
	require.NotNil(c.t, reply, "the request was not answered")
	return reply
}

// hear keeps the notices among packets, and returns the reply, if there is one.
func (c *client) hear(packets []wire.Packet) (reply *wire.Reply) {
	for _, packet := range packets {
		message, err := wire.Unpack(packet.Data)
		require.NoError(c.t, err)
		if notice, ok := message.(*wire.Notice); ok {
			for _, part := range notice.Parts {
				c.notices = append(c.notices, heardPart{part, notice.Seq})
			}
		} else if packet.To != wire.All {
			reply = message.(*wire.Reply)
		}
	}
	return reply
}

func (c *client) must(body wire.Body) *wire.Reply {
	reply := c.ask(body)
	require.NoError(c.t, reply.Error.Err())
	for _, state := range reply.States {
		if state.Collection == c.d.Name {
			c.state = state
		}
	}
	return reply
}

func declaring(spec table.Spec) *wire.Declare {
	text, _ := json.Marshal(spec)
	return &wire.Declare{Specs: []string{string(text)}}
}

func (c *client) declare(spec table.Spec) {
	var err error
	c.d, err = table.Declare(spec)
	require.NoError(c.t, err)
	c.must(declaring(spec))
}

// next makes m the collection's next request.
func (c *client) next(m wire.SourceRequest) wire.SourceRequest {
	*m.Header() = wire.SourceHeader{Target: c.state.Target, Generation: c.state.Generation, BuiltOn: c.state.Revision, Writer: "writer"}
	return m
}

func (c *client) send(m wire.SourceRequest) { c.must(c.next(m)) }

func (c *client) commit(changes wire.Changes) { c.send(committing(changes)) }

func committing(changes wire.Changes) wire.SourceRequest { return &wire.Commit{Changes: changes} }

func publishing(changes wire.Changes) wire.SourceRequest { return &wire.PublishStage{Changes: changes} }

func upserts(rows ...table.Row) (ops table.Batch) {
	for _, row := range rows {
		ops = ops.Append(table.Op{Verb: table.Upsert, Row: row})
	}
	return ops
}

// An answer is a read's reply, as a window takes it.
type answer struct {
	seq  uint64
	rows []table.Row
}

func (c *client) read(q query.Query) answer {
	reply := c.must(&wire.Read{Target: wire.TargetOf(c.d), Queries: []string{q.Encode(c.d)}})
	return answer{reply.Seq, c.rowsOf(reply.Answers[0])}
}

func (c *client) shownOf(answer wire.Answer) []table.ShownRow {
	ops, err := answer.Rows.Ops(len(c.d.Columns))
	require.NoError(c.t, err)
	shown := make([]table.ShownRow, len(ops))
	for i, op := range ops {
		shown[i] = op.Shown()
	}
	return shown
}

func (c *client) rowsOf(answer wire.Answer) []table.Row { return valuesOf(c.shownOf(answer)) }

func valuesOf(shown []table.ShownRow) []table.Row {
	rows := make([]table.Row, len(shown))
	for i, row := range shown {
		rows[i] = row.Row
	}
	return rows
}

// shownRows returns a query's rows with their marks.
func (c *client) shownRows(text string) []table.ShownRow {
	return c.shownOf(c.must(&wire.Read{Target: wire.TargetOf(c.d), Queries: []string{c.query(text).Encode(c.d)}}).Answers[0])
}

func (c *client) query(text string) query.Query {
	q, err := query.Decode(c.d, text)
	require.NoError(c.t, err)
	return q
}

func (c *client) rows(text string) []table.Row { return c.read(c.query(text)).rows }

// sql runs plain SQL on the store's connection, and returns one column as text.
func (c *client) sql(column int, text string) (texts []string) {
	stmt, _, err := c.store.db.Raw.Prepare(text)
	require.NoError(c.t, err)
	for stmt.Step() {
		texts = append(texts, stmt.ColumnText(column))
	}
	require.NoError(c.t, stmt.Close())
	return texts
}
