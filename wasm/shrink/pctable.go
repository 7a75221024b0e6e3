package main

import (
	"encoding/binary"
	"slices"
)

// A pcTable has a value for each PC of a function. A PC is Go's number for a place in the function.
type pcTable []int32

// noValue is what Go's runtime finds in a table that is absent.
const noValue = -1

func (t pcTable) at(pc int) int32 {
	if pc < 0 || pc >= len(t) {
		return noValue
	}
	return t[pc]
}

// decodePCTable reads pairs of numbers: how the value changes, and for how many PCs it then holds.
// A change of 0 ends the table, unless it is the first.
func decodePCTable(data []byte) pcTable {
	var table pcTable
	value := int32(noValue)
	for {
		change, size := binary.Varint(data)
		if change == 0 && table != nil {
			return table
		}
		count, countSize := binary.Uvarint(data[size:])
		data = data[size+countSize:]
		value += int32(change)
		table = append(table, slices.Repeat(pcTable{value}, int(count))...)
		if table == nil {
			return nil
		}
	}
}

func (t pcTable) encode() []byte {
	var out []byte
	last := int32(noValue)
	for pc := 0; pc < len(t); {
		end := pc + 1
		for end < len(t) && t[end] == t[pc] {
			end++
		}
		out = binary.AppendVarint(out, int64(t[pc]-last))
		out = appendNumber(out, end-pc)
		last = t[pc]
		pc = end
	}
	return append(out, 0)
}
