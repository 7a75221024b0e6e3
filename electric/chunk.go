package electric

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/txid"
)

// A chunk is the part of a log that one response holds.
type chunk struct {
	parts                 []part
	upToDate, mustRefetch bool
	// skipped counts the ops that were left out at its start, having been taken before.
	skipped int
	// offset is that of its last change, if that has one. lsn is the highest that it names.
	offset string
	lsn    uint64
	// snapshot is that of the log's first rows, if the chunk ends them.
	snapshot string
	// tagged is true if it shows that the shape has a subquery.
	tagged bool
}

// A part is at most one slice of ops, of the smaller kind, from at most one server transaction.
type part struct {
	ops   table.Batch
	count int
	// txids has the transaction's id or, in a move, the ids of all that caused it. A snapshot's
	// rows have none.
	txids []string
	move  moveKind
	// lsn is the transaction's. Snapshots and moves have none.
	lsn uint64
	// end is the offset of its last change, if that is known to end a transaction.
	end string
}

// A moveKind is the name of an event by which a subquery's result changes.
type moveKind string

const (
	noMove  moveKind = ""
	moveIn  moveKind = "move-in"
	moveOut moveKind = "move-out"
)

func (p part) size() source.Size { return source.Size{Ops: p.count, Bytes: len(p.ops)} }

func (p part) continuesWith(m *message) bool {
	return p.end == "" && p.move == m.event && slices.Equal(p.txids, m.txids)
}

// mayPrecede is false if the part is known to come after a snapshot.
func (p part) mayPrecede(snapshot txid.Snapshot) bool {
	isSeen := func(text string) bool {
		id, _ := txid.ParseID(text)
		return snapshot.Sees(id)
	}
	return len(p.txids) == 0 || slices.ContainsFunc(p.txids, isSeen)
}

// transaction returns the id of the transaction whose changes the part has, if it has any.
func (p part) transaction() (txid.ID, bool) {
	if p.move != noMove || len(p.txids) == 0 {
		return 0, false
	}
	return txid.ParseID(p.txids[len(p.txids)-1])
}

type chunkReader struct {
	*messageReader
	limits    source.Limits
	wholeRows bool
	skip      int
	chunk     chunk
	// lsn and position are those of the last op. moved is true after any move.
	lsn, position string
	moved         bool
	// unfinished is true while a message is left to read.
	unfinished bool
}

// newChunkReader returns a reader that turns a body into batches, leaving out its first skip ops.
func (s *Source) newChunkReader(body string, skip int, wholeRows bool) *chunkReader {
	r := &chunkReader{messageReader: s.newReader(body), limits: s.run.Limits, wholeRows: wholeRows, skip: skip}
	r.unfinished = r.FirstElement()
	return r
}

// read takes messages until so many more bytes have been read, or none is left.
func (r *chunkReader) read(bytes int) {
	var m message
	for start := r.Position(); r.unfinished && r.Position()-start < bytes; {
		r.next(&m)
		r.take(&m)
		r.unfinished = r.NextElement()
	}
}

// finish returns the chunk, once all of it has been read.
func (r *chunkReader) finish() (chunk, error) {
	r.chunk.offset = r.offset()
	return r.chunk, r.end()
}

// readChunk reads a body in one go.
func (s *Source) readChunk(body string, skip int, wholeRows bool) (chunk, error) {
	r := s.newChunkReader(body, skip, wholeRows)
	r.read(len(body))
	return r.finish()
}

func (r *chunkReader) take(m *message) {
	c := &r.chunk
	if op, isChange := r.change(m, r.wholeRows); isChange {
		op.Note = r.noteOnChange(m, r.wholeRows)
		r.add(op, m)
		return
	}
	switch {
	case m.event == moveIn || m.event == moveOut:
		r.moved = true
		for _, move := range m.moves {
			move.In = m.event == moveIn
			r.add(table.Op{Verb: table.Move, Row: m.row, Note: note(move)}, m)
		}
	case m.event != noMove:
		// To ignore an event might leave rows that the user may no longer see.
		r.refuse(fault.New(fault.Unsupported, "the shape of %s sent a %q event, which this release of tabstep does not know", r.d.Name, fault.Excerpt(string(m.event))))
	case m.control == "up-to-date":
		lsn, _ := strconv.ParseUint(m.lsn, 10, 64)
		c.upToDate, c.lsn = true, max(c.lsn, lsn)
	case m.control == "must-refetch":
		c.mustRefetch = true
	case m.control == "snapshot-end":
		if _, ok := txid.ParseSnapshot(m.snapshot()); ok && c.snapshot == "" && !r.moved {
			c.snapshot = m.snapshot()
		}
	case m.control == "":
		r.Fail(fmt.Errorf("a message has the operation %q and no control", fault.Excerpt(m.operation)))
	}
}

func (r *chunkReader) add(op table.Op, m *message) {
	c := &r.chunk
	c.upToDate = false
	c.tagged = c.tagged || op.Verb == table.Move || !m.tags.Empty()
	if c.skipped < r.skip {
		c.skipped++
		return
	}
	// The mark on a transaction's last change can be missing, so a new lsn counts too.
	n := len(c.parts) - 1
	if m.lsn != r.lsn && n >= 0 {
		c.parts[n].end = r.offset()
	}
	same := n >= 0 && m.lsn == r.lsn && c.parts[n].continuesWith(m)
	if !same || c.parts[n].size().Reaches(r.limits.ReplacingSlice) {
		next := part{txids: m.txids, move: m.event}
		next.lsn, _ = strconv.ParseUint(m.lsn, 10, 64)
		if same {
			next.ops = make(table.Batch, 0, len(c.parts[n].ops)*9/8)
		}
		c.parts, c.lsn, n = append(c.parts, next), max(c.lsn, next.lsn), n+1
	}
	p := &c.parts[n]
	p.ops, p.count = p.ops.Append(op), p.count+1
	r.lsn, r.position = m.lsn, m.position
	if m.last {
		p.end = r.offset()
	}
}

// offset may become the stored cursor, so it is one that the server can read, or empty.
func (r *chunkReader) offset() string {
	if offset := r.lsn + "_" + r.position; parseOffset(offset) != nil {
		return offset
	}
	return ""
}
