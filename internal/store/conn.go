package store

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/table"
)

// pageSize trades the calls that a load makes to the disk against the bytes that a
// one-row commit writes.
const pageSize = 16 << 10

// The exclusive locking mode lets WAL work without shared memory. A commit is
// flushed before it is answered. The cache and the WAL are bounded, the WAL also
// because the next leader must read all of it before its first query.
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
	pragma temp_store = file;
	pragma cache_size = -8192;
	pragma wal_autocheckpoint = %d;
	pragma journal_size_limit = %d;`, pageSize, walSize/pageSize, 2*walSize)

const walSize = 4 << 20

// A conn is a SQLite connection that speaks in [table.Value].
type conn struct {
	*sqlite3.Conn
	vfsName string
	// prepared holds the statements that are run again and again, by their text.
	prepared map[string]*sqlite3.Stmt
}

func openConn(d *disk.Disk) (*conn, error) {
	if err := d.Prepare(pageSize); err != nil {
		return nil, err
	}
	return dial(d, pragmas)
}

func dial(d *disk.Disk, pragmas string) (*conn, error) {
	c := &conn{vfsName: fmt.Sprintf("tabstep-%p", d), prepared: map[string]*sqlite3.Stmt{}}
	vfs.Register(c.vfsName, d)
	var err error
	if c.Conn, err = sqlite3.Open("file:tabstep?vfs=" + c.vfsName); err == nil {
		// https://sqlite.org/cksumvfs.html
		_, err = c.FileControl("", sqlite3.FCNTL_RESERVE_BYTES, 8)
	}
	if err == nil {
		err = c.Exec(pragmas)
	}
	if err != nil {
		c.abandon()
		return nil, err
	}
	return c, nil
}

// abandon closes a file that is refused, and leaves it as it was.
func (c *conn) abandon() {
	if c.Conn != nil {
		_, _ = c.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
	}
	c.close()
}

func (c *conn) close() {
	for _, stmt := range c.prepared {
		stmt.Close()
	}
	c.Close()
	vfs.Unregister(c.vfsName)
}

func (c *conn) statement(sql string) (stmt *sqlite3.Stmt, err error) {
	if stmt = c.prepared[sql]; stmt == nil {
		if stmt, _, err = c.PrepareFlags(sql, sqlite3.PREPARE_PERSISTENT); err == nil {
			c.prepared[sql] = stmt
		}
	}
	return stmt, err
}

// run runs a statement that returns no rows.
func (c *conn) run(sql string, args ...table.Value) error { return c.query(sql, args, nil) }

// query runs a statement and visits its rows. The row is reused, and its text is
// SQLite's own memory: a visitor copies what it keeps.
func (c *conn) query(sql string, args []table.Value, visit func(table.Row) error) error {
	stmt, err := c.statement(sql)
	if err != nil {
		return err
	}
	return step(stmt, args, visit)
}

// rows runs a statement and returns copies of its rows.
func (c *conn) rows(sql string, args ...table.Value) (rows []table.Row, err error) {
	err = c.query(sql, args, func(row table.Row) error {
		rows = append(rows, row.Clone())
		return nil
	})
	return rows, err
}

func step(stmt *sqlite3.Stmt, args []table.Value, visit func(table.Row) error) (err error) {
	for i, v := range args {
		if err := bind(stmt, i+1, v); err != nil {
			return err
		}
	}
	var row table.Row
	for err == nil && stmt.Step() {
		row = row[:0]
		for i := range stmt.ColumnCount() {
			row = append(row, column(stmt, i))
		}
		err = visit(row)
	}
	// An interruption between two rows is known only to the binding, and only until the reset.
	return cmp.Or(err, stmt.Err(), stmt.Reset())
}

func bind(stmt *sqlite3.Stmt, param int, v table.Value) error {
	switch v.Class {
	case table.Integer:
		return stmt.BindInt64(param, v.Int)
	case table.Real:
		return stmt.BindFloat(param, v.Float())
	case table.Text:
		return stmt.BindText(param, v.Bytes)
	case table.Blob:
		if v.Bytes == "" {
			return stmt.BindZeroBlob(param, 0)
		}
		return stmt.BindBlob(param, []byte(v.Bytes))
	}
	return stmt.BindNull(param)
}

func column(stmt *sqlite3.Stmt, i int) table.Value {
	switch stmt.ColumnType(i) {
	case sqlite3.INTEGER:
		return table.IntValue(stmt.ColumnInt64(i))
	case sqlite3.FLOAT:
		return table.RealValue(stmt.ColumnFloat(i))
	case sqlite3.TEXT:
		return table.TextValue(borrow(stmt.ColumnRawText(i)))
	case sqlite3.BLOB:
		return table.Value{Class: table.Blob, Bytes: borrow(stmt.ColumnRawBlob(i))}
	}
	return table.NullValue
}

// borrow views SQLite's memory as a string, until SQLite next runs.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// transaction runs do, and keeps all that it did or nothing (D1).
func (c *conn) transaction(do func() error) error {
	err := c.run("begin immediate")
	if err == nil {
		err = do()
	}
	if err == nil {
		err = c.run("commit")
	}
	// After some errors, SQLite has rolled back by itself.
	if !c.GetAutocommit() {
		err = errors.Join(err, c.Exec("rollback"))
	}
	return err
}

// explain gives an error from SQLite the code and words that a user needs.
func explain(err error) fault.Error {
	var known fault.Error
	switch {
	case err == nil || errors.As(err, &known):
	case errors.Is(err, sqlite3.FULL):
		err = fault.New(fault.StorageFull, "the browser's storage quota is used up, and nothing was saved; free some space")
	case errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB) || errors.Is(err, sqlite3.IOERR_DATA):
		err = fault.New(fault.StorageDamaged, "the database file is damaged (%v)", err)
	default:
		err = fault.New(fault.StorageFailed, "the database file could not be read or written, and nothing was saved (%v)", err)
	}
	return fault.From(err)
}
