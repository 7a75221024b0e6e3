package main

import (
	"slices"
	"strings"
)

// A function is one that Go's compiler has written, as blocks of code with jumps between them.
type function struct {
	symbol *symbol
	// locals declares them, as it came.
	locals []byte
	// blocks are in the order in which they are written. A call of the function begins with the first.
	blocks []*block
	// resumePoints has, by its PC, each block at which the runtime may have the function go on.
	resumePoints map[int]*block
}

// A block is a basic block, and not WebAssembly's construct of that name. It is entered only at its start. Its code ends with a jump, a return or a trap.
type block struct {
	code []instruction
	// panicName is that of the runtime's function that the block ends by calling, if that never returns.
	panicName string
	// index is its place among the function's blocks.
	index int
}

// neverReturns reports whether a function is one by which compiled code panics.
func neverReturns(name string) bool {
	others := []string{nilPanic, "runtime.gopanic", "runtime.throw", "runtime.panicdottypeE", "runtime.panicdottypeI", "runtime.panicdivide", "runtime.panicshift"}
	return strings.HasPrefix(name, "runtime.goPanic") || slices.Contains(others, name)
}

const nilPanic = "runtime.sigpanic"

// readFunction returns false unless all of a body is understood. Go writes it so:
//
//	block                 a branch to here unwinds; absent if the function calls nothing
//	  loop                a branch to here is a jump; absent if it has none
//	    block … block     one for each of its blocks
//	    br_table          by the PC
//	    end  first block
//	    end  second block …
//	  end
//	  unreachable
//	end
//	i32.const 1
func readFunction(body []byte, s *symbol, nameOfCallee func(index int) string) (*function, bool) {
	// Assembly has PCs that the runtime works out, and an inline tree has PCs in it. Neither can be renumbered.
	if s.isAssembly || s.needsInlineTree() {
		return nil, false
	}
	r := &functionReader{reader: reader{data: body}, nameOfCallee: nameOfCallee}
	r.function = &function{symbol: s, resumePoints: map[int]*block{}}
	r.readLocals()
	r.readTable()
	r.readBlocks()
	r.readDeferReturn()
	return r.function, !r.failed
}

type functionReader struct {
	reader
	function     *function
	nameOfCallee func(index int) string
	// blockAt has the block of each PC. The last is also for all higher ones.
	blockAt []*block
	// outer has the constructs around all blocks, from the inside out.
	outer []opcode
	// blockCount does not count the blocks that are added for panics.
	blockCount int
}

func (r *functionReader) expect(code ...instruction) {
	for _, expected := range code {
		found := r.instruction()
		r.failed = r.failed || found != expected
	}
}

func (r *functionReader) readLocals() {
	for groups := r.number(); groups > 0 && !r.failed; groups-- {
		r.number()
		r.byte()
	}
	r.function.locals = r.data[:r.at]
}

// reloadSP begins a function, and follows each call.
var reloadSP = []instruction{opGlobalGet.with(globalSP), opLocalSet.with(localSP)}

func (r *functionReader) readTable() {
	r.expect(reloadSP...)
	var opened []opcode
	in := r.instruction()
	for ; in.op == opBlock || in.op == opLoop; in = r.instruction() {
		opened = append(opened, in.op)
	}
	table := r.instruction()
	r.failed = r.failed || !in.is(opLocalGet, localPC) || table.op != opBrTable
	var labels []int
	for left := table.arg; left >= 0 && !r.failed; left-- {
		labels = append(labels, r.number())
	}
	r.expect(opEnd.alone())
	if r.failed || slices.Max(labels) >= len(opened) {
		r.failed = true
		return
	}

	r.blockCount = slices.Max(labels) + 1
	for range r.blockCount {
		r.function.blocks = append(r.function.blocks, &block{})
	}
	for _, label := range labels {
		r.blockAt = append(r.blockAt, r.function.blocks[label])
	}
	slices.Reverse(opened)
	r.outer = opened[r.blockCount:]
	startsAtFirstBlock := labels[0] == 0
	hasKnownConstructs := len(r.outer) <= 2 && !slices.Contains(opened[:r.blockCount], opLoop)
	r.failed = !startsAtFirstBlock || !hasKnownConstructs
}

func (r *functionReader) blockOf(pc int64) *block {
	return r.blockAt[min(uint64(pc), uint64(len(r.blockAt)-1))]
}

func (r *functionReader) readBlocks() {
	for i := 0; i < r.blockCount && !r.failed; i++ {
		r.readBlock(i)
	}
	// The last block has taken the first end that follows it.
	for _, op := range r.outer {
		if op == opLoop {
			r.expect(opUnreachable.alone(), opEnd.alone())
		} else {
			r.expect(opI32Const.with(1), opEnd.alone())
		}
	}
	r.failed = r.failed || r.more()
}

// goOnFrom returns what happens at the end of a block's code.
func (r *functionReader) goOnFrom(index int) instruction {
	if index == r.blockCount-1 {
		return opUnreachable.alone()
	}
	return instruction{op: opJump, target: r.function.blocks[index+1]}
}

