package disk

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheUnusedMiddleOfATablesPageIsCleared(t *testing.T) {
	const size, secondMap = 16 << 10, 3278
	sealed := func(page []byte) []byte {
		binary.LittleEndian.PutUint64(page[size-8:], checksum(page[:size-8]))
		return page
	}
	// Each page has three cells.
	pageOf := func(kind byte, cellsAt uint16) []byte {
		page := bytes.Repeat([]byte("x"), size)
		copy(page, []byte{kind, 0, 0, 0, 3})
		binary.BigEndian.PutUint16(page[5:], cellsAt)
		return sealed(page)
	}
	damaged := pageOf(leafTable, 1000)
	damaged[2000]++
	for name, c := range map[string]struct {
		page        []byte
		number      int64
		clearedFrom int
	}{
		"a table's leaf":         {pageOf(leafTable, 1000), 3, 14},
		"an index's leaf":        {pageOf(leafIndex, 1000), secondMap - 1, 14},
		"a table's interior":     {pageOf(interiorTable, 1000), secondMap + 1, 18},
		"an index's interior":    {pageOf(interiorIndex, 1000), 3, 18},
		"the rest of a long row": {pageOf(0, 1000), 3, 0},
		"the first map":          {pageOf(interiorTable, 1000), 2, 0},
		"the second map":         {pageOf(interiorIndex, 1000), secondMap, 0},
		"cells past the end":     {pageOf(leafTable, size), 3, 0},
		"cells in the header":    {pageOf(leafTable, 4), 3, 0},
		"a wrong checksum":       {damaged, 3, 0},
	} {
		given, want := slices.Clone(c.page), slices.Clone(c.page)
		if c.clearedFrom > 0 {
			clear(want[c.clearedFrom:1000])
			sealed(want)
		}
		written := &lastWrite{}
		_, err := (&scrubber{file: file{handle: written}}).WriteAt(given, (c.number-1)*size)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(want, written.Data), name)
		assert.True(t, bytes.Equal(c.page, given), "%s: SQLite's own bytes were changed", name)
	}
}

// lastWrite is a file that keeps only that.
type lastWrite struct{ Memory }

func (w *lastWrite) Write(p []byte, _ int64) (int, error) { return w.Memory.Write(p, 0) }
