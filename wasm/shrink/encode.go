package main

import (
	"cmp"
	"slices"
)

// A construct is one of WebAssembly's blocks, loops or ifs.
type construct struct {
	op opcode
	// label is the index of the block that a branch to it leads to, or one of those below.
	label int
	// end is the index of the block that follows it.
	end int
}

const (
	unwindLabel = -1 - iota
	tableLabel
	ifLabel
)

type functionWriter struct {
	function *function
	nesting  nesting
	// table has the block for each value of the PC: the resume points, and then those that jumps need.
	table []*block
	// openAt has the constructs that open before each block, or before the table, from the outside in.
	openAt map[int][]construct
	open   []construct
	out    []byte
}

func (f *function) encode() []byte {
	w := &functionWriter{function: f, nesting: f.nest(), out: slices.Clone(f.locals)}
	w.fillTable()
	w.planConstructs()

	w.write(reloadSP...)
	afterAll := len(f.blocks) + 1
	w.begin(construct{op: opBlock, label: unwindLabel, end: afterAll})
	if slices.ContainsFunc(f.branches(), w.needsTable) {
		w.begin(construct{op: opLoop, label: tableLabel, end: len(f.blocks)})
	}
	w.begin(w.openAt[beforeTable]...)
	w.writeTable()
	for _, b := range f.blocks {
		w.endAt(b.index)
		w.begin(w.openAt[b.index]...)
		w.writeBlock(b)
	}
	w.endAt(len(f.blocks))
	w.write(opUnreachable.alone())
	w.endAt(afterAll)
	w.write(opI32Const.with(1), opEnd.alone())
	return w.out
}

func (w *functionWriter) needsTable(j jump) bool {
	return j.goesBack() && w.nesting.loopEnds[j.to] == 0
}

func (w *functionWriter) fillTable() {
	f := w.function
	for pc := range len(f.resumePoints) {
		w.table = append(w.table, f.resumePoints[pc])
	}
	for _, b := range f.blocks {
		if w.nesting.inTable[b.index] && !slices.Contains(w.table, b) {
			w.table = append(w.table, b)
		}
	}
}

func (w *functionWriter) planConstructs() {
	w.openAt = map[int][]construct{}
	for index := range w.function.blocks {
		if start := w.nesting.labelStarts[index]; start != noLabel {
			w.openAt[start] = append(w.openAt[start], construct{op: opBlock, label: index, end: index})
		}
		if end := w.nesting.loopEnds[index]; end > 0 {
			w.openAt[index] = append(w.openAt[index], construct{op: opLoop, label: index, end: end})
		}
	}
	for _, constructs := range w.openAt {
		slices.SortFunc(constructs, func(a, b construct) int { return cmp.Or(b.end-a.end, cmp.Compare(a.op, b.op)) })
	}
}

func (w *functionWriter) write(code ...instruction) { w.out = appendInstructions(w.out, code...) }

func (w *functionWriter) begin(constructs ...construct) {
	for _, c := range constructs {
		w.open = append(w.open, c)
		w.write(c.op.alone())
	}
}

func (w *functionWriter) end() {
	w.open = w.open[:len(w.open)-1]
	w.write(opEnd.alone())
}

// endAt closes the constructs that end before a block.
func (w *functionWriter) endAt(index int) {
	for len(w.open) > 0 && w.open[len(w.open)-1].end == index {
		w.end()
	}
}

// depthOf returns how many open constructs are inside the one that is named.
func (w *functionWriter) depthOf(op opcode, label int) int64 {
	for i, c := range slices.Backward(w.open) {
		if c.op == op && c.label == label {
			return int64(len(w.open) - 1 - i)
		}
	}
	panic("a jump of " + w.function.symbol.name + " is outside its construct")
}

// writeTable has a call of the function, whose PC is 0, pass the table by. The table's last label
// is also its default, which no PC needs: those that it lacks are of calls that never return.
func (w *functionWriter) writeTable() {
	if len(w.table) == 1 {
		return
	}
	w.write(opLocalGet.with(localPC))
	w.begin(construct{op: opIf, label: ifLabel})
	w.write(opLocalGet.with(localPC), opBrTable.with(int64(len(w.table)-1)))
	for _, b := range w.table {
		w.out = appendNumber(w.out, int(w.depthOf(opBlock, b.index)))
	}
	w.end()
}

func (w *functionWriter) writeBlock(b *block) {
	for i, in := range b.code {
		switch in.op {
		case opIf:
			w.begin(construct{op: opIf, label: ifLabel})
		case opEnd:
			w.end()
		case opReturnAddress:
			w.write(opI64Const.with(w.function.symbol.address + in.arg))
		case opUnwindIf:
			w.write(opBrIf.with(w.depthOf(opBlock, unwindLabel)))
		case opJump, opJumpIf:
			if !b.fallsThroughAt(i) {
				w.writeJump(b, in)
			}
		default:
			w.write(in)
		}
	}
}

func (w *functionWriter) writeJump(from *block, in instruction) {
	j := jump{from: from.index, to: in.target.index}
	branch := opBr
	if in.op == opJumpIf {
		branch = opBrIf
	}
	switch {
	case w.needsTable(j):
		// If the branch is not taken, nothing reads the PC before it is set again.
		pc := slices.Index(w.table, in.target)
		w.write(opI32Const.with(int64(pc)), opLocalSet.with(localPC), branch.with(w.depthOf(opLoop, tableLabel)))
	case j.goesBack():
		w.write(branch.with(w.depthOf(opLoop, j.to)))
	default:
		w.write(branch.with(w.depthOf(opBlock, j.to)))
	}
}
