// Package sqlite owns the store's connection: how it is opened, statements that speak in
// [table.Value], transactions, and the codes that users see for SQLite's errors.
package sqlite

import (
	"errors"
	"fmt"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/table"
)

// PageSize trades the calls that a load makes to the disk against the bytes that a
// one-row commit writes.
const PageSize = 16 << 10

const walSize = 4 << 20

// The exclusive locking mode lets WAL work without shared memory. A commit is
// flushed before it is answered. The cache and the WAL are bounded, the WAL also
// because the next leader must read all of it before its first query. A deleted row is
// overwritten where that costs no more writing, so that an evicted one leaves the file.
//
// Pages have checksums, so that damage is never taken for data. They count only once the
// WAL is open, since until then SQLite may read a first page that a crash has torn.
var pragmas = fmt.Sprintf(`
	pragma checksum_verification = off;
	pragma locking_mode = exclusive;
	pragma page_size = %d;
	pragma journal_mode = wal;
	pragma checksum_verification = on;
	pragma shrink_memory;
	select count(*) from sqlite_schema;
	pragma synchronous = full;
	pragma secure_delete = fast;
	pragma temp_store = file;
	pragma cache_size = -8192;
	pragma wal_autocheckpoint = %d;
	pragma journal_size_limit = %d;`, PageSize, walSize/PageSize, 2*walSize)

// A Conn is a connection to the database on one disk.
type Conn struct {
	// Raw is the binding's connection, for what this type does not offer.
	Raw     *sqlite3.Conn
	vfsName string
	// prepared holds the statements that are run again and again, by their text.
	prepared map[string]*sqlite3.Stmt
}

// Open opens the database on a disk for reading and writing.
func Open(d *disk.Disk) (*Conn, error) {
	if err := d.Prepare(PageSize); err != nil {
		return nil, err
	}
	return OpenWith(d, pragmas)
}

// OpenWith opens the database on a disk with other pragmas than the store's.
func OpenWith(d *disk.Disk, pragmas string) (*Conn, error) {
	c := &Conn{vfsName: fmt.Sprintf("tabstep-%p", d), prepared: map[string]*sqlite3.Stmt{}}
	vfs.Register(c.vfsName, d)
	if err := c.connect(pragmas); err != nil {
		c.Abandon()
		return nil, err
	}
	return c, nil
}

func (c *Conn) connect(pragmas string) (err error) {
	c.Raw, err = sqlite3.Open("file:tabstep?vfs=" + c.vfsName)
	if err != nil {
		return err
	}
	// Each page keeps its checksum in eight reserved bytes. https://sqlite.org/cksumvfs.html
	if _, err := c.Raw.FileControl("", sqlite3.FCNTL_RESERVE_BYTES, 8); err != nil {
		return err
	}
	return c.Exec(pragmas)
}

// Abandon closes a file that is refused, and leaves it as it was.
func (c *Conn) Abandon() {
	if c.Raw != nil {
		_, _ = c.Raw.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
	}
	c.Close()
}

// Close closes the connection.
func (c *Conn) Close() {
	for _, stmt := range c.prepared {
		stmt.Close()
	}
	c.Raw.Close()
	vfs.Unregister(c.vfsName)
}

// CloseAfterPanic closes a connection that a panic may have left in any state.
func (c *Conn) CloseAfterPanic() {
	// The binding drops a connection that was stopped in mid-call, and refuses to close a sound one that has statements.
	if c.Raw.Close() != nil {
		c.Close()
	}
}

// Statement returns the prepared statement for a text, which the connection keeps.
func (c *Conn) Statement(sql string) (*sqlite3.Stmt, error) {
	if stmt := c.prepared[sql]; stmt != nil {
		return stmt, nil
	}
	stmt, _, err := c.Raw.PrepareFlags(sql, sqlite3.PREPARE_PERSISTENT)
	if err != nil {
		return nil, err
	}
	c.prepared[sql] = stmt
	return stmt, nil
}

// Exec runs a script, and keeps none of its statements.
func (c *Conn) Exec(script string) error { return c.Raw.Exec(script) }

// Run runs a statement that returns no rows.
func (c *Conn) Run(sql string, args ...table.Value) error { return c.Query(sql, args, nil) }

// Query runs a statement and visits its rows. The row is reused, and its text is
// SQLite's own memory: a visitor copies what it keeps.
func (c *Conn) Query(sql string, args []table.Value, visit func(table.Row) error) error {
	stmt, err := c.Statement(sql)
	if err != nil {
		return err
	}
	return Step(stmt, args, visit)
}

// Rows runs a statement and returns copies of its rows.
func (c *Conn) Rows(sql string, args ...table.Value) (rows []table.Row, err error) {
	err = c.Query(sql, args, func(row table.Row) error {
		rows = append(rows, row.Clone())
		return nil
	})
	return rows, err
}

// Exists reports whether a statement returns any row.
func (c *Conn) Exists(sql string, args ...table.Value) (bool, error) {
	rows, err := c.Rows(sql, args...)
	return len(rows) > 0, err
}

// Int runs a statement that always returns one integer.
func (c *Conn) Int(sql string, args ...table.Value) (int64, error) {
	rows, err := c.Rows(sql, args...)
	if err != nil {
		return 0, err
	}
	return rows[0][0].Int, nil
}

// Transaction runs do, and keeps all that it did or nothing (D1).
func (c *Conn) Transaction(do func() error) error {
	err := c.Run("begin immediate")
	if err == nil {
		err = do()
	}
	if err == nil {
		err = c.Run("commit")
	}
	// After some errors, SQLite has rolled back by itself.
	if !c.Raw.GetAutocommit() {
		err = errors.Join(err, c.Exec("rollback"))
	}
	return err
}

// UsedBytes returns the size of the file without its free pages.
func (c *Conn) UsedBytes() (int64, error) {
	pages, pagesErr := c.Int("pragma page_count")
	free, freeErr := c.Int("pragma freelist_count")
	return (pages - free) * PageSize, errors.Join(pagesErr, freeErr)
}

// TruncateWAL moves the WAL into the file. Commits stand whether or not that works.
func (c *Conn) TruncateWAL() { _, _, _ = c.Raw.WALCheckpoint("", sqlite3.CHECKPOINT_TRUNCATE) }
