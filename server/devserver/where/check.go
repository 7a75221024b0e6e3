package where

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// Scope is what a filter is checked against.
type Scope struct {
	Table *pg.Table
	// Params are the values of $1, $2 and so on. Not all need be used.
	Params []string
	// Subset is set for a subset's filter. It may compare an enum with a value, and may not have subqueries.
	Subset bool
	// CheckSubquery checks each subquery, whose outer columns are known to exist. If it is nil, they are refused.
	CheckSubquery func(*InSubquery) error
}

// CheckedFilter is a filter that Electric accepts.
type CheckedFilter struct {
	// Root is nil for no filter.
	Root  Node
	scope Scope
	// paramTypes holds the type that each used parameter got where it was first used.
	paramTypes map[int]valueType
	typed      *expr
}

// ParseAndCheck parses and checks a filter.
func ParseAndCheck(text string, scope Scope) (*CheckedFilter, error) {
	root, err := Parse(text)
	if err != nil {
		return nil, err
	}
	return Check(root, scope)
}

// Check applies Electric's rules to a tree, or to any part of one that is a condition. A nil root passes every row.
func Check(root Node, scope Scope) (*CheckedFilter, error) {
	c := &CheckedFilter{Root: root, scope: scope, paramTypes: map[int]valueType{}}
	if root == nil {
		root = &Bool{true}
	}
	typed, err := c.check(root)
	if err != nil {
		return nil, err
	}
	if typed.typ == unknownType && typed.param != 0 {
		return nil, electricFailsOn("a filter that is only a parameter; cast it to bool")
	}
	if typed.typ != boolType {
		return nil, electricRefuses("a filter of type %s; it must be a boolean", typed.typ)
	}
	c.typed = typed
	return c, nil
}

// expr is a node with its type. IN and BETWEEN have become comparisons.
type expr struct {
	kind exprKind
	typ  valueType
	// name is that of an operator or a function, or keywords in upper case such as "AND" or "IS NULL".
	name string
	args []*expr
	// column indexes the table's columns.
	column int
	value  pg.Value
	// param is the number of the parameter whose type a constant decides, or zero.
	param int
	// quoted marks a string in the filter's own text, to which Postgres gives a type by its own rules.
	quoted bool
}

type exprKind int

const (
	callExpr     exprKind = iota // name is applied to args.
	columnExpr                   // column is read.
	constantExpr                 // value is given.
	castExpr                     // The only one of args is cast to typ. name is set if that has modifiers.
	anyExpr                      // The operator name must hold for some element of the second of args.
	allExpr                      // It must hold for every element.
)

func constant(t valueType, text string) *expr {
	return &expr{kind: constantExpr, typ: t, value: pg.Text(text)}
}

// isConstant reports whether e is a constant or a cast of one, which Electric works out at once.
func (e *expr) isConstant() bool {
	return e.kind == constantExpr || (e.kind == castExpr && e.args[0].isConstant())
}

func boolExpr(name string, args ...*expr) *expr { return &expr{typ: boolType, name: name, args: args} }

func (c *CheckedFilter) check(node Node) (*expr, error) {
	switch n := node.(type) {
	case *And:
		return c.checkLogic("AND", n.Args...)
	case *Or:
		return c.checkLogic("OR", n.Args...)
	case *Not:
		return c.checkLogic("NOT", n.Arg)
	case *InSubquery:
		return c.checkSubquery(n)
	case *Column:
		return c.checkColumn(n.Name)
	case *Param:
		return c.checkParam(n.Number)
	case *String:
		return &expr{kind: constantExpr, typ: unknownType, value: pg.Text(n.Text), quoted: true}, nil
	case *Number:
		return checkNumber(n.Text)
	case *Bool:
		return constant(boolType, strconv.FormatBool(n.Value)), nil
	case *Null:
		return &expr{kind: constantExpr, typ: unknownType}, nil
	case *Cast:
		return c.checkCast(n)
	case *Operator:
		return c.checkOperator(n)
	case *Quantified:
		return c.checkQuantified(n)
	case *Call:
		return c.checkCall(n)
	case *Is:
		return c.checkIs(n)
	case *Distinct:
		return c.checkDistinct(n)
	case *In:
		return c.checkIn(n)
	case *Between:
		return c.checkBetween(n)
	case *Array:
		return c.checkArray(n)
	case *Row:
		return c.checkRow(n)
	case *Subscript:
		return c.checkSubscript(n)
	}
	return nil, unsupported("a node of type %T", node)
}

