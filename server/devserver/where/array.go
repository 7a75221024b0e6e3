package where

import (
	"cmp"
	"slices"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// compileQuantified turns ANY into an OR over the elements of a constant array, and ALL into an AND.
func compileQuantified(e *expr) (condition, error) {
	left, array := e.args[0], e.args[1]
	if array.kind != constantExpr {
		return nil, needsPostgres("ANY or ALL over anything but a string or a parameter")
	}
	if !array.value.Valid {
		return func(pg.Row) sqlBool { return sqlUnknown }, nil
	}
	values, err := pg.ArrayElements(cutAtNUL(array.value.Text))
	if err != nil {
		return nil, err
	}
	tests := make([]*expr, len(values))
	for i, value := range values {
		tests[i] = boolExpr(e.name, left, &expr{kind: constantExpr, typ: array.typ.element(), value: value, quoted: array.quoted})
	}
	if e.kind == allExpr {
		return compileJunction(tests, sqlFalse)
	}
	return compileJunction(tests, sqlTrue)
}

// compileContainment compiles @>, <@ and &&.
func compileContainment(name string, left, right *expr) (condition, error) {
	if name == "<@" {
		left, right = right, left
	}
	leftElements, leftErr := compileElements(left)
	rightElements, rightErr := compileElements(right)
	return func(row pg.Row) sqlBool {
		container, containerValid := leftElements(row)
		wanted, wantedValid := rightElements(row)
		if !containerValid || !wantedValid {
			return sqlUnknown
		}
		found := 0
		for _, element := range wanted {
			if element.Valid && slices.Contains(container, element) {
				found++
			}
		}
		if name == "&&" {
			return sqlBoolOf(found > 0)
		}
		return sqlBoolOf(found == len(wanted))
	}, cmp.Or(leftErr, rightErr)
}

// elementsFunc returns the elements of an array. It reports false for NULL, and for text that was stored unchecked and
// is no array.
type elementsFunc func(pg.Row) ([]pg.Value, bool)

// compileElements compiles an array operand. It takes only the element types whose equal values have equal text.
func compileElements(array *expr) (elementsFunc, error) {
	element := array.typ.element()
	if !slices.Contains([]string{"text", "varchar", "uuid", "bool", "int2", "int4", "int8"}, element.name) {
		return nil, needsPostgres("@>, <@ or && on %s", array.typ)
	}
	value, err := compileValue(array)
	if err != nil {
		return nil, err
	}
	read := func(row pg.Row) ([]pg.Value, bool) {
		elements, err := pg.ArrayElements(value(row).Text)
		for i, given := range elements {
			if given.Text != "" {
				elements[i], _ = canonical(given, element) // An element that is not of its type stays as it is.
			}
		}
		return elements, err == nil
	}
	if array.kind != constantExpr {
		return read, nil
	}
	fixed, valid := read(nil)
	return func(pg.Row) ([]pg.Value, bool) { return fixed, valid }, nil
}
