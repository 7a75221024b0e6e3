package main

import "slices"

// A nesting says which of WebAssembly's constructs a function's jumps need. A branch can go forward to the
// end of a block construct, or back to the start of a loop, and only from inside that. Any other jump must
// set the PC, and go round the function's outer loop to its table.
//
// Each field has an entry for each block, by its index.
type nesting struct {
	// inTable is true of a block that the table leads to.
	inTable []bool
	// loopEnds has the index after the last block of the loop that starts at a block, or 0.
	loopEnds []int
	// labelStarts has where the construct opens that ends just before a block, or noLabel.
	labelStarts []int
}

const (
	// beforeTable is where the constructs open that the table branches to.
	beforeTable = -1
	noLabel     = -2
)

// A jump goes between blocks, by their indexes.
type jump struct{ from, to int }

func (j jump) goesBack() bool { return j.to <= j.from }

// branches lists the function's jumps, but for those that end a block and go to the next.
func (f *function) branches() []jump {
	var jumps []jump
	for _, b := range f.blocks {
		for i, in := range b.code {
			if in.target != nil && !b.fallsThroughAt(i) {
				jumps = append(jumps, jump{from: b.index, to: in.target.index})
			}
		}
	}
	return jumps
}

func (b *block) fallsThroughAt(i int) bool {
	in := b.code[i]
	return i == len(b.code)-1 && in.op == opJump && in.target.index == b.index+1
}

func (f *function) nest() nesting {
	count := len(f.blocks)
	n := nesting{inTable: make([]bool, count), loopEnds: make([]int, count)}
	for _, b := range f.resumePoints {
		n.inTable[b.index] = true
	}
	jumps := f.branches()
	n.findLoops(jumps)
	n.placeLabels(jumps)
	return n
}

// findLoops makes a loop for each block that is jumped back to, and gives up those that are entered in the
// middle. That puts a block in the table, which may in turn be in the middle of another loop.
func (n nesting) findLoops(jumps []jump) {
	hasLoop := make([]bool, len(n.loopEnds))
	for _, j := range jumps {
		hasLoop[j.to] = hasLoop[j.to] || j.goesBack()
	}
	for hasChanged := true; hasChanged; {
		hasChanged = false
		n.findLoopEnds(jumps, hasLoop)
		for start, end := range n.loopEnds {
			if end > 0 && n.isEnteredInMiddle(jumps, start, end) {
				hasLoop[start] = false
				n.inTable[start] = true
				hasChanged = true
			}
		}
	}
}

func (n nesting) findLoopEnds(jumps []jump, hasLoop []bool) {
	clear(n.loopEnds)
	for _, j := range jumps {
		if j.goesBack() && hasLoop[j.to] {
			n.loopEnds[j.to] = max(n.loopEnds[j.to], j.from+1)
		}
	}
	// A loop must hold the whole of each that starts inside it.
	for start, end := range slices.Backward(n.loopEnds) {
		if end > 0 {
			n.loopEnds[start] = slices.Max(n.loopEnds[start:end])
		}
	}
}

func (n nesting) isEnteredInMiddle(jumps []jump, start, end int) bool {
	entersMiddle := func(j jump) bool { return j.from < start && start < j.to && j.to < end }
	return slices.Contains(n.inTable[start+1:end], true) || slices.ContainsFunc(jumps, entersMiddle)
}

// placeLabels opens each block construct as late as it can: at the first jump to its end, or
// earlier if it would otherwise begin in the middle of another construct that ends before it does.
//
//	block           ends before d. Only b jumps there, but the next construct is open by then
//	  block         ends before c
//	    a: jump to c
//	    b: jump to d
//	  end
//	  c
//	end
//	d
func (n *nesting) placeLabels(jumps []jump) {
	n.labelStarts = slices.Repeat([]int{noLabel}, len(n.inTable))
	for _, j := range slices.Backward(jumps) {
		if !j.goesBack() {
			n.labelStarts[j.to] = j.from
		}
	}
	loopStartsByEnd := map[int][]int{}
	for start, end := range slices.Backward(n.loopEnds) {
		loopStartsByEnd[end] = append(loopStartsByEnd[end], start)
	}

	// closed has the constructs that have ended so far, and are inside no other that has.
	type span struct{ start, end int }
	var closed []span
	enclose := func(start, end int) (nestedStart int) {
		for len(closed) > 0 && closed[len(closed)-1].end > start {
			start = min(start, closed[len(closed)-1].start)
			closed = closed[:len(closed)-1]
		}
		closed = append(closed, span{start, end})
		return start
	}
	for end := range n.labelStarts {
		if end > 0 {
			for _, start := range loopStartsByEnd[end] {
				enclose(start, end)
			}
		}
		if n.inTable[end] {
			n.labelStarts[end] = beforeTable
		}
		if n.labelStarts[end] != noLabel {
			n.labelStarts[end] = enclose(n.labelStarts[end], end)
		}
	}
}
