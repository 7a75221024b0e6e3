package where

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// Predicate reports whether a row is in a shape.
type Predicate func(pg.Row) bool

// Compile turns the filter into a Go function that answers as Postgres would. It
// knows conditions on columns and values, but no arithmetic and no functions.
func (c *CheckedFilter) Compile() (Predicate, error) { return compileFilter(c.typed) }

// CompileSubset compiles the condition that Electric runs for a subset of a shape. See [SQLBuilder.Subset] for what
// happens to an OR.
func CompileSubset(shape, subset *CheckedFilter) (Predicate, error) {
	if _, ok := shape.Root.(*Or); !ok {
		return compileFilter(boolExpr("AND", shape.typed, subset.typed))
	}
	arms := slices.Clone(shape.typed.args)
	last := len(arms) - 1
	arms[last] = boolExpr("AND", arms[last], subset.typed)
	return compileFilter(boolExpr("OR", arms...))
}

func compileFilter(e *expr) (Predicate, error) {
	test, err := compileCondition(e)
	if err != nil {
		return nil, err
	}
	return func(row pg.Row) bool { return test(row) == sqlTrue }, nil
}

func needsPostgres(format string, args ...any) error {
	return unsupported(format+" without --postgres", args...)
}

// sqlBool is SQL's three-valued logic, ordered so that AND is min and OR is max.
type sqlBool int8

const (
	sqlFalse   sqlBool = -1
	sqlUnknown sqlBool = 0
	sqlTrue    sqlBool = 1
)

func sqlBoolOf(b bool) sqlBool {
	if b {
		return sqlTrue
	}
	return sqlFalse
}

type condition func(pg.Row) sqlBool

var isTestValues = map[string]sqlBool{"IS TRUE": sqlTrue, "IS FALSE": sqlFalse, "IS UNKNOWN": sqlUnknown}

func compileCondition(e *expr) (condition, error) {
	switch e.kind {
	case columnExpr, constantExpr, castExpr:
		return compileComparison("=", e, constant(boolType, "t"))
	case anyExpr, allExpr:
		return compileQuantified(e)
	}
	switch e.name {
	case "AND":
		return compileJunction(e.args, sqlFalse)
	case "OR":
		return compileJunction(e.args, sqlTrue)
	case "NOT":
		inner, err := compileCondition(e.args[0])
		return func(row pg.Row) sqlBool { return -inner(row) }, err
	case "IS TRUE", "IS FALSE", "IS UNKNOWN":
		inner, err := compileCondition(e.args[0])
		wanted := isTestValues[e.name]
		return func(row pg.Row) sqlBool { return sqlBoolOf(inner(row) == wanted) }, err
	case "IS NULL":
		value, err := compileValue(e.args[0])
		return func(row pg.Row) sqlBool { return sqlBoolOf(!value(row).Valid) }, err
	case "IS DISTINCT FROM":
		return compileDistinct(e.args[0], e.args[1])
	case "@>", "<@", "&&":
		return compileContainment(e.name, e.args[0], e.args[1])
	}
	if comparisons[e.name] == nil && operatorWords[e.name] == "" {
		return nil, needsPostgres("%s", e.name)
	}
	return compileComparison(e.name, e.args[0], e.args[1])
}

// compileJunction compiles an AND or an OR. decisive is the value that settles it alone: false for AND, and true for
// OR.
func compileJunction(args []*expr, decisive sqlBool) (condition, error) {
	tests := make([]condition, len(args))
	for i, arg := range args {
		test, err := compileCondition(arg)
		if err != nil {
			return nil, err
		}
		tests[i] = test
	}
	return func(row pg.Row) sqlBool {
		result := -decisive
		for _, test := range tests {
			switch test(row) {
			case decisive:
				return decisive
			case sqlUnknown:
				result = sqlUnknown
			}
		}
		return result
	}, nil
}

func compileDistinct(left, right *expr) (condition, error) {
	unequal, err := compileComparison("<>", left, right)
	leftValue, leftErr := compileValue(left)
	rightValue, rightErr := compileValue(right)
	return func(row pg.Row) sqlBool {
		if result := unequal(row); result != sqlUnknown {
			return result
		}
		return sqlBoolOf(leftValue(row).Valid != rightValue(row).Valid)
	}, cmp.Or(err, leftErr, rightErr)
}

// valueFunc gives a value as replication would write it.
type valueFunc func(pg.Row) pg.Value

var boolValues = map[sqlBool]pg.Value{sqlTrue: pg.Text("t"), sqlFalse: pg.Text("f"), sqlUnknown: {}}

func compileValue(e *expr) (valueFunc, error) {
	switch {
	case e.kind == columnExpr:
		return func(row pg.Row) pg.Value { return row[e.column] }, nil
	case e.kind == constantExpr:
		value, err := canonical(e.value, e.typ)
		return func(pg.Row) pg.Value { return value }, err
	case e.kind == castExpr:
		return compileCast(e)
	case e.name == "-" && len(e.args) == 1 && e.args[0].isConstant():
		// A cast binds more tightly than a sign, so -1::int8 comes here.
		value, err := compileValue(e.args[0])
		return mapText(value, negate), err
	case e.typ != boolType:
		return nil, needsPostgres("%s", e.name)
	}
	test, err := compileCondition(e)
	return func(row pg.Row) pg.Value { return boolValues[test(row)] }, err
}

// canonical returns a constant that Electric has accepted, as replication would write it.
func canonical(value pg.Value, t valueType) (pg.Value, error) {
	value.Text = cutAtNUL(value.Text)
	if !value.Valid || t.array || t.enum {
		return value, nil
	}
	if t == boolType {
		return pg.Text(value.Text[:1]), nil
	}
	text, err := pg.Type{Name: t.name}.Canonical(value.Text)
	if err != nil {
		return value, needsPostgres("%q as %s", value.Text, t)
	}
	return pg.Text(text), nil
}

func compileCast(e *expr) (valueFunc, error) {
	from, to := e.args[0].typ, e.typ
	value, err := compileValue(e.args[0])
	switch {
	case err != nil:
		return nil, err
	case e.name != "":
		return nil, needsPostgres("casting to %s", e.name)
	case from == boolType && to == textType:
		return mapText(value, func(text string) string { return strconv.FormatBool(text == "t") }), nil
	case from.name == "bpchar" && !from.array:
		return mapText(value, trimPadding), nil
	case from == to, to == textType, from.castsImplicitly(to) && familyOf(to) != pg.Opaque:
		return value, nil
	}
	return nil, needsPostgres("casting %s to %s", from, to)
}

func mapText(value valueFunc, change func(string) string) valueFunc {
	return func(row pg.Row) pg.Value {
		given := value(row)
		if !given.Valid {
			return given
		}
		return pg.Text(change(given.Text))
	}
}

func negate(number string) string {
	return strings.TrimPrefix("-"+strings.TrimPrefix(number, "+"), "--")
}

func trimPadding(text string) string { return strings.TrimRight(text, " ") }
