package main

import (
	"encoding/binary"
	"slices"
)

// blockNumber is the local that says where the loop goes next. Go calls it PC_B.
const blockNumber = 0

func (in instruction) is(op byte, arg int) bool { return in.op == op && in.arg == arg }

func branch(op byte, depth int) instruction {
	return instruction{op: op, arg: depth, code: binary.AppendUvarint([]byte{op}, uint64(depth))}
}

// shorten returns a function's body, as it was unless all of it is understood.
func shorten(body []byte) []byte {
	r := &reader{data: body}
	for groups := r.number(); groups > 0 && !r.failed; groups-- {
		r.number()
		r.byte()
	}
	out := slices.Clone(body[:r.at])
	var code []instruction
	for r.more() {
		code = append(code, r.instruction())
	}
	table := findTable(code)
	if r.failed || table < 0 {
		return body
	}
	for _, in := range redirect(code, table) {
		out = append(out, in.code...)
	}
	return out
}

// findTable returns the place of the table of blocks, or -1. Nothing but blocks may lie between it
// and its loop, and nothing else may read the block's number, which a plain branch does not set.
func findTable(code []instruction) int {
	var reads []int
	for at, in := range code {
		// An indirect call borrows the local, to put a constant under the callee on the stack.
		borrowed := at >= 2 && code[at-2].is(opLocalSet, blockNumber) && code[at-1].op == opI32Const
		if in.is(opLocalGet, blockNumber) && !borrowed {
			reads = append(reads, at)
		}
	}
	if len(reads) != 1 || reads[0]+1 == len(code) || code[reads[0]+1].op != opBrTable {
		return -1
	}
	read := reads[0]
	loop := read - 1
	for loop >= 0 && code[loop].is(opBlock, noResult) {
		loop--
	}
	if loop < 0 || !code[loop].is(opLoop, noResult) || slices.Max(code[read+1].labels) >= read-1-loop {
		return -1
	}
	return read + 1
}

func redirect(code []instruction, table int) (out []instruction) {
	// open has the place of each construct that encloses an instruction, and around those of the table.
	var open, around []int
	labels, loop := code[table].labels, table-2
	for code[loop].op != opLoop {
		loop--
	}
	for at, in := range code {
		last := len(out) - 1
		switch {
		case opBlock <= in.op && in.op <= opIf:
			open = append(open, at)
		case at == table:
			around = slices.Clone(open)
		case in.op == opEnd && len(open) > 0:
			open = open[:len(open)-1]
			if out[last].op == opBr && out[last].arg > 0 && out[last-1].is(opIf, noResult) {
				in, out = branch(opBrIf, out[last].arg-1), out[:last-1]
			}
		case in.op == opBr && at > table && in.arg < len(open) && open[len(open)-1-in.arg] == loop &&
			out[last].is(opLocalSet, blockNumber) && out[last-1].op == opI32Const:
			label := labels[min(uint(out[last-1].arg), uint(len(labels)-1))]
			if level := len(around) - 1 - label; level < len(open) && open[level] == around[level] {
				in, out = branch(opBr, len(open)-1-level), out[:last-1]
			}
		}
		out = append(out, in)
	}
	return out
}
