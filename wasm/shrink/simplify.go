package main

import "math"

// simplify replaces short runs of instructions with shorter ones that do the same. Go keeps all integers in
// 64 bits, and WebAssembly wants 32 for addresses and conditions, so most of what goes is conversions.
func simplify(code []instruction) []instruction {
	var out []instruction
	for _, in := range code {
		out = appendSimplified(out, in)
	}
	return foldStackOffsets(out)
}

// opposites pairs each comparison of 64-bit integers with the one that is true where it is false.
var opposites = map[opcode]opcode{
	0x51: 0x52, 0x52: 0x51, // eq, ne
	0x53: 0x59, 0x59: 0x53, // lt_s, ge_s
	0x54: 0x5a, 0x5a: 0x54, // lt_u, ge_u
	0x55: 0x57, 0x57: 0x55, // gt_s, le_s
	0x56: 0x58, 0x58: 0x56, // gt_u, le_u
}

// appendSimplified appends an instruction, and simplifies the end of the code.
func appendSimplified(code []instruction, in instruction) []instruction {
	if in.op == opNop {
		return code
	}
	code = append(code, in)
	// back(0) is the last instruction.
	back := func(n int) instruction { return code[len(code)-1-n] }
	replace := func(count int, replacements ...instruction) []instruction {
		shorter := code[:len(code)-count]
		for _, replacement := range replacements {
			shorter = appendSimplified(shorter, replacement)
		}
		return shorter
	}
	// narrowLoad reads the low half of what a load read, which comes first in memory.
	narrowLoad := func(op opcode, load instruction) instruction {
		return instruction{op: op, arg: load.arg, alignment: 2}
	}

	switch {
	case endsWith(code, opExtendU, opWrap):
		return replace(2)
	case endsWith(code, opExtend32S, opWrap):
		return replace(2, in)
	case endsWith(code, opExtendU, opI64Eqz):
		return replace(2, opI32Eqz.alone())
	case endsWith(code, opI64Const, opWrap):
		return replace(2, opI32Const.with(int64(int32(back(1).arg))))
	case endsWith(code, opI64Const, opExtend32S):
		return replace(2, opI64Const.with(int64(int32(back(1).arg))))
	case endsWith(code, opExtendU, opI64Const, opI64Add, opWrap):
		return replace(4, opI32Const.with(int64(int32(back(2).arg))), opI32Add.alone())
	case endsWith(code, opI64Const, opI64And) && back(1).arg == math.MaxUint32:
		return replace(2, opWrap.alone(), opExtendU.alone())

	case endsWith(code, opI64Load, opWrap), endsWith(code, opI64Load32S, opWrap), endsWith(code, opI64Load32U, opWrap):
		return replace(2, narrowLoad(opI32Load, back(1)))
	case endsWith(code, opI32Load, opExtendU):
		return replace(2, narrowLoad(opI64Load32U, back(1)))
	case endsWith(code, opI64Load32S, opExtend32S), endsWith(code, opI64Load32U, opExtend32S):
		return replace(2, narrowLoad(opI64Load32S, back(1)))
	case endsWith(code, opI64Load8U, opWrap, opExtendU), endsWith(code, opI64Load16U, opWrap, opExtendU):
		return replace(2)

	case endsWith(code, opI32Eqz, opI32Eqz, opJumpIf), endsWith(code, opI32Eqz, opI32Eqz, opIf):
		return replace(3, in)
	case len(code) > 1 && in.op == opI32Eqz && opposites[back(1).op] != 0:
		return replace(2, opposites[back(1).op].alone())

	case endsWith(code, opLocalSet, opLocalGet) && back(1).arg == in.arg:
		return replace(2, opLocalTee.with(in.arg))
	case endsWith(code, opLocalGet, opLocalSet) && back(1).arg == in.arg:
		return replace(2)
	case addsToSP(code) && addsToSP(code[:len(code)-addToSPLength]):
		// A function pops its frame, and then its return address.
		sum := back(3).arg + back(3+addToSPLength).arg
		code[len(code)-1-3-addToSPLength].arg = sum
		return replace(addToSPLength)
	}
	return code
}

const addToSPLength = 5

// addsToSP reports whether the code ends by adding a constant to both copies of the stack pointer.
func addsToSP(code []instruction) bool {
	if !endsWith(code, opLocalGet, opI32Const, opI32Add, opLocalTee, opGlobalSet) {
		return false
	}
	add := code[len(code)-addToSPLength:]
	return add[0].arg == localSP && add[3].arg == localSP && add[4].arg == globalSP
}

// foldStackOffsets gives a load or store the constant that is added to the stack pointer for it. That sum is
// within the stack, so it does not matter that the instruction's own addition would not wrap round.
func foldStackOffsets(code []instruction) []instruction {
	var out []instruction
	for i, in := range code {
		out = append(out, in)
		if !endsWith(out, opLocalGet, opI32Const, opI32Add) {
			continue
		}
		base, offset := out[len(out)-3], out[len(out)-2].arg
		if base.arg != localSP || offset < 0 {
			continue
		}
		if access := accessOfAddress(code[i+1:]); access != nil {
			access.arg += offset
			out = out[:len(out)-2]
		}
	}
	return out
}

// accessOfAddress returns the load or store whose address is the value on top of WebAssembly's stack as the code
// begins. It returns nil if that value has another use, or if that is hard to tell.
func accessOfAddress(code []instruction) *instruction {
	// above counts the values on top of it.
	above := 0
	for i, in := range code {
		switch op := in.op; {
		case op.isLoad() && above == 0, op.isStore() && above == 1:
			return &code[i]
		case op.isConstant(), op == opLocalGet, op == opGlobalGet:
			above++
		case above >= 1 && (op.isLoad() || op.isNumeric() && op.isUnary()):
		case above >= 2 && op.isNumeric():
			above--
		default:
			return nil
		}
	}
	return nil
}
