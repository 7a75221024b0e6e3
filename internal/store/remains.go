package store

import (
	"maps"
	"math"
	"slices"

	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/table"
)

// Remains are the files of a database that was found damaged. They are only ever read.
type Remains struct{ Database, WAL disk.Handle }

// The schema is read whatever its checksum, and as far as it goes, even from a file that is cut short.
const remainsPragmas = `
	pragma checksum_verification = off;
	pragma locking_mode = exclusive;
	pragma writable_schema = on;
	select count(*) from tabstep_writes where 0;
	pragma checksum_verification = on;`

// open returns nil if nothing can be read. It puts a sound header on the file and, if the
// schema is lost too, a new file's first page: tabstep's own tables start on the same pages
// in every file.
func (r *Remains) open() *conn {
	var fresh disk.Memory
	model, err := Open(Config{Disk: disk.New(&fresh, &disk.Memory{}, &disk.Memory{})})
	if err != nil {
		return nil
	}
	model.Close()
	// Without a count of pages in the header, SQLite goes by the file's size.
	// https://sqlite.org/fileformat.html#the_database_header
	clear(fresh.Data[28:32])
	for _, size := range []int{100, pageSize} {
		d := disk.New(disk.Frozen{File: r.Database, Head: fresh.Data[:size]}, disk.Frozen{File: r.WAL}, &disk.Memory{})
		if db, err := dial(d, remainsPragmas); err == nil {
			return db
		}
	}
	return nil
}

// rescue returns the rows of a table that can be read, in the order of their rowids, and
// whether they are all. At a damaged page it feels its way forward in growing steps, and
// then reads back from where the table is sound again.
func rescue(db *conn, name, rowid string, width int) (rows []table.Row, whole bool) {
	if db == nil {
		return nil, false
	}
	// The schema was read without its checksum, and may itself be wrong.
	if shape, err := db.statement("select * from " + quote(name)); err != nil || shape.ColumnCount() != width {
		return nil, false
	}
	from := " from " + quote(name) + " not indexed "
	if rowid == "" {
		rows, err := db.rows("select *" + from)
		return rows, err == nil
	}
	found := map[int64]table.Row{}
	// read returns the last rowid that it got to.
	read := func(where string, at int64) (last int64, sound bool) {
		last = at
		err := db.query("select "+rowid+", *"+from+"where "+rowid+where, []table.Value{table.IntValue(at)}, func(row table.Row) error {
			last, found[row[0].Int] = row[0].Int, row[1:].Clone()
			return nil
		})
		return last, err == nil
	}
	at, whole := read(" >= ? order by 1", math.MinInt64)
	for stride, sound := uint64(1), whole; !sound && at < math.MaxInt64; {
		count := len(found)
		at += int64(min(stride, uint64(math.MaxInt64)-uint64(at)))
		read(" < ? order by 1 desc", at)
		if at, sound = read(" >= ? order by 1", at); len(found) > count {
			stride = 1
		} else {
			stride = max(stride, 2*stride)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(found)) {
		rows = append(rows, found[id])
	}
	return rows, whole
}
