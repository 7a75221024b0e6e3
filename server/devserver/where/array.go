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
		return func(pg.Row) truth { return unknown }, nil
	}
	values, err := pg.Elements(cutAtNUL(array.value.Text))
	if err != nil {
		return nil, err
	}
	tests := make([]*expr, len(values))
	for i, value := range values {
		tests[i] = predicate(e.name, left, &expr{kind: constantExpr, typ: array.typ.element(), value: value, quoted: array.quoted})
	}
	if e.kind == allExpr {
		return compileJunction(tests, no)
	}
	return compileJunction(tests, yes)
}

// compileContainment compiles @>, <@ and &&.
func compileContainment(name string, left, right *expr) (condition, error) {
	if name == "<@" {
		left, right = right, left
	}
	leftElements, leftErr := compileElements(left)
	rightElements, rightErr := compileElements(right)
	return func(row pg.Row) truth {
		held, heldValid := leftElements(row)
		sought, soughtValid := rightElements(row)
		if !heldValid || !soughtValid {
			return unknown
		}
		found := 0
		for _, element := range sought {
			if element.Valid && slices.Contains(held, element) {
				found++
			}
		}
		if name == "&&" {
			return truthOf(found > 0)
		}
		return truthOf(found == len(sought))
	}, cmp.Or(leftErr, rightErr)
}

// elementsFunc reports false for NULL, and for text that was stored unchecked and is no array.
type elementsFunc func(pg.Row) ([]pg.Value, bool)

// compileElements takes only the types whose equal values have one spelling.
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
		elements, err := pg.Elements(value(row).Text)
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
