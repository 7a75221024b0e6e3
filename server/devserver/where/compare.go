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

// familyOf says how values of a type are ranked. Enums are only ever tested for equality, so their text will do.
func familyOf(t valueType) pg.Family {
	switch {
	case t.array:
		return pg.Opaque
	case t.enum, t.name == "bpchar":
		return pg.String
	}
	return pg.Type{Name: t.name}.Family()
}

// compileComparison also compiles LIKE and its relatives.
func compileComparison(name string, left, right *expr) (condition, error) {
	if operatorWords[name] != "" {
		return compileLike(name, left, right)
	}
	leftRank, leftErr := compileRank(left, right)
	rightRank, rightErr := compileRank(right, left)
	holds := comparisons[name]
	return func(row pg.Row) truth {
		a, aValid := leftRank(row)
		b, bValid := rightRank(row)
		if !aValid || !bValid {
			return unknown
		}
		return truthOf(holds(a.Compare(b)))
	}, cmp.Or(leftErr, rightErr)
}

// rankFunc reports false for NULL.
type rankFunc func(pg.Row) (pg.Rank, bool)

// compileRank ranks one side of a comparison. It ranks a constant once, instead of for each row.
func compileRank(e, other *expr) (rankFunc, error) {
	value, err := compileValue(e)
	if err != nil {
		return nil, err
	}
	family := familyOf(e.typ)
	if family == pg.Opaque {
		return nil, needsPostgres("comparing values of type %s", e.typ)
	}
	// Postgres takes a quoted string beside a char(n) for another. A parameter has been made text, so its padding counts.
	if e.typ.name == "bpchar" || (e.quoted && other.typ.name == "bpchar") {
		value = mapText(value, trimPadding)
	}
	rank := func(row pg.Row) (pg.Rank, bool) {
		given := value(row)
		if !given.Valid {
			return pg.Rank{}, false
		}
		return family.Rank(given.Text), true
	}
	if e.kind != constantExpr {
		return rank, nil
	}
	fixed, valid := rank(nil)
	return func(pg.Row) (pg.Rank, bool) { return fixed, valid }, nil
}

func compileLike(name string, left, pattern *expr) (condition, error) {
	if pattern.kind != constantExpr {
		return nil, needsPostgres("a pattern that is not a string or a parameter")
	}
	value, valueErr := compileValue(left)
	matcher, patternErr := compilePattern(cutAtNUL(pattern.value.Text), strings.HasSuffix(name, "*"))
	negated := strings.HasPrefix(name, "!")
	return func(row pg.Row) truth {
		given := value(row)
		if !given.Valid || !pattern.value.Valid {
			return unknown
		}
		return truthOf(matcher.MatchString(given.Text) != negated)
	}, cmp.Or(valueErr, patternErr)
}

// compilePattern turns to regexp because it matches in linear time, whatever the pattern.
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
