package store

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// sqlLimits hold while the app's SQL runs. SQLite's stack is small here, and one
// instruction on a long value cannot be interrupted.
var sqlLimits = []struct {
	category sqlite3.LimitCategory
	most     int
}{
	{sqlite3.LIMIT_LENGTH, maxResultBytes}, {sqlite3.LIMIT_SQL_LENGTH, 256 << 10},
	{sqlite3.LIMIT_EXPR_DEPTH, 100}, {sqlite3.LIMIT_COMPOUND_SELECT, 100}, {sqlite3.LIMIT_LIKE_PATTERN_LENGTH, 1000},
}

// sql runs the app's own statement.
func (s *Store) sql(m *wire.SQL) (result wire.Result, err error) {
	g := &guard{allowed: m.Targets, overlays: map[*collection]overlay{}}
	if g.stored, err = s.collections(""); err != nil {
		return result, err
	}
	if !m.Plan {
		// The plan has narrowed the targets to those that are read.
		for _, target := range m.Targets {
			if named(g.stored, target.Collection) == nil {
				return result, target.Outdated()
			}
			if err := g.read(target.Collection); err != nil {
				return result, err
			}
		}
	}
	err = s.bounded(&result, func() error { return s.runSQL(g, m, &result) })
	result.Whole = true
	for _, c := range g.reads {
		result.Reads, result.Whole = append(result.Reads, c.d.Name), result.Whole && c.Whole
	}
	switch {
	case errors.Is(err, sqlite3.AUTH):
		err = errNotARead
	case errors.Is(err, sqlite3.ERROR) || errors.Is(err, sqlite3.MISMATCH):
		err = fault.New(fault.InvalidQuery, "SQLite says: %s", strings.TrimPrefix(strings.TrimPrefix(err.Error(), "sqlite3: "), "SQL logic error: "))
	}
	return result, err
}

func (s *Store) runSQL(g *guard, m *wire.SQL, result *wire.Result) error {
	for _, limit := range sqlLimits {
		defer s.db.Limit(limit.category, s.db.Limit(limit.category, limit.most))
	}
	if strings.Contains(m.Text, "\x00") {
		return fault.New(fault.InvalidQuery, "the text of a statement cannot have a NUL; pass such a string as a value")
	}
	stmt, tail, err := s.prepareGuarded(g, m.Text)
	if err != nil {
		return err
	}
	defer stmt.Close()
	second, _, err := s.prepareGuarded(g, tail)
	second.Close()
	switch {
	case stmt == nil || second != nil || err != nil || !stmt.ReadOnly() || stmt.ColumnCount() == 0:
		return errNotARead
	case stmt.BindCount() != len(m.Args):
		return fault.New(fault.InvalidQuery, "the statement has %d places for values, and was given %d; write each value as ${value}, outside quotes and comments", stmt.BindCount(), len(m.Args))
	}
	types, err := describe(stmt, g, result)
	if err != nil {
		return err
	}
	if m.Plan {
		return s.readOpened(g, m.Text)
	}
	args := make([]table.Value, len(m.Args))
	for i, arg := range m.Args {
		t, ok := table.ParseType(arg.Type)
		if ok {
			args[i], ok = t.ParseCell(string(arg.Cell))
		}
		if !ok {
			return fault.New(fault.InvalidValue, "value %d of the statement is not a %s", i+1, arg.Type)
		}
	}
	s.running = g
	defer func() { s.running = nil }()
	var cells []byte
	size := 0
	return step(stmt, args, func(row table.Row) error {
		cells = cells[:0]
		for i, v := range row {
			cells = appendResult(append(cells, ','), types[i], v)
		}
		cells[0] = '['
		return addRow(result, &size, append(cells, ']'))
	})
}

// describe names a result's columns, and returns the type of each that comes straight from a table.
func describe(stmt *sqlite3.Stmt, g *guard, result *wire.Result) ([]*table.Type, error) {
	types := make([]*table.Type, stmt.ColumnCount())
	for i := range types {
		column := table.ColumnSpec{Name: stmt.ColumnName(i)}
		if slices.ContainsFunc(result.Columns, func(other table.ColumnSpec) bool { return other.Name == column.Name }) {
			return nil, fault.New(fault.InvalidQuery, "the result has two columns named %q; rename one with `as`", column.Name)
		}
		if c := named(g.stored, stmt.ColumnTableName(i)); c != nil {
			if at, err := c.d.Column(stmt.ColumnOriginName(i)); err == nil {
				types[i], column.Type = &c.d.Columns[at].Type, c.d.Columns[at].Type.String()
			}
		}
		result.Columns = append(result.Columns, column)
	}
	return types, nil
}

// appendResult appends a cell of a [wire.Result]. A union can put any value in a typed column.
func appendResult(dst []byte, declared *table.Type, v table.Value) []byte {
	if declared != nil && declared.Holds(v) {
		return declared.AppendCell(dst, v)
	}
	const safe = 1<<53 - 1
	name, plain := "text", true
	switch v.Class {
	case table.Integer:
		if name, plain = "int4", -safe <= v.Int && v.Int <= safe; !plain {
			name = "int8"
		}
	case table.Real:
		name, plain = "float8", !math.IsInf(v.Float(), 0) && (v.Float() != 0 || !math.Signbit(v.Float()))
	case table.Blob:
		name, plain = "bytea", false
	}
	t, _ := table.ParseType(name)
	if plain && declared == nil {
		return t.AppendCell(dst, v)
	}
	return append(t.AppendCell(fmt.Appendf(dst, `{"type":%q,"cell":`, name), v), '}')
}

// definePending gives SQL pending(collection, key…), which is true of a row that an unsettled write has changed.
func (s *Store) definePending() error {
	return s.db.CreateFunction("pending", -1, sqlite3.DIRECTONLY, func(ctx sqlite3.Context, args ...sqlite3.Value) {
		var c *collection
		if len(args) > 0 {
			c = named(s.running.reads, args[0].Text())
		}
		if c == nil || len(args) != 1+len(c.d.Key) {
			ctx.ResultError(errors.New("pending() takes the name of a collection that the statement reads, and then each column of a row's key"))
			return
		}
		row := make(table.Row, len(c.d.Columns))
		for i, column := range c.d.Key {
			row[column] = argument(args[1+i])
		}
		a, err := s.pendingAside(c, row)
		if ctx.ResultBool(a != nil); err != nil {
			ctx.ResultError(err)
		}
	})
}

func (s *Store) pendingAside(c *collection, key table.Row) (_ *aside, err error) {
	o, known := s.running.overlays[c]
	if !known {
		if o, err = s.overlay(c.table()); err != nil {
			return nil, err
		}
		s.running.overlays[c] = o
	}
	return o.asideOf(key)
}

func argument(v sqlite3.Value) table.Value {
	switch v.Type() {
	case sqlite3.INTEGER:
		return table.IntValue(v.Int64())
	case sqlite3.FLOAT:
		return table.RealValue(v.Float())
	case sqlite3.TEXT:
		return table.TextValue(v.Text())
	case sqlite3.BLOB:
		return table.Value{Class: table.Blob, Bytes: string(v.RawBlob())}
	}
	return table.NullValue
}
