package main

import "encoding/binary"

// A reader takes the values of WebAssembly's binary format. It yields zeros once it has failed.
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

func (r *reader) signed() int64 {
	var n int64
	for shift := 0; ; shift += 7 {
		b := r.byte()
		n |= int64(b&0x7f) << shift
		if b < 0x80 {
			return n - int64(b&0x40)<<(shift+1)
		}
	}
}

func appendNumber(out []byte, n int) []byte { return binary.AppendUvarint(out, uint64(n)) }

func appendSigned(out []byte, n int64) []byte {
	for n < -0x40 || n >= 0x40 {
		out = append(out, byte(n)|0x80)
		n >>= 7
	}
	return append(out, byte(n)&0x7f)
}

func appendSized(out, content []byte) []byte {
	return append(appendNumber(out, len(content)), content...)
}
