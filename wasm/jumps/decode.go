package main

import "encoding/binary"

// A reader yields zeros once it has failed.
type reader struct {
	data   []byte
	at     int
	failed bool
}

func (r *reader) more() bool { return !r.failed && r.at < len(r.data) }

func (r *reader) take(n int) []byte {
	r.failed = r.failed || n < 0 || n > len(r.data)-r.at
	if r.failed {
		return nil
	}
	r.at += n
	return r.data[r.at-n : r.at]
}

func (r *reader) byte() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *reader) number() int {
	n, size := binary.Uvarint(r.data[r.at:])
	r.failed = r.failed || size <= 0
	r.take(size)
	return int(n)
}

// signed is exact for all that fits in 32 bits.
func (r *reader) signed() int {
	for n, shift := 0, 0; ; shift += 7 {
		b := r.byte()
		n |= int(b&0x7f) << shift
		if b < 0x80 {
			return n - int(b&0x40)<<(shift+1)
		}
	}
}

const (
	opBlock    = 0x02
	opLoop     = 0x03
	opIf       = 0x04
	opEnd      = 0x0b
	opBr       = 0x0c
	opBrIf     = 0x0d
	opBrTable  = 0x0e
	opLocalGet = 0x20
	opLocalSet = 0x21
	opI32Const = 0x41
	noResult   = 0x40
)

type instruction struct {
	op byte
	// arg is its first immediate, and labels are a table's, with the default last.
	arg    int
	labels []int
	code   []byte
}

// instruction fails on any that Go does not emit. https://webassembly.github.io/spec/core/binary/instructions.html
func (r *reader) instruction() (in instruction) {
	start := r.at
	in.op = r.byte()
	switch {
	case in.op <= 0x01, in.op == 0x05, in.op == opEnd, in.op == 0x0f, in.op == 0x1a, in.op == 0x1b, 0x45 <= in.op && in.op <= 0xc4:
	case opBlock <= in.op && in.op <= opIf:
		in.arg = int(r.byte())
		r.failed = r.failed || in.arg < noResult || in.arg > 0x7f
	case in.op == opBr, in.op == opBrIf, in.op == 0x10, opLocalGet <= in.op && in.op <= 0x24, in.op == 0x3f, in.op == 0x40:
		in.arg = r.number()
	case in.op == opBrTable:
		for n := r.number(); n >= 0 && !r.failed; n-- {
			in.labels = append(in.labels, r.number())
		}
	case in.op == 0x11, 0x28 <= in.op && in.op <= 0x3e: // An indirect call, a load or a store.
		r.number()
		r.number()
	case in.op == opI32Const, in.op == 0x42:
		in.arg = r.signed()
	case in.op == 0x43:
		r.take(4)
	case in.op == 0x44:
		r.take(8)
	case in.op == 0xfc:
		switch which := r.number(); {
		case which == 10: // memory.copy
			r.take(2)
		case which == 11: // memory.fill
			r.take(1)
		case which > 7: // Up to there, they are saturating conversions.
			r.failed = true
		}
	default:
		r.failed = true
	}
	in.code = r.data[start:r.at]
	return in
}
