package main

// An opcode is WebAssembly's, or above 0xff one of this command's own.
// https://webassembly.github.io/spec/core/binary/instructions.html
type opcode uint16

const (
	opUnreachable  opcode = 0x00
	opNop          opcode = 0x01
	opBlock        opcode = 0x02
	opLoop         opcode = 0x03
	opIf           opcode = 0x04
	opEnd          opcode = 0x0b
	opBr           opcode = 0x0c
	opBrIf         opcode = 0x0d
	opBrTable      opcode = 0x0e
	opReturn       opcode = 0x0f
	opCall         opcode = 0x10
	opCallIndirect opcode = 0x11
	opDrop         opcode = 0x1a
	opSelect       opcode = 0x1b
	opLocalGet     opcode = 0x20
	opLocalSet     opcode = 0x21
	opLocalTee     opcode = 0x22
	opGlobalGet    opcode = 0x23
	opGlobalSet    opcode = 0x24
	opI32Load      opcode = 0x28
	opI64Load      opcode = 0x29
	opI64Load8U    opcode = 0x31
	opI64Load16U   opcode = 0x33
	opI64Load32S   opcode = 0x34
	opI64Load32U   opcode = 0x35
	opI32Store     opcode = 0x36
	opI64Store     opcode = 0x37
	opI64Store32   opcode = 0x3e
	opI32Const     opcode = 0x41
	opI64Const     opcode = 0x42
	opF32Const     opcode = 0x43
	opF64Const     opcode = 0x44
	opI32Eqz       opcode = 0x45
	opI64Eqz       opcode = 0x50
	opI32Add       opcode = 0x6a
	opI32Sub       opcode = 0x6b
	opI64Add       opcode = 0x7c
	opI64And       opcode = 0x83
	opWrap         opcode = 0xa7 // i32.wrap_i64
	opExtendU      opcode = 0xad // i64.extend_i32_u
	opExtend32S    opcode = 0xc4 // i64.extend32_s
	opPrefix       opcode = 0xfc
)

const (
	// opJump goes to its target, and opJumpIf does so under a condition.
	opJump opcode = 0x100 + iota
	opJumpIf
	// opUnwindIf follows a call, which returns true if the goroutine's stack is to be put aside.
	opUnwindIf
	// opReturnAddress is a constant for a call to come back to. Its argument is a PC of this function.
	opReturnAddress
)

// noResult is the type of each block, loop and if that Go's compiler writes.
const noResult = 0x40

// Go's registers, among the locals of a function and the globals of a module.
const (
	// localPC is the function's parameter, which says where in it to go on. Go calls it PC_B.
	localPC = 0
	// localSP is a copy of globalSP, which points into the goroutine's stack.
	localSP  = 1
	globalSP = 0
)

type instruction struct {
	op opcode
	// arg is a constant, an index, a depth, or the offset of a load or store.
	arg int64
	// alignment is that of a load or store, as a power of two.
	alignment byte
	// immediates has those of an instruction that this command never looks into.
	immediates string
	// target is that of a jump.
	target *block
}

func (op opcode) with(arg int64) instruction { return instruction{op: op, arg: arg} }

func (op opcode) alone() instruction { return instruction{op: op} }

func (in instruction) is(op opcode, arg int64) bool { return in.op == op && in.arg == arg }

func (op opcode) isBetween(first, last opcode) bool { return first <= op && op <= last }

func (op opcode) isLoad() bool { return op.isBetween(opI32Load, opI64Load32U) }

func (op opcode) isStore() bool { return op.isBetween(opI32Store, opI64Store32) }

func (op opcode) isConstant() bool { return op.isBetween(opI32Const, opF64Const) }

// isNumeric reports whether op makes one value of one or two others, and does nothing else.
func (op opcode) isNumeric() bool { return op.isBetween(opI32Eqz, opExtend32S) }

// isUnary reports whether a numeric op takes one value.
func (op opcode) isUnary() bool {
	countsBits := op.isBetween(0x67, 0x69) || op.isBetween(0x79, 0x7b)
	isFloatFunction := op.isBetween(0x8b, 0x91) || op.isBetween(0x99, 0x9f)
	converts := op >= opWrap
	return op == opI32Eqz || op == opI64Eqz || countsBits || isFloatFunction || converts
}

func (op opcode) hasIndex() bool {
	const memorySize, memoryGrow = 0x3f, 0x40
	return op == opBr || op == opBrIf || op == opCall || op.isBetween(opLocalGet, opGlobalSet) || op.isBetween(memorySize, memoryGrow)
}

// instruction fails on any that Go's compiler does not write. It leaves a table's labels to be read.
func (r *reader) instruction() instruction {
	in := instruction{op: opcode(r.byte())}
	start := r.at
	switch op := in.op; {
	case op.isNumeric(), op <= opNop, op == opEnd, op == opReturn, op == opDrop, op == opSelect:
	case op.isBetween(opBlock, opIf):
		blockType := r.byte()
		r.failed = r.failed || blockType != noResult
	case op.hasIndex(), op == opBrTable:
		in.arg = int64(r.number())
	case op.isLoad(), op.isStore():
		in.alignment = r.byte()
		in.arg = int64(r.number())
	case op == opI32Const, op == opI64Const:
		in.arg = r.signed()
	default:
		r.skipImmediates(op)
		in.immediates = string(r.data[start:r.at])
	}
	return in
}

func (r *reader) skipImmediates(op opcode) {
	const lastSaturatingConversion, memoryCopy, memoryFill = 7, 10, 11
	switch op {
	case opCallIndirect:
		r.number()
		r.number()
	case opF32Const:
		r.take(4)
	case opF64Const:
		r.take(8)
	case opPrefix:
		switch which := r.number(); {
		case which == memoryCopy:
			r.take(2)
		case which == memoryFill:
			r.take(1)
		case which > lastSaturatingConversion:
			r.failed = true
		}
	default:
		r.failed = true
	}
}

// appendInstructions takes only WebAssembly's own.
func appendInstructions(out []byte, code ...instruction) []byte {
	for _, in := range code {
		out = append(out, byte(in.op))
		switch op := in.op; {
		case op.isBetween(opBlock, opIf):
			out = append(out, noResult)
		case op.hasIndex(), op == opBrTable:
			out = appendNumber(out, int(in.arg))
		case op.isLoad(), op.isStore():
			out = appendNumber(append(out, in.alignment), int(in.arg))
		case op == opI32Const, op == opI64Const:
			out = appendSigned(out, in.arg)
		default:
			out = append(out, in.immediates...)
		}
	}
	return out
}

// endsWith reports whether the last instructions of some code have these opcodes.
func endsWith(code []instruction, ops ...opcode) bool {
	if len(code) < len(ops) {
		return false
	}
	for i, in := range code[len(code)-len(ops):] {
		if in.op != ops[i] {
			return false
		}
	}
	return true
}
