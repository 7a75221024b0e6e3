package main

import (
	"maps"
	"slices"
)

// arrangeBlocks drops the blocks that nothing leads to, and orders the others. Any order would be
// correct. In this one, most loops can be written as such.
func (f *function) arrangeBlocks() {
	f.retarget(skipEmptyBlocks)
	f.dropUnreachable()
	panicsLast := func(a, b *block) int { return rankOf(a) - rankOf(b) }
	slices.SortStableFunc(f.blocks, panicsLast)
	f.numberBlocks()
	for i := range f.blocks {
		f.putLoopEntryFirst(i)
	}
}

// rankOf is higher for a block that panics, unless that is the one which a call begins with.
func rankOf(b *block) int {
	if b.panicName != "" && b.index > 0 {
		return 1
	}
	return 0
}

// skipEmptyBlocks follows blocks that only jump. It stops after a few, since they may form an endless loop.
func skipEmptyBlocks(b *block) *block {
	for range 8 {
		if b.code[0].op != opJump {
			break
		}
		b = b.code[0].target
	}
	return b
}

func (f *function) dropUnreachable() {
	reached := map[*block]bool{}
	usedPCs := map[int]bool{}
	var visit func(*block)
	resumeAt := func(pc int) {
		if b := f.resumePoints[pc]; b != nil {
			usedPCs[pc] = true
			visit(b)
		}
	}
	visit = func(b *block) {
		if reached[b] {
			return
		}
		reached[b] = true
		for _, target := range b.targets() {
			visit(target)
		}
		for _, pc := range b.returnAddresses() {
			resumeAt(pc)
		}
	}
	visit(f.blocks[0])
	resumeAt(f.symbol.deferReturn)
	f.blocks = slices.DeleteFunc(f.blocks, func(b *block) bool { return !reached[b] })
	maps.DeleteFunc(f.resumePoints, func(pc int, _ *block) bool { return !usedPCs[pc] })
	f.numberBlocks()
}

func (f *function) numberBlocks() {
	for i, b := range f.blocks {
		b.index = i
	}
}

// putLoopEntryFirst looks at a loop that the block at index jumps into the middle of. Go puts a loop's
// test in the middle so, but WebAssembly's loop can be entered only at its start.
func (f *function) putLoopEntryFirst(index int) {
	code := f.blocks[index].code
	entry := code[len(code)-1].target
	if entry == nil || entry.index <= index+1 {
		return
	}
	// The blocks just ahead of the entry belong to its loop if a later block jumps back to them.
	start, end := entry.index, entry.index
	for _, later := range f.blocks[entry.index:] {
		for _, target := range later.targets() {
			if index < target.index && target.index < entry.index {
				start = min(start, target.index)
				end = later.index + 1
			}
		}
	}
	rotated := slices.Concat(f.blocks[entry.index:end], f.blocks[start:entry.index])
	copy(f.blocks[start:], rotated)
	f.numberBlocks()
}