func (r *functionReader) readBlock(index int) {
	b := r.function.blocks[index]
	// ifs has the place in the code of each that is open.
	var ifs []int
	for !r.failed {
		in := r.instruction()
		switch {
		case in.op == opEnd && len(ifs) == 0:
			b.code = append(b.code, r.goOnFrom(index))
			r.finishBlock(b)
			return
		case in.op == opEnd:
			b.code = r.endIf(b.code, ifs[len(ifs)-1])
			ifs = ifs[:len(ifs)-1]
		case in.op == opIf:
			ifs = append(ifs, len(b.code))
			b.code = append(b.code, in)
		case in.op == opBr, in.op == opBrIf:
			laterBlocks := r.blockCount - 1 - index
			b.code = r.addBranch(b.code, in.op, int(in.arg)-len(ifs)-laterBlocks)
		case in.op == opBlock, in.op == opLoop, in.op == opBrTable:
			r.failed = true
		default:
			b.code = append(b.code, in)
		}
	}
}

// addBranch takes a branch to one of the outer constructs. Go writes no other.
func (r *functionReader) addBranch(code []instruction, op opcode, depth int) []instruction {
	if depth < 0 || depth >= len(r.outer) {
		r.failed = true
		return code
	}
	if op == opBrIf && r.outer[depth] == opBlock {
		r.markReturnAddress(code)
		return append(code, opUnwindIf.alone())
	}
	setsPC := endsWith(code, opI32Const, opLocalSet) && code[len(code)-1].arg == localPC
	if op == opBr && r.outer[depth] == opLoop && setsPC {
		pc := code[len(code)-2].arg
		return append(code[:len(code)-2], instruction{op: opJump, target: r.blockOf(pc)})
	}
	r.failed = true
	return code
}

// markReturnAddress is given code that ends with a call, whose last store pushes the return address. The
// same instructions anywhere else store a plain number, even if that looks like a place in this function.
func (r *functionReader) markReturnAddress(code []instruction) {
	push := code
	for len(push) > 0 && !push[len(push)-1].op.isStore() {
		push = push[:len(push)-1]
	}
	if !endsWith(push, opLocalTee, opGlobalSet, opLocalGet, opI64Const, opI64Store) {
		r.failed = true
		return
	}
	constant := &push[len(push)-2]
	pc := constant.arg - r.function.symbol.address
	r.failed = r.failed || pc < 0 || pc >= 1<<16
	*constant = opReturnAddress.with(pc)
}

// endIf closes the if that is at start. One that only jumps, or only panics, becomes a jump under a condition.
func (r *functionReader) endIf(code []instruction, start int) []instruction {
	before, inside := code[:start], code[start+1:]
	if len(inside) == 1 && inside[0].op == opJump {
		return append(before, instruction{op: opJumpIf, target: inside[0].target})
	}
	if len(inside) == 1 && inside[0].op == opUnreachable {
		// This follows a call that must not unwind, whose return address has not been marked.
		r.failed = true
	}
	if slices.ContainsFunc(inside, r.callsPanic) {
		panics := &block{code: slices.Clone(inside)}
		r.finishBlock(panics)
		r.function.blocks = append(r.function.blocks, panics)
		return append(before, instruction{op: opJumpIf, target: panics})
	}
	return append(code, opEnd.alone())
}

func (r *functionReader) callsPanic(in instruction) bool {
	return in.op == opCall && neverReturns(r.nameOfCallee(int(in.arg)))
}

// finishBlock cuts off the code that cannot be reached, and notes where the block's calls come back to.
func (r *functionReader) finishBlock(b *block) {
	r.cutDeadCode(b)
	b.code = simplify(b.code)
	pcs := b.returnAddresses()
	if b.panicName != "" && len(pcs) > 0 {
		// The call of the panic is never resumed.
		pcs = pcs[:len(pcs)-1]
	}
	for _, pc := range pcs {
		r.function.resumePoints[pc] = r.blockOf(int64(pc))
	}
}

func (r *functionReader) cutDeadCode(b *block) {
	depth := 0
	for i, in := range b.code {
		switch {
		case in.op == opIf:
			depth++
		case in.op == opEnd:
			depth--
		case depth > 0:
		case in.op == opJump, in.op == opReturn, in.op == opUnreachable:
			b.code = b.code[:i+1]
			return
		case r.callsPanic(in) && slices.ContainsFunc(b.code[i:], func(in instruction) bool { return in.op == opUnwindIf }):
			// A tail call has no such check after it, and is left alone. Any other can only unwind, so its result is the function's.
			b.code = append(b.code[:i+1], opReturn.alone())
			b.panicName = r.nameOfCallee(int(in.arg))
			return
		}
	}
	r.failed = true
}

// readDeferReturn takes the one resume point that no call leads to. The call that begins there comes back to the next PC.
func (r *functionReader) readDeferReturn() {
	pc := r.function.symbol.deferReturn
	if pc == 0 || r.failed {
		return
	}
	b := r.blockOf(int64(pc))
	r.function.resumePoints[pc] = b
	r.failed = !slices.Contains(b.returnAddresses(), pc+1)
}

func (b *block) returnAddresses() []int {
	var pcs []int
	for _, in := range b.code {
		if in.op == opReturnAddress {
			pcs = append(pcs, int(in.arg))
		}
	}
	return pcs
}

// targets returns the blocks that b jumps to.
func (b *block) targets() []*block {
	var targets []*block
	for _, in := range b.code {
		if in.target != nil {
			targets = append(targets, in.target)
		}
	}
	return targets
}

// retarget replaces the target of every jump.
func (f *function) retarget(replacementOf func(*block) *block) {
	for _, b := range f.blocks {
		for i, in := range b.code {
			if in.target != nil {
				b.code[i].target = replacementOf(in.target)
			}
		}
	}
}
