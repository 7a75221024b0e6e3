package main

import (
	"maps"
	"slices"
)

// renumberPCs keeps only the PCs that the runtime can meet, and numbers them from 0 with the resume points
// first. So the function's table of those is short, and its return addresses compress.
func (f *function) renumberPCs() {
	s := f.symbol
	f.resumePoints[0] = f.blocks[0]
	oldPCs := slices.Sorted(maps.Keys(f.resumePoints))
	newPCs := map[int]int{}
	resumePoints := map[int]*block{}
	for newPC, oldPC := range oldPCs {
		newPCs[oldPC] = newPC
		resumePoints[newPC] = f.resumePoints[oldPC]
	}
	f.resumePoints = resumePoints

	for _, b := range f.blocks {
		for i, in := range b.code {
			if in.op != opReturnAddress {
				continue
			}
			oldPC := int(in.arg)
			if _, isKnown := newPCs[oldPC]; !isKnown {
				newPCs[oldPC] = len(oldPCs)
				oldPCs = append(oldPCs, oldPC)
			}
			b.code[i].arg = int64(newPCs[oldPC])
		}
	}

	// The runtime needs the PC after this one to be its call's return address. Both are resume points, so they stay side by side.
	s.deferReturn = newPCs[s.deferReturn]
	if s.frameSizes != nil {
		// When the runtime grows a stack, it makes room for the largest size in the table.
		s.frameSizes = append(valuesAt(s.frameSizes, oldPCs), slices.Max(s.frameSizes))
	}
	s.stackMaps = valuesBefore(s.stackMaps, oldPCs)
}

// valuesAt renumbers a table in which the runtime looks up a return address itself.
func valuesAt(table pcTable, oldPCs []int) pcTable {
	renumbered := make(pcTable, len(oldPCs))
	for newPC, oldPC := range oldPCs {
		renumbered[newPC] = table.at(oldPC)
	}
	return renumbered
}

// valuesBefore renumbers a table in which the runtime looks up the PC before a return address, as that of the call.
func valuesBefore(table pcTable, oldPCs []int) pcTable {
	if table == nil {
		return nil
	}
	var renumbered pcTable
	for _, oldPC := range oldPCs[1:] {
		renumbered = append(renumbered, table.at(oldPC-1))
	}
	return append(renumbered, noValue)
}
