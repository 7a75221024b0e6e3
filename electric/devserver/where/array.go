package where

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tabstep/tabstep/electric/devserver/pg"
)

// elements reads a constant array as constants. Without a cast they have no type yet.
func (o operand) elements() ([]operand, error) {
	if !o.constant.Valid || (o.typ.Name != "" && o.typ.Dims == 0) {
		return nil, errors.New("ANY and @> need an array on their right, as a string or a parameter")
	}
	values, err := pg.Elements(o.constant.Text)
	elements := make([]operand, len(values))
	for i, value := range values {
		elements[i] = operand{column: noColumn, constant: value, typ: pg.Type{Name: o.typ.Name}}
	}
	return elements, err
}

// compareEach compares left with every element of a constant array.
func compareEach(left operand, operator string, array operand) ([]condition, error) {
	elements, err := array.elements()
	tests := make([]condition, len(elements))
	for i := 0; i < len(elements) && err == nil; i++ {
		tests[i], err = compare(left, operator, elements[i])
	}
	return tests, err
}

func compareAny(left operand, operator string, array operand) (condition, error) {
	tests, err := compareEach(left, operator, array)
	return func(row pg.Row) truth {
		result := no
		for _, test := range tests {
			if result = max(result, test(row)); result == yes {
				break
			}
		}
		return result
	}, err
}

func contains(left, right operand) (condition, error) {
	if left.column == noColumn || left.typ.Dims == 0 {
		return nil, errors.New("@> needs an array column on its left")
	}
	// Each element of the column is tested as if it were a row of one value.
	element := operand{column: 0, typ: pg.Type{Name: left.typ.Name}}
	if family := element.typ.Family(); family != pg.String && family != pg.UUID && family != pg.Boolean {
		return nil, fmt.Errorf("tabstep-dev does not support @> on %s without --postgres", left.typ)
	}
	tests, err := compareEach(element, "=", right)
	return func(row pg.Row) truth {
		held, err := pg.Elements(left.value(row).Text)
		if err != nil {
			return unknown // NULL, or text that was stored unchecked
		}
		for _, test := range tests {
			if !slices.ContainsFunc(held, func(value pg.Value) bool { return test(pg.Row{value}) == yes }) {
				return no
			}
		}
		return yes
	}, err
}
