package table

import (
	"encoding/binary"
	"errors"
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
)

// An Op is one change to one row.
type Op struct {
	Verb Verb
	Row  Row
}

// A Batch is a run of ops in their compact form: a verb, then for each column a
// class and its content. Rows travel this way from a response to SQLite, and from
// SQLite to a window. Batches can be joined by appending one to another.
type Batch []byte

var errBatch = errors.New("a batch of rows is damaged")

// Append returns b with op added.
func (b Batch) Append(op Op) Batch {
	b = append(b, byte(op.Verb))
	for _, v := range op.Row {
		b = append(b, byte(v.Class))
		switch v.Class {
		case Integer, Real:
			b = binary.AppendVarint(b, v.Int)
		case Text, Blob:
			b = append(binary.AppendUvarint(b, uint64(len(v.Bytes))), v.Bytes...)
		}
	}
	return b
}

// Each calls visit with each op, for rows of the given width. The row is reused,
// so a caller that keeps it must clone it.
func (b Batch) Each(width int, visit func(Op) error) error {
	text, row := string(b), make(Row, width)
	for at := 0; at < len(b); {
		verb := Verb(b[at])
		if at++; verb < Upsert || verb > Delete {
			return errBatch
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
				if v.Int, size = binary.Varint(b[at:]); size <= 0 {
					return errBatch
				}
				at += size
			case Text, Blob:
				length, size := binary.Uvarint(b[at:])
				if at += size; size <= 0 || length > uint64(len(b)-at) {
					return errBatch
				}
				v.Bytes = text[at : at+int(length)]
				at += int(length)
			}
			row[i] = v
		}
		if err := visit(Op{verb, row}); err != nil {
			return err
		}
	}
	return nil
}

// Ops returns the ops of b, each with a row of its own.
func (b Batch) Ops(width int) (ops []Op, err error) {
	err = b.Each(width, func(op Op) error {
		ops = append(ops, Op{op.Verb, op.Row.Clone()})
		return nil
	})
	return ops, err
}
