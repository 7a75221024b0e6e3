package electric

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/scan"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
)

// A chunk is the part of a log that one response holds.
type chunk struct {
	parts                 []part
	upToDate, mustRefetch bool
}

// A part is at most one slice of changes, from at most one server transaction.
type part struct {
	ops   table.Batch
	count int
	// end is the offset of its last change, if that is known to end a transaction.
	end string
}

// A message is the one that is being read. Its fields may come in any order.
type message struct {
	operation, control, event string
	lsn, position             string
	last                      bool
	row                       table.Row
}

type chunkReader struct {
	*scan.Scanner
	d      *table.Declaration
	limits source.Limits
	// columns finds a declared column by name. The server's others are ignored.
	columns map[string]int
	chunk   chunk
	// lsn and position are those of the last change.
	lsn, position string
	// invalid is the first value that does not fit its column.
	invalid error
}

var verbs = map[string]table.Verb{"insert": table.Upsert, "update": table.Update, "delete": table.Delete}

// readChunk turns a response's body into batches in one pass. An error with a code
// is one that asking again cannot mend.
func readChunk(d *table.Declaration, limits source.Limits, body string) (chunk, error) {
	if !utf8.ValidString(body) {
		return chunk{}, errors.New("it is not UTF-8")
	}
	r := chunkReader{Scanner: scan.New(body), d: d, limits: limits, columns: map[string]int{}}
	for i, c := range d.Columns {
		r.columns[c.Name] = i
	}
	row := make(table.Row, len(d.Columns))
	for range r.Elements() {
		clear(row)
		m := message{row: row}
		r.read(&m)
		r.take(&m)
	}
	// A body that is cut or garbled may come whole next time, so that is said first.
	if err := r.End(); err != nil {
		return chunk{}, err
	}
	return r.chunk, r.invalid
}

func (r *chunkReader) refuse(err error) {
	if r.invalid == nil {
		r.invalid = err
	}
}

func (r *chunkReader) read(m *message) {
	for field := range r.Fields() {
		switch field {
		case "headers":
			r.readHeaders(m)
		case "value":
			r.readRow(m.row)
		default:
			r.Skip()
		}
	}
}

func (r *chunkReader) readHeaders(m *message) {
	for field := range r.Fields() {
		switch field {
		case "operation":
			m.operation = r.Text()
		case "control":
			m.control = r.Text()
		case "event":
			m.event = r.Text()
		case "lsn":
			m.lsn = r.Scalar()
		case "op_position":
			m.position = r.Scalar()
		case "last":
			m.last = r.Scalar() == "true"
		default:
			r.Skip()
		}
	}
}

func (r *chunkReader) readRow(row table.Row) {
	for name := range r.Fields() {
		if i, declared := r.columns[name]; !declared {
			r.Skip()
		} else if r.Null() {
			row[i] = table.NullValue
		} else {
			var err error
			row[i], err = r.d.Parse(i, r.Text())
			r.refuse(err)
		}
	}
}

func (r *chunkReader) take(m *message) {
	verb, isChange := verbs[m.operation]
	switch {
	case isChange:
		op := table.Op{Verb: verb, Row: m.row}
		r.refuse(r.d.Check(op))
		r.add(op, m)
	case m.event != "":
		// Ignoring a move-out would leave rows that the user may no longer see.
		r.refuse(fault.New(fault.Unsupported, "the shape of %s sent a %q event; shapes whose filter has a subquery are not supported", r.d.Name, m.event))
	case m.control == "":
		r.Fail(fmt.Errorf("a message has the operation %q and no control", fault.Excerpt(m.operation)))
	}
	r.chunk.upToDate = m.control == "up-to-date" || r.chunk.upToDate && !isChange
	r.chunk.mustRefetch = m.control == "must-refetch" || r.chunk.mustRefetch
}

func (r *chunkReader) add(op table.Op, m *message) {
	// The mark on a transaction's last change can be missing, so a new lsn counts too.
	if m.lsn != r.lsn {
		r.endTransaction()
	}
	parts := r.chunk.parts
	if n := len(parts) - 1; n < 0 || parts[n].end != "" {
		parts = append(parts, part{})
	} else if r.limits.Full(parts[n].count, len(parts[n].ops)) {
		parts = append(parts, part{ops: make(table.Batch, 0, len(parts[n].ops)*9/8)})
	}
	p := &parts[len(parts)-1]
	p.ops, p.count = p.ops.Append(op), p.count+1
	r.chunk.parts, r.lsn, r.position = parts, m.lsn, m.position
	if m.last {
		r.endTransaction()
	}
}

func (r *chunkReader) endTransaction() {
	if r.lsn != "" && r.position != "" {
		r.chunk.parts[len(r.chunk.parts)-1].end = r.lsn + "_" + r.position
	}
}
