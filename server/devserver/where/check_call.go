package where

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// operatorWords has the SQL keywords of the operators that are written as words.
var operatorWords = map[string]string{"~~": "LIKE", "~~*": "ILIKE", "!~~": "NOT LIKE", "!~~*": "NOT ILIKE"}

func (c *CheckedFilter) checkOperator(n *Operator) (*expr, error) {
	args, err := c.checkAll(n.Left, n.Right)
	if err != nil {
		return nil, err
	}
	return c.applyOperator(n.Name, args...)
}

func (c *CheckedFilter) applyOperator(name string, args ...*expr) (*expr, error) {
	chosen, err := resolveOperator(name, typesOf(args))
	if err != nil {
		return nil, err
	}
	return c.applySignature(name, chosen, args)
}

func resolveOperator(name string, types []valueType) (signature, error) {
	if len(withArity(operators[name], len(types))) == 0 {
		return signature{}, electricRefuses("%s, an operator that it does not know", name)
	}
	chosen, err := resolveOverload(operators[name], types)
	if !errors.Is(err, errNoOverload) {
		return chosen, err
	}
	known := slices.DeleteFunc(slices.Clone(types), func(t valueType) bool { return t == unknownType })
	if len(known) == 0 {
		return chosen, electricRefuses("%s on values of no known type; cast one", name)
	}
	known = slices.Compact(known)
	return chosen, electricRefuses("%s on %s%s", cmp.Or(operatorWords[name], name), listTypes(known, " and "), operatorHint(name, known))
}

func operatorHint(name string, types []valueType) string {
	first, last := types[0], types[len(types)-1]
	_, equalityErr := resolveOverload(operators["="], []valueType{first, last})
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

// applySignature returns the call of an operator or function, in which arguments of unknown type have got the
// signature's types.
func (c *CheckedFilter) applySignature(name string, chosen signature, args []*expr) (*expr, error) {
	applied := &expr{typ: chosen.returns, name: name}
	for i, arg := range args {
		settled, err := c.resolveUnknown(arg, chosen.args[i])
		if err != nil {
			return nil, err
		}
		applied.args = append(applied.args, settled)
	}
	return applied, nil
}

func (c *CheckedFilter) checkCall(n *Call) (*expr, error) {
	args, err := c.checkAll(n.Args...)
	if err != nil {
		return nil, err
	}
	types := typesOf(args)
	chosen, err := resolveOverload(functions[n.Name], types)
	if errors.Is(err, errNoOverload) {
		return nil, refuseCall(n.Name, types)
	}
	if err != nil {
		return nil, err
	}
	// Electric runs a type's input function at once if its argument is a constant.
	if inputFunctions[n.Name].accepts != nil && args[0].value.Valid {
		if err := checkInput(args[0].value.Text, valueType{name: n.Name}); err != nil {
			return nil, err
		}
	}
	return c.applySignature(n.Name+"()", chosen, args)
}

func refuseCall(name string, types []valueType) error {
	call := name + "(" + listTypes(types, ", ") + "), which does not take those types"
	allScalar := !slices.ContainsFunc(types, func(t valueType) bool { return !t.isScalar() })
	if allScalar || len(withArity(functions[name], len(types))) == 0 {
		return electricRefuses("%s", call)
	}
	return electricFailsOn("%s", call)
}

func (c *CheckedFilter) checkQuantified(n *Quantified) (*expr, error) {
	args, err := c.checkAll(n.Left, n.Array)
	if err != nil {
		return nil, err
	}
	array := args[1].typ
	if !array.array && array != unknownType {
		return nil, electricRefuses("ANY or ALL over a value of type %s; they need an array", array)
	}
	chosen, err := resolveOperator(n.Operator, []valueType{args[0].typ, array.element()})
	switch {
	case err != nil:
		return nil, err
	case chosen.returns != boolType:
		return nil, electricRefuses("ANY or ALL with %s, which gives no boolean", n.Operator)
	}
	chosen.args[1] = chosen.args[1].arrayOf()
	applied, err := c.applySignature(n.Operator, chosen, args)
	if err != nil {
		return nil, err
	}
	applied.kind = anyExpr
	if n.All {
		applied.kind = allExpr
	}
	return applied, checkGrouping(n.Left, "ANY or ALL", comparisonLevel)
}

// checkDistinct checks IS DISTINCT FROM. That needs the operator <>, which some types lack although they have =.
func (c *CheckedFilter) checkDistinct(n *Distinct) (*expr, error) {
	unequal, err := c.checkOperator(&Operator{"<>", n.Left, n.Right})
	if err != nil {
		return nil, err
	}
	return boolExpr("IS DISTINCT FROM", unequal.args...), nil
}

func (c *CheckedFilter) checkIn(n *In) (*expr, error) {
	args, err := c.checkAll(append([]Node{n.Arg}, n.List...)...)
	if err != nil {
		return nil, err
	}
	either := boolExpr("OR")
	for _, item := range args[1:] {
		equal, err := c.applyOperator("=", args[0], item)
		if err != nil {
			return nil, err
		}
		either.args = append(either.args, equal)
	}
	return either, checkGrouping(n.Arg, "IN", membershipLevel)
}

func (c *CheckedFilter) checkBetween(n *Between) (*expr, error) {
	args, err := c.checkAll(n.Arg, n.Low, n.High)
	if err != nil {
		return nil, err
	}
	rising, err := c.inRange(args[1], args[0], args[2])
	if err != nil || !n.Symmetric {
		return rising, err
	}
	falling, err := c.inRange(args[2], args[0], args[1])
	return boolExpr("OR", rising, falling), err
}

// inRange returns low <= middle AND middle <= high.
func (c *CheckedFilter) inRange(low, middle, high *expr) (*expr, error) {
	above, err := c.applyOperator("<=", low, middle)
	if err != nil {
		return nil, err
	}
	below, err := c.applyOperator("<=", middle, high)
	return boolExpr("AND", above, below), err
}
