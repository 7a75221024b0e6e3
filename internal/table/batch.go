package table

import (
	"encoding/binary"
	"errors"
	"slices"
)

// A Verb says what an [Op] does to its row.
type Verb uint8

// The verbs. Their numbers are part of the file format, through staged batches.
const (
	// Upsert stores a whole row.
	Upsert Verb = iota + 1
	// Update changes the columns that are present, and never creates a row (D5).
	Update
	// Delete removes the row with the given key, if there is one.
	Delete
	// Move has no row of its own. Its note says which rows it is about, by their tags.
	Move
)

// In a batch, these are added to the verb of an op that has a note, or is pending.
const (
	notedBit   = 0x80
	pendingBit = 0x40
)

// An Op is one change to one row.
type Op struct {
	Verb Verb
	Row  Row
	// Note is JSON, or empty. From a source it is a tags.Move for that verb, and otherwise a wire.Note. In a write it is a wire.OpTerms.
	Note string
	// Pending comes from the store. It is true of a row that an unsettled write has changed.
	Pending bool
}

// A ShownRow is a row as readers see it.
type ShownRow struct {
	Row Row
	// Pending is true if an unsettled write has changed it.
	Pending bool
}

// Equal reports whether two rows of one collection are shown alike.
func (a ShownRow) Equal(b ShownRow) bool {
	// Most are the very same slice.
	isSameSlice := &a.Row[0] == &b.Row[0]
	return a.Pending == b.Pending && (isSameSlice || slices.Equal(a.Row, b.Row))
}

// Shown returns the row of an upsert that the store has sent.
func (op Op) Shown() ShownRow { return ShownRow{Row: op.Row, Pending: op.Pending} }

// A Batch is a run of ops in their compact form: a verb, then for each column a
// class and its content. Rows travel this way from a response to SQLite, and from
// SQLite to a window. Batches can be joined by appending one to another.
type Batch []byte

var errBatch = errors.New("a batch of rows is damaged")

// Append returns b with op added.
func (b Batch) Append(op Op) Batch {
	head := byte(op.Verb)
	if op.Pending {
		head |= pendingBit
	}
	if op.Note == "" {
		b = append(b, head)
	} else {
		b = append(b, head|notedBit).appendText(op.Note)
	}
	for _, v := range op.Row {
		b = append(b, byte(v.Class))
		switch v.Class {
		case Integer, Real:
			b = binary.AppendVarint(b, v.Int)
		case Text, Blob:
			b = b.appendText(v.Bytes)
		}
	}
	return b
}

func (b Batch) appendText(text string) Batch {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

// span returns where the text whose length stands at an offset starts and ends.
func (b Batch) span(at int) (start, end int, ok bool) {
	length, size := binary.Uvarint(b[at:])
	start = at + size
	return start, start + int(length), size > 0 && length <= uint64(len(b)-start)
}

// Each calls visit with each op, for rows of the given width. The row is reused,
// so a caller that keeps it must clone it.
func (b Batch) Each(width int, visit func(Op) error) error {
	text, row := string(b), make(Row, width)
	for at := 0; at < len(b); {
		head := b[at]
		op := Op{Verb: Verb(head &^ (notedBit | pendingBit)), Row: row, Pending: head&pendingBit != 0}
		at++
		if op.Verb < Upsert || op.Verb > Move {
			return errBatch
		}
		if head&notedBit != 0 {
			start, end, ok := b.span(at)
			if !ok {
				return errBatch
			}
			op.Note, at = text[start:end], end
		}
		for i := range row {
			if at >= len(b) || Class(b[at]) > Blob {
				return errBatch
			}
			v := Value{Class: Class(b[at])}
			at++
			switch v.Class {
			case Integer, Real:
				var size int
				v.Int, size = binary.Varint(b[at:])
				if size <= 0 {
					return errBatch
				}
				at += size
			case Text, Blob:
				start, end, ok := b.span(at)
				if !ok {
					return errBatch
				}
				v.Bytes, at = text[start:end], end
			}
			row[i] = v
		}
		if err := visit(op); err != nil {
			return err
		}
	}
	return nil
}

// Ops returns the ops of b, each with a row of its own.
func (b Batch) Ops(width int) (ops []Op, err error) {
	err = b.Each(width, func(op Op) error {
		op.Row = op.Row.Clone()
		ops = append(ops, op)
		return nil
	})
	return ops, err
}
