package main

import (
	"bytes"
	"errors"
)

// https://webassembly.github.io/spec/core/binary/modules.html
const (
	header        = "\x00asm\x01\x00\x00\x00"
	importSection = 2
	codeSection   = 10
	dataSection   = 11
)

// shortestGap is how many zeros in a row end a segment of data. Go ends one at 8, which makes tens of
// thousands. Their offsets do not compress, where the zeros would.
const shortestGap = 1024

type section struct {
	id      byte
	content []byte
}

// A module has its code and its data taken apart, and its other sections as they came.
type module struct {
	sections []section
	// importCount is the index of the first function that has a body. Go imports only functions.
	importCount int
	bodies      [][]byte
	// memory is what the segments of data put there, from address 0.
	memory []byte
}

func readModule(file []byte) (*module, error) {
	r := &reader{data: file}
	if string(r.take(len(header))) != header {
		return nil, errors.New("it is not a WebAssembly module")
	}
	m := &module{}
	for r.more() {
		id := r.byte()
		content := &reader{data: r.take(r.number())}
		m.sections = append(m.sections, section{id: id, content: content.data})
		switch id {
		case importSection:
			m.importCount = content.number()
		case codeSection:
			m.readBodies(content)
		case dataSection:
			m.readSegments(content)
		}
		r.failed = r.failed || content.failed
	}
	if r.failed {
		return nil, errors.New("it is cut short, or has a section of an unknown form")
	}
	return m, nil
}

func (m *module) readBodies(r *reader) {
	for left := r.number(); left > 0 && !r.failed; left-- {
		m.bodies = append(m.bodies, r.take(r.number()))
	}
}

// A segment begins with its memory's number, and then has its address as a constant expression.
const segmentStart = "\x00\x41"

func (m *module) readSegments(r *reader) {
	for left := r.number(); left > 0; left-- {
		start := r.take(len(segmentStart))
		address := int(r.signed())
		end := opcode(r.byte())
		data := r.take(r.number())
		r.failed = r.failed || string(start) != segmentStart || end != opEnd || address < 0
		if r.failed {
			return
		}
		missing := max(0, address+len(data)-len(m.memory))
		m.memory = append(m.memory, make([]byte, missing)...)
		copy(m.memory[address:], data)
	}
}

func (m *module) encode() []byte {
	out := []byte(header)
	for _, s := range m.sections {
		switch s.id {
		case codeSection:
			s.content = m.encodeBodies()
		case dataSection:
			s.content = m.encodeSegments()
		}
		out = appendSized(append(out, s.id), s.content)
	}
	return out
}

func (m *module) encodeBodies() []byte {
	out := appendNumber(nil, len(m.bodies))
	for _, body := range m.bodies {
		out = appendSized(out, body)
	}
	return out
}

func (m *module) encodeSegments() []byte {
	var segments []byte
	count := 0
	gap := make([]byte, shortestGap)
	for rest := bytes.TrimLeft(m.memory, "\x00"); len(rest) > 0; count++ {
		address := len(m.memory) - len(rest)
		data, afterGap, _ := bytes.Cut(rest, gap)
		segments = append(segments, segmentStart...)
		segments = appendSigned(segments, int64(address))
		segments = appendSized(append(segments, byte(opEnd)), data)
		rest = bytes.TrimLeft(afterGap, "\x00")
	}
	return append(appendNumber(nil, count), segments...)
}
