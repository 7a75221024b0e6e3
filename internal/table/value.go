// Package table owns column types, values and their order, rows, and
// declarations. It knows nothing of queries, messages or SQLite's API.
package table

import (
	"math"
	"strings"
)

// A Class is the way that a value is stored: one of SQLite's storage classes.
type Class uint8

// The classes. Absent marks a column that a partial row leaves alone.
const (
	Absent Class = iota
	Null
	Integer
	Real
	Text
	Blob
)

// A Value is a column's content exactly as SQLite stores it. Its [Type] gives it
// meaning. Two values are == when they are the same to the bit.
type Value struct {
	Class Class
	// Int holds an Integer, or the bits of a Real.
	Int int64
	// Bytes holds a Text or a Blob.
	Bytes string
}

// NullValue is SQL's NULL.
var NullValue = Value{Class: Null}

// IntValue returns an Integer.
func IntValue(n int64) Value { return Value{Class: Integer, Int: n} }

// TextValue returns a Text.
func TextValue(s string) Value { return Value{Class: Text, Bytes: s} }

// RealValue returns a Real. SQLite would turn NaN into NULL, so NaN is stored as
// text, which sorts above every number just as NaN does in Postgres.
func RealValue(f float64) Value {
	if math.IsNaN(f) {
		return TextValue("NaN")
	}
	return Value{Class: Real, Int: int64(math.Float64bits(f))}
}

// Float returns the number in a value made by [RealValue].
func (v Value) Float() float64 {
	if v.Class == Text {
		return math.NaN()
	}
	return math.Float64frombits(uint64(v.Int))
}

// A Row has one value for each column of its declaration.
type Row []Value

// Clone returns a copy that keeps no message or response alive.
func (r Row) Clone() Row {
	clone := make(Row, len(r))
	for i, v := range r {
		v.Bytes = strings.Clone(v.Bytes)
		clone[i] = v
	}
	return clone
}

// Pick returns the values of some columns, in the given order.
func (r Row) Pick(columns []int) []Value {
	values := make([]Value, len(columns))
	for i, column := range columns {
		values[i] = r[column]
	}
	return values
}

// Merge overwrites r with the columns that patch has.
func (r Row) Merge(patch Row) {
	for i, v := range patch {
		if v.Class != Absent {
			r[i] = v
		}
	}
}
