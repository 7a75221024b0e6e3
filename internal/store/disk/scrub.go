package disk

import (
	"bytes"
	"encoding/binary"
)

// The layout of a page. https://sqlite.org/fileformat.html#b_tree_pages
const (
	interiorIndex, interiorTable, leafIndex, leafTable = 2, 5, 10, 13

	leafHeaderBytes, interiorHeaderBytes = 8, 12
	checksumBytes                        = 8
	mapEntryBytes                        = 5
	smallestPage                         = 512
)

// A scrubber is the database's file. It clears the unused middle of each page of a table or an index.
//
// When SQLite moves rows between pages, it leaves their bytes behind there, whatever secure_delete says.
// Such a copy would stay in the file after its row had been evicted.
type scrubber struct {
	file
	// page is reused, because the bytes that come are SQLite's.
	page []byte
}

func (s *scrubber) WriteAt(p []byte, at int64) (int, error) {
	from, to := unusedPart(p, at)
	isClear := bytes.Count(p[from:to], []byte{0}) == to-from
	sumAt := len(p) - checksumBytes
	// A new checksum must not be given to anything but a page that has a right one.
	if isClear || checksum(p[:sumAt]) != binary.LittleEndian.Uint64(p[sumAt:]) {
		return s.file.WriteAt(p, at)
	}
	s.page = append(s.page[:0], p...)
	clear(s.page[from:to])
	binary.LittleEndian.PutUint64(s.page[sumAt:], checksum(s.page[:sumAt]))
	return s.file.WriteAt(s.page, at)
}

// unusedPart returns what lies between a page's list of cells and the cells themselves. It is empty for any other
// kind of page. Those that continue a long row or list free pages begin with a zero in a file of under 2^24 pages.
func unusedPart(page []byte, at int64) (from, to int) {
	size := int64(len(page))
	isPage := size >= smallestPage && size&(size-1) == 0 && at%size == 0
	if !isPage || mayBeMap(at/size+1, size) {
		return 0, 0
	}
	switch page[0] {
	case leafIndex, leafTable:
		from = leafHeaderBytes
	case interiorIndex, interiorTable:
		from = interiorHeaderBytes
	default:
		return 0, 0
	}
	from += 2 * int(binary.BigEndian.Uint16(page[3:]))
	to = int(binary.BigEndian.Uint16(page[5:]))
	if from > to || to > len(page)-checksumBytes {
		return 0, 0
	}
	return from, to
}

// mayBeMap reports whether a file that can shrink has a map of its pages here, which can begin as a table's page does.
// A map that would fall on the page that SQLite keeps for locks is on the next.
// https://sqlite.org/fileformat.html#pointer_map_or_ptrmap_pages
func mayBeMap(number, pageSize int64) bool {
	const firstMap, lockOffset = 2, 1 << 30
	if lockPage := lockOffset/pageSize + 1; number == lockPage+1 {
		return true
	}
	return (number-firstMap)%((pageSize-checksumBytes)/mapEntryBytes+1) == 0
}

// checksum is that of https://sqlite.org/cksumvfs.html
func checksum(data []byte) uint64 {
	var low, high uint32
	for ; len(data) > 0; data = data[8:] {
		low += binary.LittleEndian.Uint32(data) + high
		high += binary.LittleEndian.Uint32(data[4:]) + low
	}
	return uint64(high)<<32 | uint64(low)
}
