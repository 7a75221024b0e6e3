package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
)

// This file reads and writes the table that Go's runtime has of its own functions, known as the pclntab.
// Its layout is that of pcHeader and _func, in the runtime's symtab.go and runtime2.go.

const symbolsMagic = "\xf1\xff\xff\xff\x00\x00\x01\x08"

// The header begins with that and the number of functions. These fields of it have offsets from its start.
const (
	headerNames    = 32
	headerUnits    = 40
	headerPCTables = 56
	headerRecords  = 64
)

// The fields of a function's record, by their offsets. After them come the offsets of its
// further PC tables (pcdata), and then those of its other data (funcdata).
const (
	recordEntry       = 0
	recordName        = 4
	recordDeferReturn = 12
	recordFrameSizes  = 16
	recordFiles       = 20
	recordLines       = 24
	recordTableCount  = 28
	recordUnit        = 32
	recordStartLine   = 36
	recordKind        = 40
	recordFlags       = 41
	recordDataCount   = 43
	recordSize        = 44
)

const (
	// Places among the further PC tables. The two that are dropped serve preemption by signals, and stack traces.
	stackMapTable  = 1
	inlineTable    = 2
	lastKnownTable = 3
	// inlineTreeData is a place among the other data, and noData stands there if there is none.
	inlineTreeData = 3
	noData         = 1<<32 - 1

	wrapperKind  = 23
	assemblyFlag = 1 << 2
)

// firstEntry is that of the first function. An entry is the high part of a function's address.
const firstEntry = 0x1000

// An entry of an inline tree has this size, and the offset of a name in it.
const (
	inlinedCallSize = 16
	inlinedCallName = 4
)

// A symbol is what the runtime knows of one function.
type symbol struct {
	name string
	// address is that of its PC 0.
	address    int64
	isAssembly bool
	// deferReturn is the PC at which it goes on after a recovered panic, or 0.
	deferReturn int
	// frameSizes (pcsp) says how much of the stack it has. stackMaps says which map shows the collector its pointers.
	frameSizes, stackMaps pcTable
	// inlinedCalls says which entry of its inline tree a PC belongs to.
	inlinedCalls pcTable

	record []byte
	// inlineTree is where that is in memory, or nil.
	inlineTree []byte
}

// symbols changes the memory that it was read from, when it is stored.
type symbols struct {
	functions       []*symbol
	names, pcTables []byte
	// files has the names of the source files, and which unit of compilation has which.
	files []byte
}

func uint32At(data []byte, at int) int { return int(binary.LittleEndian.Uint32(data[at:])) }

func setUint32At(data []byte, at, value int) { binary.LittleEndian.PutUint32(data[at:], uint32(value)) }

func readSymbols(memory []byte, functionCount int) (*symbols, error) {
	start := bytes.Index(memory, binary.LittleEndian.AppendUint64([]byte(symbolsMagic), uint64(functionCount)))
	if start < 0 {
		return nil, errors.New("it has no table of functions in a known form")
	}
	header := memory[start:]
	all := &symbols{
		names:    header[uint32At(header, headerNames):uint32At(header, headerUnits)],
		files:    header[uint32At(header, headerUnits):uint32At(header, headerPCTables)],
		pcTables: header[uint32At(header, headerPCTables):uint32At(header, headerRecords)],
	}
	otherData, err := findOtherData(memory, start)
	if err != nil {
		return nil, err
	}
	// The records begin with an index, which has an entry and an offset for each.
	records := header[uint32At(header, headerRecords):]
	for i := range functionCount {
		record := records[uint32At(records, 8*i+4):]
		if uint32At(record, recordEntry) != firstEntry+i || uint32At(record, recordTableCount) > lastKnownTable+1 {
			return nil, errors.New("its table of functions has a record of an unknown form")
		}
		all.functions = append(all.functions, all.readSymbol(record, otherData))
	}
	return all, nil
}

// findOtherData returns the memory that the offsets of a function's other data start from. Only the runtime's
// moduledata says where that is. It begins with the address of the header, and then that of the names.
func findOtherData(memory []byte, headerAddress int) ([]byte, error) {
	const gofuncField = 320
	start := binary.LittleEndian.AppendUint64(nil, uint64(headerAddress))
	start = binary.LittleEndian.AppendUint64(start, uint64(headerAddress+uint32At(memory, headerAddress+headerNames)))
	moduleData := bytes.Index(memory, start)
	if moduleData < 0 {
		return nil, errors.New("it has no moduledata in a known form")
	}
	return memory[uint32At(memory, moduleData+gofuncField):], nil
}

