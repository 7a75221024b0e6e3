package electric

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/scan"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/tags"
	"github.com/tabstep/tabstep/internal/wire"
)

// A message is one entry of a log or a subset. Its fields may come in any order.
type message struct {
	operation, control string
	event              moveKind
	// lsn is a change's, a control's global_last_seen_lsn, or a subset's database_lsn.
	lsn, position string
	// txids has one id in a change, and any number in a move.
	txids []string
	last  bool
	// keyChanged is true of the delete and the insert that stand for an update of a key.
	keyChanged bool
	row        table.Row

	xmin, xmax string
	running    []string
	tags       tags.Change
	moves      []tags.Move
}

// snapshot returns the message's snapshot in Postgres's text form.
func (m *message) snapshot() string {
	return m.xmin + ":" + m.xmax + ":" + strings.Join(m.running, ",")
}

// A messageReader reads messages into the rows of one declaration.
type messageReader struct {
	*scan.Scanner
	d *table.Declaration
	// columns has the declared columns. The server's others are ignored.
	columns []column
	// order has the last row's fields, which are likely to be the next one's.
	order []place
	row   table.Row
	// keyMayRepeat is the source's.
	keyMayRepeat bool
	// partition is the run's.
	partition table.Row
	// origin is the last that was written as a note without tags, and originNote that note.
	origin     wire.Origin
	originNote string
	// invalid is the first reason why the rows cannot be taken.
	invalid error
}

// A place is a name in a row, and its column or -1.
type place struct {
	name   string
	column int
}

func (s *Source) newReader(body string) *messageReader {
	r := &messageReader{Scanner: scan.New(body), d: s.run.Declaration, columns: s.columns, row: make(table.Row, len(s.columns))}
	r.keyMayRepeat, r.partition = s.keyMayRepeat, s.run.Partition
	if !utf8.ValidString(body) {
		r.Fail(errors.New("it is not UTF-8"))
	}
	return r
}

func (r *messageReader) refuse(err error) {
	if r.invalid == nil {
		r.invalid = err
	}
}

// end returns what is wrong with the body. One that is cut or garbled may come whole
// next time, so that is said first, in an error with no code.
func (r *messageReader) end() error {
	if err := r.End(); err != nil {
		return err
	}
	return r.invalid
}

// next reads a message. Its row is good until the next.
func (r *messageReader) next(m *message) {
	clear(r.row)
	*m = message{row: r.row}
	for field := range r.Fields() {
		switch field {
		case "headers":
			r.readHeaders(m)
		case "value":
			r.readRow()
		default:
			r.Skip()
		}
	}
}

func (r *messageReader) readHeaders(m *message) {
	for field := range r.Fields() {
		if r.Null() {
			continue
		}
		switch field {
		case "operation":
			m.operation = r.Text()
		case "control":
			m.control = r.Text()
		case "event":
			m.event = moveKind(r.Text())
		case "lsn", "global_last_seen_lsn", "database_lsn":
			m.lsn = r.Scalar()
		case "op_position":
			m.position = r.Scalar()
		case "last":
			m.last = r.Scalar() == "true"
		case "txids":
			m.txids = r.scalars()
		case "key_change_to", "key_change_from":
			m.keyChanged = true
			r.Skip()
		case "xmin":
			m.xmin = r.Scalar()
		case "xmax":
			m.xmax = r.Scalar()
		case "xip_list":
			m.running = r.scalars()
		default:
			r.readTags(m, field)
		}
	}
}

func (r *messageReader) readTags(m *message, field string) {
	switch field {
	case "tags":
		m.tags.Tags = r.scalars()
	case "removed_tags":
		m.tags.Removed = r.scalars()
	case "active_conditions":
		for range r.Elements() {
			m.tags.Active = append(m.tags.Active, r.Scalar() == "true")
		}
	case "patterns":
		for range r.Elements() {
			var move tags.Move
			for field := range r.Fields() {
				switch field {
				case "pos":
					position, err := strconv.ParseUint(r.Scalar(), 10, 16)
					move.Position = int(position)
					if err != nil {
						r.Fail(errors.New("a pattern has no position"))
					}
				case "value":
					move.Value = r.Scalar()
				default:
					r.Skip()
				}
			}
			m.moves = append(m.moves, move)
		}
	default:
		r.Skip()
	}
}

func (r *messageReader) scalars() (all []string) {
	for range r.Elements() {
		all = append(all, r.Scalar())
	}
	return all
}

func (r *messageReader) readRow() {
	n := 0
	for name := range r.Fields() {
		if n == len(r.order) || r.order[n].name != name {
			r.order = append(r.order[:n], place{name, slices.IndexFunc(r.columns, func(c column) bool { return c.name == name })})
		}
		i := r.order[n].column
		n++
		switch {
		case i < 0:
			r.Skip()
		case r.Null():
			r.row[i] = table.NullValue
		default:
			r.row[i] = r.readValue(i)
		}
	}
}

func (r *messageReader) readValue(column int) table.Value {
	text := r.Text()
	value, ok := r.columns[column].parse(text)
	if !ok {
		r.refuse(r.d.InvalidText(column, text))
	}
	return value
}

var verbs = map[string]table.Verb{"insert": table.Upsert, "update": table.Update, "delete": table.Delete}

// change returns the op of a message that is a change. With wholeRows, an update is
// for a row that may never have been loaded, and must bring all of it.
func (r *messageReader) change(m *message, wholeRows bool) (op table.Op, ok bool) {
	op.Row = m.row
	op.Verb, ok = verbs[m.operation]
	if !ok {
		return op, false
	}
	if wholeRows && op.Verb == table.Update {
		op.Verb = table.Upsert
		if slices.ContainsFunc(op.Row, func(v table.Value) bool { return v.Class == table.Absent }) {
			r.refuse(fault.New(fault.Unsupported, "an update to %s came with only some of its columns; on demand, a proxy must pass replica=full on", r.d.Name))
		}
	}
	r.refuse(r.d.Check(op))
	r.checkPartition(op)
	return op, true
}

// noteOnChange returns what the store must know of a change from the log, beside its row.
func (r *messageReader) noteOnChange(m *message, onDemand bool) string {
	var n wire.Note
	if m.operation != "delete" {
		n.Change = m.tags
	}
	if m.operation != "update" {
		// After a move, the log replays its inserts over the later rows of subsets. Those are no repeats.
		mayReplay := onDemand && !m.tags.Empty()
		// A domain can be spelt one way in a subset and another here, which is no sign of a repeat either.
		mayDiffer := onDemand && m.operation == "delete" && slices.ContainsFunc(r.columns, column.shownAsText)
		n.Origin = wire.Origin{
			Transaction:  m.lsn,
			KeyChanged:   m.keyChanged,
			KeyMayRepeat: r.keyMayRepeat && !mayReplay && !mayDiffer,
			OnDemand:     onDemand && m.lsn != "",
		}
	}
	switch {
	case !n.Empty():
		return note(n)
	case n.Origin == wire.Origin{}:
		return ""
	case n.Origin != r.origin:
		r.origin = n.Origin
		r.originNote = note(n)
	}
	return r.originNote
}

func note(of any) string {
	text, _ := json.Marshal(of)
	return string(text)
}

// isControl reports whether text is a message that ends a run of changes.
func isControl(text string) bool {
	var m message
	r := messageReader{Scanner: scan.New(text)}
	r.next(&m)
	return m.control == "up-to-date" || m.control == "must-refetch"
}
