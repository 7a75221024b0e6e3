package where

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// operatorWords spells the operators that are written as words.
var operatorWords = map[string]string{"~~": "LIKE", "~~*": "ILIKE", "!~~": "NOT LIKE", "!~~*": "NOT ILIKE"}

func (c *Checked) operator(n *Operator) (*expr, error) {
	args, err := c.checkAll(n.Left, n.Right)
	if err != nil {
		return nil, err
	}
	return c.applyOperator(n.Name, args...)
}

func (c *Checked) applyOperator(name string, args ...*expr) (*expr, error) {
	chosen, err := resolveOperator(name, typesOf(args))
	if err != nil {
		return nil, err
	}
	return c.apply(name, chosen, args)
}

func resolveOperator(name string, types []valueType) (signature, error) {
	if len(ofArity(operators[name], len(types))) == 0 {
		return signature{}, refuses("%s, an operator that it does not know", name)
	}
	chosen, err := resolve(operators[name], types)
	if !errors.Is(err, errNoOverload) {
		return chosen, err
	}
	known := slices.DeleteFunc(slices.Clone(types), func(t valueType) bool { return t == unknownType })
	if len(known) == 0 {
		return chosen, refuses("%s on values of no known type; cast one", name)
	}
	known = slices.Compact(known)
	return chosen, refuses("%s on %s%s", cmp.Or(operatorWords[name], name), listTypes(known, " and "), operatorHint(name, known))
}

func operatorHint(name string, types []valueType) string {
	first, last := types[0], types[len(types)-1]
	_, equalityErr := resolve(operators["="], []valueType{first, last})
	switch {
	case equalityErr == nil && name == "<>":
		return "; write NOT (a = b)"
	case equalityErr == nil && slices.Contains([]string{"<", "<=", ">", ">="}, name):
		return "; of the comparisons it has only = and <> for that type"
	}
	return cmp.Or(hintFor(first), hintFor(last))
}

func listTypes(types []valueType, separator string) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.String()
	}
	return strings.Join(names, separator)
}

// apply settles the arguments on the types of the chosen signature.
func (c *Checked) apply(name string, chosen signature, args []*expr) (*expr, error) {
	applied := &expr{typ: chosen.returns, name: name}
	for i, arg := range args {
		settled, err := c.settle(arg, chosen.args[i])
		if err != nil {
			return nil, err
		}
		applied.args = append(applied.args, settled)
	}
	return applied, nil
}

func (c *Checked) call(n *Call) (*expr, error) {
	args, err := c.checkAll(n.Args...)
	if err != nil {
		return nil, err
	}
	types := typesOf(args)
	chosen, err := resolve(functions[n.Name], types)
	if errors.Is(err, errNoOverload) {
		return nil, refuseCall(n.Name, types)
	}
	if err != nil {
		return nil, err
	}
	// Electric runs a type's input function at once if its argument is a constant.
	if inputs[n.Name].accepts != nil && args[0].value.Valid {
		if err := checkInput(args[0].value.Text, valueType{name: n.Name}); err != nil {
			return nil, err
		}
	}
	return c.apply(n.Name+"()", chosen, args)
}

func refuseCall(name string, types []valueType) error {
	call := name + "(" + listTypes(types, ", ") + "), which does not take those types"
	allPlain := !slices.ContainsFunc(types, func(t valueType) bool { return !t.plain() })
	if allPlain || len(ofArity(functions[name], len(types))) == 0 {
		return refuses("%s", call)
	}
	return failsOn("%s", call)
}

func (c *Checked) quantified(n *Quantified) (*expr, error) {
	args, err := c.checkAll(n.Left, n.Array)
	if err != nil {
		return nil, err
	}
	array := args[1].typ
	if !array.array && array != unknownType {
		return nil, refuses("ANY or ALL over a value of type %s; they need an array", array)
	}
	chosen, err := resolveOperator(n.Operator, []valueType{args[0].typ, array.element()})
	switch {
	case err != nil:
		return nil, err
	case chosen.returns != boolType:
		return nil, refuses("ANY or ALL with %s, which gives no boolean", n.Operator)
	}
	chosen.args[1] = chosen.args[1].arrayOf()
	applied, err := c.apply(n.Operator, chosen, args)
	if err != nil {
		return nil, err
	}
	applied.kind = anyExpr
	if n.All {
		applied.kind = allExpr
	}
	return applied, checkGrouping(n.Left, "ANY or ALL", comparisonLevel)
}

// distinct needs the operator <>, so some types that have = lack it.
func (c *Checked) distinct(n *Distinct) (*expr, error) {
	unequal, err := c.operator(&Operator{"<>", n.Left, n.Right})
	if err != nil {
		return nil, err
	}
	return predicate("IS DISTINCT FROM", unequal.args...), nil
}

func (c *Checked) in(n *In) (*expr, error) {
	args, err := c.checkAll(append([]Node{n.Arg}, n.List...)...)
	if err != nil {
		return nil, err
	}
	either := predicate("OR")
	for _, item := range args[1:] {
		equal, err := c.applyOperator("=", args[0], item)
		if err != nil {
			return nil, err
		}
		either.args = append(either.args, equal)
	}
	return either, checkGrouping(n.Arg, "IN", membershipLevel)
}

func (c *Checked) between(n *Between) (*expr, error) {
	args, err := c.checkAll(n.Arg, n.Low, n.High)
	if err != nil {
		return nil, err
	}
	rising, err := c.ascending(args[1], args[0], args[2])
	if err != nil || !n.Symmetric {
		return rising, err
	}
	falling, err := c.ascending(args[2], args[0], args[1])
	return predicate("OR", rising, falling), err
}

func (c *Checked) ascending(low, middle, high *expr) (*expr, error) {
	above, err := c.applyOperator("<=", low, middle)
	if err != nil {
		return nil, err
	}
	below, err := c.applyOperator("<=", middle, high)
	return predicate("AND", above, below), err
}