func (all *symbols) readSymbol(record, otherData []byte) *symbol {
	s := &symbol{
		record:      record,
		name:        string(all.nameAt(uint32At(record, recordName))),
		address:     int64(uint32At(record, recordEntry)) << 16,
		isAssembly:  record[recordFlags]&assemblyFlag != 0,
		deferReturn: uint32At(record, recordDeferReturn),
		frameSizes:  all.tableAt(record[recordFrameSizes:]),
	}
	s.stackMaps = all.tableAt(s.tableField(stackMapTable))
	s.inlinedCalls = all.tableAt(s.tableField(inlineTable))
	if field := s.dataField(inlineTreeData); field != nil && uint32At(field, 0) != noData && s.inlinedCalls != nil {
		entries := int(slices.Max(s.inlinedCalls)) + 1
		s.inlineTree = otherData[uint32At(field, 0):][:entries*inlinedCallSize]
	}
	return s
}

func (all *symbols) nameAt(offset int) []byte {
	name, _, _ := bytes.Cut(all.names[offset:], []byte{0})
	return name
}

// tableAt reads the table whose offset a field has.
func (all *symbols) tableAt(field []byte) pcTable {
	if field == nil || uint32At(field, 0) == 0 {
		return nil
	}
	return decodePCTable(all.pcTables[uint32At(field, 0):])
}

// tableField returns the record's field for one of the further PC tables, or nil.
func (s *symbol) tableField(place int) []byte {
	if place >= uint32At(s.record, recordTableCount) {
		return nil
	}
	return s.record[recordSize+4*place:]
}

// dataField returns the record's field for one piece of the other data, or nil.
func (s *symbol) dataField(place int) []byte {
	if place >= int(s.record[recordDataCount]) {
		return nil
	}
	return s.record[recordSize+4*(uint32At(s.record, recordTableCount)+place):]
}

// needsInlineTree is true of a wrapper that has one. recover counts the calls between itself
// and the panic that are not wrappers, and one of those may have been inlined in a wrapper.
func (s *symbol) needsInlineTree() bool {
	return s.record[recordKind] == wrapperKind && s.inlineTree != nil
}

// store writes back what the runtime needs, and puts zeros in place of the rest.
func (all *symbols) store() error {
	all.dropInlineTrees()
	all.dropUnusedNames()
	clear(all.files)
	return all.storePCTables()
}

func (all *symbols) dropInlineTrees() {
	// Functions with equal trees share one. So all are cleared, and then those that are needed are put back.
	needed := map[*symbol][]byte{}
	for _, s := range all.functions {
		if s.needsInlineTree() {
			needed[s] = slices.Clone(s.inlineTree)
		}
	}
	for _, s := range all.functions {
		clear(s.inlineTree)
	}
	for _, s := range all.functions {
		if s.needsInlineTree() {
			copy(s.inlineTree, needed[s])
			continue
		}
		s.inlineTree, s.inlinedCalls = nil, nil
		if field := s.dataField(inlineTreeData); field != nil {
			setUint32At(field, 0, noData)
		}
	}
}

func (all *symbols) dropUnusedNames() {
	used := make([]byte, len(all.names))
	keep := func(offset int) { copy(used[offset:], withoutTypeArguments(all.nameAt(offset))) }
	for _, s := range all.functions {
		keep(uint32At(s.record, recordName))
		for call := range slices.Chunk(s.inlineTree, inlinedCallSize) {
			keep(uint32At(call, inlinedCallName))
		}
	}
	copy(all.names, used)
}

// withoutTypeArguments empties the brackets of a generic function's name. A stack trace never shows what is in them.
func withoutTypeArguments(name []byte) []byte {
	first, last := bytes.IndexByte(name, '['), bytes.LastIndexByte(name, ']')
	if first < 0 || last < first {
		return name
	}
	return slices.Concat(name[:first+1], name[last:])
}

func (all *symbols) storePCTables() error {
	// The offset 0 stands for no table.
	stored := []byte{0}
	offsets := map[string]int{}
	store := func(field []byte, table pcTable) {
		if field == nil || table == nil {
			return
		}
		encoded := string(table.encode())
		if offsets[encoded] == 0 {
			offsets[encoded] = len(stored)
			stored = append(stored, encoded...)
		}
		setUint32At(field, 0, offsets[encoded])
	}
	for _, s := range all.functions {
		for _, field := range []int{recordFrameSizes, recordFiles, recordLines, recordUnit, recordStartLine} {
			setUint32At(s.record, field, 0)
		}
		clear(s.record[recordSize:][:4*uint32At(s.record, recordTableCount)])
		setUint32At(s.record, recordDeferReturn, s.deferReturn)
		store(s.record[recordFrameSizes:], s.frameSizes)
		store(s.tableField(stackMapTable), s.stackMaps)
		store(s.tableField(inlineTable), s.inlinedCalls)
	}
	if len(stored) > len(all.pcTables) {
		return errors.New("its PC tables have grown")
	}
	clear(all.pcTables)
	copy(all.pcTables, stored)
	return nil
}
