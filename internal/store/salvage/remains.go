package salvage

import (
	"maps"
	"math"
	"slices"

	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// Remains are the files of a database that was found damaged. They are only ever read.
type Remains struct{ Database, WAL disk.Handle }

// The schema is read whatever its checksum, and as far as it goes, even from a file that is cut short.
const pragmas = `
	pragma checksum_verification = off;
	pragma locking_mode = exclusive;
	pragma writable_schema = on;
	select count(*) from tabstep_writes where 0;
	pragma checksum_verification = on;`

// headerBytes is the size of a database's header. https://sqlite.org/fileformat.html#the_database_header
const headerBytes = 100

// CanShrink reports whether the file's second page is a map of its pages, whose first entry is that of a table's root.
// https://sqlite.org/fileformat.html#pointer_map_or_ptrmap_pages
func (r *Remains) CanShrink() bool {
	const rootEntry, tableInterior, tableLeaf = 1, 5, 13
	switch r.firstByteOf(2) {
	case rootEntry:
		return true
	case tableLeaf:
		return false
	}
	// The second page is damaged. A map moves the first index from the fourth page to the fifth.
	fourth := r.firstByteOf(4)
	return fourth == tableInterior || fourth == tableLeaf
}

// firstByteOf returns what kind a page is of, or 0 if it cannot be read.
func (r *Remains) firstByteOf(page int64) byte {
	var first [1]byte
	_, _ = r.Database.Read(first[:], (page-1)*sqlite.PageSize)
	return first[0]
}

// open puts a sound header on the file and, if the schema is lost too, a whole sound first page:
// tabstep's own tables start on the same pages in every file of one kind.
func (r *Remains) open(soundPage []byte) damagedFile {
	if soundPage == nil {
		return damagedFile{}
	}
	// Without a count of pages in the header, SQLite goes by the file's size.
	clear(soundPage[28:32])
	// Nor is it told of a map of pages, which may be damaged too.
	clear(soundPage[52:56])
	clear(soundPage[64:68])
	for _, size := range []int{headerBytes, sqlite.PageSize} {
		d := disk.New(disk.Frozen{File: r.Database, Head: soundPage[:size]}, disk.Frozen{File: r.WAL}, &disk.Memory{})
		if db, err := sqlite.OpenWith(d, pragmas); err == nil {
			return damagedFile{db: db}
		}
	}
	return damagedFile{}
}

// A damagedFile reads what it can.
type damagedFile struct {
	// db is nil if nothing can be read.
	db *sqlite.Conn
}

func (f damagedFile) close() {
	if f.db != nil {
		f.db.Close()
	}
}

// rescue returns the rows of a table that can be read, in the order of their rowids, and whether they are all.
func (f damagedFile) rescue(name, rowID string, width int) (found []table.Row, isAll bool) {
	if f.db == nil {
		return nil, false
	}
	// The schema was read without its checksum, and may itself be wrong.
	if stmt, err := f.db.Statement("select * from " + sqlite.Quote(name)); err != nil || stmt.ColumnCount() != width {
		return nil, false
	}
	from := " from " + sqlite.Quote(name) + " not indexed "
	if rowID == "" {
		found, err := f.db.Rows("select *" + from)
		return found, err == nil
	}
	walk := tableWalk{db: f.db, statement: "select " + rowID + ", *" + from + "where " + rowID, found: map[int64]table.Row{}}
	isAll = walk.run()
	for _, id := range slices.Sorted(maps.Keys(walk.found)) {
		found = append(found, walk.found[id])
	}
	return found, isAll
}

// A tableWalk reads a table by its rowids. At a damaged page it skips forward in growing strides,
// and then reads back from where the table is sound again.
type tableWalk struct {
	db *sqlite.Conn
	// statement lacks the comparison of the rowid, and the order.
	statement string
	found     map[int64]table.Row
}

// run reports whether it met no damage.
func (w tableWalk) run() bool {
	const forward, backward = " >= ? order by 1", " < ? order by 1 desc"
	at, isAll := w.read(forward, math.MinInt64)
	reachedEnd := isAll
	for stride := uint64(1); !reachedEnd && at < math.MaxInt64; {
		countBefore := len(w.found)
		at += int64(min(stride, uint64(math.MaxInt64)-uint64(at)))
		w.read(backward, at)
		at, reachedEnd = w.read(forward, at)
		if len(w.found) > countBefore {
			stride = 1
		} else {
			// The largest stride cannot be doubled.
			stride = max(stride, 2*stride)
		}
	}
	return isAll
}

// read takes rows in one direction until it meets damage, and returns the last rowid that it got to.
func (w tableWalk) read(direction string, from int64) (last int64, reachedEnd bool) {
	last = from
	err := w.db.Query(w.statement+direction, []table.Value{table.IntValue(from)}, func(row table.Row) error {
		last = row[0].Int
		w.found[last] = row[1:].Clone()
		return nil
	})
	return last, err == nil
}
