package where

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

var comparisons = map[string]func(order int) bool{
	"=":  func(order int) bool { return order == 0 },
	"<>": func(order int) bool { return order != 0 },
	"<":  func(order int) bool { return order < 0 },
	"<=": func(order int) bool { return order <= 0 },
	">":  func(order int) bool { return order > 0 },
	">=": func(order int) bool { return order >= 0 },
}

// familyOf says how values of a type are ordered. Enums are only ever tested for equality, so their text will do.
func familyOf(t valueType) pg.Family {
	switch {
	case t.array:
		return pg.Opaque
	case t.enum, t.name == "bpchar":
		return pg.String
	}
	return pg.Type{Name: t.name}.Family()
}

// compileComparison compiles a comparison operator, or LIKE or one of its relatives.
func compileComparison(name string, left, right *expr) (condition, error) {
	if operatorWords[name] != "" {
		return compileLike(name, left, right)
	}
	leftKey, leftErr := compileSortKey(left, right)
	rightKey, rightErr := compileSortKey(right, left)
	holds := comparisons[name]
	return func(row pg.Row) sqlBool {
		a, aValid := leftKey(row)
		b, bValid := rightKey(row)
		if !aValid || !bValid {
			return sqlUnknown
		}
		return sqlBoolOf(holds(a.Compare(b)))
	}, cmp.Or(leftErr, rightErr)
}

// sortKeyFunc returns the sort key of a value, and reports false for NULL.
type sortKeyFunc func(pg.Row) (pg.SortKey, bool)

// compileSortKey compiles one side of a comparison. It computes a constant's key once, instead of for each row.
func compileSortKey(e, other *expr) (sortKeyFunc, error) {
	value, err := compileValue(e)
	if err != nil {
		return nil, err
	}
	family := familyOf(e.typ)
	if family == pg.Opaque {
		return nil, needsPostgres("comparing values of type %s", e.typ)
	}
	// Postgres takes a quoted string beside a char(n) for a char(n) too. A parameter has been made text, so its padding counts.
	ignoresPadding := e.typ.name == "bpchar" || (e.quoted && other.typ.name == "bpchar")
	if ignoresPadding {
		value = mapText(value, trimPadding)
	}
	sortKey := func(row pg.Row) (pg.SortKey, bool) {
		given := value(row)
		if !given.Valid {
			return pg.SortKey{}, false
		}
		return family.SortKey(given.Text), true
	}
	if e.kind != constantExpr {
		return sortKey, nil
	}
	fixed, valid := sortKey(nil)
	return func(pg.Row) (pg.SortKey, bool) { return fixed, valid }, nil
}

func compileLike(name string, left, pattern *expr) (condition, error) {
	if pattern.kind != constantExpr {
		return nil, needsPostgres("a pattern that is not a string or a parameter")
	}
	value, valueErr := compileValue(left)
	matcher, patternErr := compilePattern(cutAtNUL(pattern.value.Text), strings.HasSuffix(name, "*"))
	negated := strings.HasPrefix(name, "!")
	return func(row pg.Row) sqlBool {
		given := value(row)
		if !given.Valid || !pattern.value.Valid {
			return sqlUnknown
		}
		return sqlBoolOf(matcher.MatchString(given.Text) != negated)
	}, cmp.Or(valueErr, patternErr)
}

// compilePattern turns a LIKE pattern into a regexp, which matches in linear time whatever the pattern.
func compilePattern(pattern string, ignoreCase bool) (*regexp.Regexp, error) {
	var source strings.Builder
	if ignoreCase {
		source.WriteString("(?i)")
	}
	source.WriteString("(?s)^")
	escaped := false
	for _, r := range pattern {
		switch {
		case escaped || !strings.ContainsRune(`%_\`, r):
			source.WriteString(regexp.QuoteMeta(string(r)))
		case r == '%':
			source.WriteString(".*")
		case r == '_':
			source.WriteString(".")
		}
		escaped = !escaped && r == '\\'
	}
	if escaped {
		return nil, errors.New("a LIKE pattern cannot end with a lone backslash")
	}
	return regexp.Compile(source.String() + "$")
}