// checkAll checks each node that is not nil.
func (c *CheckedFilter) checkAll(nodes ...Node) ([]*expr, error) {
	var all []*expr
	for _, node := range nodes {
		if node == nil {
			continue
		}
		one, err := c.check(node)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}

func (c *CheckedFilter) checkColumn(name string) (*expr, error) {
	index, err := c.scope.Table.ColumnIndex(name)
	if err != nil {
		return nil, err
	}
	return &expr{kind: columnExpr, typ: columnType(c.scope.Table.Columns[index].Type), column: index}, nil
}

func (c *CheckedFilter) checkParam(number int) (*expr, error) {
	if number < 1 || number > len(c.scope.Params) {
		return nil, fmt.Errorf("$%d has no value: add params[%[1]d]", number)
	}
	value := c.scope.Params[number-1]
	if t, decided := c.paramTypes[number]; decided {
		return constant(t, value), nil
	}
	return &expr{kind: constantExpr, typ: unknownType, value: pg.Text(value), param: number}, nil
}

var decimalSyntax = regexp.MustCompile(`^-?\d+\.\d+(?:[eE][+-]?\d+)?$`)

// checkNumber types a numeric literal. To Postgres's parser, a number that is too large for an int4 without its sign
// is a float. Electric then reads a float only if it has digits on both sides of a point.
func checkNumber(text string) (*expr, error) {
	if inputFunctions["int4"].accepts(strings.TrimPrefix(text, "-")) {
		return constant(int4Type, text), nil
	}
	if !decimalSyntax.MatchString(text) || !isFloat(text) {
		return nil, electricFailsOn("the number %s, which is neither an int4 nor written like 1.5; quote it, or make it a parameter", text)
	}
	return constant(numericType, text), nil
}

// resolveUnknown gives a constant of unknown type the type that its place wants. Anything else stays as it is.
func (c *CheckedFilter) resolveUnknown(e *expr, t valueType) (*expr, error) {
	if e.typ != unknownType {
		return e, nil
	}
	if e.value.Valid && t.enum && !c.scope.Subset {
		return nil, electricRefuses("%.80q as %s in a shape's filter; cast the column to text", e.value.Text, t)
	}
	if e.value.Valid {
		if err := checkInput(e.value.Text, t); err != nil {
			return nil, err
		}
	}
	return c.retype(e, t)
}

// retype copies a constant with another type.
func (c *CheckedFilter) retype(e *expr, t valueType) (*expr, error) {
	if earlier, decided := c.paramTypes[e.param]; decided && earlier != t {
		return nil, electricFailsOn("$%d being both %s and %s; use two parameters", e.param, earlier, t)
	}
	if e.param != 0 {
		c.paramTypes[e.param] = t
	}
	retyped := *e
	retyped.typ = t
	return &retyped, nil
}

func (c *CheckedFilter) checkLogic(name string, nodes ...Node) (*expr, error) {
	args, err := c.checkAll(nodes...)
	if err != nil {
		return nil, err
	}
	for i, arg := range args {
		args[i], err = c.resolveUnknown(arg, boolType)
		switch {
		case err != nil:
			return nil, err
		case args[i].typ == boolType:
		case arg.isConstant() || !arg.typ.isScalar():
			return nil, electricFailsOn("%s with a value of type %s; it needs booleans", name, arg.typ)
		default:
			return nil, electricRefuses("%s with a value of type %s; it needs booleans", name, arg.typ)
		}
	}
	return boolExpr(name, args...), nil
}

func (c *CheckedFilter) checkSubquery(n *InSubquery) (*expr, error) {
	if c.scope.Subset {
		return nil, electricRefuses("subqueries in a subset")
	}
	if c.scope.CheckSubquery == nil {
		return nil, unsupported("subqueries without --postgres")
	}
	for _, name := range n.Columns {
		if _, err := c.checkColumn(name); err != nil {
			return nil, err
		}
	}
	return boolExpr("subqueries"), c.scope.CheckSubquery(n)
}

func (c *CheckedFilter) checkCast(n *Cast) (*expr, error) {
	arg, err := c.check(n.Arg)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(castTargets, n.Type.Name) {
		return nil, electricRefuses("casting to %s; it casts only to %s", n.Type.Name, strings.Join(castTargets, ", "))
	}
	from := arg.typ
	if from == unknownType && arg.value.Valid {
		from = textType
	}
	to := valueType{name: n.Type.Name, array: n.Type.Dims > 0}
	if err := checkCastAllowed(from, to); err != nil {
		return nil, err
	}
	cast := &expr{kind: castExpr, typ: to, args: []*expr{arg}}
	if n.Type.Modifiers != nil {
		cast.name = n.Type.String()
	}
	if arg.kind != constantExpr {
		return cast, nil
	}
	if from == textType && arg.value.Valid {
		if err := checkInput(arg.value.Text, to); err != nil {
			return nil, err
		}
	}
	retyped, err := c.retype(arg, to)
	if err != nil {
		return nil, err
	}
	retyped.quoted = false
	hasModifiers := cast.name != ""
	needsNoConversion := from == textType || from == unknownType || from == to
	if needsNoConversion && !hasModifiers {
		return retyped, nil
	}
	return cast, nil
}

func (c *CheckedFilter) checkIs(n *Is) (*expr, error) {
	arg, err := c.check(n.Arg)
	if err != nil {
		return nil, err
	}
	wanted := boolType
	if n.Test == "NULL" {
		wanted = textType
	}
	arg, err = c.resolveUnknown(arg, wanted)
	switch {
	case err != nil:
		return nil, err
	case n.Test == "NULL" || arg.typ == boolType:
	case arg.typ.isScalar():
		return nil, electricRefuses("IS %s on a value of type %s", n.Test, arg.typ)
	default:
		return nil, electricFailsOn("IS %s with a value of type %s", n.Test, arg.typ)
	}
	if n.Test == "NULL" {
		if err := checkGrouping(n.Arg, "IS NULL", isLevel); err != nil {
			return nil, err
		}
	}
	test := boolExpr("IS "+n.Test, arg)
	if n.Negated {
		return boolExpr("NOT", test), nil
	}
	return test, nil
}

func (c *CheckedFilter) checkRow(n *Row) (*expr, error) {
	fields, err := c.checkAll(n.Fields...)
	if err != nil {
		return nil, err
	}
	if slices.Contains(typesOf(fields), unknownType) {
		return nil, electricFailsOn("a row that holds a string, a parameter or NULL; compare its columns one by one")
	}
	return &expr{typ: rowType, name: "rows", args: fields}, nil
}

func (c *CheckedFilter) checkArray(n *Array) (*expr, error) {
	elements, err := c.checkAll(n.Elements...)
	if err != nil {
		return nil, err
	}
	common, err := elementType(typesOf(elements))
	if err != nil {
		return nil, err
	}
	for i, element := range elements {
		elements[i], err = c.resolveUnknown(element, common)
		if err != nil {
			return nil, err
		}
		if !elements[i].typ.castsImplicitly(common) {
			return nil, electricRefuses("an ARRAY of both %s and %s; cast its elements to one type", element.typ, common)
		}
	}
	return &expr{typ: valueType{name: common.name, array: true}, name: "ARRAY", args: elements}, nil
}

// elementType picks the type of an ARRAY's elements: a preferred one if there is one, and else the last.
func elementType(types []valueType) (valueType, error) {
	common := unknownType
	for _, t := range types {
		if t == unknownType || t == common {
			continue
		}
		if common != unknownType {
			err := checkCategories(t, common)
			if errors.Is(err, errNoOverload) {
				return t, electricRefuses("an ARRAY of both %s and %s", common, t)
			}
			if err != nil {
				return t, err
			}
		}
		if !common.isPreferred() {
			common = t
		}
	}
	if common == unknownType {
		return textType, nil
	}
	return common, nil
}

func (c *CheckedFilter) checkSubscript(n *Subscript) (*expr, error) {
	array, err := c.check(n.Arg)
	if err != nil {
		return nil, err
	}
	if !array.typ.array {
		return nil, electricRefuses("a subscript on a value of type %s", array.typ)
	}
	result := &expr{typ: array.typ.element(), name: "subscripts"}
	for _, index := range n.Indexes {
		if index.Slice {
			result.typ = array.typ
		}
		bounds, err := c.checkAll(index.Lower, index.Upper)
		if err != nil {
			return nil, err
		}
		for _, bound := range bounds {
			settled, err := c.resolveUnknown(bound, int8Type)
			if err != nil {
				return nil, err
			}
			if !settled.typ.isScalar() || categories[settled.typ.name] != "numeric" {
				return nil, electricRefuses("a subscript of type %s", settled.typ)
			}
		}
	}
	return result, nil
}

func typesOf(all []*expr) []valueType {
	types := make([]valueType, len(all))
	for i, e := range all {
		types[i] = e.typ
	}
	return types
}
