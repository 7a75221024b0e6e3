package where

import "strings"

// Electric sends Postgres a filter that it has printed again from its tree. This file
// holds what gets lost on the way, beside the outer parentheses that SQLBuilder.Subset deals with.

// cutAtNUL returns what Postgres gets of a parameter. Electric's printer is written in C.
func cutAtNUL(value string) string {
	before, _, _ := strings.Cut(value, "\x00")
	return before
}

// checkGrouping refuses an operand that needs parentheses before an operator of the given
// level. Electric prints none there, and so accepts the filter but runs another.
func checkGrouping(operand Node, operator string, level precedence) error {
	if precedenceOf(operand) > level {
		return nil
	}
	return unsupported("this condition in parentheses before %s, because Electric drops those parentheses and runs another filter; "+
		"test its parts one by one", operator)
}

// precedenceOf says how tightly a node holds on to what follows it, once it is printed with no parentheses.
func precedenceOf(node Node) precedence {
	switch n := node.(type) {
	case *And, *Or:
		return andLevel
	case *Not:
		switch n.Arg.(type) {
		case *In, *InSubquery, *Between, *Distinct:
			return precedenceOf(n.Arg) // These have their NOT in the middle.
		}
		return notLevel
	case *Distinct:
		return isLevel
	case *Between:
		return membershipLevel
	case *Operator:
		if levels[n.Name] == comparisonLevel {
			return comparisonLevel
		}
	}
	return castLevel
}
