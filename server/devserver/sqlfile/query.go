package sqlfile

import (
	"fmt"
	"iter"

	"github.com/ncruces/go-sqlite3"
)

// Exec runs a statement. Each argument is an int, int64, string or []byte.
func (t *Tx) Exec(sql string, args ...any) error {
	_, err := t.First(func(*sqlite3.Stmt) {}, sql, args...)
	return err
}

// First passes the first row of a query to read, if there is one.
func (t *Tx) First(read func(*sqlite3.Stmt), sql string, args ...any) (found bool, err error) {
	for row, err := range t.Query(sql, args...) {
		if err == nil {
			read(row)
		}
		return err == nil, err
	}
	return false, nil
}

// Query yields the rows of a query, and then its error if it has one.
// Statements are cached by their text, so the loop must not run the same text.
func (t *Tx) Query(sql string, args ...any) iter.Seq2[*sqlite3.Stmt, error] {
	return func(yield func(*sqlite3.Stmt, error) bool) {
		statement, err := t.prepare(sql, args)
		if err != nil {
			yield(nil, err)
			return
		}
		defer func() { _ = statement.Reset() }() // it only repeats the error of Step
		for statement.Step() {
			if t.closing.Load() {
				yield(nil, errClosed)
				return
			}
			if !yield(statement, nil) {
				return
			}
		}
		if err := statement.Err(); err != nil {
			yield(nil, storageError(err))
		}
	}
}

func (t *Tx) prepare(sql string, args []any) (statement *sqlite3.Stmt, err error) {
	if t.closing.Load() {
		return nil, errClosed
	}
	statement = t.statements[sql]
	if statement == nil {
		statement, _, err = t.conn.Prepare(sql)
		if err != nil {
			return nil, storageError(err)
		}
		t.statements[sql] = statement
	}
	for i, arg := range args {
		switch arg := arg.(type) {
		case int:
			err = statement.BindInt(i+1, arg)
		case int64:
			err = statement.BindInt64(i+1, arg)
		case string:
			err = statement.BindText(i+1, arg)
		case []byte:
			err = statement.BindBlob(i+1, arg)
		default:
			err = fmt.Errorf("cannot bind a %T", arg)
		}
		if err != nil {
			return nil, storageError(err)
		}
	}
	return statement, nil
}

func storageError(err error) error { return fmt.Errorf("%w: %w", ErrStorage, err) }
