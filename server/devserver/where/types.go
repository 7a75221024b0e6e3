package where

import (
	"slices"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// valueType is a type as Electric sees it. That is little more than its name, so a
// domain has nothing in common with the type under it.
type valueType struct {
	// name is the element's, for an array.
	name        string
	array, enum bool
}

var (
	// unknownType is that of a string, a parameter or NULL, until its place gives it another.
	unknownType = valueType{name: "unknown"}
	rowType     = valueType{name: "record"}
	boolType    = valueType{name: "bool"}
	textType    = valueType{name: "text"}
	int4Type    = valueType{name: "int4"}
	int8Type    = valueType{name: "int8"}
	numericType = valueType{name: "numeric"}
)

func (t valueType) String() string {
	name := t.name
	if t.enum {
		name = "enum " + name
	}
	if t.array {
		return name + "[]"
	}
	return name
}

func (t valueType) element() valueType { return valueType{name: t.name, enum: t.enum} }

// arrayOf gives an array of arrays for an array. No value has that type, but an overload can come to want it.
func (t valueType) arrayOf() valueType {
	if t.array {
		return valueType{name: t.String(), array: true}
	}
	return valueType{name: t.name, enum: t.enum, array: true}
}

// isScalar reports whether the type is no array, enum or row. Electric can name only such a type in an error message,
// and fails with a 500 where it tries to name another.
func (t valueType) isScalar() bool { return !t.array && !t.enum && t != rowType }

// subscriptable maps the types that are no arrays, but have an element type in Postgres's
// catalogue, to that type. Electric takes them for arrays.
var subscriptable = map[string]string{
	"name": "char", "point": "float8", "line": "float8", "lseg": "point", "box": "point", "int2vector": "int2", "oidvector": "oid",
}

func columnType(t pg.Type) valueType {
	switch {
	case t.Dims > 0:
		// Electric does not ask whether an array's elements are of an enum.
		return valueType{name: t.Name, array: true}
	case subscriptable[t.Name] != "":
		return valueType{name: subscriptable[t.Name], array: true}
	}
	return valueType{name: t.Name, enum: t.IsEnum()}
}

// SameType reports whether Electric takes two columns to be of one type.
func SameType(a, b pg.Type) bool { return columnType(a) == columnType(b) }

var categories = map[string]string{
	"bool": "boolean", "interval": "timespan", "bytea": "user", "uuid": "user",
	"int2": "numeric", "int4": "numeric", "int8": "numeric", "float4": "numeric", "float8": "numeric", "numeric": "numeric",
	"name": "string", "text": "string", "varchar": "string",
	"date": "datetime", "time": "datetime", "timestamp": "datetime", "timestamptz": "datetime",
}

// category returns Postgres's type category, which matters wherever several values must come to one type.
func (t valueType) category() (string, error) {
	if t.array {
		return "array", nil
	}
	if t.enum || categories[t.name] == "" {
		return "", electricFailsOn("combining a value of type %s with others", t)
	}
	return categories[t.name], nil
}

// isPreferred reports whether the type wins a tie within its category.
func (t valueType) isPreferred() bool {
	return t.isScalar() && slices.Contains([]string{"bool", "float8", "text", "timestamptz", "interval"}, t.name)
}

// implicitCasts lacks those of Postgres's that depend on the session's time zone.
var implicitCasts = map[string][]string{
	"int2":    {"int4", "int8", "numeric", "float4", "float8"},
	"int4":    {"int8", "numeric", "float4", "float8"},
	"int8":    {"numeric", "float4", "float8"},
	"numeric": {"float4", "float8"},
	"float4":  {"float8"},
	"text":    {"varchar", "bpchar", "name"},
	"varchar": {"text", "bpchar", "name"},
	"bpchar":  {"text", "varchar", "name"},
	"name":    {"text"},
	"char":    {"text"},
	"date":    {"timestamp"},
	"time":    {"interval"},
}

func (t valueType) castsImplicitly(to valueType) bool {
	return t == to || (t.isScalar() && to.isScalar() && slices.Contains(implicitCasts[t.name], to.name))
}

var (
	// castTargets are the types that a filter may name.
	castTargets = strings.Fields(`bool int2 int4 int8 float4 float8 text varchar uuid date time timestamp timestamptz
		interval bytea jsonb`)
	// castableToText are the types that have a cast to text, beside enums and other kinds of text.
	castableToText = strings.Fields(`bool int2 int4 int8 float4 float8 numeric uuid date time timestamp interval`)
)

// checkCastAllowed returns an error unless Electric accepts `from::to`.
func checkCastAllowed(from, to valueType) error {
	allowed := false
	switch {
	case from == unknownType || from.castsImplicitly(to):
		allowed = true
	case from.array && to.array:
		return checkCastAllowed(from.element(), to.element())
	case from == textType:
		allowed = inputFunctions[to.name].accepts != nil
	case to == textType && (from.array || from == rowType):
		return electricFailsOn("casting %s to text", from)
	case to == textType:
		allowed = from.enum || slices.Contains(castableToText, from.name)
	default:
		allowed = (from == boolType && to == int4Type) || (from == int4Type && to == boolType)
	}
	if !allowed {
		return electricRefuses("casting %s to %s%s", from, to, hintFor(from))
	}
	return nil
}

// hintFor ends a refusal with what can be done with a value of the type.
func hintFor(t valueType) string {
	hasInput := inputFunctions[t.name].accepts != nil
	isOpaque := t.isScalar() && t != unknownType && !hasInput && !t.castsImplicitly(textType)
	switch {
	case t.enum:
		return "; cast the enum to text"
	case isOpaque:
		return "; it can test a column of type " + t.name + " only with IS [NOT] NULL"
	}
	return ""
}
